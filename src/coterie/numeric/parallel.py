"""Running kernels on all cores.

Kernels release the interpreter lock, so plain threads serve. Unlike Numba's own thread pools,
they survive a fork, may be entered from several threads, and let Ctrl-C in between calls.
"""

import functools
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

import numba
import numpy as np

from coterie.errors import InputError

Value = TypeVar("Value")

# Waking a thread costs about as much as visiting this many matrix entries.
WORK_PER_THREAD = 60_000
CORES: int = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]

_threads: ContextVar[int] = ContextVar("threads", default=CORES)


def thread_count() -> int:
    return _threads.get()


@contextmanager
def using_threads(threads: int | None) -> Iterator[None]:
    """Use at most this many threads inside the block, in our kernels and in BLAS."""
    if threads is None:
        yield
        return
    if not isinstance(threads, int | np.integer) or isinstance(threads, bool) or threads < 1:
        raise InputError(f"threads must be a whole number of 1 or more, not {threads!r}")
    from threadpoolctl import threadpool_limits

    token = _threads.set(int(threads))
    try:
        with threadpool_limits(min(int(threads), CORES)):
            yield
    finally:
        _threads.reset(token)


@functools.cache
def _pool(process_id: int) -> ThreadPoolExecutor:
    """One pool for each process, since a forked child inherits none of its threads."""
    return ThreadPoolExecutor(max(CORES - 1, 1), thread_name_prefix=f"coterie-{process_id}")


def parts_for(work: int) -> int:
    """How many threads `work` matrix entries deserve."""
    return max(1, min(thread_count(), int(work) // WORK_PER_THREAD))


def run_parts(job: Callable[[int], Value], parts: int) -> list[Value]:
    """Return [job(0), ..., job(parts - 1)], computed side by side, each on one thread."""

    def alone(part: int) -> Value:
        token = _threads.set(1)  # a job that waited for the pool it runs in would never end
        try:
            return job(part)
        finally:
            _threads.reset(token)

    others = [_pool(os.getpid()).submit(alone, part) for part in range(1, parts)]
    return [alone(0), *(other.result() for other in others)]


def run_each(job: Callable[[int], Value], count: int, work: int) -> list[Value]:
    """Return [job(0), ..., job(count - 1)] for jobs of about `work` matrix entries each."""
    parts = min(count, parts_for(work * count) if work > WORK_PER_THREAD else 1)
    if parts <= 1:
        return [job(index) for index in range(count)]
    shares = run_parts(lambda part: [job(index) for index in range(part, count, parts)], parts)
    return [shares[index % parts][index // parts] for index in range(count)]


def balanced_bounds(offsets: np.ndarray, parts: int) -> list[int]:
    """Cut rows into `parts` ranges of similar work; `offsets` is the work before each row."""
    if parts == 1:
        return [0, len(offsets) - 1]
    cuts = np.searchsorted(offsets, np.arange(1, parts) * offsets[-1] // parts)
    return [0, *cuts.tolist(), len(offsets) - 1]


def over_rows(job: Callable[[int, int], Value], offsets: np.ndarray, cost: int = 1) -> list[Value]:
    """Call job(start, stop) on balanced ranges of rows. An entry counts `cost` times as work."""
    parts = parts_for(int(offsets[-1]) * cost)
    bounds = balanced_bounds(offsets, parts)
    return run_parts(lambda part: job(bounds[part], bounds[part + 1]), parts)
