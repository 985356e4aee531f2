import bz2
import csv
import gzip
import io
import lzma
import random
import sys
from collections import Counter

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

from coterie.errors import InputError
from coterie.io import edge_batches, files, read, read_edges

ROWS = "ann,bob,1.5\nbob,cy,2\ncy,ann,3\n"
CLEAN = "source,target,weight\n" + ROWS
LINKS = {"ann bob": 1.5, "bob cy": 2, "ann cy": 3}
TRIANGLES = "source,target,weight\na,b,1\nb,c,1\na,c,1\nc,d,{}\nd,e,1\ne,f,1\nd,f,1\n"

SAVED_AS = {
    "no header": ROWS,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", " "),
    "aligned": "  ann   bob\t1.5\n  bob   cy    2  \n  cy    ann   3",
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "spaces and decimal commas": "ann bob 1,5\nbob cy 2,0\ncy ann 3,0\n",
    "padded": CLEAN.replace(",", " , "),
    "padded quotes": 'source, target, weight\n"ann" , "bob", 1.5\nbob, cy, 2\ncy, "ann", 3\n',
    "capitals": "Source,TARGET, Weight \n" + ROWS,
    "other names": "From Node,To Node,Count\n" + ROWS,
    "numbered names": "protein1,protein2,weight\n" + ROWS,
    "unknown names": "wizard,sidekick,weight\n" + ROWS,
    "positions as names": "V1,V2,V3\n" + ROWS,
    "other order": "weight,to,note,from\n1.5,bob,,ann\n2,cy,x,bob\n3,ann,y,cy\n",
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "empty rows": "\n\n" + CLEAN.replace("\n", "\n\n,,\n  \n"),
    "title": "Who knows whom\n" + CLEAN,
    "title with commas": "Friends, spring term, all classes\n" + CLEAN,
    "spreadsheet title": "Friends,,\nExported,1 May,\n,,\n" + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "comments": "# a, b\n% c\n" + CLEAN.replace("2\n", '2\n# an "odd quote\n') + "# end",
    "commented header": "#" + CLEAN,
    "last separator": CLEAN.replace("\n", ",\n"),
    "repeated header": CLEAN.replace("2\n", "2\nsource,target,weight\n"),
    "totals": CLEAN + "Total,,6.5\n",
    "pandas": ",source,target,weight\n0,ann,bob,1.5\n1,bob,cy,2\n2,cy,ann,3\n",
    "r": '"from" "to" "weight"\n"1" "ann" "bob" 1.5\n"2" "bob" "cy" 2\n"3" "cy" "ann" 3\n',
    "networkx": "ann bob {'weight': 1.5}\nbob cy {'x': 1, 'weight': 2}\ncy ann {'weight': 3}\n",
    "konect": "% asym positive\nann bob 1.5 7\nbob cy 2 8\ncy ann 3 9\n",
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "matrix": ",ann,bob,cy\nann,0,1.5,3\nbob,1.5,0,2\ncy,3,2,0\n",
    "half a matrix": "name,cy,ann,bob\nann,3,,1.5\nbob,2,,\ncy,,,\n",
    "matrix from r": "ann bob cy\nann 0 1.5 3\nbob 1.5 0 2\ncy 3 2 0\n",
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_a_file_reads_the_same_however_it_was_saved(way, saved, links):
    assert links(saved(SAVED_AS[way])) == LINKS


@pytest.mark.parametrize(
    ("content", "nodes"),
    [
        ("007,7\n7,NA\nNA,null\n", {"007", "7", "NA", "null"}),
        ("C#,F#\nF#,Go\n", {"C#", "F#", "Go"}),
        ("#cats,#dogs\n#dogs,%s\n%s,#cats\n", {"#cats", "#dogs", "%s"}),
        ('\ufeffsource;target\r\n"x;1";"y"\r\n', {"x;1", "y"}),
        (f"1,{10**12}\n{2**53},{2**53 + 1}\n", {"1", str(10**12), str(2**53), str(2**53 + 1)}),
        ('from,to\n5" disk,"a ""b"""\n"two\nlines",x\n', {'5" disk', 'a "b"', "two\nlines", "x"}),
        ("Ann Lee,Bob Ray\nBob Ray,Cy Po\n", {"Ann Lee", "Bob Ray", "Cy Po"}),
        ("Lee, A;Ray, B\nRay, B;Po, C\n", {"Lee, A", "Ray, B", "Po, C"}),
        ("node1,node2\nnode2,node3\n", {"node1", "node2", "node3"}),
        ("node1,node2\nann,bob\n", {"ann", "bob"}),
        ("parent,child\nchild,toy\n", {"parent", "child", "toy"}),
        ("a,b\nc,d\ne,f\n", set("abcdef")),
        ("a,b\nb,c\n\nu,v\nv,a\n", set("abcuv")),
        ("play,##ing\n##ing,##s\n", {"play", "##ing", "##s"}),
        ("#my data\n#made today\n#Nodes: 3 Edges: 2\n1 2\n2 3\n3 1\n", {"1", "2", "3"}),
        ("1,2\n2,3\n3,1\n", {"1", "2", "3"}),
        ("u,v\n", {"u", "v"}),
        ("u,v\n1,2\n", {"1", "2"}),
        ("left_eye,nose\n1,2\n2,3\n", {"1", "2", "3"}),
        ("0,1\nann,bob\nbob,cy\n", {"ann", "bob", "cy"}),
        ("0,1\n1,2\n", {"0", "1", "2"}),
        ("1\t2\n2 3\n3\t4\n4\t5\n", set("12345")),
    ],
)
def test_ids_are_opaque_text(content, nodes, saved):
    assert set(read(saved(content)).nodes) == nodes


@pytest.mark.parametrize(
    ("content", "message"),
    [
        *(
            (TRIANGLES.format(bad), r"edges\.csv, row 5: the weight")
            for bad in ["-10", "nan", "inf", "", "x"]
        ),
        ("# note\n\nsource,target\n\na,b\n,c\n", "row 6: the source is blank"),
        ("a,\na,b\nb,c\nc,a\n", "row 1: the target is blank"),
        ("source,target\na,b\nLee, A,c\n", "row 3: it has more than the 2 cells"),
        ('source,target\na,b\n"c,d\ne,f\n', "row 3: a quote is not closed"),
        ("a,b,1700000000\nb,c,1700000100\n", "looks like a timestamp"),
        ("a,b,2019\nb,c,2020\n", "looks like a timestamp"),
        ("a,b,work\nb,c,home\n", "--layer 3"),
        ("1 1 2 1\n1 2 3 1\n2 1 3 1\n", "4 columns and no header"),
        ("0,1,1\n1,0,0\n1,0,0\n", "--format adjacency"),
        ("0,1\n1,0\n", "--format adjacency"),
        ("wizard,sidekick\nharry,ron\nron,ginny\n", "--header or --no-header"),
        ("mentor,mentee\nann,bob\ncy,dan\n", "--header or --no-header"),
        ("5 4\n1 2\n2 3\n3 4\n1 5\n", "numbers of nodes and edges"),
        ("1: 2 3\n2: 1 4\n", "each node's neighbours"),
        ("who,whom,when\n1,2,3\n2,3,4\n", "--source and --target"),
        ("source,target,count,value\na,b,1,2\n", "--weight"),
        ("source;target;weight\na;b;1,234\n", "may mean 1234 or 1.234"),
        ("% bip unweighted\n1 1\n1 2\n", "bipartite"),
        ("a\nb\nc\n", "two columns"),
        ('{"nodes": [], "links": []}', "JSON"),
        ("source,target\nZoë,b\n".encode("latin-1"), "row 2: the text is not in the UTF-8"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        (gzip.compress(CLEAN.encode())[:-9], "cannot be read"),
        ("", "no nodes"),
    ],
)
def test_a_faulty_or_ambiguous_table_is_refused_with_its_cause(content, message, saved):
    with pytest.raises(InputError, match=message):
        read(saved(content))


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("a,b,1700000000\n", {"weight": 3}, {"a b": 1.7e9}),
        ("a,b,1700000000\n", {"weight": "none"}, {"a b": 1}),
        ("a,b,1700000000\n", {"weighted": False}, {"a b": 1}),
        ("a,b,work\n", {"layer": "3"}, {"a b work": 1}),
        (
            "x,who,whom,kg\n9,a,b,2\n",
            {"source": "WHO", "target": "whom", "weight": "kg"},
            {"a b": 2},
        ),
        ("source,target,layer\na,b,x\na,b,y\n", {"layer": "none"}, {"a b": 2}),
        ("wizard,owl\nharry,ron\n", {"header": True}, {"harry ron": 1}),
        ("source,target\n", {"header": False}, {"source target": 1}),
        ("0,1\n1,0\n", {"format": "adjacency"}, {"0 1": 1}),
        ("0,1\n1,0\n", {"format": "edgelist"}, {"0 1": 2}),
        ("7 a b 2\n8 a b 3\n", {"format": "multiplex"}, {"a b 7": 2, "a b 8": 3}),
    ],
)
def test_options_settle_what_is_ambiguous(content, options, expected, saved, links):
    assert links(saved(content), **options) == expected


