"""Fitting a compression of features: weigh the columns, then keep the principal directions."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from coterie.numeric.graph import Graph
from coterie.numeric.projection import Projection
from coterie.numeric.sparse import SparseMatrix
from coterie.numeric.team import Team

WIDTH = 160
FITTED_VALUES, FEWEST_ROWS, MOST_ROWS = 800_000, 3500, 30_000  # the size of the fitted sample
POWER_STEPS = 3
UNLIKE_UNITS = 20  # a ratio of deviations that says the columns are not on one scale
FEW_COLUMNS = 8


def fit_projection(
    features: Any, team: Team, rng: np.random.Generator
) -> tuple[Projection, np.ndarray]:
    """The projection, and the variance along each of its directions, largest first."""
    stored = int(team.total(features.nnz if hasattr(features, "tocsr") else features.size))
    most = int(np.clip(FITTED_VALUES * team.n_rows // max(stored, 1), FEWEST_ROWS, MOST_ROWS))
    chosen = team.own(team.sample(most, rng))[1]
    sample = features if len(chosen) == features.shape[0] else features[chosen]
    n_columns = sample.shape[1]
    nothing = np.empty(0, np.float32)
    weighing = Projection(*_column_weights(sample, team), nothing, nothing)
    rows, known = weighing.weighted(sample)
    n_known = max(int(team.total(known.sum())), 1)
    if isinstance(rows, Graph):
        matrix: Any = SparseMatrix(rows, team, n_columns)
        transposed = matrix.transposed
    else:
        matrix = team.tensor(rows * known[:, None])
        transposed = matrix.T
    present = team.tensor(known.astype(np.float32))[:, None]
    mean = team.sum(transposed @ present)[:, 0] / n_known

    def centred_product(basis: Tensor) -> Tensor:
        return (matrix @ basis).addr_(present[:, 0], mean @ basis, alpha=-1)

    if n_columns <= WIDTH + 10:
        basis = torch.eye(n_columns, dtype=torch.float32, device=team.device)
    else:
        basis = team.normal(rng, n_columns, WIDTH + 10)
        for _ in range(POWER_STEPS):
            basis = team.sum(transposed @ centred_product(basis))
            basis = basis @ whitening(basis.double().T @ basis.double()).float()
    scores = centred_product(basis)
    variances, rotation = torch.linalg.eigh(team.gram(scores, scores) / n_known)
    keep = (
        max(1, min(WIDTH, int((variances > 1e-7 * variances.max().clamp(min=1e-6)).sum())))
        if len(variances)
        else 0
    )
    basis = basis @ rotation.flip(1)[:, :keep].float()
    spread = variances.flip(0)[:keep].clamp(min=0).cpu().numpy()
    offset, directions = (mean @ basis).cpu().numpy(), basis.cpu().numpy()
    if keep <= FEW_COLUMNS:
        # Angles alone would lose most of so few numbers; a constant column keeps distances.
        directions = np.column_stack([directions, np.zeros(n_columns, np.float32)])
        offset = np.append(offset, -np.sqrt(spread.sum())).astype(np.float32)
    return weighing._replace(basis=np.ascontiguousarray(directions), offset=offset), spread


def whitening(gram: Tensor) -> Tensor:
    """R with Rᵀ · gram · R = I, without the directions that are only rounding."""
    values, vectors = torch.linalg.eigh(gram)
    real = values > 1e-10 * values.max().clamp(min=1e-30) if len(values) else values > 0
    return vectors[:, real] / values[real].sqrt()


def _column_weights(sample: Any, team: Team) -> tuple[np.ndarray, np.ndarray]:
    """TF-IDF for counts; otherwise a centre, and a deviation where the units clearly differ."""
    sparse, n_columns = hasattr(sample, "tocsr"), sample.shape[1]
    values = sample.data if sparse else np.nan_to_num(sample)
    used = np.bincount(sample.indices, minlength=n_columns) if sparse else (values != 0).sum(axis=0)
    used, n_rows = team.total(used), int(team.total(sample.shape[0]))
    no_centre = np.empty(0, np.float32)
    if used.sum() <= n_rows * n_columns / 2 and n_columns > 2:
        if not team.total(int(((values < 0) | (values != np.rint(values))).any())):
            return no_centre, (np.log((1 + n_rows) / (1 + used)) + 1).astype(np.float32)
        size = team.total(np.square(values, dtype=np.float64).sum()) / max(used.sum(), 1)
        return no_centre, np.full(n_columns, 1 / np.sqrt(size or 1), np.float32)

    dense = (sample.toarray() if sparse else sample).astype(np.float64)
    dense = dense[np.nan_to_num(dense).any(axis=1)] if n_columns > 2 else dense
    counts = np.maximum(team.total((~np.isnan(dense)).sum(axis=0)), 1)
    centre = team.total(np.nansum(dense, axis=0)) / counts
    deviation = np.sqrt(team.total(np.nansum(np.square(dense - centre), axis=0)) / counts)
    varies = deviation > 1e-6 * np.abs(centre)
    if varies.any() and (sparse or deviation.max() < UNLIKE_UNITS * deviation[varies].min()):
        deviation[:] = deviation.max()
    return centre.astype(np.float32), (varies / np.where(varies, deviation, 1)).astype(np.float32)
