"""The one way in which this package compiles a loop."""

import atexit
import functools
import shutil
import tempfile
from collections.abc import Callable
from typing import Any, TypeVar

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, event
from numba.extending import intrinsic

from coterie.feedback import logger

Function = TypeVar("Function", bound=Callable[..., Any])

# Lets sums be reordered into vector instructions, and keeps NaN and infinity meaningful.
_VECTOR_MATH = {"reassoc", "contract", "nsz", "arcp"}


def _compile(function: Function, **options: Any) -> Function:
    jit = numba.njit(cache=True, nogil=True, error_model="numpy", **options)
    try:
        return jit(function)
    except RuntimeError:
        # Neither the install nor the user's cache folder can be written.
        numba.config.CACHE_DIR = tempfile.mkdtemp(prefix="coterie-")  # type: ignore[attr-defined]
        atexit.register(shutil.rmtree, numba.config.CACHE_DIR, True)  # type: ignore[attr-defined]
        return jit(function)


def kernel(function: Function) -> Function:
    """Compile once, keep the result on disk, and run without the interpreter lock."""
    return _compile(function)


def tight_kernel(function: Function) -> Function:
    """A `kernel` that makes no arrays, and so need not count references in its loops."""
    return _compile(function, _nrt=False)


def vector_kernel(function: Function) -> Function:
    """A `tight_kernel` whose floating-point sums may use vector instructions."""
    return _compile(function, _nrt=False, fastmath=_VECTOR_MATH)


def inline(function: Function) -> Function:
    """A helper pasted into its callers, so that it costs no call."""
    return numba.njit(inline="always", error_model="numpy")(function)


def _prefetch(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        offset = context.cast(builder, arguments[1], signature.args[1], numba.intp)
        address = builder.bitcast(builder.gep(data, [offset]), cgutils.voidptr_t)
        word = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(hint, [address, word(0), word(3), word(1)])  # read, keep close, data
        return context.get_dummy_value()

    return numba.void(array, index), generate


# prefetch(array, flat_index) starts loading an element into the cache. Any index is safe.
prefetch: Callable[[np.ndarray, Any], None] = intrinsic(_prefetch)


@inline
def scramble(value: Any) -> np.uint64:
    """Hash an integer (SplitMix64's finaliser): a random number that needs no shared state."""
    bits = np.uint64(value) + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inline
def uniform(value: Any) -> float:
    """A number in [0, 1) that depends only on `value`."""
    return float(scramble(value) >> np.uint64(11)) / 2.0**53


@functools.cache
def _announce_compiling() -> None:
    logger.warning("Compiling for this machine. This happens once, and takes under a minute.")


class _CompileListener(event.Listener):
    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("coterie."):
            _announce_compiling()

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileListener())
