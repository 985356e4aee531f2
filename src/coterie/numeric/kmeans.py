"""k-means on any device. Centres are found on a sample, so the cost is linear and small."""

import numpy as np
import torch
from torch import Tensor

from coterie.numeric.jit import inline, vector_kernel
from coterie.numeric.team import Team, in_chunks

ROWS_PER_CENTRE = 200
FEWEST_ROWS = 4000
MOST_DISTANCES = 8_000_000  # held at once
MOST_ROUNDS = 50
SEEDING_ROWS, SEEDING_TRIALS = 1000, 4


def kmeans(
    rows: Tensor,
    k: int,
    team: Team,
    rng: np.random.Generator,
    restarts: int = 8,
    reseat: bool = True,
) -> Tensor:
    """The label of each of this rank's rows. Identical rows may leave some labels unused."""
    sample = team.fetch(rows, team.sample(_sample_size(k), rng))
    restarts = max(1, min(restarts, MOST_DISTANCES // (len(sample) * k)))
    centres, misfit = _lloyd(sample, _seeds(sample, k, restarts, rng))
    best = centres[misfit.argmin()]
    return nearest_centre(rows, _reseated(sample, best, rng) if reseat else best)


def centres_of(rows: Tensor, labels: Tensor) -> Tensor:
    """The mean row of each label that is in use."""
    members = (labels == labels.unique()[:, None]).to(rows.dtype)
    return members @ rows / members.sum(dim=1, keepdim=True)


def kmeans_from(rows: Tensor, labels: Tensor, team: Team, rng: np.random.Generator) -> Tensor:
    """k-means that starts from the centres of `labels`."""
    chosen = team.sample(_sample_size(int(labels.max()) + 1), rng)
    sample = team.fetch(rows, chosen)
    return nearest_centre(
        rows, _lloyd(sample, centres_of(sample, team.fetch(labels, chosen))[None])[0][0]
    )


def nearest_centre(rows: Tensor, centres: Tensor) -> Tensor:
    offset = -0.5 * centres.square().sum(dim=1)
    return torch.cat(
        [torch.addmm(offset, part, centres.T).max(dim=1)[1] for part in in_chunks(rows)]
    )


def _sample_size(k: int) -> int:
    return max(FEWEST_ROWS, 5 * k, min(ROWS_PER_CENTRE * k, MOST_DISTANCES // k))


def _distances(rows: Tensor, centres: Tensor) -> Tensor:
    """Squared distances, shaped like `centres` but with the rows in place of its last axis."""
    flat = centres.reshape(-1, rows.shape[1])
    squares = torch.addmm(rows.square().sum(dim=1), flat, rows.T, alpha=-2)
    return squares.add_(flat.square().sum(dim=1, keepdim=True)).view(*centres.shape[:-1], -1)


def _seeds(rows: Tensor, k: int, restarts: int, rng: np.random.Generator) -> Tensor:
    """Greedy k-means++. It is thousands of tiny steps, which suit one CPU thread best."""
    chosen = rng.permutation(len(rows))[: max(SEEDING_ROWS, 30 * k)]
    pool = rows.cpu().numpy()[chosen]
    draws = rng.random((restarts, k, SEEDING_TRIALS))

    def seeded(restart: int) -> list[int]:
        gaps = np.full(len(pool), 1e30, np.float32)
        return [
            _next_seed(pool, gaps, trials if seed else trials[:1])
            for seed, trials in enumerate(draws[restart])
        ]

    return torch.as_tensor(
        pool[np.array([seeded(restart) for restart in range(restarts)])], device=rows.device
    )


@vector_kernel
def _next_seed(rows: np.ndarray, gaps: np.ndarray, draws: np.ndarray) -> int:
    """The best of a few rows drawn by their squared distance to the seeds; `gaps` is updated."""
    total, best, most = 0.0, 0, -1.0
    for gap in gaps:
        total += gap
    for draw in draws:
        offered, reached = 0, float(gaps[0])
        while reached < draw * total and offered < len(rows) - 1:
            offered += 1
            reached += gaps[offered]
        gain = 0.0
        for row in range(len(rows)):
            gain += max(gaps[row] - _distance(rows[row], rows[offered]), 0)
        if gain > most:
            best, most = offered, gain
    for row in range(len(rows)):
        gaps[row] = min(gaps[row], _distance(rows[row], rows[best]))
    return best


@inline
def _distance(one: np.ndarray, other: np.ndarray) -> np.float32:
    total = np.float32(0)
    for column in range(len(one)):
        total += (one[column] - other[column]) * (one[column] - other[column])
    return total


def _lloyd(rows: Tensor, centres: Tensor) -> tuple[Tensor, Tensor]:
    """Improve restarts × k × d centres side by side. Also return each restart's misfit."""
    misfit = torch.full((len(centres),), torch.inf, device=rows.device)
    for _ in range(MOST_ROUNDS):
        distances = _distances(rows, centres)
        closest = distances.amin(dim=1, keepdim=True)
        # A product with the 0/1 memberships is quicker than an argmin and a scatter, and on a GPU
        # it adds in a fixed order.
        members = distances.le_(closest)
        sizes = members.sum(dim=2, keepdim=True)
        centres = torch.where(sizes > 0, members @ rows / sizes.clamp(min=1), centres)
        previous, misfit = misfit, closest.sum(dim=(1, 2))
        if bool((previous - misfit <= 2e-4 * misfit.abs()).all()):
            break
    return centres, misfit


def _reseated(rows: Tensor, centres: Tensor, rng: np.random.Generator) -> Tensor:
    """Move the least useful centre to where it helps most, for as long as that lowers the misfit.

    With many clusters, every restart leaves a few split and a few merged; this mends them.
    """
    for _ in range(MOST_ROUNDS if len(centres) > 2 else 0):
        (closest, second), (owner, _) = _distances(rows, centres).topk(2, dim=0, largest=False)
        loss = np.bincount(owner.cpu().numpy(), (second - closest).cpu().numpy(), len(centres))
        spare = int(loss.argmin())
        gaps = torch.where(owner == spare, second, closest)
        trial, on_cpu = centres.clone(), (rows.cpu().numpy(), gaps.clamp(min=0).cpu().numpy())
        trial[spare] = rows[_next_seed(*on_cpu, rng.random(4 * SEEDING_TRIALS))]
        improved, misfit = _lloyd(rows, trial[None])
        if misfit[0] >= closest.sum() * (1 - 1e-3):
            break
        centres = improved[0]
    return centres
