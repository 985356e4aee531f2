"""Streaming an XML file through Expat, with entities and deep nesting refused."""

from collections.abc import Callable
from typing import Any, NoReturn
from xml.parsers import expat

from coterie.errors import InputError
from coterie.io.files import File
from coterie.io.limits import MAX_NESTING, check_nesting


def parse(
    file: File,
    root: str,
    start: Callable[[str, dict[str, str]], None],
    end: Callable[[str, str], None],
) -> None:
    """Call start(tag, attributes) and end(tag, last text) for each element, without prefixes."""
    parser = expat.ParserCreate()
    tags: list[str] = []
    text: list[str] = []

    def where() -> str:
        return f"{file.origin}, line {parser.CurrentLineNumber}"

    def opened(name: str, attributes: dict[str, str]) -> None:
        tag = name.rpartition(":")[2] if ":" in name else name
        if not tags and tag != root:
            raise InputError(f"{where()}: expected <{root}>, found <{name:.40}>")
        tags.append(tag)
        if len(tags) > MAX_NESTING:
            check_nesting(len(tags), where())
        text.clear()
        start(tag, attributes)

    def closed(_: str) -> None:
        end(tags.pop(), "".join(text))
        text.clear()

    def refuse(*_: Any) -> NoReturn:
        raise InputError(f"{where()}: XML entities and defaults are refused, as they can grow vast")

    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = opened, closed
    parser.CharacterDataHandler = text.append
    parser.EntityDeclHandler = parser.AttlistDeclHandler = parser.SkippedEntityHandler = refuse
    try:
        for number, block in enumerate(file.blocks()):
            parser.Parse(block if number else block.lstrip(), False)
        parser.Parse(b"", True)
    except InputError:
        raise
    except (expat.ExpatError, LookupError, ValueError) as error:  # the last two: its encoding
        raise InputError(f"{file.origin}: not well-formed XML: {error}") from error
