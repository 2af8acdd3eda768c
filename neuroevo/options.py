"""Typed options: one declaration validates recipes and documents plugins."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)
from pydantic_core import ErrorDetails, InitErrorDetails, PydanticCustomError

from neuroevo.errors import RecipeError, suggest


def option(default: Any, description: str, **bounds: Any) -> Any:
    """Declare an option. `...` makes it required; `bounds` are pydantic's `ge`, `lt` and so on."""
    return Field(default, description=description, **bounds)


class Options(BaseModel):
    """An immutable table of a recipe."""

    model_config = ConfigDict(
        frozen=True, strict=True, allow_inf_nan=False, defer_build=True, extra="forbid"
    )

    @model_validator(mode="before")
    @classmethod
    def _reject_unknown_keys(cls, table: Any) -> Any:
        if isinstance(table, dict) and (unknown := sorted(table.keys() - cls.model_fields.keys())):
            problems = [
                InitErrorDetails(
                    type=PydanticCustomError(
                        "unknown_key",
                        "unknown key. {hint}",
                        {"hint": suggest(key, cls.model_fields)},
                    ),
                    loc=(key,),
                    input=table[key],
                )
                for key in unknown
            ]
            raise ValidationError.from_exception_data(cls.__name__, problems)
        return table

    def replace(self, **changes: Any) -> Self:
        """Copy with other values, which are trusted."""
        for key in changes.keys() - (known := type(self).model_fields).keys():
            raise RecipeError(f"{type(self).__name__} has no option '{key}'. {suggest(key, known)}")
        return self.model_copy(update=changes)


def explain(problem: ErrorDetails, table: Mapping[str, Any]) -> str:
    """One of pydantic's complaints about `table`, in the user's terms."""
    path = problem["loc"]
    if path[:1] == ("stages",) and len(path) > 2 and lookup(table, path) is None:
        inherited = ("defaults", *path[2:])
        path = path if lookup(table, inherited) is None else inherited
    place = ".".join(str(part + 1) if isinstance(part, int) else part for part in path)

    message, value = problem["msg"].removeprefix("Value error, "), problem["input"]
    if problem["type"] == "missing":
        message = "is required"
    elif problem["type"] == "model_type":
        message = f"should be a table, not {value!r}"
    elif problem["type"] == "literal_error":
        choices = re.findall(r"'([^']+)'", problem["ctx"]["expected"])
        message = f"cannot be {value!r}. {suggest(str(value), choices)}"
    elif problem["type"] == "int_type" and isinstance(value, list):
        message = "cannot be a range: only options that take fractions evolve"
    elif message.startswith("Input "):
        message = f"{message.removeprefix('Input ')}, not {value!r}"
    return f"{place}: {message}" if place else message


def lookup(node: Any, path: Iterable[int | str]) -> Any:
    try:
        for part in path:
            node = node[part]
    except (LookupError, TypeError):
        return None
    return node
