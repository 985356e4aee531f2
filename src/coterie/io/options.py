"""How the caller wants a graph to be read."""

from typing import Any, NamedTuple

from coterie.errors import InputError
from coterie.network.ids import NodeIds

NO_COLUMN = "none"


class Options(NamedTuple):
    """A column is given by its name, or by its number counted from 1."""

    source: Any = None
    target: Any = None
    weight: Any = None
    layer: Any = None
    header: bool | None = None
    format: str | None = None
    weighted: bool = True
    known: NodeIds | None = None  # nodes of an earlier network, which no header can be

    def refuse(self, origin: str, *names: str) -> None:
        """An option that means nothing for this input is an error, never ignored."""
        for name in names:
            if getattr(self, name) is not None:
                raise InputError(f"{origin}: the option `{name}` (--{name}) does not apply to it")


COLUMN_OPTIONS = ("source", "target", "weight", "layer", "header")


def declined(choice: Any) -> bool:
    """Whether the caller asked for no weight or no layer, whatever the input holds."""
    return choice is False or choice == NO_COLUMN
