"""Choosing a community for nodes whose neighbours mostly have one."""

from typing import NamedTuple

import numpy as np

from coterie.leiden.objective import Tally, tally_row
from coterie.numeric.graph import Graph, span
from coterie.numeric.jit import kernel

SWEEPS = 3  # over nodes that link to each other, after each has a first choice


class Ballot(NamedTuple):
    """What is known of the communities, by id."""

    expected: np.ndarray  # the share of a node's weight that chance would send there
    room: np.ndarray  # how many more nodes fit in
    classes: np.ndarray  # its column in the features' logits, or -1
    communities: np.ndarray  # the id for each such column
    sharpness: float  # the log-odds that a link of weight 1 is worth


@kernel
def vote(graph: Graph, labels: np.ndarray, logits: np.ndarray, ballot: Ballot) -> np.ndarray:
    """Fill in the first `labels`, one for each row of `graph`, and return their confidence.

    Labels are shifted by 1, so that 0 is no community. The later ones belong to the fixed
    neighbours. A node's row of `logits` is its features' opinion, or all zeros.
    """
    n_rows = len(graph.indptr) - 1
    confidence = np.zeros(n_rows)
    tally = Tally(np.zeros(len(ballot.room), np.float32), np.empty(len(ballot.room) + 1, np.uint32))
    scores = np.empty(len(ballot.room))
    # Those that can choose go first, and wake their neighbours: a long chain costs no more sweeps.
    queue, queued = np.empty(2 * n_rows, np.int64), np.zeros(n_rows, np.bool_)
    queue[:n_rows] = np.arange(n_rows)
    head, tail, entangled = 0, n_rows, False
    while head < tail:
        node = queue[head]
        head += 1
        confidence[node] = _choose(graph, labels, node, logits[node], ballot, tally, scores)
        for entry in span(graph.indptr, node):
            other = graph.indices[entry]
            entangled |= other < n_rows
            if (
                labels[node]
                and other < min(head, n_rows)
                and not labels[other]
                and not queued[other]
            ):
                queue[tail], queued[other] = other, True
                tail += 1
    for _ in range(SWEEPS if entangled else 0):
        for node in range(n_rows):
            confidence[node] = _choose(graph, labels, node, logits[node], ballot, tally, scores)
    return confidence


@kernel
def _choose(
    graph: Graph,
    labels: np.ndarray,
    node: int,
    logits: np.ndarray,
    ballot: Ballot,
    tally: Tally,
    scores: np.ndarray,
) -> float:
    ballot.room[labels[node]] += 1
    count = np.int64(tally_row(graph, labels, node, tally, 0))
    degree = 0.0
    for slot in range(count):
        degree += tally.sums[tally.touched[slot]] * (tally.touched[slot] > 0)
    has_features = logits.any()
    for community in ballot.communities[: len(logits) if has_features else 0]:
        if tally.sums[community] == 0:
            tally.touched[count] = community
            count += 1
    best, best_score = 0, -np.inf
    for slot in range(count):
        label = tally.touched[slot]
        score = ballot.sharpness * (tally.sums[label] - degree * ballot.expected[label])
        if has_features:
            score += logits[ballot.classes[label]] if ballot.classes[label] >= 0 else logits.mean()
        scores[slot] = score if label else -np.inf
        tally.sums[label] = 0
        if label and ballot.room[label] > 0 and score > best_score:
            best, best_score = label, score
    labels[node] = best
    ballot.room[best] -= 1
    if not best:
        return 0.0
    odds = 0.0
    for slot in range(count):
        odds += np.exp(scores[slot] - best_score)
    if not has_features:  # it may belong where it has no link
        odds += np.exp(-ballot.sharpness * degree * ballot.expected[best] - best_score)
    return 1 / odds
