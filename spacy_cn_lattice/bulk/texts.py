"""Raw text for the commands that learn from it, read as `cn-lattice tag` reads its input."""

from collections.abc import Iterator

from ..errors import InputError
from .plan import plan_jobs
from .reading import check_encoding, read_chunks
from .records import BadRecord, parse_record, replace_surrogates
from .types import Format


def read_texts(source: str, *, encoding: str = "utf-8") -> Iterator[str]:
    """Yield each line of a file, a folder or `-`, or its `text` if it is JSON. Skip blank ones."""
    check_encoding(encoding)
    is_empty = True
    for chunk in read_chunks(plan_jobs(source, None), encoding=encoding, format=Format.AUTO):
        place = chunk.place
        if place.failure:
            raise InputError(place.failure)
        for number, line in enumerate(chunk.lines.split("\n")[:-1], place.first_line):
            try:
                text = parse_record(line, is_json=chunk.is_json, text_field="text")["text"]
            except BadRecord as error:
                raise InputError(f"{place.job.name}, line {number}: {error.cause}") from None
            if text.strip():
                is_empty = False
                yield replace_surrogates(text)
    if is_empty:
        raise InputError(f"{source} holds no text. Give a file with a text on each line.")
