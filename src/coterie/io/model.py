"""The model file: one safetensors file, whose layout docs/living-networks.md describes."""

import io
import json
import os
import zlib
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from coterie.atomic import replacing
from coterie.errors import InputError
from coterie.network.features import is_sparse
from coterie.network.ids import NodeIds, all_text, as_id_array
from coterie.network.links import Links
from coterie.network.network import Network
from coterie.partition.model import Changes, Event, Model, Move
from coterie.partition.options import LEARNED_BY_NODE, Fit

FORMAT, VERSION = "coterie-model", 1
# These steer the first fit alone, and may hold whole results or the user's paths.
UNSAVED_OPTIONS = ("initial", "frozen", "checkpoint")

Arrays = dict[str, np.ndarray]


def write_model(model: Model, path: str | os.PathLike[str]) -> None:
    arrays = {name: np.ascontiguousarray(array) for name, array in _to_arrays(model).items()}
    header = {"format": FORMAT, "version": str(VERSION), "crc32": _checksum(arrays)}
    with replacing(path) as scratch:
        try:
            save_file(arrays, scratch, header)
        except SafetensorError as error:
            raise OSError(str(error)) from error


def is_model(path: str) -> bool:
    """Whether the file is named as a model, or begins as safetensors files do."""
    if path.endswith(".coterie") or not Path(path).is_file():
        return path.endswith(".coterie")
    with Path(path).open("rb") as stream:
        return stream.read(10)[4:] == b'\0\0\0\0{"'


def read_model(path: str | os.PathLike[str]) -> Model:
    file = Path(path).expanduser()
    if not file.is_file():
        raise InputError(f"{path}: no such file")
    try:
        with safe_open(file, "numpy") as stored:
            header = stored.metadata() or {}
            if header.get("format") != FORMAT:
                raise InputError(f"{path}: this is not a Coterie model")
            if int(header["version"]) > VERSION:
                raise InputError(
                    f"{path}: a newer Coterie saved this model (format {header['version']}; "
                    f"this one reads up to {VERSION}). Upgrade to open it."
                )
            arrays = {name: stored.get_tensor(name) for name in stored.offset_keys()}
        if header["crc32"] != _checksum(arrays):
            raise ValueError("its checksum does not match")
        return _checked(_from_arrays(arrays))
    except InputError:
        raise
    except (SafetensorError, OSError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"{path}: damaged, cut short or not a Coterie model ({error})") from error


def _checksum(arrays: Arrays) -> str:
    crc = 0
    for name, array in sorted(arrays.items()):
        crc = zlib.crc32(f"{name} {array.dtype} {array.shape}".encode(), crc)
        crc = zlib.crc32(array.reshape(-1).view(np.uint8).data, crc)
    return f"{crc:08x}"


