"""The `coterie` command: thin over the Python API, and importing nothing heavy for `--help`."""

import gc
import logging
import os
import signal
import sys
import threading
from contextlib import suppress
from typing import NoReturn

from coterie import atomic
from coterie.errors import InputError
from coterie.feedback import logger

BAD_INPUT, INTERRUPTED, CLOSED_PIPE = 2, 130, 141


def main() -> NoReturn:
    """Run the command beside the main thread, which stays free to answer Ctrl-C at once."""
    logger.addHandler(logging.StreamHandler(sys.stderr))
    gc.set_threshold(200_000)  # frequent collections slow the imports, and free nothing
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    status: list[int] = []
    worker = threading.Thread(target=lambda: status.append(run(sys.argv[1:])), daemon=True)
    try:
        worker.start()
        while worker.is_alive():
            worker.join(0.2)  # the signal may reach another thread, which would not end the wait
    except KeyboardInterrupt:
        for scratch in list(atomic.unfinished):
            scratch.unlink(missing_ok=True)
        with suppress(OSError):
            os.write(2, b"\x1b[?25h\nInterrupted.\n" if os.isatty(2) else b"Interrupted.\n")
        os._exit(INTERRUPTED)
    gc.freeze()  # spares the interpreter a last collection
    sys.exit(status[0] if status else 1)


def run(arguments: list[str]) -> int:
    """Run a command line, and return its exit status."""
    from coterie.cli.commands import app

    try:
        try:
            app(arguments, prog_name="coterie")
        finally:
            sys.stdout.flush()
    except SystemExit as finished:
        return int(finished.code or 0)
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        return BAD_INPUT
    except MemoryError as error:
        print(f"error: out of memory. {error}", file=sys.stderr)
        return BAD_INPUT
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return CLOSED_PIPE
    return 0
