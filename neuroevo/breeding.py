"""Making new members: founders and children."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from numpy.random import Generator

from neuroevo.genome import Genome, Mating, same_shapes
from neuroevo.member import Genes, Member, freeze
from neuroevo.padding import resize, width_of
from neuroevo.randomness import private_random
from neuroevo.recipe import Stage


@dataclass(frozen=True)
class Species:
    """A stage's genome, placed on the stack."""

    genome: Genome
    inputs: int
    width: int


@dataclass
class Breeder:
    """The births of one generation."""

    stage: Stage
    species: Species
    generation: int
    progress: float
    population: Sequence[Member]
    rng: Generator
    children: list[Member] = field(default_factory=list)
    births: int = 0

    @private_random()
    def create(self, count: int, same_width: bool = False) -> list[Member]:
        genome, inputs, central = self.species.genome, self.species.inputs, self.species.width

        def founder(rng: Generator) -> Genes:
            width = central if same_width else genome.draw_width(central, rng)
            return freeze(genome.create(inputs, min(width, self.stage.max_width), rng))

        if self.stage.strategy.common_ancestor:
            ancestor = founder(self.rng.spawn(1)[0])
            return [self._born(ancestor) for _ in range(count)]
        return [self._born(founder(rng)) for rng in self.rng.spawn(count)]

    def breed(self, pairs: Iterable[Sequence[Member]], count: int) -> list[Member]:
        broods = (self._brood(mother, father) for mother, father in pairs)
        children = list(itertools.islice(itertools.chain.from_iterable(broods), count))
        self.children += children
        return children

    @private_random()
    def _brood(self, mother: Member, father: Member) -> list[Member]:
        if not self.stage.variation:
            return [replace(one, id=self._next_id(), parents=(one.id,)) for one in (mother, father)]
        others = [one.genes for one in self.population if one.id not in (mother.id, father.id)]
        mating = Mating(mother.genes, father.genes, others, self.progress)
        brood = self.species.genome.vary(mating, self.rng.spawn(1)[0])
        children = []
        for genes, parent in zip(brood, itertools.cycle((mother, father))):
            child = self._born(genes, parents=(mother.id, father.id), steps=parent.steps)
            fits = same_shapes(child.genes, parent.genes)
            children.append(replace(child, carried=parent.carried if fits else None))
        return children

    def _born(self, genes: Genes, **inherited: Any) -> Member:
        width = self.species.width
        if axes := self.species.genome.width_axes:
            width = min(width_of(genes, axes), self.stage.max_width)
            genes = resize(genes, axes, width)
        return Member(self._next_id(), freeze(genes), width, **inherited)

    def _next_id(self) -> str:
        self.births += 1
        return f"{self.generation}.{self.births}"
