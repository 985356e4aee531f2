"""The one way in which this package compiles a loop."""

import atexit
import functools
import os
import pickle
import shutil
import stat
import tempfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, event
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.dispatcher import Dispatcher
from numba.core.runtime import rtsys
from numba.extending import intrinsic

from coterie.feedback import logger

Function = TypeVar("Function", bound=Callable[..., Any])

# Lets sums be reordered into vector instructions, and keeps NaN and infinity meaningful.
_VECTOR_MATH = {"reassoc", "contract", "nsz", "arcp"}


@functools.cache
def _checksum(file: str) -> int:
    return zlib.crc32(Path(file).read_bytes())


def _files_of_callees(function: Any) -> set[str]:
    """The files of the compiled functions that `function` calls, directly or not."""
    named = (function.__globals__.get(name) for name in function.__code__.co_names)
    callees = [value.py_func for value in named if isinstance(value, Dispatcher)]
    files = {callee.__code__.co_filename for callee in callees}
    return files.union(*(_files_of_callees(callee) for callee in callees if callee is not function))


class _LeanEntries(CompileResultCacheImpl):
    def reduce(self, cres: Any) -> Any:
        # Restoring even an empty environment imports the part of Numba that it came from.
        *rest, environments = super().reduce(cres)
        return *rest, tuple(environment for environment in environments if environment.consts)


class _QuickCache(FunctionCache):
    """Numba's disk cache, with two changes.

    It loads machine code without importing the compiler and SciPy's BLAS, which would take a third
    of a short command's time. And it notices a change to a callee in another file.
    """

    _impl_class = _LeanEntries

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        callees = sorted(map(_checksum, _files_of_callees(self._py_func)))
        return super()._index_key(sig, codegen), tuple(callees)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with suppress(OSError):
            try:
                return self._load_overload(sig, target_context)
            except (EOFError, pickle.UnpicklingError):
                self.flush()  # compile again, rather than fail on a damaged file
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # a full disk costs the next run time, and this one nothing
            super().save_overload(sig, data)


def _private_folder() -> str:
    """A temporary folder that lasts between runs, if nobody else can put code into it."""
    with suppress(OSError, AttributeError):  # Windows has no getuid
        folder = Path(tempfile.gettempdir(), f"coterie-kernels-{os.getuid()}")
        folder.mkdir(0o700, exist_ok=True)
        found = folder.lstat()
        if found.st_uid == os.getuid() and found.st_mode == stat.S_IFDIR | 0o700:
            return str(folder)
    fleeting = tempfile.mkdtemp(prefix="coterie-")
    atexit.register(shutil.rmtree, fleeting, True)
    return fleeting


def _compile(function: Function, **options: Any) -> Function:
    compiled: Any = numba.njit(nogil=True, error_model="numpy", **options)(function)
    try:
        compiled._cache = _QuickCache(function)
    except RuntimeError:
        # Neither the install nor the user's cache folder can be written.
        numba.config.CACHE_DIR = _private_folder()  # type: ignore[attr-defined]
        compiled._cache = _QuickCache(function)
    return compiled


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
    return cast(Function, numba.njit(inline="always", error_model="numpy")(function))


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
prefetch = cast(Callable[[np.ndarray, Any], None], intrinsic(_prefetch))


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
