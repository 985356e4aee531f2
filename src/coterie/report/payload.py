"""The data behind the page's map and search, packed to a bounded size."""

import base64
import gzip
import json
from typing import Any

import numpy as np

from coterie.leiden.confidence import confidence_of
from coterie.numeric.graph import Graph
from coterie.report.atlas import PALETTE, Atlas
from coterie.report.names import LONGEST, name_column, printable
from coterie.report.summary import Summary, as_json

MOST_BYTES = 4_600_000  # leaves room for the rest of the page under 5 MB
MOST_NODES, MOST_LINKS = 400_000, 250_000
FEWEST_NODES = 1_000
MOST_ENTRIES = 4_000_000  # above this, only the links of drawn nodes are looked at


def packed_payload(summary: Summary, atlas: Atlas) -> str:
    """Gzipped JSON in base64. If all nodes do not fit, the least central are left out."""
    fixed = {"palette": PALETTE, "total": summary.n_nodes, **_map_data(summary, atlas)}
    nodes, ranks, drawn = _listing_order(summary, atlas)
    by_need = np.argsort(np.where(drawn, ranks - len(ranks), ranks), kind="stable")
    room = min(len(nodes), MOST_NODES)
    if room > 50_000:  # a trial on a few spares packing a page of long ids twice
        trial = nodes[:: len(nodes) // 5_000]
        room = min(
            room, 3_200_000 * len(trial) // len(_packed(_node_data(summary, trial))) * 5 // 4
        )
    while True:
        kept = np.sort(by_need[:room])
        links = _link_data(summary, nodes[kept], drawn[kept])
        packed = _packed({**fixed, "nodes": _node_data(summary, nodes[kept]), "links": links})
        if len(packed) <= MOST_BYTES or room <= FEWEST_NODES:
            return packed
        room = int(room * 0.92 * (MOST_BYTES / len(packed)) ** 1.5)


def _packed(data: Any) -> str:
    text = json.dumps(data, separators=(",", ":"), ensure_ascii=False, allow_nan=False)
    return base64.b64encode(gzip.compress(text.encode(), 4, mtime=0)).decode()


def _whole(values: np.ndarray, unit: float) -> list[int]:
    return np.rint(np.nan_to_num(values) * unit).astype(np.int64).tolist()


def _map_data(summary: Summary, atlas: Atlas) -> dict[str, Any]:
    explained = summary.ranked.explain(len(atlas.ids))
    spots, ties = np.concatenate([np.empty(0, complex), *atlas.spots]), atlas.ties
    return {
        "communities": {
            "id": atlas.ids.tolist(),
            "size": atlas.sizes.tolist(),
            "x": atlas.centres.real.round(4).tolist(),
            "y": (-atlas.centres.imag).round(4).tolist(),
            "radius": atlas.radii.round(5).tolist(),
            "colour": atlas.colours.tolist(),
            "drawn": list(map(len, atlas.members)),
            "conductance": as_json([round(each.conductance, 3) for each in explained]),
            "traits": [[[t.label, t.comparison] for t in each.traits] for each in explained],
        },
        "detailed": atlas.detailed,
        "spots": {"x": _whole(spots.real, 250), "y": _whole(-spots.imag, 250)},
        "ties": {
            "source": ties.source.tolist(),
            "target": ties.target.tolist(),
            "strength": _whole(ties.weight / ties.weight.max(initial=1e-300), 1000),
            "share": _whole(ties.share, 100),
            "drawn": _whole(ties.drawn, 1),
        },
    }


def _listing_order(summary: Summary, atlas: Atlas) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """All nodes by community and falling centrality; each one's rank there; whether it is drawn."""
    labels = summary.model.fit.labels
    nodes = np.lexsort((-summary.ranked.centrality, labels))
    ranks = np.arange(len(nodes)) - np.searchsorted(labels[nodes], labels[nodes])
    drawn = np.zeros(len(nodes), np.bool_)
    for members in atlas.members:
        drawn[members] = True
    return nodes, ranks, drawn[nodes]


def _node_data(summary: Summary, nodes: np.ndarray) -> dict[str, Any]:
    model = summary.model
    ids, column = model.network.ids.values[nodes], name_column(model.network)
    names = [] if column is None else column.gather(nodes).fill_null("").to_list()
    # As text, since JavaScript would round a large whole number.
    shown = list(map(str, ids.tolist())) if ids.dtype != object else _shown(ids.tolist())
    return {
        "id": shown,
        "name": _shown(names),
        "community": model.fit.labels[nodes].tolist(),
        "confidence": _whole(np.where(model.fit.evidence, confidence_of(model), -0.01)[nodes], 100),
        "degree": np.diff(summary.ranked.graph.indptr)[nodes].tolist(),
    }


def _shown(values: list[Any]) -> list[str]:
    return [printable(value, LONGEST) for value in values]


def _link_data(summary: Summary, nodes: np.ndarray, drawn: np.ndarray) -> dict[str, Any]:
    """Links between places in `nodes`: for each, the steps up to its later neighbours."""
    graph: Graph = summary.ranked.graph
    places = np.flatnonzero(drawn | (len(graph.indices) <= MOST_ENTRIES))
    among = graph.subgraph(nodes[places])
    rows = among.rows()
    once = np.flatnonzero(rows < among.indices)
    first, second = places[rows[once]], places[among.indices[once]]
    complete = len(places) == summary.n_nodes and len(once) <= MOST_LINKS
    if len(once) > MOST_LINKS:
        labels = summary.model.fit.labels[nodes]
        tier = (drawn[first] & drawn[second]) * (1 + (labels[first] == labels[second]))
        # Within a tier, heavy links and those of nodes with few others go first.
        degrees = np.diff(among.indptr)
        worth = (
            among.entry_weights()[once] / np.minimum(degrees[rows], degrees[among.indices])[once]
        )
        worth = worth * (1 + np.random.default_rng(0).random(len(once)))  # breaks ties evenly
        kept = np.argpartition(-(tier + worth / (2 * worth.max())), MOST_LINKS)[:MOST_LINKS]
        first, second = first[kept], second[kept]
    first, second = np.divmod(np.sort(first * len(nodes) + second), len(nodes))
    before = np.where(np.diff(first, prepend=-1) > 0, first, np.roll(second, 1))
    return {
        "complete": complete,
        "count": np.bincount(first, minlength=len(nodes)).tolist(),
        "step": (second - before).tolist(),
    }
