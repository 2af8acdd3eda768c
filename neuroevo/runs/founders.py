"""Reading the members that a stage starts from, and keeping them with the run."""

from pathlib import Path
from typing import Any

from neuroevo.components.member import Member
from neuroevo.errors import RecipeError
from neuroevo.recipe.founders import Founders
from neuroevo.recipe.schema import Recipe, Stage
from neuroevo.runs import storage
from neuroevo.runs.results import load


def with_founders(recipe: Recipe) -> Recipe:
    """The recipe with the members that each stage's `founders` path holds."""

    def filled(stage: Stage) -> Stage:
        if not stage.founders or stage.founders.members:
            return stage
        return stage.replace(founders=Founders.of(_read(Path(stage.founders.source).expanduser())))

    return recipe.replace(stages=list(map(filled, recipe.stages)))


def store_founders(recipe: Recipe, table: dict[str, Any], folder: Path) -> None:
    """Copy them into a run's folder and name the copies in `table`, so the run stands alone."""
    for number, (stage, stored) in enumerate(zip(recipe.stages, table["stages"], strict=True), 1):
        if stage.founders:
            stored["founders"] = f"founders-{number}.npz"
            members = [member.replace(carried=None) for member in stage.founders.members]
            storage.save(folder / stored["founders"], members)


def _read(path: Path) -> list[Member]:
    if path.is_dir():
        return load(path).population
    if path.suffix != ".npz" or not isinstance(members := storage.load(path), list):
        raise RecipeError(f"founders should be the folder of a finished run, and {path} is not.")
    return members
