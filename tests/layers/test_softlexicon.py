import numpy as np
import pytest

from spacy_cn_lattice.layers.features.softlexicon import SoftLexicon, pool
from spacy_cn_lattice.layers.types import ModelInput
from spacy_cn_lattice.lexicon.lattice import count_words, mark_best_path

# The example of the definition, with 一 to 五 for c1 to c5.
TEXT = "一二三四五"
COUNTS = {"一二": 1, "一二三": 3, "二三四": 0, "二三四五": 7}


def get_sets(lattice, char, by_count):
    """Return the character's B, M, E and S sets, each as {word: weight}."""
    starts, ends, _ = lattice.matches
    names = [TEXT[start:end] for start, end in zip(starts, ends, strict=True)]
    counts = np.array([COUNTS[name] for name in names if by_count], np.int32)
    names, rows = [*names, *["NONE"] * 4], np.zeros((4 * len(TEXT), len(names) + 4), np.float32)
    pool(rows, *np.split(np.eye(len(names), dtype=np.float32), [-4]), starts, ends, counts, False)
    sets = [
        {name: weight for name, weight in zip(names, row, strict=True) if weight} for row in rows
    ]
    return sets[4 * char : 4 * char + 4]


def test_sets_are_weighted_by_count_over_all_four(make_lattice):
    sets = get_sets(make_lattice([TEXT], COUNTS), 1, by_count=True)
    # Each count is raised by one, and NONE counts one: 1 + 8 + 4 + 2 + 1.
    unit = 4 / 16
    assert sets == [
        {"二三四": 1 * unit, "二三四五": 8 * unit},
        {"一二三": 4 * unit},
        {"一二": 2 * unit},
        {"NONE": 1 * unit},
    ]


def test_mean_pooling_weighs_each_set_alone(make_lattice):
    sets = get_sets(make_lattice([TEXT], COUNTS), 1, by_count=False)
    assert sets == [{"二三四": 0.5, "二三四五": 0.5}, {"一二三": 1}, {"一二": 1}, {"NONE": 1}]


def test_a_word_inside_a_longer_match_is_not_counted(make_lattice):
    words = ["南京", "南京市", "市长", "长江", "长江大桥", "大桥", "京"]
    lattice = make_lattice(["南京市长江大桥", "南京", "在南京"], words)
    counts = dict(zip(lattice.lexicon.words.split(), count_words(lattice), strict=False))
    assert counts == {
        "南京": 2,
        "南京市": 1,
        "市长": 1,
        "长江": 0,
        "长江大桥": 1,
        "大桥": 0,
        "京": 0,
    }


def test_a_word_unseen_in_training_changes_the_output(make_lattice):
    layer = SoftLexicon().initialize(X=ModelInput(make_lattice(["一二"], ["一二", "四五"])))
    lattice = make_lattice(["四五", "四三"], ["一二", "四五"])
    with_word, _, without, _ = layer.predict(ModelInput(lattice))
    assert not np.allclose(with_word, without)


@pytest.mark.parametrize(
    ("costs", "expected"), [([1, 1, 1, 1], [1, 0, 0, 1]), ([9, 1, 1, 9], [0, 1, 0, 0])]
)
def test_best_path_is_the_cheapest_segmentation(costs, expected):
    starts, ends = np.array([0, 0, 1, 2]), np.array([2, 3, 3, 4])
    flags = np.empty(4, int)
    mark_best_path(starts, ends, np.array(costs, np.float32), 5.0, 4, np.empty(5), flags)
    assert flags.tolist() == expected
