"""A model as named arrays, one of which holds everything else as JSON."""

import io
import json
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from coterie.errors import InputError
from coterie.network.features import is_sparse
from coterie.network.ids import NodeIds, all_text, as_id_array
from coterie.network.links import Links
from coterie.network.network import Network
from coterie.partition.model import Changes, Event, Model, Move
from coterie.partition.options import LEARNED_BY_NODE, Fit

# These steer the first fit alone, and may hold whole results or the user's paths.
UNSAVED_OPTIONS = ("initial", "frozen", "checkpoint")
CSR_PARTS = ("data", "indices", "indptr")

Arrays = dict[str, np.ndarray]


def to_arrays(model: Model) -> Arrays:
    arrays, facts = _network_parts(model.network)
    found = {field.name: getattr(model.fit, field.name) for field in fields(Fit)}
    arrays |= {f"learned.{name}": array for name, array in found.pop("learned").items()}
    for name in [name for name, value in found.items() if isinstance(value, np.ndarray)]:
        arrays[f"fit.{name}"] = found.pop(name)
    if model.encoding is not None and model.network.columns is not None:
        # Only the columns that count as evidence: the others may be private, and are not needed.
        arrays["attributes"] = _parquet(model.network.columns.select(model.encoding.columns))
    if model.changes is not None:
        _savable(model.changes.removed)
    facts |= {
        "method": model.method,
        "options": _plain_options(model),
        "fit": found,
        "encoding": None if model.encoding is None else model.encoding.to_dict(),
        "changes": None if model.changes is None else vars(model.changes),
        "next_id": model.next_id,
        "upkeep": model.upkeep,
    }
    text = json.dumps(facts, default=_plain, separators=(",", ":"))
    return arrays | {"facts": np.frombuffer(text.encode(), np.uint8)}


def from_arrays(arrays: Arrays) -> Model:
    facts = json.loads(arrays["facts"].tobytes())
    network, options, encoding = _network_from(arrays, facts), facts["options"], None
    if facts["encoding"] is not None:
        from coterie.network.attributes import Encoding

        encoding = Encoding.from_dict(facts["encoding"])
    if (weights := options["layer_weights"]) is not None:
        options["layer_weights"] = dict(zip(network.layer_names, weights, strict=True))
    fit = Fit(**facts["fit"], **_group(arrays, "fit."), learned=_group(arrays, "learned."))
    changes = None if facts["changes"] is None else _changes_from(facts["changes"])
    history = {"changes": changes, "next_id": facts["next_id"], "upkeep": facts["upkeep"]}
    return _checked(Model(network, fit, facts["method"], options, encoding, **history))


def _network_parts(network: Network) -> tuple[Arrays, dict[str, Any]]:
    arrays = {f"links.{field.name}": getattr(network.links, field.name) for field in fields(Links)}
    ids, features, listed = network.ids.values, network.features, None
    if ids.dtype == object:
        listed = ids.tolist() if all_text(ids) else _savable(ids.tolist())
    else:
        arrays["ids"] = ids
    if network.order is not None:
        arrays["order"] = network.order
    if is_sparse(features):
        arrays |= {f"features.{part}": getattr(features, part) for part in CSR_PARTS}
    elif features is not None:
        arrays["features"] = features
    return arrays, {
        "ids": listed,
        "layer_names": _savable(list(network.layer_names), "layer name"),
        "n_features": None if features is None else features.shape[1],
        "weighted": bool(network.weighted),
        "canonical": network.canonical,
        "origin": Path(network.origin).name,
    }


def _network_from(arrays: Arrays, facts: dict[str, Any]) -> Network:
    ids = arrays["ids"] if facts["ids"] is None else as_id_array(_tuples(facts["ids"]))
    features: Any = arrays.get("features")
    columns = None
    if "features.data" in arrays:
        from scipy.sparse import csr_array

        parts = tuple(arrays[f"features.{part}"] for part in CSR_PARTS)
        features = csr_array(parts, shape=(len(ids), facts["n_features"]))
        features.check_format()
    if "attributes" in arrays:
        import polars as pl

        columns = pl.read_parquet(arrays["attributes"].tobytes())
    return Network(
        NodeIds(ids),
        Links(**_group(arrays, "links.")),
        tuple(_tuples(facts["layer_names"])),
        arrays.get("order"),
        features,
        columns,
        weighted=facts["weighted"],
        origin=facts["origin"],
        canonical=facts["canonical"],
    )


def _changes_from(facts: dict[str, Any]) -> Changes:
    lists: dict[str, Any] = {
        "events": [Event(*event) for event in _tuples(facts["events"])],
        "moved": [Move(*move) for move in _tuples(facts["moved"])],
        "added": _tuples(facts["added"]),
        "removed": _tuples(facts["removed"]),
    }
    return Changes(**facts | lists)


def _plain_options(model: Model) -> dict[str, Any]:
    options = model.options | {name: None for name in UNSAVED_OPTIONS if name in model.options}
    if not isinstance(module := options.get("aggregator"), str | None):
        name = getattr(module, "__name__", type(module).__name__)
        raise InputError(f"a model with your own aggregator ({name}) cannot be saved")
    if (weights := options["layer_weights"]) is not None:  # JSON's keys are text, and names vary
        options["layer_weights"] = [weights[name] for name in model.network.layer_names]
    return options


def _parquet(table: Any) -> np.ndarray:
    for column in table:
        if column.dtype.is_object():
            raise InputError(f"the attribute {column.name!r} holds objects that cannot be saved")
    table.write_parquet(file := io.BytesIO())
    return np.frombuffer(file.getvalue(), np.uint8)


def _plain(value: Any) -> Any:
    if not isinstance(value, np.generic | np.ndarray):
        raise InputError(f"the setting {value!r}, of type {type(value).__name__}, cannot be saved")
    return value.tolist()


def _group(arrays: Arrays, prefix: str) -> dict[str, Any]:
    return {name[len(prefix) :]: array for name, array in arrays.items() if name.startswith(prefix)}


def _checked(model: Model) -> Model:
    """Kernels trust their indices, so a file must not bring any that point outside."""
    links, fit, n_nodes = model.network.links, model.fit, model.network.n_nodes
    by_node = [fit.labels, fit.evidence, fit.embedding, *map(fit.learned.get, LEARNED_BY_NODE)]
    if not (
        links.n_nodes == n_nodes
        and all(rows is None or len(rows) == n_nodes for rows in by_node)
        and (links.indices.dtype, links.layers.dtype) == (np.uint32, np.uint32)
        and links.indptr[0] == 0
        and (np.diff(links.indptr) >= 0).all()
        and {len(links.indices), len(links.weights), len(links.layers)} <= {0, links.indptr[-1]}
        and len(links.indices) == links.indptr[-1]
        and links.indices.max(initial=0) < n_nodes
        and links.layers.max(initial=0) < links.n_layers
        and -1 <= fit.labels.min() <= fit.labels.max() < model.next_id < 2**31
    ):
        raise ValueError("its parts do not fit together")
    return model


def _savable(ids: list[Any], what: str = "id") -> list[Any]:
    for node in ids:
        if type(node) is tuple:
            _savable(list(node), what)
        elif node is not None and type(node) not in (str, int, float, bool):
            raise InputError(
                f"the {what} {node!r}, of type {type(node).__name__}, cannot be saved. "
                "A model holds text, numbers, and tuples of those."
            )
    return ids


def _tuples(items: list[Any]) -> list[Any]:
    """JSON gives back lists where tuples were saved."""
    return [tuple(_tuples(item)) if type(item) is list else item for item in items]
