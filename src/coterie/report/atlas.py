"""The picture that the page and the plot share: a disc for each community, with members inside."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from coterie.leiden.coarsening import contract_graph
from coterie.network.links import NO_LAYERS
from coterie.network.pairs import Pairs, links_from_pairs
from coterie.numeric.graph import Graph
from coterie.report.communities import Communities
from coterie.report.layout import force_layout, without_overlap

# Okabe and Ito's colours, which stay distinct under colour-blindness, with Tol's indigo for black.
PALETTE = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#d9c92e", "#6655bb")
MOST_COMMUNITIES = 3_000
TIES_KEPT, TIES_DRAWN = 8, 3  # for each community
FEWEST_DRAWN, MOST_DRAWN = 30, 600  # members of one community
MEMBER_PAIRS = 5_000_000  # what a step of all the members' layouts may cost together
MOST_DOTS, MOST_LINES = 1_500, 20_000  # beyond these, discs and ties say more than nodes do
ASPECT = 1.4


class Ties(NamedTuple):
    """Each community's strongest ties, in falling order. Ends are places in `Atlas.ids`."""

    source: np.ndarray
    target: np.ndarray
    weight: np.ndarray  # as a share of the weight of all links
    share: np.ndarray  # of the weight that leaves the source
    drawn: np.ndarray  # whether it is on the map; true for one direction at most


@dataclass(frozen=True, eq=False)
class Atlas:
    ids: np.ndarray  # the communities on the map, from the largest down
    sizes: np.ndarray
    centres: np.ndarray  # complex
    radii: np.ndarray  # areas follow sizes, above a least one that can be seen
    colours: np.ndarray  # places in PALETTE
    ties: Ties
    members: list[np.ndarray]  # the nodes drawn in each community, the most central first
    spots: list[np.ndarray]  # where they are, in the unit disc
    detailed: bool  # whether the map itself can show every member and link


def atlas_of(communities: Communities) -> Atlas:
    ids, sizes = communities.ids[:MOST_COMMUNITIES], communities.sizes[:MOST_COMMUNITIES]
    place_of = np.full(communities.model.fit.labels.max() + 2, len(ids), np.uint32)
    place_of[ids] = np.arange(len(ids))
    places = place_of[communities.model.fit.labels]
    ties = _ties(communities.graph, places, len(ids))
    if not len(ids):
        return Atlas(ids, sizes, np.empty(0, complex), np.empty(0), ids, ties, [], [], False)
    areas = np.maximum(sizes / sizes.sum(), min(0.001, 0.15 / len(ids)))
    radii = np.sqrt(areas / areas.sum())
    centres = _centres(ties, radii)
    limit = _drawn_limit(sizes)
    members = [communities.members(community, limit) for community in ids.tolist()]
    spots = _spots(communities.graph, members, centres)
    few = sizes.sum() <= MOST_DOTS and len(communities.graph.indices) <= 2 * MOST_LINES
    detailed = bool(few and sizes[0] <= limit)
    return Atlas(
        ids, sizes, centres, radii, _colours(centres, radii), ties, members, spots, detailed
    )


def _ties(graph: Graph, places: np.ndarray, count: int) -> Ties:
    coarse = contract_graph(graph, places, count + 1)  # the last one is all that is off the map
    source, target = coarse.rows().astype(np.int64), coarse.indices.astype(np.int64)
    leaving = coarse.degrees()
    order = np.lexsort((target, -coarse.weights, source))
    order = order[(source[order] < count) & (target[order] < count)]
    ranks = np.arange(len(order)) - np.searchsorted(source[order], source[order])
    order, ranks = order[ranks < TIES_KEPT], ranks[ranks < TIES_KEPT]
    source, target, weights = source[order], target[order], coarse.weights[order].astype(float)
    chosen = np.flatnonzero(ranks < (TIES_KEPT if count <= TIES_KEPT else TIES_DRAWN))
    pairs = np.minimum(source, target) * count + np.maximum(source, target)
    drawn = np.zeros(len(order), np.bool_)
    drawn[chosen[np.unique(pairs[chosen], return_index=True)[1]]] = True
    total = graph.degrees().sum() / 2 or 1.0
    return Ties(source, target, weights / total, weights / leaving[source], drawn)


