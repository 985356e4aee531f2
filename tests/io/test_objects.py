import subprocess
import sys
from collections import Counter
from datetime import date

import anndata
import igraph
import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from coterie.errors import InputError
from coterie.io import read, read_edges

KARATE = nx.karate_club_graph()
RECORDS = list(KARATE.edges(data="weight"))
COLUMNS = dict(zip(["source", "target", "weight"], zip(*RECORDS, strict=True), strict=True))
LINKS = {" ".join(sorted([str(u), str(v)])): weight for u, v, weight in RECORDS}
MATRIX = nx.to_scipy_sparse_array(KARATE)


@pytest.mark.parametrize(
    "make",
    [
        lambda: KARATE,
        lambda: nx.MultiGraph(KARATE),
        lambda: nx.DiGraph(KARATE.edges(data=True)),
        lambda: KARATE.edges(data=True),
        lambda: igraph.Graph.from_networkx(KARATE),
        lambda: RECORDS,
        lambda: iter(RECORDS),
        lambda: list(np.array(RECORDS)),
        lambda: np.array(RECORDS, float),
        lambda: np.array(RECORDS, object),
        lambda: MATRIX,
        lambda: sparse.coo_matrix(MATRIX),
        lambda: sparse.dok_array(MATRIX),
        lambda: sparse.triu(MATRIX),
        lambda: MATRIX.toarray(),
        lambda: pd.DataFrame(COLUMNS),
        lambda: pd.DataFrame(RECORDS),
        lambda: pd.DataFrame(COLUMNS).astype("category"),
        lambda: pd.DataFrame(COLUMNS).to_dict("records"),
        lambda: nx.to_pandas_adjacency(KARATE),
        lambda: nx.to_pandas_adjacency(KARATE, nodelist=list(KARATE)[::-1]),
        lambda: pl.DataFrame(COLUMNS),
        lambda: pl.LazyFrame(COLUMNS).cast(pl.UInt8),
        lambda: pa.table(COLUMNS),
    ],
)
def test_every_kind_of_object_gives_the_same_network(make, links):
    assert links(make()) == LINKS
    assert read(make()).ids.values.tolist() == list(range(34))


@pytest.mark.parametrize("seed", range(30))
def test_records_add_up_as_in_a_dictionary(seed):
    random = np.random.default_rng(seed)
    ends = random.integers(random.integers(1, 40), size=(random.integers(4, 300), 2))
    ends = np.vstack([ends, ends[:, ::-1]]) if seed % 3 == 0 else ends
    weights = [np.ones(len(ends)), np.full(len(ends), 3), random.integers(4, size=len(ends))][
        seed % 5 % 3
    ]
    weighted = seed % 4 > 0
    expected = Counter()
    for (u, v), weight in zip(ends.tolist(), weights, strict=True):
        expected[u, v] += weight
        expected[v, u] += weight  # so that a loop counts twice
    if not weighted:
        expected = {(u, v): 1 + (u == v) for u, v in +expected}
    network = read(ends if seed % 5 == 0 else np.column_stack([ends, weights]), weighted=weighted)
    stored, ids = network.links, network.ids.values.tolist()
    entries = [(ids[u], ids[v]) for u, v in zip(stored.rows(), stored.indices, strict=True)]
    assert entries == sorted(pair for pair in expected if expected[pair])
    assert stored.entry_weights() * stored.scales == pytest.approx(
        [expected[pair] for pair in entries]
    )


def test_many_distinct_ids_are_all_kept_apart():
    ends = np.random.default_rng(0).integers(-(2**62), 2**62, size=20_000)[
        np.arange(60_000) % 20_000
    ]
    for frame in [pl.DataFrame(ends.reshape(-1, 2)), pl.DataFrame(ends.reshape(-1, 2)).cast(str)]:
        edges = read_edges(frame)
        assert len(edges.ids) == 20_000
        assert edges.ids[edges.target].tolist() == frame.to_series(1).to_list()


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.coo_matrix])
def test_an_untidy_matrix_is_read_and_left_untouched(kind, links):
    matrix = sparse.csr_array((np.ones(4, bool), np.array([2, 1, 0, 0]), np.array([0, 2, 3, 4])))
    matrix = kind(matrix)
    parts = [matrix.data, matrix.col if kind is sparse.coo_matrix else matrix.indices]
    for part in parts:
        part.flags.writeable = False
    assert links(matrix) == {"0 1": 1, "0 2": 1}
    assert parts[1].tolist() == [2, 1, 0, 0]


