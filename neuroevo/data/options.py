"""The options of a recipe's `[data]`."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, TypeAlias

from pydantic import BeforeValidator, Strict, ValidationError

from neuroevo.errors import RecipeError
from neuroevo.options import Options, explain, option


def _number_as_text(value: Any) -> Any:
    return str(value) if type(value) in (int, float) else value


def _as_list(value: Any) -> Any:
    """Accept `a,b` and `[a,b]`, which is what a shell leaves of `["a","b"]`."""
    text = _number_as_text(value)
    return [item.strip() for item in text.strip("[]").split(",")] if isinstance(text, str) else text


Text: TypeAlias = Annotated[str, BeforeValidator(_number_as_text)]
Texts: TypeAlias = Annotated[list[Text], BeforeValidator(_as_list)]
Lines: TypeAlias = Annotated[list[Annotated[int, Strict(False)]], BeforeValidator(_as_list)]


class DataOptions(Options):
    """Which data to load, and how to read it.

    >>> DataOptions(source="plant.csv", ignore="shift,batch").ignore
    ['shift', 'batch']
    """

    source: str = option("", "A data set's name, or a path.")
    validation: float = option(0.1, "Share of the training rows that judge members.", ge=0, lt=1)
    label: Text | None = option(None, "The column that is never a feature: its name or number.")
    ignore: Texts = option([], "Columns to leave out.")
    categories: Texts = option([], "Columns to read as categories.")
    numbers: Texts = option([], "Columns to read as numbers.")
    missing: Texts = option([], "More spellings of a missing value.")
    separator: Literal[",", ";", "|", ":", "tab", "space"] | None = option(None, "Between cells.")
    decimal: Literal[".", ","] | None = option(None, "The decimal mark.")
    encoding: str | None = option(None, "Of a text file, if not UTF-8, UTF-16 or Windows-1252.")
    header: bool | None = option(None, "Whether the table's first row names its columns.")
    skip: Lines = option([], "Lines of a text file, or rows of a sheet, to pass over; from 1.")
    sheet: Text | None = option(None, "Of a workbook with several: its name or number.")
    classes: bool = option(False, "Whether a label of over 50 whole numbers is a class.")
    keep_copies_together: bool = option(True, "Whether equal rows stay on one side of a split.")
    max_categories: int = option(50, "Commonest values of a column that get a feature.", ge=1)
    tick_boxes: bool = option(False, "Whether a column of one value and blanks is a feature.")
    drop_wild: bool = option(True, "Whether unlabelled training takes far-off numbers as missing.")
    scaling: Literal["standard", "range"] | None = option(
        None, "Of a table's numbers: to mean 0 and deviation 1, or to 0..1 as a sigmoid needs."
    )


def data_options(settings: Mapping[str, Any]) -> DataOptions:
    """Validate options for reading data, given with or without the prefix `data.`."""
    try:
        return DataOptions(**{key.removeprefix("data."): value for key, value in settings.items()})
    except ValidationError as error:
        raise RecipeError(
            "\n".join(f"data.{explain(problem, {})}" for problem in error.errors())
        ) from error
