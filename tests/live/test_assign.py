import networkx as nx
import numpy as np
import polars as pl
import pytest
from scipy.sparse import csr_array

import coterie
from coterie import InputError
from coterie.live.context import Stored, context_of
from coterie.live.placement import NO_EVIDENCE, NO_PATH, NO_ROOM
from coterie.live.rows import rows_of_new
from coterie.metrics import nmi
from coterie.network.pairs import Pairs

T = [tuple(pair) for pair in ("ab", "bc", "ac", "de", "ef", "df", "cd")]


def answers(placed):
    rows = zip(placed.labels.tolist(), placed.confidence.tolist(), strict=True)
    return dict(zip(placed, rows, strict=True))


def test_a_node_joins_its_neighbours_and_nothing_changes(triangles):
    placed = triangles.assign([("g", "a"), ("g", "b"), ("e", "h"), ("h", "f"), ("h", "c")])
    assert (placed["g"], placed["h"]) == (triangles["a"], triangles["e"])
    assert 1 > placed.confidence[0] > placed.confidence[1] > 0.5
    assert "g" not in triangles and triangles.network.n_edges == 7


def test_nodes_without_a_way_in_are_unassigned_with_the_reason(triangles):
    placed = triangles.assign([("v", "w"), ("z", "a", 0), ("x", "x")], nodes=["u"])
    assert answers(placed) == dict.fromkeys("uvwxz", (-1, 0))
    assert placed.reasons == dict.fromkeys("uxz", NO_EVIDENCE) | dict.fromkeys("vw", NO_PATH)


@pytest.mark.parametrize("anchor", [0, 4999])
def test_a_long_chain_of_new_nodes_follows_its_one_old_neighbour(anchor):
    found = coterie.detect([(-1, -2), (-3, -4)])
    placed = found.assign([(anchor, -3), *((node, node + 1) for node in range(4999))])
    assert set(placed.labels) == {found[-3]}


@pytest.mark.parametrize("unit", [1, 1e300, 1e-300])
def test_weights_count_in_any_unit(unit):
    found = coterie.detect([(*pair, unit) for pair in T])
    placed = found.assign([("g", "a", unit), ("g", "b", unit), ("g", "e", 3 * unit)])
    assert placed["g"] == found["e"]
    # A link multiplies the odds by 6.5 / 1.5, and e's side leads a's by 1 and anywhere else by 3.
    assert placed.confidence[0] == pytest.approx(1 / (1 + (3 / 13) + (3 / 13) ** 3))


def test_a_node_gets_the_same_answer_alone_as_in_a_batch(arriving):
    found = arriving.fit(with_features=False)
    edges = arriving.edges[arriving.edges[:, 1] < 200]
    batch = answers(found.assign(edges))
    for node in batch:
        alone = found.assign(edges[edges[:, 0] == node], format="edgelist")
        assert answers(alone) == {node: batch[node]}


def test_an_unweighted_result_counts_each_pair_once():
    edges = [("g", "a"), ("g", "b"), ("g", "e", 9), ("e", "g"), ("g", "e")]
    found = coterie.detect(T, weighted=False)
    assert found.assign(edges)["g"] == found["a"]


def test_layers_count_by_their_weight():
    found = coterie.detect({"x": T, "y": T}, method="leiden", layer_weights={"x": 9, "y": 1})
    edges = [("g", "e", 1, "x"), ("g", "a", 1, "y"), ("g", "b", 1, "y")]
    assert found.assign(edges)["g"] == found["e"]
    with pytest.raises(InputError, match="must name one"):
        found.assign([("g", "a")])
    with pytest.raises(InputError, match="no layer 'z'"):
        found.assign({"z": [("g", "a")]})


def test_max_size_holds_across_a_batch():
    found = coterie.detect(T, max_size=4)
    placed = found.assign([("g", "a"), ("h", "a"), ("i", "a"), ("i", "b"), ("i", "f")])
    assert placed.labels.tolist() == [found["a"], -1, found["f"]]
    assert placed.reasons == {"h": NO_ROOM}


