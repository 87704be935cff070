"""The generated personal details of pretraining/profiles."""

import importlib
from itertools import islice, pairwise
from random import Random

import pytest

from spacy_cn_lattice.types import Mention, Record

CONTEXTS = [
    Record("天黑了，欧阳娜还没回来，某某很着急。", [Mention(4, 7, "PER")], [(12, 14)]),
    Record("这句话的地址没有标注：文三路5号。", [], []),
]
DIVISIONS = ["湖南省长沙市雨花区井湾子街道", "重庆市永川区仙龙镇", "广东省东莞市长安镇"]


@pytest.fixture(scope="module")
def profiles(repo):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(repo / "pretraining")
        return importlib.import_module("profiles")


def make(profiles, seed, size):
    return list(islice(profiles.make_records(CONTEXTS, DIVISIONS, Random(seed)), size))


@pytest.fixture(scope="module")
def records(profiles):
    return make(profiles, 0, 3000)


def test_spans_are_flat_and_clean(records):
    for record in records:
        ranges = sorted(bounds[:2] for bounds in record.mentions + record.unknown)
        offsets = [0, *(offset for bounds in ranges for offset in bounds), len(record.text)]
        assert all(a <= b for a, b in pairwise(offsets)), record
        for start, end, _ in record.mentions:
            detail = record.text[start:end]
            assert [detail.strip()] == detail.splitlines(), record


def test_all_eight_labels_occur_and_no_other(profiles, records):
    labels = {mention.label for record in records for mention in record.mentions}
    assert labels == set(profiles.LABELS)
    assert len(labels) == 8


def test_contexts_keep_their_names_and_bring_no_unlabelled_detail(records):
    assert not any("没有标注" in record.text for record in records)
    padded = [record for record in records if "欧阳娜还" in record.text]
    assert padded
    for record in padded:
        start = record.text.index("欧阳娜还")
        assert Mention(start, start + 3, "PER") in record.mentions


def test_a_seed_repeats(profiles, records):
    assert make(profiles, 0, 100) == records[:100]


def test_most_check_digits_are_right(profiles):
    rng, checksums = Random(0), profiles.checksums
    ids = [checksums.finish_resident_id("11010519491231002", rng) for _ in range(200)]
    cards = [checksums.make_card("411111111111111", 16, rng) for _ in range(200)]
    assert 120 < ids.count("11010519491231002X") < 170
    assert 120 < cards.count("4111111111111111") < 170
