"""NumPy's .npy and .npz files, and SciPy's sparse .npz. Nothing is ever unpickled."""

from dataclasses import replace
from typing import Any

import numpy as np

from coterie.errors import InputError
from coterie.io.arrays import array_edges
from coterie.io.files import LAYOUTS, File, blaming
from coterie.io.limits import check_declared_nodes
from coterie.io.options import Options
from coterie.network.raw import EdgeList


def read(file: File, options: Options) -> EdgeList:
    layout = options.format if options.format in LAYOUTS else None
    edges = array_edges(load(file), options._replace(format=layout), file.origin)
    ids = np.fromiter(map(str, edges.ids.tolist()), object, len(edges.ids))
    return replace(edges, ids=ids, canonical=False)


def load(file: File) -> Any:
    zipped = file.start().startswith(b"PK")
    source = file.archive() if zipped else file.seekable()
    with blaming(file.origin, "NumPy file of numbers"):
        if not zipped:
            return (
                np.lib.format.read_array(source)
                if hasattr(source, "read")
                else np.load(source, "r")
            )
        with np.load(source) as archive:
            if "format" not in archive.files:
                if len(archive.files) != 1:
                    raise InputError(
                        f"{file.origin}: it holds the arrays {archive.files}, not just one"
                    )
                return archive[archive.files[0]]
            size = sum(member.file_size for member in archive.zip.infolist())
            check_declared_nodes(int(archive["shape"][0]), file.origin, size)
        from scipy.sparse import load_npz

        if hasattr(source, "seek"):
            source.seek(0)
        matrix = load_npz(source)
        if hasattr(matrix, "check_format"):
            matrix.check_format()  # SciPy trusts indices, and would read out of bounds
        return matrix
