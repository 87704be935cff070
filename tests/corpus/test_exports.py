"""What the annotation tools really write."""

import json
import tracemalloc

import pytest

from spacy_cn_lattice.corpus import read_corpus, write_corpus
from spacy_cn_lattice.corpus.splits import assign_splits

TEXT = "在北京大学"
LOC, ORG = {"start": 1, "end": 3, "label": "LOC"}, {"start": 3, "end": 5, "label": "ORG"}


def test_doccano_writes_a_file_for_each_member(save, marked, tmp_path):
    work = {
        "a": [[[1, 3, "LOC"]], [], [[1, 3, "LOC"]], []],
        "b": [[], [[3, 5, "ORG"]], [[1, 2, "X"]], []],
    }
    for member, rows in work.items():
        items = [{"id": i, "text": TEXT, "label": r, "Comments": []} for i, r in enumerate(rows)]
        save(items, f"{member}.jsonl")
    assert (
        marked(read_corpus(tmp_path)) == "在[北京 LOC]大学|在北京[大学 ORG]|在{北京}大学|在北京大学"
    )


@pytest.mark.parametrize("n_others", [0, 1, 5])
def test_a_mark_that_a_later_export_lacks_is_in_doubt(save, marked, tmp_path, n_others):
    mark = [[1, 3, "LOC"]]
    for name, first in {"monday": mark, "tuesday": []}.items():
        rows = enumerate([first, *[mark] * n_others])
        save(
            [{"id": i, "text": TEXT, "label": r, "Comments": []} for i, r in rows], f"{name}.jsonl"
        )
    corpus = read_corpus(tmp_path)
    assert marked(corpus) == "在{北京}大学" + "|在[北京 LOC]大学" * n_others
    assert corpus.report.problems == 1


def test_a_later_export_adds_the_texts_that_an_earlier_had_not_reached(save, marked, tmp_path):
    for n_done in (1, 5):
        rows = enumerate([[[1, 3, "LOC"]]] * n_done + [[]] * (5 - n_done))
        save(
            [{"id": i, "text": TEXT, "label": r, "Comments": []} for i, r in rows],
            f"{n_done}.jsonl",
        )
    assert marked(read_corpus(tmp_path, strict=True)) == "|".join(["在[北京 LOC]大学"] * 5)


def test_predictions_are_read_beside_the_inputs_empty_labels(read):
    item = {"text": TEXT, "labels": [], "ents": [LOC | {"text": "北京"}]}
    assert read([item | {"ents": []}, item]) == ("在北京大学|在[北京 LOC]大学", {})
    assert read([item | {"ents": [], "input_ents": [ORG]}])[0] == TEXT
    assert read([item | {"data": "三月"}])[0] == "在[北京 LOC]大学"
    # Where the lists are a person's work, an empty one is their answer too.
    corrected = [item | {"labels": [[3, 5, "ORG"]]}, item]
    assert read(corrected)[0] == "在北京[大学 ORG]|在北京大学"
    assert read(corrected, keys="spans=ents")[0] == "在[北京 LOC]大学|在[北京 LOC]大学"
    assert read([item | {"Comments": []}])[0] == TEXT


@pytest.mark.parametrize("corrected", [[], [[3, 5, "ORG"]]])
def test_doccano_hands_imported_spans_back(read, refusal, corrected):
    item = {"id": 1, "text": TEXT, "entities": [LOC], "label": corrected, "Comments": []}
    assert "two keys hold different spans" in refusal([item])
    assert read([{**item, "label": [[1, 3, "LOC"]]}]) == ("在[北京 LOC]大学", {})


def test_what_we_write_counts_as_doccano_does(save, tmp_path):
    records = list(read_corpus(save("😀 O\n沪 S-LOC\n好 -\n的 O\n")))
    write_corpus(records, path := tmp_path / "out.jsonl")
    assert json.loads(path.read_bytes())["label"] == [[2, 3, "LOC"]]
    assert list(read_corpus(path, strict=True)) == records


@pytest.mark.parametrize(
    ("n_labelled", "n_bare", "n_problems"), [(100, 900, 1), (100, 9, 0), (0, 3, 1)]
)
def test_rows_that_nobody_reached(read, n_labelled, n_bare, n_problems):
    rows = [{"text": TEXT, "label": [[1, 3, "LOC"]]}] * n_labelled + [
        {"text": TEXT, "label": []}
    ] * n_bare
    assert read(rows)[1].get("BARE", 0) == n_problems


