"""Where a command's results go."""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from coterie.atomic import is_stream
from coterie.errors import InputError
from coterie.io import check_destination

if TYPE_CHECKING:
    from coterie.result import Result


class Destinations(NamedTuple):
    output: str | None = None
    save: str | None = None
    report: str | None = None
    as_json: bool = False
    quiet: bool = False

    def check(self, *inputs: str | None) -> None:
        """Refuse, before any work, what could not be written or would destroy an input."""
        if "-" in (self.save, self.report) or (self.output == "-" and self.as_json):
            raise InputError("standard output takes either the results or --json. Name a file.")
        if self.output is not None and self.output != "-":
            check_destination(self.output)
        taken = {Path(path).expanduser().resolve() for path in inputs if path}
        for path in (self.output, self.save, self.report):
            if path is None or path == "-":
                continue
            file = Path(path).expanduser()
            if is_stream(file):
                continue
            file = file.resolve()
            if file in taken:
                raise InputError(f"{path}: this file is also an input or another output")
            if file.is_dir() or not file.parent.is_dir():
                raise InputError(f"{path}: name a file in a folder that exists")
            if not os.access(file.parent, os.W_OK):
                raise InputError(f"{path}: cannot be written: permission denied")
            taken.add(file)

    def deliver(self, found: Result, truth: str | None = None, depth: int = 1) -> None:
        summary = found.summary(truth)
        if self.report:
            found.report(self.report)
        if self.output not in (None, "-"):
            found.write(self.output, depth)
        if self.save:
            found.save(self.save)
        if not self.quiet:
            print(summary, file=sys.stderr)
        if self.as_json:
            print_json(summary.to_dict())
        elif self.output in (None, "-"):
            found.write(None, depth)


def print_json(facts: dict[str, Any]) -> None:
    print(json.dumps(facts, indent=2, allow_nan=False))


def print_facts(facts: dict[str, Any], as_json: bool) -> None:
    from coterie.report.summary import as_json as plain

    facts = plain(facts)
    if as_json:
        print_json(facts)
        return
    for name, value in facts.items():
        shown = f"{value:.6g}" if isinstance(value, float) else value
        if not isinstance(shown, str):
            shown = json.dumps(value, ensure_ascii=False)
        print(f"{name.removeprefix('n_').replace('_', ' '):<16}{shown}")
