"""Finding plugins and what they offer."""

from collections.abc import Iterable
from functools import partial
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

import pluggy

from neuroevo import backend
from neuroevo.components import hookspecs
from neuroevo.components.archive import Archive
from neuroevo.components.component import Component
from neuroevo.components.control import Control
from neuroevo.components.corruption import Corruption
from neuroevo.components.genome import Genome
from neuroevo.components.measure import Measure
from neuroevo.components.observer import Observer
from neuroevo.components.schedule import Schedule
from neuroevo.components.source import DataSource
from neuroevo.components.strategy import Strategy
from neuroevo.components.task import Task
from neuroevo.components.trainer import Trainer
from neuroevo.components.user_code import UserCode
from neuroevo.errors import PluginError, RecipeError, suggest

KINDS: dict[str, tuple[str, type[Component]]] = {
    "genome": ("genomes", Genome),
    "strategy": ("strategies", Strategy),
    "trainer": ("trainers", Trainer),
    "task": ("tasks", Task),
    "archive": ("archives", Archive),
    "schedule": ("schedules", Schedule),
    "corruption": ("corruptions", Corruption),
    "measure": ("measures", Measure),
    "source": ("sources", DataSource),
    "observer": ("observers", Observer),
    "control": ("controls", Control),
}


class Registry:
    """The components of the installed plugins, of `plugins` given as objects, and of `files`.

    A file takes the place of any other plugin whose module has its name. A component's class can
    stand in for a plugin that registers it under the class's own name.
    """

    def __init__(
        self,
        plugins: Iterable[object] = (),
        files: Iterable[Path] = (),
        code: UserCode | None = None,
    ) -> None:
        self.components: dict[str, dict[str, Any]] = {kind: {} for kind in KINDS}
        self.broken: dict[str, str] = {}
        self.code = code or UserCode()
        self._manager = pluggy.PluginManager("neuroevo")
        self._manager.add_hookspecs(hookspecs)

        backend.configure()  # a plugin may import Keras as it loads
        local = {path: self.code.module(path) for path in files}
        shadowed = {path.stem for path in local}
        for entry in entry_points(group="neuroevo"):
            if entry.module in shadowed:
                continue
            try:
                self._take(entry.name, entry.load())
            except RecipeError:
                raise
            except (Exception, SystemExit) as error:  # one plugin must not take down the rest
                cause = error.__cause__ if isinstance(error, PluginError) else None
                self.broken[entry.name] = f"{type(cause or error).__name__}: {cause or error}"
        for plugin in plugins:
            if component := component_class(plugin):
                self.name_of(component)
            elif (name := getattr(plugin, "__name__", type(plugin).__name__)) not in shadowed:
                self._take(name, plugin)
        for path, module in local.items():
            self._take(path.name, module)

    def _take(self, name: str, plugin: object) -> None:
        """Add all that a plugin offers, or nothing if one of its hooks fails."""
        if self._manager.is_registered(plugin):
            return
        try:
            self._manager.register(plugin, f"{name} ({id(plugin)})")
            self._manager.check_pending()
        except pluggy.PluginValidationError as error:
            hooks = ", ".join(f"register_{plural}" for plural, _ in KINDS.values())
            raise RecipeError(
                f"The plugin '{name}' has a faulty hook: {error}\nEach of {hooks} takes 'register'."
            ) from error
        offers: list[tuple[str, str, Any]] = []

        def register(kind: str, key: str, offer: Any) -> None:
            base = KINDS[kind][1]
            if not (isinstance(offer, type) and issubclass(offer, base)):
                raise TypeError(f"'{key}' is not a subclass of neuroevo.{base.__name__}")
            offers.append((kind, key, offer))

        for kind, (plural, _) in KINDS.items():
            # Each plugin's hooks are called apart from the others', so that a failure has a name.
            for hook in getattr(self._manager.hook, f"register_{plural}").get_hookimpls():
                try:
                    if hook.plugin is plugin:
                        hook.function(partial(register, kind))
                except Exception as error:
                    raise PluginError.of(f"The plugin '{name}'", error) from error
        for offer in offers:
            self._add(*offer)

    def name_of(self, component: type[Component]) -> str:
        """The name that a class is registered under. One that has none is added under its own."""
        [kind] = [kind for kind, (_, base) in KINDS.items() if issubclass(component, base)]
        for name, registered in self.components[kind].items():
            if registered is component:
                return name
        self._add(kind, component.__name__, component)
        self.code.has_unnamed = True
        return component.__name__

    def _add(self, kind: str, name: str, component: type[Component]) -> None:
        if rival := self.components[kind].get(name):
            raise RecipeError(
                f"{rival.__module__} and {component.__module__} both register the {kind} "
                f"'{name}'. Rename or uninstall one."
            )
        self.components[kind][name] = component

    def find(self, kind: str, name: str) -> Any:
        """The class registered under a name."""
        if name not in self.components[kind]:
            hints = [suggest(name, self.components[kind]), *self.failures()]
            if name[:1].isupper():
                hints.append(f"If it is a class of yours, pass plugins=[{name}] from Python.")
            raise RecipeError(f"There is no {kind} '{name}'. {' '.join(hints)}")
        if lacking := self.components[kind][name].unimplemented():
            raise RecipeError(f"The {kind} '{name}' does not implement {', '.join(lacking)}.")
        return self.components[kind][name]

    def failures(self) -> list[str]:
        return [f"The plugin '{name}' failed to load ({why})." for name, why in self.broken.items()]

    def describe(self) -> dict[str, list[dict[str, Any]]]:
        """Every component with its options, as JSON."""
        return {
            KINDS[kind][0]: [_describe(*entry) for entry in sorted(components.items())]
            for kind, components in self.components.items()
        }


def component_class(value: object) -> type[Component] | None:
    """The class of a component that is given as an object or as a class."""
    cls = value if isinstance(value, type) else type(value)
    return cls if issubclass(cls, Component) else None


def _describe(name: str, component: type[Component]) -> dict[str, Any]:
    options = component.model_json_schema(mode="validation")["properties"]
    return {
        "name": name,
        "module": component.__module__,
        "description": (component.__doc__ or "").strip().partition("\n")[0],
        "options": {key: schema for key, schema in options.items() if key != "name"},
    }
