"""`coterie assign MODEL -`: one JSON line in, one JSON line out."""

import json
from collections.abc import Iterable
from typing import Any

import numpy as np

from coterie.errors import InputError
from coterie.result import Result

KEYS = ("node", "neighbours", "layers", "features", "attributes")
SPELLINGS = {"id": "node", "neighbors": "neighbours"}


def answer_lines(found: Result, lines: Iterable[bytes], inference: str) -> None:
    found.assign(inference=inference)  # a wrong `inference` is the command's fault, not a line's
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            answer = _answer(found, json.loads(line), inference)
        except (
            ValueError,
            RecursionError,
            OverflowError,
        ) as error:  # InputError and bad JSON among them
            answer = {"line": number, "error": str(error)}
        print(json.dumps(answer), flush=True)


def _answer(found: Result, request: Any, inference: str) -> dict[str, Any]:
    if isinstance(request, dict):
        request = {SPELLINGS.get(key, key): value for key, value in request.items()}
    if not isinstance(request, dict) or "node" not in request or not set(request) <= set(KEYS):
        raise InputError(f'a line must be an object with "node", and any of {", ".join(KEYS[1:])}')
    node = _node_id(request["node"])
    edges = _links(node, request.get("neighbours", []))
    for name, neighbours in _object(request, "layers").items():
        edges += [(*link, name) for link in _links(node, neighbours)]
    nodes: Any = [node]
    if attributes := _object(request, "attributes"):
        nodes = _described(node, attributes)
    features = request.get("features")
    if features is not None:
        if not isinstance(features, list) or not all(
            value is None or isinstance(value, int | float) for value in features
        ):
            raise InputError('"features" must be a list of numbers')
        features = np.array([features], np.float64)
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


def _described(node: Any, attributes: dict[str, Any]) -> Any:
    import polars as pl

    from coterie.network.ids import as_id_array
    from coterie.network.raw import NodeList

    if any(isinstance(value, dict) for value in attributes.values()):
        raise InputError("an attribute must be text, a number, or a list of numbers")
    return NodeList(
        as_id_array([node]),
        pl.DataFrame({name: [value] for name, value in attributes.items()}, strict=False),
    )
