"""The one training loop: Adam, a stopping rule that needs no labels, and checkpoints."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.optim.adam import adam

from coterie.feedback import task
from coterie.gaer.checkpoint import Checkpoint

WINDOW = 5  # epochs whose losses are averaged to judge progress


class Schedule(NamedTuple):
    epochs: int  # at most; an epoch is one step, on the whole network or on one batch
    learning_rate: float
    plateau: float | None = None  # stop once a window gains less than this share of all gain so far


@contextmanager
def seeded_torch(seed: int) -> Iterator[None]:
    """Seed what modules draw from, and give the caller's random state back afterwards."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed % 2**63)
        yield


def train(
    parameters: Sequence[Tensor],
    loss_of: Callable[[np.random.Generator], Tensor],
    schedule: Schedule,
    seed: int,
    checkpoint: Checkpoint | None = None,
) -> list[float]:
    """Minimise `loss_of(rng)` and return each epoch's loss.

    An epoch's randomness depends only on the seed and its number, so a resumed run repeats it.
    """
    weights = [
        parameter for parameter in parameters if parameter.numel() and parameter.requires_grad
    ]
    # PyTorch's Adam class imports its compiler, which takes longer than most of our runs.
    means, squares = ([torch.zeros_like(weight) for weight in weights] for _ in range(2))
    steps = [torch.zeros((), dtype=torch.float32, device=weight.device) for weight in weights]
    state = {
        str(index): part.detach() for index, part in enumerate([*weights, *means, *squares, *steps])
    }
    losses: list[float] = []
    if checkpoint and (saved := checkpoint.restore("training")):
        losses = saved["losses"].tolist()
        for name, part in state.items():
            part.copy_(saved[name])

    with task("Training", schedule.epochs - len(losses)) as advance:
        while len(losses) < schedule.epochs and not _has_settled(losses, schedule.plateau):
            rng = np.random.default_rng([seed, len(losses)])
            with torch.enable_grad(), seeded_torch(int(rng.integers(2**62))):
                loss = loss_of(rng)
            gradients = torch.autograd.grad(loss, weights, materialize_grads=True)
            with torch.no_grad():
                adam(
                    weights,
                    [gradient.contiguous() for gradient in gradients],
                    means,
                    squares,
                    [],
                    steps,
                    fused=True,
                    amsgrad=False,
                    beta1=0.9,
                    beta2=0.999,
                    lr=schedule.learning_rate,
                    weight_decay=0.0,
                    eps=1e-8,
                    maximize=False,
                )
            losses.append(loss.item())
            if checkpoint and checkpoint.is_due():
                checkpoint.save(
                    "training", state | {"losses": torch.tensor(losses, dtype=torch.float64)}
                )
            advance()
    return losses


def _has_settled(losses: list[float], plateau: float | None) -> bool:
    if plateau is None or len(losses) < 4 * WINDOW:
        return False
    earlier, recent = np.mean(losses[-2 * WINDOW : -WINDOW]), np.mean(losses[-WINDOW:])
    return bool(earlier - recent <= plateau * (losses[0] - recent))
