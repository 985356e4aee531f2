import pytest
from graphs import TRIANGLES


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The working folder, with two joined triangles and a table of their nodes."""
    monkeypatch.chdir(tmp_path)
    rows = ["source,target", *map(",".join, TRIANGLES)]
    (tmp_path / "edges.csv").write_text("\n".join(rows))
    rows = ["id,side,age", *(f"{n},{'left' if n < 'd' else 'right'},{ord(n)}" for n in "abcdef")]
    (tmp_path / "nodes.csv").write_text("\n".join(rows))
    return tmp_path
