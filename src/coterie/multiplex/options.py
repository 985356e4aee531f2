"""MOEA-CPI's parameters."""

from dataclasses import dataclass

from coterie.partition.options import Options


@dataclass(kw_only=True, eq=False)
class MultiplexOptions(Options):
    recipe: str = "fast"
