"""Drawing a result with Matplotlib."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from coterie.partition.model import Model
from coterie.report import wording
from coterie.report.atlas import PALETTE, Atlas, atlas_of
from coterie.report.names import display_names, printable
from coterie.report.summary import Summary, summarise

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_NAMED = 80
NUMBERED = 0.055  # the least radius that has room for an id
INK, GREY = "#1d2430", "#7b8594"


def plot(model: Model, ax: Axes | None = None) -> Axes:
    """A disc for each community, with its members and their links if the network is small."""
    if ax is None:
        try:
            from matplotlib import pyplot
        except ImportError as error:
            raise ImportError("plot() needs Matplotlib: pip install 'coterie[plot]'") from error
        ax = pyplot.subplots(figsize=(9, 6.5), layout="constrained")[1]
    summary = summarise(model)
    atlas = atlas_of(summary.ranked)
    if len(atlas.ids):
        _discs(
            ax, atlas.centres, atlas.radii, atlas.colours, 0.13 if atlas.detailed else 1.0, "discs"
        )
        if atlas.detailed:
            _draw_members(ax, atlas, summary)
        else:
            _draw_ties(ax, atlas)
        _number(ax, atlas)
        corner = atlas.radii * (1 + 1j)
        ax.update_datalim(_xy(np.concatenate([atlas.centres - corner, atlas.centres + corner])))
    ax.set_title(_title(atlas, summary), fontsize="medium")
    ax.set_aspect("equal")
    ax.margins(0.04)
    ax.autoscale_view()
    ax.set_axis_off()
    return ax


def _title(atlas: Atlas, summary: Summary) -> str:
    title = f"{wording.communities(summary.k)}, modularity {wording.decimal(summary.modularity)}"
    if hidden := summary.n_nodes - int(atlas.sizes.sum()):
        title += f"\nnot drawn: {hidden:,} lone, unassigned or in the smallest communities"
    return title


def _xy(points: np.ndarray) -> np.ndarray:
    return np.stack([points.real, points.imag], axis=-1)


def _discs(
    ax: Axes, centres: np.ndarray, radii: np.ndarray, colours: np.ndarray, alpha: float, gid: str
) -> None:
    from matplotlib.collections import EllipseCollection

    discs = EllipseCollection(
        2 * radii, 2 * radii, 0, units="xy", offsets=_xy(centres), offset_transform=ax.transData
    )
    fills = np.array(PALETTE)[colours]
    discs.set(facecolor=fills, linewidth=0, alpha=alpha, gid=gid, zorder=2 if alpha == 1 else 0)
    ax.add_collection(discs, autolim=False)


def _lines(
    ax: Axes, first: np.ndarray, second: np.ndarray, widths: np.ndarray, alpha: float
) -> None:
    from matplotlib.collections import LineCollection

    segments = list(_xy(np.stack([first, second], axis=1)))
    lines = LineCollection(segments, linewidths=widths, colors=GREY, alpha=alpha, zorder=1)
    ax.add_collection(lines, autolim=False)


def _draw_ties(ax: Axes, atlas: Atlas) -> None:
    source, target, weight = (column[atlas.ties.drawn] for column in atlas.ties[:3])
    widths = 0.2 + 5 * (weight / weight.max(initial=1e-300)) ** 0.7
    _lines(ax, atlas.centres[source], atlas.centres[target], widths, 0.35)


def _draw_members(ax: Axes, atlas: Atlas, summary: Summary) -> None:
    counts = np.array(list(map(len, atlas.members)))
    nodes, owners = np.concatenate(atlas.members), np.repeat(np.arange(len(counts)), counts)
    points = atlas.centres[owners] + atlas.radii[owners] * np.concatenate(atlas.spots)
    graph = summary.ranked.graph.subgraph(nodes)
    rows = graph.rows()
    first, second = rows[rows < graph.indices], graph.indices[rows < graph.indices]
    widths = np.where(owners[first] == owners[second], 0.8, 0.45)
    alpha = float(np.clip(12 / np.sqrt(len(first) + 1), 0.08, 0.6))
    _lines(ax, points[first], points[second], widths, alpha)
    degrees = np.diff(graph.indptr)
    radii = (atlas.radii / np.sqrt(counts))[owners] * (
        0.2 + 0.16 * np.sqrt(degrees / max(degrees.max(), 1))
    )
    _discs(ax, points, radii, atlas.colours[owners], 1.0, "nodes")
    if len(nodes) <= MOST_NAMED:
        names = display_names(summary.model.network, nodes)
        for name, point in zip(names, points - 1.15j * radii, strict=True):
            label = ax.text(point.real, point.imag, printable(name, 18), ha="center", va="top")
            label.set(fontsize=7, color=INK, parse_math=False)


def _number(ax: Axes, atlas: Atlas) -> None:
    """Colours repeat, and not everyone can tell them apart, so discs carry their ids."""
    from matplotlib.patheffects import withStroke

    spots = atlas.centres + 1j * atlas.radii * atlas.detailed
    for community, spot in zip(atlas.ids[atlas.radii > NUMBERED].tolist(), spots, strict=False):
        label = ax.text(spot.real, spot.imag, str(community), ha="center", va="center")
        halo = withStroke(linewidth=2, foreground="white")
        label.set(fontsize=9, fontweight="bold", color=INK, path_effects=[halo])
