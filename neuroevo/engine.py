"""Compiled training and scoring of members, on rows that stay on the device."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from neuroevo.backend import Tensor, device, jit, map_arrays, ops
from neuroevo.data import Splits
from neuroevo.member import Array, Carried, Genes, Member, freeze
from neuroevo.padding import bucket, clear_padding, resize
from neuroevo.task import Batch
from neuroevo.trainer import Clock, Objective, Trainer

SCORING_ROWS = 512
CPU_BATCHING_LIMIT = 10_000_000
"""Multiplications in a member's step past which it keeps a CPU busy by itself."""
FLOATS_PER_CALL = {"cpu": 2**24, "gpu": 2**27}


def members_per_call(parameters: int, inputs: int, batch_size: int) -> int:
    """How many members to train at once. Shapes decide, never timing, so that runs repeat."""
    kind = device().kind
    if kind == "cpu" and parameters * batch_size > CPU_BATCHING_LIMIT:
        return 1
    return max(1, FLOATS_PER_CALL[kind] // (parameters + inputs * max(batch_size, SCORING_ROWS)))


class Engine:
    def __init__(
        self, objective: Objective, trainer: Trainer, data: Splits, per_call: int, pad: bool = True
    ) -> None:
        self.objective, self.trainer, self.per_call = objective, trainer, per_call
        self.axes = objective.genome.width_axes if pad else {}
        self.compilations = 0

        self._rows = map_arrays(ops.convert_to_tensor, objective.task.arrays(data.rows))
        self._validation = _blocks(len(data.rows) - len(data.validation), len(data.rows))
        self._compiled_round = jit(self._round)
        self._compiled_errors = jit(self._errors)

    def train(
        self, members: Sequence[Member], batches: Sequence[Array], clock: Clock, seed: int = 0
    ) -> list[Member]:
        """Give each member a round on its own `batches`. The results are not yet scored."""
        steps = len(clock.progress)
        settings = {
            name: np.broadcast_to(value, steps).astype(np.float32)
            for name, value in self.trainer.settings(clock).items()
        }
        trained = []
        for places, width in self._calls(members):
            group = members[places]
            states = [(one.genes, self.trainer.begin(one.genes, one.carried)) for one in group]
            results = self._compiled_round(
                _stack([self._resize(*state, width) for state in states]),
                np.array([member.width for member in group], np.int32),
                np.stack(batches[places], axis=1),
                _stack([settings] * len(group), axis=1),
                seed + np.arange(len(members), dtype=np.int32)[places],
                self._rows,
            )
            for member, state in zip(group, _unstack(results, len(group)), strict=True):
                genes, carried = self._resize(state[0], state[1], member.width)
                member = replace(member, genes=freeze(genes), carried=carried, fitness=None)
                trained.append(replace(member, steps=member.steps + steps))
        return trained

    def score(self, members: Sequence[Member]) -> list[float]:
        """Each member's mean error on the validation rows."""
        errors = []
        for places, width in self._calls(members):
            genes = _stack([resize(member.genes, self.axes, width) for member in members[places]])
            means = self._compiled_errors(genes, *self._validation, self._rows)
            errors += np.asarray(means).tolist()
        return errors

    def _calls(self, members: Sequence[Member]) -> Iterator[tuple[slice, int]]:
        """The members of each compiled call, and the width that they are padded to."""
        for start in range(0, len(members), self.per_call):
            places = slice(start, start + self.per_call)
            yield places, bucket(max(member.width for member in members[places]))

    def _resize(self, genes: Genes, carried: Carried, width: int) -> tuple[Genes, Carried]:
        groups = {name: resize(group, self.axes, width) for name, group in carried.items()}
        return resize(genes, self.axes, width), groups

    # What follows is traced, not run. Arrays have a member axis, after the step axis if any.

    def _round(
        self,
        states: Any,
        widths: Tensor,
        batches: Tensor,
        settings: Genes,
        seeds: Tensor,
        rows: Batch,
    ) -> Any:
        self.compilations += 1
        fixed_batch = _take(rows, batches[0]) if batches.shape[0] == 1 else None

        def advance(step: Tensor, states: Any) -> Any:
            seed = ops.stack([seeds, ops.zeros_like(seeds) + step], axis=1)
            batch = {**(fixed_batch or _take(rows, batches[step])), "seed": seed}
            now = {name: values[step] for name, values in settings.items()}
            return _each_member(self._step, widths.shape[0], states, widths, batch, now)

        steps = next(iter(settings.values())).shape[0]
        return ops.fori_loop(0, steps, advance, states)

    def _step(self, state: Any, width: Tensor, batch: Batch, settings: Genes) -> Any:
        before, carried = state
        genes, carried = self.trainer.step(self.objective, before, carried, batch, settings)
        genes = self.objective.genome.constrain(before, genes)
        return clear_padding(genes, self.axes, width), carried

    def _errors(self, genes: Genes, blocks: Tensor, shares: Tensor, rows: Batch) -> Tensor:
        self.compilations += 1
        genome, task = self.objective.genome, self.objective.task
        count = next(iter(genes.values())).shape[0]

        def add_block(block: Tensor, totals: Tensor) -> Tensor:
            batch = _take(rows, blocks[block])
            errors = _each_member(lambda one: task.errors(genome, one, batch), count, genes)
            return totals + ops.sum(errors * shares[block], axis=1)

        return ops.fori_loop(0, blocks.shape[0], add_block, ops.zeros(count))


def _each_member(function: Callable[..., Any], count: int, *arguments: Any) -> Any:
    if count > 1:
        return ops.vectorized_map(lambda one: function(*one), arguments)
    # Plain matrix products are faster than batched ones with a batch of one.
    result = function(*map_arrays(lambda array: array[0], arguments))
    return map_arrays(lambda array: array[None], result)


def _take(rows: Batch, numbers: Tensor) -> Batch:
    return {name: ops.take(array, numbers, axis=0) for name, array in rows.items()}


def _blocks(start: int, stop: int) -> tuple[Tensor, Tensor]:
    """Row numbers in equal blocks, and each one's share of the mean: none for filler."""
    count = math.ceil((stop - start) / SCORING_ROWS)
    numbers = start + np.arange(count * math.ceil((stop - start) / count)).reshape(count, -1)
    return (
        ops.convert_to_tensor(np.minimum(numbers, stop - 1), "int32"),
        ops.convert_to_tensor((numbers < stop) / (stop - start), "float32"),
    )


def _stack(nests: Sequence[Any], axis: int = 0) -> Any:
    return map_arrays(lambda *arrays: np.stack(arrays, axis), *nests)


def _unstack(nest: Any, count: int) -> list[Any]:
    nest = map_arrays(np.asarray, nest)
    # Copies, so that one survivor does not keep its whole generation in memory.
    return [map_arrays(lambda array, at=at: array[at].copy(), nest) for at in range(count)]
