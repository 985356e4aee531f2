"""METIS: a line for each node, which lists its neighbours."""

import numpy as np
import polars as pl

from coterie.errors import InputError
from coterie.io.files import File
from coterie.io.formats.words import Words, first_content, lines_of, whole_numbers
from coterie.io.limits import MAX_ATTRIBUTES, check_declared_nodes
from coterie.io.options import COLUMN_OPTIONS, Options
from coterie.io.tables.collecting import counted_ids
from coterie.network.raw import EdgeList


def read(file: File, options: Options) -> EdgeList:
    options.refuse(file.origin, *COLUMN_OPTIONS)
    text = file.text()
    lines = lines_of(text)
    at = first_content(lines, file.origin)
    where = f"{file.origin}, line {at + 1}"
    declared = whole_numbers(lines[at], (2, 3, 4), where, "METIS's `nodes edges [fmt [ncon]]`")
    n_nodes, n_edges, flags, n_weights = [*declared, 0, 0][:4]
    check_declared_nodes(n_nodes, where, len(text))
    if set(str(flags)) - set("01") or flags > 111 or n_weights > MAX_ATTRIBUTES:
        raise InputError(f"{where}: {lines[at]!r:.60} has no valid fmt and ncon")
    has_size, has_node_weights, has_weights = (digit == "1" for digit in f"{flags:03}")
    names = ["size"] * has_size
    if has_node_weights:
        names += [f"weight_{n + 1}" for n in range(n_weights)] if n_weights > 1 else ["weight"]

    # A blank line is a node without neighbours, and a comment is no node.
    body = lines[at + 1 :]
    node_of_line = np.cumsum(~body.str.contains(r"^\s*%").to_numpy()) - 1
    words = Words.of(body, at + 2, file.origin)
    owners = node_of_line[words.line - at - 2]
    if len(words) and owners[-1] >= n_nodes:
        cause = (
            f"there are more lines than the {n_nodes:,} nodes declared (a blank line is a node). "
            "For a list of edges, give --format csv."
        )
        raise words.fault(int(np.argmax(owners >= n_nodes)), cause)
    step, listed = 1 + has_weights, words.line_lengths() - len(names)
    if len(bad := np.flatnonzero((listed < 0) | (listed % step > 0))):
        word = int(np.flatnonzero(words.place == 0)[bad[0]])
        raise words.fault(word, f"a number is missing, given fmt {flags:03}")
    if names and len(listed) < n_nodes:
        raise InputError(f"{where}: it declares {n_nodes:,} nodes, but {len(listed):,} follow")

    place = words.place - len(names)
    is_neighbour = (place >= 0) & (place % step == 0)
    neighbours = words.where(is_neighbour)
    source, target = owners[is_neighbour], neighbours.nodes(n_nodes)
    weights = words.where((place >= 0) & ~is_neighbour).numbers() if has_weights else None
    once = source <= target
    _check_both_ends(neighbours, source, target, weights)
    if n_edges not in (once.sum(), (source < target).sum(), len(source)):
        raise InputError(f"{where}: it declares {n_edges:,} edges, but lists {once.sum():,}")
    columns = {name: words.where(words.place == n).numbers() for n, name in enumerate(names)}
    line = neighbours.line[once]
    return EdgeList(
        counted_ids(n_nodes, first=1),
        source[once],
        target[once],
        None if weights is None else weights[once],
        ordered=True,
        columns=pl.DataFrame(columns) if columns else None,
        origin=file.origin,
        place=lambda record: f"line {line[record]}",
        canonical=True,
        anonymous=True,
    )


def _check_both_ends(
    words: Words, source: np.ndarray, target: np.ndarray, weights: np.ndarray | None
) -> None:
    pair = np.minimum(source, target) << 32 | np.maximum(source, target)
    entries = pl.DataFrame({"pair": pair, "side": np.sign(target - source)})
    entries = entries.with_columns(weight=0 if weights is None else pl.Series(weights))
    balance = entries.select(pl.col("side").sum().over("pair", "weight")).to_series().to_numpy()
    if balance.any():
        word = int(np.argmax(balance != 0))
        raise words.fault(
            word,
            f"node {source[word] + 1} lists node {target[word] + 1}, which does not list it alike "
            "(a blank line is a node). For a list of edges, give --format csv.",
        )
