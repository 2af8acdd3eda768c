"""The strategy seam: who breeds and who survives."""

from abc import abstractmethod
from typing import ClassVar

from deap.base import Toolbox

from neuroevo.components.component import Component
from neuroevo.components.genes import Genes
from neuroevo.components.member import Member
from neuroevo.options import option


class Strategy(Component):
    """One generation is `renew(select(population), toolbox)`.

    The toolbox returns new members and changes none:

    - `create(count, same_width=False)`: founders
    - `breed(pairs, count)`: children, from as many (mother, father) pairs as that takes
    - `adopt(genes, parents)`: a member with genes that the strategy made itself
    - `train(members, at=None)`: the members after a round of local search, scored. With
      `at=(turn, turns)`, schedules follow that count of rounds and not the stage's

    It also has `generation`, from 1 to `generations`, and `memory`: a dictionary of NumPy arrays
    that lasts through the stage and is checkpointed.

    The global generators of `random` and NumPy, which DEAP uses, are seeded for each generation.
    """

    population: int = option(10, "Members in a generation.", ge=1, le=100_000)
    common_ancestor: bool = option(False, "Start from copies of one founder, so nodes line up.")
    settings_step: float = option(
        0.15, "How far a child's settings stray from its parents', as a share of each range.", ge=0
    )

    breeds: ClassVar[bool] = True
    """False if the genome never varies members, and all have the stage's width."""

    @property
    def objectives(self) -> tuple[str, ...]:
        """What fitness minimises: `error`, and then any of `width` and the stage's measures.

        With more than one, the stage keeps its Pareto front.
        """
        return ("error",)

    @property
    def trainees(self) -> int:
        """The most members that are trained in a generation."""
        return self.population

    def rounds(self, generations: int) -> int:
        """How many rounds of training a stage has, over all its members."""
        return self.trainees * generations

    def check(self, genes: Genes) -> None:
        """Raise `RecipeError` if it cannot search among members like this one."""

    def shortfall(self, member: Member) -> float:
        """Added to the genome's, for a strategy with constraints of its own."""
        return 0.0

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
