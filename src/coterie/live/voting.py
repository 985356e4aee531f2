"""Choosing a community for nodes whose neighbours mostly have one.

Labels are shifted by 1 here, so that 0 is no community and they can index arrays unsigned.
"""

from typing import NamedTuple

import numpy as np

from coterie.leiden.objective import Tally
from coterie.live.rows import Rows
from coterie.numeric.graph import Graph, span
from coterie.numeric.jit import inline, tight_kernel

MOST_TURNS = 4  # for a node among others that are being placed
LOYALTY = 1.5  # a node's head start for the community that it had: in links, plus in log-odds
NEGLIGIBLE = -14.0  # log-odds against the best choice
FEW_COMMUNITIES = 4096  # up to here, scratch space for all of them costs a call next to nothing


class Ballot(NamedTuple):
    """What is known of the communities, by label."""

    expected: np.ndarray  # the share of a node's weight that chance would send there
    sizes: np.ndarray
    communities: np.ndarray  # those that features describe, in the order of the opinions' columns
    classes: np.ndarray  # each community's column among those, or -1
    bias: np.ndarray  # of each column
    min_size: int
    max_size: int
    per_link: float  # the log-odds that a link of weight 1 is worth
    per_opinion: float  # and a unit of the features' opinion


def vote(
    rows: Rows, known: np.ndarray, earlier: np.ndarray, opinions: np.ndarray, ballot: Ballot
) -> tuple[np.ndarray, np.ndarray]:
    """A label and a confidence for each row.

    `known` labels the model's nodes, and `earlier` the rows. A row of `opinions` scores each of
    `ballot.communities` by a node's context, or is all zeros.
    """
    votes = known.take(rows.outward.indices)
    if len(ballot.sizes) < FEW_COMMUNITIES + 16 * len(votes):
        return _vote(rows.outward._replace(indices=votes), rows.inward, earlier, opinions, ballot)
    # Keep the cost with the links: put only the communities that can be chosen on the ballot.
    parts = votes, earlier, ballot.communities
    standing = np.union1d(np.concatenate(parts), np.zeros(1, np.uint32))
    votes, earlier, communities = (standing.searchsorted(part).astype(np.uint32) for part in parts)
    short = ballot._replace(
        expected=ballot.expected[standing],
        sizes=ballot.sizes[standing],
        communities=communities,
        classes=ballot.classes[standing],
    )
    outward = rows.outward._replace(indices=votes)
    labels, confidence = _vote(outward, rows.inward, earlier, opinions, short)
    return standing[labels], confidence


class _Progress(NamedTuple):
    """The state of a vote."""

    labels: np.ndarray
    confidence: np.ndarray
    sizes: np.ndarray
    queue: np.ndarray  # rows in the order of their turns
    turns: np.ndarray  # how many each row has had or is waiting for
    waiting: np.ndarray  # whether it is waiting
    tally: Tally
    scores: np.ndarray  # of the communities in `tally`


def _vote(
    votes: Graph, inward: Graph, earlier: np.ndarray, opinions: np.ndarray, ballot: Ballot
) -> tuple[np.ndarray, np.ndarray]:
    n_rows, n_labels = len(earlier), len(ballot.sizes)
    progress = _Progress(
        earlier.copy(),
        np.zeros(n_rows),
        ballot.sizes.copy(),
        np.arange(MOST_TURNS * n_rows),
        np.ones(n_rows, np.uint8),
        np.ones(n_rows, np.bool_),
        Tally.sized(n_labels),
        np.empty(n_labels),
    )
    _take_turns(votes, inward, earlier, opinions, ballot, progress)
    return progress.labels, progress.confidence


@tight_kernel
def _take_turns(
    votes: Graph,
    inward: Graph,
    earlier: np.ndarray,
    opinions: np.ndarray,
    ballot: Ballot,
    progress: _Progress,
) -> None:
    """Every row chooses, and one that changes its mind gives its neighbours another turn."""
    labels, confidence, sizes, queue, turns, waiting, tally, scores = progress
    turn, queued = 0, len(labels)
    while turn < queued:
        node = queue[turn]
        turn += 1
        own, waiting[node] = labels[node], False
        if own and own == earlier[node] and sizes[own] <= ballot.min_size:
            continue
        sizes[own] -= 1
        count = _count_votes(votes, inward, labels, node, tally)
        labels[node], confidence[node] = _choose(
            tally, count, opinions[node], earlier[node], sizes, ballot, scores
        )
        sizes[labels[node]] += 1
        if labels[node] != own:
            for entry in span(inward.indptr, node):
                other = inward.indices[entry]
                if not waiting[other] and turns[other] < MOST_TURNS:
                    queue[queued], waiting[other] = other, True
                    turns[other] += 1
                    queued += 1


@inline
def _count_votes(votes: Graph, inward: Graph, labels: np.ndarray, node: int, tally: Tally) -> int:
    count = 0
    for entry in span(votes.indptr, node):
        count = _add_vote(tally, count, votes.indices[entry], votes.weights[entry])
    for entry in span(inward.indptr, node):
        count = _add_vote(tally, count, labels[inward.indices[entry]], inward.weights[entry])
    return count


@inline
def _add_vote(tally: Tally, count: int, label: np.uint32, weight: float) -> int:
    tally.touched[np.uint64(count)] = label
    is_first = (tally.sums[label] == 0) & (label > 0)
    tally.sums[label] += weight
    return count + is_first


@inline
def _choose(
    tally: Tally,
    count: int,
    opinion: np.ndarray,
    earlier: np.uint32,
    sizes: np.ndarray,
    ballot: Ballot,
    scores: np.ndarray,
) -> tuple[np.uint32, float]:
    """The likeliest community that has room, and its probability. This empties `tally`."""
    degree, has_opinion = 0.0, False
    for slot in range(count):
        degree += tally.sums[tally.touched[slot]]
    for value in opinion:
        has_opinion |= value != 0
    if has_opinion:
        for label in ballot.communities:
            tally.touched[count] = label
            count += tally.sums[label] == 0
    best, best_score = np.uint32(0), -np.inf
    for slot in range(count):
        label = tally.touched[slot]
        score = ballot.per_link * (tally.sums[label] - degree * ballot.expected[label])
        if has_opinion and ballot.classes[label] >= 0:
            column = np.uint64(ballot.classes[label])
            score += ballot.per_opinion * (opinion[column] + ballot.bias[column])
        if label == earlier:
            score += LOYALTY * (ballot.per_link + has_opinion * ballot.per_opinion)
        scores[slot], tally.sums[label] = score, 0
        if score > best_score and sizes[label] < ballot.max_size:
            best, best_score = label, score
    if not best:
        return best, 0.0
    odds = 0.0
    for slot in range(count):
        if scores[slot] - best_score > NEGLIGIBLE:
            odds += np.exp(scores[slot] - best_score)
    if not has_opinion:  # it may belong where it has no link
        odds += np.exp(-ballot.per_link * degree * ballot.expected[best] - best_score)
    return best, 1 / odds
