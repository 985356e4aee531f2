"""Text with commas, tabs, semicolons, bars or spaces between its cells, in bounded pieces."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice

import polars as pl

from coterie.errors import InputError
from coterie.io.files import File, decoded, unix_lines
from coterie.io.limits import MAX_LINE
from coterie.io.tables.sheets import HEAD_ROWS, Piece, Sheet, Wanted, is_numeric, stripped, trimmed

SEPARATORS = "\t;,| "  # in a tie the first wins, as the later ones are common inside cells
HEAD_BYTES = 2**18

# "#tag" may be an id, so a comment needs a space after its marks. Quoted text is passed over.
_COMMENT = re.compile(rb'(?m)((?:^|(?<=[\t;,| ]))"[^"]*")|^[#%][#%=-]*+(?: .*)?$|^```\w*$')
_SPACED_NUMBERS = re.compile(rb"(?m)^\d++(?: ++[\d.]++)++ *$")
_NETWORKX_DATA = re.compile(rb"(?m) \{(?=.{0,9999}\}$)(?:.*?'weight': (?:np\.\w+\()?([^,)}]+))?.*")


def text_sheet(file: File, wanted: Wanted) -> Sheet:
    blocks = _whole_rows(file)
    first = next(blocks, b"").removeprefix(codecs.BOM_UTF8)
    hint = re.match(rb'"?sep=([\t;,| ])"?\n', first, re.IGNORECASE)  # Excel's own
    first = first[hint.end() - 1 :] if hint else first
    start = _start_of(first)
    opening = decoded(start, file.origin)
    if "\0" in opening:
        raise InputError(f"{file.origin}: this is not text in the UTF-8 encoding")
    if re.match(r'\s*(?:<[?!]\w|<html|\[\s*[{[]|\{\s*")', opening):
        raise InputError(f"{file.origin}: this is XML, HTML or JSON, not a table")
    comments = re.findall(r"(?m)^[#%].*", re.split(r"(?m)^[^#%\n]", opening, maxsplit=1)[0])
    has_dicts = bool(re.search(r"(?m)^[^#,\t]+ \{(?:'.*)?\}$", opening[:4096]))

    def cleaned(block: bytes) -> bytes:
        if has_dicts:  # NetworkX's write_edgelist ends each row with a dictionary
            block = _NETWORKX_DATA.sub(lambda found: b" " + (found[1] or b"1"), block)
        return _without_comments(block)

    sample = cleaned(start).decode()
    separator = hint[1].decode() if hint else _separator(sample)
    if separator == " " and wanted is Wanted.NODES and _lists_names(_head(sample, " ")):
        separator = "\t"
    head = _head(sample, separator)
    # Lists of numbers, as SNAP has them, mix the odd space in with their tabs.
    is_loose = separator == "\t" and len(head[-1]) > 1 and all(map(is_numeric, head[-1]))

    def pieces(skipped: int, width: int, columns: list[int]) -> Iterator[Piece]:
        first_row = skipped + 1
        for block in map(cleaned, chain([first], blocks)):
            if skipped:
                block, skipped = block[_offset_of_row(sample, separator, skipped) :], 0
            if is_loose and b" " in block:
                block = _SPACED_NUMBERS.sub(lambda row: b"\t".join(row[0].split()), block)
            frame = _parsed(block, separator, width, columns, file.origin, first_row)
            yield frame, first_row
            first_row += frame.height

    return Sheet(file.origin, head, pieces, tuple(comments))


def _whole_rows(file: File) -> Iterator[bytes]:
    """Blocks that end where a row ends, with "\\n" for every kind of line end."""
    rest = b""
    blocks = file.blocks()
    block = next(blocks, b"")
    for following in chain(blocks, [b""]):
        block = rest + block
        held = following and block.endswith(b"\r")  # perhaps the first half of "\r\n"
        block = unix_lines(block[:-1]) + b"\r" if held else unix_lines(block)
        if not following:
            block = block.removesuffix(b"\x1a")  # the end-of-file mark of DOS
            yield block if block.endswith(b"\n") else block + b"\n"
            return
        end = _last_row_end(block)
        if end:
            yield block[:end]
        rest, block = block[end:], following
        if len(rest) > MAX_LINE:
            raise InputError(f"{file.origin}: a row is longer than the limit of {MAX_LINE:,} bytes")


def _last_row_end(block: bytes) -> int:
    """The end of the last line that is not inside a quoted cell."""
    end = block.rfind(b"\n") + 1
    inside = b'"' in block and block.count(b'"', 0, end) % 2
    cut = end
    for _ in range(1000):
        if not inside or not cut:
            break
        earlier = block.rfind(b"\n", 0, cut - 1) + 1
        inside, cut = (inside + block.count(b'"', earlier, cut)) % 2, earlier
    return end if inside else cut  # no cell is that long: the odd quote is an inch mark


def _start_of(block: bytes) -> bytes:
    """Enough whole rows to tell the layout from, however many comments come first."""
    opening = re.match(rb"(?:[#%].*\n|\n)*+(?:.*\n){0,3}", block)
    least = opening.end() if opening else 0
    if len(block) <= least + HEAD_BYTES:
        return block
    return block[: max(least, _last_row_end(block[: least + HEAD_BYTES]))]


def _without_comments(block: bytes) -> bytes:
    """Blank the comments and Markdown's fences, which keeps the numbers of the rows."""
    last = max(map(block.rfind, b"#%`"))
    if last < 0:
        return block
    end = block.find(b"\n", last)
    return _COMMENT.sub(rb"\1", block[:end]) + block[end:]


