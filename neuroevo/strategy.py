"""The strategy seam: who breeds and who survives."""

from abc import abstractmethod
from typing import ClassVar, Literal

from deap.base import Toolbox

from neuroevo.member import Member
from neuroevo.options import Component, option


class Strategy(Component):
    """One generation is `renew(select(population), toolbox)`.

    The toolbox returns new members and changes none:

    - `create(count, same_width=False)`: founders
    - `breed(pairs, count)`: children, from as many (mother, father) pairs as that takes
    - `train(members)`: the members after a round of local search, scored

    The standard `random` module, which DEAP draws from, is seeded for each generation.
    """

    population: int = option(10, "Members in a generation.", ge=1, le=100_000)
    common_ancestor: bool = option(False, "Start from copies of one founder, so nodes line up.")

    objectives: ClassVar[tuple[Literal["error", "width"], ...]] = ("error",)
    """What fitness minimises. With more than one, the stage keeps its Pareto front."""

    breeds: ClassVar[bool] = True
    """False if members never vary and all have the stage's width."""

    @property
    def trainees(self) -> int:
        """How many members are trained in a generation."""
        return self.population

    def found(self, toolbox: Toolbox) -> list[Member]:
        """The untrained population that the first generation selects from."""
        founders: list[Member] = toolbox.create(self.population)
        return founders

    @abstractmethod
    def select(self, population: list[Member]) -> list[Member]:
        """The members that live on or breed."""

    @abstractmethod
    def renew(self, selected: list[Member], toolbox: Toolbox) -> list[Member]:
        """The next population. The loop scores those that training did not."""