def test_prodigy_rejected_spans_and_repeated_tasks(read):
    def task(number, *spans, **more):
        return {"text": TEXT, "spans": spans, "answer": "accept", "_input_hash": number, **more}

    items = [task(1, LOC, {**ORG, "answer": "reject"}), task(2, LOC), task(2, LOC, ORG)]
    items += [task(3, LOC, _view_id="ner"), task(3, ORG, _view_id="ner")]
    assert read(items)[0] == "在[北京 LOC]大学|在[北京 LOC]{大学}|{在}[北京 LOC][大学 ORG]"


def test_label_studio_minimal_export_with_two_annotators(read):
    regions = [{"start": 1, "end": 3, "text": "北京", "labels": ["LOC"]}]
    rows = [
        {"text": TEXT, "id": 1, "label": regions, "annotator": i, "annotation_id": i}
        for i in (1, 2)
    ]
    assert read(json.dumps(rows)) == ("在[北京 LOC]大学", {"MERGED": 1})


def studio(data, kind="labels", labels=("LOC",)):
    value = {"start": 1, "end": 3, "text": "北京", kind: labels}
    return [
        {
            "data": data,
            "annotations": [{"result": [{"type": kind, "to_name": "t", "value": value}]}],
        }
    ]


def test_label_studio_taxonomies_fields_and_links(read, refusal):
    assert (
        read(studio({"text": TEXT}, "taxonomy", [["地点", "城市"]]))[0] == "在[北京 地点/城市]大学"
    )
    assert read(studio({"text": "北京的新闻标题", "body": TEXT}))[0] == "在[北京 LOC]大学"
    for link in ("/data/upload/1/a.txt", "https://example.com/a?b=1", "s3://texts/北京.txt"):
        assert "holds a link" in refusal(studio({"text": link}))
    link = "https://example.com/a"
    assert read(studio({"text": TEXT + link}))[0] == f"在[北京 LOC]大学{link}"
    assert read([{"data": {"text": link + TEXT}, "annotations": [{}]}])[0] == link + TEXT


@pytest.mark.parametrize("format", ["yedda", "prodigy", "cluener", "label-studio"])
@pytest.mark.parametrize("content", [[{"text": TEXT, "label": [[1, 3, "LOC"]]}], "沪 S-LOC\n"])
def test_a_format_that_the_file_does_not_have_is_refused(refusal, format, content):
    assert format in refusal(content, format=format)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("[@小明]在[@北京#LOC*]\n回复[@小明]\n", "[@小明]在[北京 LOC]|回复[@小明]"),
        ("{注}在{{北京|LOC}大学|ORG} 0 {\n", "{注}在[北京大学 ORG] 0 {"),
        ("{{time:12:30}}到}}\n", "[12:30 time]到}}"),
        ("1<2<br>在<LOC>北京</LOC>\n", "1<2<br>在[北京 LOC]"),
        ("[注]在[北京](LOC)\n", "[注]在[北京 LOC]"),
    ],
)
def test_text_that_looks_like_markup_stays_text(read, content, expected):
    assert read(content)[0] == expected


@pytest.mark.parametrize("line", ["在<LOC>北京", "在<LOC>北京</ORG>", "在北京</LOC>"])
def test_damaged_markup(refusal, line):
    assert "line 2" in refusal(f"<LOC>沪</LOC>\n{line}\n")


def test_a_large_neighbour_is_not_read(save, marked):
    save("甲 乙 丙 " * 2_000_000, "other.txt")
    path = save("沪 S-LOC\n")
    tracemalloc.start()
    assert marked(read_corpus(path)) == "[沪 LOC]"
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6


def test_splits_are_told_by_a_word_of_the_name_if_none_starts_with_train():
    names = ["CMeEE_train.json", "CMeEE-V2_dev.json", "myTest.txt", "contest.txt", "train_test.txt"]
    assert assign_splits(names[:4]) == ["train", "dev", "test", None]
    assert assign_splits(names) == [None, None, None, None, "train"]
