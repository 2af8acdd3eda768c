"""Your own fitness function: as a measure on data, or as a whole task without any."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

import neuroevo
from neuroevo import Act, Function, Network, Rows, option


class CustomMeasure(neuroevo.Measure):
    """Your function of a network and the validation rows."""

    function: Function = option(..., "FILE.py:FUNCTION, which returns a number to lower.")

    tested: ClassVar[bool] = True

    def of(self, network: Network, train: Rows, held_out: Rows) -> float:
        return _number(self.function, network, _read_only(held_out))


class CustomTask(neuroevo.BlackBox):
    """Your function of a network alone."""

    function: Function = option(..., "FILE.py:FUNCTION, which returns a number to lower.")

    def play(self, networks: Sequence[Network], act: Act, trials: Rows) -> Sequence[float]:
        return [_number(self.function, network) for network in networks]


def _number(function: Function, *arguments: Any) -> float:
    result = np.asarray(function(*arguments))
    if result.size != 1 or result.dtype.kind not in "biuf":
        raise neuroevo.PluginError(
            f"The function {function.reference} should return one number, not {result!r}."
        )
    return float(result.item())


def _read_only(rows: Rows) -> Rows:
    """The same rows judge every member, so a function must not change them."""
    views = rows[:]
    for array in (views.x, views.labels, views.present, views.targets):
        if array is not None:
            array.flags.writeable = False
    return views


@neuroevo.hookimpl
def register_measures(register: neuroevo.Register) -> None:
    register("custom", CustomMeasure)


@neuroevo.hookimpl
def register_tasks(register: neuroevo.Register) -> None:
    register("custom", CustomTask)
