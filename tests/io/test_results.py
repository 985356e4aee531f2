import csv
import gzip
import io
import json
from datetime import date

import igraph
import networkx as nx
import numpy as np
import openpyxl
import polars as pl
import pyarrow.parquet
import pytest

from coterie.errors import InputError
from coterie.io import check_destination, id_column, read, write_result

NAMES = ["R&D <1>", "</script>", "=1+1", "bell\a", "007", "NA", "C#", 'a,"b"\nc', "Zoë {}"]


def result(network):
    count = network.n_nodes
    columns = {"community": np.arange(count) % 2, "confidence": np.full(count, 0.9, np.float32)}
    return pl.DataFrame({"node": id_column(network.nodes), **columns})


@pytest.fixture(scope="module")
def network():
    nodes = pl.DataFrame(
        {
            "node": NAMES,
            "community": ["<old>"] * 8 + [None],
            "age": [None, *range(8)],
            "day": [date(2020, 1, 2)] * 9,
            "ok": [True] * 9,
        }
    )
    return read([(NAMES[n], NAMES[n + 1], n + 1) for n in range(7)], nodes=nodes)


def delimited(text, separator=","):
    return list(csv.DictReader(io.StringIO(text), delimiter=separator))


READERS = {
    "csv": lambda path: delimited(path.read_bytes().decode()),
    "TSV": lambda path: delimited(path.read_bytes().decode(), "\t"),
    "csv.gz": lambda path: delimited(gzip.decompress(path.read_bytes()).decode()),
    "json": lambda path: json.loads(path.read_bytes()),
    "parquet": lambda path: pyarrow.parquet.read_table(path).to_pylist(),
}


@pytest.mark.parametrize("extension", READERS)
def test_a_table_gives_ids_back_unchanged(extension, network, tmp_path):
    write_result(path := tmp_path / f"out.{extension}", result(network))
    rows = READERS[extension](path)
    assert [row["node"] for row in rows] == NAMES
    assert [int(row["community"]) for row in rows] == [0, 1] * 4 + [0]
    assert list(tmp_path.iterdir()) == [path]


def test_standard_output_gets_csv(network, capsys):
    write_result(None, result(network))
    assert [row["node"] for row in delimited(capsys.readouterr().out)] == NAMES
    write_result(None, result(network).clear())
    assert capsys.readouterr().out == "node,community,confidence\n"


def test_a_workbook_has_text_cells_and_exact_ids(network, tmp_path):
    write_result(path := tmp_path / "out.xlsx", result(network))
    cells = list(openpyxl.load_workbook(path).active.iter_rows(min_row=2))
    assert {row[0].data_type for row in cells} == {"s"}
    assert [cell.value for cell in cells[2]] == ["=1+1", 0, 0.9]
    write_result(path, result(read([(1, 2**53 + 1)])))
    assert openpyxl.load_workbook(path).active["A3"].value == str(2**53 + 1)


@pytest.mark.parametrize("format", ["gexf", "graphml"])
def test_a_graph_file_holds_links_results_and_columns(format, network, tmp_path):
    write_result(path := tmp_path / f"out.{format}", result(network), network)
    graph = getattr(nx, f"read_{format}")(path)
    shown = [name.replace("\a", "␇") for name in NAMES]
    assert list(graph) == shown
    assert [graph[shown[n]][shown[n + 1]]["weight"] for n in range(7)] == [1, 2, 3, 4, 5, 6, 7]
    expected = {"community": 1, "confidence": 0.9, "input_community": "<old>", "age": 0}
    assert (
        graph.nodes["</script>"].items() >= (expected | {"day": "2020-01-02", "ok": True}).items()
    )
    assert type(graph.nodes["</script>"]["community"]) is int
    assert "age" not in graph.nodes["R&D <1>"]


@pytest.mark.parametrize("format", ["gexf", "graphml"])
def test_layers_loops_and_extreme_weights_come_back(format, tmp_path, links):
    network = read([(2, 1, 1e300, "a&b"), (1, 2, 1e-300, "c"), (3, 3, 4e300, "a&b")])
    write_result(path := tmp_path / f"out.{format}", result(network), network)
    assert links(path) == {"1 2 a&b": 1e300, "1 2 c": 1e-300, "3 3 a&b": 4e300}
    if format == "graphml":
        assert igraph.Graph.Read_GraphML(str(path)).es["layer"] == ["c", "a&b", "a&b"]


def test_a_network_without_links_is_written(tmp_path):
    network = read([], nodes=["a"])
    write_result(tmp_path / "out.gexf", result(network), network)
    assert list(nx.read_gexf(tmp_path / "out.gexf")) == ["a"]


def test_ids_become_integers_or_text():
    assert id_column(np.array([1, 2**53 + 1])).to_list() == [1, 2**53 + 1]
    assert id_column(read([((0, 1), "x")]).nodes, "id").to_list() == ["x", "(0, 1)"]


def test_a_bad_destination_is_refused_beforehand(tmp_path):
    for name, message in [
        ("out.doc", "extension"),
        ("no/out.csv", "does not exist"),
        ("", "folder"),
    ]:
        with pytest.raises(InputError, match=message):
            check_destination(tmp_path / name)


def test_a_refused_write_leaves_the_old_file(saved, network):
    path = saved("old", "out.xlsx")
    with pytest.raises(InputError, match="a sheet holds"):
        write_result(path, pl.DataFrame({"node": np.arange(2**20)}))
    with pytest.raises(InputError, match="holds links"):
        write_result(path.with_suffix(".gexf"), result(network))
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]
