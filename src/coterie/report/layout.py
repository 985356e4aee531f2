"""Placing discs in the plane so that linked ones lie close. Points are complex numbers."""

import numpy as np

from coterie.numeric.graph import Graph, span
from coterie.numeric.jit import kernel, vector_kernel

GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))


def sunflower(count: int) -> np.ndarray:
    """Points spread evenly over the unit disc, from its centre outwards."""
    steps = np.arange(count)
    return np.sqrt((steps + 0.5) / count) * np.exp(1j * GOLDEN_ANGLE * steps)


def force_layout(graph: Graph, masses: np.ndarray, pull: float, steps: int) -> np.ndarray:
    """Springs along the links, against a repulsion that gives each node room for its mass.

    `pull` is the stiffness of a node's springs over that of the gravity which holds everything in
    the unit disc. A step takes time, but no memory, for each pair of nodes.
    """
    masses = (masses / masses.sum()).astype(np.float32)
    weights = graph.entry_weights().astype(np.float64)
    springs = graph._replace(weights=(weights * pull / (weights.sum() or 1)).astype(np.float32))
    start = sunflower(len(masses))
    xs, ys = start.real.astype(np.float32), start.imag.astype(np.float32)
    _relax(springs, masses, xs, ys, steps)
    points = xs.astype(np.float64) + 1j * ys
    points -= masses @ points
    return points * np.exp(-0.5j * np.angle(masses @ points**2))  # the long axis is level


@vector_kernel
def _relax(graph: Graph, masses: np.ndarray, xs: np.ndarray, ys: np.ndarray, steps: int) -> None:
    near = np.float32(0.02 / len(xs))
    for step in range(steps):
        progress = step / steps
        reach = 0.5 * (1 - progress) ** 2 + 0.002
        # Stiffer springs at first draw each cluster together before it takes up its room.
        stiffness = 1 + 8 * max(0.0, 1 - 3 * progress)
        for node in range(len(xs)):
            x, y = xs[node], ys[node]
            push_x = push_y = np.float32(0)
            for other in range(len(xs)):
                across, up = x - xs[other], y - ys[other]
                force = masses[other] / (across * across + up * up + near)
                push_x += force * across
                push_y += force * up
            held = np.float64(masses[node])
            move_x, move_y = held * (push_x - x), held * (push_y - y)
            for entry in span(graph.indptr, node):
                spring = stiffness * graph.weights[entry]
                move_x += spring * (xs[graph.indices[entry]] - x)
                move_y += spring * (ys[graph.indices[entry]] - y)
                held += spring
            shrink = min(0.8 / held, reach / (np.sqrt(move_x**2 + move_y**2) + 1e-30))
            xs[node], ys[node] = x + shrink * move_x, y + shrink * move_y


@kernel
def without_overlap(targets: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """Put each disc in turn on the nearest free spot of a spiral around its target."""
    placed = targets.copy()
    for disc in range(1, len(radii)):
        blocker, turn, distance = 0, 0, 0.0
        while True:
            spot = targets[disc] + distance * np.exp(1j * GOLDEN_ANGLE * turn)
            free = True
            for offset in range(disc):  # the last one in the way is likely to be so again
                other = blocker + offset - disc * (blocker + offset >= disc)
                gap = spot - placed[other]
                if gap.real**2 + gap.imag**2 < (radii[disc] + radii[other]) ** 2:
                    blocker, free = other, False
                    break
            if free:
                placed[disc] = spot
                break
            turn += 1
            distance += radii[disc] * 0.2 / np.sqrt(turn) + distance * 0.004
    return placed