def test_an_unknown_column_or_format_is_refused_with_the_choices(saved):
    with pytest.raises(
        InputError, match=r"no column 'kg' for --weight\. It has 'source', 'target'"
    ):
        read(saved(CLEAN), weight="kg")
    with pytest.raises(InputError, match="Choose from csv"):
        read(saved(CLEAN), format="dot")
    with pytest.raises(InputError, match="No such file"):
        read("nowhere.csv")


def test_repeated_pairs_add_up_with_a_notice(saved, links):
    path = saved("p,q,3\nq,p,4\n")
    assert links(path) == {"p q": 7}
    assert links(path, weighted=False) == {"p q": 1}
    assert "1 record repeated" in read(path).notices[0]


@pytest.mark.parametrize("unit", [1e300, 1e-300])
def test_extreme_weights_keep_their_value(unit, saved):
    network = read(saved(TRIANGLES.format(1).replace(",1\n", f",{unit}\n")))
    assert network.total_weight / unit == pytest.approx(7)


def test_a_zero_weight_declares_nodes_but_no_link(saved):
    network = read(saved(TRIANGLES.format(1).replace(",1\n", ",0\n")))
    assert (network.n_nodes, network.n_edges) == (6, 0)


def test_spellings_of_one_layer_are_one_layer(saved, links):
    path = saved("source,target,layer\na,b,work\nb,c,WORK\nc,d,work\na,d,home\n")
    assert links(path) == {"a b work": 1, "b c work": 1, "c d work": 1, "a d home": 1}


