"""The task seam: the loss that trains a member and the error that ranks it."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import ClassVar, Self, TypeAlias

from numpy.random import Generator

from neuroevo.backend import Array, Tensor
from neuroevo.components.component import Component
from neuroevo.components.genes import Genes
from neuroevo.components.genome import Genome
from neuroevo.components.network import Network
from neuroevo.components.stack import Layer, Stack
from neuroevo.data.preparation import Data, Output
from neuroevo.data.rows import Rows

Batch: TypeAlias = Mapping[str, Tensor]
"""Some rows of each of `Task.arrays`. In training there is also a `seed`, for `noise`."""

Act: TypeAlias = Callable[[Array], Array]
"""From (networks, rows, inputs) to (networks, rows, outputs), in one compiled call."""


class Task(Component):
    evolvable: ClassVar[bool] = True

    output: ClassVar[Output] = "input"
    """What the network gives. With anything but its input, a stage drops the decoders below it."""

    def given(self, rows: Rows) -> Self:
        """This task, told of all the run's training and validation rows before any stage."""
        return self

    def usable(self, rows: Rows) -> Array | None:
        """Which rows it can use, if not all of them."""
        return None

    def output_size(self, inputs: int) -> int:
        """How many numbers a member must give for each row."""
        return inputs

    def ending(self) -> Sequence[Layer]:
        """Stock layers that turn a member's output into the answer, such as a softmax."""
        return ()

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
        """The run's test scores. The first is the main one, and lower is better in it."""


class Simulation(Task):
    """A task without data or a gradient, which scores networks by running them from Python."""

    output: ClassVar[Output] = "values"

    @abstractmethod
    def trials(self, rng: Generator) -> Data:
        """A row for each trial that judges members, and for each that tests the winner.

        `x` is a typical input, and `targets` is free for whatever sets a trial up, such as a seed.
        """

    @abstractmethod
    def play(self, networks: Sequence[Network], act: Act, trials: Rows) -> Sequence[float]:
        """Each network's error over these trials. `act` runs all the networks at once."""

    def loss(self, genome: Genome, genes: Genes, batch: Batch) -> Tensor:
        raise NotImplementedError("a simulation has no gradient")

    def errors(self, genome: Genome, genes: Genes, batch: Batch) -> Tensor:
        raise NotImplementedError("a simulation is scored by play")

    def error(self, stack: Stack, rows: Rows) -> float:
        network = Network.of_stack(stack)
        return float(self.play([network], lambda x: network.predict(x[0])[None], rows)[0])

    def evaluate(self, stack: Stack, train: Rows, test: Rows) -> dict[str, float]:
        return {"error": self.error(stack, test)}
