"""The paper's inference for new nodes (section III-D): APAM, and plain encoders beside it."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from coterie.gaer.encoders import MembershipLayer, encode_sampled, take
from coterie.gaer.options import GaerOptions
from coterie.gaer.training import Schedule, seeded_torch, train
from coterie.network.features import is_sparse
from coterie.numeric.graph import Graph
from coterie.numeric.jit import kernel
from coterie.numeric.projection import unit
from coterie.numeric.sampling import sample_neighbours
from coterie.partition.options import Fit

# For each way: the number of layers, and whether neighbours attend to each other.
WAYS = {
    "apam1": (1, True),
    "apam2": (2, True),
    "plain1": (1, False),
    "plain2": (2, False),
    "plain3": (3, False),
}
FINE_TUNING = Schedule(epochs=60, learning_rate=0.01)
FINE_TUNING_NODES = 1024


class Inference:
    """A shallow encoder that starts from the deep one's weights and learns its embedding."""

    def __init__(
        self, way: str, fit: Fit, options: GaerOptions, graph: Graph, features: Any
    ) -> None:
        assert fit.embedding is not None
        self.options, self.learned = options, fit.learned
        self.own_inputs = self._feature_part(features, graph.n_nodes)
        depth, peers = WAYS[way]
        is_the_deep_one = options.is_two_stage and depth == len(options.widths) and not peers
        with seeded_torch(options.seed):
            self.layers = self._shallow_layers(depth, peers)
        if not is_the_deep_one:
            self._fine_tune(graph, torch.tensor(fit.embedding))
        self.layers.eval()

        placed = np.flatnonzero((fit.labels >= 0) & fit.evidence)
        self.communities, cluster, self.sizes = np.unique(
            fit.labels[placed], return_inverse=True, return_counts=True
        )
        self.centres = np.zeros((len(self.sizes), fit.embedding.shape[1]))
        np.add.at(self.centres, cluster, fit.embedding[placed])
        self.centres /= self.sizes[:, None]

    def place(
        self, grown: Graph, features: Any, reached: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Algorithm 3 for the rows that `grown` has beyond the fitted graph: labels, confidence.

        A node gets -1 unless it has features, or its links have `reached` a community.
        """
        structure, rng = self.learned["structure"], np.random.default_rng(self.options.seed)
        new = np.arange(len(structure), grown.n_nodes)
        lenders = aligned_neighbours(grown, new, self.options.samples, rng)
        own = self._feature_part(features, len(new))
        fresh = own + structure[lenders] * (lenders >= 0)[:, None]

        def inputs(rows: np.ndarray) -> Tensor:
            old = rows[rows < len(structure)]  # the rows are sorted, so the old ones come first
            known = structure[old] + self.own_inputs[old]
            return torch.from_numpy(np.vstack([known, fresh[rows[len(old) :] - len(structure)]]))

        with torch.no_grad():
            codes = encode_sampled(list(self.layers), inputs, grown, new, self.options.samples, rng)
        labels, confidence = np.full(len(new), -1), np.zeros(len(new))
        placed = (reached | own.any(axis=1)) & bool(len(self.centres))
        clusters, confidence[placed] = incremental_kmeans(
            unit(codes.numpy()[placed]), self.centres.copy(), self.sizes.copy()
        )
        labels[placed] = self.communities[clusters]
        return labels, confidence

    def _feature_part(self, features: Any, n_rows: int) -> np.ndarray:
        weights = self.learned["by_feature"]
        if features is None:
            return np.zeros((n_rows, weights.shape[1]), np.float32)
        return (features if is_sparse(features) else np.nan_to_num(features)) @ weights

    def _shallow_layers(self, depth: int, peers: bool) -> nn.ModuleList:
        deep, n_inputs = self.options.widths, self.learned["structure"].shape[1]
        widths = [*(deep[min(index, len(deep) - 1)] for index in range(depth - 1)), deep[-1]]
        aggregator = self.options.aggregator or "mean"
        shapes = zip([n_inputs, *widths], widths, strict=False)
        layers = nn.ModuleList(
            MembershipLayer(*shape, aggregator, peers) for shape in shapes
        ).float()
        inherited = {
            name: torch.tensor(saved)
            for name, value in layers.state_dict().items()
            if (saved := self.learned.get(f"layers.{name}")) is not None
            and saved.shape == value.shape
        }
        # The inputs have passed through the deep first layer, so the shallow one only selects.
        columns = torch.arange(widths[0]) % deep[0]
        selected = torch.cat([columns, (columns + deep[0]) % n_inputs])
        inherited["0.weights.weight"] = torch.eye(n_inputs)[selected]
        layers.load_state_dict(inherited, strict=False)
        return layers

    def _fine_tune(self, graph: Graph, embedding: Tensor) -> None:
        inputs = torch.from_numpy(self.learned["structure"] + self.own_inputs)

        def loss_of(rng: np.random.Generator) -> Tensor:
            nodes = rng.integers(graph.n_nodes, size=min(FINE_TUNING_NODES, 4 * graph.n_nodes))
            codes = encode_sampled(
                list(self.layers),
                lambda rows: take(inputs, rows),
                graph,
                nodes,
                self.options.samples,
                rng,
            )
            return -torch.cosine_similarity(codes, take(embedding, nodes)).mean()

        train(list(self.layers.parameters()), loss_of, FINE_TUNING, self.options.seed)


def aligned_neighbours(
    graph: Graph, new: np.ndarray, samples: int, rng: np.random.Generator
) -> np.ndarray:
    """Algorithm 2: for each new node, the old neighbour that shares most neighbours with it.

    New nodes are the last rows. One that has only new neighbours borrows what they do, or gets -1.
    """
    near = sample_neighbours(graph, new, rng.random(len(new)), samples)
    further = sample_neighbours(graph, near.ravel(), rng.random(near.size), samples)
    return _align(near, further.reshape(*near.shape, samples), graph.n_nodes - len(new))


@kernel
def _align(near: np.ndarray, further: np.ndarray, n_old: int) -> np.ndarray:
    lenders = np.full(len(near), -1)
    for node in range(len(near)):
        most = -1
        for slot, neighbour in enumerate(near[node]):
            shared, previous = 0, -1
            for other in further[node, slot]:  # equal draws lie side by side
                if other != previous:
                    for own in near[node]:
                        if own == other:
                            shared += 1
                            break
                previous = other
            if neighbour < n_old and shared > most:
                lenders[node], most = neighbour, shared
    for _ in range(3):
        for lone in np.flatnonzero(lenders < 0):
            for neighbour in near[lone]:
                lenders[lone] = max(lenders[lone], lenders[neighbour - n_old])
    return lenders


@kernel
def incremental_kmeans(
    codes: np.ndarray, centres: np.ndarray, sizes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each code joins the nearest centre, which moves to the mean of its members.

    The confidence is 1 − (distance to that centre / distance to the next).
    """
    clusters, confidence = np.zeros(len(codes), np.int64), np.ones(len(codes))
    for row, code in enumerate(codes):
        nearest = second = np.inf
        for cluster in range(len(centres)):
            distance = 0.0
            for column in range(len(code)):
                distance += (code[column] - centres[cluster, column]) ** 2
            if distance < nearest:
                clusters[row], nearest, second = cluster, distance, nearest
            else:
                second = min(second, distance)
        confidence[row] = 1 - np.sqrt(nearest / max(second, 1e-30))
        joined = clusters[row]
        sizes[joined] += 1
        for column in range(len(code)):
            centres[joined, column] += (code[column] - centres[joined, column]) / sizes[joined]
    return clusters, confidence
