"""The corruption seam: noise that a member trains under, and is scored without."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

from neuroevo.backend import Tensor, fork
from neuroevo.components.component import Component
from neuroevo.components.genes import Genes
from neuroevo.components.genome import AutoencoderGenome, Genome
from neuroevo.data.rows import Rows


class Corruption(Component):
    """Override any of the four places. Each is a pure function in `ops`, random only by `seed`."""

    evolvable: ClassVar[bool] = True

    def given(self, rows: Rows) -> Self:
        """This corruption, told of the stage's input."""
        return self

    def rows(self, x: Tensor, seed: Tensor) -> Tensor:
        """Change the rows themselves, so that an autoencoder's target changes too."""
        return x

    def inputs(self, x: Tensor, seed: Tensor) -> Tensor:
        """Change what the network sees, and not its target."""
        return x

    def code(self, code: Tensor, seed: Tensor) -> Tensor:
        return code

    def weights(self, genes: Genes, seed: Tensor) -> Genes:
        """Change the genes that compute this step, and not the ones that are kept."""
        return genes

    @property
    def needs_code(self) -> bool:
        return type(self).code is not Corruption.code


def corrupt(place: str, value: Any, corruptions: Sequence[Corruption], seed: Tensor) -> Any:
    for number, corruption in enumerate(corruptions, start=1):
        value = getattr(corruption, place)(value, fork(seed, number))
    return value


@dataclass(frozen=True)
class Corrupted:
    """Stands in for a genome during one training step, so that no task or trainer need know."""

    genome: Genome
    corruptions: Sequence[Corruption]
    seed: Tensor

    def apply(self, genes: Genes, x: Tensor) -> Tensor:
        if any(corruption.needs_code for corruption in self.corruptions):
            return self.decode(genes, self.encode(genes, x))
        return self.genome.apply(self._at("weights", genes), self._at("inputs", x))

    def encode(self, genes: Genes, x: Tensor) -> Tensor:
        assert isinstance(self.genome, AutoencoderGenome)
        code = self.genome.encode(self._at("weights", genes), self._at("inputs", x))
        return self._at("code", code)

    def decode(self, genes: Genes, code: Tensor) -> Tensor:
        assert isinstance(self.genome, AutoencoderGenome)
        return self.genome.decode(self._at("weights", genes), code)

    def redrawn(self) -> Self:
        return replace(self, seed=fork(self.seed, 0))

    def _at(self, place: str, value: Any) -> Any:
        return corrupt(place, value, self.corruptions, self.seed)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.genome, name)
