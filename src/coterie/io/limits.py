"""Limits that keep a small file from asking for vast memory. All are well above real use."""

from coterie.errors import InputError

MAX_NODES = 2**31 - 1
MAX_UNMENTIONED_NODES = 10_000_000
MAX_EXPANSION = 200  # times the compressed size, once past ALWAYS_UNPACKED
ALWAYS_UNPACKED = 64 * 2**20
MAX_NESTING = 100
MAX_LINE = 64 * 2**20
MAX_EMPTY_CELLS = 30_000_000  # within the used range of a sheet
MAX_COLUMNS = 100_000
MAX_ATTRIBUTES = 1000  # of the nodes in a graph file


def check_declared_nodes(n_nodes: int, where: str, size: int) -> None:
    """A file of `size` bytes can mention no more nodes than that. The rest have no links."""
    limit = min(MAX_UNMENTIONED_NODES + size, MAX_NODES)
    if not 0 <= n_nodes <= limit:
        raise InputError(
            f"{where}: it declares {n_nodes:,} nodes, and the limit for its size is {limit:,}"
        )


def check_expansion(unpacked: int, packed: int, origin: str) -> None:
    if unpacked > max(ALWAYS_UNPACKED, MAX_EXPANSION * packed):
        raise InputError(
            f"{origin}: it unpacks to more than {MAX_EXPANSION} times its size, which is the "
            "limit. If you trust the file, unpack it first."
        )


def check_nesting(depth: int, where: str) -> None:
    if depth > MAX_NESTING:
        raise InputError(f"{where}: it is nested deeper than the limit of {MAX_NESTING} levels")
