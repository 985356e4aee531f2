"""Random sequences of updates, against a network kept in plain dictionaries."""

import copy
import itertools
import random
from collections import Counter
from typing import NamedTuple

import networkx as nx
import numpy as np
import polars as pl
import pytest
from scipy.sparse import csr_array

import coterie

GROUPS = 4


class Case(NamedTuple):
    options: dict
    layers: tuple = ()
    evidence: str = ""  # "dense", "sparse", "attributes", or several of them
    text: bool = False
    seeds: int = 3


LEIDEN = {"method": "leiden"}
CASES = {
    "plain": Case({}, seeds=12),
    "text ids": Case({}, text=True),
    "unweighted": Case({"weighted": False}),
    "resolution": Case({"resolution": 2.5}, seeds=6),
    "k": Case(LEIDEN | {"k": 5}),
    "min_size": Case({"min_size": 6}),
    "max_size": Case({"max_size": 7}),
    "all bounds": Case(LEIDEN | {"k": 5, "min_size": 3, "max_size": 20}),
    "frozen": Case({"method": coterie.Leiden(initial={0: 0, 1: 0, 4: 1}, frozen=[0, 1, 4])}),
    "layers": Case(LEIDEN, ("m", "n")),
    "one layer": Case(LEIDEN, ("m",)),
    "unweighted layers": Case(LEIDEN | {"weighted": False}, ("m", "n"), text=True),
    "layer weights": Case(LEIDEN | {"layer_weights": {"m": 3, "n": 0}}, ("m", "n")),
    "leiden features": Case(LEIDEN | {"feature_weight": 0.5}, evidence="dense"),
    "leiden attributes": Case(LEIDEN | {"min_size": 3}, evidence="attributes sparse", seeds=1),
    "gaer": Case({"k": 4}, seeds=2),
    "gaer free": Case({"method": "gaer"}, seeds=2),
    "gaer features": Case({"k": 4, "max_size": 20}, evidence="sparse", seeds=2),
    "gaer attributes": Case({}, evidence="attributes", text=True, seeds=2),
    "gaer paper": Case(
        {"method": coterie.GAER(k=4, recipe="paper", epochs=20)}, (), "dense", seeds=1
    ),
    "moea-cpi": Case({}, ("m", "n"), seeds=2),
    "moea-cpi features": Case({"k": 4}, ("m", "n"), "dense", seeds=1),
}


