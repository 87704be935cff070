import json

import pytest

from spacy_cn_lattice.corpus import read_corpus

TEXT = "在北京大学"
LOC = {"start": 1, "end": 3, "label": "LOC"}


def region(start, end, label, text=TEXT):
    value = {"start": start, "end": end, "text": text[start:end], "labels": [label]}
    return {"type": "labels", "to_name": "text", "value": value}


def task(*results, text=TEXT):
    return {"data": {"text": text}, "annotations": [{"result": result} for result in results]}


@pytest.mark.parametrize("indent", ["lines", None, 2])
@pytest.mark.parametrize(
    ("format", "item"),
    [
        ("cluener", {"text": TEXT, "label": {"LOC": {"北京": [[1, 2]]}}}),
        ("doccano", {"data": TEXT, "label": [["1", 3.0, "LOC"]]}),
        ("doccano", {"text": TEXT, "label": ["news"], "entities": [[1, 3, "LOC"]]}),
        ("doccano", {"text": TEXT, "label": [[1, 3, "LOC"]], "ents": [{**LOC, "label": "OLD"}]}),
        ("tagged", {"text": TEXT, "ents": [{**LOC, "text": "北京", "score": 0.9}]}),
        ("prodigy", {"text": TEXT, "spans": [{**LOC, "token_start": 0}], "tokens": []}),
        ("label-studio", task([{"type": "relation"}, region(1, 3, "LOC"), {"type": "choices"}])),
        ("label-studio", {**task([region(1, 3, "LOC")]), "data": {"正文": TEXT, "n": 3}}),
        ("label-studio", {"text": TEXT, "ner": [region(1, 3, "LOC")["value"]]}),
    ],
)
def test_dialects_as_lines_and_as_arrays(save, marked, format, item, indent):
    content = [item, item] if indent == "lines" else json.dumps([item, item], indent=indent)
    for given in (None, format):
        corpus = read_corpus(save(content), format=given)
        assert marked(corpus) == "在[北京 LOC]大学|在[北京 LOC]大学"
        assert corpus.report.formats == {format: 1}


def test_the_longest_of_overlapping_spans_wins(save, marked):
    spans = [[1, 3, "LOC"], [1, 5, "ORG"], [1, 5, "SCHOOL"], [0, 2, "X"], [0, 1, "Y"]]
    corpus = read_corpus(save([{"text": TEXT, "label": spans}]))
    (record,) = corpus
    assert marked([record]) == "[在 Y][北京大学 ORG]"
    assert record.spans == sorted(map(tuple, spans))
    assert {kind.name: n for kind, n in corpus.report.findings.items()} == {
        "OVERLAP": 1,
        "NESTED": 2,
    }


@pytest.mark.parametrize(
    ("spans", "expected", "finding"),
    [
        ([[1, 5, "X"]], "在 [北京 X]\u3000好", "TRIMMED"),
        ([[1, 2, "X"], [0, 1, "X"]], "[在 X] 北京\u3000好", "BLANK_SPAN"),
        ([[2, 4, "X"], [2, 4, " X"]], "在 [北京 X]\u3000好", "REPEATED"),
        ([[2, 4, "LOC"], [5, 6, "ｌoc."]], "在 [北京 LOC]\u3000[好 ｌoc.]", "LOOKALIKE"),
    ],
)
def test_repairs_are_reported(read, spans, expected, finding):
    assert read([{"text": "在 北京\u3000好", "label": spans}]) == (expected, {finding: 1})


def test_texts_without_annotation_are_not_taken_for_texts_without_entities(read):
    items = [{"text": "甲", "label": []}, {"text": "乙"}, {"text": "", "label": []}]
    assert read(items) == ("甲", {"UNLABELLED": 1, "EMPTY": 1, "BARE": 1})


