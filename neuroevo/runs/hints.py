"""What to type to continue a stopped run."""

import shlex
from pathlib import Path

from neuroevo.runs.job import Job


def resume_command(folder: Path, job: Job) -> str:
    plugins = [word for name in job.registry.code.imported for word in ("--plugin", name)]
    return shlex.join(["neuroevo", "resume", str(folder), *plugins])


def resume_call(folder: Path, job: Job) -> str:
    code, arguments = job.registry.code, [repr(str(folder))]
    if code.imported:
        arguments.append(f"plugins={list(code.imported)!r}")
    more = "\nIn `plugins`, also give it any objects and lambdas that the run used."
    return f"neuroevo.resume({', '.join(arguments)}){more if code.has_unnamed else ''}"