class World:
    """The oracle. It draws changes, applies them to itself, and gives them as arguments."""

    def __init__(self, case, seed):
        self.case, self.random, self.numbers = case, random.Random(seed), itertools.count()
        self.links, self.group, self.features, self.roles = {}, {}, {}, {}
        self.layers = list(case.layers)

    def begin(self):
        nodes = self.new_nodes(40)
        edges = [self.add(self.random.choice(nodes)) for _ in range(110)]
        attributes = {"attributes": ["role"]} if "attributes" in self.case.evidence else {}
        return coterie.detect(edges, **self.describe(nodes), **attributes, **self.case.options)

    def new_nodes(self, count):
        numbers = list(itertools.islice(self.numbers, count))
        numbers = [number if number < 40 else -number for number in numbers]  # these sort first
        nodes = [f"n{-number % 997}" if self.case.text else number for number in numbers]
        self.group |= {node: number % GROUPS for node, number in zip(nodes, numbers, strict=True)}
        return nodes

    def add(self, node, other=None):
        draw = self.random
        peers = [peer for peer, group in self.group.items() if group == self.group[node]]
        other = (
            draw.choice(peers if draw.random() < 0.85 else list(self.group))
            if other is None
            else other
        )
        weight, layer = draw.choice([1, 1, 1, 0.5, 3, 0]), draw.choice(self.layers or [None])
        weight = weight if self.links else 1
        key = frozenset((node, other)), layer
        if weight:
            total = self.links.get(key, 0) + weight
            self.links[key] = total if self.case.options.get("weighted", True) else 1
        return (node, other, weight, layer)[: 4 if self.layers else 3]

    def describe(self, nodes):
        given, evidence = {"nodes": nodes}, self.case.evidence
        if nodes and ("dense" in evidence or "sparse" in evidence):
            for node in nodes:
                noise = [self.random.randrange(3) / 8 for _ in range(6)]
                self.features[node] = np.eye(6)[self.group[node]] + noise
            rows = np.array([self.features[node] for node in nodes])
            given["features"] = csr_array(rows) if "sparse" in evidence else rows
        if nodes and "attributes" in evidence:
            self.roles |= {node: "wxyz"[self.group[node]] for node in nodes}
            given["nodes"] = pl.DataFrame({"id": nodes, "role": [self.roles[n] for n in nodes]})
        return given

    def change(self):
        draw = self.random
        leaving = draw.sample(list(self.group), draw.choice([0, 0, 1, 3]))
        doomed = draw.sample(list(self.links), min(len(self.links), draw.choice([0, 2, 8, 25])))
        by_layer = bool(self.layers) and draw.random() < 0.5
        remove = [
            (min(pair), max(pair), 1, layer)[: 4 if by_layer else 2] for pair, layer in doomed
        ]
        pairs = {pair for pair, _ in doomed}
        self.links = {
            (pair, layer): weight
            for (pair, layer), weight in self.links.items()
            if not ((pair, layer) in doomed if by_layer else pair in pairs)
            and pair.isdisjoint(leaving)
        }
        for node in leaving:
            del self.group[node]
        if self.layers and "layer_weights" not in self.case.options and draw.random() < 0.3:
            self.layers.append(f"a{len(self.layers)}")
        turncoats = draw.sample(list(self.group), draw.choice([0, 2]))
        self.group |= {node: draw.randrange(GROUPS) for node in turncoats}
        new = self.new_nodes(draw.choice([0, 1, 4]))
        add = [self.add(node) for node in new + turncoats for _ in range(draw.choice([0, 1, 4]))]
        add += [self.add(draw.choice(list(self.group))) for _ in range(draw.choice([0, 3, 20]))]
        if draw.random() < 0.3:
            add += [self.add(*pair) for pair in itertools.combinations(new, 2)]
        change = {"add": add, "remove": remove, "remove_nodes": leaving}
        return change | (self.describe(new + turncoats) if draw.random() < 0.8 else {"nodes": new})

    def graph(self, layer=...):
        """One layer, or all that count."""
        graph, weights = nx.empty_graph(self.group), self.case.options.get("layer_weights", {})
        for (pair, own), weight in self.links.items():
            if own == layer or (layer is ... and weights.get(own, 1)):
                graph.add_edge(min(pair), max(pair), weight=weight)
        return graph


def links_of(network):
    ids, names = network.ids.values.tolist(), network.layer_names or [None]
    records = zip(*network.links.records(), strict=True)
    return {(frozenset((ids[u], ids[v])), names[layer]): w for u, v, w, layer in records}


def labels_of(found):
    return dict(zip(found.nodes.tolist(), found.labels.tolist(), strict=True))


def state_of(found):
    """Everything that an update could spoil in the result that it came from."""
    model, network = found.model, found.network
    arrays = [
        model.fit.labels,
        model.fit.evidence,
        *dict(sorted(model.fit.learned.items())).values(),
    ]
    features = network.features
    arrays += [model.fit.embedding, features.toarray() if hasattr(features, "tocsr") else features]
    contents = [None if array is None else array.tobytes() for array in arrays]
    return contents, links_of(network), labels_of(found), copy.deepcopy(model.upkeep), found.changes


def reordered(change, draw):
    def flipped(records):
        return [(v, u, *rest) for u, v, *rest in draw.sample(records, len(records))]

    lists = {name: flipped(change[name]) for name in ("add", "remove")}
    backwards = {name: change[name][::-1] for name in change.keys() - lists.keys()}
    return lists | backwards


def check_network(world, found):
    network = found.network
    assert sorted(found.nodes.tolist()) == sorted(world.group)
    assert links_of(network) == pytest.approx(world.links)
    rows = zip(
        network.links.rows(), network.links.indices, network.links.entry_layers(), strict=True
    )
    entries = list(rows)
    assert entries == sorted(set(entries)) == sorted((v, u, layer) for u, v, layer in entries)
    ids = network.ids.values.tolist()
    if world.features:
        stored = network.features
        stored = stored.toarray() if hasattr(stored, "tocsr") else np.nan_to_num(stored)
        assert np.array_equal(stored, [world.features.get(node, np.zeros(6)) for node in ids])
    if world.roles:
        assert network.columns["role"].to_list() == [world.roles.get(node) for node in ids]
    graphs = [graph for layer in world.layers or [None] if (graph := world.graph(layer)).size()]
    scores = [nx.community.modularity(graph, found.communities) for graph in graphs]
    assert found.modularity == pytest.approx(np.mean(scores))


