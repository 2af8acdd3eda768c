"""The trainer: a few steps of EM that leave the least likely rows out."""

from collections.abc import Mapping
from typing import ClassVar, cast

import numpy as np

import neuroevo
from neuroevo import Batch, Carried, Genes, Genome, Objective, Task, Tensor, option
from neuroevo_anomalies.density import Density
from neuroevo_anomalies.gaussians import Fitting
from neuroevo_anomalies.space import Space


class TrimmedEM(neuroevo.Trainer):
    """Refit a mixture to each batch by EM, from its centres and without the least likely rows."""

    trim: float = option(0.1, "Share of a batch, the least likely, that is left out.", ge=0, le=0.5)
    noise: float = option(0.003, "Variance added to each standardised number.", ge=1e-5, le=100)
    tails: float = option(
        0.5, "From 0 to 1: how far a column's outlying values count towards its scale.", ge=0, le=1
    )
    pooling: float = option(
        15.0, "Rows' worth of the components' common covariance that each gets.", gt=0
    )

    compiled: ClassVar[bool] = False

    @property
    def carries(self) -> bool:
        return False

    def check(self, genome: Genome, task: Task) -> None:
        if not isinstance(task, Density):
            raise neuroevo.RecipeError(f"the trainer '{self.name}' needs the task 'density'.")

    def fitting(self, space: Space) -> Fitting:
        floor, metric = space.floor(self.noise, self.tails), space.variance**-self.tails
        return Fitting(self.trim, floor, self.pooling, metric)

    def step(
        self,
        objective: Objective,
        genes: Genes,
        carried: Carried,
        batch: Batch,
        settings: Mapping[str, Tensor],
    ) -> tuple[Genes, Carried]:
        fitting = self.fitting(cast(Density, objective.task).space)
        return fitting.fit(genes, batch["x"], np.random.default_rng(batch["seed"])), carried