def test_declared_nodes_come_first_and_known_ones_keep_their_community(triangles, caplog):
    placed = triangles.assign([("g", "a"), ("z", "f"), ("f", "a")], nodes=["z", "f"])
    assert placed.nodes.tolist() == ["z", "f", "g"]
    assert placed.labels.tolist() == [triangles[node] for node in "ffa"]
    assert "Ignored 1 link between known nodes" in caplog.text


def test_a_graphs_attributes_do_not_declare_its_known_nodes(triangles):
    graph = nx.Graph([("g", "a")])
    graph.nodes["g"]["age"] = 3
    assert triangles.assign(graph).nodes.tolist() == ["g"]


def test_many_communities_change_no_answer():
    few, many = (coterie.detect(T, nodes=[*"abcdef", *map(str, range(n))]) for n in (1, 9000))
    edges = [("g", "a"), ("g", "b"), ("g", "f"), ("h", "f"), ("i", "h"), ("j", "k")]
    assert answers(many.assign(edges)) == answers(few.assign(edges))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"edges": [(9, "1")]}, "only in type"),
        ({"edges": [(9, 1), ("9", 2)]}, "only in type"),
        ({"edges": [(9, 1, -1)]}, "row 1: the weight of 9-1 is -1"),
        ({"edges": [(9, 1, 1, "x")]}, "the network's have none"),
        ({"nodes": [9], "features": np.ones((1, 3))}, "fitted without a feature matrix"),
        ({"inference": "apam1"}, 'needs a result of GAER with recipe="paper"'),
        ({"inference": "quick"}, "must be one of auto, apam1"),
    ],
)
def test_bad_input_is_refused(given, message):
    with pytest.raises(InputError, match=message):
        coterie.detect([(1, 2), (3, 4)]).assign(**given)


@pytest.mark.parametrize("ids", [[5, 6, 8, 9], [-(2**63), 0, 2**53 + 1, 2**63 - 1]])
def test_integers_are_found_exactly(ids):
    found = coterie.detect([ids[:2], tuple(ids[2:])], format="edgelist")
    strangers = [node for node in (-(2**63), 4, 7, 10, 2**53, 2**63 - 1) if node not in ids]
    assert all(node in found for node in ids)
    assert not any(node in found for node in strangers)


@pytest.mark.parametrize("options", [{"k": 4}, {"method": "leiden"}, {"k": 4, "recipe": "paper"}])
def test_links_and_features_each_place_a_node(arriving, options):
    found, new = arriving.fit(**options), arriving.new
    truth, rows = arriving.truth[new], arriving.features[new]
    both = found.assign(arriving.edges, nodes=new, features=rows)
    assert nmi(truth, both.labels) == pytest.approx(1)
    assert (found.assign(arriving.edges, nodes=new).labels == both.labels).mean() > 0.95
    assert (found.assign(nodes=new, features=rows).labels == both.labels).mean() > 0.9
    assert found.assign(nodes=[999]).reasons == {999: NO_EVIDENCE}
    shuffled = np.random.default_rng(0).permutation(arriving.edges)[:, ::-1]
    backwards = found.assign(shuffled, nodes=new[::-1], features=rows[::-1])
    assert answers(backwards) == answers(both)


def test_links_place_a_node_without_features_even_where_only_features_were_trusted(arriving):
    placed = arriving.fit(k=4, feature_weight=1).assign(arriving.edges)
    assert nmi(arriving.truth[200:], placed.labels) > 0.9


def test_features_need_ids_and_the_fitted_width(arriving):
    found, rows = arriving.fit(k=4), arriving.features[200:202]
    with pytest.raises(InputError, match="have 3 columns, and the network's have 12"):
        found.assign(nodes=[200, 201], features=rows[:, :3])
    with pytest.raises(InputError, match="give `nodes`"):
        found.assign([(200, 1), (201, 2)], features=rows)
    expected = answers(found.assign([(201, 200)], nodes=[201, 200], features=rows))
    assert answers(found.assign(nx.Graph([(201, 200)]), features=rows)) == expected
    matrix = csr_array([[0, 1], [1, 0]])
    assert answers(found.assign(matrix, nodes=[201, 200], features=rows)) == expected


