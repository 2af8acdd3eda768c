"""What to type to continue a stopped run, or to start it again."""

import json
import shlex
from pathlib import Path

from neuroevo.components.user_code import UserCode
from neuroevo.data.options import DataOptions
from neuroevo.recipe.migrations import RELEASED_DATA
from neuroevo.runs.folder import RECIPE
from neuroevo.runs.job import IN_MEMORY, Job


def resume_command(folder: Path, job: Job) -> str:
    return shlex.join(["neuroevo", "resume", str(folder), *_plugin_options(job.registry.code)])


def resume_call(folder: Path, job: Job) -> str:
    code, arguments = job.registry.code, [repr(str(folder))]
    if job.recipe.data.source == IN_MEMORY:
        arguments.append("data=data")
    if code.imported:
        arguments.append(f"plugins={list(code.imported)!r}")
    more = "\nIn `plugins`, also give it any objects and lambdas that the run used."
    return f"neuroevo.resume({', '.join(arguments)}){more if code.has_unnamed else ''}"


def restart_command(folder: Path, source: str, code: UserCode) -> str:
    """Runs an old folder's recipe into a new folder, with the data read as it is today."""
    source = "FILE" if source == IN_MEMORY else source
    words = ["neuroevo", "run", str(folder / RECIPE), "--data", source, *_plugin_options(code)]
    for key in RELEASED_DATA:
        words += ["--set", f"data.{key}={json.dumps(getattr(DataOptions(), key))}"]
    return shlex.join(words)


def _plugin_options(code: UserCode) -> list[str]:
    return [word for name in code.imported for word in ("--plugin", name)]
