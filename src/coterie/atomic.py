"""Writing a file so that a failure at any moment leaves the old one or the new one, whole."""

import os
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from coterie.errors import InputError

_unfinished: set[Path] = set()
_starting = threading.Lock()


def abandon() -> None:
    """Delete the scratch files, and let no more begin: the process is about to end at once."""
    _starting.acquire(timeout=1)
    for scratch in list(_unfinished):
        scratch.unlink(missing_ok=True)


def is_stream(path: Path) -> bool:
    """Whether this is a device or a pipe, which must be written to and not replaced."""
    return path.is_char_device() or path.is_fifo()


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path to write, which replaces `path` if the block succeeds."""
    given = Path(path).expanduser()
    if is_stream(given):
        yield given
        return
    target = given.resolve()
    scratch = target.with_name(f".{os.urandom(6).hex()}{target.suffix}.part")
    try:
        with _starting:
            _unfinished.add(scratch)
            scratch.touch()
        if target.is_file():
            shutil.copymode(target, scratch)  # a private file stays private
        mode = scratch.stat().st_mode
        yield scratch
        scratch.chmod(mode)
        with scratch.open("r+b") as written:
            os.fsync(written.fileno())
        scratch.replace(target)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror or error}") from error
    finally:
        if scratch.exists():
            scratch.unlink()
        _unfinished.discard(scratch)