@pytest.mark.parametrize(
    "ids",
    [
        [(0, 1), (1, 0), (1, 1)],
        [1, "b", 2.5],
        [1, 2**53 + 1, 2**70],
        [date(2020, 1, n) for n in (1, 2, 3)],
    ],
)
def test_ids_in_objects_keep_their_type(ids):
    pairs = [(ids[0], ids[1]), (ids[1], ids[2])]
    for graph in [
        pairs,
        nx.Graph(pairs),
        pd.DataFrame(pairs, columns=["from", "to"], dtype=object),
    ]:
        assert sorted(map(repr, read(graph).nodes.tolist())) == sorted(map(repr, ids))


def test_a_graph_gives_its_order_attributes_and_layers(links):
    graph = nx.MultiGraph()
    graph.add_node("z", role="boss")
    graph.add_edge("b", "a", layer="work", kg=2)
    graph.add_edge("b", "a", layer="home")
    network = read(graph)
    assert network.nodes.tolist() == ["z", "b", "a"]
    assert network.columns["role"].to_list() == [None, None, "boss"]
    assert links(graph, weight="kg") == {"a b work": 2, "a b home": 1}
    assert links(igraph.Graph.TupleList([("x", "y")])) == {"x y": 1}


def test_a_sequence_names_the_rows_of_a_matrix(links):
    matrix = sparse.csr_array([[0, 2, 0], [2, 0, 0], [0, 0, 0]])
    network = read(matrix, nodes=["c", "a", "b"], features=[[3], [1], [2]])
    assert links(network) == {"a c": 2}
    assert (network.nodes.tolist(), network.features.tolist()) == (list("cab"), [[1], [2], [3]])
    with pytest.raises(InputError, match="2 ids to name the 3 rows"):
        read(matrix, nodes=["a", "b"])


def test_layers_match_by_id_whatever_their_order(links):
    work, lunch = nx.Graph([("a", "b"), ("b", "c")]), nx.Graph([("d", "c"), ("c", "b")])
    expected = {"a b work": 1, "b c work": 1, "c d lunch": 1, "b c lunch": 1}
    assert (
        links({"work": work, "lunch": lunch}) == links({"lunch": lunch, "work": work}) == expected
    )
    assert read([MATRIX, MATRIX]).layer_names == (0, 1)
    assert links([("a", "b", 2, "x"), ("a", "b", 3, "y")]) == {"a b x": 2, "a b y": 3}


def test_a_network_is_returned_or_added_to(links):
    network = read(RECORDS, nodes=range(33, -1, -1), features=np.arange(34))
    assert read(network) is network
    more = read(network, nodes=pl.DataFrame({"node": [99, 0], "x": [1, 2]}))
    assert links(more) == LINKS
    assert more.nodes[:2].tolist() == [99, 0]
    np.testing.assert_array_equal(more.features.ravel(), [*range(33, -1, -1), np.nan])
    assert read(network, weighted=False).total_weight == 78
    assert read(network, features=np.arange(34) * 2).features[0] == 66


def test_a_geometric_graph_brings_its_features_and_labels(links):
    import torch
    from torch_geometric.data import Data

    index = torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]])
    x = torch.eye(4, requires_grad=True)
    data = Data(x=x, edge_index=index, edge_weight=torch.tensor([2.0, 2, 3, 3]), y=torch.arange(4))
    network = read(data)
    assert links(network) == {"0 1": 2, "1 2": 3}
    assert (network.features.tolist(), network.columns["y"].to_list()) == (x.tolist(), [0, 1, 2, 3])
    assert read(data, features=x[:, :2].to_sparse()).features.shape == (4, 2)
    assert links(index, weighted=False) == {"0 1": 1, "1 2": 1}


