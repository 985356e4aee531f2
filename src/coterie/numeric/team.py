"""The processes that share one job, each holding a range of the rows. Alone, a team is of one."""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, distributed


@dataclass(frozen=True)
class Team:
    bounds: tuple[int, ...]  # rank r holds the rows from bounds[r] up to bounds[r + 1]
    rank: int
    device: torch.device

    @classmethod
    def alone(cls, n_rows: int, device: torch.device | None = None) -> "Team":
        return cls((0, n_rows), 0, device or torch.device("cpu"))

    @property
    def size(self) -> int:
        return len(self.bounds) - 1

    @property
    def n_rows(self) -> int:
        """The rows of all ranks together."""
        return self.bounds[-1]

    @property
    def first_row(self) -> int:
        return self.bounds[self.rank]

    def tensor(self, values: Any) -> Tensor:
        return torch.as_tensor(values, device=self.device)

    def normal(self, rng: np.random.Generator, *shape: int) -> Tensor:
        """Standard normal numbers, drawn on the CPU so that every device gets the same."""
        generator = torch.Generator().manual_seed(int(rng.integers(2**62)))
        return torch.randn(shape, generator=generator, dtype=torch.float32).to(self.device)

    def own_stream(self, rng: np.random.Generator) -> np.random.Generator:
        """Random numbers for this rank alone. The shared `rng` stays in step on all ranks."""
        return np.random.default_rng([int(rng.integers(2**62)), self.rank])

    def sum(self, part: Tensor) -> Tensor:
        """Add up each rank's part. The argument may be overwritten."""
        if self.size > 1:
            distributed.all_reduce(part := part.contiguous())
        return part

    def total(self, part: Any) -> np.ndarray:
        """`sum` for a number or a NumPy array."""
        part = np.array(part)
        return part if self.size == 1 else self.sum(self.tensor(part)).cpu().numpy()

    def mean(self, rows: Tensor) -> Tensor:
        return self.sum(rows.sum(dim=0)) / self.n_rows

    def gram(self, left: Tensor, right: Tensor, precise: bool = False) -> Tensor:
        """leftᵀ · right over all rows, in float64; only with `precise` is each chunk's sum too."""
        product = torch.zeros(
            left.shape[1], right.shape[1], dtype=torch.float64, device=self.device
        )
        for one, other in zip(in_chunks(left), in_chunks(right), strict=True):
            product += one.double().T @ other.double() if precise else one.T @ other
        return self.sum(product)

    def own(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Where in `rows` this rank's ones are, and their local numbers."""
        places = np.flatnonzero((rows >= self.first_row) & (rows < self.bounds[self.rank + 1]))
        return places, rows[places] - self.first_row

    def fetch(self, local: Tensor, rows: np.ndarray) -> Tensor:
        """The given rows of a shared matrix. Every rank must ask for the same ones."""
        if self.size == 1:
            return local.index_select(0, self.tensor(rows))
        places, mine = self.own(rows)
        fetched = local.new_zeros((len(rows), *local.shape[1:]))
        fetched[self.tensor(places)] = local[self.tensor(mine)]
        return self.sum(fetched)

    def sample(self, most: int, rng: np.random.Generator) -> np.ndarray:
        """All row numbers, or `most` of them at random."""
        if self.n_rows <= most:
            return np.arange(self.n_rows)
        return np.sort(rng.choice(self.n_rows, most, replace=False))

    def pieces(self) -> list[tuple[int, int, int]]:
        """(owner, start, stop) of the chunks in which rows travel between ranks."""
        cuts = [
            np.linspace(*ends, 3).astype(int).tolist() for ends in itertools.pairwise(self.bounds)
        ]
        return [
            (owner, *ends) for owner, cut in enumerate(cuts) for ends in itertools.pairwise(cut)
        ]

    def broadcast(self, local: Tensor, piece: tuple[int, int, int]) -> Tensor:
        """One chunk of a shared matrix, sent by its owner to all."""
        owner, start, stop = piece
        if owner == self.rank:
            chunk = local[start - self.first_row : stop - self.first_row].contiguous()
        else:
            chunk = local.new_empty((stop - start, *local.shape[1:]))
        distributed.broadcast(chunk, owner)
        return chunk


def in_chunks(rows: Tensor) -> tuple[Tensor, ...]:
    """Views of a tall matrix, small enough that working on one needs no memory to speak of."""
    return rows.split(1 << 20 if rows.is_cuda else 1 << 14)


def unit_rows(rows: Tensor) -> Tensor:
    """Scale each row to length 1, in place. Rows of zeros stay."""
    return rows.div_(torch.linalg.vector_norm(rows, dim=1, keepdim=True).clamp_(min=1e-20))
