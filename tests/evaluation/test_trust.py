"""A test set that is too small to trust is said to be."""

import pytest

from spacy_cn_lattice.evaluation.evaluation import score
from spacy_cn_lattice.reports.evaluation_tables import find_evaluation_warnings
from spacy_cn_lattice.reports.result import write_evaluation_page
from spacy_cn_lattice.types import Mention, Record, ScoredMention


def make_result(n_texts, n_right, n_each=1):
    gold = [Mention(i, i + 1, "LOC") for i in range(n_each)]
    right, wrong = ([ScoredMention(i, i + n, "LOC", 0.9) for i, _, _ in gold] for n in (1, 2))
    predictions = [right] * n_right + [wrong] * (n_texts - n_right)
    return score([Record("京" * (n_each + 1), gold, [])] * n_texts, predictions)


@pytest.mark.parametrize(
    ("sizes", "words"),
    [
        ((8, 5), "texts: 8, entities: 8): the true F1 may be anywhere from 25 to"),
        ((150, 75), "may be anywhere from 4"),
        ((60, 60), "a very different F1"),
        ((8, 8, 50), "a very different F1"),
        ((1, 1), "a very different F1"),
    ],
)
def test_few_texts_or_a_wide_interval_give_a_warning(sizes, words):
    (warning,) = find_evaluation_warnings(make_result(*sizes))
    assert "too small to trust" in warning and words in warning


@pytest.mark.parametrize("sizes", [(1000, 500), (150, 145)])
def test_enough_data_gives_none(sizes):
    assert find_evaluation_warnings(make_result(*sizes)) == []


def test_a_perfect_score_is_doubted():
    (warning,) = find_evaluation_warnings(make_result(150, 150))
    assert "own output" in warning


def test_the_page_shows_it(tmp_path):
    write_evaluation_page(tmp_path / "page.html", make_result(8, 5), model="m", data="d")
    assert "too small to trust" in (tmp_path / "page.html").read_text("utf-8")
