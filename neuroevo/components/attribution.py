"""Naming the plugin that an exception came from."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from deap.base import Toolbox

from neuroevo.components.component import Component
from neuroevo.errors import NeuroevoError, PluginError


@contextmanager
def attributing_errors() -> Iterator[None]:
    """Turn an exception from inside a plugin's component into a `PluginError`."""
    try:
        yield
    except (NeuroevoError, MemoryError):
        raise
    except Exception as error:
        culprit = None
        for depth, (frame, _) in enumerate(traceback.walk_tb(error.__traceback__)):
            module, owner = frame.f_globals.get("__name__", ""), frame.f_locals.get("self")
            package = module.partition(".")[0].partition("@")[0]
            if package == "neuroevo" and isinstance(owner, Toolbox):
                # A strategy calls its toolbox, but what goes wrong in there is not its doing.
                culprit = None
            elif isinstance(owner, Component) and package not in ("neuroevo", "pydantic"):
                culprit = f"'{owner.name or type(owner).__name__}' of the plugin '{package}'", depth
        if culprit is None:
            raise
        raise PluginError.of(culprit[0], error, culprit[1]) from error
