"""Spans in odd shapes, with offsets that are off, and in great numbers."""

import csv
import io
import json

import openpyxl
import pytest

from spacy_cn_lattice.corpus import offsets
from spacy_cn_lattice.corpus.readers.structured import roles

TEXT = "苏小念去了杭州。"
BOTH = "[苏小念 PER]去了[杭州 LOC]。"


@pytest.mark.parametrize("gap", ["\r\n", "\n", "\r", "\v"])
@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
def test_a_line_break_in_a_cell_moves_no_span(read, name, gap):
    start = 2 + len(gap)
    rows = [
        ["text", "label"],
        [f"收到{gap}苏念去了杭州。", json.dumps([[start, start + 2, "PER"]])],
    ]
    if name == "a.csv":
        csv.writer(text := io.StringIO()).writerows(rows)
        content = text.getvalue()
    else:
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append([c.replace("\r", "_x000D_").replace("\v", "_x000B_") for c in row])
        book.save(saved := io.BytesIO())
        content = saved.getvalue()
    assert read(content, name) == (f"收到{gap}[苏念 PER]去了杭州。", {})


def test_line_ends_that_grew_after_the_counting(read):
    table = 'text,start,end,label,name\n"一\n二\n三\n苏念去了",6,8,PER,苏念\n'.replace("\n", "\r\n")
    assert read(table) == ("一\r\n二\r\n三\r\n[苏念 PER]去了", {"RECOUNTED": 1})


@pytest.mark.parametrize(
    "spans",
    [
        [
            {"label": "PER", "span": ["0;3"]},
            {"label": "X", "span": []},
            {"label": "LOC", "span": ["5;7"]},
        ],
        [
            {"label": "X", "span": []},
            {"label": "PER", "span": [[0, 3]]},
            {"label": "LOC", "span": [[5, 7]]},
        ],
        [["T0", "PER", 0, 3, "苏小念"], ["T1", "LOC", 5, 7, "杭州"]],
        {"start": [0, 5], "end": [3, 7], "label": ["PER", "LOC"], "notes": []},
        {"start": [0, 5], "end": [3, 7], "label": ["PER", "LOC"], "notes": ["a", "b", "c"]},
        {"start": [0, 5], "end": [3, 7], "label": ["PER", "LOC"], "id": 7},
        {"start": [0, 5], "end": [3, 7], "label": ["PER", "LOC"], "text": []},
    ],
)
def test_odd_shapes(read, spans):
    assert read([{"text": TEXT, "entities": spans}]) == (BOTH, {})


@pytest.mark.parametrize(
    "span",
    [
        {"name": "杭州", "aliases": []},
        {"text": "杭州", "offsets": []},
        {"span": "5;7", "attributes": []},
    ],
)
def test_an_empty_list_beside_a_span_does_not_lose_it(read, span):
    assert read([{"text": TEXT, "entities": {"LOC": [span]}}]) == ("苏小念去了[杭州 LOC]。", {})


def test_a_key_of_the_users_own_may_start_with_input(read):
    item = {"input_text": TEXT, "input_entities": [[0, 3, "PER"], [5, 7, "LOC"]]}
    assert read([item]) == (BOTH, {})


@pytest.mark.parametrize("short", [{"end": [3]}, {"label": ["PER"]}, {"label": []}, {"start": [0]}])
def test_parallel_lists_of_two_lengths_are_refused(refusal, short):
    spans = {"start": [0, 5], "end": [3, 7], "label": ["PER", "LOC"]} | short
    assert "line 1" in refusal([{"text": TEXT, "entities": spans}])


@pytest.mark.parametrize("key", ["text", "name", "entity"])
@pytest.mark.parametrize(
    ("first", "second", "n_moved"),
    [((0, 3), (4, 6), 1), ((1, 4), (7, 9), 2), ((0, 2), (5, 7), 1), ((0, 4), (3, 6), 2)],
)
def test_offsets_that_are_a_little_off_are_mended(read, key, first, second, n_moved):
    spans = [
        {key: name, "type": label, "start": start, "end": end}
        for name, label, (start, end) in [("苏小念", "PER", first), ("杭州", "LOC", second)]
    ]
    text, findings = read([{"text": TEXT, "entities": spans}])
    assert text == BOTH
    assert 1 <= findings["MOVED"] <= n_moved


@pytest.mark.parametrize(
    ("start", "expected"),
    [(4, "杭州[杭州 X]。的的的"), (6, "{杭州杭州}。{的的}的"), (2, "{杭州杭州}。的的的")],
)
def test_only_one_near_occurrence_will_do(read, start, expected):
    spans = [[0, 1, "X", "甲"], [start, start + 2, "X", "杭州"]]
    items = [{"text": "甲杭州杭州。的的的", "label": spans}, {"text": "甲", "label": spans[:1]}]
    assert read(items)[0] == f"[甲 X]{expected}|[甲 X]"


def test_many_misplaced_spans_of_one_name_take_one_search(read, monkeypatch):
    searches, find = [], offsets.find_occurrences
    monkeypatch.setattr(
        offsets, "find_occurrences", lambda *args: searches.append(1) or find(*args)
    )
    spans = [
        [10 * i + 5 * (i % 3 == 0), 10 * i + 5 * (i % 3 == 0) + 2, "X", "杭州"] for i in range(900)
    ]
    assert read([{"text": "杭州的的的的的的的的" * 900, "label": spans}])[1] == {"MISFIT": 300}
    assert len(searches) == 1


def test_a_spans_other_lists_are_not_multiplied(read, refusal):
    lists = {f"box{i}": [[j, j + 1] for j in range(10)] for i in range(5)}
    span = {"start": 5, "end": 7, "label": "LOC"}
    assert read([{"text": TEXT, "spans": [span | lists]}]) == ("苏小念去了[杭州 LOC]。", {})
    assert "neither offsets nor" in refusal([{"text": TEXT, "spans": [{"label": "LOC"} | lists]}])


def test_a_span_with_many_keys_takes_few_tries(read, monkeypatch):
    tries, prove = [], roles._prove_end
    monkeypatch.setattr(roles, "_prove_end", lambda *args: tries.append(1) or prove(*args))
    others = {f"{key}{i}": value for i in range(30) for key, value in {"n": 5, "w": "杭州"}.items()}
    span = others | {"start": 5, "end": 7, "label": "LOC"}
    assert read([{"text": TEXT, "spans": [span]}]) == ("苏小念去了[杭州 LOC]。", {})
    assert len(tries) < 40


def test_deep_json_is_refused_in_a_file_and_in_a_cell(refusal):
    deep = "[" * 900 + "]" * 900
    assert "over 200 deep" in refusal(f'{{"text": "甲", "label": [], "more": {deep}}}')
    assert "is not a span" in refusal(f'text,label\n甲乙,"[[0,1,""X""]]"\n甲乙,{deep}\n')
