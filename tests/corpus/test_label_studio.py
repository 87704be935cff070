"""Label Studio's tasks, and the exports that data/label_studio/record.py got from a real one."""

import json

import pytest
from typer.testing import CliRunner

from spacy_cn_lattice.cli import app
from spacy_cn_lattice.corpus import read_corpus, write_corpus
from spacy_cn_lattice.errors import InputError
from spacy_cn_lattice.types import Mention, Record

AWKWARD = [
    Record("🍐🍐河北的鸭梨\r\n<b>到了</b>", [Mention(2, 4, "LOC"), Mention(5, 7, "PRODUCT")], []),
    Record("今天没有下雨。", [], []),
]
NESTED = Record("𠮷在北京大学", [Mention(2, 6, "ORG")], [], (Mention(2, 4, "LOC"),))


@pytest.mark.parametrize("name", ["export.json", "export_min.json"])
def test_a_real_export_gives_the_corrections_and_not_the_predictions(repo, sample, name):
    corpus = read_corpus(repo / "tests" / "data" / "label_studio" / name)
    assert sorted(corpus) == sorted([*AWKWARD, *sample["dev"][:4]])
    assert "texts with no annotation, left out: 1" in str(corpus.report)


def test_predictions_are_read_once_they_are_accepted(tmp_path):
    path, records = tmp_path / "tasks.json", [*AWKWARD, NESTED]
    assert write_corpus(records, path) == "label-studio"
    with pytest.raises(InputError, match="has no finished annotation"):
        list(read_corpus(path))
    tasks = json.loads(path.read_bytes())
    for task in tasks:
        regions = task["predictions"][0]["result"]
        assert len({region["id"] for region in regions}) == len(regions)
        for value in (region["value"] for region in regions):
            assert task["data"]["text"][value["start"] : value["end"]] == value["text"]
    path.write_text(json.dumps([task | {"annotations": task["predictions"]} for task in tasks]))
    assert list(read_corpus(path)) == records


def test_convert_prints_an_interface_with_the_inner_labels_too(tmp_path):
    write_corpus([NESTED], source := tmp_path / "a.jsonl")
    arguments = ["convert", str(source), str(tmp_path / "b"), "--to", "label-studio"]
    said = CliRunner().invoke(app, arguments, catch_exceptions=False).output
    assert '<Label value="LOC"/>\n    <Label value="ORG"/>' in said
