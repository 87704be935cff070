import random

import pytest
import spacy
from spacy.tokens import Doc, Span
from spacy.training import Example
from spacy.util import fix_random_seed, minibatch

from spacy_cn_lattice import __version__, make_example
from spacy_cn_lattice.errors import GoldWarning, InputError

DATA = [
    ("南京市长江大桥", [(0, 3, "LOC"), (3, 7, "LOC")]),
    ("𠮷田买了A  股😀", [(0, 2, "PER"), (4, 8, "ASSET")]),
    ("今天天气很好", []),
    ("梨", [(0, 1, "ASSET")]),
]


def get_entities(doc):
    return [(ent.start_char, ent.end_char, ent.label_) for ent in doc.ents]


@pytest.fixture
def blank():
    fix_random_seed(0)
    nlp = spacy.blank("zh")
    nlp.add_pipe("cn_lattice_ner")
    return nlp


def fit(nlp, examples, optimizer=None, n_steps=100):
    optimizer = optimizer or nlp.initialize(lambda: examples)
    return [nlp.update(examples, sgd=optimizer)["cn_lattice_ner"] for _ in range(n_steps)]


def test_overfits_and_predicts_the_same_after_saving(blank, tmp_path, describe):
    examples = [make_example(blank, *item) for item in DATA]
    losses = fit(blank, examples)
    assert losses[-1] < losses[0] / 5
    assert [(text, get_entities(blank(text))) for text, _ in DATA] == DATA
    assert blank.evaluate(examples)["ents_f"] == 1.0
    blank.to_disk(tmp_path)
    from_bytes = spacy.util.load_model_from_config(blank.config).from_bytes(blank.to_bytes())
    for loaded in (spacy.load(tmp_path), from_bytes):
        assert loaded.get_pipe("cn_lattice_ner").labels == ("ASSET", "LOC", "PER")
        for text, _ in DATA:
            assert describe(loaded(text)) == describe(blank(text))
    assert blank.meta["requirements"] == [f"spacy-cn-lattice>={__version__}"]


def test_the_factorys_default_is_the_default_config(repo, blank):
    config = spacy.util.load_config(repo / "configs" / "default.cfg")
    assert config["components"]["cn_lattice_ner"] == blank.get_pipe_config("cn_lattice_ner")


@pytest.mark.parametrize(
    "model",
    [
        {"features": {"words": None, "profiles": None, "hints": None}},
        {"features": {"bigrams": None, "words": {"pooling": "mean"}}},
        {"head": {"@architectures": "spacy-cn-lattice.SoftmaxHead.v1"}},
    ],
)
def test_parts_can_be_swapped_or_left_out(model, tmp_path):
    fix_random_seed(0)
    nlp = spacy.blank("zh")
    nlp.add_pipe("cn_lattice_ner", config={"model": model})
    fit(nlp, [make_example(nlp, *item) for item in DATA])
    nlp.to_disk(tmp_path)
    assert get_entities(spacy.load(tmp_path)(DATA[0][0])) == DATA[0][1]


def test_learns_with_labels_but_no_examples_at_initialization(blank):
    for label in ("ASSET", "LOC", "PER"):
        blank.get_pipe("cn_lattice_ner").add_label(label)
    fit(blank, [make_example(blank, *item) for item in DATA], blank.initialize())
    assert get_entities(blank(DATA[0][0])) == DATA[0][1]


def test_label_data_initializes_another_component(trained, blank):
    data = trained.get_pipe("cn_lattice_ner").label_data
    ner = blank.get_pipe("cn_lattice_ner")
    ner.initialize(lambda: [], labels=data, lexicon=[])
    assert ner.labels == ("LOC", "ORG", "PRODUCT")


@pytest.mark.parametrize("get_examples", [None, list])
def test_no_examples_and_no_labels_says_what_to_do(blank, get_examples):
    with pytest.raises(ValueError, match=r"make_example.*add_label"):
        blank.initialize(get_examples)


@pytest.mark.parametrize(
    "use",
    [
        lambda nlp: nlp("南京"),
        lambda nlp: nlp.update([make_example(nlp, *DATA[0])]),
        lambda nlp: nlp.get_pipe("cn_lattice_ner").add_words(["南京"]),
        lambda nlp: nlp.get_pipe("cn_lattice_ner").match_words("南京"),
    ],
)
def test_use_before_initialization_says_what_to_do(blank, tmp_path, use):
    blank.to_disk(tmp_path)
    for nlp in (blank, spacy.load(tmp_path)):
        with pytest.raises(ValueError, match=r"nlp\.initialize"):
            use(nlp)


