"""Taking up a stage from a checkpoint, and making sure that its plugins have not changed."""

import inspect
import math
from collections.abc import Iterator
from dataclasses import is_dataclass
from typing import Any

from neuroevo.components.stack import Stack
from neuroevo.components.task import Simulation
from neuroevo.errors import NeuroevoError
from neuroevo.evolution.placement import Placement
from neuroevo.evolution.state import Finished, Record, State, fields_of
from neuroevo.evolution.step import Step
from neuroevo.training.engine import Engine


def restore_network(place: Placement, finished: Finished) -> Stack:
    """The network that a stage left in an earlier sitting."""
    stack = place.export(finished.archive)
    error = place.stage.task.error(stack, place.raw.validation)
    _require_unchanged(place, finished.summary.stack_error, error)
    return stack


def restore_strategy(place: Placement, engine: Engine, seed: int, state: State) -> None:
    """Give the strategy's state its classes again, from the strategy's own code."""
    strategy, first = place.stage.strategy, Step(place, engine, seed, State(state.horizon))
    with first.running():
        initial = strategy.initial_state(first.toolbox)
    if state.update_due:
        if (values := fields_of(initial)) is not None and state.strategy:
            values |= {name: state.strategy[name] for name in values.keys() & state.strategy.keys()}
            initial = type(initial)(**values)
        state.strategy, state.update_due = strategy.update(initial, state.population), False
        return
    owners = [*type(strategy).__mro__, *map(inspect.getmodule, type(strategy).__mro__)]
    nearby = [value for owner in owners[::-1] if owner for value in vars(owner).values()]
    classes = {
        cls.__name__: cls
        for cls in [*nearby, *_classes_in(initial)]
        if isinstance(cls, type) and (is_dataclass(cls) or hasattr(cls, "_fields"))
    }
    state.strategy = _rebuilt(state.strategy, classes)


def check_best(place: Placement, engine: Engine, state: State) -> None:
    # Under folds, it was judged on other rows than the engine has now.
    if state.best and "error" in state.best.measures and not place.stage.folds:
        _require_unchanged(place, state.best.measures["error"], engine.score([state.best])[0])


def _classes_in(value: Any) -> Iterator[type]:
    yield type(value)
    parts = fields_of(value) or value
    if isinstance(parts, dict | list | tuple):
        for part in parts.values() if isinstance(parts, dict) else parts:
            yield from _classes_in(part)


def _rebuilt(saved: Any, classes: dict[str, Any]) -> Any:
    """With an object of one of these classes in the place of each record."""
    if isinstance(saved, list | tuple):
        return type(saved)(_rebuilt(part, classes) for part in saved)
    if not isinstance(saved, dict):
        return saved
    values = {key: _rebuilt(part, classes) for key, part in saved.items()}
    if not isinstance(saved, Record):
        return values
    if not (cls := classes.get(saved.class_name)):
        raise NeuroevoError(
            f"The strategy's saved state holds a {saved.class_name}. Define or import that class "
            "at the top of the strategy's module."
        )
    if issubclass(cls, tuple):
        return cls(**values)
    record = object.__new__(cls)  # its constructor has already done its work
    for name, value in values.items():
        object.__setattr__(record, name, value)
    return record


def _require_unchanged(place: Placement, saved: float, error: float) -> None:
    repeatable = not isinstance(place.stage.task, Simulation)
    if repeatable and not math.isclose(saved, error, rel_tol=0.01, abs_tol=1e-6):
        raise NeuroevoError(
            f"Stage {place.number}'s saved genes now have the error {error:.4g}, not "
            f"{saved:.4g}, so a plugin has changed what it computes. Undo that, or run anew."
        )
