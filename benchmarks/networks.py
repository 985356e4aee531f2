"""The networks that the benchmarks run on."""

import functools
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

CACHE = Path(__file__).parent / "results"


class Data(NamedTuple):
    adjacency: sparse.csr_array  # symmetric and unweighted
    truth: np.ndarray | None
    features: Any = None

    @property
    def k(self) -> int:
        return len(np.unique(self.truth))

    @property
    def linked(self) -> np.ndarray:
        return np.diff(self.adjacency.indptr) > 0


def adjacency_of(
    source: np.ndarray, target: np.ndarray, n_nodes: int, weights: Any = None
) -> sparse.csr_array:
    values = np.ones(len(source)) if weights is None else weights
    ends = source.astype(np.int32), target.astype(np.int32)
    half = sparse.csr_array((values, ends), shape=(n_nodes, n_nodes))
    return half + half.T


def _tables(folder: Path) -> tuple[pl.DataFrame, int, np.ndarray | None]:
    """The edges, the number of nodes, and the classes, with -1 for unknown."""
    edges = pl.read_csv(next(folder.glob("edges.csv*")), infer_schema_length=None)
    nodes = pl.read_csv(folder / "nodes.csv", infer_schema=False)
    if "label" not in nodes.columns:
        return edges, len(nodes), None
    return edges, len(nodes), nodes["label"].rank("dense").fill_null(0).to_numpy().astype(int) - 1


@functools.cache
def load(data: Path, name: str) -> Data:
    edges, n_nodes, truth = _tables(data / name)
    file = data / name / "features.npz"
    features = sparse.csr_array(sparse.load_npz(file)) if file.exists() else None
    return Data(
        adjacency_of(edges["source"].to_numpy(), edges["target"].to_numpy(), n_nodes),
        truth,
        features,
    )


@functools.cache
def load_layers(data: Path, name: str) -> tuple[dict[str, sparse.csr_array], np.ndarray | None]:
    edges, n_nodes, truth = _tables(data / "multiplex" / name)
    layers = {
        layer: adjacency_of(
            rows["source"].to_numpy(),
            rows["target"].to_numpy(),
            n_nodes,
            rows["weight"].cast(float).to_numpy(),
        )
        for (layer,), rows in edges.group_by("layer", maintain_order=True)
    }
    return layers, truth


def lfr(edges: int) -> Data:
    """NetworKit's LFR: mean degree 20, at most 200; communities of 100 to 1000; mixing 0.4."""
    file = CACHE / f"lfr-{edges}.npz"
    if not file.exists():
        import networkit as nk

        nk.setSeed(1, False)
        generator = nk.generators.LFRGenerator(edges // 10)
        generator.generatePowerlawDegreeSequence(20, 200, -2)
        generator.generatePowerlawCommunitySizeSequence(100, 1000, -1)
        generator.setMu(0.4)
        ends = np.array(list(generator.generate().iterEdges()), np.int32)
        CACHE.mkdir(exist_ok=True)
        np.savez(file, ends=ends, truth=generator.getPartition().getVector())
    stored = np.load(file)
    return Data(adjacency_of(*stored["ends"].T, len(stored["truth"])), stored["truth"])


def rewired(adjacency: sparse.csr_array, rng: np.random.Generator) -> sparse.csr_array:
    """The same degrees and weights, with the ends of the links paired at random."""
    half = sparse.triu(adjacency, 1).tocoo()
    source, target = rng.permutation(np.concatenate([half.row, half.col])).reshape(2, -1)
    keep = source != target
    return adjacency_of(source[keep], target[keep], adjacency.shape[0], half.data[keep])
