"""All that differs between TensorFlow and JAX."""

from neuroevo.backend.compiling import gradient, jit, map_arrays, trace
from neuroevo.backend.devices import Device, device
from neuroevo.backend.draws import fork, noise, uniform
from neuroevo.backend.loading import Array, Tensor, configure, load_keras
from neuroevo.backend.operations import ops, precision

__all__ = [
    "Array",
    "Device",
    "Tensor",
    "configure",
    "device",
    "fork",
    "gradient",
    "jit",
    "load_keras",
    "map_arrays",
    "noise",
    "ops",
    "precision",
    "trace",
    "uniform",
]
