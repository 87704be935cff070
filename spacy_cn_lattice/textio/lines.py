"""Bytes to lines, for every reader. Only LF, CRLF and CR end a line."""

import codecs
import io
import math
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..errors import InputError
from .kinds import check_kind

BOM = "\ufeff"
# No UTF can store one of these alone. In a line that was read, it is a byte that did not decode.
SURROGATE = re.compile("[\ud800-\udfff]")
# No decoder gives this one.
TOO_LONG = "\udbff"
# Control characters in a user's text would break a row, or be obeyed by the terminal.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")


def check_encoding(encoding: str) -> None:
    try:
        "".encode(codecs.lookup(encoding).name)
    except LookupError:
        raise InputError(
            f"Unknown `encoding` {encoding!r}: it is not a text encoding. Try "
            "utf-8, gb18030, big5 or utf-16."
        ) from None


def read_blocks(
    stream: Any,
    name: str,
    encoding: str,
    size: int,
    max_line: float = math.inf,
    *,
    translate: bool = True,
) -> Iterator[tuple[str, int, bool]]:
    """Yield (whole lines, bytes read, is last) from a binary stream, with no work done per line.

    Bytes that do not decode are kept as surrogates, so that the caller can name their line. Some
    in UTF-16 cannot be kept, and raise UnicodeError. A line of over `max_line` characters is cut
    short, and ends with TOO_LONG. `translate` turns each line end into LF.
    """
    # A text file object cannot count its bytes, or hand over just what a pipe has so far.
    decoder = io.IncrementalNewlineDecoder(
        codecs.getincrementaldecoder(encoding)("surrogateescape"), translate=translate
    )
    is_file = stream.seekable() and not stream.isatty()
    unended: list[str] = []
    n_bytes, n_unended, is_first, is_last = 0, 0, True, False
    while not is_last:
        data = stream.read(size) if is_file else stream.read1(size)
        if is_first:
            check_kind(name, data)
        is_first, is_last = False, len(data) < size if is_file else not data
        n_bytes += len(data)
        text = decoder.decode(data, final=is_last)
        end = len(text) if is_last else max(map(text.rfind, "\r\n")) + 1
        n_unended += (rest := min(text.find(mark) % (len(text) + 1) for mark in "\r\n"))
        if n_unended > max_line:
            unended = ["".join(unended[:2])[:100].removesuffix(TOO_LONG) + TOO_LONG]
            text, end = text[rest:], max(end - rest, 0)
        if end or is_last:
            yield "".join([*unended, text[:end]]), n_bytes, is_last
            unended, n_bytes, n_unended = [], 0, len(text) - end
        unended.append(text[end:])


def split_lines(block: str, *, keep_ends: bool = False) -> list[str]:
    """The last line needs no line end, but a byte order mark alone is not a line."""
    lines = io.StringIO(block, newline="").readlines() if keep_ends else block.split("\n")
    return lines if lines and lines[-1].lstrip(BOM) else lines[:-1]


def read_decoded(
    path: Path | zipfile.Path, encoding: str, *, translate: bool = True
) -> Iterator[str]:
    """Yield a file's text in blocks of whole lines, and refuse the first that does not decode."""
    check_encoding(encoding)
    number = 1
    with path.open("rb") as stream:
        try:
            for block, _, _ in read_blocks(
                stream, str(path), encoding, io.DEFAULT_BUFFER_SIZE, translate=translate
            ):
                bad = SURROGATE.search(block)
                number += block.count("\n", 0, bad.start() if bad else None)
                if bad:
                    raise InputError(f"{path}, line {number}: {explain_undecodable(encoding)}")
                yield block
        except UnicodeError:
            problem = explain_undecodable(encoding)
            raise InputError(f"{path}, line {number} or later: {problem}") from None


def explain_undecodable(encoding: str) -> str:
    return (
        f"this is not {encoding} text. Save the file as UTF-8. Or give its encoding: "
        '`encoding="gb18030"` reads what Chinese Windows saves, and utf-16 its Unicode.'
    )


def replace_surrogates(text: str) -> str:
    """Replace what spaCy cannot encode, such as half of an emoji, and keep every offset."""
    return SURROGATE.sub("\ufffd", text)


def printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)
