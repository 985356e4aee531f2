"""multinet's .mpx: sections of comma-separated rows for layers, actors and edges."""

import csv
import io
from collections import defaultdict

from coterie.errors import InputError
from coterie.io.files import File
from coterie.io.formats.described import Description
from coterie.io.options import Options
from coterie.network.raw import EdgeList

_SECTIONS = {
    *("VERSION", "TYPE", "LAYERS", "ACTORS", "VERTICES", "NODES", "EDGES"),
    *(f"{kind} ATTRIBUTES" for kind in ("ACTOR", "VERTEX", "NODE", "EDGE")),
}

Rows = list[tuple[int, list[str]]]  # each with its line


def read(file: File, options: Options) -> EdgeList:
    sections, graph = _sections(file), Description(file.origin)
    _add_actors(graph, sections)
    multilayer = any(cells[0].lower() == "multilayer" for _, cells in sections["TYPE"])
    directed = {
        cells[0] for _, cells in sections["LAYERS"] if "DIRECTED" in map(str.upper, cells[1:])
    }
    # An attribute is `name,type` for all layers, or `layer,name,type` for one.
    shared = [cells[0] for _, cells in sections["EDGE ATTRIBUTES"] if len(cells) == 2]
    own = defaultdict(list)
    for _, cells in sections["EDGE ATTRIBUTES"]:
        if len(cells) == 3:
            own[cells[0]].append(cells[1])

    seen, values = set(), graph.of_edges.values
    for line, cells in sections["EDGES"]:
        if len(cells) < 3 + multilayer or not all(cells[: 3 + multilayer]):
            expected = "actor,layer,actor,layer" if multilayer else "actor,actor,layer"
            raise InputError(f"{file.origin}, line {line}: expected `{expected}`")
        if multilayer:
            if cells[1] != cells[3] and cells[0] != cells[2]:
                raise InputError(f"{file.origin}, line {line}: an edge must lie within one layer")
            if cells[1] != cells[3]:  # an actor is the same node in every layer already
                continue
            del cells[1]
        source, target, layer = cells[:3]
        names = own[layer] + shared
        if len(cells) > 3 + len(names):
            raise InputError(
                f"{file.origin}, line {line}: #EDGE ATTRIBUTES does not name every value"
            )
        # In this format an edge that is listed again is the same edge.
        edge = (
            (source, target, layer)
            if source < target or layer in directed
            else (target, source, layer)
        )
        if edge not in seen:
            seen.add(edge)
            graph.positions.setdefault(source, len(graph.positions))
            graph.positions.setdefault(target, len(graph.positions))
            number = graph.add_edge(source, target)
            values["layer"][number] = layer
            for name, value in zip(names, cells[3:], strict=False):
                values[name][number] = value
    return graph.edges(options)


def _add_actors(graph: Description, sections: defaultdict[str, Rows]) -> None:
    declared = [cells for _, cells in sections["ACTOR ATTRIBUTES"]]
    graph.of_nodes.textual.update(
        cells[0] for cells in declared if cells[-1].upper() in ("STRING", "TEXT")
    )
    for _, cells in sections["ACTORS"]:
        number = graph.add_node(cells[0])
        for attribute, value in zip(declared, cells[1:], strict=False):
            graph.of_nodes.values[attribute[0]][number] = "" if value == "NA" else value
    for _, cells in sections["VERTICES"] + sections["NODES"]:
        graph.positions.setdefault(cells[0], len(graph.positions))


def _sections(file: File) -> defaultdict[str, Rows]:
    sections: defaultdict[str, Rows] = defaultdict(list)
    section = "EDGES"  # a file may hold edges alone
    reader = csv.reader(io.StringIO(file.text()), skipinitialspace=True)
    try:
        for row in reader:
            cells = list(map(str.strip, row))
            if not any(cells) or cells[0].startswith("--"):
                continue
            if cells[0].startswith("#") and not any(cells[1:]):
                section = " ".join(cells[0][1:].upper().split())
                if section.startswith(("TYPE ", "VERSION ")):  # the value is on the same line
                    section, _, value = section.partition(" ")
                    sections[section].append((reader.line_num, [value]))
                if section not in _SECTIONS:
                    raise InputError(
                        f"{file.origin}, line {reader.line_num}: unknown section {cells[0]!r:.40}"
                    )
            else:
                sections[section].append((reader.line_num, cells))
    except csv.Error as error:
        raise InputError(f"{file.origin}, line {reader.line_num}: {error}") from error
    return sections
