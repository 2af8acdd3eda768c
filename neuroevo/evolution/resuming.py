"""Taking up a stage from a checkpoint, and making sure that its plugins have not changed."""

import math
from dataclasses import fields, is_dataclass, replace
from typing import Any

from neuroevo.components.stack import Stack
from neuroevo.components.task import Simulation
from neuroevo.errors import NeuroevoError
from neuroevo.evolution.placement import Placement
from neuroevo.evolution.state import Finished, State
from neuroevo.evolution.step import Step
from neuroevo.training.engine import Engine


def restore_network(place: Placement, finished: Finished) -> Stack:
    """The network that a stage left in an earlier sitting."""
    stack = place.export(finished.archive)
    error = place.stage.task.error(stack, place.raw.validation)
    _require_unchanged(place, finished.summary.stack_error, error)
    return stack


def restore_strategy(place: Placement, engine: Engine, seed: int, state: State) -> None:
    """Give the strategy's state its class again, which a checkpoint cannot name."""
    strategy, first = place.stage.strategy, Step(place, engine, seed, State(state.horizon))
    with first.seeded():
        state.strategy = _shaped_like(strategy.initial_state(first.toolbox), state.strategy)
    if state.update_due:
        state.strategy, state.update_due = strategy.update(state.strategy, state.population), False


def check_best(place: Placement, engine: Engine, state: State) -> None:
    # Under folds, it was judged on other rows than the engine has now.
    if state.best and "error" in state.best.measures and not place.stage.folds:
        _require_unchanged(place, state.best.measures["error"], engine.score([state.best])[0])


def _shaped_like(template: Any, saved: Any) -> Any:
    """The saved values, in the template's dataclasses and named tuples."""
    if is_dataclass(template) and not isinstance(template, type):
        names, rebuild = [field.name for field in fields(template)], replace
    elif hasattr(template, "_fields"):
        names, rebuild = template._fields, type(template)._replace
    else:
        return saved
    if not isinstance(saved, dict):
        return saved
    known = [name for name in names if name in saved]
    return rebuild(template, **{n: _shaped_like(getattr(template, n), saved[n]) for n in known})


def _require_unchanged(place: Placement, saved: float, error: float) -> None:
    repeatable = not isinstance(place.stage.task, Simulation)
    if repeatable and not math.isclose(saved, error, rel_tol=0.01, abs_tol=1e-6):
        raise NeuroevoError(
            f"Stage {place.number}'s saved genes now have the error {error:.4g}, not "
            f"{saved:.4g}, so a plugin has changed what it computes. Undo that, or run anew."
        )
