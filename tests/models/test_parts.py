"""What is particular to single models."""

import math
import multiprocessing
from itertools import pairwise

import numpy as np
import pycrfsuite
import pytest

from spacy_cn_lattice import make_example
from spacy_cn_lattice.errors import InputError
from spacy_cn_lattice.inference.batch import join_texts
from spacy_cn_lattice.layers.classic import bridge, fitted, sentence
from spacy_cn_lattice.layers.settings import Setting
from spacy_cn_lattice.lexicon.lattice import build_lattice
from spacy_cn_lattice.lexicon.table import Lexicon

MODEL = "components.cn_lattice_ner.model"
DATA = [
    ("南京市长江大桥", [(0, 3, "LOC"), (3, 7, "LOC")]),
    ("林知远，在南京市", [(0, 3, "PER"), (5, 8, "LOC")]),
    ("今天天气很好", []),
]


def list_entities(doc):
    return [(ent.start_char, ent.end_char, ent.label_) for ent in doc.ents]


@pytest.mark.parametrize(
    ("name", "part", "architecture"),
    [
        ("lattice_lstm_cnn", "encoder.first", "LSTM"),
        ("lattice_lstm_cnn", "encoder.first", "BiLSTM"),
        ("word_char_lstm", "head", "SoftmaxHead"),
        ("lattice_lstm_cnn", "features.profiles", "SentenceAutoencoder"),
    ],
)
def test_one_override_gives_a_variant(fit, name, part, architecture):
    key, value = f"{MODEL}.{part}.@architectures", f"spacy-cn-lattice.{architecture}.v1"
    if part == "features.profiles":
        key, value = f"{MODEL}.{part}", {"@architectures": value}
    nlp = fit(name, DATA, overrides={key: value}, lexicon=[])
    assert [(text, list_entities(nlp(text))) for text, _ in DATA] == DATA


@pytest.mark.parametrize("name", ["crf", "hmm", "stack_lstm"])
def test_texts_with_unknown_spans_are_skipped_and_counted(fit, name):
    nlp = fit(name, DATA, n_steps=0)
    examples = [make_example(nlp, *item) for item in DATA]
    partial = make_example(nlp, "他去了上海", [], unknown=[(3, 5)])
    with pytest.warns(UserWarning, match="skips 1 of 4 texts"):
        nlp.initialize(lambda: [*examples, partial])
    with pytest.raises(InputError, match="fully labelled"):
        nlp.initialize(lambda: [partial])


def test_a_missing_extra_gives_the_install_command(fit, monkeypatch):
    monkeypatch.setattr(bridge, "torch", None)
    monkeypatch.setattr(fitted, "find_spec", lambda name: None)
    for name, extra in (("bilstm_crf", "torch"), ("crf", "crf")):
        with pytest.raises(InputError, match=rf"pip install 'spacy-cn-lattice\[{extra}\]'"):
            fit(name, DATA)


def test_the_hmms_score_is_its_posterior(fit):
    data = [("梨", [(0, 1, "X")])] * 3 + [("梨", []), ("甜", []), ("甜", [])]
    nlp = fit("hmm", data, n_steps=0, overrides={f"{MODEL}.smoothing": 1.0})
    # Of five tags, S and O each start 3 + 1 times. 梨 is (3 + 1) / 5 of S, and (1 + 1) / 5 of O.
    assert [ent._.score for ent in nlp("梨").ents] == [pytest.approx(4 / (4 + 2))]
    nlp.get_pipe("cn_lattice_ner").candidates_key = "all"
    assert list(nlp("桃").spans["all"].attrs["scores"]) == [pytest.approx(0.5)]


