"""Reading one rank's share of a network that several processes hold together.

A node belongs to the rank that a hash of its id names. Every rank reads all the files twice, a
piece at a time: once to learn its own nodes, and once to keep their links and features. Nobody
holds a table of all ids; the owners look up each piece's ids together.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import torch
from scipy.sparse import csr_array

from coterie.errors import InputError
from coterie.feedback import count
from coterie.io.files import File
from coterie.io.formats.numpy_files import load
from coterie.io.results import id_column
from coterie.io.sources import edge_batches
from coterie.io.tables.nodes import node_batches
from coterie.network.attribute_values import as_text
from coterie.network.attributes import check_columns
from coterie.network.features import checked_features
from coterie.network.raw import EdgeList, NodeList
from coterie.numeric.graph import UNIT_WEIGHTS, Graph
from coterie.numeric.team import Team


class Sources(NamedTuple):
    edges: str
    columns: dict[str, Any]  # the table options of `coterie.read`
    weighted: bool = True
    nodes: str | None = None
    features: str | None = None
    truth: str | None = None

    def edge_pieces(self) -> Iterator[EdgeList]:
        for edges in edge_batches(self.edges, **self.columns):
            if len(edges.layer_names) > 1:
                raise InputError(
                    f"{edges.origin}: several ranks cannot share layers; give --layer none"
                )
            yield edges

    def node_pieces(self) -> Iterator[NodeList]:
        if self.nodes is not None:
            known = next((edges.ids for edges in self.edge_pieces()), np.empty(0, object))
            yield from node_batches(File(self.nodes), known)


class Share(NamedTuple):
    team: Team
    ids: pl.Series
    graph: Graph  # this rank's rows, with the columns of all
    features: np.ndarray | None
    truth: pl.Series | None


def read_share(sources: Sources, rank: int, size: int, device: torch.device) -> Share:
    own = pl.DataFrame(schema={"node": pl.String, "key": pl.UInt64})
    waiting: list[pl.DataFrame] = []
    for pieces in (sources.edge_pieces(), sources.node_pieces()):
        for piece in pieces:
            waiting.append(_keyed(piece.ids).filter(pl.col("key") % size == rank))
            if sum(map(len, waiting)) > len(own):  # merging this seldom keeps the cost linear
                own, waiting = _merged([own, *waiting]), []
    own = _merged([own, *waiting])
    counts = np.zeros((2, size), np.int64)
    counts[:, rank] = len(own), own["key"].n_unique()
    counts = Team(tuple(range(size + 1)), rank, device).total(counts)
    if (counts[0] != counts[1]).any():
        raise InputError(
            f"{sources.edges}: two ids have the same 64-bit hash; rename one node or more"
        )
    if not counts.all():
        raise InputError(
            f"{sources.edges}: {count(counts[0].sum(), 'node')} are too few for {size} ranks"
        )

    team = Team((0, *np.cumsum(counts[0]).tolist()), rank, device)
    keys = own["key"].to_numpy()
    features, truth = _described(sources, keys, team)
    return Share(team, own["node"], _rows(sources, keys, team), features, truth)


def _keyed(ids: np.ndarray) -> pl.DataFrame:
    return id_column(ids).to_frame().with_columns(key=pl.col("node").hash(seed=0))


def _merged(frames: list[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(frames).unique().sort("key").with_columns(pl.col("node") + "")


def _own_rows(ids: np.ndarray, keys: np.ndarray, team: Team) -> tuple[np.ndarray, np.ndarray]:
    """Where in `ids` this rank's nodes are, and their local numbers."""
    wanted = _keyed(ids)["key"].to_numpy()
    places = np.flatnonzero(wanted % np.uint64(team.size) == team.rank)
    return places, np.searchsorted(keys, wanted[places])


def _rows(sources: Sources, keys: np.ndarray, team: Team) -> Graph:
    rows, columns, weights = [np.empty(0, np.int32)], [np.empty(0, np.int32)], [np.empty(0)]
    for edges in sources.edge_pieces():
        edges.check_weights()
        places, local = _own_rows(edges.ids, keys, team)
        numbers = np.zeros(len(edges.ids), np.int64)
        numbers[places] = team.first_row + local
        ends = team.total(numbers).astype(np.int32)[[edges.source, edges.target]]
        for row, column in (ends, ends[::-1]):
            mine, local = team.own(row)
            rows.append(local)
            columns.append(column[mine])
            weights.append(
                np.broadcast_to(1.0, len(mine)) if edges.weights is None else edges.weights[mine]
            )
    largest = np.zeros(team.size)
    largest[team.rank] = max(part.max(initial=0) for part in weights)
    unit = team.total(largest).max() or 1.0
    values = np.concatenate([(part / unit).astype(np.float32) for part in weights])
    rows, columns = [np.concatenate(rows)], [np.concatenate(columns)]
    matrix = csr_array((values, (rows.pop(), columns.pop())), shape=(len(keys), team.n_rows))
    matrix.eliminate_zeros()
    graph = Graph(matrix.indptr.astype(np.int64), matrix.indices.astype(np.uint32), matrix.data)
    if not sources.weighted:
        loops = graph.rows() + team.first_row == graph.indices
        graph.weights[:] = 1 + loops  # a loop counts twice
    all_ones = not team.total(int((graph.weights != 1).any()))
    return graph._replace(weights=UNIT_WEIGHTS) if all_ones else graph


def _described(
    sources: Sources, keys: np.ndarray, team: Team
) -> tuple[np.ndarray | None, pl.Series | None]:
    """The features and true classes of this rank's nodes."""
    if sources.nodes is None and (sources.features or sources.truth):
        raise InputError("on several ranks, --features and --truth need --nodes")
    file = None if sources.features is None else File(sources.features)
    if file is not None and file.format() != "npy":
        raise InputError(f"{file.origin}: on several ranks, features must be a .npy matrix")
    features = (
        None
        if file is None
        else np.zeros((len(keys), checked_features(load(file)[:1]).shape[1]), np.float32)
    )
    truth = None if sources.truth is None else np.full(len(keys), None, object)
    listed, done = np.zeros(len(keys), np.bool_), 0
    for nodes in sources.node_pieces():
        places, local = _own_rows(nodes.ids, keys, team)
        if team.total(int(listed[local].any())):
            raise InputError(f"{nodes.origin}: an id is listed twice")
        listed[local] = True
        if file is not None and features is not None:
            # Mapping the file afresh lets go of the pages that the last piece touched.
            block = checked_features(load(file)[done : done + len(nodes.ids)], file.origin)
            if len(block) == len(nodes.ids):
                features[local] = block[places]
        if sources.truth is not None and truth is not None:
            table = pl.DataFrame() if nodes.columns is None else nodes.columns
            check_columns(table, [sources.truth])
            truth[local] = as_text(table[sources.truth]).to_numpy()[places]
        done += len(nodes.ids)
    if file is not None and len(load(file)) != done:
        raise InputError(
            f"{file.origin}: it has {count(len(load(file)), 'row')} for {count(done, 'node')}"
        )
    return features, None if truth is None else pl.Series("truth", truth.tolist(), pl.String)
