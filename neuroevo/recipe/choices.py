"""The ways that a recipe may choose a component: by a name, a table, a class or an object."""

from typing import Any

from pydantic import BeforeValidator, ValidationInfo

from neuroevo.components.component import Component
from neuroevo.components.registry import KINDS, Registry, component_class
from neuroevo.errors import RecipeError
from neuroevo.options import Options

DEFAULT_NAMES = {
    "archive": "best",
    "strategy": "truncation",
    "trainer": "gradient",
    "task": "reconstruction",
}


def spelt_out(node: Any) -> Any:
    """A copy in plain tables and lists. A component's class takes the place of its name."""
    component = component_class(node)
    if isinstance(node, Options):
        table = {key: spelt_out(getattr(node, key)) for key in node.model_fields_set}
        if isinstance(node, Component):
            table |= {key: [span.low, span.high] for key, span in node.ranges.items()}
            table["name"] = component
        return table
    if isinstance(node, dict):
        return {k: item if k == "name" else spelt_out(item) for k, item in node.items()}
    if isinstance(node, list):
        return list(map(spelt_out, node))
    return {"name": component} if component else node


def as_table(choice: Any) -> Any:
    """Spell out the short form `genome = "NAME"`."""
    return {"name": choice} if isinstance(choice, str) else choice


def by_name(choices: Any) -> Any:
    """Spell out one component, or a list of them, as a table with their names for keys."""
    if isinstance(choices, str) or (isinstance(choices, dict) and "name" in choices):
        choices = [choices]
    if not isinstance(choices, list):
        return choices
    listed = [choice if isinstance(choice, dict) else {"name": choice} for choice in choices]
    names = [table.get("name") for table in listed]
    named = {getattr(n, "__name__", str(n)): table for n, table in zip(names, listed, strict=True)}
    if len(named) < len(listed):
        raise RecipeError("a list names one thing twice; use a table with a key for each")
    return named


def registry_of(info: ValidationInfo) -> Registry:
    """The run's, or the installed plugins' for a stage that is being built in Python."""
    return info.context or Registry()


def _component(kind: str, choice: Any, info: ValidationInfo) -> Any:
    """Validate a table with the options of the component that it names."""
    table, registry = as_table(spelt_out(choice)), registry_of(info)
    if not isinstance(table, dict):
        raise ValueError(f"expected the name of a {kind}, or a table of its name and options")
    name = table.get("name", DEFAULT_NAMES.get(kind))
    try:
        if component := component_class(name):
            if not issubclass(component, base := KINDS[kind][1]):
                raise ValueError(f"{component.__name__} is not a neuroevo.{base.__name__}")
            name = registry.name_of(component)
        if not isinstance(name, str):
            raise ValueError(f"needs a name; 'neuroevo plugins' lists each {kind}")
        return registry.find(kind, name).model_validate(table | {"name": name}, context=registry)
    except RecipeError as error:
        raise ValueError(str(error)) from error


def plugin(kind: str) -> BeforeValidator:
    return BeforeValidator(lambda choice, info: _component(kind, choice, info))


def plugins(kind: str) -> BeforeValidator:
    """Let a table of components take their names from its keys, or be a list of them."""

    def name(choices: Any) -> Any:
        choices = by_name(spelt_out(choices))
        if not isinstance(choices, dict):
            raise ValueError(f"expected the name of a {kind}, or a table of them")
        tables = {}
        for key, table in choices.items():
            if kind == "measure" and type(table) in (int, float):
                table = {"weight": table}
            if not isinstance(table, dict):
                raise ValueError(f"{key} should be a table of its options, not {table!r}")
            if ":" in key:
                raise ValueError(f"to use a function, write custom.function = {key!r} in it")
            tables[key] = {"name": key} | table
        return tables

    return BeforeValidator(name)
