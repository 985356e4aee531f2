from dataclasses import dataclass
from coterie.partition.options import Options
@dataclass(kw_only=True, eq=False)
class GaerOptions(Options):
    recipe: str = "fast"
