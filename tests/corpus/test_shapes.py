"""The one reader of JSON and tables: what it works out, what it refuses, and its options."""

import csv
import io
import json

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spacy_cn_lattice.corpus import read_corpus

TEXT, MARKED = "林远在北京大学工作。", "[林远 PER]在[北京大学 ORG]工作。"
SPANS = [(0, 2, "PER", "林远"), (3, 7, "ORG", "北京大学")]
TAGS = ["B-PER", "I-PER", "O", "B-ORG", "I-ORG", "I-ORG", "I-ORG", "O", "O", "O"]
KEYS = [
    "a",
    "b",
    "text",
    "start",
    "end",
    "label",
    "type",
    "id",
    "name",
    "entities",
    "值",
    "k9",
    "pos",
]


@st.composite
def corpora(draw):
    """Each text is a series of pieces, some of which have a label."""
    names = st.text("林远北京大学沪😀𠮷ab7", min_size=1, max_size=4)
    piece = st.tuples(names, st.sampled_from(["PER", "地名", None]))
    records = []
    for pieces in [[("甲乙", "PER"), ("说", None)], *draw(st.lists(st.lists(piece, max_size=5)))]:
        text, spans = "", []
        for name, label in pieces:
            spans += [(len(text), len(text) + len(name), label)] * bool(label)
            text += name
        records.append((text + "。", spans))
    return records


