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
_NOUN = f"(?:{_NODE})?(?:id|name|label|key|index|idx)?"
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
    (f"(?:{_NODE}|id|v|n)(?:id)?[1a](?:id)?", f"(?:{_NODE}|id|v|n)(?:id)?[2b](?:id)?"),
    (f"(?:{_NODE})(?:id)?", "(?:friend|neighbou?r|contact|colleague|partner|coauthor)(?:id)?"),
    ("(?:node)?u", "(?:node)?v"),
    ("(?:node)?i", "(?:node)?j"),
]
WEIGHT_NAMES = [
    "(?:edge|link|tie)?weights?",
    "w|wt|wgt|value|strength|count|counts|n|freq|frequency|weight.*|similarity|intensity",
]
LAYER_NAMES = ["layer(?:name|label)?", "layerid"]
ID_NAMES = [
    "(?:node|vertex)(?:id)?s?",
    "ids?",
    "(?:node)?names?",
    f"(?:{_NODE})(?:id|name)?s?",
    "label|key",
]


def plain(name: Any) -> str:
    """A name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", str(name).casefold())


def matching(names: Sequence[str], pattern: str, taken: Iterable[int | None] = ()) -> list[int]:
    fits, skipped = re.compile(pattern).fullmatch, set(taken)
    return [n for n, name in enumerate(names) if n not in skipped and fits(plain(name))]


def usual_ends(names: Sequence[str]) -> tuple[int, int] | None:
    simple = [plain(name) for name in names]
    if simple.count("source") == simple.count("target") == 1:  # spares compiling the patterns
        return simple.index("source"), simple.index("target")
    for first, second in END_NAMES:
        sources, targets = matching(names, first), matching(names, second)
        if sources and targets:
            # "source" is the end itself, and "source_name" something about it.
            return min(sources, key=lambda n: len(simple[n])), min(
                targets, key=lambda n: len(simple[n])
            )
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
