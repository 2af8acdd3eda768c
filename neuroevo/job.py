"""A validated recipe with its data loaded: what running and comparing both start from."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from neuroevo.backend import device
from neuroevo.data import Data, DataSource, Rows, Splits
from neuroevo.errors import DataError, RecipeError, suggest
from neuroevo.observer import Event, Listener, Outline, RunInfo
from neuroevo.randomness import generator
from neuroevo.recipe import Recipe
from neuroevo.recipe_file import RecipeLike, load_recipe
from neuroevo.registry import Registry
from neuroevo.stack import Stack

LOADING, SPLITTING = (0, 0), (0, 1)  # stages draw from positions that start with their number


def prepare(
    recipe: RecipeLike,
    data: str | Path | None,
    seed: int | None,
    overrides: Mapping[str, Any] | None,
    plugins: Iterable[object],
) -> tuple[Recipe, Registry]:
    """Validate a recipe with the caller's choices in it."""
    registry, settings = Registry(plugins), dict(overrides or {})
    if data is not None:
        settings["data.source"] = str(data)
    if seed is not None:
        settings["seed"] = seed
    return load_recipe(recipe, settings, registry), registry


def load_data(source: str, registry: Registry, seed: int) -> Data:
    """Load a data set by name, or a path with the source that reads it."""
    if not source:
        raise RecipeError("The recipe names no data. Pass --data SOURCE, or set data.source.")
    sources: dict[str, DataSource] = {
        name: component(name=name) for name, component in registry.components["source"].items()
    }
    rng, path = generator(seed, *LOADING), Path(source).expanduser()
    named = {name: reader for name, reader in sources.items() if reader.named}
    if source in named:
        return named[source].load(source, rng)
    if not path.exists():
        raise DataError(f"'{source}' is neither a path nor a data set. {suggest(source, named)}")
    for reader in sources.values():
        if reader.reads(path):
            return reader.load(str(path), rng)
    kinds = [f"  {name}: {one.__doc__}" for name, one in sources.items() if not one.named]
    raise DataError("\n".join([f"No source reads {path}. These are installed:", *kinds]))


@dataclass(frozen=True)
class Job:
    recipe: Recipe
    registry: Registry
    data: Splits
    test: Rows
    preparation: dict[str, Any]

    @classmethod
    def load(cls, recipe: Recipe, registry: Registry) -> Self:
        data = load_data(recipe.data.source, registry, recipe.seed)
        splits = Splits.of(data.train, recipe.data.validation, generator(recipe.seed, *SPLITTING))
        return cls(recipe, registry, splits, data.test, data.preparation)

    def evaluate(self, stack: Stack) -> dict[str, float]:
        """The only use of the test rows."""
        return self.recipe.stages[-1].task.evaluate(stack, self.data.rows, self.test)

    @contextmanager
    def watched(
        self, title: str, stages: list[Outline], folder: Path | None, quiet: bool
    ) -> Iterator[Listener]:
        """Open the observers, and give the function that tells them all of an event."""
        observers = {
            name: component(name=name)
            for name, component in self.registry.components["observer"].items()
            if component.automatic
        } | {observer.name: observer for observer in self.recipe.observers}
        rows, features = self.data.rows.x.shape
        data = f"{self.recipe.data.source} ({rows:,} rows of {features:,})"
        info = RunInfo(title, data, device(), stages, folder, quiet)
        with ExitStack() as exits:
            listeners = [exits.enter_context(one.watch(info)) for one in observers.values()]

            def notify(event: Event) -> None:
                for listener in listeners:
                    listener(event)

            yield notify
