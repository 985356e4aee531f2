"""Which columns of an edge table hold the ends, the weight and the layer."""

import re
from typing import NamedTuple

from coterie.errors import InputError
from coterie.feedback import notify
from coterie.io.options import Options, declined
from coterie.io.records import looks_like_matrix
from coterie.io.tables.names import (
    LAYER_NAMES,
    WEIGHT_NAMES,
    chosen_column,
    listing,
    matching,
    plain,
    usual_ends,
)
from coterie.io.tables.sheets import is_numeric
from coterie.io.tables.table import Table

# Years, dates written as 20240131, and seconds (or their thousandths, and so on) since 1970.
_TIME = re.compile(
    r"(?:19|20)\d\d(?:[01]\d[0-3]\d(?:\d{6})?)?(?:\.0*)?"
    r"|(?:[3-9]\d{8}|[12]\d{9})(?:\d{3}){0,3}(?:\.\d*)?|[12]\.\d+e\+?(?:09|9|12|15|18)",
    re.IGNORECASE,
)
_ROW_NUMBERS = r"|unnamed\d*|index|indexlevel\d|id|edgeid|row|no"


class Roles(NamedTuple):
    source: int
    target: int
    weight: int | None = None
    layer: int | None = None


def roles_of(table: Table, options: Options, suffix: str = "", konect: bool = False) -> Roles:
    if table.width < 2:
        raise InputError(
            f"{table.origin}: an edge needs two columns, and there is {table.width}. Cells may be "
            "separated by commas, tabs, semicolons, bars or spaces."
        )
    given = {
        role: chosen_column(table.names, table.width, choice, role, table.origin)
        for role in Roles._fields
        if (choice := getattr(options, role)) is not None and not declined(choice)
    }
    # Libraries name the columns of bare rows by position: 0, column_1, V2.
    unnamed = all(
        re.fullmatch(r"(?:column|col|[fvx])?\d+", plain(name)) for name in table.names or ()
    )
    if unnamed:
        roles = _by_position(table, options, given, suffix, konect)
    else:
        roles = _by_name(table, options, given)
    if len(set(roles) - {None}) < sum(place is not None for place in roles):
        raise InputError(
            f"{table.origin}: --source, --target, --weight and --layer need a column each"
        )
    return roles


def _by_name(table: Table, options: Options, given: dict[str, int]) -> Roles:
    names, roles = table.names or [], dict(given)
    usual = usual_ends(names)
    for role, place in zip(("source", "target"), usual or (), strict=False):
        if place not in roles.values():
            roles.setdefault(role, place)
    for role, patterns in (("weight", WEIGHT_NAMES), ("layer", LAYER_NAMES)):
        for pattern in patterns if getattr(options, role) is None else ():
            found = matching(names, pattern, roles.values())
            if len(found) > 1 and (role == "layer" or options.weighted):
                raise InputError(
                    f"{table.origin}: any of {listing([names[n] for n in found])} could be the "
                    f"{role}. Name one with --{role}, or give --{role} none."
                )
            if len(found) == 1:
                roles[role] = found[0]
                break
    free = [n for n in range(table.width) if n not in roles.values()]
    if wanted := [role for role in ("source", "target") if role not in roles]:
        counters = matching(names, _ROW_NUMBERS)
        free = [n for n in free if n not in counters] if len(free) > len(wanted) else free
        if len(free) != len(wanted):
            raise InputError(
                f"{table.origin}: cannot tell which of the columns {listing(names)} are the ends "
                "of the edges. Name them with --source and --target."
            )
        roles.update(zip(wanted, free, strict=True))
    for role in ("source", "target"):
        name = names[roles[role]]
        if (
            role not in given
            and name
            and [plain(n) for n in names].count(plain(name)) > 1
            and usual
        ):
            raise InputError(
                f"{table.origin}: two columns are named {name!r}. Number one with --{role}."
            )
    unused = [name for n, name in enumerate(names) if n not in roles.values() and name]
    if table.sample:
        unused = [name for name in unused if is_numeric(table.sample[0][names.index(name)])]
    if unused and "weight" not in roles and options.weight is None and options.weighted:
        notify(f"{table.origin}: not used: {listing(unused)}. --weight names a column of weights.")
    return Roles(**roles)


def _by_position(
    table: Table, options: Options, given: dict[str, int], suffix: str, konect: bool
) -> Roles:
    sample = table.sample if table.sample is not None else _first_rows(table)
    if not given and options.format is None and sample and looks_like_matrix(sample):
        raise InputError(
            f"{table.origin} could be an adjacency matrix or a list of edges. "
            "Say which with --format adjacency or --format edgelist."
        )
    if len(sample) > 1 and all(row[0].endswith(":") for row in sample) and not given:
        raise InputError(f"{table.origin}: it lists each node's neighbours. Give an edge a row.")
    columns = [[row[n] for row in sample if row[n]] for n in range(table.width)]
    timed = [bool(cells) and all(map(_TIME.fullmatch, cells)) for cells in columns]
    roles = dict(given)
    layered = suffix == ".edges" and table.width == 4 and not timed[3] and not konect
    if options.format == "multiplex" or (layered and not given.keys() - {"weight"}):
        roles.setdefault("layer", 0)
    free = [n for n in range(table.width) if n not in roles.values()]
    for role in ("source", "target"):
        if role not in roles:
            if not free:
                raise InputError(f"{table.origin}: no column is left for the {role} of the edges")
            roles[role] = free.pop(0)
    if declined(options.layer):
        roles.pop("layer", None)
    if not free or options.weight is not None:
        return Roles(**roles)

    place, rest = free[0], free[1:]
    numeric = sum(map(is_numeric, columns[place])) * 2 >= len(columns[place])
    if rest and not (len(rest) == 1 and (konect or timed[rest[0]])):
        if not options.weighted and "source" in given and "target" in given:
            return Roles(**roles)
        raise InputError(
            f"{table.origin}: it has {table.width} columns and no header. Number them with "
            "--source, --target, --weight (or --weight none) and --layer, or give --format "
            "multiplex for `layer node node weight` or --format adjacency for a matrix."
        )
    if numeric and not timed[place]:
        return Roles(**roles, weight=place)
    if not options.weighted:
        return Roles(**roles)
    kind, option = ("a timestamp", "weight") if numeric else ("text", "layer")
    raise InputError(
        f"{table.origin}: column {place + 1} has no name and looks like {kind} "
        f"({columns[place][0]!r}). Give --{option} {place + 1} if it is the {option}, or "
        "--weight none to leave it out; or --header if the first row names the columns."
    )


def _first_rows(table: Table) -> list[list[str]]:
    frame = next(table.pieces(list(range(table.width))))[0].head(200)
    return [["" if cell is None else str(cell) for cell in row] for row in frame.rows()]
