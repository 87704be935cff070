import numpy as np
import pytest
import spacy
from spacy.tokens import Doc
from spacy.util import fix_random_seed

from spacy_cn_lattice import make_example
from spacy_cn_lattice.errors import InputError
from spacy_cn_lattice.pipeline.tok2vec import SoftLexiconTok2Vec

OURS = {"@architectures": "spacy-cn-lattice.SoftLexiconTok2Vec.v1", "width": 32, "n_rows": 500}
LISTENER = {"@architectures": "spacy.Tok2VecListener.v1", "width": 32}
DATA = [("南京市长江大桥", [(0, 3, "LOC"), (3, 7, "LOC")]), ("林知远 来了", [(0, 3, "PER")])]


@pytest.mark.parametrize("listens", [False, True])
@pytest.mark.parametrize("factory", ["ner", "spancat"])
def test_drives_a_stock_component(factory, listens, tmp_path):
    fix_random_seed(0)
    nlp = spacy.blank("zh")
    if listens:
        nlp.add_pipe("tok2vec", config={"model": OURS})
    config = {"model": {"tok2vec": LISTENER if listens else OURS}}
    if factory == "spancat":
        config["suggester"] = {"sizes": [3, 4]}
    nlp.add_pipe(factory, config=config)
    examples = [make_example(nlp, *item) for item in DATA]
    for example in examples:
        example.reference.spans["sc"] = example.reference.ents
    optimizer = nlp.initialize(lambda: examples)
    optimizer.learn_rate = 0.002
    for _ in range(250):
        nlp.update(examples, sgd=optimizer)
    nlp.to_disk(tmp_path)
    texts = ["", *(text for text, _ in DATA)]

    def tag(nlp):
        docs = list(nlp.pipe(texts))
        groups = [doc.spans.get("sc", doc.ents) for doc in docs]
        return [sorted((s.start_char, s.end_char, s.label_) for s in spans) for spans in groups]

    expected = [[], *(entities for _, entities in DATA)]
    assert tag(spacy.load(tmp_path)) == expected
    if listens:
        nlp.replace_listeners("tok2vec", factory, ["model.tok2vec"])
        nlp.remove_pipe("tok2vec")
        nlp.to_disk(tmp_path / "alone")
        assert tag(nlp) == tag(spacy.load(tmp_path / "alone")) == expected


@pytest.mark.parametrize("factory", ["tok2vec", "ner"])
def test_damaged_weights_are_refused_before_any_loop_reads_them(factory, tmp_path):
    nlp, model = spacy.blank("zh"), {**OURS, "lexicon": []}
    pipe = nlp.add_pipe(
        factory, config={"model": {"tok2vec": model} if factory == "ner" else model}
    )
    nlp.initialize(lambda: [make_example(nlp, *item) for item in DATA])
    block = next(layer for layer in pipe.model.walk() if layer.name == "gated_average")
    block.set_param("W", block.get_param("W")[:, :48])
    nlp.to_disk(tmp_path)
    with pytest.raises(InputError, match=r"gated_average's W has the shape \(32, 48\)"):
        spacy.load(tmp_path)("南京市")


def test_a_tokens_vector_is_the_mean_of_its_characters():
    nlp = spacy.blank("zh")
    words = Doc(nlp.vocab, ["南京市", "长江"], [True, False])
    docs = [words, nlp(""), nlp(words.text)]
    model = SoftLexiconTok2Vec(width=8).initialize(X=docs)
    by_word, empty, by_char = model.predict(docs)
    assert empty.shape == model.predict(docs[1:2])[0].shape == (0, 8)
    np.testing.assert_allclose(by_word, [by_char[:3].mean(0), by_char[3:].mean(0)], atol=1e-5)
