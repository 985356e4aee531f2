import numpy as np
import pytest

import coterie
from coterie.generate import planted, planted_features


@pytest.fixture
def triangles():
    return coterie.detect([tuple(pair) for pair in ("ab", "bc", "ac", "de", "ef", "df", "cd")])


class Arriving:
    """Four planted communities, of which the first 200 nodes are there and 40 are to come."""

    def __init__(self):
        self.graph, self.truth = planted(240, 4, degree=12, mixing=0.15)
        self.features = planted_features(self.truth, 12, noise=0.7)
        self.new = np.arange(200, 240)
        edges = np.column_stack(self.graph.nonzero())
        self.edges = edges[(edges[:, 0] >= 200) & (edges[:, 0] > edges[:, 1])]

    def fit(self, with_features=True, **options):
        features = self.features[:200] if with_features else None
        return coterie.detect(self.graph[:200, :200], features=features, **options)


@pytest.fixture(scope="session")
def arriving():
    return Arriving()