@settings(max_examples=200)
@given(
    corpora(),
    st.permutations(KEYS),
    st.permutations(range(4)),
    st.booleans(),
    st.booleans(),
    st.booleans(),
)
def test_spans_with_their_texts_read_back_under_any_keys(
    tmp_path_factory, records, keys, order, is_inclusive, is_utf16, is_array
):
    items = []
    for text, spans in records:
        at = [len(text[:i].encode("utf-16-le")) // 2 if is_utf16 else i for i in range(len(text))]
        rows = [(at[s], at[e] - is_inclusive, label, text[s:e]) for s, e, label in spans]
        items.append({keys[4]: text, keys[5]: [{keys[i]: row[i] for i in order} for row in rows]})
    path = tmp_path_factory.mktemp("any") / "data"
    path.write_text(json.dumps(items) if is_array else "\n".join(map(json.dumps, items)))
    assert [(record.text, record.mentions) for record in read_corpus(path)] == records


def each(make):
    return [make(*span) for span in SPANS]


@pytest.mark.parametrize(
    "item",
    [
        {"content": TEXT, "x": each(lambda s, e, t, n: {"o": s, "length": e - s, "c": t, "m": n})},
        {
            "text": TEXT,
            "mention_data": each(lambda s, e, t, n: {"offset": str(s), "mention": n, "type": t}),
        },
        {"text": TEXT, "ner": each(lambda s, e, t, n: {"b": s + 1, "e": e, "type": t, "word": n})},
        {"text": TEXT, "ner": each(lambda s, e, t, n: [3 * s, 3 * e, t, n])},
        {"text": TEXT, "ner": each(lambda s, e, t, n: [n, t, [s, e]])},
        {"text": TEXT, "ner": each(lambda s, e, t, n: [t, s, e])},
        {"text": TEXT, "ner": each(lambda s, e, t, n: [n, t])},
        {"text": TEXT, "label": {"PER": ["林远"], "ORG": ["北京大学"]}},
        {"text": TEXT, "entities": {"林远": "PER", "北京大学": "ORG"}},
        {"text": TEXT, "label": {"PER": [[0, 2]], "ORG": [[3, 7]]}},
        {"text": TEXT, "x": {"PER": [["林远", 0, 2]], "ORG": [["北京大学", 3, 7]]}},
        {"id": 1, "doc": {"body": TEXT, "marks": each(lambda s, e, t, n: [s, e, t])}},
        {"text": TEXT, "spans": {"start": [0, 3], "end": [2, 7], "label": ["PER", "ORG"]}},
        {"title": "简历", "doc": {"body": TEXT, "marks": each(lambda s, e, t, n: [s, e, t, n])}},
        {
            "text": TEXT,
            "entities": each(
                lambda s, e, t, n: {"start": s, "end": e, "entity": t, "value": "别名"}
            ),
        },
        {
            "text": TEXT,
            "entity_list": each(
                lambda s, e, t, n: {"text": n, "type": t, "char_span": [s, e], "tok_span": [0, 1]}
            ),
        },
        {
            "tokens": ["林远", "在", "北京", "大学", "工作。"],
            "entities": [
                {"type": "PER", "start": 0, "end": 1},
                {"type": "ORG", "start": 2, "end": 4},
            ],
        },
        {"text": TEXT, "labels": TAGS},
        {"id": "7", "text": TEXT, "labels": " ".join(TAGS)},
        {"words": list(TEXT), "pos_tags": [1] * 10, "ner": TAGS},
    ],
)
@pytest.mark.parametrize("wrap", ["lines", "under a key", "by id"])
def test_other_shapes(read, item, wrap):
    content = {"under a key": {"version": 2, "rows": [item] * 2}, "by id": {"a": item, "b": item}}
    text, findings = read([item] * 2 if wrap == "lines" else json.dumps(content[wrap], indent=1))
    assert text == f"{MARKED}|{MARKED}"
    assert findings.keys() <= {"RECOUNTED"}


def test_it_says_what_it_decided_and_what_it_only_assumed(cases):
    def describe(name):
        corpus = read_corpus(cases / "good" / name)
        return list(corpus) and str(corpus.report)

    shown = describe("inclusive_ends.json")
    assert "start 'start_idx', end 'end_idx', label 'type', own text 'entity'" in shown
    assert "Ends are inclusive (the spans' own texts show it)" in shown
    assert "UTF-16 units" in describe("doccano_export.jsonl")


def test_an_assumption_is_called_one(save):
    corpus = read_corpus(save([{"text": TEXT, "x": [[3, 7, "ORG"]]}]))
    list(corpus)
    assert "Ends are exclusive (assumed). Offsets count characters (assumed)." in str(corpus.report)


@pytest.mark.parametrize(
    ("item", "words", "options"),
    [
        (
            {"a": TEXT, "b": TEXT[::-1], "label": [[0, 2, "PER"], [3, 7, "ORG"]]},
            "'a', 'b'.*text=KEY",
            {"keys": "text=a"},
        ),
        (
            {"text": TEXT, "x": each(lambda s, e, t, n: {"start": s, "end": e, "p": t, "q": "Z"})},
            "label=KEY",
            {"keys": {"label": "p"}},
        ),
        (
            {"text": TEXT, "x": each(lambda s, e, t, n: {"p": s, "q": e, "r": 1, "type": t})},
            "'p', 'q', 'r'.*start=KEY",
            {"keys": "start=p,end=q"},
        ),
        (
            {"text": TEXT, "entities": [[0, 1, "OLD"]], "label": each(lambda *s: s[:3])},
            "spans=KEY",
            {"keys": "spans=label"},
        ),
        (
            {"tokens": list(TEXT), "ner_tags": [1, 2, 0, 3, 4, 4, 4, 0, 0, 0]},
            "tags=",
            {"tags": "O,B-PER,I-PER,B-ORG,I-ORG"},
        ),
        ({"text": TEXT, "label": [[0, 2, 0], [3, 7, 1]]}, "tags=", {"tags": ["PER", "ORG"]}),
        (
            {"train": [{"text": TEXT, "labels": TAGS}], "test": [{"text": "甲", "labels": ["O"]}]},
            "records=KEY",
            {"keys": "records=train"},
        ),
    ],
)
def test_a_doubt_is_refused_with_the_option_that_settles_it(read, item, words, options):
    with pytest.raises(ValueError, match=words):
        read([item])
    assert read([item], **options) == (MARKED, {})


def test_options_for_counting(read):
    assert (
        read([{"text": TEXT, "label": [[0, 1, "PER"], [3, 6, "ORG"]]}], ends="inclusive")[0]
        == MARKED
    )
    item = {"text": "😀我在北京工作。", "label": [[4, 6, "LOC"]]}
    assert read([item]) == ("😀我在北[京工 LOC]作。", {"UNIT": 1})
    assert read([item], offsets="chars")[1] == {}
    assert (
        read([item], offsets="utf16")[0]
        == read([{**item, "Comments": []}])[0]
        == "😀我在[北京 LOC]工作。"
    )


@pytest.mark.parametrize(
    "options",
    [{"keys": "txt=a"}, {"keys": "text"}, {"keys": "text=b"}, {"ends": "in"}, {"offsets": "x"}],
)
def test_wrong_options(refusal, options):
    assert next(iter(options)) in refusal([{"text": TEXT, "label": [[0, 2, "PER"]]}], **options)


@pytest.mark.parametrize(
    "spans",
    [
        [[[0, 0, "PER"]], [[7, 10, "X"]]],
        [[[0, 0, "PER"]], [[7, 9, "X"]]],
    ],
)
def test_ends_of_both_kinds_are_refused(refusal, spans):
    assert "ends=" in refusal([{"text": TEXT, "label": row} for row in spans])


def test_own_texts_settle_ends_of_both_kinds(read):
    spans = [[0, 2, "PER", "林远"], [3, 6, "ORG", "北京大学"]]
    assert read([{"text": TEXT, "label": spans}] * 3) == ("|".join([MARKED] * 3), {"MOVED": 3})


def test_a_few_spans_with_the_wrong_text_are_unknown(read, refusal):
    items = [{"text": TEXT, "x": SPANS}, {"text": TEXT, "x": [[7, 9, "PER", "林远"]]}]
    assert read(items) == (f"{MARKED}|{{林远}}在北京大学{{工作}}。", {"MISFIT": 1})
    assert "line 2: the span says '林远'" in refusal(items, strict=True)


def test_names_with_no_offsets(read):
    names = [("北京", "LOC"), ("北京大学", "ORG"), ("北京", "LOC"), ("上海", "LOC"), ("AI", "X")]
    assert read([{"text": "北京的北京大学在北京，AI和RAIN", "entities": names}]) == (
        "[北京 LOC]{的}[北京大学 ORG]{在}[北京 LOC]{，}[AI X]{和RAIN}",
        {"ABSENT": 1},
    )


def test_a_list_of_places_with_a_gap_is_unknown(read):
    spans = [{"index": [0, 1], "type": "PER"}, {"index": [3, 5, 6], "type": "ORG"}]
    assert read([{"sentence": list(TEXT), "ner": spans}]) == (
        "[林远 PER]在{北}京{大学}工作。",
        {"DISCONTINUOUS": 1},
    )


QUOTED = '他说"好",\n走了'
TABLES = {
    "offsets": [
        ["id", "text", "start", "end", "label"],
        *([1, TEXT, *s[:3]] for s in SPANS),
        [2, QUOTED],
    ],
    "names": [["句子", "实体", "类型"], *([TEXT, s[3], s[2]] for s in SPANS), [QUOTED]],
    "merged cells": [
        ["标注表"],
        [],
        ["sentence", "text", "b", "e", "type"],
        [TEXT, "林远", 0, 1, "PER"],
        [None, "北京大学", 3, 6, "ORG"],
        [QUOTED],
    ],
    "no header": [*([TEXT, *span] for span in SPANS), [QUOTED]],
    "JSON cells": [["text", "label"], [TEXT, json.dumps(SPANS)], [QUOTED, "[]"]],
}


def save_table(rows, path, delimiter=","):
    if path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.create_sheet("empty")
        book.save(path)
    else:
        csv.writer(text := io.StringIO(), delimiter=delimiter).writerows(rows)
        path.write_bytes(text.getvalue().encode("utf-8-sig"))
    return path


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize("saving", ["a.csv ,", "a.csv ;", "a.txt \t", "a.xlsx ,"])
def test_tables_with_a_row_for_each_mention(marked, tmp_path, name, saving):
    file, delimiter = saving.split(" ")
    corpus = read_corpus(save_table(TABLES[name], tmp_path / file, delimiter), strict=True)
    assert marked(corpus) == f"{MARKED}|{QUOTED}"


def test_a_workbook_with_a_row_for_each_character(marked, tmp_path):
    rows = [["字", "标签"], *zip(TEXT, TAGS, strict=True), [], ['"', "O"], [7, "B-X"]]
    assert marked(read_corpus(save_table(rows, tmp_path / "a.xlsx"))) == f'{MARKED}|"[7 X]'


def test_workbooks_that_are_refused(refusal, tmp_path):
    assert "not a whole workbook" in refusal(b"PK\x03\x04", "a.xlsx")
    book = openpyxl.Workbook()
    for sheet in (book.active, book.create_sheet("dev")):
        sheet.append(["沪", "S-LOC"])
    book.save(tmp_path / "b.xlsx")
    assert "several sheets: Sheet, dev" in refusal((tmp_path / "b.xlsx").read_bytes(), "c.xlsx")


@pytest.mark.parametrize("row", ["1, {}, {}, {}, {}", "1,{},{}.0,{}.0,{}"])
def test_tables_as_people_type_them_and_pandas_saves_them(read, row):
    header = ("id, text, start, end, label").replace(" ", " " * (" " in row))
    assert read("\n".join([header, *(row.format(TEXT, *span) for span in SPANS)])) == (MARKED, {})
