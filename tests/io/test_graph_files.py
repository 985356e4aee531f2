import gzip
import zipfile

import igraph
import networkx as nx
import numpy as np
import pytest
import scipy.io

from coterie.errors import InputError
from coterie.io import limits, read

BANNER = "%%MatrixMarket matrix coordinate real general\n"
LAUGHS = '<!DOCTYPE x [<!ENTITY a "ha"><!ENTITY b "&a;&a;">]>'


@pytest.mark.parametrize(
    ("name", "nodes", "edges", "loops", "weight"),
    [
        ("lesmis.gml", 77, 254, 0, 820),
        ("polblogs.gml", 1490, 16715, 3, 19087),
        ("got-network.graphml", 107, 352, 0, 4324),
        ("airlines.graphml", 235, 1297, 0, 2101),
        ("LesMiserables.gexf", 77, 254, 0, 820),
        ("diseasome.gexf", 1419, 2738, 0, 3926),
        ("USAir97.net", 332, 2126, 0, 153.3864),
        ("YeastS.net", 2361, 6646, 536, 6646),
        ("netscience.mtx", 1589, 2742, 0, 1189.999724),
        ("Roget.mtx", 1022, 3648, 1, 5074),
        ("CA-GrQc.txt", 5242, 14484, 12, 28968),
        ("out.moreno_train", 64, 243, 0, 282),
        ("lesmis.graph", 77, 254, 0, 820),
        ("asoiaf-book1-edges.csv", 187, 684, 0, 7366),
    ],
)
def test_published_files_give_their_known_counts(name, nodes, edges, loops, weight, data):
    network = read(data / "formats" / name)
    assert (network.n_nodes, network.n_edges, network.n_self_loops) == (nodes, edges, loops)
    assert network.total_weight == pytest.approx(weight)


def test_published_multiplex_files_give_their_known_counts(data):
    folder = data / "multiplex" / "formats"
    aucs = read(folder / "aucs.mpx")
    assert (aucs.n_nodes, aucs.n_layers, aucs.n_edges, aucs.total_weight) == (61, 5, 620, 620)
    assert aucs.columns["group"].null_count() == 6
    firm = read(
        folder / "Lazega-Law-Firm_multiplex.edges", nodes=folder / "Lazega-Law-Firm_nodes.txt"
    )
    assert (firm.n_nodes, firm.n_edges, firm.columns.width) == (71, 1659, 7)
    assert firm.layer_names == ("advice", "co-work", "friendship")


@pytest.fixture(scope="module")
def graph():
    graph = nx.relabel_nodes(nx.gnm_random_graph(30, 40, seed=0), lambda n: f"Zoë & <{n}>")
    for number, (_, _, attributes) in enumerate(graph.edges(data=True)):
        attributes["weight"] = (number + 1) / 4
    for number, (_, attributes) in enumerate(graph.nodes(data=True)):
        attributes.update(age=number, code=f"{number + 1}")
    return graph


@pytest.mark.parametrize("suffix", ["gml", "graphml", "gexf"])
def test_files_from_networkx_keep_ids_weights_and_attributes(suffix, graph, tmp_path, links):
    getattr(nx, f"write_{suffix}")(graph, path := tmp_path / f"g.{suffix}")
    network = read(path)
    assert links(network) == links(graph)
    assert network.nodes.tolist() == list(graph)
    assert network.columns.select("age", "code").equals(read(graph).columns)
    assert links(path.rename(tmp_path / "unnamed")) == links(graph)


def test_files_from_other_writers(graph, tmp_path, links):
    nx.write_pajek(nx.Graph(graph.edges(data=True)), tmp_path / "g.net")
    other = igraph.Graph.from_networkx(graph, vertex_attr_hashable="name")
    other.write_graphml(str(tmp_path / "g.graphml"))
    assert links(tmp_path / "g.net") == links(tmp_path / "g.graphml") == links(graph)


@pytest.mark.parametrize("dense", [False, True])
@pytest.mark.parametrize("symmetry", ["general", "symmetric"])
def test_matrix_market_agrees_with_scipy(dense, symmetry, graph, tmp_path, links):
    matrix = nx.to_scipy_sparse_array(graph)
    scipy.io.mmwrite(tmp_path / "g.mtx", matrix.toarray() if dense else matrix, symmetry=symmetry)
    assert links(tmp_path / "g.mtx", nodes=list(graph)) == links(graph)


