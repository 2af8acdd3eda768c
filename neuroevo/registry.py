"""Finding plugins and what they offer."""

from collections.abc import Iterable
from functools import partial
from importlib.metadata import entry_points
from typing import Any

import pluggy

from neuroevo import backend, hookspecs
from neuroevo.errors import NeuroevoError, RecipeError, suggest
from neuroevo.options import Component

KINDS = {
    "genome": "genomes",
    "strategy": "strategies",
    "trainer": "trainers",
    "task": "tasks",
    "source": "sources",
    "observer": "observers",
    "control": "controls",
}


class Registry:
    """The components of all installed plugins, and of any `plugins` given as modules or objects."""

    def __init__(self, plugins: Iterable[object] = ()) -> None:
        self.components: dict[str, dict[str, Any]] = {kind: {} for kind in KINDS}
        self.broken: dict[str, str] = {}

        backend.configure()  # a plugin may import Keras as it loads
        manager = pluggy.PluginManager("neuroevo")
        manager.add_hookspecs(hookspecs)
        for entry in entry_points(group="neuroevo"):
            try:
                manager.register(entry.load(), entry.value)
            except Exception as error:  # pluggy's own loader would give up on all the rest
                self.broken[entry.name] = f"{type(error).__name__}: {error}"
        for plugin in plugins:
            if not manager.is_registered(plugin):
                manager.register(plugin)
        try:
            manager.check_pending()
        except pluggy.PluginValidationError as error:
            raise NeuroevoError(f"A plugin is broken: {error}") from error
        for kind, plural in KINDS.items():
            getattr(manager.hook, f"register_{plural}")(register=partial(self._add, kind))

    def _add(self, kind: str, name: str, component: type[Component]) -> None:
        if rival := self.components[kind].get(name):
            raise NeuroevoError(
                f"{rival.__module__} and {component.__module__} both register the {kind} "
                f"'{name}'. Rename or uninstall one."
            )
        self.components[kind][name] = component

    def find(self, kind: str, name: str) -> Any:
        """The class registered under a name."""
        if name not in self.components[kind]:
            hints = [suggest(name, self.components[kind]), *self.failures()]
            raise RecipeError(f"There is no {kind} '{name}'. {' '.join(hints)}")
        if lacking := sorted(self.components[kind][name].__abstractmethods__):
            raise RecipeError(f"The {kind} '{name}' does not implement {', '.join(lacking)}.")
        return self.components[kind][name]

    def failures(self) -> list[str]:
        return [f"The plugin '{name}' failed to load ({why})." for name, why in self.broken.items()]

    def describe(self) -> dict[str, list[dict[str, Any]]]:
        """Every component with its options, as JSON."""
        return {
            KINDS[kind]: [_describe(*entry) for entry in sorted(components.items())]
            for kind, components in self.components.items()
        }


def _describe(name: str, component: type[Component]) -> dict[str, Any]:
    options = component.model_json_schema()["properties"]
    return {
        "name": name,
        "module": component.__module__,
        "description": (component.__doc__ or "").strip().partition("\n")[0],
        "options": {key: schema for key, schema in options.items() if key != "name"},
    }
