"""`coterie assign MODEL -`: one JSON line in, one JSON line out."""

import json
from collections.abc import Iterable
from typing import Any

import numpy as np

from coterie.errors import InputError
from coterie.network.ids import as_id_array
from coterie.network.raw import NodeList
from coterie.result import Result

KEYS = ("node", "neighbours", "layers", "features", "attributes")
SPELLINGS = {"id": "node", "neighbors": "neighbours"}


def answer_lines(found: Result, lines: Iterable[bytes], inference: str) -> None:
    found.assign(inference=inference)  # a wrong `inference` is the command's fault, not a line's
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            answer = _answer(found, _request(line), inference)
        except (ValueError, OverflowError) as error:  # InputError among them
            answer = {"line": number, "error": str(error)}
        print(json.dumps(answer), flush=True)


def _request(line: bytes) -> dict[str, Any]:
    """The line's keys in our spelling, without those that are null."""
    try:
        given = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise InputError(f"the line is not JSON: {error}") from error
    if not isinstance(given, dict) or given.keys().isdisjoint(["node", "id"]):
        raise InputError('a line must be an object with "node"')
    request: dict[Any, Any] = {SPELLINGS.get(key, key): value for key, value in given.items()}
    if unknown := [key for key in request if key not in KEYS]:
        raise InputError(f"unknown key {unknown[0]!r}. A line may have {', '.join(KEYS)}.")
    return {key: value for key, value in request.items() if value is not None or key == "node"}


def _answer(found: Result, request: dict[str, Any], inference: str) -> dict[str, Any]:
    node = _node_id(request["node"])
    edges = _links(node, request.get("neighbours", []))
    for name, neighbours in _object(request, "layers").items():
        edges += [(*link, name) for link in _links(node, neighbours)]
    attributes = _object(request, "attributes")
    nodes = NodeList(as_id_array([node]), _table(attributes) if attributes else None)
    features = _row(request["features"]) if "features" in request else None
    placed = found.assign(edges, nodes=nodes, features=features, inference=inference)
    answer = {
        "node": node,
        "community": placed[node],
        "confidence": round(float(placed.confidence[0]), 4),
    }
    return answer | ({"reason": placed.reasons[node]} if node in placed.reasons else {})


def _node_id(value: Any) -> str | int:
    if type(value) not in (str, int):
        raise InputError(f"an id must be text or a whole number, not {json.dumps(value)}")
    return value


def _object(request: dict[str, Any], key: str) -> dict[str, Any]:
    if not isinstance(value := request.get(key, {}), dict):
        raise InputError(f'"{key}" must be an object')
    return value


def _links(node: Any, neighbours: Any) -> list[tuple[Any, ...]]:
    """From a list of ids or of [id, weight], or an object from id to weight."""
    if isinstance(neighbours, dict):
        neighbours = [list(item) for item in neighbours.items()]
    if not isinstance(neighbours, list):
        raise InputError("neighbours must be a list of ids, or an object from id to weight")
    pairs = [item if isinstance(item, list) else [item, 1] for item in neighbours]
    if not all(len(pair) == 2 and type(pair[1]) in (int, float) for pair in pairs):
        raise InputError("a neighbour must be an id, or [id, weight]")
    return [(node, _node_id(other), weight) for other, weight in pairs]


def _row(values: Any) -> np.ndarray:
    if not isinstance(values, list) or not all(isinstance(v, int | float | None) for v in values):
        raise InputError('"features" must be a list of numbers')
    return np.array([values], np.float64)


def _table(attributes: dict[str, Any]) -> Any:
    import polars as pl

    for name, value in attributes.items():
        items = value if isinstance(value, list) else [value]
        if any(isinstance(item, dict | list) for item in items):
            raise InputError(f"the attribute {name!r} must be text, a number, or a list of those")
    return pl.DataFrame({name: [value] for name, value in attributes.items()}, strict=False)