def test_standard_input_may_be_compressed(monkeypatch, links):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(CLEAN.encode()))))
    assert links("-") == LINKS


@pytest.mark.parametrize("block", [301, 1000, 2**20])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_blocks_may_end_anywhere(block, line_end, saved, links, monkeypatch):
    monkeypatch.setattr(files, "BLOCK_BYTES", block)
    draw = random.Random(block)
    names = [
        f"{draw.choice(['é', 'a,b', 'x' + chr(10) + 'y', chr(34), 'n' * 20])}{n}" for n in range(60)
    ]
    rows = [(draw.choice(names), draw.choice(names)) for _ in range(300)]
    text = io.StringIO()
    csv.writer(text, lineterminator=line_end).writerows([("source", "target"), *rows])
    assert links(saved(text.getvalue())) == Counter(" ".join(sorted(row)) for row in rows)
    with pytest.raises(InputError, match="row 302: the target is blank"):
        read(saved(text.getvalue() + "last,"))


def test_a_workbook_gives_its_edges_from_any_place(tmp_path, links):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Notes on this export"])
    sheet = workbook.create_sheet("Data")
    for row in [[], [None, "Ties"], [None, "From", "To", "Weight"], [None, 7, "007", 1e-12]]:
        sheet.append(row)
    sheet.append([None, 7, " x ", 1 / 3])
    workbook.save(path := tmp_path / "ties.xlsx")
    assert links(path) == {"007 7": 1e-12, "7 x": 0.333333333333}
    sheet.append([None, "y", "z", -1])
    workbook.save(path)
    with pytest.raises(InputError, match="row 6: the weight"):
        read(path)
    workbook.create_sheet("More").append(["source", "target"])
    workbook.save(path)
    with pytest.raises(InputError, match="each of the sheets 'Data', 'More'"):
        read(path)


