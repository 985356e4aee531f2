"""What the benchmarks share: timing, measuring memory, and printing a table."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

SEEDS = range(5)


@dataclass
class Table:
    """The answer to one question. Floats are shown to three decimals; format others as text."""

    title: str
    columns: list[str]
    rows: list[list[Any]] = field(default_factory=list)

    def add(self, *cells: Any) -> None:
        self.rows.append(list(cells))

    def add_means(self) -> None:
        columns = list(zip(*self.rows, strict=True))[1:]
        numeric = [all(isinstance(cell, float) for cell in column) for column in columns]
        means = [statistics.fmean(c) if ok else "" for c, ok in zip(columns, numeric, strict=True)]
        self.add("**mean**", *means)

    def __str__(self) -> str:
        def line(cells: Iterable[Any]) -> str:
            shown = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells)
            return f"| {' | '.join(shown)} |"

        lines = [line(self.columns), line("---" for _ in self.columns), *map(line, self.rows)]
        return "\n".join([f"### {self.title}", "", *lines, ""])


def timed(job: Callable[[int], Any], seeds: Iterable[int] = SEEDS) -> tuple[float, list[Any]]:
    """The median seconds of job(seed), and its results. Warm the job up beforehand."""
    seconds, results = [], []
    for seed in seeds:
        started = time.perf_counter()
        results.append(job(seed))
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds), results


def times(ratio: float) -> str:
    return f"{ratio:.1f}x"


def run_python(code: str, *arguments: Any) -> str:
    """Run code in a fresh process, in which `peak()` gives its peak memory in MB so far."""
    preamble = (
        "import re, sys, time\n"
        "def peak(): return int(re.search(r'VmHWM:\\s+(\\d+)', "
        "open('/proc/self/status').read())[1]) / 1024\n"
    )
    command = [sys.executable, "-c", preamble + code, *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
