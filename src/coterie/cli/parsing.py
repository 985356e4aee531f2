"""The command line's grammar. Each option is declared once, for all the commands that take it."""

import argparse
from typing import Any, NamedTuple, NoReturn

from coterie import __version__
from coterie.errors import InputError


def _value(metavar: str, help: str, **settings: Any) -> dict[str, Any]:
    return {"metavar": metavar, "help": help, **settings}


def _flag(help: str) -> dict[str, Any]:
    return {"action": "store_true", "help": help}


def _switch(help: str) -> dict[str, Any]:
    return {"action": argparse.BooleanOptionalAction, "help": help}


def _whole(text: str) -> int:
    try:
        return int(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number") from None


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number") from None


def _resolution(text: str) -> float | str:
    return text if text == "auto" else _number(text)


def _layer_weights(text: str) -> dict[str, float]:
    pairs = [item.rpartition("=") for item in text.split(",")]
    weights = {name.strip(): _number(value) for name, _, value in pairs if name}
    if len(weights) < len(pairs):
        raise argparse.ArgumentTypeError("name each layer once, as in work=2,lunch=1")
    return weights


OPTIONS = {
    "input": {
        "add": _value("FILE", "Links to add."),
        "remove": _value("FILE", "Pairs whose links to remove."),
        "remove-nodes": _value("FILE", "A table of nodes to remove."),
        "nodes": _value("FILE", "A table that declares the nodes, and may describe them."),
        "attributes": _value("A,B|all", "Columns of the node table to use as evidence."),
        "features": _value("FILE", "A matrix (.npz, .npy) whose rows follow --nodes, or a table."),
        "truth": _value("COLUMN", "True labels to score against. Never used as evidence."),
        "source": _value("COLUMN", "The column of one end, by name or number."),
        "target": _value("COLUMN", "The column of the other end."),
        "weight": _value("COLUMN", "The column of weights, or none."),
        "layer": _value("COLUMN", "The column of layer names, or none."),
        "header": _switch("Whether the table has a header."),
        "format": _value("NAME", "The format, where the extension does not tell."),
        "unweighted": _flag("Make every linked pair weigh 1."),
    },
    "method": {
        "k": _value("K", "Find exactly this many communities.", type=_whole),
        "method": _value("NAME", "auto, leiden, gaer or moea-cpi.", default="auto"),
        "recipe": _value("NAME", "fast or paper, for gaer and moea-cpi."),
        "resolution": _value("NUMBER|auto", "Higher gives smaller communities.", type=_resolution),
        "effort": _value("NAME", "fast, default or best."),
        "min-size": _value("N", "The fewest nodes in a community.", type=_whole),
        "max-size": _value("N", "The most nodes in a community.", type=_whole),
        "layer-weights": _value("A=2,B=1", "How much each layer counts.", type=_layer_weights),
        "feature-weight": _value("X", "From 0 (links only) to 1 (features only).", type=_number),
        "refine": _flag("Hand gaer's result to the modularity optimiser.") | {"default": None},
        "previous": _value("MODEL", "A model whose community ids to keep."),
        "seed": _value("N", "The same seed gives the same answer.", type=_whole, default=0),
        "threads": _value("N", "At most this many; all cores by default.", type=_whole),
        "device": _value("NAME", "auto, cpu or cuda."),
        "checkpoint": _value("FOLDER", "Where gaer saves its progress, and resumes from."),
        "inference": _value(
            "NAME", "auto, or the paper's apam1, apam2, plain1, plain2, plain3.", default="auto"
        ),
    },
    "output": {
        "output": _value("FILE", "Results: .csv, .tsv, .parquet, .json, .xlsx, .gexf or .graphml."),
        "save": _value("MODEL", "A model for assign and update. It contains the network."),
        "report": _value("FILE", "A self-contained HTML page."),
        "json": _flag("Print the summary as JSON, in place of the results."),
        "depth": _value("N", "Levels of the hierarchy to write.", type=_whole, default=1),
        "quiet": _flag("No summary or progress bars."),
        "progress": _switch("Progress bars; on a terminal by default."),
    },
}
SHORT_FLAGS = {"k": ["-k"], "output": ["-o"], "quiet": ["-q"]}
TABLE_OPTIONS = "source target weight layer header format"

_GRAPHS = _value(
    "EDGES",
    "A graph file, a folder of shards, - for standard input, or several files as layers.",
    nargs="+",
)
_MODEL = _value("MODEL", "A file written by --save.")


class Command(NamedTuple):
    purpose: str
    arguments: dict[str, dict[str, Any]]
    options: str


COMMANDS = {
    "detect": Command(
        "Find communities, and write node,community,confidence.",
        {"edges": _GRAPHS},
        f"nodes attributes features truth {TABLE_OPTIONS} unweighted k method recipe resolution "
        "effort min-size max-size layer-weights feature-weight refine previous seed threads device "
        "checkpoint output save report json depth quiet progress",
    ),
    "assign": Command(
        "Place new nodes in a saved model's communities.",
        {
            "model": _MODEL,
            "edges": _value("EDGES", "Their links, or - to answer JSON lines.", nargs="?"),
        },
        f"nodes features {TABLE_OPTIONS} inference output",
    ),
    "update": Command(
        "Add and remove links and nodes. Communities keep their ids.",
        {"model": _MODEL},
        f"add remove remove-nodes nodes features {TABLE_OPTIONS} threads output save report json "
        "quiet progress",
    ),
    "score": Command(
        "Score a partition against the links, and against true labels.",
        {
            "edges": _GRAPHS,
            "communities": _value("COMMUNITIES", "A table of nodes and their communities."),
        },
        f"nodes truth {TABLE_OPTIONS} unweighted json",
    ),
    "info": Command(
        "Say what a network file, or a saved model, holds.",
        {"edges": _GRAPHS | {"metavar": "FILE"}},
        f"nodes features {TABLE_OPTIONS} json",
    ),
    "demo": Command(
        "Run GAER on Zachary's karate club, and score it against the real split.",
        {},
        "output report json",
    ),
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message.removeprefix('argument ')}. See `{self.prog} --help`.")


def parse(arguments: list[str]) -> argparse.Namespace:
    """The command and its options. An option that the command does not take is None."""
    top = _Parser(
        "coterie",
        usage="coterie COMMAND [options]",
        description="Find the communities in a network, and keep them current as it grows.",
        epilog="commands:\n" + "\n".join(f"  {n:<8}{c.purpose}" for n, c in COMMANDS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    top.add_argument("--version", action="version", version=f"coterie {__version__}")
    top.add_argument("command", metavar="COMMAND", choices=COMMANDS, help=argparse.SUPPRESS)
    name = top.parse_args(arguments[:1] or ["--help"]).command

    command = COMMANDS[name]
    shown = (argument["metavar"] for argument in command.arguments.values())
    usage = " ".join(["coterie", name, *shown, "[options]"])
    parser = _Parser(f"coterie {name}", usage, command.purpose, allow_abbrev=False)
    parser.set_defaults(command=name)
    for argument, settings in command.arguments.items():
        parser.add_argument(argument, **settings)
    for title, options in OPTIONS.items():
        group = parser.add_argument_group(title)
        for option, settings in options.items():
            if option in command.options.split():
                group.add_argument(*SHORT_FLAGS.get(option, ()), f"--{option}", **settings)
            else:
                parser.set_defaults(**{option.replace("-", "_"): None})
    return parser.parse_intermixed_args(arguments[1:])
