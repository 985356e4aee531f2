"""GML. NetworkX's reader refuses repeated edges and is slow, so this one is our own."""

import html
import re

from coterie.errors import InputError
from coterie.io.files import File
from coterie.io.formats.described import Description
from coterie.io.limits import check_nesting
from coterie.io.options import Options
from coterie.network.raw import EdgeList

# A key and its value, a closing bracket, a comment, or a fault.
_ITEM = re.compile(r'\s*+(?:(\w++)\s*+(?:(\[)|"([^"]*+)"|([^\s\[\]"]++))|(\])|#.*|(\S)|\Z)')
_ENTITY = re.compile(r"&(?:#(\d{1,7})|#x[\da-fA-F]{1,6}|\w{1,32});")


def read(file: File, options: Options) -> EdgeList:
    text, graph = file.text(), Description(file.origin)
    path: list[str] = []
    fields: dict[str, str] = {}
    graphs = 0

    def where(item: re.Match[str]) -> str:
        return f"{file.origin}, line {text.count(chr(10), 0, item.end()) + 1}"

    for item in _ITEM.finditer(text):
        key, opening, quoted, bare, closing, fault = item.groups()
        if opening:
            path.append(key.lower())
            if len(path) == 2:
                fields = {}
            elif path == ["graph"] and (graphs := graphs + 1) > 1:
                raise InputError(f"{where(item)}: a second graph starts. Keep one in a file.")
            check_nesting(len(path), file.origin)
        elif key and len(path) == 2:
            fields[key] = bare or (_ENTITY.sub(_character, quoted) if "&" in quoted else quoted)
            if not bare and path[1] == "node":
                graph.of_nodes.textual.add(key)
        elif closing and path:
            if len(path) == 2 and path[0] == "graph":
                _add(graph, path[1], fields)
            path.pop()
        elif closing or fault:
            found = text[item.end() - 1 : item.end() + 30].partition("\n")[0]
            raise InputError(f"{where(item)}: expected a key and a value of GML, found {found!r}")
    if path or not graphs:
        cause = f"it ends before the `]` of `{path[-1]}`" if path else "it has no `graph [ ... ]`"
        raise InputError(f"{file.origin}: {cause}")
    return graph.edges(options, named_by=("label", "name"))


def _add(graph: Description, kind: str, fields: dict[str, str]) -> None:
    if kind == "edge":
        number = graph.add_edge(fields.pop("source", None), fields.pop("target", None))
        values = graph.of_edges.values
    elif kind == "node":
        number, values = graph.add_node(fields.pop("id", None)), graph.of_nodes.values
    else:
        return
    for name, value in fields.items():
        values[name][number] = value


def _character(entity: re.Match[str]) -> str:
    # HTML would drop the control characters, which NetworkX writes by number.
    return chr(int(entity[1])) if entity[1] and int(entity[1]) < 160 else html.unescape(entity[0])
