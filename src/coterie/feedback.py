"""Notices and progress bars. Both go to standard error, never among the results."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar

logger = logging.getLogger("coterie")

SECONDS_BEFORE_A_BAR = 0.7

_notices: ContextVar[tuple[list[str], ...]] = ContextVar("notices", default=())
_bars_wanted: ContextVar[bool] = ContextVar("bars_wanted", default=False)


def notify(text: str) -> None:
    """Tell the user of something that was done to their data, and keep it for the summary."""
    logger.warning(text)
    for notices in _notices.get():
        notices.append(text)


def count(number: int, noun: str, plural: str | None = None) -> str:
    """Spell a count with its noun: "1 node", "2,000 nodes"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


@contextmanager
def collecting_notices() -> Iterator[list[str]]:
    """Yield a list that receives every notice given inside the block."""
    notices: list[str] = []
    token = _notices.set((*_notices.get(), notices))
    try:
        yield notices
    finally:
        _notices.reset(token)


@contextmanager
def showing_progress(wanted: bool | None) -> Iterator[None]:
    """Turn bars on or off inside the block. None shows them on a terminal only."""
    on_terminal = sys.stderr is not None and sys.stderr.isatty()
    token = _bars_wanted.set(on_terminal if wanted is None else wanted)
    try:
        yield
    finally:
        _bars_wanted.reset(token)


@contextmanager
def task(description: str, total: int | None = None) -> Iterator[Callable[[], None]]:
    """Yield a function to call after each step. A bar appears once the work proves long.

    Only the outermost task has a bar.
    """
    if not _bars_wanted.get():
        yield lambda: None
        return
    started, done, bar = time.monotonic(), 0, None

    def advance() -> None:
        nonlocal done, bar
        done += 1
        if bar is None and time.monotonic() - started > SECONDS_BEFORE_A_BAR:
            from rich.console import Console
            from rich.progress import Progress

            bar = stack.enter_context(Progress(console=Console(stderr=True), redirect_stdout=False))
            bar.add_task(description, total=total)
        if bar is not None:
            bar.update(bar.task_ids[0], completed=done)

    with showing_progress(False), ExitStack() as stack:
        yield advance
        if bar is not None:
            bar.update(bar.task_ids[0], total=done, completed=done)
