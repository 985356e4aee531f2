"""Pajek networks and projects. Numbered relations, as in `*Arcs :1 "advice"`, are layers."""

import re
from typing import NamedTuple

import numpy as np
import polars as pl

from coterie.errors import InputError
from coterie.io.files import File
from coterie.io.formats.described import Attributes
from coterie.io.formats.words import Words, lines_of, whole_numbers
from coterie.io.limits import check_declared_nodes
from coterie.io.options import COLUMN_OPTIONS, Options
from coterie.io.tables.collecting import counted_ids
from coterie.io.tables.sheets import is_numeric
from coterie.network.raw import EdgeList

_WORD = re.compile(r'"([^"]*)"|(\S+)')
_SHAPES = {"ellipse", "box", "diamond", "triangle", "cross", "empty", "house", "man", "woman"}
# An edge's drawing options, or its times, may stand where its weight would.
_DRAWING = r"(?i)(?:\s(?:ap|lp|lr|lphi|lc|la|fos|font|[ahk][12]|[wcpsal])\s.*|\s\[.*)"
_LINK_SECTIONS = ("edges", "arcs", "edgeslist", "arcslist", "matrix")


class Records(NamedTuple):
    source: np.ndarray
    target: np.ndarray
    weights: np.ndarray
    line: np.ndarray
    relation: np.ndarray  # 0 for none


def read(file: File, options: Options) -> EdgeList:
    options.refuse(file.origin, *COLUMN_OPTIONS)
    text, origin = file.text(), file.origin
    lines = lines_of(text)
    starts = lines.str.contains(r"^\s*\*").arg_true().to_list()
    n_nodes, first_mode, pending = None, 0, None
    attributes, parts, relation_names = Attributes(), [], {}
    for start, stop in zip(starts, [*starts[1:], len(lines)], strict=False):
        keyword, rest = re.findall(r"(?s)\*\s*([a-z]*)(.*)", lines[start], re.IGNORECASE)[0]
        keyword, body, where = (
            keyword.lower(),
            lines[start + 1 : stop],
            f"{origin}, line {start + 1}",
        )
        if keyword in ("partition", "vector", "permutation"):
            pending = rest.strip().strip('"') or keyword
        elif keyword == "vertices" and pending is not None:
            values = Words.of(body, start + 2, origin).text
            if len(values) == n_nodes:  # else it describes another network of the project
                attributes.values[pending] = dict(enumerate(values))
            pending = None
        elif keyword == "vertices":
            if n_nodes is not None:
                raise InputError(f"{where}: a second network starts. Keep one in a file.")
            n_nodes, first_mode = [*whole_numbers(rest, (1, 2), where, "a count of vertices"), 0][
                :2
            ]
            check_declared_nodes(n_nodes, where, len(text))
            _describe_vertices(body, start + 2, origin, n_nodes, attributes)
        elif keyword in _LINK_SECTIONS and n_nodes is not None:
            heading = re.match(r'\s*:\s*(\d{1,9})\s*"?([^"]*)', rest)
            relation = int(heading[1]) if heading else 0
            if heading and heading[2].strip():
                relation_names[relation] = heading[2].strip()
            parts.append(
                _records(keyword, body, start + 2, origin, (n_nodes, first_mode), relation)
            )
        elif keyword not in ("network", "cluster", "hierarchy"):
            expected = (
                "*Vertices" if n_nodes is None else "*Edges, *Arcs, a list of them or *Matrix"
            )
            raise InputError(f"{where}: expected {expected}, found {lines[start].strip()!r:.40}")
    if n_nodes is None:
        raise InputError(
            f"{origin}: it has no *Vertices line. For a list of edges, give --format csv."
        )

    none = Records(*np.empty((5, 0), np.int64))
    records = Records(*map(np.concatenate, zip(none, *parts, strict=True)))
    layers, layer_names = None, []
    if records.relation.any():
        relations, layers = np.unique(records.relation, return_inverse=True)
        layer_names = [relation_names.get(relation, str(relation)) for relation in relations]
        if len(set(layer_names)) < len(layer_names):
            layer_names = list(map(str, relations))
    attributes.textual.add("label")
    names = attributes.take_names("label", n_nodes) if "label" in attributes.values else None
    return EdgeList(
        counted_ids(n_nodes, first=1) if names is None else names,
        records.source,
        records.target,
        records.weights,
        layers,
        tuple(layer_names),
        ordered=True,
        columns=attributes.table(n_nodes, origin),
        origin=origin,
        place=lambda record: f"line {records.line[record]}",
    )


