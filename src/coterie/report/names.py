"""What to call a node, and making any text safe to show."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

import numpy as np

from coterie.network.network import Network

if TYPE_CHECKING:
    import polars as pl

NAME_HEADERS = ("name", "displayname", "fullname", "title", "label")
LONGEST = 120

# Control characters, those that reverse the text around them, and those that UTF-8 or XML lacks.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(value: Any, longest: int | None = None) -> str:
    """`value` as one line of text, with control characters spelled out, as in "\\x1b"."""
    text = str(value)
    if longest and len(text) > longest:
        text = text[: longest - 1] + "…"
    return text if text.isprintable() else _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


def name_column(network: Network) -> pl.Series | None:
    """The column of display names. A "label" that many nodes share is a class, not a name."""
    if network.columns is None:
        return None
    import polars as pl

    headers = {re.sub(r"[\W_]", "", name).lower(): name for name in network.columns.columns}
    for header in NAME_HEADERS:
        if header in headers and (column := network.columns[headers[header]]).dtype == pl.String:
            sample = column.gather_every(1 + len(column) // 10_000).drop_nulls()
            if sample.n_unique() > 0.8 * len(sample):
                return column
    return None


def display_names(network: Network, nodes: np.ndarray) -> list[str]:
    """The name of each of these nodes, or its id where it has none."""
    ids, column = network.ids.values[nodes].tolist(), name_column(network)
    names = ids if column is None else column.gather(nodes).to_list()
    return [printable(name or node, LONGEST) for name, node in zip(names, ids, strict=True)]
