"""Compiling and differentiating functions of nested arrays."""

import threading
from collections.abc import Callable
from typing import Any, cast

from neuroevo.backend.loading import Tensor, load_keras, on_jax
from neuroevo.backend.operations import ops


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

    if on_jax():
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
