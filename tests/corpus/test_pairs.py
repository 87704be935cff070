"""A corpus in memory."""

import numpy as np
import pytest

from spacy_cn_lattice import read_corpus, write_corpus
from spacy_cn_lattice.errors import GoldWarning, InputError
from spacy_cn_lattice.types import Mention, Record

TEXT = "苏念去了杭州。"
SPANS = [(0, 2, "PER"), (4, 6, "LOC")]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "marks",
    [
        SPANS,
        [[np.int64(0), np.int32(2), np.str_("PER")], [4, 6, "LOC"]],
        {"entities": SPANS},
        {"PER": ["苏念"], "LOC": ("杭州", "杭州")},
        {"PER": "苏念", "LOC": [" 杭州", "", None], "ORG": None, "DATE": [], "TIME": float("nan")},
        {"entities": {"PER": {"苏念"}, "LOC": ["杭州"]}},
    ],
)
@pytest.mark.parametrize("pair", [tuple, list])
def test_every_shape_gives_the_same_record(marks, pair):
    (record,) = read_corpus([pair([TEXT, marks])])
    assert record == Record(TEXT, [Mention(*span) for span in SPANS], [], ())
    assert {type(part) for span in record.spans for part in span} == {int, str}


def test_nothing_is_merged_dropped_or_used_up():
    record = Record(" 北京", [], [(0, 3)])
    nested = ("北京大学", [(0, 2, "LOC"), (0, 4, "ORG")])
    corpus = read_corpus(iter([record, nested, nested, ("", []), (TEXT, {"entities": []})]))
    assert read_corpus(corpus) is corpus
    assert next(iter(corpus)) is record
    assert [r.spans for r in corpus] == [[], nested[1], nested[1], [], []]
    assert (corpus.files, corpus.report.texts) == ([], 5)


@pytest.mark.parametrize(
    ("names", "shown", "in_a_file"),
    [
        ({"PER": ["苏小念"], "LOC": ["杭州"]}, "{苏念去了}[杭州 LOC]{。}", "ABSENT"),
        ({"ORG": ["杭州"], "LOC": ["杭州"]}, "苏念去了[杭州 LOC]。", "NESTED"),
    ],
)
def test_doubtful_names_are_problems_and_marked_as_in_a_file(names, shown, in_a_file, read, marked):
    with pytest.warns(GoldWarning, match="Problems: 2(?s:.*)item 2") as caught:
        corpus = read_corpus([(TEXT, names)] * 2)
    assert marked(corpus) == marked(corpus) == f"{shown}|{shown}"
    assert len(caught) == 1
    entities = [{"name": name, "type": label} for label in names for name in names[label]]
    in_file, findings = read([{"text": TEXT, "entities": entities}])
    assert (in_file, findings) == (shown, {in_a_file: 1})
    with pytest.raises(InputError, match=r"item 1.*`strict`"):
        read_corpus([(TEXT, names)], strict=True)


@pytest.mark.parametrize(
    "item",
    [
        "北京",
        {"text": TEXT, "label": SPANS},
        (None, SPANS),
        (TEXT, None),
        (TEXT, '{"PER": ["苏念"]}'),
        (TEXT, SPANS[0]),
        (TEXT, [(0.5, 2, "PER")]),
        (TEXT, {"entities": ["苏念"]}),
        (TEXT, {"entities": [], "PER": ["苏念"]}),
        (TEXT, {"PER": [(0, 2)]}),
        (TEXT, {"PER": False}),
    ],
)
def test_a_bad_item_is_refused_with_its_number_and_the_shapes(item):
    with pytest.raises(InputError, match=r"item 2: cannot read.*\(text, \{label: "):
        read_corpus([(TEXT, SPANS), item])


def test_a_span_must_lie_in_its_text():
    with pytest.raises(InputError, match=r"item 1.*runs past the end"):
        read_corpus([(TEXT, [(4, 9, "LOC")])])


def test_any_corpus_can_be_written(tmp_path):
    first, second = tmp_path / "a.jsonl", tmp_path / "b.spacy"
    write_corpus(iter([(TEXT, {"PER": "苏念", "LOC": "杭州"})]), first)
    write_corpus(str(first), second)
    assert [record.spans for record in read_corpus(second)] == [SPANS]
    with pytest.raises(InputError, match="input"):
        write_corpus(first, first)
