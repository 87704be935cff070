"""The engine against the model that it is derived from."""

import pickle

import numpy as np
import pytest
import spacy
from thinc.api import Adam, fix_random_seed

from spacy_cn_lattice import make_example
from spacy_cn_lattice.engine.chars import CharEngine
from spacy_cn_lattice.engine.model import Engine, has_engine
from spacy_cn_lattice.inference.batch import join_texts
from spacy_cn_lattice.layers.ops import get_weights, set_weights
from spacy_cn_lattice.layers.pretrained.encoder import read_encoder
from spacy_cn_lattice.layers.pretrained.guesses import Guesser
from spacy_cn_lattice.layers.tagger import get_lexicon
from spacy_cn_lattice.layers.types import ModelInput
from spacy_cn_lattice.lexicon.lattice import build_lattice

NER = "cn_lattice_ner"
TEXTS = [
    "库尔勒香梨产自新疆。",
    "A",
    "",
    "２０２６年的青禾脆梨\n龘😀 Abc 中华人民共和国国务院",
    "梨" * 300,
]
DATA = [
    ("库尔勒香梨产自新疆。Abc", [(7, 9, "LOC")]),
    ("青禾脆梨和香梨，产自新疆。", [(0, 4, "PRODUCT")]),
]


def read(ner, texts=TEXTS):
    batch = join_texts(texts)
    return ModelInput(build_lattice(get_lexicon(ner.model), batch.codes, batch.offsets, ner._edits))


def check_agreement(ner):
    ner.add_words(["青禾脆梨", "龘😀"], label="PRODUCT")
    ner.remove_words(["产自"])
    inputs = read(ner)
    plain, quick = ner.model.predict(inputs).scores, Engine(ner.model)(inputs).scores
    assert 0 < (plain - quick).std() < 0.02 * plain.std()


def test_the_pretrained_model(nlp):
    check_agreement(nlp.get_pipe(NER))


def start(tmp_path, **model):
    words = [
        "香梨 30 n",
        "新疆 90 ns",
        "产自 5",
        "梨 2",
        "梨梨",
        "中华人民共和国国务院 9999999 nt",
        "人民",
    ]
    (tmp_path / "words.txt").write_text("\n".join(words), "utf-8")
    (tmp_path / "words.vec").write_text("香梨 1 0 2\n新疆 0 1 1\n人民 3 1 0\n", "utf-8")
    nlp = spacy.blank("zh")
    model = {"@architectures": "spacy-cn-lattice.Tagger.v1", **model}
    ner = nlp.add_pipe(NER, config={"model": model})
    examples = [make_example(nlp, *item) for item in DATA]
    ner.initialize(lambda: examples, lexicon=tmp_path / "words.txt", vectors=tmp_path / "words.vec")
    for _ in range(5):
        ner.update(examples, sgd=Adam(0.01))
    return ner, examples


@pytest.mark.parametrize(
    "features",
    [
        {},
        {"chars": {"keep_case": True}, "bigrams": {"n_spare_rows": 7}, "words": {"width": 5}},
        {"chars": {"width": 10}, "words": {"n_spare_rows": 3, "pooling": "mean"}, "hints": None},
    ],
)
def test_models_from_scratch(features, tmp_path):
    check_agreement(start(tmp_path, features=features)[0])


def test_an_encoder_of_another_width_runs_in_float32(tmp_path):
    ner, _ = start(tmp_path, encoder={"width": 40})
    assert not has_engine(ner.model)
    assert ner._get_recognizer().run == ner.model.predict


def test_no_name_of_a_layer_matters():
    found = []
    for is_renamed in (False, True):
        fix_random_seed(0)
        nlp = spacy.blank("zh")
        ner = nlp.add_pipe(NER)
        examples = [make_example(nlp, *item) for item in DATA]
        ner.initialize(lambda examples=examples: examples, lexicon=[])
        for number, layer in enumerate(ner.model.walk() if is_renamed else ()):
            layer.name = f"layer_{number}"
        ner.update(examples, sgd=Adam(0.01))
        engine = ner._get_recognizer().run
        assert isinstance(engine, Engine)
        found.append(engine(read(ner)).scores)
    np.testing.assert_array_equal(*found)


def test_a_copy_of_the_model_has_an_engine_too(tmp_path):
    ner, _ = start(tmp_path)
    copy = ner.model.copy()
    assert has_engine(copy)
    np.testing.assert_array_equal(Engine(copy)(read(ner))[0], Engine(ner.model)(read(ner))[0])


def step_the_model_itself(ner, examples):
    ner.update(examples)
    list(ner.find_mentions(TEXTS))
    ner.model.finish_update(Adam(0.1))


def replace_a_matrix(ner, examples):
    set_weights(ner.model.layers[1], "W", -get_weights(ner.model.layers[1], "W"))


