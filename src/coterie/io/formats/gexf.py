"""GEXF of any version. Nested nodes are flattened, and times are dropped."""

from coterie.errors import InputError
from coterie.io.files import File
from coterie.io.formats import markup
from coterie.io.formats.described import Attributes, Description
from coterie.io.options import Options
from coterie.network.raw import EdgeList


def read(file: File, options: Options) -> EdgeList:
    reader = _Reader(file.origin)
    markup.parse(file, "gexf", reader.start, reader.end)
    edges = reader.graph.edges(options)
    used = {"weight" if options.weight is None else options.weight} if options.weighted else set()
    if used & reader.changing:
        raise InputError(
            f"{file.origin}: its edges have several weights over time. Export one moment, or "
            "give --unweighted."
        )
    return edges


class _Reader:
    def __init__(self, origin: str) -> None:
        self.graph = Description(origin)
        self.changing: set[str] = set()  # edge attributes with several values for one edge
        self._titles: dict[tuple[Attributes, str], str] = {}
        self._declaring, self._title = self.graph.of_nodes, ""
        self._open: list[tuple[Attributes, int]] = []
        self._seen: set[str] = set()
        self.graph.of_nodes.textual.add("label")

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        graph = self.graph
        if tag == "edge":
            number = graph.add_edge(attributes.get("source"), attributes.get("target"))
            self._enter(graph.of_edges, number, attributes, ("weight", "kind", "label"))
        elif tag == "node":
            self._enter(
                graph.of_nodes, graph.add_node(attributes.get("id")), attributes, ("label",)
            )
        elif tag == "attvalue" and self._open:
            owner, number = self._open[-1]
            key = attributes.get("for", attributes.get("id", ""))  # version 1.0 says `id`
            title = self._titles.get((owner, key), key)
            if owner is graph.of_edges and title in self._seen:
                self.changing.add(title)
            self._seen.add(title)
            owner.values[title][number] = attributes.get("value", "")
        elif tag == "attributes":
            self._declaring = (
                graph.of_edges if attributes.get("class") == "edge" else graph.of_nodes
            )
        elif tag == "attribute":
            key = attributes.get("id", "")
            self._title = "weight" if key == "weight" else attributes.get("title", key)
            self._titles[self._declaring, key] = self._title
            if "string" in attributes.get("type", "string"):
                self._declaring.textual.add(self._title)
            else:
                self._declaring.textual.discard(self._title)

    def end(self, tag: str, text: str) -> None:
        if tag in ("edge", "node"):
            self._open.pop()
        elif tag == "default":
            self._declaring.defaults[self._title] = text

    def _enter(
        self, owner: Attributes, number: int, attributes: dict[str, str], kept: tuple[str, ...]
    ) -> None:
        self._open.append((owner, number))
        self._seen.clear()
        for name in kept:
            if name in attributes:
                owner.values[name][number] = attributes[name]
