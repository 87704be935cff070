"""Starting from a pretrained encoder."""

import gzip

import numpy as np
import pytest
import spacy
import srsly
from spacy.util import fix_random_seed
from thinc.api import Adam

from spacy_cn_lattice import make_example
from spacy_cn_lattice.errors import InputError
from spacy_cn_lattice.inference.batch import join_texts
from spacy_cn_lattice.layers.pretrained import encoder as encoders
from spacy_cn_lattice.layers.pretrained.graft import is_pretrained
from spacy_cn_lattice.layers.tagger import find_chars, get_lexicon
from spacy_cn_lattice.layers.types import ModelInput
from spacy_cn_lattice.lexicon.lattice import build_lattice
from spacy_cn_lattice.training.update import scale_rates

TEXT = "林知远去年在北京大学工作。"
DATA = [(TEXT, [(0, 3, "PER"), (6, 10, "ORG")]), ("库尔勒香梨产自新疆。", [(7, 9, "LOC")])]
TAGGER = {"@architectures": "spacy-cn-lattice.Tagger.v1"}


def start(model=None, *, like=None, **resources):
    fix_random_seed(0)
    nlp = like or spacy.blank("zh")
    if not like:
        nlp.add_pipe("cn_lattice_ner", config={"model": model or {}})
    examples = [make_example(nlp, *item) for item in DATA]
    nlp.get_pipe("cn_lattice_ner").initialize(lambda: examples, nlp=nlp, **resources)
    return nlp, examples


def get_chars(nlp):
    return find_chars(nlp.get_pipe("cn_lattice_ner").model)


def encode(chars, text=TEXT):
    batch = join_texts([text])
    return chars.predict(ModelInput(build_lattice(get_lexicon(chars), batch.codes, batch.offsets)))


@pytest.fixture(scope="module")
def small():
    return encoders.read_encoder("small")


def test_a_bare_component_starts_as_the_small_encoder(small):
    np.testing.assert_allclose(encode(get_chars(start()[0])), encode(small.chars), atol=1e-4)


@pytest.mark.slow
def test_accurate_starts_as_the_large_encoder(repo):
    config = spacy.util.load_config(repo / "configs" / "accurate.cfg")
    nlp = spacy.util.load_model_from_config(config, auto_fill=True)
    nlp.initialize(lambda: [make_example(nlp, *item) for item in DATA])
    expected = encode(encoders.read_encoder("large").chars)
    np.testing.assert_allclose(encode(get_chars(nlp)), expected, atol=1e-4)


@pytest.mark.slow
def test_a_users_list_and_vectors_keep_what_the_encoder_knows(small, tmp_path):
    """The list's tag and source shift the numbers of all the others."""
    (tmp_path / "words.txt").write_text("一个新词 5 aa\n", "utf-8")
    (tmp_path / "names.tsv").write_text("香梨\tPRODUCT\n", "utf-8")
    (tmp_path / "words.vec").write_text("香梨 1 0\n鸭梨 0 1\n", "utf-8")
    lexicon = [tmp_path / "words.txt", tmp_path / "names.tsv", "jieba", "pkuseg"]
    nlp, _ = start(lexicon=lexicon, vectors=tmp_path / "words.vec")
    assert (0, 4, "一个新词") in nlp.get_pipe("cn_lattice_ner").match_words("一个新词")
    np.testing.assert_allclose(encode(get_chars(nlp)), encode(small.chars), atol=0.02)


def test_a_lexicon_of_ones_own_keeps_the_vectors_of_the_words_it_shares(small, tmp_path):
    (tmp_path / "words.txt").write_text("北京大学\n一个新词\n", "utf-8")
    chars = get_chars(start(lexicon=tmp_path / "words.txt")[0])
    known = get_lexicon(small.chars).words.split("\n").index("北京大学")
    row = small.chars.layers[-2].attrs["fixed"].index[known]
    assert row >= 0
    assert chars.layers[-2].attrs["fixed"].index.tolist() == [-1, row, -1]


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        ({"encoder": {"width": 32}}, "width 32"),
        ({"encoder": {"dilations": [1, 2, 4, 1, 2, 8]}}, "dilations 8"),
        ({"encoder": {"context_after": []}}, "gated_average"),
        ({"features": {"words": {"pooling": "count"}}}, "pooling count"),
        ({"features": {"chars": {"keep_case": True}}}, "keep_case True"),
        ({"features": {"bigrams": None}}, "the model has nothing"),
    ],
)
def test_a_model_that_does_not_fit_trains_from_scratch_and_says_why(
    model, cause, small, monkeypatch
):
    monkeypatch.setattr(encoders, "read_encoder", lambda source: small)
    with pytest.warns(UserWarning, match="from scratch") as caught:
        nlp, _ = start(model, lexicon=[])
    assert cause in str(caught[0].message)
    assert not is_pretrained(get_chars(nlp))


def test_null_starts_from_nothing_even_after_an_encoder(recwarn):
    with pytest.warns(UserWarning, match="only 0% of the words"):
        nlp, _ = start(lexicon=[])
    assert is_pretrained(get_chars(nlp))
    assert not is_pretrained(get_chars(start(like=nlp, lexicon=[], pretrained=None)[0]))
    assert not recwarn.list


