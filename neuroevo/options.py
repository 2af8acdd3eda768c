"""Typed options: one declaration validates recipes and documents plugins."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic_core import InitErrorDetails, PydanticCustomError

from neuroevo.errors import suggest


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
        return self.model_copy(update=changes)


class Component(Options):
    """What a plugin registers and a recipe asks for by name."""

    name: str = ""
