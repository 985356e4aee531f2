"""The `coterie` command: thin over the Python API, and importing nothing heavy for `--help`."""

import atexit
import gc
import logging
import os
import signal
import sys
import threading
from argparse import Namespace
from contextlib import suppress
from typing import Any, NoReturn

from coterie import atomic
from coterie.cli.parsing import parse
from coterie.errors import InputError
from coterie.feedback import logger, showing_progress

CRASHED, BAD_INPUT, CLOSED_PIPE = 1, 2, 141


def main() -> NoReturn:
    """Run the command beside the main thread, which stays free to answer Ctrl-C at once."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _leave_at_once)
    logger.addHandler(logging.StreamHandler(sys.stderr))
    gc.set_threshold(500_000)  # frequent collections slow the imports, and free nothing
    status: list[int] = []
    worker = threading.Thread(target=lambda: status.append(run(sys.argv[1:])), daemon=True)
    worker.start()
    while worker.is_alive():
        worker.join(0.2)  # the signal may reach another thread, which would not end the wait
    # Taking the interpreter apart object by object would add a twentieth to a short command.
    atexit._run_exitfuncs()
    with suppress(OSError):
        sys.stderr.flush()
    os._exit(status[0] if status else CRASHED)


def run(arguments: list[str]) -> int:
    """Run a command line, and return its exit status."""
    try:
        try:
            _execute(parse(arguments))
        finally:
            sys.stdout.flush()
    except SystemExit as finished:
        return int(finished.code or 0)
    except InputError as error:
        return _refuse(str(error))
    except MemoryError as error:
        return _refuse(f"out of memory. {error}")
    except OSError as error:
        with suppress(OSError):  # or the interpreter would try the stream again as it ends
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return CLOSED_PIPE if isinstance(error, BrokenPipeError) else _refuse(str(error))
    return 0


def _execute(given: Namespace) -> None:
    from coterie.numeric.parallel import using_threads

    if given.quiet:
        given.progress = False
    with using_threads(given.threads), showing_progress(given.progress):
        if given.threads and "polars" not in sys.modules:
            os.environ["POLARS_MAX_THREADS"] = str(given.threads)  # read once, on import
        from coterie.cli import commands

        getattr(commands, given.command)(given)


def _refuse(message: str) -> int:
    print(f"error: {message}", file=sys.stderr)
    return BAD_INPUT


def _leave_at_once(signal_number: int, _: Any) -> NoReturn:
    atomic.abandon()
    show_cursor = b"\x1b[?25h\n" if os.isatty(2) else b""  # a progress bar hides it
    with suppress(OSError):
        os.write(2, show_cursor + b"Interrupted.\n")
    os._exit(128 + signal_number)
