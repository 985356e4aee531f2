"""A partition in any of the forms in which users hold one."""

from collections.abc import Iterable, Set
from typing import Any

import numpy as np

from coterie.errors import InputError
from coterie.network.ids import as_id_array
from coterie.partition.labels import UNASSIGNED


def given_partition(partition: Any) -> tuple[np.ndarray | None, np.ndarray]:
    """The node ids, where the form has them, and integer labels."""
    if hasattr(partition, "nodes") and hasattr(partition, "labels"):
        return partition.nodes, partition.labels
    is_table = len(getattr(partition, "shape", [0])) != 1
    if is_table or isinstance(partition, str) or not isinstance(partition, Iterable):
        raise InputError(
            "a partition must be a result, a mapping from node to community, a list of sets of "
            f"nodes, or one label for each node, not this {type(partition).__name__}"
        )
    if hasattr(partition, "items"):
        pairs = list(partition.items())
        return as_id_array(node for node, _ in pairs), _numbered([label for _, label in pairs])
    if isinstance(partition, np.ndarray) and partition.dtype.kind in "iu":
        numbers = np.unique(partition, return_inverse=True)[1]
        return None, np.where(partition == UNASSIGNED, UNASSIGNED, numbers)
    items = partition.tolist() if hasattr(partition, "tolist") else list(partition)
    if not items or not all(isinstance(item, Set | list | np.ndarray) for item in items):
        return None, _numbered(items)
    nodes = [node for members in items for node in members]
    if len(set(nodes)) < len(nodes):
        raise InputError("the partition has a node in more than one community")
    return as_id_array(nodes), np.repeat(np.arange(len(items)), [len(item) for item in items])


def _numbered(labels: list[Any]) -> np.ndarray:
    try:
        distinct = dict.fromkeys(labels)
    except TypeError:
        raise InputError("the partition must give each node one label, not a list") from None
    number = {
        label: UNASSIGNED if _means_unassigned(label) else position
        for position, label in enumerate(distinct)
    }
    return np.array([number[label] for label in labels], np.int64)


def _means_unassigned(label: Any) -> bool:
    try:
        return bool(label is None or label != label or label == UNASSIGNED)
    except TypeError:  # pandas' NA is neither equal nor unequal
        return True