def _reader(lines: io.StringIO, separator: str, strict: bool = False) -> Iterator[list[str]]:
    spaced = (line.replace("\t", " ") for line in lines) if separator == " " else lines
    return csv.reader(spaced, delimiter=separator, skipinitialspace=True, strict=strict)


def _head(sample: str, separator: str) -> list[list[str]]:
    blank = len(sample) - len(sample.lstrip("\n"))
    rows: list[list[str]] = []
    try:
        rows.extend(
            map(trimmed, islice(_reader(io.StringIO(sample), separator), blank + HEAD_ROWS))
        )
    except csv.Error:
        rows.append(["?"])  # a cell too long for the csv module; parsing will tell what is wrong
    return rows


def _offset_of_row(sample: str, separator: str, row: int) -> int:
    lines = io.StringIO(sample)
    try:
        next(islice(_reader(lines, separator), row - 1, None), None)
    except csv.Error:
        return 0
    return len(sample[: lines.tell()].encode())


def _separator(sample: str) -> str:
    """The mark that cuts the most rows into cells, and into the same number of them."""

    def merit(separator: str) -> tuple[float, int]:
        rows = [cells for cells in _head(sample, separator) if cells]
        widths = Counter(len(cells) for cells in rows if len(cells) > 1)
        if not widths or (separator == "," and all(map(_has_decimal_comma, rows[1:] or rows))):
            return 0, 0
        # Names hold spaces, so spaces must do clearly better than a real separator.
        handicap = 0.6 if separator == " " else 1
        return handicap * widths.total(), widths.most_common(1)[0][1]

    present = [separator for separator in SEPARATORS if separator in sample]
    return max(present, key=merit, default=",")


def _has_decimal_comma(cells: list[str]) -> bool:
    """Whether a row cut at its commas is like "a b 0,5", and so should not have been."""
    words = cells[0].replace("|", " ").split()
    return len(words) > 2 and len(cells) < 3 and words[-1].isdecimal() and is_numeric(cells[-1])


def _lists_names(head: list[list[str]]) -> bool:
    """Whether rows like "Ada Lovelace" are each one id, and not a table with spaces."""
    rows = [cells for cells in head if cells]
    if len(rows) < 2:
        return True
    first, last = rows[0], rows[-1]
    if len(first) == len(last) > 1 and first[0] != last[0] and Wanted.NODES.is_header(first[:1]):
        return False
    columns = zip(*rows[1:][-20:], strict=False)
    has_numbers = any(all(map(is_numeric, column)) for column in columns)
    return not has_numbers or len({cells[0] for cells in rows}) < len(rows) - 1


def _parsed(
    block: bytes, separator: str, width: int, columns: list[int], origin: str, first_row: int
) -> pl.DataFrame:
    if not block.isascii():
        decoded(block, origin, first_row)
    names = [str(place) for place in sorted({*columns, width})]
    if _is_tidy(block, separator):
        # One column more than the table has catches the rows that are too long.
        header = separator.join(map(str, range(width + 1))).encode() + b"\n"
        frame = pl.read_csv(
            header + block,
            separator=separator,
            columns=names,
            infer_schema=False,
            quote_char='"' if b'"' in block else None,
            truncate_ragged_lines=True,
        )
        padded = b'"' in block or any(mark.encode() in block for mark in " \t" if mark != separator)
        frame = stripped(frame) if padded or not block.isascii() else frame
    else:
        rows = _untidy_rows(block.decode(), separator, origin, first_row)
        cells = {
            name: [row[int(name)] if int(name) < len(row) else "" for row in rows] for name in names
        }
        frame = stripped(pl.DataFrame(cells, dict.fromkeys(names, pl.String)))
    surplus = frame[str(width)]
    if surplus.null_count() < frame.height:
        raise InputError(
            f"{origin}, row {first_row + surplus.is_not_null().arg_true()[0]}: it has more than "
            f"the {width} cells of the table. Put quotes around a cell that holds {separator!r}."
        )
    return frame.select(map(str, columns))


def _is_tidy(block: bytes, separator: str) -> bool:
    """Whether Polars reads this right: it knows neither runs of spaces nor stray quotes."""
    if separator == " " and (
        b"\t" in block or b"  " in block or b"\n " in block or block[:1] == b" "
    ):
        return False
    if b'"' not in block:
        return True
    mark = f"\\x{ord(separator):02x}"
    cell = f'(?:"(?:[^"]|"")*"|[^"\\n{mark}]*)'
    return bool(pl.Series([block]).cast(pl.String).str.contains(f"\\A(?:{cell}[{mark}\\n])*\\z")[0])


def _untidy_rows(text: str, separator: str, origin: str, first_row: int) -> list[list[str]]:
    # Padding after a closing quote is harmless, but the csv module would refuse it.
    if separator != " ":
        text = re.sub(rf'(?m)" +(?=[{separator}]|$)', '"', text)
    rows: list[list[str]] = []
    try:
        rows.extend(_reader(io.StringIO(text), separator, strict=True))
    except csv.Error as error:
        raise InputError(
            f"{origin}, row {first_row + len(rows)}: a quote is not closed, or is followed by "
            f"more text ({error})"
        ) from error
    return rows
