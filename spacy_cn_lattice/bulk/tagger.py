"""All that a worker does: load the pipeline, then tag and serialise chunks."""

from collections.abc import Generator, Iterable, Iterator
from functools import partial
from itertools import chain, count, repeat

from ..pipeline.runner import get_docless_finder, load_pipeline, run_finder, run_pipeline
from ..pipeline.words import add_entries
from ..textio.files import STREAM
from ..textio.jsonlines import JSON_SUFFIXES, JsonObject, encode_objects
from ..textio.lines import printable_lines, replace_surrogates
from ..textio.texts import BadRecord
from ..types import ScoredMention
from .readable import show_mentions
from .types import FILE, RECORD, Chunk, ChunkPlace, OutputView, Result, TagSettings, Tally
from .views import make_objects


def tag_here(settings: TagSettings, chunks: Iterable[Chunk]) -> Generator[Result, None, None]:
    """The backend that tags in the calling process."""
    yield from map(ChunkTagger(settings), chunks)


class ChunkTagger:
    def __init__(self, settings: TagSettings) -> None:
        self.settings = settings
        self.nlp = load_pipeline(settings.model)
        if settings.words:
            add_entries(self.nlp, settings.words)

    def __call__(self, chunk: Chunk) -> Result:
        place, records = chunk
        field = self.settings.text_field  # It may be `input`, where a bad record is quoted.
        texts = ["" if isinstance(record, BadRecord) else record[field] for record in records]
        found = self._find(texts)
        tally = Tally(lines=len(texts), chars=sum(map(len, texts)), ents=sum(map(len, found)))
        tally["bad"] = sum(isinstance(record, BadRecord) for record in records)
        for name in self.settings.keep:
            tally[f"kept {name}"] = sum(name in record for record in records)
        return Result(place, self._write(chunk, texts, found), tally)

    def _write(
        self, chunk: Chunk, texts: list[str], found: list[list[ScoredMention]]
    ) -> bytes | list[JsonObject]:
        settings, (place, records) = self.settings, chunk
        if settings.view == OutputView.MARKED:
            show = partial(show_mentions, colour=settings.colour)
            return "".join(map(show, texts, found)).encode()
        origins = _list_origins(settings, place)
        objects = list(
            chain.from_iterable(map(partial(make_objects, settings), origins, records, found))
        )
        if settings.is_table:
            return objects
        is_plain = settings.view == OutputView.MASKED and place.is_whole and not settings.keep
        if not is_plain or place.job.target.suffix.lower() in JSON_SUFFIXES:
            return encode_objects(objects)
        masked = objects[0][settings.text_field]
        if place.job.target == STREAM and masked and not masked.endswith("\n"):
            masked += "\n"
        shown = printable_lines(masked.replace("\r\n", "\n")) if settings.is_shown else masked
        return shown.encode()

    def _find(self, texts: list[str]) -> list[list[ScoredMention]]:
        if find := get_docless_finder(self.nlp):
            return list(run_finder(find, texts, self.nlp.max_length))
        # The zone forgets each new string, and making a lexeme is slow. Characters are a closed
        # set, so theirs are made outside it, once.
        for char in set(replace_surrogates("".join(texts))):
            self.nlp.vocab[char]
        with self.nlp.memory_zone():
            return list(run_pipeline(self.nlp, texts))


def _list_origins(settings: TagSettings, place: ChunkPlace) -> Iterator[JsonObject]:
    """Say where each record is from, unless line n of a file's output answers its record n."""
    is_list = settings.is_table or settings.view != OutputView.MENTIONS
    has_file = place.is_whole or (is_list and settings.is_folder) or FILE in settings.keep
    origin = {FILE: place.job.name} if has_file and place.job.name else {}
    if is_list and not place.is_whole:
        return (origin | {RECORD: n} for n in count(place.n_before + 1))
    return repeat(origin)
