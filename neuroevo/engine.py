"""Compiled training and scoring of members, on rows that stay on the device."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from neuroevo.backend import Tensor, jit, map_arrays, ops, precision
from neuroevo.data import Splits
from neuroevo.genome import activate
from neuroevo.learner import Learner
from neuroevo.member import Array, Carried, Genes, Member, freeze
from neuroevo.network import Network
from neuroevo.padding import bucket, clear_padding, resize
from neuroevo.plan import SCORING_ROWS, Plan
from neuroevo.ranges import Settings
from neuroevo.task import Batch, Simulation
from neuroevo.threads import side_by_side
from neuroevo.trainer import Clock


class Call(NamedTuple):
    """The members that train together, with each one's row numbers and seed."""

    members: Sequence[Member]
    batches: Sequence[Array] = ()
    seeds: Sequence[int] = ()
    clock: Clock | None = None


class Engine:
    def __init__(self, learner: Learner, data: Splits, plan: Plan) -> None:
        self.learner, self.data, self.plan = learner, data, plan
        self.axes = learner.genome.width_axes if plan.pad else {}
        self.ending = learner.task.ending()
        self.compilations = 0

        self._validation = _blocks(len(data.rows) - len(data.validation), len(data.rows))
        self._compiled_round = jit(self._round)
        self._compiled_errors = jit(self._errors)
        self._compiled_outputs = jit(self._outputs)

    @cached_property
    def _rows(self) -> Batch:
        rows: Batch = map_arrays(ops.convert_to_tensor, self.learner.task.arrays(self.data.rows))
        return rows

    def train(
        self, members: Sequence[Member], batches: Sequence[Array], clock: Clock, seed: int = 0
    ) -> list[Member]:
        """Give each member a round on its own `batches`. The results are not yet scored."""
        seeds = range(seed, seed + len(members))
        return self.run_all(
            [Call(members[at], batches[at], seeds[at], clock) for at in self.groups(members)]
        )

    def run_all(self, calls: Sequence[Call]) -> list[Member]:
        rows = self._rows
        return side_by_side(lambda call: self.run(call, rows), calls)

    def run(self, call: Call, rows: Batch) -> list[Member]:
        assert call.clock is not None, "a call that trains has one"
        group, width, steps = call.members, _padded_width(call.members), len(call.clock.progress)
        states = [(one.genes, self.learner.trainer.begin(one.genes, one.carried)) for one in group]
        results = self._compiled_round(
            _stack([self._resize(*state, width) for state in states]),
            np.array([member.width for member in group], np.int32),
            _settings(group),
            np.stack(call.batches, axis=1),
            self._numbers(group, call.clock),
            np.array(call.seeds, np.int32),
            rows,
        )
        trained = []
        for member, state in zip(group, _unstack(results, len(group)), strict=True):
            genes, carried = self._resize(state[0], state[1], member.width)
            genes, age = freeze(genes), member.steps + steps
            trained.append(replace(member, genes=genes, carried=carried, steps=age, fitness=None))
        return trained

    def score(self, members: Sequence[Member]) -> list[float]:
        """Each member's mean error on the validation rows."""
        task, rows = self.learner.task, self._rows
        groups = [members[at] for at in self.groups(members)]

        def errors(group: Sequence[Member]) -> list[float]:
            width = _padded_width(group)
            genes = _stack([resize(member.genes, self.axes, width) for member in group])
            if isinstance(task, Simulation):
                return self._play(task, group, genes)
            means = self._compiled_errors(genes, _settings(group), *self._validation, rows)
            return list(np.asarray(means).tolist())

        if isinstance(task, Simulation):  # a user's Python need not be safe in threads
            return [error for group in groups for error in errors(group)]
        return side_by_side(errors, groups)

    def groups(self, members: Sequence[Member]) -> list[slice]:
        """Where the members of each compiled call are."""
        size = self.plan.per_call
        return [slice(start, start + size) for start in range(0, len(members), size)]

    def network(self, member: Member) -> Network:
        return Network.of_member(self.learner.at(member.settings).genome, member, self.ending)

    def _play(self, task: Simulation, group: Sequence[Member], genes: Genes) -> list[float]:
        held = map_arrays(ops.convert_to_tensor, (genes, _settings(group)))

        def act(x: Array) -> Array:
            return np.asarray(self._compiled_outputs(*held, np.asarray(x, np.float32)))

        errors = task.play(list(map(self.network, group)), act, self.data.validation)
        return list(map(float, errors))

    def _numbers(self, group: Sequence[Member], clock: Clock) -> Genes:
        """What `Trainer.settings` gives, as arrays of (steps, members)."""
        differing = group if self.learner.trainer.ranges else group[:1]
        each = [self.learner.at(member.settings).trainer.settings(clock) for member in differing]
        numbers = {
            name: np.empty((len(group), len(clock.progress)), np.float32) for name in each[0]
        }
        for name, array in numbers.items():
            array[:] = [np.atleast_1d(one[name]) for one in each]
        return {name: array.T for name, array in numbers.items()}

    def _resize(self, genes: Genes, carried: Carried, width: int) -> tuple[Genes, Carried]:
        if not self.axes:
            return genes, carried
        groups = {name: resize(group, self.axes, width) for name, group in carried.items()}
        return resize(genes, self.axes, width), groups

    # What follows is traced, not run. Arrays have a member axis, after the step axis if any.

    def _round(
        self,
        states: Any,
        widths: Tensor,
        settings: Settings,
        batches: Tensor,
        numbers: Genes,
        seeds: Tensor,
        rows: Batch,
    ) -> Any:
        self.compilations += 1
        fixed_batch = _take(rows, batches[0]) if batches.shape[0] == 1 else None
        together = _count(states) > 1

        def advance(step: Tensor, states: Any) -> Any:
            seed = ops.stack([seeds, ops.zeros_like(seeds) + step], axis=1)
            batch = {**(fixed_batch or _take(rows, batches[step])), "seed": seed}
            rest = widths, settings, batch, {name: one[step] for name, one in numbers.items()}
            if together:
                return _each_member(self._step, states, *rest)
            return self._step(states, *_only(rest))

        # With a member axis of one inside the loop, XLA would copy every array at each step.
        steps = next(iter(numbers.values())).shape[0]
        with precision(self.plan.precision):
            states = ops.fori_loop(0, steps, advance, states if together else _only(states))
        return states if together else map_arrays(lambda array: array[None], states)

    def _step(self, state: Any, width: Tensor, settings: Settings, batch: Batch, now: Genes) -> Any:
        genes, carried = self.learner.at(settings).step(state[0], state[1], batch, now)
        return clear_padding(genes, self.axes, width), carried

    def _errors(
        self, genes: Genes, settings: Settings, blocks: Tensor, shares: Tensor, rows: Batch
    ) -> Tensor:
        self.compilations += 1

        def add_block(block: Tensor, totals: Tensor) -> Tensor:
            batch = _take(rows, blocks[block])

            def errors(genes: Genes, settings: Settings) -> Tensor:
                # One task judges all, or a member could evolve an easier one.
                return self.learner.task.errors(self.learner.at(settings).genome, genes, batch)

            return totals + ops.sum(_each_member(errors, genes, settings) * shares[block], axis=1)

        return ops.fori_loop(0, blocks.shape[0], add_block, ops.zeros(_count(genes)))

    def _outputs(self, genes: Genes, settings: Settings, x: Tensor) -> Tensor:
        self.compilations += 1

        def output(genes: Genes, settings: Settings, x: Tensor) -> Tensor:
            genome = self.learner.at(settings).genome
            y = activate(genome.output_activation, genome.apply(genes, x))
            for layer in self.ending:
                y = layer(y)
            return y

        return _each_member(output, genes, settings, x)


