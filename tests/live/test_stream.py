import json
import subprocess
import sys

import polars as pl
import pytest

import coterie
from coterie.cli import run
from coterie.cli.stream import answer_lines

T = [tuple(pair) for pair in ("ab", "bc", "ac", "de", "ef", "df", "cd")]
GOOD = b'{"node": "g", "neighbours": ["e"]}'


@pytest.fixture
def ask(capsys):
    def answers(found, *lines):
        encoded = [line if isinstance(line, bytes) else json.dumps(line).encode() for line in lines]
        answer_lines(found, encoded, "auto")
        return [json.loads(line) for line in capsys.readouterr().out.splitlines()]

    return answers


@pytest.fixture(scope="module")
def described():
    table = pl.DataFrame({"id": list("abcdef"), "team": list("xxxyyy")})
    features = [[1, 0, 0]] * 3 + [[0, 1, 1]] * 3
    options = {"method": "leiden", "attributes": "team", "feature_weight": 0.5}
    return coterie.detect(T, nodes=table, features=features, **options)


def test_every_form_of_a_line_is_answered(ask, described):
    answers = ask(
        described,
        b"\xef\xbb\xbf" + GOOD,
        b"  \r\n",
        {"id": "g", "neighbors": {"a": 1, "e": 5}},
        {"node": "g", "neighbours": ["a", ["e", 5]], "features": None, "attributes": None},
        {"node": "g", "features": [0, 1, None]},
        {"node": "g", "attributes": {"team": "y"}},
        {"node": "e"},
    )
    assert [answer["community"] for answer in answers] == [described["e"]] * 6
    reason = "it has no links or features that count"
    alone = {"node": "u", "community": -1, "confidence": 0, "reason": reason}
    assert ask(described, {"node": "u"}) == [alone]


def test_layers_are_named(ask):
    found = coterie.detect({"x": T, "y": T}, method="leiden")
    good, bad = ask(found, {"node": "g", "layers": {"x": ["e"], "y": {"f": 2}}}, GOOD)
    assert good["community"] == found["e"]
    assert "must name one" in bad["error"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (b"{oops", "not JSON"),
        (b'"\xff"', "not JSON"),
        (b"[" * 100_000, "not JSON"),
        ([1], 'an object with "node"'),
        ({"node": "g", "friends": []}, "unknown key 'friends'"),
        ({"node": None}, "text or a whole number"),
        ({"node": "g", "neighbours": "a"}, "must be a list"),
        ({"node": "g", "neighbours": [["a", "b"]]}, r"[id, weight]"),
        ({"node": "g", "neighbours": {"a": -1}}, "0 or more"),
        ({"node": "g", "neighbours": {"a": 10**400}}, "not a number"),
        ({"node": "\ud800", "neighbours": ["zz"]}, "surrogate"),
        ({"node": "g", "layers": []}, "must be an object"),
        ({"node": "g", "features": ["x"]}, "list of numbers"),
        ({"node": "g", "features": [1]}, "1 column"),
        ({"node": "g", "features": [10**400, 0, 0]}, "too large"),
        ({"node": "g", "attributes": {"team": {}}}, "'team' must be"),
        ({"node": "g", "attributes": {"team": [[1], {"a": 1}]}}, "'team' must be"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_line_gets_an_error_and_the_stream_goes_on(ask, described, line, message):
    first, error, last = ask(described, GOOD, line, GOOD)
    assert error["line"] == 2 and message in error["error"]
    assert first == last and last["community"] == described["e"]


def test_the_command_answers_a_line_before_the_next_is_sent(triangles, tmp_path):
    triangles.save(tmp_path / "model")
    command = [sys.executable, "-m", "coterie", "assign", tmp_path / "model", "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        for _ in range(2):
            process.stdin.write(GOOD + b"\n")
            process.stdin.flush()
            assert json.loads(process.stdout.readline())["community"] == triangles["e"]
    assert process.returncode == 0


def test_the_commands_assign_and_update_from_files(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    files = {
        "edges.csv": "source,target\n" + "".join(f"{u},{v}\n" for u, v in T),
        "nodes.csv": "id,team\na,x\nb,x\nc,x\nd,y\ne,y\nf,y\n",
        "new.csv": "g,a\n",
        "people.csv": "id,team\nh,y\n",
        "cut.csv": "c,d\n",
        "gone.csv": "b\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)

    def communities(command):
        assert run(command.split()) == 0
        rows = [row.split(",") for row in capsys.readouterr().out.splitlines()[1:]]
        return "".join(node + community for node, community, _ in rows)

    fit = "detect edges.csv --nodes nodes.csv --attributes team --method leiden --feature-weight .5"
    assert communities(f"{fit} --save m") == "a0b0c0d1e1f1"
    assert communities("assign m new.csv --nodes people.csv") == "h1g0"
    change = "--add new.csv --nodes people.csv --remove cut.csv --remove-nodes gone.csv"
    assert communities(f"update m {change} --save m") == "a0c0d1e1f1h1g0"
    assert coterie.load("m").network.n_edges == 5
