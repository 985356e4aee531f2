import itertools

import networkx as nx
import numpy as np
import polars as pl
import pytest

import coterie
from coterie import InputError
from coterie.generate import planted
from coterie.live.matching import inherit_ids
from coterie.metrics import nmi

T = [tuple(pair) for pair in ("ab", "bc", "ac", "de", "ef", "df", "cd")]


def clique(nodes):
    return list(itertools.combinations(nodes, 2))


@pytest.mark.parametrize("options", [{}, {"k": 2}, {"method": "gaer"}])
def test_ids_stay_when_the_smaller_community_becomes_the_larger(options):
    found = coterie.detect(clique("abcd") + clique("vwxyz"), **options)
    later = found.update([(new, old) for new in "efg" for old in "abcd"])
    assert (found["v"], found["a"]) == (later["v"], later["a"]) == (0, 1)
    assert [later[node] for node in "efg"] == [1, 1, 1]
    assert later.changes.events == later.changes.moved == []


def test_a_node_is_new_only_once(triangles):
    later = triangles.update([("g", "a")]).update([("a", "g")], nodes=["a"])
    assert later.changes.added == []
    assert later.nodes.tolist() == list("abcdefg")
    assert later.network.total_weight == 9
    assert "1 added link repeated a pair" in later.model.notices[0]


@pytest.mark.parametrize("method", ["leiden", "gaer"])
def test_communities_are_born_merge_split_and_end(method):
    found = coterie.detect(clique("abcde") + clique("fghi") + clique("jklm"), method=method)
    born = found.update([*clique("wxyz"), ("w", "a")])
    assert born.changes.events == [("born", 3, ())]
    bridge = list(itertools.product("abcde", "wxyz"))
    merged = born.update(bridge)
    assert merged.changes.events == [("merged", 0, (3,))]
    assert merged.changes.moved == [(node, 3, 0) for node in "wxyz"]
    split = merged.update(remove=bridge)
    assert split.changes.events == [("split", 0, (4,))]
    ended = split.update(remove_nodes=list("wxyz"))
    assert ended.changes.events == [("ended", 4, ())]
    assert ended.update(clique("wxyz"))["w"] == 5


@pytest.mark.parametrize("options", [{}, {"k": 2}])
def test_a_node_follows_its_links_however_slowly_they_change(options):
    found = coterie.detect(clique(range(12)) + clique(range(20, 32)), **options)
    for step in range(1, 10):
        found = found.update([(0, 20 + step)], [(0, step)])
    assert found[0] == found[20] != found[1]


@pytest.mark.parametrize("method", ["gaer", "leiden"])
def test_coming_back_to_k_disturbs_one_community_at_most(method):
    ring = nx.ring_of_cliques(40, 4)  # modularity would rather join neighbouring cliques
    found = coterie.detect(ring, k=30, method=method)
    with_island = found.update([(-1, -2)])
    assert (with_island.k, with_island.changes.events) == (30, [])
    assert with_island[-1] == with_island[-2] >= 0
    fewer = found.update(remove_nodes=list(found.communities[29]))
    assert [event.kind for event in fewer.changes.events] == ["split", "ended"]
    assert len({move.before for move in fewer.changes.moved}) == 1


