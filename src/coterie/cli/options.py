"""The command line's options, declared once for all the commands that take them."""

from typing import Annotated, Any

import typer


def _option(panel: str, help: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(
        *names, help=help, metavar=metavar, rich_help_panel=panel, show_default=False
    )


def _input(help: str, *names: str, metavar: str | None = "FILE") -> Any:
    return _option("Input", help, *names, metavar=metavar)


def _method(help: str, *names: str, metavar: str | None = None) -> Any:
    return _option("Method", help, *names, metavar=metavar)


def _output(help: str, *names: str, metavar: str | None = "FILE") -> Any:
    return _option("Output", help, *names, metavar=metavar)


Text = str | None

Graphs = Annotated[
    list[str],
    typer.Argument(
        metavar="EDGES",
        help="A graph file, a folder of shards, - for standard input, or several files as layers.",
    ),
]
Model = Annotated[str, typer.Argument(metavar="MODEL", help="A file written by --save.")]

Nodes = Annotated[Text, _input("A table that declares the nodes, and may describe them.")]
Features = Annotated[Text, _input("A matrix (.npz, .npy) whose rows follow --nodes, or a table.")]
Attributes = Annotated[
    Text, _input("Columns of the node table to use as evidence.", metavar="A,B|all")
]
Truth = Annotated[
    Text,
    _input("A column of true labels to score against. Never used as evidence.", metavar="COLUMN"),
]
Source = Annotated[Text, _input("The column of one end, by name or number.", metavar="COLUMN")]
Target = Annotated[Text, _input("The column of the other end.", metavar="COLUMN")]
Weight = Annotated[Text, _input("The column of weights, or none.", metavar="COLUMN")]
Layer = Annotated[Text, _input("The column of layer names, or none.", metavar="COLUMN")]
Header = Annotated[
    bool | None, _input("Whether the table has a header.", "--header/--no-header", metavar=None)
]
Format = Annotated[Text, _input("The format, where the extension does not tell.", metavar="NAME")]
Unweighted = Annotated[
    bool, _input("Make every linked pair weigh 1.", "--unweighted", metavar=None)
]
Add = Annotated[Text, _input("Links to add.")]
Remove = Annotated[Text, _input("Pairs whose links to remove.")]
RemoveNodes = Annotated[Text, _input("A table of nodes to remove.")]

K = Annotated[int | None, _method("Find exactly this many communities.", "--k", "-k")]
Method = Annotated[str, _method("auto, leiden, gaer or moea-cpi.", metavar="NAME")]
Recipe = Annotated[Text, _method("fast or paper, for gaer and moea-cpi.", metavar="NAME")]
Resolution = Annotated[Text, _method("Higher gives smaller communities.", metavar="NUMBER|auto")]
Effort = Annotated[Text, _method("fast, default or best.", metavar="NAME")]
MinSize = Annotated[int | None, _method("The fewest nodes in a community.")]
MaxSize = Annotated[int | None, _method("The most nodes in a community.")]
LayerWeights = Annotated[Text, _method("In place of the learned ones.", metavar="A=2,B=1")]
FeatureWeight = Annotated[float | None, _method("From 0 (links only) to 1 (features only).")]
Refine = Annotated[bool, _method("Hand gaer's result to the modularity optimiser.", "--refine")]
Previous = Annotated[Text, _method("A model whose community ids to keep.", metavar="MODEL")]
Seed = Annotated[int, _method("The same seed gives the same answer.")]
Threads = Annotated[int | None, _method("At most this many; all cores by default.")]
Device = Annotated[Text, _method("auto, cpu or cuda.", metavar="NAME")]
Checkpoint = Annotated[
    Text, _method("A folder for gaer to save its progress in, and resume from.", metavar="FOLDER")
]
Inference = Annotated[
    str,
    _method(
        "auto; or apam1, apam2, plain1, plain2, plain3 for the paper's recipe.", metavar="NAME"
    ),
]

Output = Annotated[
    Text,
    _output("Results: .csv, .tsv, .parquet, .json, .xlsx, .gexf or .graphml.", "--output", "-o"),
]
Save = Annotated[
    Text, _output("A model for assign and update. It contains the network.", metavar="MODEL")
]
Report = Annotated[Text, _output("A self-contained HTML page.")]
Json = Annotated[
    bool, _output("Print the summary as JSON, in place of the results.", "--json", metavar=None)
]
Depth = Annotated[int, _output("Levels of the hierarchy to write, as extra columns.", metavar="N")]
Quiet = Annotated[bool, _output("No summary or progress bars.", "--quiet", "-q", metavar=None)]
Progress = Annotated[
    bool | None,
    _output("Progress bars; on a terminal by default.", "--progress/--no-progress", metavar=None),
]