def test_the_released_architecture_is_completed_as_it_was_and_takes_no_encoder(repo):
    def describe(nlp):
        return [
            (n.name, n.maybe_get_dim("nO")) for n in nlp.get_pipe("cn_lattice_ner").model.walk()
        ]

    path = repo / "tests/data/projects/af17298/configs/default.cfg"
    config = spacy.util.load_config(path, {"components.cn_lattice_ner.model.encoder.width": 32})
    released = spacy.util.load_model_from_config(config, auto_fill=True)
    nlp, _ = start({**TAGGER, "encoder": {"width": 32}}, lexicon=[])
    assert describe(nlp) == describe(start(like=released, lexicon=[])[0])
    assert not is_pretrained(get_chars(nlp))
    with pytest.raises(InputError, match="PretrainedTagger"):
        start(TAGGER, pretrained="small")
    with pytest.raises(InputError, match="wdith"):
        start({**TAGGER, "encoder": {"wdith": 32}})


def test_a_step_changes_only_the_rows_that_it_reads():
    nlp, examples = start(lexicon=[])
    chars = get_chars(nlp).layers[1]
    before, keys = chars.attrs["fixed"].values.copy(), chars.attrs["keys"]
    optimizer = Adam(0.01)
    nlp.update(examples[:1], sgd=optimizer)
    first = chars.get_param("E").copy()
    nlp.update(examples[1:], sgd=optimizer)
    changed = {
        chr(key) for key in keys[np.flatnonzero((chars.get_param("E") != first).any(axis=1))]
    }
    assert len(changed) > 5 and changed <= set(DATA[1][0])
    assert not chars.get_grad("E").any()
    assert np.array_equal(chars.attrs["fixed"].values, before)


def test_the_encoder_learns_at_its_own_rate_also_after_loading():
    def measure(nlp, examples):
        model = nlp.get_pipe("cn_lattice_ner").model
        layers = [get_chars(nlp).layers[-1].layers[0], model.get_ref("head")]
        before = [layer.get_param("b").copy() for layer in layers]
        nlp.update(examples, sgd=Adam(0.01, L2=0.0))
        return [abs(k.get_param("b") - b).max() for k, b in zip(layers, before, strict=True)]

    nlp, examples = start({"encoder_rate": 0.1}, lexicon=[])
    loaded = spacy.util.load_model_from_config(nlp.config).from_bytes(nlp.to_bytes())
    assert measure(loaded, examples) == pytest.approx([0.001 * 75**0.5 / 130, 0.01], rel=0.02)
    nlp, examples = start({"encoder_rate": 0.1}, lexicon=[], pretrained=None)
    assert measure(nlp, examples) == pytest.approx([0.01, 0.01], rel=0.02)


@pytest.mark.parametrize(
    ("version", "n_chars", "n_entities", "expected"),
    [
        ("v2", 100, 25, (0.5, 0.5)),
        ("v2", 10, 1, (0.1, 0.05**0.5)),
        ("v2", 1000, 0, (0.5, 0.5)),
        ("v2", 1000, 400, (2.0, 1.0)),
        ("v1", 40, 400, (0.4, 1.0)),
        ("v1", 4000, 0, (1.0, 1.0)),
    ],
)
def test_a_step_with_more_to_teach_is_bolder(version, n_chars, n_entities, expected):
    config = spacy.blank("zh").get_factory_meta("cn_lattice_ner").default_config["model"] | {
        "@architectures": f"spacy-cn-lattice.PretrainedTagger.{version}",
        "encoder_rate": 2.0,
        **({"full_step": 100} if version == "v2" else {}),
    }
    model = spacy.registry.resolve({"model": config})["model"]
    assert scale_rates(model, n_chars, n_entities) == pytest.approx(expected)


@pytest.mark.parametrize("head", ["CRFHead", "NestedCRFHead"])
def test_labels_start_from_the_kinds_that_they_coincide_with(head):
    nlp, _ = start({"head": {"@architectures": f"spacy-cn-lattice.{head}.v1"}})
    found = [(ent.text, ent.label_) for ent in nlp("王建国从云南来到了清华大学。").ents]
    assert found == [("王建国", "PER"), ("云南", "LOC"), ("清华大学", "ORG")]