def _describe_vertices(
    body: pl.Series, first_line: int, origin: str, n_nodes: int, attributes: Attributes
) -> None:
    """Each line is a number, then perhaps a label, coordinates, a shape, and keys with values."""
    seen = set()
    for line, content in enumerate(body, first_line):
        words = [quoted or bare for quoted, bare in _WORD.findall(content)]
        if not words or words[0].startswith("%"):
            continue
        vertex = int(words[0]) - 1 if words[0].isdecimal() and len(words[0]) < 20 else -1
        if not 0 <= vertex < n_nodes or vertex in seen:
            cause = "is described twice" if vertex in seen else f"is not from 1 to {n_nodes:,}"
            raise InputError(f"{origin}, line {line}: the vertex {words[0]!r:.40} {cause}")
        seen.add(vertex)
        if len(words) > 1:
            attributes.values["label"][vertex] = words[1]
        rest = words[2:]
        for axis in "xyz":
            if rest and is_numeric(rest[0]):
                attributes.values[axis][vertex] = rest.pop(0)
        rest = rest[1:] if rest and rest[0].lower() in _SHAPES else rest
        for key, value in zip(rest[0::2], rest[1::2], strict=False):
            if key.isidentifier():
                attributes.values[key][vertex] = value


def _records(
    keyword: str,
    body: pl.Series,
    first_line: int,
    origin: str,
    sizes: tuple[int, int],
    relation: int,
) -> Records:
    n_nodes, first_mode = sizes
    # A single line may name its relation too: "2: 1 3".
    own = body.str.extract(r"^\s*([0-9]{1,9}):").cast(pl.Int64)
    body = body.str.replace(r"^\s*[0-9]{1,9}:", "") if own.null_count() < len(own) else body
    if keyword in ("edges", "arcs"):
        body = body.str.replace(_DRAWING, "")
    words = Words.of(body, first_line, origin)
    if keyword == "matrix":  # of a two-mode network, the first mode by the second
        n_rows, n_columns = first_mode or n_nodes, n_nodes - first_mode
        if len(words) != n_rows * n_columns or n_columns < 0:
            raise InputError(
                f"{origin}, line {first_line - 1}: the matrix has {len(words):,} values, "
                f"not {n_rows:,} × {n_columns:,}"
            )
        values = words.numbers().reshape(n_rows, n_columns)
        symmetric = not first_mode and (values == values.T).all()
        source, target = np.nonzero(np.triu(values) if symmetric else values)
        weights, line = values[source, target], words.line[source * n_columns + target]
        target = target + first_mode
    elif keyword.endswith("list"):
        nodes, is_first = words.nodes(n_nodes), words.place == 0
        source = np.repeat(nodes[is_first], words.line_lengths() - 1)
        target, line = nodes[~is_first], words.line[~is_first]
        weights = np.ones(len(line))
    else:
        lengths, firsts = words.line_lengths(), words.where(words.place == 0)
        if (lengths < 2).any():
            raise firsts.fault(int(np.argmin(lengths)), "an edge needs two vertices")
        source, target = firsts.nodes(n_nodes), words.where(words.place == 1).nodes(n_nodes)
        weights, line = np.ones(len(firsts)), firsts.line
        weights[lengths > 2] = words.where(words.place == 2).numbers()
    relations = own.fill_null(relation).to_numpy()[line - first_line]
    return Records(source, target, weights, line, relations)
