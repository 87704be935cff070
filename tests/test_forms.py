"""The generated training sentences of pretraining/forms."""

import importlib
from itertools import islice, pairwise
from random import Random

import pytest

from spacy_cn_lattice.types import Mention, Record, list_labels

CONTEXT = Record(
    "王明在北京花了30元，买了3本某某书。",
    [
        Mention(0, 2, "PER"),
        Mention(3, 5, "GPE"),
        Mention(7, 10, "MONEY"),
        Mention(13, 14, "CARDINAL"),
    ],
    [(15, 18)],
)


@pytest.fixture(scope="module")
def forms(repo):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(repo / "pretraining")
        importlib.import_module("forms.noise")
        return importlib.import_module("forms")


def generate(forms, size):
    rng = Random(0)
    records = forms.make_records([CONTEXT], {"COMPANY": ["甲乙(丙)"], "LAW": []}, rng)
    return [(record, forms.noise.add_noise(record, rng)) for record in islice(records, size)]


@pytest.fixture(scope="module")
def pairs(forms):
    return generate(forms, 5000)


def test_ranges_are_sorted_flat_and_without_edge_spaces(pairs):
    for record in (record for pair in pairs for record in pair):
        assert record.mentions == sorted(record.mentions)
        ranges = sorted([mention[:2] for mention in record.mentions] + record.unknown)
        offsets = [0, *(offset for bounds in ranges for offset in bounds), len(record.text)]
        assert all(a <= b for a, b in pairwise(offsets))
        for start, end in ranges:
            assert record.text[start:end] == record.text[start:end].strip() != ""


def test_noise_changes_only_the_spacing_and_width_of_a_mention(forms, pairs):
    def read(record):
        texts = (record.text[start:end] for start, end, *_ in record.mentions + record.unknown)
        return [text.translate(forms.noise._NARROW).replace(" ", "") for text in texts]

    assert all(read(record) == read(noisy) for record, noisy in pairs)
    assert sum(record != noisy for record, noisy in pairs) > len(pairs) / 2


def test_all_thirty_labels_and_the_listed_names_occur(pairs):
    assert len(list_labels(record for record, _ in pairs)) == 30
    assert any("甲乙(丙)" in record.text for record, _ in pairs)


def test_a_seed_repeats(forms, pairs):
    assert generate(forms, 200) == pairs[:200]


@pytest.mark.parametrize(
    ("frame", "text"),
    [
        ("{15-15:zh}", "十五"),
        ("{110-110:zh}", "一百一十"),
        ("{20305-20305:count}", "两万零三百零五"),
        ("{100010-100010:capital}", "壹拾万零壹拾"),
        ("{2024-2024:digits}", "二〇二四"),
        (r"\({07-07}\)", "(07)"),
    ],
)
def test_numbers_are_spelt(forms, frame, text):
    assert forms.filling.fill(frame, Random(0)).text == text
