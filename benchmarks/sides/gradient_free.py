"""Scoring one population, as each library holds it. Each side gives seconds and the mean error."""

from collections.abc import Callable
from typing import Any

import numpy as np

from neuroevo import Array, Member
from neuroevo.evolution.placement import Placement
from neuroevo.evolution.state import State
from neuroevo.evolution.variation import Variation
from neuroevo.training.engine import Engine
from sides.work import Work, quickest


def _population(work: Work) -> tuple[Placement, list[Member], Array]:
    place = work.first_stage()
    variation = Variation(place, State(1), np.random.default_rng(0))
    return place, variation.create(place.stage.strategy.population, False), place.data.validation.x


def _timed(score: Callable[[], Any], repeats: int = 5) -> tuple[float, float]:
    error = float(np.mean(score()))
    return quickest(score, repeats), error


def neuroevo(work: Work) -> tuple[float, float]:
    place, members, _ = _population(work)
    engine = Engine(place.learner, place.data, place.plan)
    return _timed(lambda: engine.score(members))


def pygad(work: Work) -> tuple[float, float]:
    from pygad import kerasga

    place, members, x = _population(work)
    import keras

    model = keras.Sequential([keras.Input(x.shape[1:]), *place.network(members[0]).layers])
    order = "kernel0", "bias0", "kernel1", "bias1"
    solutions = [np.concatenate([m.genes[name].ravel() for name in order]) for m in members]

    def score() -> list[float]:
        outputs = (kerasga.predict(model, solution, x) for solution in solutions)
        return [np.square(output - x).sum(axis=1).mean() for output in outputs]

    return _timed(score, repeats=1)


def evosax(work: Work) -> tuple[float, float]:
    """A problem written as evosax's own are: one compiled `vmap` over solutions on the device."""
    import jax
    from evosax.problems.problem import Problem
    from jax import numpy as jnp

    _, members, rows = _population(work)
    solutions = jax.tree.map(lambda *parts: jnp.stack(parts), *(member.genes for member in members))
    x = jnp.asarray(rows)

    def error(genes: Any, x: Any) -> Any:
        code = jnp.tanh(x @ genes["kernel0"] + genes["bias0"])
        return jnp.square(code @ genes["kernel1"] + genes["bias1"] - x).sum(axis=1).mean()

    class Reconstruction(Problem):  # type: ignore[misc]
        errors = staticmethod(jax.jit(jax.vmap(error, in_axes=(0, None))))

        def eval(self, key: Any, solutions: Any, state: Any) -> Any:
            return self.errors(solutions, x), state, {}

    problem = Reconstruction()
    return _timed(lambda: np.asarray(problem.eval(None, solutions, None)[0]))
