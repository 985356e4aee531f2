"""The commands. Each imports what it needs when it runs."""

import os
import sys
from typing import Annotated, Any

import typer

import coterie
from coterie.cli import options as o
from coterie.cli.output import Destinations, print_facts
from coterie.errors import InputError
from coterie.feedback import count, notify, showing_progress

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


@app.callback(invoke_without_command=True)
def _top(
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    """Find the communities in a network, and keep them current as it grows."""
    if version:
        print(f"coterie {coterie.__version__}")
        raise typer.Exit


@app.command()
def detect(
    edges: o.Graphs,
    nodes: o.Nodes = None,
    attributes: o.Attributes = None,
    features: o.Features = None,
    truth: o.Truth = None,
    source: o.Source = None,
    target: o.Target = None,
    weight: o.Weight = None,
    layer: o.Layer = None,
    header: o.Header = None,
    format: o.Format = None,
    unweighted: o.Unweighted = False,
    k: o.K = None,
    method: o.Method = "auto",
    recipe: o.Recipe = None,
    resolution: o.Resolution = None,
    effort: o.Effort = None,
    min_size: o.MinSize = None,
    max_size: o.MaxSize = None,
    layer_weights: o.LayerWeights = None,
    feature_weight: o.FeatureWeight = None,
    refine: o.Refine = False,
    previous: o.Previous = None,
    seed: o.Seed = 0,
    threads: o.Threads = None,
    device: o.Device = None,
    checkpoint: o.Checkpoint = None,
    output: o.Output = None,
    save: o.Save = None,
    report: o.Report = None,
    as_json: o.Json = False,
    depth: o.Depth = 1,
    quiet: o.Quiet = False,
    progress: o.Progress = None,
) -> None:
    """Find communities, and write node,community,confidence."""
    from coterie.numeric.parallel import using_threads

    destinations = Destinations(output, save, report, as_json, quiet)
    destinations.check(*edges, nodes, features, None if previous == save else previous)
    columns = _columns(source, target, weight, layer, header, format)
    settings: dict[str, Any] = {
        "k": k,
        "recipe": recipe,
        "resolution": resolution
        if resolution in (None, "auto")
        else _number("--resolution", resolution),
        "effort": effort,
        "min_size": min_size,
        "max_size": max_size,
        "layer_weights": _layer_weights(layer_weights),
        "feature_weight": feature_weight,
        "refine": refine or None,
        "seed": seed,
        "device": device,
        "checkpoint": checkpoint,
    }
    progress = False if quiet else progress
    with using_threads(threads), showing_progress(progress):
        if int(os.environ.get("WORLD_SIZE", "1")) > 1 and "RANK" in os.environ:
            from coterie.cli.ranks import detect_on_ranks

            others = {
                "attributes": attributes,
                "previous": previous,
                "unweighted": unweighted,
                "depth": depth > 1,
            }
            inputs = {"nodes": nodes, "features": features, "truth": truth}
            detect_on_ranks(_graph(edges), columns, inputs, method, settings | others, destinations)
            return
        earlier = None if previous is None else coterie.load(previous)
        network = coterie.read(
            _graph(edges), nodes=nodes, features=features, weighted=not unweighted, **columns
        )
        evidence = _attributes(attributes, network, truth)
        found = coterie.detect(
            network,
            method=method,
            attributes=evidence,
            previous=earlier,
            progress=progress,
            **settings,
        )
        destinations.deliver(found, truth, depth)


@app.command()
def assign(
    model: o.Model,
    edges: Annotated[
        str | None,
        typer.Argument(
            metavar="EDGES", help="The new nodes' links, or - to answer JSON lines as they come."
        ),
    ] = None,
    nodes: o.Nodes = None,
    features: o.Features = None,
    source: o.Source = None,
    target: o.Target = None,
    weight: o.Weight = None,
    layer: o.Layer = None,
    header: o.Header = None,
    format: o.Format = None,
    inference: o.Inference = "auto",
    output: o.Output = None,
) -> None:
    """Place new nodes in a saved model's communities. The model stays as it is."""
    from coterie import io

    Destinations(output).check(model, edges, nodes, features)
    columns = _columns(source, target, weight, layer, header, format)
    if edges is None and nodes is None and features is None:
        raise InputError("give the new nodes' links, or --nodes or --features")
    if edges == "-":
        from coterie.cli.stream import answer_lines

        if nodes or features or output or columns:
            raise InputError(
                "with -, each JSON line holds its own node, and the answers go to standard output"
            )
        answer_lines(coterie.load(model), sys.stdin.buffer, inference)
        return
    placed = coterie.load(model).assign(
        edges or (), nodes=nodes, features=features, inference=inference, **columns
    )
    for reason in dict.fromkeys(reasons := list(placed.reasons.values())):
        notify(f"{count(reasons.count(reason), 'node')} unassigned: {reason}.")
    io.write_result(
        output, io.result_frame(placed.nodes, placed.labels, placed.confidence.round(4))
    )


@app.command()
def update(
    model: o.Model,
    add: o.Add = None,
    remove: o.Remove = None,
    remove_nodes: o.RemoveNodes = None,
    nodes: o.Nodes = None,
    features: o.Features = None,
    source: o.Source = None,
    target: o.Target = None,
    weight: o.Weight = None,
    layer: o.Layer = None,
    header: o.Header = None,
    format: o.Format = None,
    output: o.Output = None,
    save: o.Save = None,
    report: o.Report = None,
    as_json: o.Json = False,
    quiet: o.Quiet = False,
) -> None:
    """Add and remove links and nodes. Surviving communities keep their ids."""
    inputs = add, remove, remove_nodes, nodes, features
    destinations = Destinations(output, save, report, as_json, quiet)
    destinations.check(*inputs)
    destinations._replace(save=None).check(model)
    if not any(inputs):
        raise InputError("give a change: --add, --remove, --remove-nodes, --nodes or --features")
    columns = _columns(source, target, weight, layer, header, format)
    later = coterie.load(model).update(
        add or (),
        remove or (),
        nodes=nodes,
        features=features,
        remove_nodes=remove_nodes,
        **columns,
    )
    destinations.deliver(later)
    if save is None and not quiet:
        notify(f"{model} is unchanged. Give --save to keep the update.")


@app.command()
def score(
    edges: Annotated[str, typer.Argument(metavar="EDGES", help="The network.")],
    communities: Annotated[
        str, typer.Argument(metavar="COMMUNITIES", help="A table of nodes and their communities.")
    ],
    nodes: o.Nodes = None,
    truth: o.Truth = None,
    source: o.Source = None,
    target: o.Target = None,
    weight: o.Weight = None,
    layer: o.Layer = None,
    header: o.Header = None,
    format: o.Format = None,
    unweighted: o.Unweighted = False,
    as_json: o.Json = False,
) -> None:
    """Score a partition against the links, and against true labels."""
    from coterie.cli.inspection import scores_of

    columns = _columns(source, target, weight, layer, header, format)
    network = coterie.read(edges, nodes=nodes, weighted=not unweighted, **columns)
    print_facts(scores_of(network, communities, truth), as_json)


@app.command()
def info(
    file: o.Graphs,
    nodes: o.Nodes = None,
    features: o.Features = None,
    source: o.Source = None,
    target: o.Target = None,
    weight: o.Weight = None,
    layer: o.Layer = None,
    header: o.Header = None,
    format: o.Format = None,
    as_json: o.Json = False,
) -> None:
    """Say what a network file, or a saved model, holds."""
    from coterie.cli.inspection import facts_of
    from coterie.io.model import is_model

    if len(file) == 1 and is_model(file[0]):
        found = coterie.load(file[0])
        facts = facts_of(found.network) | {
            "method": found.method,
            "k": found.k,
            "modularity": found.modularity,
        }
    else:
        columns = _columns(source, target, weight, layer, header, format)
        facts = facts_of(coterie.read(_graph(file), nodes=nodes, features=features, **columns))
    print_facts(facts, as_json)


@app.command()
def demo(output: o.Output = None, report: o.Report = None, as_json: o.Json = False) -> None:
    """Run GAER on Zachary's karate club, and score it against the club's real split."""
    import networkx as nx

    destinations = Destinations(output, None, report, as_json)
    destinations.check()
    destinations.deliver(coterie.detect(nx.karate_club_graph(), k=2), truth="club")


def _graph(paths: list[str]) -> Any:
    return paths[0] if len(paths) == 1 else paths


def _columns(*values: Any) -> dict[str, Any]:
    names = "source", "target", "weight", "layer", "header", "format"
    return {name: value for name, value in zip(names, values, strict=True) if value is not None}


def _number(option: str, text: Any) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"{option}: {text!r} is not a number") from None


def _layer_weights(text: str | None) -> dict[str, float] | None:
    if text is None:
        return None
    pairs = (item.rpartition("=") for item in text.split(","))
    return {name.strip(): _number("--layer-weights", value) for name, _, value in pairs}


def _attributes(text: str | None, network: Any, truth: str | None) -> Any:
    """The columns that count as evidence. The truth never does."""
    if truth is not None:
        from coterie.network.attributes import check_columns

        if network.columns is None:
            raise InputError(f"the truth {truth!r} must be a column of a node table (--nodes)")
        check_columns(network.columns, [truth])  # refused before the work, not after it
    if text is None or (text == "all" and truth is None):
        return text
    if text == "all":
        return [name for name in network.columns.columns if name != truth]
    names = [name.strip() for name in text.split(",")]
    if truth in names:
        raise InputError(f"the column {truth!r} cannot be both the truth and evidence")
    return names
