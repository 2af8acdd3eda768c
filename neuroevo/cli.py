"""The command line: a thin layer over the Python API."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import neuroevo
from neuroevo import display
from neuroevo.recipe_file import find_recipe, parse_override, read_table, shipped_recipes
from neuroevo.registry import Registry

app = typer.Typer(
    help="Neuroevolution with gradient descent inside the loop.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

RecipeName = Annotated[str, Argument(help="A TOML file, or a name from 'neuroevo recipes'.")]
Source = Annotated[str | None, Option(metavar="SOURCE", help="A data set's name, or a path.")]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change the recipe, as in stages.1.width=300."),
]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
Quiet = Annotated[bool, Option("--quiet", help="Show no progress.")]


@app.command()
def run(
    recipe: RecipeName,
    data: Source = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The run folder; a new one in runs/ by default.")
    ] = None,
    seed: Annotated[int | None, Option(metavar="N", help="Replaces the recipe's seed.")] = None,
    settings: Settings = None,
    quiet: Quiet = False,
) -> None:
    """Evolve, evaluate and write a run folder."""
    overrides = dict(map(parse_override, settings or []))
    display.show_run(
        neuroevo.run(recipe, data=data, out=out, seed=seed, overrides=overrides, quiet=quiet)
    )


@app.command()
def compare(
    recipe: RecipeName,
    data: Source = None,
    seeds: Annotated[int, Option(metavar="N", help="How many seeds to run.")] = 3,
    control: Annotated[
        list[str] | None, Option(metavar="NAME", help="Run this control; repeat for more.")
    ] = None,
    settings: Settings = None,
    as_json: AsJson = False,
    quiet: Quiet = False,
) -> None:
    """Run a recipe beside its controls, on the same data and as many rows trained."""
    overrides = dict(map(parse_override, settings or []))
    result = neuroevo.compare(
        recipe, data=data, seeds=seeds, controls=control or [], overrides=overrides, quiet=quiet
    )
    if as_json:
        print(json.dumps(result, indent=2))
    else:
        display.show_comparison(result)


@app.command()
def front(
    run: Annotated[Path, Argument(help="A run folder.")],
    take: Annotated[str | None, Option(metavar="MODEL", help="Pick this model.")] = None,
    max_error: Annotated[
        float | None, Option(metavar="ERROR", help="Pick the narrowest within this error.")
    ] = None,
    out: Annotated[
        Path | None, Option("--out", "-o", metavar="DIR", help="Copy the picked model here.")
    ] = None,
) -> None:
    """List a run's trade-offs of error against width, or pick one and print its folder."""
    finished = neuroevo.load(run)
    if take is not None and max_error is None:
        model = finished.take(take)
    elif max_error is not None and take is None:
        model = finished.smallest(max_error)
    elif take is None and out is None:
        return display.show_front(finished)
    else:
        raise neuroevo.NeuroevoError("Pick a model with exactly one of --take and --max-error.")
    print((model.copy_to(out) if out else model).path)


@app.command()
def recipes(
    name: Annotated[str | None, Argument(help="Print this recipe, to start your own.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the recipes that ship with neuroevo."""
    shipped = shipped_recipes()
    descriptions = {key: read_table(path)["description"] for key, path in shipped.items()}
    if name is not None:
        print(find_recipe(name).read_text(encoding="utf-8"), end="")
    elif as_json:
        print(json.dumps(descriptions, indent=2))
    else:
        display.show_recipes(descriptions)


@app.command()
def plugins(as_json: AsJson = False) -> None:
    """List what the installed plugins offer, with options."""
    registry = Registry()
    if as_json:
        print(json.dumps(registry.describe(), indent=2))
    else:
        display.show_plugins(registry.describe())
    for failure in registry.failures():
        print(failure, file=sys.stderr)


def main() -> None:
    try:
        app(prog_name="neuroevo")
    except (neuroevo.NeuroevoError, OSError) as error:
        sys.exit(f"Error: {error}")
