"""All that a worker does: load the pipeline, then tag and serialise chunks."""

from collections.abc import Generator, Iterable
from functools import partial
from math import isnan

from ..pipeline.runner import get_docless_finder, load_pipeline, run_finder, run_pipeline
from ..pipeline.words import add_entries
from ..textio.jsonlines import JsonObject, encode_objects
from ..textio.lines import replace_surrogates
from ..textio.texts import BadRecord
from ..types import ScoredMention
from .readable import show_mentions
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
        place, records = chunk
        texts = [record[self.settings.text_field] for record in records]
        found = self._find(texts)
        tally = Tally(lines=len(texts), chars=sum(map(len, texts)), ents=sum(map(len, found)))
        tally["bad"] = sum(isinstance(record, BadRecord) for record in records)
        if self.settings.readable:
            show = partial(show_mentions, colour=self.settings.colour)
            return Result(place, "".join(map(show, texts, found)).encode(), tally)
        return Result(place, encode_objects(map(_add_entities, records, texts, found)), tally)

    def _find(self, texts: list[str]) -> list[list[ScoredMention]]:
        if find := get_docless_finder(self.nlp):
            return list(run_finder(find, texts, self.nlp.max_length))
        # The zone forgets each new string, and making a lexeme is slow. Characters are a closed
        # set, so theirs are made outside it, once.
        for char in set(replace_surrogates("".join(texts))):
            self.nlp.vocab[char]
        with self.nlp.memory_zone():
            return list(run_pipeline(self.nlp, texts))


def _add_entities(record: JsonObject, text: str, mentions: list[ScoredMention]) -> JsonObject:
    ents = []
    for start, end, label, p, kb_id in mentions:
        score = None if isnan(p) else round(p, 6)
        ent = {"start": start, "end": end, "label": label, "text": text[start:end], "score": score}
        ents.append(ent | {"kb_id": kb_id} if kb_id else ent)
    return record | {"ents": ents}
