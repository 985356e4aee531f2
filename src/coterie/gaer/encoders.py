"""The paper's two encoders. Each maps CONCAT(B, X) to an embedding of nodes × d."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from coterie.gaer.aggregators import make_aggregator, peer_attention
from coterie.gaer.modularity import Modularity
from coterie.numeric.graph import Graph
from coterie.numeric.sampling import sample_neighbours

INPUT_GAIN = 0.1  # from a small start, B's leading directions grow first, and noise last
SAMPLES_AT_ONCE, MOST_CHUNKS = 1_000_000, 32


class InputWeights(nn.Module):
    """The first layer's W, whose rows belong to the nodes and then to the features."""

    def __init__(self, modularity: Modularity, width: int) -> None:
        super().__init__()
        whole = nn.init.xavier_uniform_(torch.empty(modularity.n_inputs, width), INPUT_GAIN)
        self.by_node = nn.Parameter(whole[: modularity.graph.n_nodes].clone())
        self.by_feature = nn.Parameter(whole[modularity.graph.n_nodes :].clone())


def _linear(n_inputs: int, n_outputs: int) -> nn.Linear:
    layer = nn.Linear(n_inputs, n_outputs, bias=False)
    nn.init.xavier_uniform_(layer.weight)
    return layer


class OneStepEncoder(nn.Module):
    """Zˡ = tanh(Ã Zˡ⁻¹ Wₗ), from Z⁰ = CONCAT(B, X) (Eq. 10)."""

    def __init__(self, modularity: Modularity, widths: Sequence[int]) -> None:
        super().__init__()
        self.modularity, self.convolution = modularity, modularity.convolution()
        self.first = InputWeights(modularity, widths[0])
        self.later = nn.ModuleList(_linear(*shape) for shape in itertools.pairwise(widths))

    def forward(self, nodes: np.ndarray | None = None, rng: Any = None) -> Tensor:
        projected = self.modularity.project(self.first.by_node, self.first.by_feature)
        codes = torch.tanh(self.convolution @ projected)
        for weights in self.later:
            codes = torch.tanh(self.convolution @ weights(codes))
        return codes if nodes is None else take(codes, nodes)


class MembershipLayer(nn.Module):
    """bᵥ = tanh(CONCAT(bᵥ, NS(neighbours)) · W) (Eq. 14, 15), with W applied before NS.

    Without `n_inputs`, the codes arrive already multiplied by W.
    """

    def __init__(
        self, n_inputs: int | None, width: int, aggregator: Any, peers: bool = False
    ) -> None:
        super().__init__()
        self.weights = nn.Identity() if n_inputs is None else _linear(n_inputs, 2 * width)
        self.aggregator = make_aggregator(aggregator, width)
        self.peers = peers

    def forward(self, codes: Tensor, own: np.ndarray, neighbours: np.ndarray) -> Tensor:
        """`own` (nodes) and `neighbours` (nodes × samples) are rows of `codes`."""
        kept, shared = self.weights(codes).chunk(2, dim=1)
        chunks = min(-(-neighbours.size // SAMPLES_AT_ONCE), MOST_CHUNKS)
        if chunks <= 1:
            return self._encode(take(kept, own), shared, neighbours)
        # All samples together would take gigabytes, so the backward pass gathers them again.
        shared = shared.contiguous()
        parts = zip(
            take(kept, own).tensor_split(chunks), np.array_split(neighbours, chunks), strict=True
        )
        return torch.cat(
            [
                checkpoint(self._encode, mine, shared, rows, use_reentrant=False)
                for mine, rows in parts
            ]
        )

    def _encode(self, mine: Tensor, shared: Tensor, neighbours: np.ndarray) -> Tensor:
        theirs = take(shared, neighbours)
        return torch.tanh(
            mine + self.aggregator(mine, peer_attention(theirs) if self.peers else theirs)
        )


def take(codes: Tensor, rows: np.ndarray) -> Tensor:
    chosen = codes.contiguous().index_select(0, torch.as_tensor(rows.ravel(), device=codes.device))
    return chosen.view(*rows.shape, -1)


def encode_sampled(
    layers: Sequence[Any], inputs: Any, graph: Graph, nodes: np.ndarray, samples: int, rng: Any
) -> Tensor:
    """Algorithm 1 on the neighbourhoods of `nodes`. `inputs(rows)` gives the codes of layer 0.

    A node that several others draw is encoded once, so the cost never passes that of a full batch.
    """
    steps = []
    for _ in layers:
        drawn = sample_neighbours(graph, nodes.astype(np.int64), rng.random(len(nodes)), samples)
        nodes, places = np.unique(np.column_stack([nodes, drawn]), return_inverse=True)
        steps.append(places.reshape(len(drawn), -1))
    codes = inputs(nodes)
    for layer, places in zip(layers, reversed(steps), strict=True):
        codes = layer(codes, places[:, 0], places[:, 1:])
    return codes


class TwoStageEncoder(nn.Module):
    """Neighbourhood Sharing over sampled neighbours, then Membership Encoding, in each layer."""

    def __init__(
        self, modularity: Modularity, widths: Sequence[int], aggregator: Any, samples: int
    ) -> None:
        super().__init__()
        self.modularity, self.samples = modularity, samples
        self.first = InputWeights(modularity, 2 * widths[0])
        shapes = zip([None, *widths], widths, strict=False)
        self.layers = nn.ModuleList(MembershipLayer(*shape, aggregator) for shape in shapes)

    def forward(self, nodes: np.ndarray | None, rng: np.random.Generator) -> Tensor:
        graph = self.modularity.graph
        projected = self.modularity.project(self.first.by_node, self.first.by_feature)
        wanted = np.arange(graph.n_nodes) if nodes is None else nodes.ravel()
        codes = encode_sampled(
            list(self.layers), lambda rows: take(projected, rows), graph, wanted, self.samples, rng
        )
        return codes if nodes is None else codes.view(*nodes.shape, -1)
