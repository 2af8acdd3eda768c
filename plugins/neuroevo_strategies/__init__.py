"""Strategies built from DEAP's selectors."""

import itertools
import random
from collections.abc import Iterator, Sequence
from typing import ClassVar, Literal, Self

from deap import tools
from pydantic import model_validator

import neuroevo
from neuroevo import Member, Toolbox, option
from neuroevo_strategies.merging import Merging


class Truncation(neuroevo.Strategy):
    """The best members stay, and their children replace the rest."""

    population: int = option(10, "Members in a generation.", ge=2, le=100_000)
    keep: int = option(0, "Members that stay; 0 is half of them.", ge=0)
    train: Literal["children", "parents"] = option(
        "children", "Who gets local search. Under 'parents', children are judged untrained."
    )

    @model_validator(mode="after")
    def _leave_room(self) -> Self:
        if self.keep >= self.population:
            raise ValueError(f"keep {self.keep} of {self.population} leaves no room for children")
        return self

    @property
    def kept(self) -> int:
        return self.keep or self.population // 2

    @property
    def trainees(self) -> int:
        return self.kept if self.train == "parents" else self.population - self.kept

    def select(self, population: list[Member]) -> list[Member]:
        return list(tools.selBest(population, self.kept))

    def renew(self, selected: list[Member], toolbox: Toolbox) -> list[Member]:
        if self.train == "parents":
            selected = toolbox.train(selected)
        children = toolbox.breed(_random_pairs(selected), self.population - len(selected))
        if self.train == "children":
            children = toolbox.train(children)
        return [*selected, *children]


class Nsga2(Truncation):
    """Truncation by NSGA-II's ranking on error and other objectives. It keeps their front."""

    against: list[str] = option(
        ["width"], "Width, or measures of the stage's fitness.", min_length=1
    )

    @property
    def objectives(self) -> tuple[str, ...]:
        return ("error", *self.against)

    def select(self, population: list[Member]) -> list[Member]:
        # Of equally crowded members DEAP keeps the first, which should be the most accurate.
        return list(tools.selNSGA2(tools.selBest(population, len(population)), self.kept))


class Tournament(neuroevo.Strategy):
    """Winners of tournaments breed, their children join the best member, and all are trained."""

    population: int = option(10, "Members in a generation.", ge=2, le=100_000)
    contestants: int = option(2, "Members in a tournament.", ge=2, le=100_000)

    def select(self, population: list[Member]) -> list[Member]:
        mates = tools.selTournament(population, self.population - 1, self.contestants)
        return [*tools.selBest(population, 1), *mates]

    def renew(self, selected: list[Member], toolbox: Toolbox) -> list[Member]:
        elite, *mates = selected
        ring = itertools.cycle(mates)
        children = toolbox.breed(zip(ring, ring, strict=True), len(mates))
        return toolbox.train([elite, *children])


class Independent(neuroevo.Strategy):
    """No evolution: members of the stage's width train side by side, and the best one wins."""

    population: int = option(1, "Members in a generation.", ge=1, le=100_000)

    breeds: ClassVar[bool] = False

    def found(self, toolbox: Toolbox) -> list[Member]:
        return toolbox.create(self.population, same_width=True)

    def renew(self, selected: list[Member], toolbox: Toolbox) -> list[Member]:
        return toolbox.train(selected)


def _random_pairs(members: list[Member]) -> Iterator[Sequence[Member]]:
    while True:
        yield random.sample(members, 2) if len(members) > 1 else members * 2


@neuroevo.hookimpl
def register_strategies(register: neuroevo.Register) -> None:
    register("truncation", Truncation)
    register("tournament", Tournament)
    register("merging", Merging)
    register("nsga2", Nsga2)
    register("independent", Independent)
