"""All that a worker does: load the pipeline, then parse, tag and serialise chunks."""

import math
import re
from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator
from numbers import Real
from pathlib import Path
from typing import Any

import spacy
from spacy.language import Language
from spacy.tokens import Doc, Span

from ..errors import InputError
from .records import (
    BadRecord,
    JsonObject,
    make_placeholder,
    parse_record,
    replace_surrogates,
    serialize,
)
from .types import Chunk, Result, TagSettings, Word

_PIECE_CHARS = 50_000
# Where to cut an overlong text, best first. Each matches up to its last such place.
_CUTS = [re.compile(f".*[{marks}]", re.DOTALL) for marks in ("。！？!?\n", r"，；,;\s")]


def tag_here(settings: TagSettings, chunks: Iterable[Chunk]) -> Generator[Result, None, None]:
    """The backend that tags in the calling process."""
    yield from map(ChunkTagger.load(settings), chunks)


class ChunkTagger:
    def __init__(self, nlp: Language, *, text_field: str = "text") -> None:
        self.nlp = nlp
        self.text_field = text_field
        self.spans_key = _find_spans_key(nlp)

    @classmethod
    def load(cls, settings: TagSettings) -> "ChunkTagger":
        nlp = _load_pipeline(settings.model)
        if settings.words:
            _add_words(nlp, settings.words)
        return cls(nlp, text_field=settings.text_field)

    def __call__(self, chunk: Chunk) -> Result:
        place, field = chunk.place, self.text_field
        records, problems = [], []
        for number, line in enumerate(chunk.lines.split("\n")[:-1], place.first_line):
            try:
                records.append(parse_record(line, is_json=chunk.is_json, text_field=field))
            except BadRecord as error:
                problems.append(f"{place.job.name}, line {number}: {error}")
                records.append(make_placeholder(line, f"line {number}: {error}", text_field=field))

        texts = [record[field] for record in records]
        all_ents = self.find_ents(texts)
        for record, ents in zip(records, all_ents, strict=True):
            record["ents"] = ents
        return Result(
            place,
            serialize(records),
            problems,
            n_lines=len(records),
            n_good=sum(bool(text.strip()) for text in texts),
            n_chars=sum(map(len, texts)),
            n_ents=sum(map(len, all_ents)),
        )

    def find_ents(self, texts: list[str]) -> list[list[JsonObject]]:
        pieces = [
            (i, offset, piece)
            for i, text in enumerate(texts)
            for offset, piece in _cut(replace_surrogates(text), self.nlp.max_length)
        ]
        inputs = [piece for _, _, piece in pieces]
        # The zone forgets each new string, and making a lexeme is slow. Characters are a closed
        # set, so theirs are made outside it, once.
        for char in set("".join(inputs)):
            self.nlp.vocab[char]

        all_ents: list[list[JsonObject]] = [[] for _ in texts]
        with self.nlp.memory_zone():
            for (i, offset, _), doc in zip(pieces, self.nlp.pipe(inputs), strict=True):
                for span, score in self._scored_spans(doc):
                    start, end = offset + span.start_char, offset + span.end_char
                    all_ents[i].append(
                        {
                            "start": start,
                            "end": end,
                            "label": span.label_,
                            "text": texts[i][start:end],
                            "score": _as_score(score),
                        }
                    )
        return all_ents

    def _scored_spans(self, doc: Doc) -> Iterable[tuple[Span, Any]]:
        if self.spans_key is None:
            has_score = Span.has_extension("score")
            return [(ent, ent._.score if has_score else None) for ent in doc.ents]
        group = doc.spans.get(self.spans_key)
        if not group:
            return []
        scores = group.attrs.get("scores", ())
        if len(scores) != len(group):
            scores = [None] * len(group)
        return sorted(zip(group, scores, strict=True), key=lambda pair: pair[0].start)


def _load_pipeline(model: str) -> Language:
    if not (Path(model, "config.cfg").is_file() or spacy.util.is_package(model or ".")):
        raise InputError(
            f"{model!r} is not a pipeline. Give the name of an installed one, or a folder with a "
            "config.cfg in it, such as training/sample/default/model-best."
        )
    try:
        return spacy.load(model)
    except (ValueError, ImportError, AttributeError) as error:
        raise InputError(f"spaCy cannot load the pipeline {model!r}: {error}") from None


def _add_words(nlp: Language, words: Iterable[Word]) -> None:
    components = [pipe for _, pipe in nlp.pipeline if hasattr(pipe, "add_words")]
    if not components:
        raise InputError(
            f"--words needs a cn_lattice_ner component, and this pipeline has {nlp.pipe_names}. "
            "Choose another pipeline, or leave out --words."
        )
    groups = defaultdict(list)
    for word in words:
        groups[word.origin, word.label].append(word.text)
    for (origin, label), texts in groups.items():
        for component in components:
            try:
                component.add_words(texts, label=label)
            except InputError as error:
                raise InputError(f"{origin}, at {texts[0]!r}: {error}") from None


def _find_spans_key(nlp: Language) -> str | None:
    """Return the span group that the last component to find entities writes, or None for ents."""
    for name, pipe in reversed(nlp.pipeline):
        assigns = nlp.get_pipe_meta(name).assigns
        # spaCy's span categorizer and span ruler call the attribute `key`.
        key = getattr(pipe, "spans_key", None) or (
            "doc.spans" in assigns and getattr(pipe, "key", None)
        )
        if key and not getattr(pipe, "annotate_ents", False):
            return key
        if key or "doc.ents" in assigns:
            break
    return None


def _cut(text: str, max_length: int) -> Iterator[tuple[int, str]]:
    """Yield (offset, piece): the whole text if the pipeline accepts its length."""
    size = len(text) if len(text) <= max_length else min(max_length, _PIECE_CHARS)
    start = 0
    while start < len(text):
        end = start + size
        if end < len(text):
            matches = (cut.match(text, start, end) for cut in _CUTS)
            end = next((match.end() for match in matches if match), end)
        yield start, text[start:end]
        start = end


def _as_score(value: Any) -> float | None:
    # Another package may have registered `score` to hold something else.
    return round(float(value), 6) if isinstance(value, Real) and math.isfinite(value) else None
