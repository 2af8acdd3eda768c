"""The parts of a stage that a training step is made of, whose settings may evolve."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypeVar, cast

from neuroevo.backend import Tensor, fork
from neuroevo.components.component import Component
from neuroevo.components.corruption import Corrupted, Corruption, corrupt
from neuroevo.components.genes import Carried, Genes
from neuroevo.components.genome import Genome
from neuroevo.components.ranges import Range, Settings
from neuroevo.components.task import Batch, Task
from neuroevo.components.trainer import Objective, Trainer

Part = TypeVar("Part", bound=Component)

GENOME_STREAM = 100  # corruptions take the streams from 1 up


@dataclass(frozen=True)
class Learner:
    genome: Genome
    task: Task
    trainer: Trainer
    corruptions: Mapping[str, Corruption] = field(default_factory=dict)

    @property
    def ranges(self) -> dict[str, Range]:
        parts = {"genome": self.genome, "task": self.task, "trainer": self.trainer}
        parts |= {f"corruptions.{name}": noise for name, noise in self.corruptions.items()}
        return {
            f"{place}.{key}": span
            for place, part in parts.items()
            for key, span in part.ranges.items()
        }

    def at(self, settings: Settings) -> "Learner":
        """With one member's values in place of the ranges."""

        def settled(place: str, part: Part) -> Part:
            values = {key: settings[f"{place}.{key}"] for key in part.ranges}
            return part.replace(**values) if values else part

        if not settings:
            return self
        return Learner(
            settled("genome", self.genome),
            settled("task", self.task),
            settled("trainer", self.trainer),
            {
                name: settled(f"corruptions.{name}", noise)
                for name, noise in self.corruptions.items()
            },
        )

    def genome_at(self, settings: Settings) -> Genome:
        """The same as `at(settings).genome`, but quick for a genome that has no ranges."""
        return self.at(settings).genome if settings and self.genome.ranges else self.genome

    def step(
        self, before: Genes, carried: Carried, batch: Batch, numbers: Mapping[str, Tensor]
    ) -> tuple[Genes, Carried]:
        """One member's whole training step, in `ops`. `numbers` are from `Trainer.settings`."""
        seed, corruptions = batch["seed"], list(self.corruptions.values())
        genome = self.genome.in_training(fork(seed, GENOME_STREAM))
        if corruptions:
            batch = {**batch, "x": corrupt("rows", batch["x"], corruptions, seed)}
            genome = cast(Genome, Corrupted(genome, corruptions, seed))
        objective = Objective(genome, self.task)
        genes, carried = self.trainer.step(objective, before, carried, batch, numbers)
        return {**genome.constrain(before, genes), **genome.track(before, batch["x"])}, carried