def test_the_feature_crf_tags_as_crfsuite_does(fit, sample, tmp_path):
    def get_features(text):
        triples = zip(f"^{text}", text, f"{text[1:]}$", strict=False)
        return [["bias", f"c{c}", f"p{p}", f"n{n}", f"l{p}{c}", f"r{c}{n}"] for p, c, n in triples]

    def get_tags(text, mentions):
        tags = ["O"] * len(text)
        for start, end, label in mentions:
            positions = "S" if end - start == 1 else f"B{'M' * (end - start - 2)}E"
            tags[start:end] = [position + label for position in positions]
        return tags

    trainer = pycrfsuite.Trainer(params={"c1": 0.1, "c2": 0.1, "max_iterations": 100}, verbose=0)
    for record in sample["train"]:
        trainer.append(get_features(record.text), get_tags(record.text, record.mentions))
    trainer.train(str(tmp_path / "model"))
    tagger = pycrfsuite.Tagger()
    tagger.open(str(tmp_path / "model"))
    nlp = fit("crf", [(record.text, record.mentions) for record in sample["train"]], n_steps=0)
    texts = [record.text for record in sample["dev"]]
    same = [get_tags(t, list_entities(nlp(t))) == tagger.tag(get_features(t)) for t in texts]
    # Ours also folds digits, and takes no illegal path.
    assert np.mean(same) > 0.9


def test_the_stack_lstm_searches_with_the_probabilities_it_trains_on(fit):
    data = [("南京市梨长江", [(0, 3, "LOC"), (3, 4, "FRUIT"), (4, 6, "LOC")])]
    nlp = fit("stack_lstm", data, n_steps=8)
    for node in nlp.get_pipe("cn_lattice_ner").model.walk():
        if "id_dropout" in node.attrs:
            node.attrs["id_dropout"] = Setting(0.0)
    doc = nlp(data[0][0])
    assert list_entities(doc) == data[0][1]
    loss = nlp.update([make_example(nlp, *data[0])], sgd=False)["cn_lattice_ner"]
    assert -sum(math.log(ent._.score) for ent in doc.ents) == pytest.approx(loss, abs=1e-4)


def test_the_sentence_vector_sums_circular_convolutions():
    table = np.random.default_rng(0).normal(size=(7, 5))
    text = join_texts(["上海", "海上市"])
    lattice = build_lattice(Lexicon(), text.codes, text.offsets)
    for chars, found in zip(
        ("上海", "海上市"), sentence.convolve_sentences(table, lattice), strict=True
    ):
        rows = [table[ord(char) % 7] for char in f"{chars}\0"]
        expected = np.zeros(5)
        for first, second in pairwise(rows):
            for i, j in np.ndindex(5, 5):
                expected[(i + j) % 5] += first[i] * second[::-1][j]
        assert found == pytest.approx(expected / np.sqrt(np.mean(expected**2)), abs=1e-5)


def test_each_autoencoder_layer_learns_to_reconstruct(fit, sample, monkeypatch):
    pretrain, histories = sentence.pretrain_layer, []

    def record(*arguments):
        W, b, losses = pretrain(*arguments)
        histories.append(losses)
        return W, b, losses

    monkeypatch.setattr(sentence, "pretrain_layer", record)
    unlabelled = [(record.text, []) for record in sample["train"]]
    fit("sentence_autoencoder", unlabelled, n_steps=0, labels=["LOC"])
    assert len(histories) == 2
    for losses in histories:
        assert np.mean(losses[-50:]) < 0.6 * np.mean(losses[:5])


def test_a_torch_model_tags_in_forked_processes(fit, monkeypatch):
    nlp = fit("bilstm_crf", DATA)
    monkeypatch.setattr("spacy.language.mp", multiprocessing.get_context("fork"))
    docs = nlp.pipe([text for text, _ in DATA], n_process=2, batch_size=1)
    assert [(doc.text, list_entities(doc)) for doc in docs] == DATA


def test_torch_parts_run_on_the_chosen_device(fit, monkeypatch):
    nlp = fit("bilstm_crf", DATA, n_steps=0)
    monkeypatch.setattr(bridge, "get_torch_default_device", lambda: "meta")
    # That device computes shapes only, so the work fails where its result is fetched.
    with pytest.raises(NotImplementedError, match="copy out of meta"):
        nlp("南京")