def test_anndata_gives_its_neighbour_graph(links):
    cells = anndata.AnnData(
        obs=pd.DataFrame({"type": pd.Categorical(["T", "B"])}, index=["y", "x"])
    )
    with pytest.raises(InputError, match="neighbors"):
        read(cells)
    cells.obsp["connectivities"] = sparse.csr_matrix([[0, 0.5], [0.5, 0]])
    assert links(cells) == {"x y": 0.5}
    assert read(cells).columns["type"].to_list() == ["B", "T"]


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (np.array([[0, 1], [1, 0]]), 'format="edgelist" .* format="adjacency"'),
        (np.ones((2, 3)), "more ways than one"),
        ([[0, 1, 1], [1, 0, 0], [1, 0, 0]], "could also be an adjacency matrix"),
        (np.ones((5, 4)), r"shape \(5, 4\)"),
        (np.array([[0, 1.5]]), "row 1: the id 1.5"),
        (sparse.eye_array(3, 4), "square"),
        (sparse.csr_array([[0, -1], [-1, 0]]), "row 0, column 1"),
        (sparse.coo_array((10**12, 10**12)), "limit"),
        ([("a", "b", 1), ("b", "c", "x")], "row 2: the weight 'x'"),
        ([("a", "b", None)], "row 1: the weight"),
        ([("a", "b"), "cd"], "row 2: expected"),
        ([("a", "b"), ("b", float("nan"))], "row 2: the id is missing"),
        ([([1], 2)], "hashable"),
        ([(7, "7")], "only in type"),
        (pd.DataFrame({"source": [1, 2], "target": ["2", "3"]}), "only in type"),
        (pd.DataFrame({"source": [1, 2], "target": [2, np.nan]}), "row 2: the target is blank"),
        ({"a": [(1, 2)], "b": [("1", "3")]}, "only in type"),
        ({"a": [(1, 2)], "b": [(1, 3, -1)]}, "layer 'b': .* row 1"),
        ({"a": MATRIX, "b": sparse.eye_array(4)}, "4 and of 34 rows"),
        (nx.Graph([(1, 2, {"weight": -1})]), "the weight of 1-2 is -1"),
        (3.5, "object of type float"),
    ],
)
def test_a_faulty_or_ambiguous_object_is_refused(graph, message):
    with pytest.raises(InputError, match=message):
        read(graph)


def test_format_settles_the_layout_of_an_array(links):
    array = np.array([[0, 1], [2, 3]])
    assert links(array, format="edgelist") == {"0 1": 1, "2 3": 1}
    assert links(array, format="edge_index") == {"0 2": 1, "1 3": 1}
    assert links([[0, 1], [1, 0]], format="adjacency") == {"0 1": 1}


def test_an_option_that_does_not_apply_is_refused():
    for graph in [MATRIX, KARATE, RECORDS]:
        with pytest.raises(InputError, match="`source`"):
            read(graph, source="x")


def test_no_records_are_an_empty_edge_list():
    edges = read_edges([])
    assert (len(edges.ids), len(edges.source), edges.weights) == (0, 0, None)


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import scipy.sparse; read(scipy.sparse.eye_array(4, format='csr'))", ["polars"]),
        ("read(sys.argv[1], nodes=sys.argv[2])", ["scipy.sparse", "narwhals"]),
    ],
)
def test_reading_imports_only_what_it_needs(code, unwanted, saved):
    unwanted = {*unwanted, "torch", "sklearn", "pandas", "networkx", "igraph", "pyarrow", "anndata"}
    script = f"import sys; from coterie.io import read; {code}; print(*sys.modules)"
    paths = saved("a,b,2\nb,c,1\n"), saved("node,age\na,1\n", "nodes.csv")
    run = subprocess.run([sys.executable, "-c", script, *paths], capture_output=True, check=True)
    assert not unwanted & set(run.stdout.decode().split())


@pytest.mark.parametrize("stem", ["", "é_1"])
@pytest.mark.parametrize(
    "odd", [[], [""], ["x"], ["-1", "+1"], ["1_0"], ["1.0", "1e1"], ["2 "], ["9" * 19], ["9" * 25]]
)
def test_text_ids_are_ordered_by_length_and_then_by_letter(stem, odd):
    ids = [stem + rest for rest in [*map(str, range(200, 0, -1)), "007", "00", "0", *odd]]
    network = read([(node, node) for node in ids])
    assert network.nodes.tolist() == sorted(ids, key=lambda node: (len(node), node))
