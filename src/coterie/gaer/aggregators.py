"""Neighbourhood Sharing (Eq. 14): many neighbours' codes in, one code out.

An aggregator is a module called as `aggregator(own, neighbours)`, with `own` of nodes × d and
`neighbours` of nodes × samples × d, that returns nodes × d. Codes arrive already multiplied by the
layer's weights, because a raw code of the first layer is as long as the network is large.
"""

import copy
from typing import Any

import torch
from torch import Tensor, nn

from coterie.errors import InputError


class Mean(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()

    def forward(self, own: Tensor, neighbours: Tensor) -> Tensor:
        return neighbours.mean(dim=1)


class Pool(nn.Module):
    """The maximum over neighbours of a one-layer network, as in GraphSAGE."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.bias = nn.Parameter(torch.zeros(width))
        self.output = nn.Linear(width, width, bias=False)

    def forward(self, own: Tensor, neighbours: Tensor) -> Tensor:
        return self.output(torch.relu(neighbours.amax(dim=1) + self.bias))


class Lstm(nn.Module):
    """The last state of an LSTM that reads the sampled neighbours."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(width, width, batch_first=True)

    def forward(self, own: Tensor, neighbours: Tensor) -> Tensor:
        return self.lstm(neighbours)[0][:, -1]


class Attention(nn.Module):
    """A mean weighted by softmax(LeakyReLU(a · [own, neighbour])), as in GAT."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.own_score = nn.Linear(width, 1, bias=False)
        self.neighbour_score = nn.Linear(width, 1, bias=False)

    def forward(self, own: Tensor, neighbours: Tensor) -> Tensor:
        scores = self.own_score(own)[:, None] + self.neighbour_score(neighbours)
        return (nn.functional.leaky_relu(scores, 0.2).softmax(dim=1) * neighbours).sum(dim=1)


AGGREGATORS = {"mean": Mean, "pool": Pool, "lstm": Lstm, "attention": Attention}


def make_aggregator(choice: Any, width: int) -> nn.Module:
    """From a name, a module to copy, or a class or function that takes the width."""
    if isinstance(choice, nn.Module):
        return copy.deepcopy(choice)
    maker = AGGREGATORS.get(choice) if isinstance(choice, str) else choice
    if not callable(maker):
        raise InputError(
            f"aggregator must be one of {', '.join(AGGREGATORS)}, or a module, not {choice!r}"
        )
    return maker(width)


def peer_attention(neighbours: Tensor) -> Tensor:
    """Each neighbour becomes a mean of all of them, by softmax(⟨bᵢ, bⱼ⟩ / √d) (Eq. 16, 17)."""
    similarity = neighbours @ neighbours.transpose(1, 2) / neighbours.shape[2] ** 0.5
    return similarity.softmax(dim=2) @ neighbours
