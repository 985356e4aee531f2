"""The facts of a result: what was read, what ran, what it found, and whether to believe it."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from functools import cached_property
from typing import Any

import numpy as np

from coterie.errors import InputError
from coterie.network.network import Network
from coterie.partition import scores
from coterie.partition.model import Model
from coterie.report import wording
from coterie.report.chance import Chance, chance_test
from coterie.report.communities import Communities
from coterie.report.explanation import Community

SHOWN = 5  # communities that the short forms explain
_ON_DEMAND = ("better_than_chance", "chance_modularity", "mean_confidence", "communities")


class Summary:
    """Prints as a short text. Each fact is an attribute, and a key here and in `to_dict()`."""

    def __init__(self, model: Model, truth: str | None = None) -> None:
        self.model, self.ranked = model, Communities(model)
        self._by_layer = scores.layer_modularities(model.network.links, model.fit.labels)
        self._facts = {
            **_what_was_read(model, truth),
            **self._what_was_found(),
            **({} if truth is None else agreement(model.network, model.fit.labels, truth)),
            "notices": list(model.notices),
        }

    def _what_was_found(self) -> dict[str, Any]:
        model, fit, by_layer = self.model, self.model.fit, self._by_layer
        names, linked = model.network.layer_names, by_layer[~np.isnan(by_layer)]
        weights = np.ones(len(names)) if fit.layer_weights is None else fit.layer_weights
        return {
            "method": model.method,
            "seed": model.options.get("seed", 0),
            "resolution": fit.resolution,
            "k": self.ranked.k,
            "modularity": float(linked.mean()) if len(linked) else math.nan,
            "n_without_evidence": len(fit.evidence) - int(np.count_nonzero(fit.evidence)),
            "n_alone": self.ranked.k - len(self.ranked.ids),
            "n_unassigned": self.ranked.n_unassigned,
            "feature_weight": fit.feature_weight,
            "layer_weights": dict(zip(names, (weights / weights.sum()).tolist(), strict=False)),
            "layer_modularity": dict(zip(names, by_layer.tolist(), strict=False)),
            "front": _front(model),
            "changes": _changes(model),
            "details": fit.details,
        }

    @cached_property
    def _chance(self) -> Chance:
        return chance_test(self.model, self._by_layer)

    @property
    def better_than_chance(self) -> bool | None:
        """Whether the links hold more structure than rewired ones do. None without links."""
        return self._chance.better

    @property
    def chance_modularity(self) -> float | None:
        """What rewired networks reach. None where the answer was clear without them."""
        return self._chance.modularity

    @cached_property
    def mean_confidence(self) -> float:
        from coterie.leiden.confidence import confidence_of

        placed = self.model.fit.evidence & (self.model.fit.labels >= 0)
        return float(confidence_of(self.model)[placed].mean()) if placed.any() else math.nan

    @cached_property
    def communities(self) -> list[Community]:
        """Every community from the largest down, but for nodes alone for want of evidence."""
        return self.ranked.explain()

    @cached_property
    def largest(self) -> list[Community]:
        return self.ranked.explain(SHOWN)

    def keys(self) -> list[str]:
        return [*self._facts, *_ON_DEMAND]

    def __contains__(self, key: object) -> bool:
        return key in self._facts or key in _ON_DEMAND

    def __iter__(self) -> Any:
        return iter(self.keys())

    def __getitem__(self, key: str) -> Any:
        return getattr(self, key) if key in _ON_DEMAND else self._facts[key]

    def __getattr__(self, name: str) -> Any:
        if name in self.__dict__.get("_facts", ()):
            return self._facts[name]
        raise AttributeError(f"a summary has no {name!r}")

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._facts]

    def to_dict(self) -> dict[str, Any]:
        """All facts as strict JSON data, in which NaN has become None."""
        return as_json({key: self[key] for key in self})

    def __repr__(self) -> str:
        return wording.as_text(self)

    def _repr_html_(self) -> str:
        from coterie.report.templates import render

        return render("notebook.html", lines=wording.lines(self), table=wording.table(self))


def summarise(model: Model, truth: str | None = None) -> Summary:
    """`truth` names a column of the node table to score the communities against."""
    return Summary(model, truth)


def as_json(value: Any) -> Any:
    if type(value) in (int, str):
        return value
    if isinstance(value, np.ndarray | np.number | np.bool_):
        value = value.tolist()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, list | tuple):
        return list(map(as_json, value))
    if isinstance(value, Mapping):
        return {str(key): as_json(item) for key, item in value.items()}
    if is_dataclass(value) and type(value).__module__.startswith("coterie."):
        return {field.name: as_json(getattr(value, field.name)) for field in fields(value)}
    return str(value)


def _what_was_read(model: Model, truth: str | None) -> dict[str, Any]:
    network = model.network
    used = [] if model.encoding is None else model.encoding.columns
    accounted = {*used, truth}
    columns = [] if network.columns is None else network.columns.columns
    return {
        "origin": network.origin,
        "n_nodes": network.n_nodes,
        "n_edges": network.n_edges,
        "n_self_loops": network.n_self_loops,
        "n_layers": network.n_layers,
        "total_weight": network.total_weight,
        "n_features": 0 if network.features is None else network.features.shape[1],
        "attributes": used,
        "unused_columns": [name for name in columns if name not in accounted],
    }


def agreement(network: Network, labels: np.ndarray, truth: str) -> dict[str, Any]:
    """Score `labels`, in working order, on the nodes that have a value in the column `truth`."""
    columns = network.columns
    if columns is None:
        raise InputError(f"the truth {truth!r} must be a column of a node table (--nodes)")
    from coterie.network.attribute_values import as_text
    from coterie.network.attributes import check_columns

    check_columns(columns, [truth])
    classes = as_text(columns[truth])
    labelled = classes.is_not_null().to_numpy()
    if not labelled.any():
        raise InputError(f"the column {truth!r} is empty, so there is nothing to score against")
    pair = classes.drop_nulls().rank("dense").to_numpy(), labels[labelled]
    return {
        "truth": truth,
        "n_labelled": len(pair[0]),
        "nmi": scores.nmi(*pair),
        "ari": scores.ari(*pair),
        "accuracy": scores.accuracy(*pair),
    }


def _front(model: Model) -> list[dict[str, Any]]:
    fit = model.fit
    if fit.front is None or fit.front_scores is None:
        return []
    names = fit.details.get("objectives", ["objective 1", "objective 2"])
    return [
        {
            "k": int(np.count_nonzero(np.bincount(member[member >= 0]))),
            "scores": dict(zip(names, objectives.tolist(), strict=True)),
        }
        for member, objectives in zip(fit.front, fit.front_scores, strict=True)
    ]


def _changes(model: Model) -> dict[str, Any] | None:
    changes = model.changes
    if changes is None:
        return None
    kinds = Counter(event.kind for event in changes.events)
    return {
        "n_added": len(changes.added),
        "n_removed": len(changes.removed),
        "n_moved": len(changes.moved),
        **{f"n_{kind}": kinds[kind] for kind in wording.EVENTS},
        "events": [event._asdict() for event in changes.events],
        "drift": changes.drift,
        "refit_advised": changes.refit_advised,
    }
