import numpy as np
import pytest
from spacy.tokens import Doc
from spacy.training import Example

from spacy_cn_lattice import make_example
from spacy_cn_lattice.corpus.examples import make_gold_doc
from spacy_cn_lattice.errors import InputError
from spacy_cn_lattice.pipeline.scorer import score_mentions


def test_scorer_counts_exact_character_offsets(trained):
    vocab = trained.vocab
    reference = Doc(vocab, ["北京大学", "在", "北京"], [False] * 3, ents=["B-ORG", "O", "B-LOC"])
    predicted = make_gold_doc(vocab, reference.text, [(0, 2, "ORG"), (5, 7, "LOC")])
    scores = score_mentions([Example(predicted, reference)])
    assert (scores["ents_p"], scores["ents_r"], scores["ents_f"]) == (0.5, 0.5, 0.5)
    assert {label: s["f"] for label, s in scores["ents_per_type"].items()} == {"LOC": 1, "ORG": 0}


def test_scorer_skips_only_predictions_wholly_in_an_unknown_range(trained):
    text = "一二三四五六七八"
    reference = make_gold_doc(trained.vocab, text, [(6, 8, "A")], unknown=[(0, 4)])
    predicted = make_gold_doc(trained.vocab, text, [(0, 2, "A"), (3, 5, "A"), (6, 8, "A")])
    scores = score_mentions([Example(predicted, reference)])
    assert (scores["ents_p"], scores["ents_r"]) == (0.5, 1.0)


def test_scorer_allows_for_a_reference_with_spaces_between_its_words(trained):
    reference = Doc(trained.vocab, ["我", "爱", "北京"], ents=["O", "O", "B-LOC"])
    predicted = make_gold_doc(trained.vocab, "我爱北京", [(2, 4, "LOC")])
    assert score_mentions([Example(predicted, reference)])["ents_f"] == 1.0


@pytest.mark.parametrize(
    ("entities", "message"),
    [
        ([(0, 9, "LOC")], "not a range"),
        ([(0, 3, "LOC")], "whitespace"),
        ([(0, 2, "")], "needs a label"),
    ],
)
def test_make_example_explains_bad_offsets(trained, entities, message):
    with pytest.raises(InputError, match=message):
        make_example(trained, "南京 市", entities)


def test_threshold_drops_exactly_the_mentions_below_it(trained, load, texts, describe):
    everything = [describe(doc) for doc in trained.pipe(texts)]
    threshold = float(np.median([m[3] for mentions in everything for m in mentions]))
    kept = [describe(doc) for doc in load(threshold=threshold).pipe(texts)]
    assert kept == [[m for m in mentions if m[3] >= threshold] for mentions in everything]
    assert kept != everything


def test_calibration_corrects_scores_and_changes_no_entity(nlp, sample, describe):
    ner = nlp.get_pipe("cn_lattice_ner")
    for name in ("W", "b", "transitions"):
        ner.model.get_ref("head").get_param(name)[:] *= 2
    records = sample["test"]

    def measure():
        docs = [describe(nlp(record.text)) for record in records]
        errors = [
            m[3] - (m[:3] in record.mentions)
            for record, doc in zip(records, docs, strict=True)
            for m in doc
        ]
        return [[m[:3] for m in doc] for doc in docs], np.square(errors).mean()

    entities, error = measure()
    assert ner.calibrate([make_example(nlp, r.text, r.mentions) for r in sample["dev"]]) > 1.5
    ner.from_bytes(ner.to_bytes())
    calibrated_entities, calibrated_error = measure()
    assert calibrated_entities == entities
    assert calibrated_error < error


def test_calibration_needs_enough_mentions(nlp):
    assert nlp.get_pipe("cn_lattice_ner").calibrate([make_example(nlp, "库尔勒香梨", [])]) == 1.0


def test_a_mistake_that_the_model_is_sure_of_lowers_every_score(nlp, sample):
    """Every fourth text has lost its labels, which no temperature can foresee."""
    ner, texts = nlp.get_pipe("cn_lattice_ner"), [record.text for record in sample["train"]]
    found = [[m.mention for m in mentions] for mentions in ner.find_mentions(texts)]
    ner.calibrate([make_example(nlp, t, found[i] if i % 4 else []) for i, t in enumerate(texts)])
    scores = [m.score for mentions in ner.find_mentions(texts) for m in mentions]
    assert max(scores) < 0.85
    assert np.mean(scores) == pytest.approx(0.75, abs=0.05)
