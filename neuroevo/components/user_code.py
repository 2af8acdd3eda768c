"""Python that a recipe names: plugin files and functions. Only validating a recipe imports it."""

import hashlib
import importlib
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any

from pydantic_core import core_schema

from neuroevo.errors import NeuroevoError, PluginError, RecipeError, suggest


@dataclass(frozen=True)
class Function:
    """An option that takes `FILE.py:NAME`, `MODULE:NAME` or, from Python, a callable."""

    reference: str
    target: Callable[..., Any]

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        try:
            return self.target(*arguments, **keywords)
        except NeuroevoError:
            raise
        except Exception as error:
            raise PluginError.of(f"The function {self.reference}", error) from error

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> core_schema.CoreSchema:
        def validate(value: Any, info: core_schema.ValidationInfo) -> Function:
            return (info.context.code if info.context else UserCode()).function(value)

        as_text = core_schema.plain_serializer_function_ser_schema(
            attrgetter("reference"), when_used="json"
        )
        return core_schema.with_info_plain_validator_function(
            validate, json_schema_input_schema=core_schema.str_schema(), serialization=as_text
        )


@dataclass(frozen=True)
class UserCode:
    folder: Path = Path()
    """The recipe's, where a relative path is tried before the working folder."""
    given: Iterable[Callable[..., Any]] = ()
    """Functions that cannot be imported by name, such as lambdas."""
    _modules: dict[Path, ModuleType] = field(default_factory=dict)

    def locate(self, name: str) -> Path:
        for path in (self.folder / Path(name).expanduser(), Path(name).expanduser()):
            if path.suffix == ".py" and path.is_file():
                return path.resolve()
        raise RecipeError(f"There is no .py file '{name}' beside the recipe or in this folder.")

    def module(self, path: Path) -> ModuleType:
        """Run a file, once for each recipe so that an edit takes effect in a live interpreter."""
        if path not in self._modules:
            # The suffix keeps a file called random.py from replacing that module.
            name = f"{path.stem}@{hashlib.sha256(bytes(path)).hexdigest()[:8]}"
            module = sys.modules[name] = ModuleType(name)
            module.__file__ = str(path)
            sys.path.append(str(path.parent))
            try:
                # Not imported: cached bytecode misses an edit of the same size in the same second.
                exec(compile(path.read_bytes(), path, "exec"), vars(module))
            except Exception as error:
                raise PluginError.of(f"Importing {path.name}", error) from error
            finally:
                sys.path.remove(str(path.parent))
            self._modules[path] = module
        return self._modules[path]

    def function(self, value: Any) -> Function:
        if callable(value):
            return value if isinstance(value, Function) else Function(_reference(value), value)
        place, _, name = str(value).rpartition(":")
        if not (isinstance(value, str) and place and name):
            raise ValueError(f"should be 'FILE.py:FUNCTION' or 'MODULE:FUNCTION', not {value!r}")
        if len(given := [one for one in self.given if _reference(one) == value]) == 1:
            return Function(value, given[0])
        if "<" in name:
            raise ValueError(
                f"{value} cannot be imported. Pass it again: resume(run, plugins=[function])"
            )
        if place.endswith(".py"):
            module = self.module(path := self.locate(place))
            place = str(path)
        else:
            try:
                module = importlib.import_module(place)
            except Exception as error:
                raise PluginError.of(f"Importing {place}", error) from error
        try:
            target = attrgetter(name)(module)
        except AttributeError:
            target = None
        if not callable(target):
            known = [key for key, one in vars(module).items() if callable(one)]
            raise ValueError(f"{place} has no function '{name}'. {suggest(name, known)}")
        return Function(f"{place}:{name}", target)


def _reference(function: Callable[..., Any]) -> str:
    name = getattr(function, "__qualname__", f"<{type(function).__name__}>")
    if name.endswith("<lambda>"):
        name += f"@{function.__code__.co_firstlineno}"  # two lambdas must not pass for each other
    return f"{function.__module__}:{name}"
