"""Choosing the reader for whatever the caller passed as a graph, its nodes or its features."""

import importlib
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from coterie.errors import InputError
from coterie.feedback import count
from coterie.io import arrays, graphs, records
from coterie.io.files import FORMATS, File, is_path, shards_of
from coterie.io.layers import stacked
from coterie.io.options import Options
from coterie.network.features import checked_features, is_sparse
from coterie.network.ids import NodeIds
from coterie.network.raw import EdgeList, NodeList

TABLE_FORMATS = ("csv", "xlsx", "parquet")
ARRAY_FORMATS = ("npy", "npz")


def read_edges(
    graph: Any,
    *,
    source: str | int | None = None,
    target: str | int | None = None,
    weight: str | int | None = None,
    layer: str | int | None = None,
    header: bool | None = None,
    format: str | None = None,
    known: NodeIds | None = None,
) -> EdgeList:
    """The edge records of any graph that `read` takes, with repeats and directions kept.

    `known` holds the ids of an earlier network: a first row that names one of them is no header.
    """
    return edges_of(graph, Options(source, target, weight, layer, header, format, known=known))


def edge_batches(
    graph: Any,
    *,
    source: str | int | None = None,
    target: str | int | None = None,
    weight: str | int | None = None,
    layer: str | int | None = None,
    header: bool | None = None,
    format: str | None = None,
) -> Iterator[EdgeList]:
    """The records of a graph in pieces of bounded size, each with its own ids and layers.

    Only CSV and Parquet files come in pieces. Any other graph is one batch.
    """
    options = _checked(Options(source, target, weight, layer, header, format))
    files = list(map(File, shards_of(graph) or [graph])) if is_path(graph) else []
    if files and files[0].format(options.format) in TABLE_FORMATS:
        from coterie.io.tables.edges import table_batches

        yield from table_batches(files, options)
    else:
        yield _file_edges(files[0], options) if len(files) == 1 else edges_of(graph, options)


def edges_of(graph: Any, options: Options) -> EdgeList:
    options = _checked(options)
    if is_path(graph):
        shards = shards_of(graph)
        if shards is None:
            return _file_edges(File(graph), options)
        from coterie.io.tables.edges import shard_edges

        return shard_edges(shards, options, str(graph))
    if isinstance(graph, list | tuple):
        return _sequence_edges(graph, options)
    if convert := graphs.converter_for(graph):
        return convert(graph, options)
    if is_frame(graph):
        from coterie.io.tables.edges import frame_edges

        return frame_edges(graph, options)
    if is_sparse(graph) or hasattr(graph, "__array__"):
        return arrays.array_edges(graph, options)
    if isinstance(graph, Mapping) and not graphs.comes_from(graph, "networkx"):
        return _layer_edges(graph, options)
    if hasattr(graph, "__iter__") and not isinstance(graph, bytes) and not hasattr(graph, "read"):
        return _sequence_edges(list(graph), options)
    raise InputError(
        f"cannot read a graph from an object of type {type(graph).__name__}. Give a path, a list "
        "of pairs, a table, a matrix, a graph of another library, or a mapping of layers."
    )


def read_nodes(nodes: Any, known: np.ndarray | None = None) -> NodeList:
    """Declared nodes, from a path, a data frame or a sequence of ids.

    `known` holds the graph's ids, which settle what a table alone leaves open.
    """
    if isinstance(nodes, NodeList):
        return nodes
    if not is_table(nodes):
        return records.listed_nodes(nodes)
    from coterie.io.tables.nodes import node_table

    return node_table(File(nodes) if is_path(nodes) else nodes, known)


def read_features(
    features: Any, nodes: NodeList | None = None, known: np.ndarray | None = None
) -> tuple[NodeList | None, Any]:
    """A checked matrix, and the ids of its rows: a table's own, else `nodes`."""
    owners, origin = None, "features"
    if is_path(features):
        features = File(features)
        origin = features.origin
        if features.format() in (*ARRAY_FORMATS, "mtx"):
            features = _format_module(features.format()).load(features)
    if isinstance(features, File) or is_frame(features):
        from coterie.io.tables.nodes import feature_table

        owners, features = feature_table(features, nodes.ids if nodes else known)
    matrix = checked_features(arrays.untensored(features), origin)
    if owners is None and nodes is not None and matrix.shape[0] != len(nodes.ids):
        raise InputError(
            f"{origin}: there are {count(matrix.shape[0], 'row')} of features for the "
            f"{count(len(nodes.ids), 'node')} of {nodes.origin}"
        )
    return owners or nodes, matrix


def is_frame(value: Any) -> bool:
    """Whether this is a table of pandas, Polars, Arrow or a library that speaks Arrow."""
    if graphs.comes_from(value, "polars") and hasattr(value, "collect_schema"):
        return True
    streams = hasattr(value, "__arrow_c_stream__") or graphs.comes_from(value, "pandas")
    return streams and hasattr(value, "columns")


def is_table(value: Any) -> bool:
    return is_path(value) or is_frame(value)


def _checked(options: Options) -> Options:
    if options.format is None or options.format in FORMATS:
        return options
    if options.format in ("tsv", "txt"):
        return options._replace(format="csv")
    raise InputError(f"unknown format {options.format!r}. Choose from {', '.join(FORMATS)}.")


def _format_module(format: str) -> Any:
    name = "numpy_files" if format in ARRAY_FORMATS else format
    return importlib.import_module(f"coterie.io.formats.{name}")


def _file_edges(file: File, options: Options) -> EdgeList:
    format = file.format(options.format)
    if format in TABLE_FORMATS:
        from coterie.io.tables.edges import file_edges

        return file_edges(file, options)
    return _format_module(format).read(file, options)


def _sequence_edges(items: list[Any] | tuple[Any, ...], options: Options) -> EdgeList:
    """A sequence holds records, or else files or graphs that are each a layer."""
    if not items or isinstance(items[0], tuple | list):
        return records.record_edges(items, options)
    if all(map(is_path, items)):
        if len(items) == 1:
            return edges_of(items[0], options)
        names = [File(path).stem for path in items]
        if len(set(names)) < len(names):
            names = [str(path) for path in items]
        if len(set(names)) < len(names):
            raise InputError(f"the list of layers names {max(names, key=names.count)} twice")
        return _layer_edges(dict(zip(names, items, strict=True)), options)
    first = items[0]
    if isinstance(first, Mapping) and not graphs.comes_from(first, "networkx"):
        from coterie.io.tables.edges import frame_edges

        return frame_edges(items, options)
    if getattr(first, "ndim", None) == 1:
        return arrays.array_edges(items, options)
    if graphs.converter_for(first) or is_frame(first) or getattr(first, "ndim", None) == 2:
        return _layer_edges(dict(enumerate(items)), options)
    return records.record_edges(items, options)


def _layer_edges(layers: Mapping[Any, Any], options: Options) -> EdgeList:
    parts = {}
    for name, graph in layers.items():
        try:
            parts[name] = edges_of(graph, options)
            parts[name].check_weights()
        except InputError as error:
            listed = isinstance(graph, list | set) and not any(
                isinstance(i, tuple | list) for i in graph
            )
            mistaken = listed or isinstance(graph, int | float)
            hint = " (A mapping holds layers, not neighbours, weights or columns.)" * mistaken
            raise InputError(f"layer {name!r}: {error}{hint}") from error
    return stacked(parts)
