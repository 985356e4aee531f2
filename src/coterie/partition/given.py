"""A partition in any of the forms in which users hold one."""

from collections.abc import Set
from typing import Any

import numpy as np

from coterie.errors import InputError
from coterie.network.ids import as_id_array
from coterie.partition.labels import UNASSIGNED


def given_partition(partition: Any) -> tuple[np.ndarray | None, np.ndarray]:
    """The node ids, where the form has them, and integer labels."""
    if hasattr(partition, "nodes") and hasattr(partition, "labels"):
        return partition.nodes, partition.labels
    if hasattr(partition, "items"):
        pairs = list(partition.items())
        return as_id_array(node for node, _ in pairs), _numbered([label for _, label in pairs])
    if isinstance(partition, np.ndarray) and partition.ndim == 1 and partition.dtype.kind in "iu":
        numbers = np.unique(partition, return_inverse=True)[1]
        return None, np.where(partition == UNASSIGNED, UNASSIGNED, numbers)
    items = partition.tolist() if hasattr(partition, "tolist") else list(partition)
    if not items or not all(isinstance(item, Set | list) for item in items):
        return None, _numbered(items)
    nodes = [node for members in items for node in members]
    if len(set(nodes)) < len(nodes):
        raise InputError("the partition has a node in more than one community")
    return as_id_array(nodes), np.repeat(np.arange(len(items)), [len(item) for item in items])


def _numbered(labels: list[Any]) -> np.ndarray:
    number: dict[Any, int] = {UNASSIGNED: UNASSIGNED, None: UNASSIGNED}
    labels = [None if isinstance(label, float) and label != label else label for label in labels]
    return np.array([number.setdefault(label, len(number) - 2) for label in labels], np.int64)
