"""Loading any spaCy pipeline, ours or a stock one, and reading its mentions for some texts."""

import copy
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from numbers import Real
from pathlib import Path
from typing import Any

import spacy
from spacy.lang.zh import ChineseTokenizer, Segmenter
from spacy.language import Language
from spacy.tokens import Doc

from ..errors import InputError
from ..textio.batches import batch_by_size
from ..textio.lines import SURROGATE, replace_surrogates
from ..textio.sentences import SENTENCE_ENDS
from ..tokenizer import CharTokenizer
from ..types import READY, SPANS_KEY, UNSCORED, ScoredMention

Finder = Callable[[Sequence[str]], Iterable[list[ScoredMention]]]
WordMatcher = Callable[[str], Sequence[tuple[int, int, str]]]

# Batches are sized in characters, so that articles need no more memory than sentences.
_BATCH_CHARS = 50_000
# Where to cut an overlong text, best first. Each matches up to its last such place.
_PLACES = (rf"[{SENTENCE_ENDS}] ?\r?\n", rf"[{SENTENCE_ENDS}\n]", r"[，；,;\s]")
_CUTS = [re.compile(f".*{place}", re.DOTALL) for place in _PLACES]


def load_pipeline(model: str | Path | Language) -> Language:
    if isinstance(model, Language):
        return model
    if model in READY and not Path(model).exists():
        from .ready import load

        return load(str(model))
    try:
        return spacy.load(model)
    except (OSError, ValueError, TypeError, ImportError, AttributeError) as error:
        raise InputError(
            f"Cannot load the pipeline {str(model)!r}. Give {', '.join(READY)}, an installed "
            "pipeline's name, or a folder with a config.cfg in it, such as a run's model-best."
            f"\n{error}"
        ) from error


def name_pipeline(model: str | Path | Language) -> str:
    return f"{model.lang}_{model.meta['name']}" if isinstance(model, Language) else str(model)


def with_settings(nlp: Language, changes: Mapping[str, Mapping[str, Any]]) -> Language:
    """Return a view of the pipeline in which the named components have other settings.

    It shares the weights. The pipeline itself stays as it is, since other threads may be using it.
    """
    view = copy.copy(nlp)
    view._components = [
        (n, copy.copy(pipe) if n in changes else pipe) for n, pipe in nlp.components
    ]
    for name, settings in changes.items():
        for setting, value in settings.items():
            object.__setattr__(view.get_pipe(name), setting, value)
    return view


def list_model_files(model: str) -> list[Path]:
    """Return what no output may replace: the files of a pipeline that is given as a folder."""
    if not Path(model, "config.cfg").is_file():
        return []
    top = [Path(model, name) for name in ("config.cfg", "meta.json", "tokenizer")]
    return [*top, *filter(Path.is_file, (p for p in Path(model).glob("*/*") if not p.suffix))]


def run_pipeline(nlp: Language, texts: Iterable[str]) -> Iterator[list[ScoredMention]]:
    """Yield each text's mentions, in order of their starts. The texts are read a batch ahead."""
    return run_finder(get_docless_finder(nlp) or partial(find_in_docs, nlp), texts, nlp.max_length)


def get_docless_finder(nlp: Language, *, candidates: bool = False) -> Finder | None:
    """Return `find_mentions`, if it gives just what the whole pipeline would."""
    is_by_char = type(nlp.tokenizer) is CharTokenizer or (
        type(nlp.tokenizer) is ChineseTokenizer and nlp.tokenizer.segmenter == Segmenter.char
    )
    factories = [nlp.get_pipe_meta(name).factory for name in nlp.pipe_names]
    if is_by_char and factories == ["cn_lattice_ner"]:
        pipe: Any = nlp.pipeline[0][1]
        return partial(pipe.find_mentions, candidates=candidates)
    return None