def test_a_missing_value_is_not_a_zero():
    ages = [0.0, 1, 2, 50, 51, 52]
    by_features = coterie.detect(T, nodes=list("abcdef"), features=ages, k=2, feature_weight=0.5)
    placed = by_features.assign([("u", "u")], nodes=["g", "h"], features=[0.0, 49])
    assert placed.labels.tolist() == [by_features["a"], by_features["f"], -1]
    assert by_features.update(nodes=["u"])["u"] == -1

    table = pl.DataFrame({"id": list("abcdef"), "team": list("xxxyyy")})
    by_attribute = coterie.detect(T, nodes=table, attributes="team", k=2, feature_weight=0.5)
    placed = by_attribute.assign(nodes=pl.DataFrame({"id": ["g", "u"], "team": ["y", None]}))
    assert placed.labels.tolist() == [by_attribute["f"], -1]


def test_misnamed_attributes_get_a_notice(caplog):
    table = pl.DataFrame({"id": list("abcdef"), "team": list("xxxyyy")})
    found = coterie.detect(T, nodes=table, attributes="team", method="leiden")
    found.assign([("g", "a")], nodes=pl.DataFrame({"id": ["g"], "Team": ["y"]}))
    assert "none of the attributes that count, such as 'team'" in caplog.text


def test_a_context_is_close_to_smoothing_the_whole_grown_network():
    def smoothed(edges, inputs):
        walk = nx.to_numpy_array(nx.Graph(edges), sorted(nx.Graph(edges))) + np.eye(len(inputs))
        walk /= walk.sum(axis=1, keepdims=True)
        return np.linalg.solve(np.eye(len(inputs)) - 0.8 * walk, 0.2 * inputs).astype(np.float32)

    inputs = np.random.default_rng(0).normal(size=(8, 3)).astype(np.float32)
    old, new = [(0, 1), (1, 2), (2, 0), (3, 4), (4, 5), (2, 3)], [(6, 0), (6, 5), (7, 5), (7, 6)]
    pairs = Pairs(*np.array(new, np.uint32).T.copy(), np.ones(4), np.zeros(4, np.uint32))
    rows, exact = rows_of_new(pairs, 6, 2), smoothed(old + new, inputs)
    one_hop = context_of(rows, inputs[6:], Stored(inputs[:6], exact[:6], None), 0.8)
    assert one_hop == pytest.approx(exact[6:], abs=0.01)
    degrees, before = np.array([2, 2, 3, 2, 2, 1], np.float32), smoothed(old, inputs[:6])
    errors = [
        np.abs(context_of(rows, inputs[6:], Stored(inputs[:6], before, d), 0.8) - exact[6:]).mean()
        for d in (degrees, None)
    ]
    assert errors[0] < errors[1] / 2


@pytest.mark.parametrize("name", ["cora", "citeseer"])
def test_placing_beats_a_vote_of_the_neighbours(data, name):
    from scipy.sparse import load_npz

    edges = pl.read_csv(next((data / name).glob("edges.csv*"))).to_numpy()[:, :2]
    truth = pl.read_csv(data / name / "nodes.csv")["label"].rank("dense").to_numpy().astype(int)
    features = csr_array(load_npz(data / name / "features.npz"))
    is_new = np.random.default_rng(0).random(len(truth)) < 0.2
    old, new, theirs = np.flatnonzero(~is_new), np.flatnonzero(is_new), is_new[edges].any(axis=1)
    found = coterie.detect(edges[~theirs], nodes=old, features=features[old], k=truth.max())
    votes = np.zeros((len(truth), found.k))
    for node, other in [*edges[theirs], *edges[theirs, ::-1]]:
        if not is_new[other]:
            votes[node, found[other]] += 1
    vote = np.where(votes.any(axis=1), votes.argmax(axis=1), -1)[new]
    placed = found.assign(edges[theirs], nodes=new, features=features[new])
    assert nmi(truth[new], placed.labels) > nmi(truth[new], vote) + 0.02
