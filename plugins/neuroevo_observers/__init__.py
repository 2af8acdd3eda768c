"""Observers: progress in the terminal, and TensorBoard."""

import neuroevo
from neuroevo_observers.progress import Progress
from neuroevo_observers.tensorboard import TensorBoard


@neuroevo.hookimpl
def register_observers(register: neuroevo.Register) -> None:
    register("progress", Progress)
    register("tensorboard", TensorBoard)
