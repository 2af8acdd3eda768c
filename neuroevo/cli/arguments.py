"""The arguments and options that the commands share, and how their text is read."""

import re
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import neuroevo

RecipeName = Annotated[str, Argument(help="A TOML file, or a name from 'neuroevo recipes'.")]
Source = Annotated[str | None, Option(metavar="SOURCE", help="A data set's name, or a path.")]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change the recipe, as in stages.1.width=300."),
]
Label = Annotated[str | None, Option(metavar="COLUMN", help="A column that is not a feature.")]
Reading = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Say how to read the file, as in data.decimal=,"),
]
RunFolder = Annotated[Path, Argument(help="A run folder.")]
NewData = Annotated[Path, Argument(help="A file or folder like the one that the run trained on.")]
OutFile = Annotated[Path, Option("--out", "-o", metavar="FILE", help="A .csv or .npy file.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
Ray = Annotated[str | None, Option(metavar="ADDRESS", help="Train on Ray: 'local', or a cluster.")]
Plugins = Annotated[
    list[str] | None,
    Option("--plugin", metavar="FILE.py|MODULE", help="Import this Python; repeat for more."),
]
Quiet = Annotated[bool, Option("--quiet", help="Show no progress.")]


def parse_settings(settings: list[str] | None) -> dict[str, Any]:
    from neuroevo.recipe.loading import parse_override

    return dict(map(parse_override, settings or []))


def parse_duration(text: str) -> float:
    number = r"(\d+\.?\d*)"
    match = re.fullmatch(
        f"(?:{number}h)?(?:{number}m(?:in)?)?(?:{number}s?)?", text.lower().replace(" ", "")
    )
    if not match or not any(match.groups()):
        raise neuroevo.RecipeError(
            f"--time needs a duration such as 90s, 10m or 1h30m, not '{text}'."
        )
    return sum(
        float(part or 0) * unit for part, unit in zip(match.groups(), (3600, 60, 1), strict=True)
    )
