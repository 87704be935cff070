import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_cn_lattice.evaluation.evaluation import score
from spacy_cn_lattice.evaluation.scores import bin_scores, bootstrap, calibration_error
from spacy_cn_lattice.types import UNSCORED, Counts, Mention, Record, ScoredMention

TEXT = "林知远在南京市长江大桥见了青禾研究院的人"


def score_one(gold, predicted, *, unknown=(), scores=None, **options):
    record = Record(TEXT, [Mention(*mention) for mention in gold], unknown=list(unknown))
    pairs = zip(predicted, scores or [UNSCORED] * len(predicted), strict=True)
    return score(
        [record], [[ScoredMention(*mention, value) for mention, value in pairs]], **options
    )


@st.composite
def annotations(draw):
    """Mentions with no overlap in a text of 6 characters, so that matches are frequent."""
    cuts = [0, *sorted(draw(st.sets(st.integers(1, 5)))), 6]
    labels = [draw(st.sampled_from(["PER", "LOC", "ORG", None])) for _ in cuts[1:]]
    return [Mention(cuts[i], cuts[i + 1], label) for i, label in enumerate(labels) if label]


corpora = st.lists(st.tuples(annotations(), annotations()), min_size=1, max_size=8)


def score_pairs(pairs):
    records = [Record("一二三四五六", gold, []) for gold, _ in pairs]
    return score(
        records, [[ScoredMention(*m, UNSCORED) for m in predicted] for _, predicted in pairs]
    )


def to_bio(mentions):
    tags = ["O"] * 6
    for start, end, label in mentions:
        tags[start:end] = [f"B-{label}"] + [f"I-{label}"] * (end - start - 1)
    return tags


@given(corpora.filter(lambda pairs: any(gold for gold, _ in pairs)))
def test_agrees_with_seqeval_in_strict_mode(pairs):
    from seqeval.metrics import classification_report
    from seqeval.scheme import IOB2

    gold, predicted = ([to_bio(pair[side]) for pair in pairs] for side in (0, 1))
    report = classification_report(
        gold, predicted, mode="strict", scheme=IOB2, output_dict=True, zero_division=0
    )
    del report["weighted avg"]
    metrics = score_pairs(pairs).metrics()
    ours = metrics["ents_per_type"] | {
        "micro avg": {key: metrics[f"ents_{key}"] for key in "prf"},
        "macro avg": metrics["ents_macro"],
    }
    assert ours.keys() == report.keys()
    for name, row in report.items():
        expected = {"p": row["precision"], "r": row["recall"], "f": row["f1-score"]}
        assert ours[name] == pytest.approx(expected)


@given(corpora)
def test_the_confusion_matrix_accounts_for_every_mention(pairs):
    result = score_pairs(pairs)
    matrix = np.array(result.confusion())
    assert matrix.sum(axis=1)[:-2].tolist() == [c.gold for c in result.per_label.values()]
    assert matrix.sum(axis=0)[:-2].tolist() == [c.predicted for c in result.per_label.values()]
    assert matrix.trace() == result.micro.correct


@pytest.mark.parametrize(
    ("gold", "predicted", "kinds"),
    [
        ([(0, 3, "PER")], [(0, 3, "PER")], []),
        ([(0, 3, "PER")], [(0, 3, "LOC")], ["wrong_label"]),
        ([(0, 3, "PER")], [(0, 2, "PER")], ["wrong_boundary"]),
        ([(0, 3, "PER")], [(1, 4, "LOC")], ["wrong_boundary"]),
        ([(4, 11, "LOC")], [(4, 7, "LOC"), (7, 11, "LOC")], ["wrong_boundary"]),
        ([(4, 7, "LOC"), (7, 11, "LOC")], [(4, 11, "LOC")], ["wrong_boundary"]),
        ([(0, 3, "PER")], [], ["missed"]),
        ([], [(0, 3, "PER")], ["spurious"]),
        ([(4, 7, "LOC")], [(7, 11, "LOC")], ["missed", "spurious"]),
    ],
)
def test_kinds_of_mistake(gold, predicted, kinds):
    assert [mistake.kind for mistake in score_one(gold, predicted).mistakes] == kinds