def check_partition(world, found):
    options, labels, graph = found.model.options, labels_of(found), world.graph()
    sizes = Counter(label for label in labels.values() if label >= 0)
    assert found.k == len(sizes) == (options["k"] or len(sizes))
    assert min(sizes.values()) >= (options["min_size"] or 1)
    assert max(sizes.values()) <= (options["max_size"] or len(labels))
    assert ((found.confidence >= 0) & (found.confidence <= 1)).all()
    frozen = {0, 1, 4} & set(labels) if "frozen" in found.model.fit.learned else set()
    for node, label in labels.items():
        if node in frozen or (
            found.feature_weight and (node in world.features or node in world.roles)
        ):
            assert label >= 0
        elif not graph.degree(node):
            assert label == -1 if options["k"] or options["min_size"] else sizes[label] == 1
        elif not found.feature_weight:
            too_few = len(nx.node_connected_component(graph, node)) < (options["min_size"] or 0)
            assert (label < 0) == too_few
    if not (options["k"] or options["min_size"] or found.feature_weight):
        for members in found.communities:
            parts = list(nx.connected_components(graph.subgraph(members)))
            assert len(parts) == 1 or all(part & frozen for part in parts)
    assert not frozen & {move.node for move in found.changes.moved}


def check_changes(earlier, later, used_ids):
    before, after, changes = labels_of(earlier), labels_of(later), later.changes
    assert set(changes.added) == after.keys() - before.keys()
    assert set(changes.removed) == before.keys() - after.keys()
    paths = [(node, before[node], after[node]) for node in before.keys() & after.keys()]
    assert sorted(changes.moved) == sorted(path for path in paths if path[1] != path[2])

    old, new = Counter(before.values()), Counter(after.values())
    shared = Counter((was, now) for _, was, now in paths if min(was, now) >= 0)
    fresh, retired = new.keys() - old.keys() - {-1}, old.keys() - new.keys() - {-1}
    assert fresh.isdisjoint(used_ids)
    assert all(shared[label, label] for label in old.keys() & new.keys() - {-1})
    for (was, now), members in shared.items():
        assert not (was in retired and now in fresh)
        if 2 * members > max(old[was], new[now]) and "frozen" not in later.model.fit.learned:
            assert was == now
    begun, ended = [], []
    for kind, community, others in changes.events:
        begun += {"born": [community], "split": others}.get(kind, [])
        ended += {"ended": [community], "merged": others}.get(kind, [])
        for other in others:
            if kind == "split":
                assert 2 * shared[community, other] > new[other]
            else:
                assert 2 * shared[other, community] > old[other]
    assert (sorted(begun), sorted(ended)) == (sorted(fresh), sorted(retired))


def run_sequence(case, seed, path):
    world, used_ids = World(case, seed), set()
    found = world.begin()
    for _ in range(6):
        used_ids |= set(found.labels.tolist())
        found.save(path)
        state, change = state_of(found), world.change()
        later = found.update(**change)
        assert state_of(found) == state
        check_network(world, later)
        check_partition(world, later)
        check_changes(found, later, used_ids)
        assert state_of(coterie.load(path).update(**reordered(change, world.random))) == state_of(
            later
        )
        found = later

    if "method" not in case.options or isinstance(case.options["method"], str):
        attributes = ["role"] if world.roles else None
        options = case.options | {"method": found.method, "attributes": attributes}
        refit = coterie.detect(found.network, previous=found, **options)
        check_changes(found, refit, used_ids)
        assert links_of(refit.network) == pytest.approx(world.links)
        assert refit.nodes.tolist() == found.nodes.tolist()


@pytest.mark.parametrize(
    ("name", "seed"), [(name, seed) for name, case in CASES.items() for seed in range(case.seeds)]
)
def test_updates_keep_every_promise(name, seed, tmp_path):
    run_sequence(CASES[name], seed, tmp_path / "model.coterie")
