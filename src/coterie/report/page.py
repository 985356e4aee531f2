"""The HTML report: one file that needs nothing else, and no network."""

import os
from pathlib import PurePath
from typing import Any

import numpy as np

from coterie.atomic import replacing
from coterie.leiden.confidence import confidence_of
from coterie.network.ids import as_id_array
from coterie.partition.model import Event, Model
from coterie.partition.scores import ari
from coterie.report import wording
from coterie.report.atlas import atlas_of
from coterie.report.names import LONGEST, display_names, printable
from coterie.report.payload import packed_payload
from coterie.report.summary import Summary, summarise
from coterie.report.templates import render

MOST_ROWS = 200  # of each table
UNCERTAIN = 50


def write_report(model: Model, path: str | os.PathLike[str]) -> None:
    with replacing(path) as scratch:
        scratch.write_text(report_html(model), encoding="utf-8")


def report_html(model: Model) -> str:
    summary = summarise(model)
    atlas = atlas_of(summary.ranked)

    def shareable(text: str) -> str:
        """A page is passed on, so it names the file without the folders above it."""
        return printable(text.replace(summary.origin, title), 1000)

    title = PurePath(summary.origin).name or summary.origin
    return render(
        "page.html",
        title=printable(title),
        summary=summary,
        lines=[(heading, shareable(text)) for heading, text in wording.lines(summary)],
        notices=list(map(shareable, summary.notices[:MOST_ROWS])),
        off_map=len(summary.ranked.ids) - len(atlas.ids),
        uncertain=_least_certain(summary),
        layers=_layers(summary),
        front=_front(summary),
        changes=_changes(model),
        payload=packed_payload(summary, atlas),
    )


def _least_certain(summary: Summary) -> list[dict[str, Any]]:
    model, graph = summary.model, summary.ranked.graph
    labels, confidence = model.fit.labels, confidence_of(model)
    placed = np.flatnonzero(model.fit.evidence & (labels >= 0))
    nodes = placed[np.argsort(confidence[placed], kind="stable")[:UNCERTAIN]]
    rows = []
    for node, name in zip(nodes.tolist(), display_names(model.network, nodes), strict=True):
        entries = slice(graph.indptr[node], graph.indptr[node + 1])
        around = labels[graph.indices[entries]]
        weights = graph.weights[entries] if len(graph.weights) else np.ones(len(around))
        others = (around != labels[node]) & (around >= 0)
        rivals, rival_of = np.unique(around[others], return_inverse=True)
        pulls = np.bincount(rival_of, weights[others])
        rows.append(
            {
                "id": printable(model.network.ids.values[node], LONGEST),
                "name": name,
                "community": labels[node],
                "confidence": confidence[node],
                "own": weights[around == labels[node]].sum() / (weights.sum() or np.nan),
                "rival": rivals[pulls.argmax()] if len(rivals) else None,
                "pull": pulls.max() / weights.sum() if len(rivals) else None,
            }
        )
    return rows


def _layers(summary: Summary) -> list[dict[str, Any]]:
    if summary.n_layers < 2:
        return []
    edges = summary.model.network.links.tally[0].tolist()
    columns = summary.layer_weights.items(), summary.layer_modularity.values(), edges
    rows = [
        {"name": printable(name, LONGEST), "weight": weight, "modularity": score, "edges": count}
        for (name, weight), score, count in zip(*columns, strict=True)
    ]
    return sorted(rows, key=lambda row: -row["weight"])[:MOST_ROWS]


def _front(summary: Summary) -> dict[str, Any] | None:
    """The members as points from 0 to 1, with the one nearest to the answer marked."""
    fit = summary.model.fit
    if fit.front is None or fit.front_scores is None or not len(fit.front):
        return None
    scores = np.nan_to_num(fit.front_scores)
    low, high = scores.min(axis=0), scores.max(axis=0)
    spots = np.where(high > low, (scores - low) / np.where(high > low, high - low, 1), 0.5)
    some = slice(None, None, 1 + len(fit.labels) // 20_000)
    nearest = np.argmax([ari(member[some], fit.labels[some]) for member in fit.front])
    points = [
        {"x": x, "y": y, "k": member["k"], "scores": own.tolist(), "nearest": place == nearest}
        for place, ((x, y), own, member) in enumerate(
            zip(spots, scores, summary.front, strict=True)
        )
    ]
    return {
        "names": [printable(name) for name in summary.front[0]["scores"]],
        "ticks": np.linspace(low, high, 3).tolist(),
        "points": sorted(points, key=lambda point: point["x"]),
    }


def _changes(model: Model) -> dict[str, Any] | None:
    changes, network = model.changes, model.network
    if changes is None:
        return None

    def named(ids: list[Any]) -> list[dict[str, str]]:
        nodes = network.ids.find(as_id_array(ids))
        names = display_names(network, np.maximum(nodes, 0))
        shown = [printable(node, LONGEST) for node in ids]
        rows = zip(shown, names, nodes >= 0, strict=True)
        return [{"id": node, "name": name if known else node} for node, name, known in rows]

    moved = changes.moved[:MOST_ROWS]
    return {
        "events": [(event, _happening(event)) for event in changes.events[:MOST_ROWS]],
        "moved": list(zip(named([move.node for move in moved]), moved, strict=True)),
        "added": named(changes.added[:MOST_ROWS]),
        "removed": [printable(node, LONGEST) for node in changes.removed[:MOST_ROWS]],
    }


def _happening(event: Event) -> str:
    others = wording.listing(event.others, 12)
    return {
        "born": "is new",
        "split": f"split, and gave rise to {others}",
        "merged": f"took in {others}",
        "ended": "ended",
    }[event.kind]
