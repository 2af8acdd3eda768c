"""Trainers: gradient descent in `keras.ops`, and none at all. Also the plain data schedules."""

from collections.abc import Mapping
from typing import ClassVar, Literal

import numpy as np

import neuroevo
from neuroevo import Array, Batch, Carried, Clock, Genes, Objective, Tensor, ops, option

ADAM_BETA_2 = 0.999
ADAM_EPSILON = 1e-7


class GradientDescent(neuroevo.Trainer):
    """Backpropagation with Adam, or with SGD and momentum."""

    optimizer: Literal["adam", "sgd"] = option("adam", "The update rule.")
    momentum: float = option(0.9, "Of SGD, or Adam's first moment.", ge=0, lt=1)
    weight_decay: float = option(0.0, "Of kernels: L2 under SGD, decoupled under Adam.", ge=0)
    schedule: Literal["constant", "cosine", "boost"] = option(
        "cosine", "'cosine' spans the stage; 'boost' is 1 + e^-epoch in each generation."
    )
    warmup: float = option(0.05, "Share of the stage over which 'cosine' rises.", ge=0, le=1)
    restart: bool = option(False, "Forget the optimiser's moments each generation.")

    @property
    def carries(self) -> bool:
        return not self.restart

    def begin(self, genes: Genes, carried: Carried | None) -> Carried:
        if carried and self.carries:
            return carried
        zeros = {name: np.zeros(array.shape, np.float32) for name, array in genes.items()}
        if self.optimizer == "sgd":
            return {"velocity": zeros}
        return {"mean": zeros, "square": zeros, "clock": {"adam_steps": np.zeros((), np.float32)}}

    def settings(self, clock: Clock) -> Mapping[str, Array | float]:
        rate = self.learning_rate * self._factor(clock)
        return {"learning_rate": rate, "weight_decay": self.weight_decay}

    def _factor(self, clock: Clock) -> Array | float:
        if self.schedule == "constant":
            return 1.0
        if self.schedule == "boost":
            return np.asarray(1 + np.exp(-clock.epoch))
        rise = np.minimum(1, clock.progress / self.warmup) if self.warmup else 1
        return np.asarray(rise * (1 + np.cos(np.pi * clock.progress)) / 2)

    def step(
        self,
        objective: Objective,
        genes: Genes,
        carried: Carried,
        batch: Batch,
        settings: Mapping[str, Tensor],
    ) -> tuple[Genes, Carried]:
        decay = {
            name: settings["weight_decay"] * array if neuroevo.is_kernel(array) else 0.0
            for name, array in genes.items()
        }
        rule = self._sgd if self.optimizer == "sgd" else self._adam
        direction, carried = rule(self.slopes(objective, genes, batch), decay, carried)
        rate = settings["learning_rate"]
        return {name: array - rate * direction[name] for name, array in genes.items()}, carried

    def slopes(self, objective: Objective, genes: Genes, batch: Batch) -> Genes:
        """What the optimiser descends. Override it for a learning rule of your own."""
        return objective.gradient(genes, batch)

    def _sgd(self, slopes: Genes, decay: Genes, carried: Carried) -> tuple[Genes, Carried]:
        velocity = {
            name: self.momentum * carried["velocity"][name] + slope + decay[name]
            for name, slope in slopes.items()
        }
        return velocity, {"velocity": velocity}

    def _adam(self, slopes: Genes, decay: Genes, carried: Carried) -> tuple[Genes, Carried]:
        steps = carried["clock"]["adam_steps"] + 1
        correction = ops.sqrt(1 - ADAM_BETA_2**steps) / (1 - ops.power(self.momentum, steps))
        mean, square, direction = {}, {}, {}
        for name, slope in slopes.items():
            mean[name] = _blend(carried["mean"][name], slope, self.momentum)
            square[name] = _blend(carried["square"][name], slope * slope, ADAM_BETA_2)
            scaled = mean[name] / (ops.sqrt(square[name]) + ADAM_EPSILON)
            direction[name] = correction * scaled + decay[name]
        return direction, {"mean": mean, "square": square, "clock": {"adam_steps": steps}}


def _blend(old: Tensor, new: Tensor, memory: float) -> Tensor:
    return memory * old + (1 - memory) * new


class NoTraining(neuroevo.Trainer):
    """No local search: members change by variation alone."""

    epochs: float = option(0.0, "Always 0.", ge=0, le=0)

    def step(
        self,
        objective: Objective,
        genes: Genes,
        carried: Carried,
        batch: Batch,
        settings: Mapping[str, Tensor],
    ) -> tuple[Genes, Carried]:
        return genes, carried


class Full(neuroevo.Schedule):
    """Every member trains on all the rows."""

    sharded: ClassVar[bool] = False


class MiniBatch(neuroevo.Schedule):
    """All members train on the same shard, and the shards take turns."""


@neuroevo.hookimpl
def register_schedules(register: neuroevo.Register) -> None:
    register("full", Full)
    register("mini-batch", MiniBatch)


@neuroevo.hookimpl
def register_trainers(register: neuroevo.Register) -> None:
    register("gradient", GradientDescent)
    register("none", NoTraining)
