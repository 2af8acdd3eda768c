"""Control tasks from Gymnasium."""

from collections.abc import Sequence
from contextlib import ExitStack
from importlib.util import find_spec
from typing import Any, Self

import numpy as np
from numpy.random import Generator
from pydantic import model_validator

import neuroevo
from neuroevo import Act, Array, Data, Network, RecipeError, Rows, Stack, option

UNLIMITED_STEPS = 1000
"""Where an episode is cut off, if its environment has no limit."""


class Gym(neuroevo.Simulation):
    """A Gymnasium environment. The error is minus the mean return."""

    environment: str = option("CartPole-v1", "Its name in Gymnasium's registry.")
    episodes: int = option(10, "That judge each member; the same ones all run.", ge=1, le=1000)
    test_episodes: int = option(100, "Fresh ones, for the winner.", ge=1, le=10_000)

    @model_validator(mode="after")
    def _check_installed(self) -> Self:
        if not find_spec("gymnasium"):
            raise ValueError("needs the 'gym' extra to be installed")
        return self

    def trials(self, rng: Generator) -> Data:
        seeds = rng.choice(2**31, self.episodes + self.test_episodes, replace=False)
        with self._make() as world:
            firsts = [_seen(world, world.reset(seed=int(seed))[0]) for seed in seeds]
        rows = Rows(np.array(firsts, np.float32), targets=seeds)
        return Data(rows[: self.episodes], rows[self.episodes :])

    def output_size(self, inputs: int) -> int:
        from gymnasium import spaces

        with self._make() as world:
            if not isinstance(world.action_space, spaces.Discrete | spaces.Box):
                raise RecipeError(f"{self.environment} has actions that are not Discrete or Box.")
            return int(spaces.flatdim(world.action_space))

    def play(self, networks: Sequence[Network], act: Act, trials: Rows) -> Sequence[float]:
        assert trials.targets is not None, "they are the seeds"
        seen = np.tile(trials.x, (len(networks), 1, 1))
        returns = np.zeros(seen.shape[:2])
        with ExitStack() as exits:
            worlds = {at: exits.enter_context(self._make()) for at in np.ndindex(returns.shape)}
            for (_, episode), world in worlds.items():
                world.reset(seed=int(trials.targets[episode]))
            while worlds:
                outputs = act(seen)
                returns[~np.isfinite(outputs).all(axis=2)] = np.nan
                for at, world in list(worlds.items()):
                    view, reward, ended, cut, _ = world.step(_action(world, outputs[at]))
                    seen[at] = _seen(world, view)
                    returns[at] += reward
                    if ended or cut or np.isnan(returns[at]):
                        del worlds[at]
        return list(-returns.mean(axis=1))

    def evaluate(self, stack: Stack, train: Rows, test: Rows) -> dict[str, float]:
        error = self.error(stack, test)
        return {"negative_return": error, "mean_return": -error}

    def _make(self) -> Any:
        import gymnasium

        try:
            limit = gymnasium.spec(self.environment).max_episode_steps or UNLIMITED_STEPS
            return gymnasium.make(self.environment, limit, disable_env_checker=True)
        except gymnasium.error.Error as error:
            raise RecipeError(f"Gymnasium cannot make '{self.environment}': {error}") from error


def _seen(world: Any, observation: Any) -> Array:
    if isinstance(observation, np.ndarray) and observation.dtype.kind == "f":
        return observation.ravel()
    from gymnasium import spaces

    return np.asarray(spaces.flatten(world.observation_space, observation))


def _action(world: Any, output: Array) -> Any:
    """The choice with the largest output, or the outputs clipped to what is allowed."""
    space = world.action_space
    if not space.shape and hasattr(space, "n"):
        return int(space.start + output.argmax())
    return np.nan_to_num(output).reshape(space.shape).clip(space.low, space.high)


@neuroevo.hookimpl
def register_tasks(register: neuroevo.Register) -> None:
    register("gym", Gym)