def _centres(ties: Ties, radii: np.ndarray) -> np.ndarray:
    count, areas = len(radii), radii**2
    # A tie pulls by how much it means to its source, so that small communities follow large ones.
    ends = ties.source.astype(np.uint32), ties.target.astype(np.uint32)
    springs = Pairs(*ends, ties.share**1.5 * areas[ties.source], NO_LAYERS)
    graph = links_from_pairs(count, springs)[0].graph()
    points = force_layout(graph, areas, 1.5, int(np.clip(3e8 / count**2, 40, 300)))
    # Discs fill about half of an ellipse. A few can sit closer, as their ties are easy to see.
    across, up = (np.sqrt(areas @ part**2) + 1e-9 for part in (points.real, points.imag))
    spread = (0.75 - 0.7 / max(count, 5)) / np.sqrt(across * max(up, across / 3))
    stretch = np.clip(np.sqrt(ASPECT * up / across), 1, None)
    targets = spread * (points.real * stretch + 1j * points.imag / stretch)
    if count <= 2:
        targets = np.array([-radii[0], radii[-1]], complex)[:count] * 1.25
    return without_overlap(targets, 1.06 * radii + 0.16 * radii[-1])


def _colours(centres: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """Give each disc in turn the colour whose nearest use is farthest away."""
    clearance = np.full((len(PALETTE), len(centres)), np.inf)
    colours = np.empty(len(centres), np.int64)
    for disc, centre in enumerate(centres):
        colours[disc] = colour = clearance[:, disc].argmax()
        gaps = np.abs(centres[disc:] - centre) - radii[disc]
        np.minimum(clearance[colour, disc:], gaps, out=clearance[colour, disc:])
    return colours


def _drawn_limit(sizes: np.ndarray) -> int:
    limit = MOST_DRAWN
    while limit > FEWEST_DRAWN and np.square(np.minimum(sizes, limit)).sum() > MEMBER_PAIRS:
        limit -= 10
    return limit


def _spots(graph: Graph, members: list[np.ndarray], centres: np.ndarray) -> list[np.ndarray]:
    """Lay out each community on its own, and turn it so that its members face their ties."""
    counts = np.array(list(map(len, members)))
    owners = np.repeat(np.arange(len(counts)), counts)
    drawn = graph.subgraph(np.concatenate(members))
    rows, columns = drawn.rows(), drawn.indices
    outwards = np.sign(centres[owners[columns]] - centres[owners[rows]])
    facing = np.bincount(rows, outwards.real, len(owners))
    facing = facing + 1j * np.bincount(rows, outwards.imag, len(owners))
    inside = (owners[rows] == owners[columns]) & (rows != columns)
    inner = drawn._replace(weights=np.sqrt(drawn.entry_weights()) * inside).merged()

    spots = []
    for stop, count in zip(np.cumsum(counts).tolist(), counts.tolist(), strict=True):
        start = stop - count
        entries = slice(inner.indptr[start], inner.indptr[stop])
        indptr = inner.indptr[start : stop + 1] - entries.start
        own = Graph(indptr, inner.indices[entries] - np.uint32(start), inner.weights[entries])
        points = _member_layout(own, 200 if len(owners) < 5_000 else 70)
        wanted = facing[start:stop]
        points = max(points, points.conj(), key=lambda side: abs(side.conj() @ wanted))
        spots.append(points * np.exp(1j * np.angle(points.conj() @ wanted)))
    return spots


def _member_layout(graph: Graph, steps: int) -> np.ndarray:
    count = graph.n_nodes
    if count == 1:
        return np.zeros(1, complex)
    masses = np.sqrt(1.0 + np.diff(graph.indptr))
    points = force_layout(graph, masses, 0.6 * np.sqrt(count), steps)
    # Even out the distances from the centre, or a dense core would be a blot among its leaves.
    distances = np.abs(points)
    even = np.sqrt((np.argsort(np.argsort(distances, kind="stable")) + 1) / count)
    blend = 0.65 if count > 12 else 0.0
    points = np.sign(points) * (blend * even + (1 - blend) * distances / (distances.max() or 1))
    points = without_overlap(points, np.full(count, 0.46 / np.sqrt(count)))
    return points / np.abs(points).max() * (1 - 0.55 / np.sqrt(count))
