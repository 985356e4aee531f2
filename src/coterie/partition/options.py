"""What every method is asked for, and what it gives back."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from coterie.errors import InputError
from coterie.network.network import Network


class Bounds(NamedTuple):
    k: int | None = None
    min_size: int | None = None
    max_size: int | None = None


@dataclass(kw_only=True, eq=False)
class Options:
    """The options that all methods share."""

    k: int | None = None
    min_size: int | None = None
    max_size: int | None = None
    layer_weights: Mapping[Any, float] | None = None
    feature_weight: float | None = None
    seed: int = 0

    @property
    def bounds(self) -> Bounds:
        given = self.k, self.min_size, self.max_size
        return Bounds(*(None if value is None else int(value) for value in given))

    def check(self, network: Network) -> None:
        for name in Bounds._fields:
            if getattr(self, name) is not None:
                check_whole(name, getattr(self, name), 1)
        check_whole("seed", self.seed, 0)
        if self.min_size and self.max_size and self.min_size > self.max_size:
            raise InputError(f"min_size={self.min_size} is above max_size={self.max_size}")
        if self.k and self.k > network.n_nodes:
            raise InputError(f"k={self.k} is more than the {network.n_nodes:,} nodes")
        check_share(self.feature_weight, network.features is not None)
        self.given_layer_weights(network)

    def given_layer_weights(self, network: Network) -> np.ndarray | None:
        """`layer_weights` in the order of the network's layers, summing to 1."""
        given, names = self.layer_weights, network.layer_names
        if given is None:
            return None
        if not names:
            raise InputError("layer_weights was given, but the network has no layers")
        if not isinstance(given, Mapping) or set(given) != set(names):
            raise InputError(f"layer_weights must map each of the layers {list(names)} to a weight")
        for name in names:
            check_positive(f"the weight of layer {name!r}", given[name], or_zero=True)
        weights = np.array([given[name] for name in names], dtype=np.float64)
        if not weights.any() or (
            network.links.volumes.any() and not weights @ network.links.volumes
        ):
            raise InputError("layer_weights gives no weight to any layer that has links")
        weights /= weights.max()
        return weights / weights.sum()


# The arrays of `Fit.learned` that have a row for each node.
LEARNED_BY_NODE = ("inputs", "context", "structure", "frozen")


@dataclass(eq=False)
class Fit:
    """A method's answer. Arrays are in the network's working order."""

    labels: np.ndarray  # int64; -1 is unassigned
    evidence: np.ndarray  # whether each node has a link or features that counted
    resolution: float = 1.0  # at which modularity describes these communities
    layer_weights: np.ndarray | None = None
    feature_weight: float | None = None  # the features' share of the evidence
    confidence: np.ndarray | None = None  # None: to be worked out from the links
    embedding: np.ndarray | None = None
    front: np.ndarray | None = None  # members × nodes
    front_scores: np.ndarray | None = None  # members × 2
    details: dict[str, Any] = field(default_factory=dict)  # plain data, for the summary
    learned: dict[str, np.ndarray] = field(default_factory=dict)  # what placing a node needs


def check_whole(name: str, value: Any, least: int) -> None:
    if not isinstance(value, Integral) or isinstance(value, bool) or value < least:
        raise InputError(f"{name} must be a whole number of {least} or more, not {value!r}")


def check_positive(name: str, value: Any, or_zero: bool = False) -> None:
    finite = isinstance(value, Real) and math.isfinite(value)
    if not finite or value < 0 or (value == 0 and not or_zero):
        least = "of 0 or more" if or_zero else "above 0"
        raise InputError(f"{name} must be a number {least}, not {value!r}")


def check_choice(name: str, value: Any, choices: Sequence[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}")


def check_share(feature_weight: Any, has_features: bool) -> None:
    if feature_weight is None:
        return
    if not has_features:
        raise InputError("feature_weight was given, but no features or attributes")
    if not isinstance(feature_weight, Real) or not 0 <= float(feature_weight) <= 1:
        raise InputError(f"feature_weight must be from 0 to 1, not {feature_weight!r}")
