"""MOEA-CPI's parameters."""

from dataclasses import dataclass

from coterie.errors import InputError
from coterie.leiden.method import EFFORTS
from coterie.network.network import Network
from coterie.partition.options import Options, check_choice, check_positive, check_whole


@dataclass(kw_only=True, eq=False)
class MultiplexOptions(Options):
    """None leaves a parameter to the recipe."""

    recipe: str = "fast"  # or "paper"
    resolution: float | str | None = None  # at which the answer is picked from the front
    effort: str = "default"  # scales the number of generations
    population: int | None = None
    generations: int | None = None
    mutation: float | None = None  # the share of nodes that an offspring relinks

    # The three kinds of prior information, each of which can be switched off:
    prior: bool = True
    learn_weights: bool = True
    guided_mutation: bool = True

    # Node2vec, in the paper's recipe alone:
    p: float | None = None  # a walk returns with odds 1/p
    q: float | None = None  # and moves outwards with odds 1/q
    dimensions: int | None = None
    walks: int | None = None  # from each node of each layer
    walk_length: int | None = None

    def check(self, network: Network) -> None:
        super().check(network)
        check_choice("recipe", self.recipe, ["fast", "paper"])
        check_choice("effort", self.effort, EFFORTS)
        if self.resolution not in (None, "auto"):
            check_positive('resolution, unless "auto",', self.resolution)
        least = {"population": 2, "generations": 0, "dimensions": 1, "walks": 1, "walk_length": 2}
        for name, value in least.items():
            if getattr(self, name) is not None:
                check_whole(name, getattr(self, name), value)
        for name in ("p", "q", "mutation"):
            if getattr(self, name) is not None:
                check_positive(name, getattr(self, name), or_zero=name == "mutation")
        for name in ("p", "q", "dimensions", "walks", "walk_length"):
            if self.recipe == "fast" and getattr(self, name) is not None:
                raise InputError(f"the fast recipe cannot honour {name}")

    def generations_from(self, usual: int) -> int:
        if self.generations is not None:
            return self.generations
        return {"fast": usual // 4, "default": usual, "best": 5 * usual}[self.effort]