def test_a_change_everywhere_does_not_sweep_all_nodes_into_one_community():
    graph, truth = planted(600, 30, degree=30, mixing=0.7)
    edges = np.column_stack(graph.nonzero())
    hubs = np.column_stack([np.flatnonzero(truth == 0)[np.arange(3000) % 20], np.arange(3000) // 5])
    found = coterie.detect(edges[edges[:, 0] < edges[:, 1]], k=30)
    assert np.bincount(found.update(hubs).labels).max() < 60


def test_a_large_update_keeps_the_departments_of_a_dense_network(data):
    edges = pl.read_csv(next((data / "email_eu_core").glob("edges.csv*"))).to_numpy()[:, :2]
    late = (edges % 5 == 0).any(axis=1)
    found = coterie.detect(edges[~late], k=42)
    assert len(found.update(edges[late]).changes.moved) < len(found) / 5


@pytest.mark.parametrize("method", ["gaer", "leiden"])
def test_with_features_only_a_large_new_group_founds_a_community(arriving, method):
    found, new = arriving.fit(method=method), range(500, 533)
    edges = [*clique(new[:30]), (new[0], 0), *clique(new[30:])]
    features = np.random.default_rng(0).normal(size=(33, 12))
    later = found.update(edges, nodes=new, features=features)
    assert later.changes.events == [("born", found.k, ())]
    assert later.communities[-1] == set(new[:30])


def test_a_node_follows_its_new_features(arriving):
    found = arriving.fit(k=4, feature_weight=1)
    other = int(np.flatnonzero(found.labels != found[0])[0])
    later = found.update(nodes=[0], features=arriving.features[[other]])
    assert later.changes.moved == [(0, found[0], found[other])]


def test_new_nodes_get_an_embedding_near_their_communitys(arriving):
    later = arriving.fit(k=4).update(arriving.edges)
    assert nmi(later.labels, arriving.truth) > 0.95
    similarity = later.embedding[200:] @ later.embedding[:200].T
    assert (later.labels[similarity.argmax(axis=1)] == later.labels[200:]).all()


def test_many_updates_stay_close_to_a_fresh_run():
    graph, _ = planted(3000, 30, degree=6, mixing=0.3)
    edges = np.random.default_rng(0).permutation(np.column_stack(graph.nonzero()))
    edges = edges[edges[:, 0] < edges[:, 1]]
    found = coterie.detect(edges[1500:])
    for batch in np.array_split(edges[:1500], 50):
        found = found.update(batch)
    assert found.modularity > coterie.detect(graph).modularity - 0.005


def test_drift_adds_up_until_a_fresh_fit_is_advised(caplog):
    found = coterie.detect([(node, node + 1) for node in range(10)])
    once = found.update(remove=[(0, 1), (5, 6)])
    assert (once.changes.drift, once.changes.refit_advised) == (pytest.approx(0.2), False)
    twice = once.update([(0, 1), (5, 6)])
    assert (twice.changes.drift, twice.changes.refit_advised) == (pytest.approx(0.4), True)
    assert twice.update().changes.refit_advised
    assert caplog.text.count("a fresh fit is worthwhile") == 1
    assert coterie.detect(twice.network, previous=twice).update().changes.drift == 0


@pytest.mark.parametrize("weight", [1e200, 1e-200])
def test_an_extreme_link_comes_and_goes_without_a_trace(weight):
    found = coterie.detect([(*pair, 2) for pair in T])
    later = found.update([("x", "y", weight)]).update(remove_nodes=["x", "y"])
    assert later.network.total_weight == pytest.approx(14)
    assert later.network.links.graph().degrees() / later.network.links.volumes == pytest.approx(
        np.array([2, 2, 3, 3, 2, 2]) / 14
    )
    assert np.isfinite(later.changes.drift)


def test_a_network_may_lose_all_its_links_and_begin_again(triangles):
    bare = triangles.update(remove=T)
    assert bare.k == 6 and np.isnan(bare.modularity)
    again = bare.update([(*pair, 1e-30) for pair in [*T, ("g", "a")]])
    assert sorted(map(sorted, again.communities)) == [list("abcg"), list("def")]


def test_a_blank_or_absent_attribute_keeps_its_value():
    graph = nx.Graph(T)
    nx.set_node_attributes(graph, dict(zip("abcdef", [1, 2, 3, 7, 8, 9], strict=True)), "age")
    nx.set_node_attributes(graph, True, "paid")
    added = nx.Graph([("g", "a")])
    added.nodes["g"].update(age=2.5, paid="false")
    table = pl.DataFrame({"id": ["b", "c"], "age": [None, 4], "town": ["Ur", None]})
    later = coterie.detect(graph, attributes="age").update(added, nodes=table)
    assert later.network.columns.to_dict(as_series=False) == {
        "age": [1, 2, 4, 7, 8, 9, 2.5],
        "paid": ["true"] * 6 + ["false"],
        "town": [None, "Ur", *[None] * 5],
    }


def test_column_options_apply_to_the_tables_that_are_given(triangles):
    add = pl.DataFrame({"p": ["g"], "n": [3], "q": ["a"]})
    columns = {"source": "p", "target": "q", "weight": "n"}
    assert triangles.update(add, **columns).network.total_weight == 10
    remove = pl.DataFrame({"q": ["c"], "p": ["d"]})
    assert triangles.update(add, remove, **columns).network.total_weight == 9


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"remove": [("a", "b"), ("a", "f")]}, "row 2: there is no link 'a'-'f' to remove"),
        ({"remove": [("a", "zz")]}, "there is no link 'a'-'zz'"),
        ({"remove_nodes": ["zz"]}, "'zz' is not in the network"),
        ({"remove_nodes": ["a"], "add": [("a", "g")]}, "'a' is both removed and given links"),
        ({"remove_nodes": list("abcdef")}, "would leave none"),
        ({"add": [("a", "g", float("nan"))]}, "row 1: the weight of 'a'-'g' is nan"),
    ],
)
def test_bad_changes_are_refused(triangles, change, message):
    with pytest.raises(InputError, match=message):
        triangles.update(**change)