def test_confusion_cells():
    gold = [(0, 3, "PER"), (4, 7, "LOC"), (7, 11, "LOC"), (13, 18, "PER")]
    predicted = [(0, 3, "LOC"), (4, 7, "LOC"), (7, 9, "PER"), (19, 20, "PER")]
    assert score_one(gold, predicted).metrics()["confusion"] == {
        "labels": ["LOC", "PER"],
        "matrix": [[1, 0, 1, 0], [1, 0, 0, 1], [0, 1, 0, 0], [0, 1, 0, 0]],
    }


def test_the_most_confident_mistakes_come_first():
    predicted = [(4, 7, "LOC"), (7, 11, "LOC"), (13, 18, "ORG")]
    result = score_one([(0, 3, "PER")], predicted, scores=[0.0, 0.9, 0.5])
    assert [mistake.score for mistake in result.mistakes] == [0.9, 0.5, 0.0, None]


@pytest.mark.parametrize(
    ("start", "end", "n_predicted"), [(4, 11, 0), (5, 7, 0), (3, 7, 1), (9, 12, 1), (0, 3, 1)]
)
def test_only_a_prediction_wholly_inside_an_unknown_range_is_ignored(start, end, n_predicted):
    result = score_one([], [(start, end, "LOC")], unknown=[(13, 18), (4, 11)])
    assert result.micro.predicted == len(result.mistakes) == n_predicted


def test_recall_on_seen_and_unseen_names():
    gold = [(0, 3, "PER"), (4, 7, "LOC"), (7, 11, "LOC")]
    metrics = score_one(gold, gold[:2], train_names={"南京市"}).metrics()
    assert metrics["ents_seen"] == {"r": 1.0, "gold": 1}
    assert metrics["ents_unseen"] == {"r": 0.5, "gold": 2}
    assert score_one(gold, gold, train_names=set()).metrics()["ents_seen"] == {"r": None, "gold": 0}
    assert score_one(gold, gold).metrics()["ents_seen"] is None


def test_calibration_error_weights_bins_by_count():
    outcomes = [(1.0, True), (0.9, True), (0.95, False), (0.25, False), (UNSCORED, True)]
    expected = (3 * (0.95 - 2 / 3) + 0.25) / 4
    assert calibration_error(bin_scores(outcomes)) == pytest.approx(expected)


def test_the_curve_keeps_scores_at_the_threshold_and_unscored_mentions():
    gold = [(0, 3, "PER"), (4, 7, "LOC")]
    curve = score_one(gold, [*gold, (7, 9, "LOC")], scores=[UNSCORED, 0.5, 0.2]).curve
    assert [curve[t] for t in (0, 0.21, 0.5, 0.51)] == [(2, 3, 2), (2, 2, 2), (2, 2, 2), (1, 1, 2)]


def test_the_bootstrap_is_seeded_and_as_wide_as_theory_says():
    per_text = [Counts(1, 1, 1)] * 800 + [Counts(0, 1, 1)] * 200
    half_width = 1.96 * (0.8 * 0.2 / 1000) ** 0.5
    assert bootstrap(per_text)["f"] == pytest.approx([0.8 - half_width, 0.8 + half_width], abs=3e-3)
    assert bootstrap(per_text) == bootstrap(per_text[::-1])


def test_one_text_with_nothing_in_it():
    metrics = json.loads(json.dumps(score_one([], []).metrics(), allow_nan=False))
    assert metrics["ents_f"] == metrics["ents_macro"]["f"] == 0
    assert metrics["ents_interval"] is metrics["ece"] is None


def test_overlapping_gold_is_scored_both_ways():
    record = Record(TEXT, [Mention(4, 11, "LOC")], [], [Mention(4, 7, "LOC")])
    metrics = score([record], [[ScoredMention(4, 11, "LOC", UNSCORED)]]).metrics()
    assert (metrics["ents_f"], metrics["ents_outermost"]["f"]) == (2 / 3, 1)
    assert [metrics[f"ents_{key}"] for key in "prf"] == [1, 0.5, 2 / 3]
    assert score_one([(4, 11, "LOC")], []).metrics()["ents_outermost"] is None
