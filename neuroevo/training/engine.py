"""Training and scoring members in compiled calls, on rows that stay on the device."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from neuroevo.backend import Array, Tensor, map_arrays, ops
from neuroevo.components.genes import Genes, freeze
from neuroevo.components.learner import Learner
from neuroevo.components.member import Member
from neuroevo.components.network import Network
from neuroevo.components.ranges import Settings
from neuroevo.components.task import Batch, Simulation
from neuroevo.components.trainer import Clock
from neuroevo.data.rows import Splits
from neuroevo.training.padding import Packing
from neuroevo.training.plan import SCORING_ROWS, Plan
from neuroevo.training.program import Program
from neuroevo.training.threads import side_by_side


class Call(NamedTuple):
    """The members that train together, with each one's row numbers and seed."""

    members: Sequence[Member]
    batches: Sequence[Array]
    seeds: Sequence[int]
    clock: Clock


class Engine:
    def __init__(self, learner: Learner, data: Splits, plan: Plan) -> None:
        self.learner, self.data, self.plan = learner, data, plan
        self.axes = learner.genome.width_axes if plan.pad else {}
        self.program = Program(learner, self.axes, plan.precision)
        self._validation = _blocks(len(data.rows) - len(data.validation), len(data.rows))

    @property
    def compilations(self) -> int:
        return self.program.compilations

    @cached_property
    def _rows(self) -> Batch:
        rows: Batch = map_arrays(ops.convert_to_tensor, self.learner.task.arrays(self.data.rows))
        return rows

    def train(
        self, members: Sequence[Member], batches: Sequence[Array], clock: Clock, seed: int = 0
    ) -> list[Member]:
        """Give each member a round on its own `batches`, and then its `error` but no fitness."""
        seeds = range(seed, seed + len(members))
        return self.run_all(
            [Call(members[at], batches[at], seeds[at], clock) for at in self.groups(members)]
        )

    def run_all(self, calls: Sequence[Call]) -> list[Member]:
        rows = self._rows
        return side_by_side(lambda call: self.run(call, rows), calls)

    def run(self, call: Call, rows: Batch) -> list[Member]:
        group, steps = call.members, len(call.clock.progress)
        packing, settings = self._packing(group), _settings(group)
        begun = [self.learner.trainer.begin(one.genes, one.carried) for one in group]
        genes, carried = self.program.round(
            packing.pack([one.genes for one in group]),
            {name: packing.pack([one[name] for one in begun]) for name in begun[0]},
            np.array(packing.widths, np.int32),
            settings,
            np.stack(call.batches, axis=1),
            self._numbers(group, call.clock),
            np.array(call.seeds, np.int32),
            rows,
        )
        errors = self._errors(genes, settings, self._rows)  # while the genes are on the device
        kept = {name: packing.unpack(arrays) for name, arrays in carried.items()}
        return [
            replace(
                group[n],
                genes=freeze(own),
                carried={name: each[n] for name, each in kept.items()},
                steps=group[n].steps + steps,
                error=errors[n],
                fitness=None,
            )
            for n, own in enumerate(packing.unpack(genes))
        ]

    def score(self, members: Sequence[Member]) -> list[float]:
        """Each member's mean error on the validation rows."""
        task, groups = self.learner.task, [members[at] for at in self.groups(members)]
        if isinstance(task, Simulation):  # a user's Python need not be safe in threads
            return [error for group in groups for error in self._play(task, group)]
        rows = self._rows  # here, or each thread might send its own copy to the device
        return side_by_side(lambda group: self._errors(*self._packed(group), rows), groups)

    def groups(self, members: Sequence[Member]) -> list[slice]:
        """Where the members of each compiled call are."""
        size = self.plan.per_call
        return [slice(start, start + size) for start in range(0, len(members), size)]

    def network(self, member: Member) -> Network:
        genome = self.learner.at(member.settings).genome
        return Network.of_member(genome, member, self.program.ending)

    def _packing(self, group: Sequence[Member]) -> Packing:
        return Packing(self.axes, [member.width for member in group])

    def _packed(self, group: Sequence[Member]) -> tuple[Genes, Settings]:
        return self._packing(group).pack([member.genes for member in group]), _settings(group)

    def _errors(self, genes: Genes, settings: Settings, rows: Batch) -> list[float]:
        means = self.program.errors(genes, settings, *self._validation, rows)
        return list(np.asarray(means).tolist())

    def _play(self, task: Simulation, group: Sequence[Member]) -> list[float]:
        held = map_arrays(ops.convert_to_tensor, self._packed(group))

        def act(x: Array) -> Array:
            return np.asarray(self.program.outputs(*held, np.asarray(x, np.float32)))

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


def _blocks(start: int, stop: int) -> tuple[Tensor, Tensor]:
    """Row numbers in equal blocks, and each one's share of the mean: none for filler."""
    count = math.ceil((stop - start) / SCORING_ROWS)
    indices = start + np.arange(count * math.ceil((stop - start) / count)).reshape(count, -1)
    return (
        ops.convert_to_tensor(np.minimum(indices, stop - 1), "int32"),
        ops.convert_to_tensor((indices < stop) / (stop - start), "float32"),
    )


def _settings(group: Sequence[Member]) -> Settings:
    names = group[0].settings
    return {name: np.array([one.settings[name] for one in group], np.float32) for name in names}
