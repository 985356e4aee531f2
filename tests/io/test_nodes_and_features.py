from datetime import date, datetime

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from coterie.errors import InputError
from coterie.io import read, read_features, read_nodes

PAIRS = [("a", "b"), ("b", "c")]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "", "-3"], [1, None, -3]),
        (["1.5", "NA", "2e3"], [1.5, None, 2000.0]),
        (["1,5", "1.234,5", "2"], [1.5, 1234.5, 2.0]),
        (["1,234.5", "1,000", "2"], [1234.5, 1000.0, 2.0]),
        (["007", "12", "3"], ["007", "12", "3"]),
        (["1" * 25, "2", "3"], ["1" * 25, "2", "3"]),
        (["TRUE", "false", ""], [True, False, None]),
        (["NA", "ZA", ""], ["NA", "ZA", None]),
        (["2021-03-04", "", "2020-01-31"], [date(2021, 3, 4), None, date(2020, 1, 31)]),
        (["04/03/2021", "31/01/2020", ""], [date(2021, 3, 4), date(2020, 1, 31), None]),
        (["04/03/2021", "01/02/2020", ""], ["04/03/2021", "01/02/2020", None]),
        (["2021-03-04T05:06:07", "", ""], [datetime(2021, 3, 4, 5, 6, 7), None, None]),
    ],
)
def test_columns_arrive_typed(cells, expected, saved):
    rows = "".join(f"{node};{cell}\n" for node, cell in zip("abc", cells, strict=True))
    values = read_nodes(saved("id;x\n" + rows)).columns["x"].to_list()
    assert values == expected
    assert list(map(type, values)) == list(map(type, expected))


@pytest.mark.parametrize(
    "content",
    [
        "node,age\nc,3\nz,9\na,1\nb,2\n",
        "age;ID\n3;c\n9;z\n1;a\n2;b\n",
        "Staff list\n\nwho,age\nc,3\nz,9\na,1\nb,2\n",
        "Person,Facts\nid,age\nc,3\nz,9\na,1\nb,2\n".replace("Person,Facts", "About them,"),
        ",name,age\n0,c,3\n1,z,9\n2,a,1\n3,b,2\n",
        "id,name,age\n11,c,3\n12,z,9\n13,a,1\n14,b,2\n",
        "nodeID age\nc 3\nz 9\na 1\nb 2 \n",
    ],
)
def test_a_node_table_joins_by_id_and_gives_the_order(content, saved):
    network = read(PAIRS, nodes=saved(content, "nodes.csv"))
    assert network.nodes.tolist() == ["c", "z", "a", "b"]
    assert network.columns["age"].to_list() == [1, 2, 3, 9]


@pytest.mark.parametrize(
    ("content", "ids"),
    [
        ("a\nb\n", ["a", "b"]),
        ("node\na\n", ["a"]),
        ("Ann Lee\nBob Ray\n", ["Ann Lee", "Bob Ray"]),
        ("name\nAnn Lee\nBob Ray\nCy Po\n", ["Ann Lee", "Bob Ray", "Cy Po"]),
        ("Node 1\nNode 2\nNode 3\n", ["Node 1", "Node 2", "Node 3"]),
        ("1 0\n2 0\n3 1\n", ["1", "2", "3"]),
        ("a,red\nb,blue\nc,red\n", ["a", "b", "c"]),
        ("node,name\n0,man\n1,name\n", ["0", "1"]),
        ("no,word\n0,man\n1,word\n", ["0", "1"]),
        ("node\n", []),
    ],
)
def test_a_header_is_told_from_a_first_node(content, ids, saved):
    assert read_nodes(saved(content)).ids.tolist() == ids


def test_nodes_need_no_edges(saved):
    network = read(saved("source,target\n"), nodes=saved("node\nx\ny\nz\n", "nodes.csv"))
    assert (network.nodes.tolist(), network.n_edges) == (["x", "y", "z"], 0)


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ("node,x\na,1\nb,2\na,3\n", "row 4: the id 'a', in 'node', was already listed in row 2"),
        ("node,x\na,1\n,2\n", "row 3: the id, in 'node', is blank"),
        ("node,x,x\na,1,2\n", "same name"),
        ("node,x\na,1\nTotal,1\n", "row 3: 'Total' looks like a row of totals"),
        ("wizard\na\nb\n", "could be a header"),
        ("node\nx\ny\n", "none of its ids"),
        (["a", "b", "a"], "'a' is listed twice"),
        (["a", None], "row 2: the id is missing"),
        ({"a", "b"}, "no order"),
    ],
)
def test_faulty_nodes_are_refused(nodes, message, saved):
    with pytest.raises(InputError, match=message):
        read(PAIRS, nodes=saved(nodes) if isinstance(nodes, str) else nodes)


