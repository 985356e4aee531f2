"""GEXF and GraphML of a network with its communities, built a column at a time."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from coterie.errors import InputError
from coterie.io.results import ROWS_AT_ONCE, id_column
from coterie.network.ids import as_id_array
from coterie.network.network import Network

# XML cannot hold most control characters in any form, so they become their pictures, like ␇.
_ESCAPES = {chr(code): chr(0x2400 + code) for code in range(32)}
_ESCAPES |= {character: f"&#{ord(character)};" for character in "\t\n\r"}
_ESCAPES |= {
    "&": "&amp;",
    "<": "&lt;",
    ">": "&gt;",
    '"': "&quot;",
    "\ufffe": "\ufffd",
    "\uffff": "\ufffd",
}
_DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'


def write_graph(path: Path, format: str, frame: pl.DataFrame, network: Network) -> None:
    nodes = _node_table(frame, network)
    ids = _escaped(nodes.to_series(0))
    if ids.n_unique() < len(ids):
        raise InputError(f"two nodes have the id {ids.filter(ids.is_duplicated())[0]!r} as text")
    parts = (_gexf if format == "gexf" else _graphml)(ids, nodes[:, 1:], network)
    with path.open("wb") as stream:
        for part in parts:
            stream.write(part.encode())


def _node_table(frame: pl.DataFrame, network: Network) -> pl.DataFrame:
    """The results, then the input's columns. One that has a result's name gets another."""
    columns = {column.name: column for column in frame}
    for column in network.columns if network.columns is not None else ():
        name = column.name
        while name.lower() in map(str.lower, columns) or name.lower() == "id":
            name = f"input_{name}"
        columns[name] = column if network.order is None else column.gather(network.order)
    return pl.DataFrame(columns)


def _gexf(ids: pl.Series, columns: pl.DataFrame, network: Network) -> Iterator[str]:
    labels = ids
    # A `label` that many nodes share is a class, and belongs with the attributes.
    if columns.schema.get("label") == pl.String and 2 * columns["label"].n_unique() > len(ids):
        labels, columns = _escaped(columns["label"]).fill_null(ids), columns.drop("label")
    yield _DECLARATION + '<gexf xmlns="http://www.gexf.net/1.2draft" version="1.2">\n'
    yield '<graph defaultedgetype="undirected" mode="static">\n<attributes class="node">\n'
    for key, (title, column) in enumerate(zip(_titles(columns), columns, strict=True)):
        yield f'<attribute id="d{key}" title="{title}" type="{_kind(column, "integer")}"/>\n'
    yield "</attributes>\n"
    layer = "/>"
    if network.layer_names:
        yield '<attributes class="edge"><attribute id="layer" title="layer" type="string"/>'
        yield "</attributes>\n"
        # Gephi merges the edges of a pair unless they differ in `kind`.
        layer = (
            ' kind="{layer}"><attvalues><attvalue for="layer" value="{layer}"/></attvalues></edge>'
        )
    yield "<nodes>\n"
    values = _values(columns, '<attvalue for="d{key}" value="{}"/>')
    nodes = pl.DataFrame({"id": ids, "label": labels, "values": values})
    yield from _lines(
        nodes, '<node id="{id}" label="{label}"><attvalues>{values}</attvalues></node>'
    )
    yield "</nodes>\n<edges>\n"
    edge = '<edge id="{id}" source="{source}" target="{target}" weight="{weight}"'
    yield from _lines(_edge_table(ids, network), edge + layer)
    yield "</edges>\n</graph>\n</gexf>\n"


def _graphml(ids: pl.Series, columns: pl.DataFrame, network: Network) -> Iterator[str]:
    yield _DECLARATION + '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
    for key, (title, column) in enumerate(zip(_titles(columns), columns, strict=True)):
        kind = _kind(column, "int")
        yield f'<key id="d{key}" for="node" attr.name="{title}" attr.type="{kind}"/>\n'
    yield '<key id="weight" for="edge" attr.name="weight" attr.type="double"/>\n'
    layer = ""
    if network.layer_names:
        yield '<key id="layer" for="edge" attr.name="layer" attr.type="string"/>\n'
        layer = '<data key="layer">{layer}</data>'
    yield '<graph edgedefault="undirected">\n'
    nodes = pl.DataFrame({"id": ids, "values": _values(columns, '<data key="d{key}">{}</data>')})
    yield from _lines(nodes, '<node id="{id}">{values}</node>')
    edge = '<edge source="{source}" target="{target}"><data key="weight">{weight}</data>'
    yield from _lines(_edge_table(ids, network), edge + layer + "</edge>")
    yield "</graph>\n</graphml>\n"


def _edge_table(ids: pl.Series, network: Network) -> pl.DataFrame:
    source, target, weights, layers = network.links.records()
    ids = ids.gather(network.in_working_order(pl.int_range(len(ids), eager=True).to_numpy()))
    # Weights were rescaled when read, which may have changed their last digit.
    exact = pl.Series(weights)
    rounded = exact.round_sig_figs(15)
    weight = rounded.zip_with(rounded.is_finite(), exact)
    table = pl.DataFrame(
        {"source": ids.gather(source), "target": ids.gather(target), "weight": weight}
    )
    if network.layer_names:
        names = _escaped(id_column(as_id_array(network.layer_names)))
        table = table.with_columns(layer=names.gather(layers))
    return table.with_row_index("id")


def _lines(table: pl.DataFrame, template: str) -> Iterator[str]:
    for part in table.iter_slices(ROWS_AT_ONCE):
        yield part.select(pl.format(template + "\n").str.join("")).item()


def _values(columns: pl.DataFrame, template: str) -> pl.Series:
    """For each node, the template filled in with each value that it has."""
    cells = [
        pl.format(template.replace("{key}", str(key)), pl.lit(_escaped(column)))
        for key, column in enumerate(columns)
    ]
    return pl.select(pl.concat_str(cells, ignore_nulls=True)).to_series()


def _titles(columns: pl.DataFrame) -> pl.Series:
    return _escaped(pl.Series(columns.columns, dtype=pl.String))


def _kind(column: pl.Series, integer: str) -> str:
    if column.dtype.is_integer():
        size = column.cast(pl.Float64).abs()
        return "string" if (size >= 2**63).any() else "long" if (size >= 2**31).any() else integer
    return (
        "double"
        if column.dtype.is_float()
        else "boolean"
        if column.dtype == pl.Boolean
        else "string"
    )


def _escaped(column: pl.Series) -> pl.Series:
    if column.dtype.is_float():
        return column.set(~column.is_finite().fill_null(True), None).cast(pl.String)
    if column.dtype.is_nested() or column.dtype in (pl.Duration, pl.Binary):
        column = pl.Series([None if cell is None else str(cell) for cell in column.to_list()])
    return column.cast(pl.String).str.replace_many(_ESCAPES)
