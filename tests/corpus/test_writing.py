import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st
from spacy.tokens import DocBin
from spacy.vocab import Vocab

from spacy_cn_lattice.corpus import read_corpus, write_corpus, writing
from spacy_cn_lattice.corpus.examples import get_mentions
from spacy_cn_lattice.errors import InputError
from spacy_cn_lattice.types import Mention, Record

NESTED = Record("在北京大学", [Mention(1, 5, "ORG")], [], (Mention(1, 3, "LOC"),))
FLAT = Record("在沪", [Mention(1, 2, "LOC")], [])

texts = st.text(
    "北京𠮷😀aBO0-#/,;|\"'[]{}@*<> \t\n\r\x02\x1a\u3000\u2028\ufeff", min_size=1, max_size=4
)
labels = st.sampled_from([None, None, "?", "PER", "地名", "GPE.NAM", "a-b", "疾病/症状", "m", "B"])


@st.composite
def records(draw):
    text, mentions, unknown = "", [], []
    for piece, label in draw(st.lists(st.tuples(texts, labels), max_size=5)):
        start, end = len(text), len(text) + len(piece)
        if label == "?" and piece == piece.strip():
            unknown.append((start, end))
            piece += "。"
        elif label and piece == piece.strip():
            mentions.append(Mention(start, end, label))
        text += piece
    return Record(text + "。", mentions, unknown)


@pytest.mark.parametrize("name", ["a.spacy", "a.bmes", "a.bio", "a.jsonl"])
@given(corpus=st.lists(records(), min_size=1, max_size=3))
def test_what_is_written_reads_back_unchanged(tmp_path_factory, name, corpus):
    path = tmp_path_factory.mktemp("round") / name
    write_corpus(corpus, path)
    read = read_corpus(path)
    assert list(read) == corpus
    assert read.report.problems == (not any(r.mentions or r.unknown for r in corpus))


@pytest.mark.parametrize(
    ("to", "expected"),
    [
        ("bmes", "在 O\n沪 S-LOC\n\n"),
        ("bio", "在 O\n沪 B-LOC\n\n"),
        (
            "doccano",
            '{"text": "在沪", "label": [[1, 2, "LOC"]], "offsets": "utf16", "unknown": []}\n',
        ),
    ],
)
def test_text_formats(tmp_path, to, expected):
    write_corpus([FLAT], tmp_path / "out.txt", to=to)
    assert (tmp_path / "out.txt").read_bytes() == expected.encode()


@pytest.mark.parametrize("name", ["a.spacy", "a.jsonl"])
def test_overlaps_survive(tmp_path, name):
    write_corpus([NESTED, FLAT], tmp_path / name)
    assert list(read_corpus(tmp_path / name)) == [NESTED, FLAT]


def test_overlaps_give_every_doc_a_span_group(tmp_path):
    write_corpus([NESTED, FLAT], tmp_path / "a.spacy")
    docs = list(DocBin().from_disk(tmp_path / "a.spacy").get_docs(Vocab()))
    assert [get_mentions(doc.ents) for doc in docs] == [NESTED.mentions, FLAT.mentions]
    assert [get_mentions(doc.spans["sc"]) for doc in docs] == [NESTED.spans, FLAT.spans]


def test_spacy_reads_shards_and_a_new_run_replaces_them(tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "SHARD_CHARS", 4)
    folder = tmp_path / "shards"
    for count, shards in [(7, 4), (3, 2)]:
        write_corpus([FLAT] * count, folder)
        assert len(list(folder.iterdir())) == shards
        examples = spacy.training.Corpus(folder)(spacy.blank("zh"))
        assert [get_mentions(eg.reference.ents) for eg in examples] == [FLAT.mentions] * count
    assert list(tmp_path.iterdir()) == [folder]


@pytest.mark.parametrize("name", ["a.spacy", "a.bmes", "shards"])
def test_a_failure_keeps_the_earlier_output(tmp_path, monkeypatch, name):
    def failing():
        yield from [NESTED] * 3
        raise InputError("late")

    monkeypatch.setattr(writing, "SHARD_CHARS", 4)
    write_corpus([FLAT], tmp_path / name)
    with pytest.raises(InputError, match="late"):
        write_corpus(failing(), tmp_path / name)
    assert [path.name for path in tmp_path.iterdir()] == [name]
    assert list(read_corpus(tmp_path / name)) == [FLAT]


def test_outputs_that_are_refused(save, tmp_path):
    kept = save("mine", "folder/notes.txt")
    for name, to, expected in [
        ("folder", None, "holds notes.txt"),
        ("folder", "bmes", "not a regular file"),
        ("folder/notes.txt", "shards", "not a folder"),
        ("a.xml", None, "`to`"),
        ("a.txt", "xml", "Unknown `to`"),
    ]:
        with pytest.raises(InputError, match=expected):
            write_corpus([FLAT], tmp_path / name, to=to)
    with pytest.raises(InputError, match="has a space"):
        write_corpus([Record("沪", [Mention(0, 1, "a b")], [])], tmp_path / "a.bio")
    assert sorted(tmp_path.rglob("*")) == [kept.parent, kept]
