"""Several ranks, as real processes on loopback."""

import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from scipy import sparse

import coterie
from coterie.generate import planted, planted_features
from coterie.metrics import modularity, nmi

# The command, but rank 1 is killed at its 12th step of training, and every step is saved.
MORTAL = """
import os, signal
from coterie.cli import main
from coterie.gaer import checkpoint, training
checkpoint.SECONDS_BETWEEN_SAVES, adam, steps = 0, training.adam, []
def mortal(*arguments, **settings):
    steps.append(None)
    if len(steps) == 12 and os.environ["RANK"] == "1":
        os.kill(os.getpid(), signal.SIGKILL)
    adam(*arguments, **settings)
training.adam = mortal
main()
"""


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ranks")
    graph, truth = planted(3000, 6, degree=8, mixing=0.35)
    half = sparse.triu(graph).tocoo()
    edges = pl.DataFrame({"source": half.row, "target": half.col, "weight": 1.0 + half.row % 2})
    (folder / "shards").mkdir()
    for index, shard in enumerate(edges.iter_slices(5000)):
        shard.write_parquet(folder / "shards" / f"{index}.parquet")
    pl.DataFrame({"node": range(3001), "label": [*truth, None]}).write_csv(folder / "nodes.csv")
    np.save(folder / "x.npy", np.vstack([planted_features(truth, noise=2.5), np.zeros(32)]))
    return folder


def launch(job, ranks, *arguments, program=("-m", "coterie")):
    command = [sys.executable, "-m", "torch.distributed.run", f"--nproc-per-node={ranks}"]
    command += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    command += [*program, "detect", "shards", "--k", "6", "--nodes", "nodes.csv", *arguments]
    return subprocess.run(
        command, cwd=job, capture_output=True, text=True, timeout=120, check=False
    )


@pytest.fixture(autouse=True)
def loopback(monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")


def test_three_ranks_find_what_one_process_does(job):
    alone = coterie.detect(job / "shards", nodes=job / "nodes.csv", features=job / "x.npy", k=6)
    run = launch(job, 3, "--features", "x.npy", "--truth", "label", "-o", "three.csv", "--json")
    assert run.returncode == 0, run.stderr
    facts, table = (
        json.loads(run.stdout),
        pl.read_csv(job / "three.csv", schema_overrides={"node": pl.String}),
    )
    found = dict(table.select("node", "community").rows())
    assert (len(table), found["3000"], facts["n_edges"]) == (3001, -1, alone.network.n_edges)
    assert facts["nmi"] > alone.summary("label").nmi - 0.01
    assert nmi(found, alone) > 0.9
    assert facts["modularity"] == pytest.approx(modularity(alone.network, found), abs=1e-6)
    assert table["confidence"].is_between(0, 1).all()


def test_a_dead_rank_fails_the_job_which_then_resumes_to_the_same_result(job):
    straight = launch(job, 2)
    assert straight.returncode == 0, straight.stderr
    (job / "mortal.py").write_text(MORTAL)
    arguments = "--checkpoint", "saved", "-o", "resumed.csv"
    assert launch(job, 2, *arguments, program=["mortal.py"]).returncode != 0
    assert not (job / "resumed.csv").exists()
    resumed = launch(job, 2, *arguments)
    assert "Resuming from the checkpoint of the training" in resumed.stderr
    assert (job / "resumed.csv").read_text() == straight.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [([], "need --k"), (["--k", "2", "--min-size", "3"], "cannot honour --min-size")],
)
def test_what_ranks_cannot_do_is_refused(job, monkeypatch, capsys, arguments, message):
    monkeypatch.setenv("WORLD_SIZE", "2")
    monkeypatch.setenv("RANK", "0")
    from coterie.cli import run

    assert run(["detect", str(job / "shards"), *arguments]) == 2
    assert message in capsys.readouterr().err
