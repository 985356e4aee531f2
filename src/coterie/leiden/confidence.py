"""The confidence of any method's result."""

import numpy as np

from coterie.leiden.likelihood import link_confidence
from coterie.leiden.objective import links_objective
from coterie.numeric.mixture import Mixture
from coterie.partition.classifier import classifier_of, softmax
from coterie.partition.labels import each_unassigned_alone
from coterie.partition.model import Model

ROWS_AT_ONCE = 1 << 14


def confidence_of(model: Model) -> np.ndarray:
    """0 to 1 for each node, in working order. It is worked out on first use.

    Links and features each give the probability of the node's community, and count as far as they
    were trusted.
    """
    fit = model.fit
    if fit.confidence is not None:
        return fit.confidence
    objective = links_objective(model.network.links, fit.layer_weights)
    sureness = link_confidence(objective, each_unassigned_alone(fit.labels))
    classifier = classifier_of(fit)
    if classifier is not None:
        mixture = Mixture(fit.feature_weight or 0.0)
        described = np.flatnonzero(np.isin(fit.labels, classifier.communities))
        for rows in np.array_split(described, 1 + len(described) // ROWS_AT_ONCE):
            odds = softmax(classifier.logits(fit.learned["context"][rows]))
            own = odds[
                np.arange(len(rows)), np.searchsorted(classifier.communities, fit.labels[rows])
            ]
            by_links = mixture.link_trust * objective.mass[rows].any(axis=1)
            sureness[rows] = (by_links * sureness[rows] + mixture.feature_trust * own) / (
                by_links + mixture.feature_trust
            )
    fit.confidence = np.where(fit.evidence & (fit.labels >= 0), sureness.clip(0, 1), 0.0)
    return fit.confidence
