"""GraphML. Nested graphs are flattened."""

from coterie.errors import InputError
from coterie.io.files import File
from coterie.io.formats import markup
from coterie.io.formats.described import Attributes, Description
from coterie.io.options import Options
from coterie.network.raw import EdgeList


def read(file: File, options: Options) -> EdgeList:
    reader = _Reader(file.origin)
    markup.parse(file, "graphml", reader.start, reader.end)
    # igraph numbers its nodes n0, n1, ... and keeps their real ids in `name`.
    serial = all(node == f"n{number}" for node, number in reader.graph.positions.items())
    return reader.graph.edges(options, named_by=("name",) if serial else ())


class _Reader:
    def __init__(self, origin: str) -> None:
        self.graph = Description(origin)
        self._names: dict[str, str | None] = {}  # None for the keys of yEd's drawings
        self._key = ""
        self._key_owners: list[Attributes] = []
        self._open: list[tuple[Attributes, int] | None] = []  # nodes and edges; None for a graph
        self._graphs = 0

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        graph = self.graph
        if tag == "data":
            self._key = attributes.get("key", "")
        elif tag == "edge":
            number = graph.add_edge(attributes.get("source"), attributes.get("target"))
            self._open.append((graph.of_edges, number))
            if "weight" in attributes:
                graph.of_edges.values["weight"][number] = attributes["weight"]
        elif tag == "node":
            self._open.append((graph.of_nodes, graph.add_node(attributes.get("id"))))
        elif tag == "key":
            self._declare(attributes)
        elif tag == "graph":
            self._graphs += not self._open
            self._open.append(None)
            if self._graphs > 1:
                raise InputError(f"{graph.origin}: it holds several graphs. Keep one in a file.")
        elif tag == "hyperedge":
            raise InputError(f"{graph.origin}: it has hyperedges, and a link joins just two nodes")

    def end(self, tag: str, text: str) -> None:
        if tag in ("edge", "node", "graph"):
            self._open.pop()
        elif tag in ("data", "NodeLabel") and self._open and (element := self._open[-1]):
            name = self._names.get(self._key, self._key) if tag == "data" else "label"
            if name is not None and (tag == "data" or text.strip()):
                element[0].values[name][element[1]] = text
        elif tag == "default" and (name := self._names.get(self._key)) is not None:
            for owner in self._key_owners:
                owner.defaults[name] = text

    def _declare(self, key: dict[str, str]) -> None:
        self._key = key.get("id", "")
        name = key.get("attr.name", self._key)
        self._names[self._key] = None if "yfiles.type" in key else name
        owners = {"node": self.graph.of_nodes, "edge": self.graph.of_edges}
        self._key_owners = [
            owners[kind] for kind in owners if key.get("for", "all") in (kind, "all")
        ]
        if key.get("attr.type") == "string":
            for owner in self._key_owners:
                owner.textual.add(name)
