"""Reading communities off features: a ridge regression from a node's own features to its community.

Smoothing is linear, so applying the regression to a node's context (its smoothed features) is the
same as predicting for every node and letting the predictions spread along the links.
"""

from typing import NamedTuple

import numpy as np

from coterie.partition.options import Fit

RIDGE = 0.05
TEMPERATURE = 0.25  # of the softmax, in deviations of the scores
FITTED_ROWS = 30_000
MOST_CLASSES = 256  # only the largest communities are described, which keeps the cost linear


class Classifier(NamedTuple):
    weights: np.ndarray  # d × classes
    bias: np.ndarray
    communities: np.ndarray  # the id of each class

    def logits(self, context: np.ndarray) -> np.ndarray:
        return context @ self.weights + self.bias


def softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def fit_classifier(
    inputs: np.ndarray, context: np.ndarray, labels: np.ndarray, rounds: int = 1
) -> Classifier:
    """Fit to `labels`. Further `rounds` refit to its own soft predictions, which sharpens them."""
    sizes = np.bincount(labels[labels >= 0])
    communities = np.sort(
        np.argsort(-sizes, kind="stable")[: min(np.count_nonzero(sizes), MOST_CLASSES)]
    )
    rows = np.flatnonzero(np.isin(labels, communities))
    if len(rows) > FITTED_ROWS:
        rows = np.sort(np.random.default_rng(0).choice(rows, FITTED_ROWS, replace=False))
    inputs, context = inputs[rows], context[rows]
    inputs -= inputs.mean(axis=0)
    centre = context.mean(axis=0)
    context -= centre
    gram = (inputs.T @ inputs).astype(np.float64)
    gram += (RIDGE * gram.trace() / len(gram) + 1e-9) * np.eye(len(gram))
    inverse = np.linalg.inv(gram).astype(np.float32)
    memberships = (labels[rows, None] == communities).astype(np.float32)
    for _ in range(rounds):
        weights = inverse @ (inputs.T @ memberships)
        scores = context @ weights
        sharpness = 1 / (TEMPERATURE * (scores.std() or 1))
        memberships = softmax(scores * sharpness)
    weights *= sharpness
    return Classifier(weights, -centre @ weights, communities)


def classifier_of(fit: Fit) -> Classifier | None:
    """The classifier of a result in which features counted."""
    labels = np.where(fit.evidence, fit.labels, -1)
    if not fit.feature_weight or labels.max() < 0:
        return None
    return fit_classifier(fit.learned["inputs"], fit.learned["context"], labels)