def test_numpy_files_hold_graphs_too(tmp_path):
    np.save(tmp_path / "g.npy", [[5, 6], [6, 7], [7, 8]])
    assert read(tmp_path / "g.npy").nodes.tolist() == ["5", "6", "7", "8"]


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("g.net", '*Vertices 3\n*Arcs\n1 2 c Blue\n2 3 2.5 l "x y"\n', {"1 2": 1, "2 3": 2.5}),
        ("g.net", '*vertices 3\n1 a\n2 "b b"\n3 c\n*edgeslist\n1 2 3\n', {"a b b": 1, "a c": 1}),
        ("g.net", "*Vertices 2\n*Matrix\n0 4\n4 0\n", {"1 2": 4}),
        ("g.net", "*Vertices 3 1\n*Matrix\n0 4\n", {"1 3": 4}),
        ("g.net", '*Vertices 2\n*Arcs :1 "x"\n1 2\n*Edges\n2: 1 2 3\n', {"1 2 x": 1, "1 2 2": 3}),
        ("g.graph", "% note\n4 2\n2\n1 4\n\n% note\n2\n", {"1 2": 1, "2 4": 1}),
        ("g.graph", "2 1 011 2\n7 8 2 5\n7 9 1 5\n", {"1 2": 5}),
        (
            "g.gml",
            'graph[node[id 1 label "x"]node[id 2 label "x"]#c\nedge[source 1 target 2]]',
            {"1 2": 1},
        ),
        ("g.mpx", "a,b,x\nb,a,x\n-- note\nb,c,y\n", {"a b x": 1, "b c y": 1}),
        ("g.mpx", "#EDGE ATTRIBUTES\nweight,NUMERIC\n#EDGES\na,b,x,2.5\n", {"a b x": 2.5}),
        ("g.mpx", "#TYPE\nmultilayer\n#EDGES\na,x,b,x\na,x,a,y\n", {"a b x": 1}),
        (
            "g.graphml",
            '<graphml><key id="w" for="edge" attr.name="Weight"><default>2</default></key><graph>'
            '<edge source="a" target="b"/><node id="a"><graph><node id="b"/></graph></node>'
            "</graph></graphml>",
            {"a b": 2},
        ),
    ],
)
def test_the_corners_of_each_format(name, content, expected, saved, links):
    assert links(saved(content, name)) == expected


def test_a_pajek_project_gives_its_partitions(saved):
    content = "*Network n\n*Vertices 2\n*Edges\n1 2\n*Partition side\n*Vertices 2\n5\n6\n"
    assert read(saved(content, "g.paj")).columns.to_dict(as_series=False) == {"side": [5, 6]}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("g.net", f"*Vertices {10**12}\n", "limit"),
        ("g.graph", f"{10**12} 0\n", "limit"),
        ("g.mtx", f"{BANNER}{10**12} {10**12} 0\n", "limit"),
        ("g.mtx", f"{BANNER}3 3 {10**12}\n1 2 1\n", "but 1 follow"),
        ("g.graphml", f"{LAUGHS}<graphml>&b;</graphml>", "entities"),
        ("g.gexf", '<!DOCTYPE x [<!ENTITY a SYSTEM "notes.txt">]><gexf>&a;</gexf>', "entities"),
        ("g.gexf", "<gexf>" + "<a>" * 200, "nested deeper"),
        ("g.gml", "graph [" + " a [" * 200, "nested deeper"),
        ("g.gml", "graph [ node [ id 1 ]", "ends before"),
        ("g.gml", 'graph [\nnode [ label "x ] ]', "line 2: expected a key and a value"),
        ("g.gml", "graph [ node [ id 1 ] node [ id 1 ] ]", "node 2: the id '1' is declared twice"),
        ("g.gml", "graph [ node [ id 1 ] edge [ source 1 target 2 ] ]", "edge 1: its target '2'"),
        (
            "g.gml",
            "graph [ node [ id 1 ] edge [ source 1 target 1 value -1 ] ]",
            "edge 1: the weight",
        ),
        ("g.graphml", "<graphml><graph/><graph/></graphml>", "several graphs"),
        ("g.graphml", "<graphml><graph>", "not well-formed XML"),
        ("g.net", "*Vertices 2\n*Edges\n1 2\n1 3\n", "line 4: '3' is not a number from 1 to 2"),
        ("g.net", "*Vertices 2\n*Edges\n1 2 -1\n", "line 3: the weight"),
        ("g.graph", "3 1\n2\n\n1\n", "line 2: node 1 lists node 2"),
        ("g.graph", "2 5\n2\n1\n", "declares 5 edges"),
        ("g.mtx", f"{BANNER}2 2 1\n1 2 x\n", "line 3: it has 'x'"),
        ("g.mtx", f"{BANNER}2 2 1\n1 2 -1\n", "entry 1 2: the weight"),
        ("g.mtx", f"{BANNER}2 3 0\n", "square"),
        ("g.mpx", "#EDGES\na,b\n", "line 2: expected"),
        ("g.parquet", "a,b\n", "not a readable Parquet file"),
        ("g.xlsx", "a,b\n", "not a readable"),
    ],
)
def test_a_faulty_file_is_refused_with_its_place(name, content, message, saved):
    with pytest.raises(InputError, match=message):
        read(saved(content, name))


def test_a_file_that_unpacks_without_end_is_refused(saved, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "ALWAYS_UNPACKED", 1000)
    with zipfile.ZipFile(tmp_path / "g.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet.xml", " " * 10**6)
    for path in [saved(gzip.compress(b"a,b\n" * 10**6), "g.csv.gz"), tmp_path / "g.xlsx"]:
        with pytest.raises(InputError, match="unpacks to more than"):
            read(path)
