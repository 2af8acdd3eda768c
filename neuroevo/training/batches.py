"""Which rows each member trains on, and in what order."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from neuroevo.backend import Array
from neuroevo.components.trainer import Clock
from neuroevo.recipe.schema import DataSchedule, PostTraining, Stage


@dataclass(frozen=True)
class Round:
    """The shape of one round of local search."""

    schedule: DataSchedule
    all_rows: int
    shards: int
    batch_size: int
    steps: int

    @classmethod
    def of(cls, stage: Stage, schedule: DataSchedule, all_rows: int) -> "Round":
        shards = 1 if schedule == "full" else stage.shard_count
        rows = math.ceil(all_rows / shards)
        batch_size = min(stage.trainer.batch_size or rows, rows)
        steps = max(1, round(stage.trainer.epochs * rows / batch_size))
        return cls(schedule, all_rows, shards, batch_size, steps if stage.trainer.epochs else 0)

    @classmethod
    def after(cls, stage: Stage, mode: PostTraining, all_rows: int) -> "Round":
        """A round of post-training, of which there is one for each shard."""
        return cls.of(stage, "mini-batch" if mode == "batch" else "full", all_rows)

    @property
    def shard_rows(self) -> int:
        return math.ceil(self.all_rows / self.shards)

    @property
    def rows_trained(self) -> int:
        """By one member."""
        return self.steps * self.batch_size

    def span(self, shard: int) -> range:
        """Shards overlap by up to a row, so that they have one shape and leave no row out."""
        first = shard * (self.all_rows - self.shard_rows) // max(1, self.shards - 1)
        return range(first, first + self.shard_rows)

    def batches(self, turn: int, place: int, rng: Generator) -> Array:
        """Row numbers, a line for each step, or a single line if every step takes the same."""
        span = self.span((place if self.schedule == "evo-batch" else turn) % self.shards)
        rows = np.arange(span.start, span.stop, dtype=np.int32)
        if self.batch_size == self.shard_rows:
            return rows[None]
        epochs = [rng.permutation(rows) for _ in range(math.ceil(self.rows_trained / len(rows)))]
        return np.concatenate(epochs)[: self.rows_trained].reshape(self.steps, self.batch_size)

    def clock(self, turn: int, turns: int) -> Clock:
        steps = np.arange(self.steps)
        return Clock(
            epoch=steps * self.batch_size // self.shard_rows,
            progress=(turn + (steps + 0.5) / self.steps) / turns,
        )
