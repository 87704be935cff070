"""The transformer's alignment, windows and learning rate, and its listeners."""

import numpy as np
import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st
from spacy.tokens import Doc

from spacy_cn_lattice import make_example
from spacy_cn_lattice.errors import InputError
from spacy_cn_lattice.layers.features.bert.wordpieces import cut_windows

DATA = [
    ("2015年，“ABC”香梨产自新疆。", [(7, 10, "ORG"), (11, 13, "PRODUCT"), (15, 17, "LOC")]),
    ("", []),
    ("𠮷  说\n河北的鸭梨", [(5, 7, "LOC"), (8, 10, "PRODUCT")]),
]
SCALE = "components.transformer.model.learn_rate_scale"


def train(nlp, n_steps, rate=0.01):
    examples = [make_example(nlp, *item) for item in DATA]
    optimizer = nlp.initialize(lambda: examples)
    optimizer.learn_rate = rate
    for _ in range(n_steps):
        nlp.update(examples, sgd=optimizer)
    return nlp


def list_entities(doc):
    return [(ent.start_char, ent.end_char, ent.label_) for ent in doc.ents]


def list_pieces(doc):
    data = doc._.trf_data
    return np.ravel(data.wordpieces.strings)[data.model_output["char_rows"]].tolist()


@given(st.integers(1, 300), st.integers(8, 60))
def test_windows_give_each_character_its_place_and_a_margin(length, size):
    ids, rows = cut_windows(np.arange(length), size, -1, -2)
    assert ids.flat[rows].tolist() == list(range(length))
    assert ids.shape[1] <= size + 2
    for char, row in enumerate(rows):
        window = ids[row // ids.shape[1]]
        assert (window[0], window[-1]) == (-1, -2)
        assert window[1] <= max(0, char - size // 8)
        assert window[-2] >= min(length - 1, char + size // 8)


def test_every_character_gets_a_wordpiece_whatever_the_tokens(build):
    nlp = train(build(), 0)
    words, spaces = ["2015", "“AＢ”", "\n", "𠮷香梨"], [True, False, False, False]
    doc = nlp(Doc(nlp.vocab, words, spaces))
    pieces = [*"2015", "[unused1]", *'"ab"', "[unused1]", "[UNK]", "香", "梨"]
    assert list_pieces(doc) == list_pieces(nlp(doc.text)) == pieces
    align, strings = doc._.trf_data.align, np.ravel(doc._.trf_data.wordpieces.strings)
    by_token = ["".join(strings[align[i].data.ravel()]) for i in range(len(doc))]
    assert by_token == ["2015", '"ab"', "[unused1]", "[UNK]香梨"]


def test_text_past_the_models_limit_is_read_in_windows(build):
    text = "新疆的香梨。" * 100
    doc = train(build(), 0)(text)
    assert list_pieces(doc) == list(text)
    assert doc._.trf_data.tensors[0].shape[1:] == (64, 32)


@pytest.mark.parametrize(
    "overrides",
    [
        {},
        {"components.cn_lattice_ner.model.encoder.@architectures": "spacy-cn-lattice.BiLSTM.v1"},
        {"components.transformer.model.bfloat16": True, "components.transformer.model.window": 8},
    ],
)
def test_it_overfits_with_right_offsets(build, overrides):
    nlp = train(build(overrides=overrides), 60)
    assert [list_entities(doc) for doc in nlp.pipe(t for t, _ in DATA)] == [e for _, e in DATA]


def test_bert_has_its_own_learning_rate(build):
    def get_weights(n_steps):
        nlp = train(build(overrides={SCALE: 0.05}), n_steps)
        bert = nlp.get_pipe("transformer").model.layers[0].transformer
        ours = nlp.get_pipe("cn_lattice_ner").model.get_ref("chars").get_param("W")
        return bert.encoder.layer[0].output.dense.weight.detach().numpy(), ours

    # Adam's first step moves a weight by the rate. A transformer takes it one update later.
    (bert, ours), (_, new_ours), (new_bert, _) = map(get_weights, range(3))
    steps = [np.abs(new_bert - bert).max(), np.abs(new_ours - ours).max()]
    assert steps == pytest.approx([0.0005, 0.01], rel=0.05)


def test_frozen_layers_stay_as_they_are(build, make_bert):
    def get_weights(n_steps):
        nlp = train(build(overrides={"paths.bert": str(folder)}), n_steps)
        bert = nlp.get_pipe("transformer").model.layers[0].transformer
        parts = bert.embeddings.word_embeddings, *(x.output.dense for x in bert.encoder.layer)
        return [part.weight.detach().numpy() for part in parts]

    folder = make_bert(depth=2)
    assert list(map(np.array_equal, get_weights(0), get_weights(3))) == [True, True, False]
    with pytest.raises(InputError, match="share of the layers"):
        build(overrides={"components.transformer.model.frozen": 6})


@pytest.mark.parametrize("kind", ["bert", "roberta"])
def test_windows_read_together_do_not_see_each_other(kind, tiny_bert):
    import torch
    from transformers import AutoConfig, AutoModel

    from spacy_cn_lattice.layers.features.bert.packing import read_windows

    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    config = AutoConfig.for_model(kind, vocab_size=50, num_hidden_layers=1, **sizes)
    module, rng = AutoModel.from_config(config).eval(), np.random.default_rng(0)
    windows = [rng.integers(2, 50, n) for n in rng.integers(3, 200, 60)]
    with torch.no_grad():
        for ids, states in zip(
            windows, read_windows(module, windows, config.pad_token_id), strict=True
        ):
            alone = module(torch.as_tensor(ids)[None]).last_hidden_state[0]
            np.testing.assert_allclose(states, alone, atol=1e-5)


def test_a_stock_component_shares_it(build):
    nlp = build(overrides={SCALE: 0.3})
    listener = {
        "@architectures": "spacy-transformers.TransformerListener.v1",
        "pooling": {"@layers": "reduce_mean.v1"},
    }
    nlp.add_pipe(
        "senter", config={"model": {"@architectures": "spacy.Tagger.v2", "tok2vec": listener}}
    )
    examples = [make_example(nlp, *item) for item in DATA]
    for example in examples:
        for token in example.reference:
            token.is_sent_start = token.i == 0 or token.text == "“"
    optimizer = nlp.initialize(lambda: examples)
    optimizer.learn_rate = 0.01
    for _ in range(80):
        nlp.update(examples, sgd=optimizer)
    assert nlp.get_pipe("transformer").listening_components == ["cn_lattice_ner", "senter"]
    doc = nlp(DATA[0][0])
    assert [sentence.start_char for sentence in doc.sents] == [0, 6]
    assert list_entities(doc) == DATA[0][1]


def test_a_missing_transformer_is_explained(build, tmp_path):
    nlp = train(build(), 0)
    with (
        nlp.select_pipes(disable="transformer"),
        pytest.raises(InputError, match="CharTransformer"),
    ):
        nlp("香梨")
    nlp = build()
    nlp.remove_pipe("transformer")
    with pytest.raises(InputError, match="found none"):
        train(nlp, 0)
    with pytest.raises(InputError, match="Cannot load the transformer"):
        train(build(overrides={"paths.bert": str(tmp_path)}), 0)


@pytest.mark.download
def test_the_real_bert(build, tmp_path):
    nlp = train(build(overrides={"paths.bert": "google-bert/bert-base-chinese"}), 20, 0.002)
    nlp.to_disk(tmp_path)
    nlp = spacy.load(tmp_path)
    assert [list_entities(nlp(text)) for text, _ in DATA] == [entities for _, entities in DATA]
    assert "[UNK]" not in list_pieces(nlp("2015年，“ABC”…—\n" * 60))


def test_a_half_precision_checkpoint_trains_in_full_precision(build, tiny_bert, tmp_path):
    import torch
    from transformers import AutoModel, AutoTokenizer

    AutoModel.from_pretrained(tiny_bert).half().save_pretrained(tmp_path)
    AutoTokenizer.from_pretrained(tiny_bert).save_pretrained(tmp_path)
    nlp = build(overrides={"paths.bert": str(tmp_path)})
    nlp.initialize(lambda: [make_example(nlp, *row) for row in DATA])
    module = nlp.get_pipe("transformer").model.layers[0].transformer
    assert {weights.dtype for weights in module.parameters()} == {torch.float32}
