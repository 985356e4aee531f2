"""Files and other libraries' graphs in, results and models out.

The module for a format, and Polars with it, is imported only when that format is met.
"""

from coterie.io.reading import read
from coterie.io.results import check_destination, id_column, result_frame, write_result
from coterie.io.sources import edge_batches, read_edges, read_features, read_nodes

__all__ = [
    "check_destination",
    "edge_batches",
    "id_column",
    "read",
    "read_edges",
    "read_features",
    "read_nodes",
    "result_frame",
    "write_result",
]
