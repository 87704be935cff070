"""Running a pipeline, ours or a stock one, and reading its mentions as character offsets."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from time import perf_counter
from typing import Any

import spacy
from spacy.language import Language
from spacy.tokens import Doc, Span

from ..errors import InputError
from ..examples import get_mentions
from ..types import Mention

# One text's mentions, each with its score where the component that found it gives one.
Predictions = dict[Mention, float | None]
WordMatcher = Callable[[str], Sequence[tuple[int, int, str]]]

# Batches are sized in characters, so that a corpus of articles needs no more memory than one of
# sentences.
_BATCH_CHARS = 50_000


def load_pipeline(model: str) -> Language:
    try:
        return spacy.load(model)
    except (OSError, ValueError, ImportError, AttributeError) as error:
        raise InputError(
            f"Cannot load the pipeline {model!r}. Give an installed pipeline's name, or a folder "
            f"with a config.cfg in it, such as training/sample/default/model-best.\n{error}"
        ) from error


def predict(nlp: Language, texts: Sequence[str]) -> tuple[list[Predictions], float]:
    """Return each text's predictions, and the pipeline's speed in characters a second."""
    ours = _our_components(nlp)
    # A later component may combine the span groups of earlier ones, so the last has the answer.
    spans_key = getattr(ours[-1], "spans_key", None) if ours else None
    predictions = []
    seconds = 0.0
    with _setting(nlp, "max_length", max([nlp.max_length, *map(len, texts)])):
        # The first call compiles loops and loads dictionaries, which is no part of the speed.
        list(nlp.pipe(text[:200] for text in texts[:32]))
        for batch in _batches(texts):
            started = perf_counter()
            docs = list(nlp.pipe(batch))
            seconds += perf_counter() - started
            for text, doc in zip(batch, docs, strict=True):
                if doc.text != text:
                    raise InputError(
                        f"The pipeline changes the text that starts {text[:20]!r}, so its offsets "
                        "cannot be compared with the gold. Use a tokenizer that keeps the text."
                    )
                predictions.append(_read(doc, spans_key, has_scores=bool(ours)))
    return predictions, sum(map(len, texts)) / seconds if seconds else 0.0


def get_threshold(nlp: Language) -> float:
    ours = _our_components(nlp)
    return getattr(ours[-1], "threshold", 0.0) if ours else 0.0


def predict_without_threshold(nlp: Language, texts: Sequence[str]) -> list[Predictions]:
    with _setting(_our_components(nlp)[-1], "threshold", 0.0):
        return predict(nlp, texts)[0]


def get_word_matcher(nlp: Language) -> WordMatcher | None:
    readers = [pipe for pipe in _our_components(nlp) if getattr(pipe, "has_lexicon", False)]
    return readers[-1].match_words if readers else None


def _our_components(nlp: Language) -> list[Any]:
    return [
        pipe
        for name, pipe in nlp.pipeline
        if nlp.get_pipe_meta(name).factory.startswith("cn_lattice_")
    ]


def _read(doc: Doc, spans_key: str | None, *, has_scores: bool) -> Predictions:
    if spans_key:
        group = doc.spans[spans_key]
        return dict(zip(get_mentions(group), map(float, group.attrs["scores"]), strict=True))
    ents = doc.ents
    # In a stock pipeline, a `score` extension is some other package's, with some other meaning.
    if not (has_scores and Span.has_extension("score")):
        return dict.fromkeys(get_mentions(ents))
    scores = [None if ent._.score is None else float(ent._.score) for ent in ents]
    return dict(zip(get_mentions(ents), scores, strict=True))


def _batches(texts: Sequence[str]) -> Iterator[Sequence[str]]:
    start = n_chars = 0
    for end, text in enumerate(texts, 1):
        n_chars += len(text)
        if n_chars >= _BATCH_CHARS or end == len(texts):
            yield texts[start:end]
            start, n_chars = end, 0


@contextmanager
def _setting(owner: object, name: str, value: object) -> Iterator[None]:
    before = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, before)
