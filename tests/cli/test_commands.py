import json

import networkx as nx
import polars as pl
import pytest

import coterie
from coterie.cli import run
from coterie.cli.parsing import COMMANDS


@pytest.fixture
def command(capsys):
    def printed(line, status=0):
        returned, (out, err) = run(line.split()), capsys.readouterr()
        assert returned == status, err
        return out, err

    return printed


@pytest.fixture
def facts(command):
    return lambda line: json.loads(command(f"{line} --json")[0])


def test_results_go_to_standard_output_and_the_summary_to_standard_error(command, folder):
    out, err = command("detect edges.csv")
    table = pl.read_csv(out.encode())
    assert table.columns == ["node", "community", "confidence"]
    assert table["community"].to_list() == [0, 0, 0, 1, 1, 1]
    assert "6 nodes" in err
    assert "leiden" in err
    assert command("detect edges.csv -q -o out.csv") == ("", "")
    assert (folder / "out.csv").read_text() == out


def test_json_replaces_the_results(facts):
    summary = facts("detect edges.csv --nodes nodes.csv --truth side")
    assert (summary["k"], summary["nmi"], summary["unused_columns"]) == (2, 1, ["age"])
    assert summary["modularity"] == pytest.approx(5 / 14)


@pytest.mark.parametrize(
    ("line", "options"),
    [
        ("--seed 3 --effort fast --threads 1", {"seed": 3, "effort": "fast"}),
        ("--resolution 2.5 --unweighted", {"resolution": 2.5, "weighted": False}),
        ("--resolution auto", {"resolution": "auto"}),
        ("--min-size 5 --max-size 9", {"min_size": 5, "max_size": 9}),
        ("-k 9 --method leiden", {"k": 9, "method": "leiden"}),
        ("--k 4 --refine", {"k": 4, "refine": True}),
    ],
)
def test_the_command_gives_what_python_gives(command, line, options):
    nx.write_weighted_edgelist(nx.les_miserables_graph(), "lesmis.txt")
    table = pl.read_csv(command(f"detect lesmis.txt {line}")[0].encode())
    assert table["community"].to_list() == coterie.detect("lesmis.txt", **options).labels.tolist()


def test_depth_adds_the_finer_levels(command):
    out, _ = command("detect edges.csv --resolution 0.01 --depth 2")
    assert pl.read_csv(out.encode())["level_2"].to_list() == [0, 0, 0, 1, 1, 1]


def test_several_files_are_layers(facts, folder):
    (folder / "lunch.csv").write_text("source,target\na,b\ne,f\n")
    summary = facts("detect edges.csv --method leiden lunch.csv --layer-weights edges=3,lunch=1")
    assert summary["layer_weights"] == pytest.approx({"edges": 0.75, "lunch": 0.25})


def test_the_truth_is_never_evidence(facts):
    summary = facts("detect edges.csv --nodes nodes.csv --attributes all --truth side")
    assert summary["attributes"] == ["age"]


def test_a_model_is_saved_described_used_and_updated(command, facts, folder):
    (folder / "new.csv").write_text("source,target\ng,e\ng,f\n")
    command("detect edges.csv --save model --report page.html")
    assert "<html" in (folder / "page.html").read_text()
    assert command("assign model -o - new.csv")[0].splitlines()[1].startswith("g,1,")
    assert facts("update model --add new.csv --save model")["changes"]["n_added"] == 1
    described = facts("info model")
    assert (described["n_nodes"], described["method"], described["k"]) == (7, "leiden", 2)
    assert facts("detect edges.csv --previous model --save model")["changes"]["n_removed"] == 1


@pytest.mark.parametrize("extension", ["csv", "parquet", "xlsx"])
def test_score_reads_what_detect_writes(command, facts, folder, extension):
    (folder / "more.csv").write_text("id\n" + "\n".join("abcdefyz"))
    command(f"detect edges.csv --nodes more.csv --min-size 2 -o out.{extension}")
    scores = facts(f"score edges.csv out.{extension} --nodes more.csv")
    expected = {"k": 2, "n_unassigned": 2, "modularity": 5 / 14, "conductance": 1 / 7}
    assert scores == pytest.approx(expected)


def test_score_joins_by_id_and_compares_with_the_truth(facts, folder):
    (folder / "mine.csv").write_text("node,team\nf,y\na,x\ne,y\nb,x\nd,y\nc,y\nq,y\n")
    scores = facts("score edges.csv mine.csv --nodes nodes.csv --truth side")
    assert (scores["k"], scores["accuracy"]) == (2, pytest.approx(5 / 6))
    assert scores["modularity"] == pytest.approx(6 / 49)


def test_info_counts(command, facts):
    described = facts("info edges.csv --nodes nodes.csv")
    assert (described["n_edges"], described["n_components"]) == (7, 1)
    assert described["columns"] == ["side", "age"]
    assert command("info edges.csv")[0].split()[:4] == ["nodes", "6", "edges", "7"]


def test_the_demo_finds_the_clubs_split(facts):
    summary = facts("demo")
    assert (summary["method"], summary["k"]) == ("gaer", 2)
    assert summary["accuracy"] > 0.94


@pytest.mark.parametrize("name", COMMANDS)
def test_help_names_every_option(command, name):
    assert name in command("")[0]
    shown, _ = command(f"{name} --help")
    assert all(f"--{option}" in shown for option in COMMANDS[name].options.split())


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("cluster edges.csv", "invalid choice"),
        ("detect", "required: EDGES"),
        ("detect missing.csv", "missing.csv"),
        ("detect edges.csv --colour red", "--colour"),
        ("detect edges.csv --k two", "'two' is not a whole number"),
        ("detect edges.csv --k 7", "6 nodes"),
        ("detect edges.csv --threads 0", "threads"),
        ("detect edges.csv --depth 0 --save model", "--depth"),
        ("detect edges.csv --resolution high", "'high' is not a number"),
        ("detect edges.csv --layer-weights 2,1", "work=2"),
        ("detect edges.csv --recipe paper", "cannot honour recipe"),
        ("detect edges.csv --truth side", "node table"),
        ("detect edges.csv --nodes nodes.csv --truth sied", "sied"),
        ("detect edges.csv --nodes nodes.csv --truth side --attributes side", "both"),
        ("detect edges.csv -o edges.csv", "also an input"),
        ("detect edges.csv -o out.csv --save ./out.csv", "another output"),
        ("detect edges.csv -o out.doc", "extension"),
        ("detect edges.csv -o - --json", "standard output"),
        ("detect edges.csv --save -", "standard output"),
        ("detect edges.csv -o out.csv --report no/page.html", "folder"),
        ("detect edges.csv --previous edges.csv", "edges.csv"),
        ("score edges.csv nodes.csv", "no column is named community"),
        ("assign edges.csv", "give the new nodes"),
        ("update edges.csv", "give a change"),
        ("info .", "."),
    ],
)
def test_bad_input_exits_2_with_one_message_and_writes_nothing(command, folder, line, reason):
    before = {file: file.read_bytes() for file in folder.iterdir()}
    out, err = command(line, status=2)
    assert (out, err[:7], err.count("\n")) == ("", "error: ", 1)
    assert reason in err
    assert {file: file.read_bytes() for file in folder.iterdir()} == before
