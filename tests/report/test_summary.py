import datetime as dt
import json
import pickle
import subprocess
import sys
from dataclasses import replace

import networkx as nx
import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn import metrics

import coterie
from coterie.network.attributes import fit_encoding
from coterie.partition.scores import conductances
from coterie.report.summary import summarise

T = [tuple(pair) for pair in ["ab", "bc", "ac", "cd", "de", "ef", "df"]]


def strict(summary):
    return json.loads(json.dumps(summary.to_dict(), allow_nan=False))


def traits(summary, member):
    label = summary.model.fit.labels[member]
    return next(each.traits for each in summary.communities if each.id == label)


def test_communities_are_explained_as_networkx_would(karate):
    graph, summary = nx.karate_club_graph(), karate.summary()
    expected = nx.community.modularity(graph, karate.communities, weight=None)
    assert summary.modularity == summary["modularity"] == pytest.approx(expected)
    assert (summary.n_nodes, summary.n_edges, summary.k) == (34, 78, len(karate.communities))
    for community, members in zip(summary.communities, karate.communities, strict=True):
        inner = dict(graph.subgraph(members).degree)
        assert community.size == len(members)
        assert community.conductance == pytest.approx(nx.conductance(graph, members))
        assert [inner[node] for node in community.central] == sorted(inner.values())[::-1][:5]


def test_a_summary_is_a_mapping_and_survives_pickling(karate):
    summary = karate.summary()
    assert dict(summary).keys() == strict(summary).keys()
    assert str(pickle.loads(pickle.dumps(summary))) == str(summary)
    with pytest.raises(AttributeError):
        _ = summary.nmi
    with pytest.raises(KeyError):
        summary["nmi"]


def test_truth_is_scored_on_the_labelled_nodes_only():
    nodes = pl.DataFrame({"node": list("abcdef"), "kind": ["x", "x", "y", "y", "y", None]})
    found = coterie.detect(T, nodes=nodes)
    facts, pair = strict(found.summary("kind")), (list("xxyyy"), found.labels[:5])
    assert facts["nmi"] == pytest.approx(metrics.normalized_mutual_info_score(*pair))
    assert facts["ari"] == pytest.approx(metrics.adjusted_rand_score(*pair))
    assert (facts["accuracy"], facts["n_labelled"], facts["unused_columns"]) == (0.8, 5, [])
    with pytest.raises(coterie.InputError, match="no column 'kin'"):
        found.summary("kin")
    with pytest.raises(coterie.InputError, match="node table"):
        coterie.detect(T).summary("kind")


def test_lone_and_unassigned_nodes_are_counted_apart():
    alone = coterie.detect(T, nodes=list("abcdefz")).summary()
    assert (alone.k, alone.n_without_evidence, alone.n_alone, alone.n_unassigned) == (3, 1, 1, 0)
    assert len(alone.communities) == 2 and "1 node without evidence" in str(alone)
    bounded = coterie.detect([*T, ("p", "q")], nodes=list("abcdefpqz"), min_size=3).summary()
    assert (bounded.k, bounded.n_without_evidence, bounded.n_unassigned) == (2, 1, 3)
    assert "3 nodes unassigned" in str(bounded)


def test_without_links_modularity_is_null():
    summary = coterie.detect([(*pair, 0.0) for pair in T]).summary()
    facts = strict(summary)
    assert facts["modularity"] is None and facts["better_than_chance"] is None
    assert facts["notices"] and facts["notices"][-1] not in str(summary)
    assert "undefined" in str(summary)


@pytest.mark.parametrize("unit", [1e300, 1e-300])
def test_the_unit_of_the_weights_changes_nothing(unit):
    facts, plain = (strict(coterie.detect([(*p, w) for p in T]).summary()) for w in (unit, 1.0))
    assert facts | {"total_weight": 7.0} == plain


def test_traits_name_what_sets_a_team_apart_and_nothing_else(staff):
    summary = staff.summary()
    pilots = {trait.label: trait for trait in traits(summary, 100)}
    assert set(pilots) == {"role = pilot", "age high", 'bio: "runway"', 'bio: "cockpit"'}
    assert str(pilots["role = pilot"]) == "role = pilot (100%, overall 33%)"
    ages = staff.network.columns["age"]
    assert (pilots["age high"].inside, pilots["age high"].overall) == (
        ages[80:].median(),
        ages.median(),
    )
    assert summary.unused_columns == ["name", "secret"] and "secret" in str(summary)
    assert summary.communities[0].central_names[0] == f"Zoë {summary.communities[0].central[0]}"


