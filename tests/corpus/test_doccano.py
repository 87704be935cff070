"""A batch for doccano, and the export that data/doccano/record.py got for it from a real one."""

import json

import pytest

from spacy_cn_lattice.corpus import read_corpus
from spacy_cn_lattice.corpus.writing import TOOLS, Task
from spacy_cn_lattice.types import Mention, Record

BATCH = [
    (
        Record("🍐🍐河北到广州的鸭梨", [Mention(2, 4, "LOC")], []),
        {"id": 110101199003070011, "data": "三月", "filename": "a.txt", "stars": 5, "rate": 0.5},
    ),
    (
        Record("苏念去了\r\n那个地方。", [Mention(0, 2, "PER")], [(6, 10)]),
        {"id": 2, "note": "急", "entities": [[0, 1, "X"]], "cls": "a", "rate": float("nan")},
    ),
    (
        Record("今天没有下雨。", [Mention(0, 2, "WRONG")], []),
        {"id": 3, "meta": {"页": 1}, "rate": 1.0},
    ),
    (Record("𠮷在北京大学", [Mention(2, 6, "ORG")], [], (Mention(2, 4, "LOC"),)), {"id": 4}),
]


@pytest.fixture
def recorded(repo):
    return repo / "tests" / "data" / "doccano"


def load(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def test_every_line_has_the_same_keys_of_the_same_types(recorded, tmp_path):
    TOOLS["doccano"]([Task(*task, {}) for task in BATCH], path := tmp_path / "batch.jsonl")
    assert len({tuple((key, type(v)) for key, v in row.items()) for row in load(path)}) == 1
    assert path.read_bytes() == (recorded / "batch.jsonl").read_bytes()


def test_the_export_gives_the_corrections(recorded):
    expected = [record for record, _ in BATCH]
    expected[0] = expected[0]._replace(mentions=[Mention(2, 4, "LOC"), Mention(5, 7, "LOC")])
    expected[2] = expected[2]._replace(mentions=[])
    assert list(read_corpus(recorded / "export.jsonl", strict=True)) == expected


def test_the_export_keeps_the_users_fields(recorded):
    first, second, third, _ = load(recorded / "export.jsonl")
    assert first["id"] == BATCH[0][1]["id"]
    assert (first["input_data"], first["input_filename"], first["stars"]) == ("三月", "a.txt", "5")
    assert (second["note"], second["input_entities"]) == ("急", [[0, 1, "X"]])
    assert third["meta"] == {"页": 1}
