"""The observers of every run."""

import neuroevo
from neuroevo_observers.history import History
from neuroevo_observers.progress import Progress


@neuroevo.hookimpl
def register_observers(register: neuroevo.Register) -> None:
    register("history", History)
    register("progress", Progress)
