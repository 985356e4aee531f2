"""From a million edges to a hundred million, on one process and on several ranks."""

import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.harness import Table, run_python, times
from benchmarks.networks import CACHE
from coterie.generate import planted_edges, planted_features

K, MIXING, SHARD_EDGES = 50, 0.4, 5_000_000
SIZES = (10**6, 10**7, 10**8)
PEER_EDGES = 10**7  # at ten times this, NetworKit needs more than 19 GB

# Prints the seconds to read and to detect, the peak memory in MB, and the NMI.
DETECT = """
import json, logging, numpy as np, coterie
from coterie.generate import planted, planted_features
logging.disable(logging.WARNING)
folder, method, device = sys.argv[1:]
settings = {"k": 50, "device": device} if method == "gaer" else {}
graph, truth = planted(20_000, 50, 20)
features = planted_features(truth, noise=3) if settings else None
coterie.detect(graph, features=features, **settings)
inputs = {"nodes": f"{folder}/nodes.parquet", "features": f"{folder}/x.npy"} if settings else {}
started = time.perf_counter()
network = coterie.read(f"{folder}/shards", weighted=False, **inputs)
read = time.perf_counter()
found = coterie.detect(network, **settings)
seconds, memory = time.perf_counter() - read, peak()
truth = np.load(f"{folder}/truth.npy")[found.nodes.astype(int)]
print(json.dumps([read - started, seconds, memory, coterie.metrics.nmi(truth, found.labels)]))
"""

NETWORKIT = """
import json, numpy as np, networkit as nk, polars as pl, pathlib
from coterie.metrics import nmi
truth = np.load(f"{sys.argv[1]}/truth.npy")
graph = nk.Graph(len(truth))
for shard in sorted(pathlib.Path(sys.argv[1], "shards").iterdir()):
    graph.addEdges(tuple(ends.to_numpy().astype(np.uint64) for ends in pl.read_parquet(shard)))
started = time.perf_counter()
labels = nk.community.PLM(graph, True).run().getPartition()
seconds, memory = time.perf_counter() - started, peak()
print(json.dumps([seconds, memory, nmi(truth, np.array(labels.getVector()))]))
"""

# Runs the command, and leaves each rank's peak memory in a file.
RANK = """
import os, re, sys
from coterie.cli import run
status = run(sys.argv[1:])
peak = int(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1]) / 1024
open(f"peak-{os.environ['RANK']}", "w").write(str(peak))
sys.exit(status)
"""


def planted_files(edges: int) -> Path:
    """50 communities, mean degree 20, mixing 0.4, shuffled ids, and 32 features with noise 3."""
    folder = CACHE.resolve() / f"planted-{edges}"
    if not (folder / "truth.npy").exists():
        (folder / "shards").mkdir(parents=True, exist_ok=True)
        rng = np.random.default_rng(0)
        truth = rng.permutation(edges // 10) % K
        for start in range(0, edges, SHARD_EDGES):
            ends = planted_edges(truth, min(SHARD_EDGES, edges), MIXING, rng)
            pl.DataFrame({"source": ends[0], "target": ends[1]}).write_parquet(
                folder / "shards" / f"{start}.parquet"
            )
        pl.DataFrame({"node": np.arange(len(truth)), "label": truth}).write_parquet(
            folder / "nodes.parquet"
        )
        np.save(folder / "x.npy", planted_features(truth, noise=3))
        np.save(folder / "truth.npy", truth)
    return folder


def by_size(method: str) -> Table:
    columns = ["edges", "read, s", "detect, s", "peak, GB", "NMI", "time, step", "memory, step"]
    peer = ["PLM, s", "PLM, GB", "PLM, NMI", "speed-up"] if method == "leiden" else []
    table, before = (
        Table(f"Scale: {method} from Parquet shards, one run each", columns + peer),
        None,
    )
    for edges in SIZES:
        read, seconds, memory, nmi = json.loads(
            run_python(DETECT, planted_files(edges), method, "cpu")
        )
        steps = (
            ["", ""] if before is None else [times(seconds / before[0]), times(memory / before[1])]
        )
        row, before = (
            [f"{edges:,}", f"{read:.1f}", f"{seconds:.2f}", f"{memory / 1024:.2f}", nmi, *steps],
            (seconds, memory),
        )
        if peer and edges > PEER_EDGES:
            row += ["-"] * len(peer)
        elif peer:
            theirs, their_memory, their_nmi = json.loads(
                run_python(NETWORKIT, planted_files(edges))
            )
            row += [
                f"{theirs:.2f}",
                f"{their_memory / 1024:.2f}",
                their_nmi,
                times(theirs / seconds),
            ]
        table.add(*row)
    return table


def on_ranks(edges: int, ranks: int) -> tuple[float, float]:
    """The NMI, and the largest peak memory of a rank in MB."""
    folder = planted_files(edges)
    (folder / "rank.py").write_text(RANK)
    command = [sys.executable, "-m", "torch.distributed.run", f"--nproc-per-node={ranks}"]
    command += [
        "--rdzv-backend=c10d",
        "--rdzv-endpoint=127.0.0.1:0",
        "--local-addr=127.0.0.1",
        "rank.py",
    ]
    command += f"detect shards --k {K} --nodes nodes.parquet --features x.npy --truth label".split()
    run = subprocess.run(
        [*command, "--unweighted", "--json", "--device=cpu"],
        cwd=folder,
        check=True,
        capture_output=True,
    )
    return json.loads(run.stdout)["nmi"], max(
        float((folder / f"peak-{rank}").read_text()) for rank in range(ranks)
    )


def by_ranks() -> Table:
    title = "Scale: GAER on 10 million edges by ranks; idle is the same command on 10,000 edges"
    table, alone = (
        Table(title, ["ranks", "NMI", "peak, MB", "idle, MB", "share of one process"]),
        None,
    )
    for ranks in (1, 2, 4):
        (nmi, memory), (_, idle) = on_ranks(10**7, ranks), on_ranks(10**4, ranks)
        alone = alone or memory - idle
        table.add(ranks, nmi, f"{memory:.0f}", f"{idle:.0f}", f"{(memory - idle) / alone:.0%}")
    return table


def by_device() -> Table:
    table = Table("Scale: GAER on 10 million edges by device", ["device", "detect, s", "NMI"])
    for device in ("cpu", "cuda"):
        _, seconds, _, nmi = json.loads(run_python(DETECT, planted_files(10**7), "gaer", device))
        table.add(device, seconds, nmi)
    return table


def tables(data: Path) -> Iterator[Table]:
    import torch

    yield by_size("leiden")
    yield by_size("gaer")
    yield by_ranks()
    if torch.cuda.is_available():
        yield by_device()
