"""The confidence of any method's result."""

import numpy as np

from coterie.leiden.likelihood import link_confidence
from coterie.leiden.objective import links_objective
from coterie.partition.labels import each_unassigned_alone
from coterie.partition.model import Model


def confidence_of(model: Model) -> np.ndarray:
    """0 to 1 for each node, in working order. It is worked out on first use."""
    fit = model.fit
    if fit.confidence is None:
        objective = links_objective(model.network.links, fit.layer_weights)
        sureness = link_confidence(objective, each_unassigned_alone(fit.labels))
        fit.confidence = np.where(fit.evidence & (fit.labels >= 0), sureness, 0.0)
    return fit.confidence