@pytest.mark.parametrize("encoder", ["BiLSTM", "LatticeLSTM"])
def test_a_classic_model_starts_from_the_tables_at_its_own_widths(encoder, small, tmp_path):
    """Characters are narrower than the encoder's, and the Lattice LSTM's words are wider."""

    def get_cosines(layer):
        rows = layer.attrs["fixed"].values[100:160].astype(float)
        return np.corrcoef(rows @ rows.T)

    (tmp_path / "words.txt").write_text("北京大学\n", "utf-8")
    part = {"@architectures": f"spacy-cn-lattice.{encoder}.v1"}
    model = {**TAGGER, "table_rate": 1.5, "encoder": part}
    nlp, examples = start(model, lexicon=tmp_path / "words.txt")
    tables = [layer for layer in get_chars(nlp).walk() if layer.attrs.get("fixed")]
    assert len(tables) == 3 + (encoder == "LatticeLSTM")
    ours, theirs = (chars.layers[1] for chars in (get_chars(nlp), small.chars))
    assert ours.attrs["fixed"].values.shape[1] == 64 and not ours.get_param("E").any()
    assert abs(get_cosines(ours) - get_cosines(theirs)).mean() < 0.05
    nlp.update(examples, sgd=Adam(0.01))
    assert ours.get_param("E").any()
    loaded = spacy.util.load_model_from_config(nlp.config).from_bytes(nlp.to_bytes())
    assert np.array_equal(encode(get_chars(loaded)), encode(get_chars(nlp)))
    assert not is_pretrained(get_chars(start(like=nlp, lexicon=[], pretrained=None)[0]))


def test_the_second_pass_teaches_agreement_and_not_the_gold(monkeypatch):
    """With hardly any noise the passes agree already, so the second adds nothing."""
    monkeypatch.setattr("spacy_cn_lattice.training.step._FLOOR", 0.0)
    nlp, examples = start(lexicon=[])
    ner, gradients = nlp.get_pipe("cn_lattice_ner"), []
    for ner.augmenter.adversarial_noise in (0.0, 1e-6, 0.2):
        fix_random_seed(0)
        ner.augmenter.reset()
        ner.update(examples)
        gradient = ner.model.get_ref("head").get_grad("W")
        gradients.append(gradient.copy())
        gradient[:] = 0
    np.testing.assert_allclose(gradients[1], gradients[0], atol=1e-3)
    assert abs(gradients[2] - gradients[0]).max() > 0.05


def test_a_trained_pipeline_needs_no_encoder(trained, trained_path, tmp_path, monkeypatch):
    monkeypatch.setattr(encoders, "WEIGHTS", tmp_path)
    with pytest.raises(InputError, match="small"):
        encoders.read_encoder("small")
    assert is_pretrained(get_chars(nlp := spacy.load(trained_path)))
    assert np.array_equal(encode(get_chars(nlp)), encode(get_chars(trained)))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "is not a file"),
        (b"", "damaged"),
        (b"words", "damaged"),
        (gzip.compress(srsly.msgpack_dumps({"format": 1}))[:-3], "damaged"),
        (gzip.compress(srsly.msgpack_dumps({"format": 99})), "Upgrade"),
    ],
    ids=["missing", "empty", "text", "cut", "newer"],
)
def test_a_bad_encoder_is_named_and_changes_nothing(content, message, nlp, tmp_path):
    if content is not None:
        (tmp_path / "mine.encoder").write_bytes(content)
    before = encode(get_chars(nlp))
    with pytest.raises(InputError, match=message) as error:
        start(like=nlp, pretrained=tmp_path / "mine.encoder")
    assert "mine.encoder" in str(error.value)
    assert np.array_equal(encode(get_chars(nlp)), before)


def test_the_tok2vec_starts_as_the_small_encoder_and_learns(small):
    nlp = spacy.blank("zh")
    model = {"@architectures": "spacy-cn-lattice.SoftLexiconTok2Vec.v2"}
    nlp.add_pipe("ner", config={"model": {"tok2vec": model}})
    examples = [make_example(nlp, *item) for item in DATA]
    optimizer = nlp.initialize(lambda: examples)
    (tok2vec,) = (n for n in nlp.get_pipe("ner").model.walk() if n.name == "softlexicon_tok2vec")
    # It does not read the typed names, and this text has none.
    (vectors,) = tok2vec.predict([nlp.make_doc(plain := "他去年在这里工作。")])
    np.testing.assert_allclose(vectors, encode(small.chars, plain), atol=1e-4)
    optimizer.learn_rate = 0.003
    for _ in range(60):
        nlp.update(examples, sgd=optimizer)
    assert [ent.text for ent in nlp(TEXT).ents] == ["林知远", "北京大学"]
    loaded = spacy.util.load_model_from_config(nlp.config).from_bytes(nlp.to_bytes())
    assert [ent.text for ent in loaded(TEXT).ents] == ["林知远", "北京大学"]


def test_the_shipped_weights_leave_the_wheel_under_70_mb():
    assert sum(path.stat().st_size for path in encoders.WEIGHTS.iterdir()) < 66_000_000


def test_an_encoder_that_is_asked_for_must_fit(small, monkeypatch):
    monkeypatch.setattr(encoders, "read_encoder", lambda source: small)
    for source in ("small", "mine.encoder"):
        with pytest.raises(InputError, match=r"does not fit.*width 32"):
            start({"encoder": {"width": 32}}, pretrained=source)


def test_a_small_file_cannot_unpack_to_a_huge_one(tmp_path):
    (path := tmp_path / "bomb.encoder").write_bytes(gzip.compress(bytes(2**20)) * 500)
    with pytest.raises(InputError, match="unpacks to over 16,777,216 bytes"):
        encoders.read_encoder(path)