def test_learns_from_word_tokens(blank):
    words = ["南京市", "长江", "大桥", "很", "长"]
    reference = Doc(blank.vocab, words, [False] * 5, ents=["B-LOC", "B-LOC", "I-LOC", "O", "O"])
    fit(blank, [Example(blank.make_doc(reference.text), reference)])
    assert get_entities(blank(reference.text)) == DATA[0][1]


def test_learns_gold_that_cuts_the_pipelines_own_tokens(blank):
    reference = make_example(blank, *DATA[0]).reference
    fit(blank, [Example(Doc(blank.vocab, ["南京", "市长", "江大桥"], [False] * 3), reference)])
    assert get_entities(blank(DATA[0][0])) == DATA[0][1]


def test_unknown_characters_are_not_taught_as_outside(blank):
    text, entities = DATA[0]
    partial = make_example(blank, text, entities[:1], unknown=[(3, 7)])
    fit(blank, [partial] * 5 + [make_example(blank, text, entities)])
    assert get_entities(blank(text)) == entities
    unannotated = Example(blank.make_doc(text), blank.make_doc(text))
    assert blank.update([unannotated], sgd=False)["cn_lattice_ner"] == 0


def test_empty_batches_and_texts_have_no_loss(nlp):
    ner = nlp.get_pipe("cn_lattice_ner")
    for batch in ([], [make_example(nlp, "", [])], [make_example(nlp, " \n", [])]):
        assert ner.update(batch) == {"cn_lattice_ner": 0}


@pytest.mark.parametrize("text", ["库尔勒\n香梨", "\u200b香梨", "香梨\t"])
def test_gold_that_cannot_be_learnt_is_reported(nlp, text):
    reference = nlp.make_doc(text)
    reference.ents = [Span(reference, 0, len(reference), "PRODUCT")]
    with pytest.warns(GoldWarning, match="PRODUCT entity .*香梨"):
        nlp.update([Example(nlp.make_doc(text), reference)])


def test_gold_in_another_span_group_only_is_reported(blank):
    reference = blank.make_doc("南京")
    reference.spans["mine"] = [Span(reference, 0, 2, "LOC")]
    examples = [Example(blank.make_doc("南京"), reference), make_example(blank, *DATA[0])]
    with pytest.warns(GoldWarning, match="span groups"):
        blank.initialize(lambda: examples)


def test_gold_with_an_unknown_label_is_an_error(nlp):
    with pytest.raises(InputError, match=r"'PER'.*LOC, ORG, PRODUCT.*add_label"):
        nlp.update([make_example(nlp, "林知远", [(0, 3, "PER")])])


def test_learns_from_one_long_doc(blank):
    entities = [
        (7 * i + start, 7 * i + end, "LOC") for i in range(700) for start, end, _ in DATA[0][1]
    ]
    example = make_example(blank, DATA[0][0] * 700, entities)
    fit(blank, [example], n_steps=25)
    assert get_entities(blank(example.text)) == entities


def test_a_new_label_is_learnt_and_the_old_ones_stay(nlp, sample):
    fix_random_seed(0)
    old, dev = (
        [make_example(nlp, r.text, r.mentions) for r in records]
        for records in (sample["train"], sample["dev"] + sample["test"])
    )
    optimizer = nlp.resume_training()
    nlp.update(old[:16], sgd=optimizer)
    before = nlp.evaluate(dev)
    assert nlp.get_pipe("cn_lattice_ner").add_label("PER") == 1
    assert nlp.evaluate(dev)["ents_per_type"] == before["ents_per_type"]

    names = ["林知远", "王小梅", "赵立群", "陈书瑶", "李文博", "周静宜"]
    frames = ["{}今年种了十亩地。", "记者采访了{}。", "据{}介绍，收成不错。"]
    new = [
        make_example(nlp, frame.format(name), [(frame.index("{"), frame.index("{") + 3, "PER")])
        for name in names
        for frame in frames
    ]
    mixed = old + new * 3
    for rate in (1e-3, 1e-3, 5e-4, 2e-4, 1e-4):
        optimizer.learn_rate = rate
        random.shuffle(mixed)
        for batch in minibatch(mixed, 16):
            nlp.update(batch, sgd=optimizer, drop=0.2)
    assert get_entities(nlp("记者采访了王小梅。")) == [(5, 8, "PER")]
    # On 378 entities any training moves F1 by about 1. benchmarks/features.py measures finer.
    assert nlp.evaluate(dev)["ents_f"] >= before["ents_f"] - 0.025


def test_names_seen_in_training_are_not_left_as_added_words(nlp):
    nlp.update([make_example(nlp, "青禾脆梨", [(0, 4, "PRODUCT")])])
    assert (0, 4, "青禾脆梨") not in nlp.get_pipe("cn_lattice_ner").match_words("青禾脆梨")
