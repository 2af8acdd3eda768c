"""Which rows each member trains on, and in what order."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.random import Generator

from neuroevo.backend import Array
from neuroevo.components.schedule import Schedule
from neuroevo.components.trainer import Clock
from neuroevo.recipe.schema import Stage


@dataclass(frozen=True)
class Round:
    """The shape of one round of local search."""

    schedule: Schedule
    all_rows: int
    shards: int
    batch_size: int
    steps: int

    @classmethod
    def of(cls, stage: Stage, all_rows: int) -> Self:
        """A round of a generation."""
        return cls._sharded(stage, all_rows, stage.schedule, stage.schedule.sharded)

    @classmethod
    def after(cls, stage: Stage, all_rows: int) -> Self:
        """A round of post-training, of which there is one for each shard."""
        return cls._sharded(stage, all_rows, Schedule(), stage.post_training == "batch")

    @classmethod
    def _sharded(cls, stage: Stage, all_rows: int, schedule: Schedule, sharded: bool) -> Self:
        shards = stage.shard_count if sharded else 1
        rows = math.ceil(all_rows / shards)
        batch_size = min(stage.trainer.batch_size or rows, rows)
        steps = max(1, round(stage.trainer.epochs * rows / batch_size))
        return cls(schedule, all_rows, shards, batch_size, steps if stage.trainer.epochs else 0)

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

    def batches(self, turn: int, places: range, rng: Generator) -> list[Array]:
        """For each place, row numbers: a line for each step, or one line that every step takes."""
        firsts = [self.span(self.schedule.shard(turn, at) % self.shards).start for at in places]
        rows = np.arange(self.shard_rows, dtype=np.int32)
        if self.batch_size == self.shard_rows:
            return [rows[None] + first for first in firsts]
        epochs = math.ceil(self.rows_trained / self.shard_rows)
        orders = np.add.outer(np.array(firsts, np.int32), np.tile(rows, (epochs, 1)))
        for order, own in zip(orders, rng.spawn(len(places)), strict=True):
            own.permuted(order, axis=1, out=order)
        used = orders.reshape(len(places), epochs * self.shard_rows)[:, : self.rows_trained]
        return list(used.reshape(len(places), self.steps, self.batch_size))

    def clock(self, turn: int, turns: int) -> Clock:
        steps = np.arange(self.steps)
        return Clock(
            epoch=steps * self.batch_size // self.shard_rows,
            progress=(turn + (steps + 0.5) / self.steps) / turns,
        )