def test_prodigy_answers(read):
    items = [
        {"text": TEXT, "spans": [LOC], "answer": "reject"},
        {"text": TEXT, "answer": "ignore"},
        {"text": TEXT, "answer": "accept"},
        {"text": TEXT, "spans": [LOC], "answer": "accept", "_view_id": "ner"},
    ]
    assert read(items) == ("在北京大学|{在}[北京 LOC]{大学}", {"REJECTED": 2})


def test_label_studio_skips_and_disagreements(read):
    agreed, disputed = region(1, 3, "LOC"), region(3, 5, "ORG")
    settled = task([], [disputed])
    settled["annotations"][1]["ground_truth"] = True
    cancelled = {"data": {"text": TEXT}, "annotations": [{"was_cancelled": True, "result": []}]}
    assert read([task(), cancelled, task([]), task([agreed], [agreed, disputed]), settled]) == (
        "在北京大学|在[北京 LOC]{大学}|在北京[大学 ORG]",
        {"UNLABELLED": 1, "REJECTED": 1, "DISPUTED": 1, "MERGED": 1},
    )


def test_utf16_offsets_are_accepted_where_the_span_text_proves_them(read):
    item = task([region(3, 5, "LOC", text="__在北京")], text="😀在北京好")
    assert read([item]) == ("😀在[北京 LOC]好", {"RECOUNTED": 1})


@pytest.mark.parametrize(
    ("item", "expected"),
    [
        ({"text": TEXT, "label": [[3, 1, "X"]]}, "from 3 to 1 is not a range"),
        ({"text": TEXT, "label": [[-1, 2, "X"]]}, "from -1 to 2 is not a range"),
        ({"text": TEXT, "label": [[0, 10**20, "X"]]}, "runs past the end"),
        ({"text": TEXT, "label": [[0.5, 2, "X"]]}, "0.5 is not a whole number"),
        ({"text": TEXT, "label": [[True, 2, "X"]]}, "True is not a whole number"),
        ({"text": TEXT, "label": [[0, 2, 7]]}, "must be a string, but is 7"),
        ({"text": TEXT, "label": [[0, 2, " "]]}, "empty label"),
        ({"text": TEXT, "label": ["positive"]}, "'positive' is not a span"),
        ({"text": None, "label": []}, '"text" must be a string'),
        ({"text": "\ud83d", "label": []}, "surrogate"),
        ({"text": TEXT, "label": {"LOC": {"大学": [[0, 2]]}}}, "its offsets is '在北'"),
        ({"text": TEXT, "spans": [{**LOC, "text": "小学"}]}, "says '小学'"),
        (task([region(1, 3, "LOC")], text="南京大学"), "its offsets is '京大'"),
        (
            {"sentence": TEXT, "id": 1},
            "The keys are 'sentence', 'id'. Correct the file. Or name the right key with `keys=",
        ),
    ],
)
def test_damaged_objects(refusal, item, expected):
    message = refusal("\n" + json.dumps(item))
    assert "data.txt, line 2: " in message
    assert expected in message


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('[\n{"text": "甲", "label": []},\n{"text": "乙", "label": [[0, 2, "X"]]}\n]', "line 3"),
        (
            '[\n{"text": "甲", "label": []},\n{"text": "乙",\n"label": [}\n]',
            "line 4: not valid JSON",
        ),
        ('[\n{"text": "甲", "label": []},\n', "no closing ]"),
        ('{"text": "甲", "label": [\n{"text": "甲", "label": []}\n', "starts on line 1"),
        ("{'text': '甲', 'label': []}", "line 1: not valid JSON"),
        ('{"text": "甲甲", "label": {"X": {"甲": [[0, 0]], "甲": [[1, 1]]}}}', "occurs twice"),
        ("[]", "no annotated texts"),
    ],
)
def test_damaged_json(refusal, content, expected):
    assert expected in refusal(content)


def test_json_past_the_depth_limit_is_refused(refusal):
    line = '{"text": "北京", "label": [], "meta": ' + "[" * 300 + "]" * 300 + "}"
    assert "line 1: nested over 200" in refusal(line)
