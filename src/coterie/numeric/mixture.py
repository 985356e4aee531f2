"""What one feature weight means: at 0 only links count, at 1 only features, at ½ both in full."""

from typing import NamedTuple

NEIGHBOUR_SHARE = 0.1  # of the links' weight, when both count in full
REACH = 0.8  # how much of a node's context comes from its neighbours


class Mixture(NamedTuple):
    weight: float

    @property
    def feature_trust(self) -> float:
        return min(1.0, 2 * self.weight)

    @property
    def link_trust(self) -> float:
        return min(1.0, 2 - 2 * self.weight)

    @property
    def reach(self) -> float:
        return REACH * self.link_trust

    @property
    def similarity_share(self) -> float:
        """The share of all weight that goes to the layer of nearest neighbours by features."""
        similar = NEIGHBOUR_SHARE * self.feature_trust**2
        return similar / (similar + self.link_trust) if similar > 0.01 else 0.0
