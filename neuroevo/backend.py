"""All that differs between TensorFlow and JAX. Keras takes seconds to import, so it loads late."""

import os
import shutil
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from types import ModuleType
from typing import Any, TypeAlias

from neuroevo.errors import NeuroevoError

Tensor: TypeAlias = Any

BACKENDS = ("tensorflow", "jax")
GPU_INSTALLS = {"tensorflow": "the 'gpu' extra", "jax": "'jax[cuda12]'"}


def configure() -> None:
    """Set what TensorFlow reads once, at import; the user's own settings win."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")  # its banner ignores the log level
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")


@cache
def load_keras() -> ModuleType:
    configure()
    remedy = "Set KERAS_BACKEND to tensorflow, or to jax with the 'jax' extra installed."
    try:
        import keras
    except (ImportError, ValueError) as error:
        raise NeuroevoError(f"Keras cannot load its backend: {error}\n{remedy}") from error
    if keras.backend.backend() not in BACKENDS:
        raise NeuroevoError(f"The {keras.backend.backend()} backend is not supported. {remedy}")
    if keras.backend.backend() == "tensorflow":
        import tensorflow as tf

        tf.get_logger().setLevel("ERROR")  # it warns of each deliberate compile for a new width
    module: ModuleType = keras
    return module


class _Ops:
    """`keras.ops`, imported on first use so that listing plugins or reading a recipe is quick."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(load_keras().ops, name)


ops = _Ops()


def _on_jax() -> bool:
    return bool(load_keras().backend.backend() == "jax")


def map_arrays(function: Callable[..., Any], *nests: Any) -> Any:
    """Apply a function to the matching arrays of nested dictionaries and tuples."""
    return load_keras().tree.map_structure(function, *nests)


def jit(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile with XLA, once for each set of argument shapes."""
    compiled: Callable[..., Any]
    if _on_jax():
        import jax

        compiled = jax.jit(function)
    else:
        import tensorflow as tf

        compiled = tf.function(function, jit_compile=True, autograph=False)
    return compiled


def gradient(function: Callable[[Any], Tensor], at: Any) -> Any:
    """Differentiate a scalar function of nested tensors."""
    return ops.grad(function)(at)


def noise(shape: Sequence[int], seed: Tensor) -> Tensor:
    """Standard normal draws inside a compiled call, decided by a training batch's `seed`."""
    if _on_jax():
        return load_keras().random.normal(shape, seed=ops.cast(seed, "uint32"))
    import tensorflow as tf

    return tf.random.stateless_normal(shape, seed)  # here Keras takes no tensor as a seed


@dataclass(frozen=True)
class Device:
    backend: str
    kind: str
    """`cpu` or `gpu`."""
    name: str

    def __str__(self) -> str:
        return f"{self.name} with {self.backend}"

    def advice(self) -> str | None:
        """Say so if the machine has an NVIDIA GPU that the backend does not use."""
        if self.kind != "cpu" or not (program := shutil.which("nvidia-smi")):
            return None
        if not subprocess.run([program, "-L"], capture_output=True).stdout.startswith(b"GPU"):
            return None
        return (
            f"A GPU is present but unused. Install {GPU_INSTALLS[self.backend]}, "
            "and check that CUDA_VISIBLE_DEVICES does not hide it."
        )


@cache
def device() -> Device:
    """The device that the backend computes on."""
    if _on_jax():
        import jax

        first = jax.devices()[0]
        if first.platform == "cpu":
            return Device("jax", "cpu", "CPU")
        return Device("jax", "gpu", first.device_kind)

    import tensorflow as tf

    if gpus := tf.config.get_visible_devices("GPU"):
        details = tf.config.experimental.get_device_details(gpus[0])
        return Device("tensorflow", "gpu", details.get("device_name", "GPU"))
    return Device("tensorflow", "cpu", "CPU")