def replace_the_characters(ner, examples):
    chars = next(layer for layer in ner.model.walk() if layer.name == "char_embed")
    set_weights(chars, "E", -get_weights(chars, "E"))


def replace_the_transitions(ner, examples):
    head = ner.model.layers[1]
    set_weights(head, "transitions", -get_weights(head, "transitions"))


def load_another(ner, examples):
    saved = ner.to_bytes()
    ner.update(examples, sgd=Adam(0.1))
    list(ner.find_mentions(TEXTS))
    ner.from_bytes(saved)


@pytest.mark.parametrize(
    "change",
    [
        lambda ner, examples: ner.update(examples, sgd=Adam(0.1)),
        lambda ner, examples: ner.add_label("NEW"),
        lambda ner, examples: ner.initialize(lambda: examples[:1], lexicon=[]),
        step_the_model_itself,
        replace_a_matrix,
        replace_the_characters,
        replace_the_transitions,
        load_another,
    ],
)
def test_it_is_never_stale(change, tmp_path):
    ner, examples = start(tmp_path)
    engine = ner._get_recognizer().run
    assert ner._get_recognizer().run is engine
    engine(read(ner))
    change(ner, examples)
    found = ner._get_recognizer().run(read(ner))
    expected = Engine(ner.model)(read(ner))
    np.testing.assert_array_equal(found.scores, expected.scores)
    np.testing.assert_array_equal(found.transitions.moves, expected.transitions.moves)


def test_what_it_remembers_of_characters_changes_no_result(tmp_path, monkeypatch):
    ner, _ = start(tmp_path)
    texts = [
        "库尔勒香梨",
        "产自新疆。",
        "青禾脆梨和香梨",
        "".join(map(chr, range(0x4E00, 0x4E40))),
        "香梨",
    ]
    roomy = Engine(ner.model)
    monkeypatch.setattr("spacy_cn_lattice.engine.memo._SIZE", 12)
    forgetful = Engine(ner.model)
    roomy(read(ner, texts))
    for inputs in (read(ner, [text]) for text in texts):
        np.testing.assert_array_equal(forgetful(inputs).scores, roomy(inputs).scores)


def test_it_follows_averaged_weights_in_and_out(tmp_path):
    ner, examples = start(tmp_path)
    optimizer = Adam(0.05, use_averages=True)
    for _ in range(3):
        ner.update(examples, sgd=optimizer)

    def run():
        return ner._get_recognizer().run(read(ner)).scores.tolist()

    before = run()
    with ner.model.use_params(optimizer.averages):
        assert before != run() == Engine(ner.model)(read(ner)).scores.tolist()
    assert run() == before


def test_the_setting_turns_it_off_and_few_entities_change(trained_path, sample):
    texts = [record.text for record in sample["dev"]]
    plain, quick = (
        spacy.load(trained_path, config={f"components.{NER}.int8": value}).get_pipe(NER)
        for value in (False, None)
    )
    assert plain._get_recognizer().run is None
    a, b = (
        {(i, m.mention): m.score for i, found in enumerate(n.find_mentions(texts)) for m in found}
        for n in (plain, quick)
    )
    assert len(a.keys() ^ b.keys()) <= 0.02 * len(a)
    assert 0 < np.mean([abs(a[key] - b[key]) for key in a.keys() & b.keys()]) < 0.01


def test_a_pipeline_of_format_1_stays_in_float32_until_it_is_told_otherwise(repo, tmp_path):
    spacy.load(repo / "tests/data/pipelines/af17298/default").to_disk(tmp_path)
    ner = spacy.load(tmp_path).get_pipe(NER)
    assert ner._get_recognizer().run is None
    ner.int8 = True
    assert ner._get_recognizer().run is not None


def test_a_pickle_leaves_out_the_weights_that_were_packed_for_this_cpu(tmp_path):
    ner, _ = start(tmp_path)
    expected = list(ner.find_mentions(TEXTS))
    copy = pickle.loads(pickle.dumps(ner))
    assert copy._engine._engine is None
    assert list(copy.find_mentions(TEXTS)) == expected


def test_it_runs_a_pretrained_encoder_and_its_heads():
    encoder, batch = read_encoder("small"), join_texts(TEXTS[:-1])
    guessers = Guesser(encoder), Guesser(encoder, CharEngine)
    plain, quick = (guess(batch.codes, batch.offsets) for guess in guessers)
    assert plain.starts[7] > 0.9 > 0.1 > plain.ends[7] and plain.ends[8] > 0.9  # 新疆
    np.testing.assert_allclose(quick.kinds.sum(axis=1), 1, atol=1e-5)
    assert 0 < (plain.states - quick.states).std() < 0.1 * plain.states.std()
    for ours, theirs in zip(plain[1:], quick[1:], strict=True):
        np.testing.assert_allclose(ours, theirs, atol=0.1)
