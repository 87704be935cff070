"""The command with a trained cn_lattice_ner."""

from functools import partial
from pathlib import Path

import pytest
import spacy
from spacy.lang.zh import ChineseTokenizer

from spacy_cn_lattice.pipeline.runner import (
    find_in_docs,
    get_docless_finder,
    read_mentions,
    run_finder,
    run_pipeline,
)
from spacy_cn_lattice.textio import texts as reading


@pytest.fixture
def texts(tag, repo):
    """The sample's test sentences, also written to in.txt."""
    blocks = (repo / "assets/sample/test.bmes").read_text("utf-8").strip().split("\n\n")
    texts = ["".join(row[0] for row in block.split("\n")) for block in blocks]
    Path("in.txt").write_text("\n".join(texts), "utf-8")
    return texts


def expected_records(nlp, texts):
    return [
        {
            "text": doc.text,
            "ents": [
                {
                    "start": ent.start_char,
                    "end": ent.end_char,
                    "label": ent.label_,
                    "text": ent.text,
                    "score": pytest.approx(ent._.score, abs=1e-6),
                }
                for ent in doc.ents
            ],
        }
        for doc in nlp.pipe(texts)
    ]


def test_output_is_what_the_pipeline_finds(tag, trained_path, texts, monkeypatch):
    whole = tag(trained_path, "in.txt")
    assert whole.records == expected_records(spacy.load(trained_path), texts)
    assert any(record["ents"] for record in whole.records)
    monkeypatch.setattr(reading, "CHUNK_BYTES", 300)
    assert tag(trained_path, "in.txt", "--n-process", 2).out == whole.out


def test_span_group_gives_the_same_output(tag, trained_path, texts):
    config = {"components.cn_lattice_ner.spans_key": "names"}
    spacy.load(trained_path, config=config).to_disk("grouped")
    assert tag("grouped", "in.txt").records == expected_records(spacy.load(trained_path), texts)


def find_doubtful(nlp, texts):
    """Where the model is sure, a word may change no digit of a score."""
    return min((e for doc in nlp.pipe(texts) for e in doc.ents), key=lambda e: e._.score).text


def test_words_are_added(tag, trained_path, texts):
    nlp = spacy.load(trained_path)
    plain, labelled = texts[0][1:4], find_doubtful(nlp, texts)
    Path("a.tsv").write_text(f"\ufeff{plain}\r\n{labelled}\tORG\r\n", "utf-8")
    nlp.get_pipe("cn_lattice_ner").add_words([plain])
    nlp.get_pipe("cn_lattice_ner").add_words([labelled], label="ORG")
    outcome = tag(trained_path, "in.txt", "--words", "a.tsv")
    assert outcome.records == expected_records(nlp, texts)
    assert outcome.out != tag(trained_path, "in.txt").out


def test_word_list_in_another_encoding(tag, trained_path, texts):
    Path("a.tsv").write_text("青禾蜜柚\tPRODUCT", "gbk")
    assert "--words-encoding" in tag(trained_path, "in.txt", "--words", "a.tsv").err
    assert tag(trained_path, "in.txt", "--words", "a.tsv", "--words-encoding", "gbk").status == 0


def test_words_that_the_pipeline_cannot_take(tag, trained_path, ruler, texts):
    Path("a.tsv").write_text("青禾蜜柚\tFRUIT", "utf-8")
    outcome = tag(trained_path, "in.txt", "--words", "a.tsv")
    assert (outcome.status, outcome.out) == (1, b"")
    assert "a.tsv, at '青禾蜜柚'" in outcome.err
    assert "FRUIT" in outcome.err
    assert "needs a cn_lattice_ner" in tag(ruler, "in.txt", "--words", "a.tsv").err


@pytest.mark.parametrize("change", ["none", "spaCy's characters", "jieba", "a second component"])
def test_docs_are_made_only_if_they_can_matter(change, nlp, texts):
    if change == "a second component":
        nlp.add_pipe("sentencizer", first=True)
    elif change != "none":
        nlp.tokenizer = ChineseTokenizer(nlp.vocab, "jieba" if change == "jieba" else "char")
    find = get_docless_finder(nlp)
    assert bool(find) == (change in ("none", "spaCy's characters"))
    if find:
        nlp.max_length, texts = 30, [*texts, "", " \ud83d新疆 的香梨"]
        in_docs = list(run_finder(partial(find_in_docs, nlp), texts, 30))
        assert list(run_pipeline(nlp, texts)) == in_docs
        nlp.get_pipe("cn_lattice_ner").candidates_key = "maybe"
        plain = [text[:30] for text in texts[:20]]
        near = [read_mentions(nlp(text), text, ["maybe"]) for text in plain]
        found = list(get_docless_finder(nlp, candidates=True)(plain))
        assert [sorted(m[:3] for m in row) for row in found] == [
            sorted(m[:3] for m in row) for row in near
        ]
        assert sum(map(len, found)) > sum(map(len, find(plain)))


def test_aliases_are_added_as_words_are(tag, trained_path, texts):
    alias = find_doubtful(spacy.load(trained_path), texts)
    Path("a.csv").write_text(f"name,label,aliases\n某某社,ORG,{alias}", "utf-8")
    Path("b.csv").write_text(f"某某社,ORG\n{alias},ORG", "utf-8")
    outputs = [tag(trained_path, "in.txt", "--words", name).out for name in ("a.csv", "b.csv")]
    assert outputs[0] == outputs[1] != tag(trained_path, "in.txt").out
