"""How raw rows become the matrix that a network takes. It is saved with a run, as JSON."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from pydantic import BaseModel

from neuroevo.backend import Array
from neuroevo.data.rows import Rows

if TYPE_CHECKING:
    import pandas as pd

RawData: TypeAlias = Any
"""A path, a data frame or an array."""

Output: TypeAlias = Literal["input", "class", "number", "values"]
"""What a network gives: its input again, each class's probability, the label, or anything else."""

BLOCK_CELLS = 1_000_000
MIN_ROWS = 10
TEST_SHARE = 0.2
MAX_FEATURES = 50_000


@dataclass(frozen=True)
class Block:
    """Some consecutive rows of new data."""

    rows: Rows
    identifiers: Mapping[str, Any]
    """Columns to copy to the output."""

    def beside(self, results: Mapping[str, Array]) -> "pd.DataFrame":
        """The identifiers, and then these columns, which keep their names if two clash."""
        import pandas as pd

        kept = {
            f"{n} (input)" if n in results else n: cells for n, cells in self.identifiers.items()
        }
        return pd.DataFrame({**kept, **results})


class Preparation(BaseModel):
    kind: str
    classes: list[str] = []
    """The name of each label."""
    output: Output = "input"
    """What the model that is saved beside it gives."""

    @property
    def image_shape(self) -> tuple[int, ...] | None:
        return None

    @abstractmethod
    def features(self) -> dict[str, int]:
        """The name of each input that is used, and how many columns of the matrix it fills."""

    @abstractmethod
    def summary(self) -> list[str]:
        """How the training data was read, in a few lines."""

    @abstractmethod
    def blocks(self, data: RawData, reading: Mapping[str, Any]) -> Iterator[Block]:
        """Prepare new rows, a bounded number at a time. `reading` overrides data options."""

    @abstractmethod
    def restore(self, x: Array) -> Any:
        """Turn rows of the matrix back into raw ones."""


@dataclass(frozen=True)
class Data:
    """What a source gives."""

    train: Rows
    test: Rows
    preparation: Preparation | None = None
    """How raw rows became these. Without one, new rows must come as a prepared matrix."""