def test_ids_that_differ_only_in_type_are_refused(saved):
    with pytest.raises(InputError, match="only in type"):
        read(saved("1,2\n2,3\n"), nodes=[1, 2, 3])


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"age": [30, 10, 20]}, index=[2, 0, 1]),
        pd.DataFrame({"age": [30, 10, 20]}, index=pd.Index([2, 0, 1], name="who")),
        pd.DataFrame({"age": [10, 20, 30]}),
        pd.DataFrame({"age": [30, 10, 20], "id": [2, 0, 1]}, index=[1, 2, 0]),
        pd.DataFrame({"user_id": [2, 0, 1], "age": [30, 10, 20]}),
        pl.DataFrame({"who": [2, 0, 1], "age": [30, 10, 20]}),
    ],
)
def test_a_frame_of_nodes_has_its_ids_in_a_column_or_its_index(frame):
    assert read([(0, 1), (1, 2)], nodes=frame).columns.to_dict(as_series=False) == {
        "age": [10, 20, 30]
    }


def test_a_frame_whose_ids_could_be_in_two_places_is_refused():
    with pytest.raises(InputError, match="its index or its column 'who'"):
        read([(0, 1), (1, 2)], nodes=pd.DataFrame({"who": [2, 0, 1], "age": [30, 10, 20]}))


def test_pandas_types_survive():
    frame = pd.DataFrame(
        {
            "kind": pd.Categorical(["x", None, "y"]),
            "count": pd.array([1, None, 3], "Int64"),
            "size": [0.5, np.nan, 1],
            "mixed": [1, "two", None],
        },
        index=["a", "b", "c"],
    )
    assert read(PAIRS, nodes=frame).columns.rows() == [
        ("x", 1, 0.5, "1"),
        (None, None, None, "two"),
        ("y", 3, 1.0, None),
    ]


def test_a_bare_matrix_follows_nodes_from_any_container(tmp_path, saved):
    matrix = np.array([[3.0, 0], [1, 0], [2, 5]])
    np.save(tmp_path / "x.npy", matrix)
    np.savez(tmp_path / "x.npz", matrix)
    sparse.save_npz(tmp_path / "s.npz", sparse.csr_array(matrix))
    market = saved("%%MatrixMarket matrix array real general\n3 2\n3\n1\n2\n0\n0\n5\n", "x.mtx")
    paths = [tmp_path / name for name in ["x.npy", "x.npz", "s.npz"]]
    paths += [market, saved("3,0\n1,0\n2,5\n", "x.csv"), saved("f,g\n3,0\n1,0\n2,5\n", "y.csv")]
    for features in [
        matrix,
        matrix.tolist(),
        sparse.coo_matrix(matrix),
        pd.DataFrame(matrix),
        *paths,
    ]:
        found = read(PAIRS, nodes=["c", "a", "b"], features=features).features
        assert sparse.csr_array(found).toarray().tolist() == [[1, 0], [2, 5], [3, 0]]


def test_a_bare_matrix_needs_an_order_and_the_right_height():
    with pytest.raises(InputError, match="no order of nodes"):
        read(PAIRS, features=np.eye(3))
    with pytest.raises(InputError, match="2 rows of features for the 3 nodes"):
        read(PAIRS, nodes=list("abc"), features=np.eye(2))


@pytest.mark.parametrize("graph", [PAIRS, nx.Graph(PAIRS)])
@pytest.mark.parametrize("nodes", [None, ["b", "a", "c"]])
def test_a_feature_table_joins_by_id_and_may_add_nodes(graph, nodes, saved):
    network = read(graph, nodes=nodes, features=saved("node,0,1\nc,3,\nz,9,9\na,1,1\n"))
    assert network.ids.values.tolist() == ["a", "b", "c", "z"]
    np.testing.assert_array_equal(network.features, [[1, 1], [np.nan] * 2, [3, np.nan], [9, 9]])


def test_numbers_in_the_first_column_are_ids_if_they_name_the_nodes(saved):
    network = read(saved("1,2\n2,3\n"), features=saved("3 0.3\n1 0.1\n2 0.2\n", "x.txt"))
    assert network.features.ravel() == pytest.approx([0.1, 0.2, 0.3])


def test_a_column_of_embeddings_is_spread_out():
    owners, matrix = read_features(pl.DataFrame({"id": [5, 6], "e": [[1, 2], [3, 4]]}), None)
    assert (owners.ids.tolist(), matrix.tolist()) == ([5, 6], [[1, 2], [3, 4]])


def test_faulty_features_are_refused(saved, tmp_path):
    with pytest.raises(InputError, match="row 3: column 'x' holds 'tall'"):
        read(PAIRS, features=saved("node,x\na,1\nb,tall\n"))
    with pytest.raises(InputError, match="row 3: column 'x' holds inf"):
        read(PAIRS, features=saved("node,x\na,1\nb,inf\n"))
    np.save(tmp_path / "x.npy", np.array([{}, {}, {}]), allow_pickle=True)
    with pytest.raises(InputError, match="not a readable NumPy file"):
        read_features(tmp_path / "x.npy", None)
    broken = sparse.csr_array(np.eye(3))
    broken.indices[1] = 10**6
    sparse.save_npz(tmp_path / "x.npz", broken)
    with pytest.raises(InputError, match="not a readable NumPy file"):
        read_features(tmp_path / "x.npz", None)


def test_published_node_tables_keep_every_row_and_column(data):
    for path in data.rglob("nodes.csv"):
        nodes, expected = read_nodes(path), pd.read_csv(path, dtype=str)
        assert nodes.ids.tolist() == expected["node"].tolist()
        assert ([] if nodes.columns is None else nodes.columns.columns) == list(expected)[1:]
