"""Everything that a result holds, as plain data. It is what gets saved, updated and reported."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from coterie.network.network import Network
from coterie.partition.options import Fit

if TYPE_CHECKING:
    from coterie.network.attributes import Encoding


class Event(NamedTuple):
    """What happened to a community.

    kind     `community`                     `others`
    born     is new                          none
    split    lost members to new ones        those new communities
    merged   took in others, which ended     those ended communities
    ended    is gone, and was not taken in   none
    """

    kind: str
    community: int
    others: tuple[int, ...] = ()


class Move(NamedTuple):
    node: Any
    before: int
    after: int


@dataclass(frozen=True)
class Changes:
    """How a result differs from the one that it came from."""

    events: list[Event] = field(default_factory=list)
    moved: list[Move] = field(default_factory=list)  # old nodes whose community id changed
    added: list[Any] = field(default_factory=list)  # ids of new nodes
    removed: list[Any] = field(default_factory=list)
    drift: float = 0.0  # weight added and removed since the last full fit, over the weight then
    refit_advised: bool = False


@dataclass(frozen=True, eq=False)
class Model:
    network: Network
    fit: Fit
    method: str  # "leiden", "gaer" or "moea-cpi"
    options: dict[str, Any]  # the estimator's parameters
    encoding: Encoding | None = None  # how the attribute columns became features
    notices: tuple[str, ...] = ()
    changes: Changes | None = None
    next_id: int = 0  # no community has ever had this id or a higher one
    upkeep: dict[str, Any] = field(default_factory=dict)  # what updates remember