def run_finder(
    find: Finder, texts: Iterable[str], max_length: int
) -> Iterator[list[ScoredMention]]:
    for batch in batch_by_size(texts, lambda text: len(text) + 1, _BATCH_CHARS):
        if SURROGATE.search("".join(batch)):
            batch = list(map(replace_surrogates, batch))
        if max(map(len, batch)) <= max_length:
            yield from find(batch)
            continue
        for text in batch:
            offsets, pieces = zip(*_cut(text, max_length), strict=True) if text else ((), ())
            yield [
                mention._replace(start=offset + mention.start, end=offset + mention.end)
                for offset, mentions in zip(offsets, find(pieces), strict=True)
                for mention in mentions
            ]


def find_in_docs(nlp: Language, texts: Sequence[str]) -> Iterator[list[ScoredMention]]:
    keys, docs = _find_spans_keys(nlp), iter(nlp.pipe(filter(None, texts)))
    for text in texts:
        if not text:
            yield []
            continue
        yield read_mentions(next(docs), text, keys)


def read_mentions(doc: Doc, text: str, keys: Sequence[str | None]) -> list[ScoredMention]:
    """Return what some span groups hold, in order. The key None stands for the ents."""
    found = [mention for key in keys for mention in _read_mentions(doc, text, key)]
    if len(keys) > 1:
        # An entity's own score is the more exact, and comes last.
        found = list({mention.mention: mention for mention in found}.values())
    return sorted(found, key=lambda mention: mention[:2])


def get_our_components(nlp: Language) -> dict[str, Any]:
    factories = {name: nlp.get_pipe_meta(name).factory for name in nlp.pipe_names}
    return {name: pipe for name, pipe in nlp.pipeline if factories[name].startswith("cn_lattice_")}


def get_word_matcher(nlp: Language) -> WordMatcher | None:
    readers = [p for p in get_our_components(nlp).values() if getattr(p, "has_lexicon", False)]
    return readers[-1].match_words if readers else None


def _find_spans_keys(nlp: Language) -> list[str | None]:
    """Return the span groups that the last component to find entities writes; None is the ents."""
    for name, pipe in reversed(nlp.pipeline):
        assigns = nlp.get_pipe_meta(name).assigns
        # spaCy's span categorizer and span ruler call the attribute `key`.
        key = getattr(pipe, "spans_key", None) or (
            "doc.spans" in assigns and getattr(pipe, "key", None)
        )
        if key and not getattr(pipe, "annotate_ents", False):
            return [key]
        if getattr(pipe, "nests", False):
            return [SPANS_KEY, None]
        if key or "doc.ents" in assigns:
            break
    return [None]


def _read_mentions(doc: Doc, text: str, spans_key: str | None) -> list[ScoredMention]:
    # Offsets hold as long as the length does, which is far cheaper to check than `doc.text`.
    if not len(text.rstrip()) <= (doc[:].end_char if len(doc) else 0) <= len(text):
        raise InputError(
            f"The pipeline changes the text that starts {text[:20]!r}, so its offsets would be "
            "wrong. Use a tokenizer that keeps the text."
        )
    if spans_key is None:
        # This is `ent._.score` where a component set it. A default or a getter of that name is
        # some other package's, with some other meaning.
        spans = doc.ents
        keys: list[Any] = [("._.", "score", ent.start_char, ent.end_char) for ent in spans]
        scores: Any = list(map(doc.user_data.get, keys))
    else:
        spans = doc.spans.get(spans_key, ())
        scores = spans.attrs.get("scores", ()) if spans else ()
        if len(scores) != len(spans):
            scores = [None] * len(spans)
    return [
        ScoredMention(span.start_char, span.end_char, span.label_, _as_score(score), span.kb_id_)
        for span, score in zip(spans, scores, strict=True)
    ]


def _as_score(value: Any) -> float:
    """Only a probability is a score, though rounding may take one a little over 1."""
    return float(value) if isinstance(value, Real) and 0 <= float(value) < 1.001 else UNSCORED


def _cut(text: str, max_length: int) -> Iterator[tuple[int, str]]:
    """Yield (offset, piece): the whole text if the pipeline accepts its length."""
    size = len(text) if len(text) <= max_length else min(max_length, _BATCH_CHARS)
    start = 0
    while start < len(text):
        end = start + size
        if end < len(text):
            matches = (cut.match(text, start, end) for cut in _CUTS)
            end = next((match.end() for match in matches if match), end)
        yield start, text[start:end]
        start = end