def test_layers_and_bounds_that_cannot_hold_are_refused():
    layered = coterie.detect({"x": T, "y": T[:3]}, method="leiden", layer_weights={"x": 1, "y": 2})
    with pytest.raises(InputError, match="no link 'c'-'d' in that layer"):
        layered.update(remove={"y": [("c", "d")]})
    with pytest.raises(InputError, match="no weight for the new layer 'z'"):
        layered.update({"z": [("c", "d")]})
    with pytest.raises(InputError, match="k=2 with max_size=3 holds 6"):
        coterie.detect(T, method="leiden", k=2, max_size=3).update([("g", "a")])


def test_previous_keeps_ids_where_a_fresh_fit_would_swap_them():
    old = clique("abcd") + clique("vwxyz")
    found = coterie.detect(old)
    grown = [*old[:6], *clique("vwxy"), *itertools.product("efg", "abcd"), *clique("pq")]
    assert coterie.detect(grown)["a"] == 0
    refit = coterie.detect(grown, previous=found)
    assert [refit[node] for node in "vap"] == [0, 1, 2]
    assert (refit.changes.events, refit.changes.removed) == ([("born", 2, ())], ["z"])


def test_refitting_an_updated_network_is_fitting_it_afresh():
    edges = [(*pair, 1, "m") for pair in nx.cycle_graph(30).edges]
    extra = [(5, -1, 1, "m"), (7, 20, 1, "a")]
    for change in (extra, extra[1:]):
        later = coterie.detect(edges).update(change)
        refit, afresh = (
            coterie.detect(g, method="leiden") for g in (later.network, edges + change)
        )
        assert refit.communities == afresh.communities
        assert refit.network.layer_names == ("a", "m")


def test_the_largest_overlap_inherits_an_id():
    before, after = np.array([0, 0, 0, 0, 0, 1, 2, -1]), np.array([5, 5, 3, 3, 3, 3, -1, 4])
    labels, events, next_id = inherit_ids(before, after, np.array([5, 1, 1]), 7)
    assert (labels.tolist(), next_id) == ([7, 7, 0, 0, 0, 0, -1, 8], 9)
    assert events == [("born", 8, ()), ("split", 0, (7,)), ("merged", 0, (1,)), ("ended", 2, ())]


@pytest.mark.parametrize("k", [None, 2])
def test_a_split_result_lives_on(k, tmp_path):
    found = coterie.detect(T + clique(range(12)), method="leiden", k=k)
    found.split(found["a"], 2).save(tmp_path / "split")
    split = coterie.load(tmp_path / "split")
    assert {split["a"], split["f"]} == {found["a"], 2}
    assert split.assign([("g", "f")])["g"] == split["f"]
    later = split.update([("g", "f")])
    assert (later.k, later["g"], later.changes.moved) == (3, split["f"], [])


def test_every_member_of_a_front_lives_on():
    graph = nx.Graph(nx.karate_club_graph().edges)
    front = coterie.detect({"x": graph, "y": graph}).front
    assert len(front) > 1
    for member in front:
        edges = {"x": [(999, 0)]}
        assert member.assign(edges)[999] == member[0]
        later = member.update(edges)
        assert later[999] == later[0]
        assert {move.node for move in later.changes.moved} <= {0, *graph[0]}
        assert later.front == []
