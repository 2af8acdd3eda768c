"""The simpler methods that `neuroevo compare` sets against a recipe."""

from typing import ClassVar

import numpy as np

import neuroevo
from neuroevo import Control, Stack, Stage, Trial, dense
from neuroevo_strategies import Independent


class Restarts(Control):
    """The best of `compare.restarts` independent runs that share the work."""

    slowdown: ClassVar[float] = 1

    def fit(self, trial: Trial) -> Stack:
        def change(stage: Stage) -> Stage:
            rate = stage.trainer.learning_rate / self.slowdown
            slowed = stage.replace(trainer=stage.trainer.replace(learning_rate=rate))
            return independent(slowed, trial.recipe.compare.restarts)

        return trial.rerun(change)


class SlowRestarts(Restarts):
    """Restarts at a tenth of the learning rate."""

    slowdown = 10


class LongRun(Control):
    """One run that gets all of the work."""

    def fit(self, trial: Trial) -> Stack:
        return trial.rerun(lambda stage: independent(stage, 1))


class Selection(Control):
    """The recipe's selection without crossover or mutation."""

    def fit(self, trial: Trial) -> Stack:
        return trial.rerun(lambda stage: stage.replace(variation=False))


class Pca(Control):
    """Principal components, as many as the recipe's code has nodes."""

    def fit(self, trial: Trial) -> Stack:
        from sklearn.decomposition import PCA

        x = trial.data.rows.x  # it selects nothing, so it can use the validation rows too
        count = min(trial.summaries[-1].width, *x.shape)
        pca = PCA(count, random_state=0).fit(x)
        axes, mean = np.asarray(pca.components_), np.asarray(pca.mean_)
        return Stack(x.shape[1]).add(dense(axes.T, -mean @ axes.T), dense(axes, mean), "linear")


def independent(stage: Stage, runs: int) -> Stage:
    """The stage as independent runs with its batch size, each of which sees every row in turn."""
    return stage.replace(
        strategy=Independent(name="independent", population=runs),
        data_schedule="full" if stage.data_schedule == "full" else "mini-batch",
        shards=stage.shard_count,
    )


@neuroevo.hookimpl
def register_controls(register: neuroevo.Register) -> None:
    register("restarts", Restarts)
    register("restarts-slow", SlowRestarts)
    register("long-run", LongRun)
    register("selection", Selection)
    register("pca", Pca)
