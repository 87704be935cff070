"""All that a worker does: load the pipeline, then parse, tag and serialise chunks."""

from collections.abc import Generator, Iterable
from functools import partial
from json.encoder import encode_basestring
from math import isnan

from ..pipeline.runner import get_docless_finder, load_pipeline, run_finder, run_pipeline
from ..pipeline.words import add_entries
from ..textio.jsonlines import JsonObject, encode_lines, encode_value
from ..textio.lines import replace_surrogates
from ..types import ScoredMention
from .readable import show_mentions
from .reading import parse_records
from .types import Chunk, Result, TagSettings, Tally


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
        parsed = list(parse_records(chunk, self.settings.text_field))
        records = [record for record, _ in parsed]
        problems = [problem for _, problem in parsed if problem]
        texts = [record[self.settings.text_field] for record in records]
        found = self._find(texts)
        tally = Tally(
            lines=len(records),
            good=sum(bool(line.strip()) for line in chunk.lines.split("\n")) - len(problems),
            bad=len(problems),
            chars=sum(map(len, texts)),
            ents=sum(map(len, found)),
        )
        if self.settings.readable:
            show = partial(show_mentions, colour=self.settings.colour)
            return Result(chunk.place, "".join(map(show, texts, found)).encode(), problems, tally)
        lines = map(_to_json, records, texts, found)
        return Result(chunk.place, encode_lines(lines), problems, tally)

    def _find(self, texts: list[str]) -> list[list[ScoredMention]]:
        if find := get_docless_finder(self.nlp):
            return list(run_finder(find, texts, self.nlp.max_length))
        # The zone forgets each new string, and making a lexeme is slow. Characters are a closed
        # set, so theirs are made outside it, once.
        for char in set(replace_surrogates("".join(texts))):
            self.nlp.vocab[char]
        with self.nlp.memory_zone():
            return list(run_pipeline(self.nlp, texts))


def _to_json(record: JsonObject, text: str, mentions: list[ScoredMention]) -> str:
    """The entities are spelt out here, which is quicker than making a dict of each."""
    ents = ", ".join(
        f'{{"start": {start}, "end": {end}, "label": {encode_basestring(label)}, "text": '
        f'{encode_basestring(text[start:end])}, "score": {"null" if isnan(p) else round(p, 6)}'
        + (f', "kb_id": {encode_basestring(kb_id)}}}' if kb_id else "}")
        for start, end, label, p, kb_id in mentions
    )
    fields = [
        f"{encode_basestring(key)}: {f'[{ents}]' if key == 'ents' else encode_value(value)}"
        for key, value in (record | {"ents": None}).items()
    ]
    return f"{{{', '.join(fields)}}}"
