"""Several graphs as the layers of one network, with their nodes matched by id."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from coterie.errors import InputError
from coterie.network.ids import NodeIds, as_id_array
from coterie.network.raw import EdgeList


def stacked(parts: Mapping[Any, EdgeList]) -> EdgeList:
    if not parts:
        raise InputError("the mapping of layers is empty")
    ids, positions = NodeIds(np.empty(0, np.int64)), []
    for name, part in parts.items():
        if len(part.layer_names) > 1:
            raise InputError(f"layer {name!r}: {part.origin} has several layers of its own")
        position = ids.find_strictly(part.ids, f"layer {name!r}")
        new = position < 0
        position[new] = len(ids) + np.arange(new.sum())
        ids = ids.extended(part.ids[new])
        positions.append(position.astype(np.uint32))

    layers = list(parts.values())
    anonymous = all(part.anonymous for part in layers)
    if anonymous and len(sizes := {len(part.ids) for part in layers}) > 1:
        raise InputError(
            f"the layers are matrices of {min(sizes):,} and of {max(sizes):,} rows, which have no "
            "ids to be matched by. Give every layer a row for each node."
        )
    placed = list(zip(layers, positions, strict=True))
    weights = None
    if any(part.weights is not None for part in layers):
        weights = np.concatenate(
            [np.ones(len(part.source)) if part.weights is None else part.weights for part in layers]
        )
    lengths = [len(part.source) for part in layers]
    return EdgeList(
        ids.values,
        np.concatenate([position[part.source] for part, position in placed]),
        np.concatenate([position[part.target] for part, position in placed]),
        weights,
        np.repeat(np.arange(len(layers), dtype=np.uint32), lengths),
        tuple(as_id_array(parts).tolist()),
        ordered=all(part.ordered for part in layers),
        columns=_merged_columns(placed, len(ids)),
        origin="the layers",
        anonymous=anonymous,
    )


def _merged_columns(placed: list[tuple[EdgeList, np.ndarray]], n_nodes: int) -> Any:
    """Each node's attributes, from the first layer that gives them a value."""
    if all(part.columns is None for part, _ in placed):
        return None
    import polars as pl

    from coterie.network.build import joined_columns

    tables = [joined_columns([(part.columns, position)], n_nodes) for part, position in placed]
    merged: dict[str, pl.Series] = {}
    for column in (column for table in tables if table is not None for column in table):
        earlier = merged.get(column.name)
        merged[column.name] = (
            column if earlier is None else pl.select(pl.coalesce(earlier, column)).to_series()
        )
    return pl.DataFrame(merged)
