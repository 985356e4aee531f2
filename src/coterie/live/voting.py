"""Choosing a community for nodes whose neighbours mostly have one.

Links count as in a planted-partition model, as they do for the confidence of a fit. Features add
their own log-odds. Labels are shifted by 1 here, so that 0 is no community.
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


class Candidates(NamedTuple):
    """What is known of the communities, by label."""

    volumes: np.ndarray  # the sum of the members' degrees
    sizes: np.ndarray
    priors: np.ndarray  # the log-odds before anything is known of a node
    columns: np.ndarray  # of the opinions, or -1 for a community that features do not describe


class Worths(NamedTuple):
    """What evidence is worth to one partition."""

    log_odds: float  # of a link of weight 1
    resolution: float
    link_trust: float  # from 0 to 1
    feature_trust: float


class Rules(NamedTuple):
    described: np.ndarray  # the label for each column of the opinions
    bias: np.ndarray  # of each column
    worths: Worths
    volume: float  # of the whole network
    min_size: int
    max_size: int


class Voters(NamedTuple):
    """What is known of the rows besides their links."""

    labels: np.ndarray  # that they had before; 0 for a new node
    degrees: np.ndarray  # likewise
    opinions: np.ndarray  # each one's scores by its context, or all zeros


class _Progress(NamedTuple):
    labels: np.ndarray
    confidence: np.ndarray
    carried: np.ndarray  # the degree that each row has added to its community's volume
    queue: np.ndarray  # rows in the order of their turns
    turns: np.ndarray  # how many each row has had or is waiting for
    waiting: np.ndarray  # whether it is waiting
    tally: Tally
    scores: np.ndarray  # of the communities in `tally`


def vote(
    rows: Rows, voters: Voters, known: np.ndarray, candidates: Candidates, rules: Rules
) -> tuple[np.ndarray, np.ndarray]:
    """A label and a confidence for each row. `known` has the labels of the model's nodes."""
    votes, standing, n_rows = known.take(rows.outward.indices), None, rows.n_rows
    if len(candidates.sizes) > FEW_COMMUNITIES + 16 * len(votes):
        # Keep the cost with the links, by leaving out the communities that cannot be chosen.
        parts = votes, voters.labels, rules.described
        standing = np.union1d(np.concatenate(parts), np.zeros(1, np.uint32))
        votes, earlier, described = (standing.searchsorted(p).astype(np.uint32) for p in parts)
        voters, rules = voters._replace(labels=earlier), rules._replace(described=described)
        candidates = Candidates(*(column[standing] for column in candidates))
    progress = _Progress(
        labels=voters.labels.copy(),
        confidence=np.zeros(n_rows),
        carried=voters.degrees.copy(),
        queue=np.arange(MOST_TURNS * n_rows),
        turns=np.ones(n_rows, np.uint8),
        waiting=np.ones(n_rows, np.bool_),
        tally=Tally.sized(len(candidates.sizes)),
        scores=np.empty(len(candidates.sizes)),
    )
    changing = Candidates(candidates.volumes.copy(), candidates.sizes.copy(), *candidates[2:])
    _take_turns(
        rows.outward._replace(indices=votes), rows.inward, voters, changing, rules, progress
    )
    labels = progress.labels if standing is None else standing[progress.labels]
    return labels, progress.confidence


@tight_kernel
def _take_turns(
    votes: Graph,
    inward: Graph,
    voters: Voters,
    candidates: Candidates,
    rules: Rules,
    progress: _Progress,
) -> None:
    """Every row chooses, and one that changes its mind gives its neighbours another turn."""
    labels, confidence, carried, queue, turns, waiting, tally, _ = progress
    volumes, sizes, volume = candidates.volumes, candidates.sizes, rules.volume
    turn, queued = 0, len(labels)
    while turn < queued:
        node = queue[turn]
        turn += 1
        own, waiting[node] = labels[node], False
        if own and sizes[own] <= rules.min_size:
            continue
        count, degree = _count_votes(votes, inward, labels, node, tally)
        sizes[own] -= 1
        volumes[own] -= carried[node]
        # Linked rows could draw each other into one community, unless that makes it less inviting.
        # Any other new node leaves no trace, and gets the same answer alone as in a batch.
        if voters.labels[node] or inward.indptr[node + 1] > inward.indptr[node]:
            volume += degree - carried[node]
            carried[node] = degree
        chance = rules.worths.resolution * degree / max(volume, degree, 1e-30)
        chosen, confidence[node] = _choose(node, count, chance, voters, candidates, rules, progress)
        labels[node] = chosen
        sizes[chosen] += 1
        volumes[chosen] += carried[node]
        if chosen != own:
            for entry in span(inward.indptr, node):
                other = inward.indices[entry]
                if not waiting[other] and turns[other] < MOST_TURNS:
                    queue[queued], waiting[other] = other, True
                    turns[other] += 1
                    queued += 1


@inline
def _count_votes(
    votes: Graph, inward: Graph, labels: np.ndarray, node: int, tally: Tally
) -> tuple[int, float]:
    """Fill `tally`. Return how many communities it holds, and the node's weight to them."""
    count, degree = 0, 0.0
    for entry in span(votes.indptr, node):
        count = _add_vote(tally, count, votes.indices[entry], votes.weights[entry])
    for entry in span(inward.indptr, node):
        count = _add_vote(tally, count, labels[inward.indices[entry]], inward.weights[entry])
    for slot in range(count):
        degree += tally.sums[tally.touched[slot]]
    return count, degree


@inline
def _add_vote(tally: Tally, count: int, label: np.uint32, weight: float) -> int:
    tally.touched[np.uint64(count)] = label
    is_first = (tally.sums[label] == 0) & (label > 0)
    tally.sums[label] += weight
    return count + is_first


@inline
def _choose(
    node: int,
    count: int,
    chance: float,
    voters: Voters,
    candidates: Candidates,
    rules: Rules,
    progress: _Progress,
) -> tuple[np.uint32, float]:
    """The likeliest community that has room, and its probability. This empties the tally.

    Chance would give the node a weight of `chance` to each unit of a community's volume.
    """
    tally, scores, opinion = progress.tally, progress.scores, voters.opinions[node]
    log_odds, _, link_trust, feature_trust = rules.worths
    has_opinion = False
    for value in opinion:
        has_opinion |= value != 0
    if has_opinion:
        for label in rules.described:
            tally.touched[count] = label
            count += tally.sums[label] == 0
    else:
        link_trust = 1.0  # however little links count beside features, here they are all there is
    best, best_score, best_links = np.uint32(0), -np.inf, 0.0
    for slot in range(count):
        label = tally.touched[slot]
        links = tally.sums[label]
        surplus = links - chance * candidates.volumes[label]
        score = link_trust * (log_odds * surplus + candidates.priors[label])
        if has_opinion and candidates.columns[label] >= 0:
            column = np.uint64(candidates.columns[label])
            score += feature_trust * (opinion[column] + rules.bias[column])
        if label == voters.labels[node]:
            score += LOYALTY * (link_trust * log_odds + has_opinion * feature_trust)
        scores[slot], tally.sums[label] = score, 0
        if score > best_score and candidates.sizes[label] < rules.max_size:
            best, best_score, best_links = label, score, links
    if not best:
        return best, 0.0
    # Without an opinion, it may also belong in a like community to which it has no link.
    odds = 0.0 if has_opinion else np.exp(-log_odds * best_links)
    for slot in range(count):
        if scores[slot] - best_score > NEGLIGIBLE:
            odds += np.exp(scores[slot] - best_score)
    return best, 1 / odds
