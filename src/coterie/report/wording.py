"""A summary in words. The terminal, the notebook and the page share them."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from coterie.feedback import count
from coterie.report.names import printable

if TYPE_CHECKING:
    from coterie.report.summary import Summary

EVENTS = ("born", "split", "merged", "ended")
WIDTH, MARGIN = 100, 12


def decimal(value: float, places: int = 3) -> str:
    return "n/a" if math.isnan(value) else f"{round(value, places) + 0.0:.{places}f}"


def listing(items: Sequence[Any], most: int = 6) -> str:
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(printable(item, 60) for item in items[:most]) + more


def communities(number: int) -> str:
    return count(number, "community", "communities")


def lines(summary: Summary) -> list[tuple[str, str]]:
    """A heading and a sentence for each topic that applies."""
    return [(heading, printable(text)) for heading, text in _lines(summary) if text]


def _lines(summary: Summary) -> Iterator[tuple[str, str]]:
    yield "Read", _read(summary)
    yield "Method", _method(summary)
    yield "Found", _found(summary)
    yield "Chance", _chance(summary)
    yield "Apart", _apart(summary)
    yield "Features", _features(summary)
    if summary.unused_columns:
        yield "Unused", f"columns that did not count: {listing(summary.unused_columns, 12)}"
    if summary.n_layers > 1:
        yield "Layers", _layers(summary)
    if "truth" in summary:
        yield "Truth", _truth(summary)
    if summary.changes:
        yield "Update", _update(summary.changes)


def _read(summary: Summary) -> str:
    parts = [count(summary.n_nodes, "node"), count(summary.n_edges, "edge")]
    if summary.total_weight != summary.n_edges:
        weight = summary.total_weight
        spelled = f"{weight:,.0f}" if 1e4 <= weight < 1e15 else f"{weight:,.5g}"
        parts[-1] += f" of total weight {spelled}"
    extras = [(summary.n_self_loops, "self-loop"), (summary.n_features, "feature")]
    extras += [(len(summary.attributes), "attribute"), (len(summary.layer_weights), "layer")]
    parts += [count(number, noun) for number, noun in extras if number]
    return f"{summary.origin}: {', '.join(parts)}"


def _method(summary: Summary) -> str:
    settings = [f"{summary.details['recipe']} recipe"] if "recipe" in summary.details else []
    if summary.resolution != 1:
        settings.append(f"resolution {summary.resolution:.3g}")
    for name in ("k", "min_size", "max_size"):
        if summary.model.options.get(name):
            settings.append(f"{name}={summary.model.options[name]}")
    return ", ".join([summary.method, *settings, f"seed {summary.seed}"])


def _found(summary: Summary) -> str:
    sizes, found = summary.ranked.sizes, communities(summary.k)
    if summary.n_alone:
        found += f" (counting {count(summary.n_alone, 'lone node')})"
    elif len(sizes) > 1:
        span = f"{sizes[-1]:,} to " if sizes[-1] < sizes[0] else ""
        found += f" of {span}{count(int(sizes[0]), 'node')}"
    if math.isnan(summary.modularity):
        return f"{found}; without links, modularity is undefined"
    return f"{found}, modularity {decimal(summary.modularity, 4)}"


def _chance(summary: Summary) -> str:
    if summary.better_than_chance is None:
        return ""
    text = f"the modularity is {'' if summary.better_than_chance else 'no '}better than chance"
    if summary.chance_modularity is not None:
        text += f": rewired at random, the links give about {summary.chance_modularity:.2f}"
    if not summary.better_than_chance and summary.feature_weight:
        text += ". The communities may still be real in the features"
    return text


def _apart(summary: Summary) -> str:
    parts = []
    if summary.n_without_evidence:
        fate = ", each alone in its community" * (summary.n_alone == summary.n_without_evidence)
        parts.append(f"{count(summary.n_without_evidence, 'node')} without evidence{fate}")
    if summary.n_unassigned:
        parts.append(f"{count(summary.n_unassigned, 'node')} unassigned (community -1)")
    return "; ".join(parts)


def _features(summary: Summary) -> str:
    parts = [f"from {listing(summary.attributes)}"] if summary.attributes else []
    if summary.feature_weight is not None:
        weight = summary.feature_weight
        parts.insert(0, f"counted for {weight:.0%} of the evidence, and links for {1 - weight:.0%}")
    return "; ".join(parts)


def _layers(summary: Summary) -> str:
    weights, scores = summary.layer_weights, summary.layer_modularity
    heaviest = sorted(weights, key=lambda name: -weights[name])
    parts = [
        f"{printable(name, 24)} (weight {weights[name]:.2f}, modularity {decimal(scores[name], 2)})"
        for name in heaviest
    ]
    return listing(parts)


def _truth(summary: Summary) -> str:
    caution = ". That column was also evidence" * (summary.truth in summary.attributes)
    return (
        f"NMI {decimal(summary.nmi)}, ARI {decimal(summary.ari)}, accuracy "
        f"{decimal(summary.accuracy)} against {summary.truth!r}, on "
        f"{count(summary.n_labelled, 'labelled node')}{caution}"
    )


def _update(changes: dict[str, Any]) -> str:
    text = (
        f"{count(changes['n_added'], 'node')} added, {changes['n_removed']:,} removed, "
        f"{changes['n_moved']:,} moved"
    )
    events = [f"{changes[f'n_{kind}']:,} {kind}" for kind in EVENTS if changes[f"n_{kind}"]]
    text += f"; communities: {', '.join(events)}" if events else ""
    text += f"; drift {changes['drift']:.1%} since the last full fit"
    return text + ", so a refit is advised" * bool(changes["refit_advised"])


def table(summary: Summary) -> list[tuple[str, str, str, str, str]]:
    """Id, size, conductance, central members and traits of the largest communities."""
    return [
        (
            str(community.id),
            f"{community.size:,}",
            decimal(community.conductance),
            ", ".join(printable(name, 32) for name in community.central_names[:3]),
            "; ".join(map(str, community.traits[:3])),
        )
        for community in summary.largest
    ]


def _wrapped(heading: str, text: str) -> str:
    """Break only between clauses, which keeps a figure with its name and a path whole."""
    rows = [heading.ljust(MARGIN - 1)]
    for clause in re.split(r"(?<=[,;.]) (?![^(]*\))", text):
        if len(rows[-1]) + len(clause) >= WIDTH and len(rows[-1]) >= MARGIN:
            rows.append(" " * (MARGIN - 1))
        rows[-1] += f" {clause}"
    return "\n".join(rows)


def as_text(summary: Summary) -> str:
    text = [_wrapped(heading, line) for heading, line in lines(summary)]
    if rows := table(summary):
        text += ["", f"{'Community':<{MARGIN}}{'Size':<11}{'Conductance':<13}Central members"]
    for community, size, conductance, central, traits in rows:
        text.append(f"{community:<{MARGIN}}{size:<11}{conductance:<13}{central}")
        text += [_wrapped("", traits)] if traits else []
    if (rest := len(summary.ranked.ids) - len(rows)) > 0:
        text.append(f"and {rest:,} more")
    return "\n".join(text)