def test_dates_and_embeddings_are_explained(staff):
    late = np.arange(120) >= 80
    vectors = np.random.default_rng(0).normal(size=(120, 4)) - np.outer(late, [0, 0, 5, 0])
    dates = [dt.date(2024 if is_late else 2001, 2, 3) for is_late in late]
    columns = pl.DataFrame({"joined": dates, "v": vectors})
    network = replace(staff.network, columns=columns)
    model = replace(staff.model, network=network, encoding=fit_encoding(columns, "all"))
    date, dimension = traits(summarise(model), 100)
    assert str(date) == "joined late (median 2024-02-03, overall 2001-02-03)"
    assert dimension.label == "v[2] low"


@pytest.mark.parametrize("form", ["words", "dense words", "embedding"])
def test_a_bare_matrix_is_explained_by_column_number(staff, form):
    rng = np.random.default_rng(1)
    if form == "embedding":
        features = rng.normal(size=(120, 70))
        features[80:, 41] += 4
        features[5, 41] = np.nan
    else:
        features = rng.random((120, 70)) < 0.1
        features[80:, 41] = True
    features = sparse.csr_array(features) if form == "words" else features
    network = replace(staff.network, features=features.astype(np.float32))
    best = traits(summarise(replace(staff.model, network=network, encoding=None)), 100)[0]
    assert best.column == 41 and best.inside == pytest.approx(features[80:, [41]].mean())


def test_layers_changes_and_details_pass_through(updated):
    summary = summarise(updated)
    facts, text = strict(summary), str(summary)
    assert [(each["id"], each["size"]) for each in facts["communities"]] == [
        (0, 6),
        (3, 6),
        (9, 6),
        (4, 5),
    ]
    parts = [range(6), range(6, 12), range(12, 18), range(18, 23), [23]]
    lunch = nx.community.modularity(nx.cycle_graph(24), parts)
    assert facts["layer_modularity"]["lunch"] == pytest.approx(lunch)
    leaks = conductances(updated.network.links, updated.fit.labels)[::6]
    assert [each["conductance"] for each in facts["communities"]] == pytest.approx(leaks)
    assert facts["layer_weights"] == {"lunch": 0.25, "work": 0.75}
    assert facts["details"] == {"objectives": ["fit", "prior"], "epochs": 3, "loss": None}
    assert facts["front"][0] == {"k": 2, "scores": {"fit": 0.1, "prior": 0.9}}
    for phrase in ("2 nodes added, 1 removed, 1 moved", "1 split", "refit is advised", "work ("):
        assert phrase in text


def test_the_share_of_the_features_is_stated(staff):
    model = replace(staff.model, fit=replace(staff.model.fit, feature_weight=0.3))
    assert "30% of the evidence" in str(summarise(model))


def test_users_text_stays_text(awkward):
    text, html = str(awkward.summary()), awkward._repr_html_()
    assert text.replace("\n", "").isprintable() and "bell\\x07" in text and "R&D <1>" in text
    assert "R&amp;D &lt;1&gt;" in html
    assert not any(markup in html for markup in ("</script>", "<img", "<b>", "<i>", "\a"))


def test_any_id_becomes_json():
    edges = [((1, "a"), frozenset([2])), (frozenset([2]), 2**53 + 1)]
    (community,) = strict(coterie.detect(nx.Graph(edges)).summary())["communities"]
    assert community["central"] == ["frozenset({2})", 2**53 + 1, [1, "a"]]


def test_a_plain_summary_imports_nothing_heavy():
    code = (
        "import sys, coterie\n"
        "found = coterie.detect([(n, (n * n + 1) % 40) for n in range(40)])\n"
        "before = set(sys.modules); str(found.summary())\n"
        "heavy = {'torch', 'sklearn', 'scipy.sparse', 'jinja2', 'matplotlib'}\n"
        "assert not heavy & set(sys.modules) - before"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
