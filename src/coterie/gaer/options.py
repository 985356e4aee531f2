"""GAER's parameters. Importing them does not load PyTorch."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from coterie.errors import InputError
from coterie.leiden.method import EFFORTS
from coterie.network.network import Network
from coterie.partition.options import Options, check_choice, check_positive, check_whole

if TYPE_CHECKING:
    from coterie.gaer.training import Schedule


@dataclass(kw_only=True, eq=False)
class GaerOptions(Options):
    """None leaves a parameter to the recipe."""

    recipe: str = "fast"  # or "paper"
    refine: bool = False  # hand the result to the modularity optimiser
    resolution: float | str | None = (
        None  # higher gives more communities; for a free k, or `refine`
    )
    effort: str = "default"  # restarts of k-means, and the optimiser's effort in `refine`
    device: str = "auto"  # or "cpu", "cuda", "cuda:1"
    checkpoint: str | os.PathLike[str] | None = None  # a folder to resume from and save to
    dimensions: int | None = None  # of the embedding
    epochs: int | None = None  # exactly this many, in place of the stopping rule
    learning_rate: float | None = None
    batch_size: int | None = None  # nodes (fast) or edges (paper) in each step

    # The paper's recipe alone:
    encoder: str | None = None  # "gcn", or "two-stage", which `aggregator` and `neighbours` imply
    hidden: Sequence[int] | None = None  # the widths before the embedding; (64,) is two layers
    aggregator: Any = None  # "mean", "pool", "lstm", "attention" or a module; two-stage only
    neighbours: int | None = None  # sampled for each node; two-stage only
    l2: float | None = None  # the weight of the squared parameters in the loss

    @property
    def scale(self) -> float:
        """`resolution` as a factor on the one that GAER chooses by itself."""
        return 1.0 if self.resolution == "auto" else float(self.resolution or 1)

    @property
    def widths(self) -> list[int]:
        """Of each layer of the paper's encoder."""
        return [*((64,) if self.hidden is None else self.hidden), self.dimensions or 32]

    @property
    def is_two_stage(self) -> bool:
        implied = self.aggregator is not None or self.neighbours is not None
        return self.encoder == "two-stage" or implied

    @property
    def samples(self) -> int:
        return self.neighbours or 10

    def check(self, network: Network) -> None:
        super().check(network)
        check_choice("recipe", self.recipe, ["fast", "paper"])
        check_choice("effort", self.effort, EFFORTS)
        for name, least in (("dimensions", 1), ("epochs", 0), ("batch_size", 2), ("neighbours", 1)):
            if getattr(self, name) is not None:
                check_whole(name, getattr(self, name), least)
        for name in ("learning_rate", "l2"):
            if getattr(self, name) is not None:
                check_positive(name, getattr(self, name), or_zero=name == "l2")
        if self.resolution not in (None, "auto"):
            check_positive('resolution, unless "auto",', self.resolution)
        for width in self.hidden or ():
            check_whole("each width in hidden", width, 1)
        if self.encoder is not None:
            check_choice("encoder", self.encoder, ["two-stage", "gcn"])
        if self.recipe == "fast":
            self._refuse("the fast recipe", "encoder", "hidden", "aggregator", "neighbours", "l2")
        else:
            self._refuse("the paper's recipe", "feature_weight")
        if self.encoder == "gcn":
            self._refuse("the gcn encoder", "aggregator", "neighbours")
        if self.k and not self.refine:
            self._refuse("gaer with k", "resolution")

    def schedule(self, usual: "Schedule") -> "Schedule":
        usual = usual._replace(learning_rate=self.learning_rate or usual.learning_rate)
        return usual if self.epochs is None else usual._replace(epochs=self.epochs, plateau=None)

    def _refuse(self, what: str, *names: str) -> None:
        for name in names:
            if getattr(self, name) is not None:
                raise InputError(f"{what} cannot honour {name}")
