"""Models that earlier releases saved must still open. Never save one of them again.

Running this file adds the models that are missing from the folder, with their answers.
"""

import json
from pathlib import Path

import numpy as np
import pytest

import coterie
from coterie.io.model import VERSION

FOLDER = Path(__file__).parent / "models"
NAMES = ["leiden", "gaer", "gaer-paper", "moea-cpi"]


def questions(found):
    """A new node beside each planted group, and one with nothing."""
    layer = found.network.layer_names[:1]
    edges = [(f"new{g}", f"n{g + 3 * i}", 1.0, *layer) for g in range(3) for i in (1, 2, 3)]
    given = {"nodes": ["new0", "new1", "new2", "lone"]}
    if found.network.features is not None:
        given["features"] = np.eye(4, 6) * [[1], [1], [1], [0]]
    return edges, given


def answers(found):
    edges, given = questions(found)
    ways = ["auto", "apam1"] if "structure" in found.model.fit.learned else ["auto"]
    later = found.update(edges, **given)
    return {
        "method": found.method,
        "labels": dict(zip(found.nodes.tolist(), found.labels.tolist(), strict=True)),
        "modularity": round(found.modularity, 9),
        "links": [found.network.n_edges, round(found.network.total_weight, 9)],
        "front": len(found.front),
        "embedding": None if found.embedding is None else list(found.embedding.shape),
        "added": None if found.changes is None else found.changes.added,
        "assigned": {w: found.assign(edges, **given, inference=w).labels.tolist() for w in ways},
        "updated": [later[node] for node in given["nodes"]],
    }


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_a_saved_model_opens_whole_and_answers_as_recorded(name, version):
    path = FOLDER / f"{name}-{version}.coterie"
    found = coterie.load(path)
    assert answers(found) == json.loads(path.with_suffix(".json").read_text())
    assert ((found.confidence > 0) & (found.confidence <= 1)).all()
    assert found.method in str(found.summary()).lower()


def fitted(name):
    import polars as pl
    from scipy.sparse import csr_array

    rng, nodes = np.random.default_rng(0), [f"n{number}" for number in range(24)]

    def edges():
        pairs = [(u, v) for u in range(24) for v in range(u)]
        linked = [(u, v) for u, v in pairs if rng.random() < (0.03 if (u - v) % 3 else 0.8)]
        return [(nodes[u], nodes[v], int(rng.integers(1, 3))) for u, v in linked]

    features = np.eye(6)[np.arange(24) % 3] + rng.integers(2, size=(24, 6)) / 8
    if name == "leiden":
        return coterie.detect(edges()).update([("late", "n0"), ("late", "n3")])
    if name == "moea-cpi":
        return coterie.detect({"work": edges(), "lunch": edges()})
    if name == "gaer":
        table = pl.DataFrame({"id": nodes, "team": list("xyz") * 8, "age": [20, 40, 61] * 8})
        return coterie.detect(edges(), nodes=table, features=features, attributes="all", k=3)
    method = coterie.GAER(k=3, recipe="paper", aggregator="pool", hidden=(8,), dimensions=3)
    return coterie.detect(edges(), nodes=nodes, features=csr_array(features), method=method)


if __name__ == "__main__":
    for name in NAMES:
        if not (path := FOLDER / f"{name}-{VERSION}.coterie").exists():
            (found := fitted(name)).save(path)
            path.with_suffix(".json").write_text(json.dumps(answers(found)) + "\n")
