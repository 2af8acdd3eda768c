"""The task seam: the loss that trains a member and the error that ranks it."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import TypeAlias

from neuroevo.backend import Tensor
from neuroevo.data import Rows
from neuroevo.genome import Genome
from neuroevo.member import Array, Genes
from neuroevo.options import Component
from neuroevo.stack import Stack

Batch: TypeAlias = Mapping[str, Tensor]
"""Some rows of each of `Task.arrays`. In training there is also a `seed`, for `noise`."""


class Task(Component):
    def arrays(self, rows: Rows) -> Mapping[str, Array]:
        """What to keep on the device. Labels stay off it unless a task asks for them."""
        return {"x": rows.x}

    def check(self, genome: Genome, rows: Rows) -> None:
        """Raise `RecipeError` if this genome cannot learn these rows."""

    @abstractmethod
    def loss(self, genome: Genome, genes: Genes, batch: Batch) -> Tensor:
        """The scalar that training lowers, in `ops`."""

    @abstractmethod
    def errors(self, genome: Genome, genes: Genes, batch: Batch) -> Tensor:
        """Each row's error, in `ops`. A member's error is the mean over the validation rows."""

    @abstractmethod
    def error(self, stack: Stack, rows: Rows) -> float:
        """The same mean, for a whole network."""

    @abstractmethod
    def evaluate(self, stack: Stack, train: Rows, test: Rows) -> dict[str, float]:
        """The run's test scores. Lower is better, and the first is the main one."""
