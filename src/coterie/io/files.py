"""Finding input files, telling their format, and getting at their bytes."""

import glob
import importlib
import io
import os
import re
import sys
import zipfile
import zlib
from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager
from lzma import LZMAError
from pathlib import Path
from typing import Any

from coterie.errors import InputError
from coterie.io.limits import check_expansion

BLOCK_BYTES = 8 * 2**20

FORMAT_OF_SUFFIX = {
    ".csv": "csv",
    ".tsv": "csv",
    ".txt": "csv",
    ".edgelist": "csv",
    ".edges": "csv",
    ".parquet": "parquet",
    ".pq": "parquet",
    ".xlsx": "xlsx",
    ".xlsm": "xlsx",
    ".gml": "gml",
    ".graphml": "graphml",
    ".gexf": "gexf",
    ".net": "pajek",
    ".paj": "pajek",
    ".mtx": "mtx",
    ".graph": "metis",
    ".metis": "metis",
    ".mpx": "mpx",
    ".npy": "npy",
    ".npz": "npz",
}
# How a table or an array is laid out, whatever kind of file holds it.
LAYOUTS = ("edgelist", "adjacency", "edge_index", "multiplex")
FORMATS = (*dict.fromkeys(FORMAT_OF_SUFFIX.values()), *LAYOUTS)

_ADVICE = {
    ".zip": "Unpack it first.",
    ".tar": "Unpack it first.",
    ".xls": "Save it as .xlsx or as CSV.",
    ".h5ad": "Open it with anndata, and pass the object to coterie.read.",
    ".coterie": "It is a model, not a network.",
}
_PACKED_SUFFIXES = (".gz", ".bz2", ".xz")
_PACKERS = {rb"\x1f\x8b": "gzip", rb"BZh\d1AY&SY": "bz2", rb"\xfd7zXZ": "lzma"}
_SIGNATURES = {
    rb"\APAR1.{0,20}[\x00-\x08\x15]": "parquet",
    rb"\APK\x03\x04": "xlsx",
    rb"\A\x93NUMPY": "npy",
    rb"\A\W*%%MatrixMarket": "mtx",
    rb"\A[^\w<]*<.*<graphml": "graphml",
    rb"\A[^\w<]*<.*<gexf": "gexf",
    rb"(?m)^(?:\xef\xbb\xbf)?\*vertices\s+\d": "pajek",
    rb"(?m)^(?:\xef\xbb\xbf)?graph\s*\[": "gml",
}


def is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