def test_parquet_ids_are_text_in_canonical_order(tmp_path):
    pl.DataFrame({"src": [10, -1], "dst": [9, 2**53 + 1]}).write_parquet(tmp_path / "e[1].parquet")
    assert read(tmp_path / "e[1].parquet").nodes.tolist() == ["9", "-1", "10", str(2**53 + 1)]


@pytest.fixture
def shards(tmp_path, saved):
    saved("source,target,weight\n1,2,1\n2,x,2\n", "parts/b.csv")
    saved("source,target,weight\n", "parts/c.csv")
    saved("", "parts/_SUCCESS")
    frame = pl.DataFrame({"weight": [4, 8], "source": [2, 3], "target": [1, 1]})
    frame.write_parquet(tmp_path / "parts/a.parquet")
    return tmp_path / "parts"


def test_a_folder_or_pattern_is_one_network(shards, links):
    assert links(shards) == links(shards / "[abc].*") == {"1 2": 5, "2 x": 2, "1 3": 8}
    with pytest.raises(InputError, match="no CSV or Parquet files"):
        read(shards / "*.tsv")


def test_batches_hold_the_same_records_with_their_own_ids(shards):
    def records(edges):
        return list(
            zip(edges.ids[edges.source], edges.ids[edges.target], edges.weights, strict=True)
        )

    batches = [batch for batch in edge_batches(shards) if len(batch.source)]
    assert [batch.ids.tolist() for batch in batches] == [["1", "2", "3"], ["1", "2", "x"]]
    assert [record for batch in batches for record in records(batch)] == records(read_edges(shards))


def test_a_stray_table_among_shards_is_refused(shards, saved):
    saved("node,label\n1,5\n2,6\n", "parts/nodes.csv")
    with pytest.raises(InputError, match=r"nodes\.csv has the columns"):
        read(shards)


def test_a_list_of_files_is_layers(saved, links):
    paths = [saved("a,b\n", "work.csv"), saved(gzip.compress(b"b,c,2\n"), "lunch.csv.gz")]
    assert links(paths) == {"a b work": 1, "b c lunch": 2}


def test_a_multiplex_edges_file_takes_its_layer_names_from_its_legend(saved, links):
    saved("layerID layerLabel\n1 advice\n2 co work\n", "firm_layers.txt")
    path = saved("1 5 6 2\n2 6 7 1\n", "firm_multiplex.edges")
    assert links(path) == {"5 6 advice": 2, "6 7 co work": 1}
    assert links(saved("5 6\n6 7\n", "ego.edges")) == {"5 6": 1, "6 7": 1}


def test_shards_that_start_alike_may_have_a_header(saved, links):
    saved("wizard,owl\nharry,ron\n", "parts/1.csv")
    folder = saved("wizard,owl\nron,ginny\n", "parts/2.csv").parent
    for reader in [read, lambda path: list(edge_batches(path))]:
        with pytest.raises(InputError, match="--header or --no-header"):
            reader(folder)
    assert links(folder, header=True) == {"harry ron": 1, "ginny ron": 1}


def test_a_workbook_with_a_far_stray_cell_is_refused(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active["A1"] = workbook.active["XFD1048576"] = 1
    workbook.save(tmp_path / "far.xlsx")
    with pytest.raises(InputError, match="1,048,576 rows and 16,384 columns"):
        read(tmp_path / "far.xlsx")


def test_a_first_row_that_names_a_known_node_is_an_edge(saved):
    edges = read_edges(saved("gina,ann\nhal,bob\n"), known=read(saved(CLEAN, "old.csv")).ids)
    assert len(edges.source) == 2


def test_a_matrix_wider_than_the_sample_is_recognised(saved):
    matrix = np.triu(np.random.default_rng(0).random((400, 400)), 1)
    assert read(saved(pd.DataFrame(matrix).to_csv())).total_weight == pytest.approx(matrix.sum())
