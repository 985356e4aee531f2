"""The names that people give to columns, and finding a column by its name or number."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from coterie.errors import InputError

# Nouns for a node. With a mark of its role, as in "user_from", one names an end of an edge.
_NODE = (
    "node|vertex|actor|person|people|user|member|name|account|customer|employee|student|author|"
    "gene|protein|character|item|page|paper|entity|word|term|station|airport|cell|product|"
    "company|country|city|team|player|article|doc|document|sample|subject|participant|individual"
)
# The patterns for ends have @ in place of such a noun, which keeps them quick to compile.
_NOUN = "@*(?:id|label|key|index|idx|ip|host|url|address|email)?"
_ROLES = [
    ("source|src|from", "target|tgt|trg|dst|dest|destination|to"),
    ("origin|orig", "destination|dest"),
    ("sender", "receiver|recipient"),
    ("follower", "followee|followed|following"),
    ("citing", "cited"),
    ("caller", "callee"),
    ("ego", "alter"),
    ("parent", "child"),
    ("head", "tail"),
    ("start", "end"),
    ("first|left", "second|right"),
    ("row", "col|column"),
]
# Pairs of patterns for the two ends, the surest first.
END_NAMES = [(f"{_NOUN}(?:{a}){_NOUN}", f"{_NOUN}(?:{b}){_NOUN}") for a, b in _ROLES] + [
    ("(?:@+|id|v|n|col|column)(?:id)?[1a](?:id)?", "(?:@+|id|v|n|col|column)(?:id)?[2b](?:id)?"),
    ("@+(?:id)?", "(?:friend|neighbou?r|contact|colleague|partner|co@)(?:id|@)?"),
    ("@?u", "@?v"),
    ("@?i", "@?j"),
]
WEIGHT_NAMES = [
    "(?:edge|link|tie)?weights?",
    "w|wt|wgt|value|strength|count|counts|n|freq|frequency|weight.*|similarity|intensity|interactions",
]
LAYER_NAMES = ["layer(?:name|label)?", "layerid"]
ID_NAMES = [
    "(?:node|vertex)(?:id)?s?",
    "u?ids?",
    "(?:node)?names?|indexlevel0",
    f"(?:{_NODE})(?:id|name)?s?",
    "label|key",
]


def plain(name: Any) -> str:
    """A name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", str(name).casefold())


def is_total(cell: str) -> bool:
    return plain(cell) in ("total", "totals", "sum", "grandtotal")


def matching(names: Sequence[str], pattern: str, taken: Iterable[int | None] = ()) -> list[int]:
    fits, skipped = re.compile(pattern).fullmatch, set(taken)
    return [n for n, name in enumerate(names) if n not in skipped and fits(plain(name))]


def usual_ends(names: Sequence[str]) -> tuple[int, int] | None:
    """The columns of the two ends. The shortest name wins: "source" over "source_name"."""
    simple = [re.sub(_NODE, "@", plain(name)) for name in names]
    worded = [place for place, name in enumerate(simple) if not name.isdecimal()]
    worded.sort(key=lambda place: len(plain(names[place])))
    for patterns in END_NAMES:
        source, target = (
            next((place for place in worded if re.fullmatch(pattern, simple[place])), None)
            for pattern in patterns
        )
        if source is not None and target is not None:
            return source, target
    return None


def named(names: Sequence[str], choice: Any) -> int | None:
    """The column with this name, exactly or but for case and punctuation."""
    if str(choice) in names:
        return names.index(str(choice))
    alike = [n for n, name in enumerate(names) if plain(name) == plain(choice) != ""]
    return alike[0] if len(alike) == 1 else None


def chosen_column(
    names: Sequence[str] | None, width: int, choice: Any, role: str, origin: str
) -> int:
    """The column that an option names, or numbers from 1."""
    place = None if names is None else named(names, choice)
    if place is not None:
        return place
    if re.fullmatch(r"[0-9]{1,9}", str(choice)) and 1 <= int(choice) <= width:
        return int(choice) - 1
    has = f"no header, so give a number from 1 to {width}" if names is None else listing(names)
    raise InputError(f"{origin}: there is no column {choice!r} for --{role}. It has {has}.")


def listing(names: Sequence[str]) -> str:
    return ", ".join(f"{name!r:.40}" for name in names[:12]) + (", ..." if len(names) > 12 else "")
