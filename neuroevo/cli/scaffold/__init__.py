"""`neuroevo new-plugin`: a package with a working genome, to start from."""

import keyword
import re
from importlib.util import find_spec
from pathlib import Path

from neuroevo.components.registry import Registry
from neuroevo.errors import NeuroevoError
from neuroevo.files import write_text, writing

FILES = {
    "genome.py.jinja": "{module}.py",
    "test.py.jinja": "tests/test_{module}.py",
    "recipe.toml.jinja": "recipe.toml",
    "pyproject.toml.jinja": "pyproject.toml",
    "README.md.jinja": "README.md",
}


def write_plugin(folder: Path) -> Path:
    """Write the package into a new or empty folder, whose name the genome takes."""
    import jinja2

    name = folder.name
    module = name.lower().replace("-", "_")
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*", name):
        raise NeuroevoError(
            f"'{name}' cannot name a plugin. Use letters, digits and hyphens, as in my-genome."
        )
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise NeuroevoError(f"{folder} already exists and is not empty. Choose another name.")
    taken = (spec := find_spec(module)) is not None and spec.origin is not None
    if taken or keyword.iskeyword(module) or name in Registry().components["genome"]:
        raise NeuroevoError(f"'{name}' already names a module or a genome. Choose another name.")

    loader = jinja2.PackageLoader("neuroevo.cli.scaffold", ".")
    environment = jinja2.Environment(loader=loader, keep_trailing_newline=True)
    names = {"name": name, "module": module, "title": module.title().replace("_", "") + "Genome"}
    with writing(folder):
        (folder / "tests").mkdir(parents=True)
    for template, path in FILES.items():
        write_text(folder / path.format(**names), environment.get_template(template).render(names))
    return folder
