"""Print the tables of some or all of the benchmarks, as Markdown."""

import argparse
import importlib
import logging
from pathlib import Path

TOPICS = (
    "gaer",
    "leiden",
    "attributes",
    "living",
    "layers",
    "reading",
    "reporting",
    "sweep",
    "scale",
)

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("--data", type=Path, required=True, help="the folder of public networks")
parser.add_argument("topics", nargs="*", help=f"any of {', '.join(TOPICS)}; all by default")
arguments = parser.parse_args()
if not (arguments.data / "karate").is_dir():
    parser.error(f"{arguments.data} is not the folder of networks; see docs/benchmarks.md")
if unknown := set(arguments.topics) - set(TOPICS):
    parser.error(f"no such topic: {', '.join(sorted(unknown))}")

logging.getLogger("coterie").setLevel(logging.ERROR)
for topic in arguments.topics or TOPICS:
    for table in importlib.import_module(f"benchmarks.{topic}").tables(arguments.data.resolve()):
        print(table, flush=True)