def _padded_width(group: Sequence[Member]) -> int:
    return bucket(max(member.width for member in group))


def _count(nest: Any) -> int:
    """The length of the member axis."""
    genes = nest[0] if isinstance(nest, tuple) else nest
    return int(next(iter(genes.values())).shape[0])


def _each_member(function: Callable[..., Any], *arguments: Any) -> Any:
    if _count(arguments[0]) > 1:
        return ops.vectorized_map(lambda one: function(*one), arguments)
    # Plain matrix products are faster than batched ones with a batch of one.
    return map_arrays(lambda array: array[None], function(*_only(arguments)))


def _only(nest: Any) -> Any:
    return map_arrays(lambda array: array[0], nest)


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


def _settings(group: Sequence[Member]) -> Settings:
    names = group[0].settings
    return {name: np.array([one.settings[name] for one in group], np.float32) for name in names}


def _stack(nests: Sequence[Any]) -> Any:
    if len(nests) == 1:
        return map_arrays(lambda array: np.asarray(array)[None], nests[0])
    return map_arrays(lambda *arrays: np.array(arrays), *nests)


def _unstack(state: tuple[Genes, Carried], count: int) -> Iterator[tuple[Genes, Carried]]:
    genes, carried = map_arrays(np.asarray, state)

    def part(group: Genes, n: int) -> Genes:
        # Copies, so that one survivor does not keep its whole generation in memory.
        return {name: one[n].copy() if count > 1 else one[n] for name, one in group.items()}

    return ((part(genes, n), {k: part(one, n) for k, one in carried.items()}) for n in range(count))
