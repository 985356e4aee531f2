"""From the columns of a node table to a feature matrix, for the fitted nodes and for new ones."""

from __future__ import annotations

import difflib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from coterie.errors import InputError
from coterie.feedback import notify
from coterie.network.attribute_blocks import Block, Entries, Quantity, Terms, Vector
from coterie.network.attribute_kinds import column_blocks, embedding_blocks, embeddings_among

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_BLOCK_TYPES = {kind.__name__: kind for kind in (Quantity, Vector, Terms)}


@dataclass(frozen=True, eq=False)
class Encoding:
    """How each column becomes features. The matrix is centred, so zeros mean "not known"."""

    blocks: tuple[Block, ...]

    @property
    def columns(self) -> list[str]:
        """The names of the columns in use."""
        return list(dict.fromkeys(name for block in self.blocks for name in block.names))

    @property
    def width(self) -> int:
        return sum(block.width for block in self.blocks)

    def transform(self, columns: pl.DataFrame | None, n_rows: int) -> csr_array:
        """A float32 row for each node. Absent columns and unseen levels count as missing."""
        from scipy.sparse import csr_array

        table = {} if columns is None else {column.name: column for column in columns.get_columns()}
        nowhere = np.empty(0, np.int32)
        parts, offset = [Entries(nowhere, nowhere, np.empty(0, np.float32))], 0
        for block in self.blocks:
            if any(name in table for name in block.names):
                parts.append(_placed(block.encode(table), offset))
            offset += block.width
        rows, places, values = map(np.concatenate, zip(*parts, strict=True))
        return csr_array((values, (rows, places)), shape=(n_rows, offset))

    def to_dict(self) -> dict[str, Any]:
        """The encoding as JSON data."""
        return {"blocks": [_block_to_dict(block) for block in self.blocks]}

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Encoding:
        try:
            return cls(tuple(map(_block_from_dict, data["blocks"])))
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"the encoding of the attributes is damaged ({error!r})") from error


def fit_encoding(columns: pl.DataFrame | None, attributes: Sequence[str] | str) -> Encoding | None:
    """Learn to encode the named columns, or "all". None if none of them says anything."""
    if columns is None or not columns.width:
        raise InputError(
            "attributes were asked for, but the nodes have none. "
            "Give a node table as `nodes` (--nodes)."
        )
    everything = isinstance(attributes, str) and attributes == "all"
    # Sorted, so that neither the table's order of columns nor the caller's changes the result.
    names = sorted(columns.columns if everything else check_columns(columns, attributes))
    groups = embeddings_among([columns[name] for name in names])
    grouped = {name for group, _ in groups for name in group}
    outcomes = [(group, embedding_blocks(columns, group, unit)) for group, unit in groups]
    outcomes += [
        ([name], column_blocks(columns[name], not everything))
        for name in names
        if name not in grouped
    ]
    blocks: list[Block] = []
    left_out: dict[str, list[str]] = defaultdict(list)
    for group, outcome in outcomes:
        if isinstance(outcome, str):
            left_out[outcome] += group
        else:
            blocks += outcome
    if left_out:
        reasons = "; ".join(f"{_listing(group)} ({reason})" for reason, group in left_out.items())
        notify(f"Left out of the attributes: {reasons}.")
    if not blocks:
        notify("No attribute is left to use.")
    return Encoding(tuple(blocks)) if blocks else None


def check_columns(columns: pl.DataFrame, attributes: Sequence[str] | str) -> set[str]:
    """The names as a set, if the table has all of them."""
    names = [attributes] if isinstance(attributes, str) else list(attributes)
    known = set(columns.columns)
    for name in names:
        if not isinstance(name, str) or name not in known:
            close = difflib.get_close_matches(str(name), columns.columns, 1)
            hint = (
                f"Did you mean {close[0]!r}?" if close else f"It has {_listing(columns.columns)}."
            )
            raise InputError(f"the node table has no column {name!r}. {hint}")
    return set(names)


def _listing(names: list[str], most: int = 12) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(repr, names[:most])) + more


def _placed(encoded: np.ndarray | Entries, offset: int) -> Entries:
    if isinstance(encoded, np.ndarray):
        known = np.isfinite(encoded)
        rows, columns = np.nonzero(known)
        encoded = Entries(rows, columns, encoded[known])
    rows, columns, values = encoded
    return Entries(
        rows.astype(np.int32), columns.astype(np.int32) + offset, values.astype(np.float32)
    )


def _block_to_dict(block: Block) -> dict[str, Any]:
    parts = {field.name: getattr(block, field.name) for field in fields(block)}
    plain = {key: v.tolist() if isinstance(v, np.ndarray) else v for key, v in parts.items()}
    return {"type": type(block).__name__, **plain}


def _block_from_dict(data: dict[str, Any]) -> Block:
    kind: Any = _BLOCK_TYPES[data["type"]]
    is_array = {field.name: field.type == "np.ndarray" for field in fields(kind)}
    return kind(**{key: np.array(data[key]) if on else data[key] for key, on in is_array.items()})
