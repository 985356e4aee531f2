"""Writing a file so that a failure at any moment leaves the old one or the new one, whole."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from coterie.errors import InputError

# Scratch files being written, for a process that must leave at once to delete.
unfinished: set[Path] = set()


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path to write, which replaces `path` if the block succeeds."""
    given = Path(path).expanduser()
    if given.is_char_device() or given.is_fifo():
        yield given  # /dev/stdout or a pipe must be written to, not replaced
        return
    target = given.resolve()
    scratch = target.with_name(f".{secrets.token_hex(6)}{target.suffix}.part")
    unfinished.add(scratch)
    try:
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
        unfinished.discard(scratch)
