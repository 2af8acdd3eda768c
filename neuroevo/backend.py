"""All that differs between TensorFlow and JAX. Keras takes seconds to import, so it loads late."""

import os
import shutil
import subprocess
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, TypeAlias, cast

from platformdirs import user_cache_path

from neuroevo.errors import NeuroevoError

Tensor: TypeAlias = Any

BACKENDS = ("tensorflow", "jax")
GPU_INSTALLS = {"tensorflow": "the 'gpu' extra", "jax": "'jax[cuda12]'"}
CPU_FEATURES = Path("/proc/cpuinfo")
THIN = 32
"""A product with a side shorter than this gains nothing from bfloat16."""

_precision = ContextVar("precision", default="float32")


def configure() -> None:
    """Set what the backends read once, as they start; the user's own settings win."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")  # its banner ignores the log level
    os.environ.setdefault("XLA_FLAGS", "--xla_cpu_prefer_vector_width=512")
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
        if name == "matmul" and _precision.get() == "bfloat16":
            return _bfloat16_matmul
        return getattr(load_keras().ops, name)


ops = _Ops()


def _on_jax() -> bool:
    return bool(load_keras().backend.backend() == "jax")


def map_arrays(function: Callable[..., Any], *nests: Any) -> Any:
    """Apply a function to the matching arrays of nested dictionaries and tuples."""
    return load_keras().tree.map_structure(function, *nests)


def jit(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile with XLA, once for each kind of arguments, even if threads call it at once."""
    tree, lock, programs = load_keras().tree, threading.Lock(), dict[Any, Callable[..., Any]]()

    def call(*arguments: Any) -> Any:
        paths, arrays = zip(*tree.flatten_with_path(arguments), strict=True)
        if (key := (paths, *((*one.shape, one.dtype.name) for one in arrays))) not in programs:
            with lock:
                if key not in programs:
                    programs[key] = trace(function, *arguments)
        return programs[key](*arrays)

    return call


def trace(function: Callable[..., Any], *arguments: Any) -> Callable[..., Any]:
    """Run a function's Python. The result takes flattened arguments, and compiles on first use."""
    tree = load_keras().tree
    arrays, nest = tree.flatten(arguments), map_arrays(lambda _: 0, arguments)

    def flat(*arrays: Tensor) -> Any:
        return function(*tree.pack_sequence_as(nest, arrays))

    if _on_jax():
        import jax

        compiled: Any = jax.jit(flat)
        compiled.trace(*arrays)
        return cast(Callable[..., Any], compiled)
    import tensorflow as tf

    specs = [tf.TensorSpec(array.shape, array.dtype) for array in arrays]
    traced = tf.function(flat, jit_compile=True, autograph=False).get_concrete_function(*specs)
    return lambda *arrays: traced(*map(tf.convert_to_tensor, arrays))


def gradient(function: Callable[[Any], Tensor], at: Any) -> Any:
    """Differentiate a scalar function of nested tensors."""
    return ops.grad(function)(at)


@contextmanager
def precision(name: str) -> Iterator[None]:
    """Set what `ops.matmul` multiplies in. Its sums and its result are always float32."""
    token = _precision.set(name)
    try:
        yield
    finally:
        _precision.reset(token)


def _bfloat16_matmul(x: Tensor, y: Tensor) -> Tensor:
    if not len(x.shape) == len(y.shape) == 2 or min(*x.shape, *y.shape) < THIN:
        return load_keras().ops.matmul(x, y)

    @ops.custom_gradient  # type: ignore[untyped-decorator]
    def product(x: Tensor, y: Tensor) -> Any:
        x, y = ops.cast(x, "bfloat16"), _laid_out(ops.cast(y, "bfloat16"))

        def backward(slope: Tensor) -> tuple[Tensor, Tensor]:
            slope = ops.cast(slope, "bfloat16")
            return _dot(slope, y, transposed=True), _dot(ops.transpose(x), slope)

        return _dot(x, y), backward

    return product(x, y)


def _dot(x: Tensor, y: Tensor, transposed: bool = False) -> Tensor:
    x = _laid_out(x)
    if _on_jax():
        from jax import lax

        axes = ((1,), (int(transposed),)), ((), ())
        return _laid_out(lax.dot_general(x, y, axes, preferred_element_type="float32"))
    import tensorflow as tf

    return _laid_out(tf.matmul(x, y, transpose_b=transposed, output_type=tf.float32))


def _laid_out(x: Tensor) -> Tensor:
    """Keep XLA from folding a transpose into a product.

    On a CPU it then falls back to float32, or fails.
    """
    if device().kind != "cpu":
        return x
    if _on_jax():
        from jax.lax import optimization_barrier

        return ops.reshape(optimization_barrier(ops.ravel(x)), x.shape)
    from tensorflow.compiler.tf2xla.python.xla import optimization_barrier as barrier

    return ops.reshape(barrier(ops.ravel(x))[0], x.shape)


def noise(shape: Sequence[int], seed: Tensor) -> Tensor:
    """Standard normal draws inside a compiled call, decided by a training batch's `seed`."""
    return _draw("normal", shape, seed)


def uniform(shape: Sequence[int], seed: Tensor) -> Tensor:
    """The same, from 0 up to 1."""
    return _draw("uniform", shape, seed)


def fork(seed: Tensor, stream: int) -> Tensor:
    """A seed whose draws are unrelated to those of `seed` and of its other streams."""
    return ops.stack([ops.bitwise_xor(seed[0], 0x2545F491) * 69069 + stream, seed[1]])


def _draw(distribution: str, shape: Sequence[int], seed: Tensor) -> Tensor:
    if _on_jax():
        return getattr(load_keras().random, distribution)(shape, seed=ops.cast(seed, "uint32"))
    import tensorflow as tf

    # Here Keras takes no tensor as a seed. Only XLA has Threefry, and its Philox is far slower.
    algorithm = "philox" if tf.executing_eagerly() else "threefry"
    return getattr(tf.random, f"stateless_{distribution}")(shape, seed, alg=algorithm)


@dataclass(frozen=True)
class Device:
    backend: str
    kind: str
    """`cpu` or `gpu`."""
    name: str

    def __str__(self) -> str:
        return f"{self.name} with {self.backend}"

    @property
    def bfloat16(self) -> bool:
        """Whether this is a CPU with instructions for bfloat16 products."""
        linux_cpu = self.kind == "cpu" and CPU_FEATURES.exists()
        return linux_cpu and "avx512_bf16" in CPU_FEATURES.read_text()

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
        if not jax.config.jax_compilation_cache_dir:  # here compiling can outlast training
            jax.config.update("jax_compilation_cache_dir", str(user_cache_path("neuroevo") / "xla"))
            jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
        return Device("jax", "gpu", first.device_kind)

    import tensorflow as tf

    if gpus := tf.config.get_visible_devices("GPU"):
        details = tf.config.experimental.get_device_details(gpus[0])
        return Device("tensorflow", "gpu", details.get("device_name", "GPU"))
    return Device("tensorflow", "cpu", "CPU")
