"""Reading entities and scores off any pipeline."""

import json
from math import isnan
from pathlib import Path

import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st
from spacy.language import Language
from spacy.tokens import Span

from spacy_cn_lattice import make_example
from spacy_cn_lattice.bulk.tagger import ChunkTagger
from spacy_cn_lattice.bulk.types import Chunk, ChunkPlace, Job, TagSettings
from spacy_cn_lattice.errors import InputError
from spacy_cn_lattice.evaluation import evaluate
from spacy_cn_lattice.pipeline.docs import register_score
from spacy_cn_lattice.pipeline.runner import _cut, load_pipeline, run_pipeline
from spacy_cn_lattice.types import Record


def offsets(mentions):
    return [mention[:2] for mention in mentions]


def make_chunk(texts):
    return Chunk(ChunkPlace(Job(None, None), 0, True), [{"text": text} for text in texts])


def test_line_past_max_length_is_cut_between_sentences(ruler):
    tagger = ChunkTagger(TagSettings(str(ruler)))
    tagger.nlp.max_length = 12
    ents = json.loads(tagger(make_chunk(["他在南京市。" * 3 + "走，过长江大桥"])).output)["ents"]
    assert [(e["start"], e["end"]) for e in ents] == [(2, 5), (8, 11), (14, 17), (21, 25)]
    assert ents[-1]["text"] == "长江大桥"


@given(st.text("字，。 \n", max_size=40), st.integers(1, 12))
def test_pieces_cover_the_text(text, max_length):
    pieces = list(_cut(text, max_length))
    assert "".join(piece for _, piece in pieces) == text
    assert all(0 < len(p) <= max_length and text.startswith(p, start) for start, p in pieces)
    assert len(pieces) <= 1 or len(text) > max_length


@pytest.mark.parametrize("annotate_ents", [False, True])
def test_span_group_is_read_unless_ents_are_written(annotate_ents):
    nlp = spacy.blank("zh")
    ruler = nlp.add_pipe("span_ruler", config={"annotate_ents": annotate_ents})
    ruler.add_patterns([{"label": "X", "pattern": word} for word in ("南京市", "市长")])
    [ents] = run_pipeline(nlp, ["南京市长"])
    assert offsets(ents) == ([(0, 3)] if annotate_ents else [(0, 3), (2, 4)])
    assert isnan(ents[0].score)


def test_vocabulary_does_not_grow_with_the_corpus():
    tagger = ChunkTagger(TagSettings("blank:en"))
    nlp = tagger.nlp
    sizes = set()
    for start in range(0, 3000, 1000):
        tagger(make_chunk(f"word{i}" for i in range(start, start + 1000)))
        sizes.add((len(list(nlp.vocab)), len(nlp.vocab.strings)))
    assert len(sizes) == 1


def test_texts_are_read_a_bounded_way_ahead(ruler):
    texts = iter(["南京市" * 100, ""] * 1000)
    found = run_pipeline(spacy.load(ruler), texts)
    assert [len(next(found)) for _ in range(3)] == [100, 0, 100]
    assert len(list(texts)) > 1500


@Language.component("test_runner_scorer")
def set_scores(doc):
    for ent in doc.ents:
        ent._.score = 0.25 if ent.text == "南京市" else 40
    return doc


@pytest.fixture
def foreign_score():
    """Another package's `score`, whose default says nothing about any entity."""
    before = Span.get_extension("score")
    Span.set_extension("score", default=0.5, force=True)
    yield
    Span.remove_extension("score")
    if before:
        register_score()


@pytest.mark.parametrize(
    ("kind", "scores"),
    [("ruler", {None}), ("overlong", {None}), ("scored", {0.25, None}), ("spancat", None)],
)
def test_tag_and_evaluate_read_the_same_mentions(
    tag, ruler, foreign_score, monkeypatch, kind, scores
):
    text = "他在南京市。走过长江大桥"
    nlp = spacy.load(ruler)
    if kind == "scored":
        nlp.add_pipe("test_runner_scorer")
    elif kind == "spancat":
        nlp = spacy.blank("zh")
        nlp.add_pipe("spancat", config={"threshold": 0.0}).add_label("LOC")
        nlp.initialize(lambda: [make_example(nlp, text, [])])
    nlp.to_disk("model")
    nlp = load_pipeline("model")
    if kind == "overlong":
        nlp.max_length = 7
        monkeypatch.setattr(spacy, "load", lambda _: nlp)
    Path("in.txt").write_text(text, "utf-8")

    [record] = tag("model", "in.txt").records
    tagged = {(e["start"], e["end"], e["label"]): e["score"] for e in record["ents"]}
    # With no gold, each prediction is listed among the mistakes.
    mistakes = evaluate(nlp, [Record(text, [], [])]).mistakes
    evaluated = {
        m.mention: None if isnan(m.score) else round(m.score, 6)
        for mistake in mistakes
        for m in mistake.predicted
    }
    assert len(tagged) >= 2
    assert tagged == evaluated
    assert set(tagged.values()) == scores if scores else None not in tagged.values()


@pytest.mark.parametrize("model", ["absent", ".", "", "numpy"])
def test_what_is_no_pipeline_is_refused(tag, model):
    Path("in.txt").touch()
    assert f"Cannot load the pipeline {model!r}. Give" in tag(model, "in.txt").err


def test_a_tokenizer_that_drops_the_whole_text_is_refused():
    nlp = spacy.blank("zh")
    nlp.tokenizer = lambda text: spacy.tokens.Doc(nlp.vocab)
    with pytest.raises(InputError, match="changes the text"):
        list(run_pipeline(nlp, ["南京"]))
