"""Scoring one population, as each library holds it. Each side gives seconds and the mean error."""

from collections.abc import Callable
from typing import Any

import numpy as np

from neuroevo import Array, Member, Stack
from neuroevo.evolution.stages import Site
from neuroevo.evolution.variation import Breeder
from sides.work import Work, quickest


def _population(work: Work) -> tuple[Site, list[Member], Array]:
    job = work.job()
    site = Site(job.recipe.stages[0], 1, Stack(job.test.x.shape[1]), job.data)
    breeder = Breeder(site.stage, site.species, 0, 0, [], np.random.default_rng(0))
    return site, breeder.create(site.stage.strategy.population), job.data.validation.x


def _timed(score: Callable[[], Any], repeats: int = 5) -> tuple[float, float]:
    error = float(np.mean(score()))
    return quickest(score, repeats), error


def neuroevo(work: Work) -> tuple[float, float]:
    site, members, _ = _population(work)
    engine = site.evolution(0).engine
    return _timed(lambda: engine.score(members))


def pygad(work: Work) -> tuple[float, float]:
    from pygad import kerasga

    site, members, x = _population(work)
    import keras

    model = keras.Sequential([keras.Input(x.shape[1:]), *site.stack(members[0].genes).layers])
    order = "kernel0", "bias0", "kernel1", "bias1"
    solutions = [np.concatenate([one.genes[name].ravel() for name in order]) for one in members]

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
    solutions = jax.tree.map(lambda *parts: jnp.stack(parts), *(one.genes for one in members))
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
