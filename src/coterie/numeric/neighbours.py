"""The graph that links each row to its most similar rows."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from coterie.numeric.graph import Graph
from coterie.numeric.jit import tight_kernel
from coterie.numeric.parallel import thread_count

EXACT_ROWS = {"cpu": 4_000, "cuda": 500_000}  # beyond these, an index is quicker
CELLS_SEARCHED = 4
ROWS_PER_CELL = 250


def neighbour_graph(rows: Tensor, count: int, rng: np.random.Generator) -> Graph:
    """Link each unit row to its `count` nearest by cosine; a mutual pair weighs 2.

    Rows of zeros, and pairs with no positive similarity, get no link.
    """
    from scipy.sparse import csr_array

    present = torch.nonzero(rows.any(dim=1))[:, 0].cpu().numpy()
    if len(present) < 2:
        return Graph.from_scipy(csr_array((len(rows), len(rows))))
    # Among identical rows a search prefers the first ones; shuffling keeps ids out of it.
    present = rng.permutation(present)
    chosen = rows[torch.as_tensor(present, device=rows.device)]
    search = _exact if len(chosen) <= EXACT_ROWS[rows.device.type] else _indexed
    similarities, found = search(chosen, min(count + 1, len(chosen)))
    source = np.broadcast_to(np.arange(len(chosen))[:, None], found.shape)
    keep = (found != source) & (found >= 0) & (similarities > 1e-6)
    ends = present[source[keep]], present[found[keep]]
    matrix = csr_array((np.ones(len(ends[0]), np.float32), ends), shape=(len(rows), len(rows)))
    return Graph.from_scipy(matrix + matrix.T)


def _exact(rows: Tensor, count: int) -> tuple[np.ndarray, np.ndarray]:
    similarities = np.empty((len(rows), count), np.float32)
    found = np.empty((len(rows), count), np.int64)
    step = max(1, (1 << 28 if rows.is_cuda else 1 << 21) // len(rows))
    for start in range(0, len(rows), step):
        block, part = rows[start : start + step] @ rows.T, slice(start, start + step)
        if rows.is_cuda:
            similarities[part], found[part] = (best.cpu().numpy() for best in block.topk(count))
        else:
            _largest(block.numpy(), start, similarities[part], found[part])
    return similarities, found


def _indexed(rows: Tensor, count: int) -> tuple[np.ndarray, np.ndarray]:
    import faiss

    vectors = rows.cpu().numpy()
    width, cells = vectors.shape[1], len(vectors) // ROWS_PER_CELL
    faiss.omp_set_num_threads(thread_count())
    # With many cells, finding a row's cell would itself be quadratic without a graph index.
    coarse = f"IVF{cells}" if cells < 2000 else f"IVF{cells}_HNSW16"
    index: Any = faiss.index_factory(width, f"{coarse},SQ8", faiss.METRIC_INNER_PRODUCT)
    index.cp.niter, index.cp.min_points_per_centroid, index.nprobe = 4, 1, CELLS_SEARCHED
    index.train(vectors[: cells * 30])
    index.add(vectors)
    # Searching for the rows of one cell after another keeps those cells in the cache.
    order = np.concatenate(
        [
            faiss.rev_swig_ptr(index.invlists.get_ids(cell), size)
            for cell in range(cells)
            if (size := index.invlists.list_size(cell))
        ]
    )
    similarities, found = index.search(vectors[order], count)
    back = np.argsort(order)
    return similarities[back], found[back]


@tight_kernel
def _largest(block: np.ndarray, first_row: int, values: np.ndarray, places: np.ndarray) -> None:
    """Each row's largest values, by insertion; after the first few, almost nothing gets in.

    A row starts looking at its own column, so that ties do not all go to the same few columns.
    """
    last, width = values.shape[1] - 1, block.shape[1]
    for row in range(len(block)):
        for slot in range(last + 1):
            values[row, slot], places[row, slot] = -np.inf, -1
        floor = np.float32(-np.inf)
        for start, stop in ((first_row + row, width), (0, first_row + row)):
            for column in range(np.uint64(start), np.uint64(stop)):
                value = block[row, column]
                if value > floor:
                    slot = last
                    while slot and values[row, slot - 1] < value:
                        values[row, slot], places[row, slot] = (
                            values[row, slot - 1],
                            places[row, slot - 1],
                        )
                        slot -= 1
                    values[row, slot], places[row, slot] = value, column
                    floor = values[row, last]
