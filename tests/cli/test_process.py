"""What shows only in a process of its own: imports, signals, pipes, terminals and the cache."""

import os
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

import coterie

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="signals and devices differ")


def start(line, before="", **streams):
    code = f"{before}\nfrom coterie.cli import main\nmain()"
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    return subprocess.Popen([sys.executable, "-c", code, *line.split()], text=True, **streams)


def imported_by(line):
    report = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))"
    process = start(line, report)
    modules = set(process.communicate()[1].split())
    assert process.returncode == 0
    assert "coterie.cli" in modules
    return modules


@pytest.mark.parametrize("line", ["--help", "detect --help"])
def test_help_imports_no_numeric_library(line):
    assert not imported_by(line) & {"numpy", "scipy", "numba", "polars", "torch"}


def test_leiden_imports_neither_a_learning_library_nor_the_compiler():
    line = "detect edges.csv --k 3 --method leiden --save model"
    assert not imported_by(line) & {"torch", "sklearn", "pandas", "networkx"}
    assert not imported_by("detect edges.csv --k 3 --method leiden") & {"scipy.linalg"}


def test_python_dash_m_is_the_command():
    done = subprocess.run([sys.executable, "-m", "coterie", "--version"], capture_output=True)
    assert done.stdout.decode().split() == ["coterie", coterie.__version__]


def test_standard_input_is_read():
    out, _ = start("detect - -q", stdin=subprocess.PIPE).communicate("a b\nb c\nx y\n")
    assert [row[:3] for row in out.splitlines()[1:]] == ["a,0", "b,0", "c,0", "x,1", "y,1"]


STALL_WHILE_WRITING = """
import os, time
os.fsync = lambda _: (print("writing", flush=True), time.sleep(600))
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_stops_at_once_and_leaves_the_old_file(folder, number):
    (folder / "out.csv").write_text("old")
    process = start("detect edges.csv -o out.csv", STALL_WHILE_WRITING)
    try:
        assert process.stdout.readline() == "writing\n"
        process.send_signal(number)
        assert process.wait(2) == 128 + number
    finally:
        process.kill()
    assert process.communicate()[1].endswith("Interrupted.\n")
    assert {file.name for file in folder.iterdir()} == {"edges.csv", "nodes.csv", "out.csv"}
    assert (folder / "out.csv").read_text() == "old"


@pytest.mark.parametrize("line", ["detect edges.csv -q", "info edges.csv"])
def test_a_closed_pipe_ends_quietly(line):
    reader, writer = os.pipe()
    os.close(reader)
    process = start(line, stdout=writer)
    os.close(writer)
    assert "Error" not in process.communicate()[1]
    assert process.returncode == 141


def test_a_full_disk_is_one_message():
    full = os.open("/dev/full", os.O_WRONLY)
    process = start("detect edges.csv -q", stdout=full)
    os.close(full)
    assert process.communicate()[1].endswith("No space left on device\n")
    assert process.returncode == 2


@pytest.mark.parametrize(("option", "shown"), [("", True), ("--no-progress", False)])
def test_a_terminal_gets_progress_bars(option, shown):
    screen, terminal = os.openpty()
    at_once = "from coterie import feedback; feedback.SECONDS_BEFORE_A_BAR = -1"
    process = start(f"detect edges.csv {option}", at_once, stderr=terminal)
    os.close(terminal)
    seen = b""
    with suppress(OSError):  # how a terminal tells that its other end is closed
        while block := os.read(screen, 4096):
            seen += block
    os.close(screen)
    assert process.communicate()[0].startswith("node,community")
    assert (b"Finding communities" in seen) == shown


CALLER = """
from coterie.numeric.jit import kernel
from helper import step
__name__ = "coterie.example"

@kernel
def stepped(value):
    return step(value)
"""
HELPER = "from coterie.numeric.jit import inline\n@inline\ndef step(value):\n    return value + {}"


def test_kernels_compile_once_in_a_read_only_install_and_again_after_a_change(folder):
    # Files in place of the folders stop even the superuser from writing a cache there.
    for name in ("__pycache__", "home"):
        (folder / name).touch()
    (folder / "caller.py").write_text(CALLER)
    places = {"HOME": "home", "XDG_CACHE_HOME": "home", "TMPDIR": "", "PYTHONPATH": ""}
    environment = os.environ | {name: str(folder / place) for name, place in places.items()}
    environment.pop("NUMBA_CACHE_DIR", None)

    def call(step):
        (folder / "helper.py").write_text(HELPER.format(step))
        code = "import sys, caller; sys.modules[caller.__name__] = caller; print(caller.stepped(1))"
        done = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True)
        return int(done.stdout), b"Compiling" in done.stderr

    assert [call(1), call(1), call(2)] == [(2, True), (2, False), (3, True)]
    for index in folder.rglob("*.nbi"):
        index.write_bytes(b"")
    assert [call(2), call(2)] == [(3, True), (3, False)]
