"""The commands, each a function of the parsed command line."""

import os
import sys
from argparse import Namespace
from collections import Counter
from typing import Any

import coterie
from coterie import io
from coterie.cli.output import Destinations, print_facts
from coterie.cli.parsing import TABLE_OPTIONS
from coterie.errors import InputError
from coterie.feedback import count, notify
from coterie.network.network import Network
from coterie.partition.options import check_whole

METHOD_OPTIONS = (
    "k recipe resolution effort min_size max_size layer_weights feature_weight refine seed device "
    "checkpoint"
)


def detect(given: Namespace) -> None:
    destinations = _destinations(given)
    destinations.check(*given.edges, given.nodes, given.features)
    destinations._replace(save=None).check(given.previous)
    check_whole("--depth", given.depth, 1)
    settings = {name: getattr(given, name) for name in METHOD_OPTIONS.split()}
    if int(os.environ.get("WORLD_SIZE", "1")) > 1 and "RANK" in os.environ:
        from coterie.cli.ranks import detect_on_ranks

        settings |= {
            "attributes": given.attributes,
            "previous": given.previous,
            "unweighted": given.unweighted,
            "depth": given.depth > 1,
        }
        inputs = {"nodes": given.nodes, "features": given.features, "truth": given.truth}
        detect_on_ranks(
            _graph(given), _columns(given), inputs, given.method, settings, destinations
        )
        return
    previous = None if given.previous is None else coterie.load(given.previous)
    network = _network(given)
    found = coterie.detect(
        network,
        method=given.method,
        attributes=_attributes(given.attributes, network, given.truth),
        previous=previous,
        progress=given.progress,
        **settings,
    )
    destinations.deliver(found, given.truth, given.depth)


def assign(given: Namespace) -> None:
    inputs = given.edges, given.nodes, given.features
    _destinations(given).check(given.model, *inputs)
    if not any(inputs):
        raise InputError("give the new nodes' links, or --nodes or --features")
    if given.edges == "-":
        from coterie.cli.stream import answer_lines

        if given.nodes or given.features or given.output or _columns(given):
            raise InputError(
                "with -, each JSON line holds its own node, and the answers go to standard output"
            )
        answer_lines(coterie.load(given.model), sys.stdin.buffer, given.inference)
        return
    placed = coterie.load(given.model).assign(
        given.edges or (),
        nodes=given.nodes,
        features=given.features,
        inference=given.inference,
        **_columns(given),
    )
    for reason, number in Counter(placed.reasons.values()).items():
        notify(f"{count(number, 'node')} unassigned: {reason}.")
    frame = io.result_frame(placed.nodes, placed.labels, placed.confidence.round(4))
    io.write_result(given.output, frame)


def update(given: Namespace) -> None:
    inputs = given.add, given.remove, given.remove_nodes, given.nodes, given.features
    destinations = _destinations(given)
    destinations.check(*inputs)
    destinations._replace(save=None).check(given.model)
    if not any(inputs):
        raise InputError("give a change: --add, --remove, --remove-nodes, --nodes or --features")
    later = coterie.load(given.model).update(
        given.add or (),
        given.remove or (),
        nodes=given.nodes,
        features=given.features,
        remove_nodes=given.remove_nodes,
        **_columns(given),
    )
    destinations.deliver(later)
    if given.save is None and not given.quiet:
        notify(f"{given.model} is unchanged. Give --save to keep the update.")


def score(given: Namespace) -> None:
    from coterie.cli.inspection import scores_of

    print_facts(scores_of(_network(given), given.communities, given.truth), given.json)


def info(given: Namespace) -> None:
    from coterie.cli.inspection import facts_of
    from coterie.io.model import is_model

    if len(given.edges) > 1 or not is_model(given.edges[0]):
        print_facts(facts_of(_network(given)), given.json)
        return
    if given.nodes or given.features or _columns(given):
        raise InputError(f"{given.edges[0]} is a saved model, which takes no input options")
    found = coterie.load(given.edges[0])
    findings = {"method": found.method, "k": found.k, "modularity": found.modularity}
    print_facts(facts_of(found.network) | findings, given.json)


def demo(given: Namespace) -> None:
    import networkx as nx

    destinations = _destinations(given)
    destinations.check()
    destinations.deliver(coterie.detect(nx.karate_club_graph(), k=2), truth="club")


def _destinations(given: Namespace) -> Destinations:
    return Destinations(given.output, given.save, given.report, bool(given.json), bool(given.quiet))


def _graph(given: Namespace) -> Any:
    return given.edges[0] if len(given.edges) == 1 else given.edges


def _columns(given: Namespace) -> dict[str, Any]:
    options = {name: getattr(given, name) for name in TABLE_OPTIONS.split()}
    return {name: value for name, value in options.items() if value is not None}


def _network(given: Namespace) -> Network:
    return io.read(
        _graph(given),
        nodes=given.nodes,
        features=given.features,
        weighted=not given.unweighted,
        **_columns(given),
    )


def _attributes(text: str | None, network: Network, truth: str | None) -> list[str] | str | None:
    """The columns that count as evidence. The truth never does."""
    if truth is not None:
        from coterie.network.attributes import check_columns

        if network.columns is None:
            raise InputError(f"the truth {truth!r} must be a column of a node table (--nodes)")
        check_columns(network.columns, [truth])  # refused before the work, not after it
        if text == "all":
            return [name for name in network.columns.columns if name != truth]
    if text is None or text == "all":
        return text
    names = [name.strip() for name in text.split(",")]
    if truth in names:
        raise InputError(f"the column {truth!r} cannot be both the truth and evidence")
    return names