def _to_arrays(model: Model) -> Arrays:
    network, fit = model.network, model.fit
    options = model.options | {name: None for name in UNSAVED_OPTIONS if name in model.options}
    if not isinstance(module := options.get("aggregator") or "", str):
        name = getattr(module, "__name__", type(module).__name__)
        raise InputError(f"a model with your own aggregator ({name}) cannot be saved")
    if options["layer_weights"] is not None:
        options["layer_weights"] = [options["layer_weights"][name] for name in network.layer_names]

    arrays = {f"links.{field.name}": getattr(network.links, field.name) for field in fields(Links)}
    arrays |= {f"learned.{name}": array for name, array in fit.learned.items()}
    found = {
        field.name: getattr(fit, field.name) for field in fields(Fit) if field.name != "learned"
    }
    arrays |= {
        f"fit.{name}": found.pop(name)
        for name in list(found)
        if isinstance(found[name], np.ndarray)
    }
    ids = network.ids.values
    if ids.dtype == object:
        ids = ids.tolist() if all_text(ids) else _savable(ids.tolist())
    else:
        arrays["ids"], ids = ids, None
    if network.order is not None:
        arrays["order"] = network.order
    if is_sparse(features := network.features):
        arrays |= {
            f"features.{part}": getattr(features, part) for part in ("data", "indices", "indptr")
        }
    elif features is not None:
        arrays["features"] = features
    if model.encoding is not None and network.columns is not None:
        # Only the columns that count as evidence: the others may be private, and are not needed.
        network.columns.select(model.encoding.columns).write_parquet(table := io.BytesIO())
        arrays["attributes"] = np.frombuffer(table.getvalue(), np.uint8)

    changes = model.changes
    if changes is not None:
        _savable(changes.removed)
    facts = {
        "method": model.method,
        "options": options,
        "fit": found,
        "ids": ids,
        "layer_names": _savable(list(network.layer_names)),
        "n_features": None if features is None else features.shape[1],
        "weighted": bool(network.weighted),
        "canonical": network.canonical,
        "origin": Path(network.origin).name,
        "encoding": None if model.encoding is None else model.encoding.to_dict(),
        "changes": None if changes is None else vars(changes),
        "next_id": model.next_id,
        "upkeep": model.upkeep,
    }
    text = json.dumps(facts, default=lambda number: number.tolist(), separators=(",", ":"))
    return arrays | {"facts": np.frombuffer(text.encode(), np.uint8)}


def _from_arrays(arrays: Arrays) -> Model:
    def group(prefix: str) -> dict[str, Any]:
        return {
            name.removeprefix(prefix): array
            for name, array in arrays.items()
            if name.startswith(prefix)
        }

    facts = json.loads(arrays["facts"].tobytes())
    ids = arrays["ids"] if facts["ids"] is None else as_id_array(_tuples(facts["ids"]))
    features, columns, encoding = arrays.get("features"), None, None
    if sparse := group("features."):
        from scipy.sparse import csr_array

        parts = sparse["data"], sparse["indices"], sparse["indptr"]
        features = csr_array(parts, shape=(len(ids), facts["n_features"]))
        features.check_format()
    if facts["encoding"] is not None:
        import polars as pl

        from coterie.network.attributes import Encoding

        columns, encoding = (
            pl.read_parquet(arrays["attributes"].tobytes()),
            Encoding.from_dict(facts["encoding"]),
        )
    network = Network(
        NodeIds(ids),
        Links(**group("links.")),
        tuple(_tuples(facts["layer_names"])),
        arrays.get("order"),
        features,
        columns,
        weighted=facts["weighted"],
        origin=facts["origin"],
        canonical=facts["canonical"],
    )
    options, changes = facts["options"], facts["changes"]
    if options["layer_weights"] is not None:
        options["layer_weights"] = dict(
            zip(network.layer_names, options["layer_weights"], strict=True)
        )
    if changes is not None:
        changes |= {name: _tuples(changes[name]) for name in ("added", "removed")}
        changes["events"] = [Event(*event) for event in _tuples(changes["events"])]
        changes["moved"] = [Move(*move) for move in _tuples(changes["moved"])]
        changes = Changes(**changes)
    fit = Fit(**facts["fit"], **group("fit."), learned=group("learned."))
    return Model(
        network,
        fit,
        facts["method"],
        options,
        encoding,
        (),
        changes,
        facts["next_id"],
        facts["upkeep"],
    )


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


def _savable(ids: list[Any]) -> list[Any]:
    for node in ids:
        if type(node) is tuple:
            _savable(list(node))
        elif node is not None and type(node) not in (str, int, float, bool):
            raise InputError(
                f"the id {node!r}, of type {type(node).__name__}, cannot be saved. "
                "A model holds text, numbers, and tuples of those."
            )
    return ids


def _tuples(items: list[Any]) -> list[Any]:
    """JSON gives back lists where tuples were saved."""
    return [tuple(_tuples(item)) if type(item) is list else item for item in items]
