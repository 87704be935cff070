"""Training fits the threshold to the dev set, unless the user has set it."""

from statistics import median

import pytest
import spacy

import spacy_cn_lattice as cn
from spacy_cn_lattice.recipes import curve, train
from spacy_cn_lattice.recipes.threshold import can_fit, fit_threshold
from spacy_cn_lattice.recipes.train import Recipe

NER = "cn_lattice_ner"
HASTY = {"training.max_steps": 1}
pytestmark = pytest.mark.filterwarnings("ignore:The data is too small")


@pytest.fixture(scope="module")
def dev(sample):
    """It marks only what a model is surest of after one step, so a threshold is certain to pay."""
    with pytest.warns(UserWarning, match="no score"):
        ner = cn.train(sample["train"][:40], dev=[], overrides=HASTY).get_pipe(NER)
    texts = [record.text for record in sample["dev"]]
    found = list(ner.find_mentions(texts))
    cut = median(m.score for mentions in found for m in mentions)
    sure = ([m.mention for m in mentions if m.score > cut] for mentions in found)
    return list(zip(texts, sure, strict=True))


@pytest.fixture(scope="module")
def hasty(sample, dev, tmp_path_factory):
    folder = tmp_path_factory.mktemp("hasty")
    cn.train(sample["train"][:40], dev=dev, overrides=HASTY, output=folder)
    return spacy.load(folder / "model-best")


def test_the_saved_threshold_is_half_of_f1_and_raises_it(hasty, dev, monkeypatch):
    ner = hasty.get_pipe(NER)
    threshold, fitted = ner.threshold, cn.evaluate(hasty, dev).metrics()["ents_f"]
    assert hasty.meta["performance"]["ents_f"] == pytest.approx(fitted)
    monkeypatch.setattr(ner, "threshold", 0.0)
    plain = cn.evaluate(hasty, dev).metrics()["ents_f"]
    assert fitted > plain and threshold == round(plain / 2, 2)


def test_going_on_from_it_forgets_a_fitted_threshold_but_not_the_users(hasty, monkeypatch):
    assert Recipe(base=hasty).config["components"][NER]["threshold"] == 0
    monkeypatch.setitem(hasty.meta, "fitted_threshold", 0.99)
    assert Recipe(base=hasty).config["components"][NER]["threshold"] > 0


def test_a_threshold_that_is_given_stays(hasty):
    assert not can_fit(hasty)
    assert Recipe(overrides={"components": {NER: {"threshold": 0.0}}}).sets_threshold
    assert not Recipe(overrides=HASTY).sets_threshold


def test_a_threshold_that_gains_nothing_is_left_at_zero(nlp):
    text = "库尔勒香梨产自新疆。"
    spans = [(ent.start_char, ent.end_char, ent.label_) for ent in nlp(text).ents]
    fit_threshold(nlp, [cn.make_example(nlp, text, spans)])
    assert nlp.get_pipe(NER).threshold == nlp.meta["fitted_threshold"] == 0


def test_the_curve_scores_models_whose_threshold_is_fitted(sample, monkeypatch):
    fitted = []
    monkeypatch.setattr(train, "fit_threshold", lambda nlp, _: fitted.append(nlp))
    monkeypatch.setattr(curve, "SHARES", (1.0,))
    monkeypatch.setattr(curve, "hold_out", lambda given: (given, sample["dev"]))
    curve.measure_curve(sample["train"][:40], Recipe(overrides=HASTY), 2)
    assert len(fitted) == 2
