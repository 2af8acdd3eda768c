"""The hooks that a plugin may implement. Each calls `register(name, cls)` for what it offers."""

from collections.abc import Callable
from typing import TypeAlias

import pluggy

from neuroevo.components.component import Component

hookspec = pluggy.HookspecMarker("neuroevo")
hookimpl = pluggy.HookimplMarker("neuroevo")

Register: TypeAlias = Callable[[str, type[Component]], None]


@hookspec
def register_genomes(register: Register) -> None:
    """Offer subclasses of `Genome`."""


@hookspec
def register_strategies(register: Register) -> None:
    """Offer subclasses of `Strategy`."""


@hookspec
def register_trainers(register: Register) -> None:
    """Offer subclasses of `Trainer`."""


@hookspec
def register_tasks(register: Register) -> None:
    """Offer subclasses of `Task`."""


@hookspec
def register_archives(register: Register) -> None:
    """Offer subclasses of `Archive`."""


@hookspec
def register_schedules(register: Register) -> None:
    """Offer subclasses of `Schedule`."""


@hookspec
def register_corruptions(register: Register) -> None:
    """Offer subclasses of `Corruption`."""


@hookspec
def register_measures(register: Register) -> None:
    """Offer subclasses of `Measure`."""


@hookspec
def register_sources(register: Register) -> None:
    """Offer subclasses of `DataSource`."""


@hookspec
def register_observers(register: Register) -> None:
    """Offer subclasses of `Observer`."""


@hookspec
def register_controls(register: Register) -> None:
    """Offer subclasses of `Control`."""