class File:
    """A file or standard input, to be read once, and unpacked if it is compressed."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = None if path == "-" else Path(path).expanduser()
        self.origin = "standard input" if self.path is None else os.fspath(path)
        plain = Path(Path(self.origin).name or "-")
        plain = Path(plain.stem) if plain.suffix.lower() in _PACKED_SUFFIXES else plain
        self.stem, self.suffix = plain.stem, plain.suffix.lower()
        self.packed = False
        self._blocks = self._read_blocks()
        self._ahead: list[bytes] = []

    def format(self, wanted: str | None = None) -> str:
        """The format asked for, else the one that the first bytes or the name show."""
        if wanted is not None and wanted not in LAYOUTS:
            return wanted
        if self.suffix in _ADVICE:
            raise InputError(f"{self.origin}: {self.suffix} is not read. {_ADVICE[self.suffix]}")
        named = FORMAT_OF_SUFFIX.get(self.suffix, "csv")
        if named not in ("csv", "pajek", "metis"):
            return named
        start = self.start()[:4096]
        for signature, found in _SIGNATURES.items():
            if re.search(signature, start, re.IGNORECASE | re.DOTALL):
                return found
        return named if wanted is None else "csv"

    def start(self) -> bytes:
        """The first block, which stays to be read."""
        self._ahead = self._ahead or [next(self._blocks, b"")]
        return self._ahead[0]

    def blocks(self) -> Iterator[bytes]:
        while self._ahead:
            yield self._ahead.pop()
        yield from self._blocks

    def content(self) -> bytes:
        return b"".join(self.blocks())

    def text(self) -> str:
        return decoded(unix_lines(self.content()), self.origin)

    def seekable(self) -> Path | io.BytesIO:
        """The file for a library that jumps about in it."""
        if self.path is not None and self.path.is_file() and self.start() and not self.packed:
            self._blocks.close()
            return self.path
        return io.BytesIO(self.content())

    def archive(self) -> Path | io.BytesIO:
        """`seekable` for a format that is a zip archive, whose unpacked size is checked."""
        source = self.seekable()
        with (
            blaming(self.origin, f"{self.suffix or 'xlsx'} file"),
            zipfile.ZipFile(source) as zipped,
        ):
            sizes = [(member.file_size, member.compress_size) for member in zipped.infolist()]
        check_expansion(sum(size for size, _ in sizes), sum(size for _, size in sizes), self.origin)
        if not isinstance(source, Path):
            source.seek(0)
        return source

    def _read_blocks(self) -> Generator[bytes, None, None]:
        try:
            with ExitStack() as stack:
                stream: Any = (
                    stack.enter_context(self.path.open("rb")) if self.path else sys.stdin.buffer
                )
                block = stream.read(BLOCK_BYTES)
                packer = next((name for key, name in _PACKERS.items() if re.match(key, block)), "")
                if packer:
                    self.packed = True
                    stream = stream if stream.seekable() else io.BytesIO(block + stream.read())
                    stream.seek(0)
                    yield from self._unpack(packer, stream)
                while block and not packer:
                    yield block
                    block = stream.read(BLOCK_BYTES)
        except (OSError, EOFError, zlib.error, LZMAError) as error:
            cause = getattr(error, "strerror", None) or error
            raise InputError(f"{self.origin}: cannot be read: {cause}") from error

    def _unpack(self, packer: str, source: Any) -> Iterator[bytes]:
        with importlib.import_module(packer).open(source) as stream:
            while block := stream.read(BLOCK_BYTES):
                check_expansion(stream.tell(), source.tell(), self.origin)
                yield block


def shards_of(path: str | os.PathLike[str]) -> list[str] | None:
    """The files that a folder or a glob pattern stands for. None for a single file."""
    given = os.fspath(Path(path).expanduser())
    if path in ("-", ""):
        return None
    if os.path.isdir(given):  # noqa: PTH112  (unlike Path.is_dir, it never raises)
        # Spark and its kin leave _SUCCESS and .crc files beside their shards.
        found = [
            str(file)
            for file in Path(given).rglob("*")
            if not any(part[0] in "._" for part in file.relative_to(given).parts)
            and FORMAT_OF_SUFFIX.get(File(file).suffix) in ("csv", "parquet")
        ]
    elif re.search(r"[*?[]", given) and not os.path.lexists(given):
        found = glob.glob(given, recursive=True)  # noqa: PTH207  (the pattern may be absolute)
    else:
        return None
    shards = sorted(file for file in found if Path(file).is_file())
    if not shards:
        raise InputError(f"{os.fspath(path)}: there are no CSV or Parquet files there")
    return shards


def unix_lines(content: bytes) -> bytes:
    return content.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in content else content


def decoded(content: bytes, origin: str, first_row: int = 1) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        row = first_row + content.count(b"\n", 0, error.start)
        raise InputError(
            f"{origin}, row {row}: the text is not in the UTF-8 encoding. "
            'Save the file as UTF-8 (in Excel, "CSV UTF-8").'
        ) from error


@contextmanager
def blaming(origin: str, kind: str) -> Iterator[None]:
    """Report whatever a library raises on a damaged file as a fault of that file."""
    try:
        yield
    except (InputError, KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except BaseException as error:  # a panic in a Rust library is no Exception
        cause = str(error).partition("\n")[0] or type(error).__name__
        raise InputError(f"{origin}: not a readable {kind} ({cause})") from error
