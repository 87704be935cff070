"""Each hand-written backward pass against finite differences, with all the dropout switched on."""

import numpy as np
import pytest
import spacy
from thinc.api import set_dropout_rate

from spacy_cn_lattice.layers.encoders.cnn import DilatedCNN
from spacy_cn_lattice.layers.features.embed import BigramEmbed, CharEmbed, CharProfile
from spacy_cn_lattice.layers.features.hints import LabelHints
from spacy_cn_lattice.layers.features.names import KnownNames
from spacy_cn_lattice.layers.features.softlexicon import SoftLexicon
from spacy_cn_lattice.layers.heads.flat import CRFHead, SoftmaxHead
from spacy_cn_lattice.layers.ops import Dropout
from spacy_cn_lattice.layers.tagger import Tagger, get_model_traits
from spacy_cn_lattice.layers.traits import get_traits
from spacy_cn_lattice.layers.types import Frame, ModelInput, Rows, Target
from spacy_cn_lattice.lexicon.edits import Edit, EditMatch
from spacy_cn_lattice.pipeline.tok2vec import SoftLexiconTok2Vec
from spacy_cn_lattice.types import ANY_ROLE

TEXTS = ["南京市长江大桥", "南京", "桥", "市长在南京市"]
WORDS = ["南京", "南京市", "市长", "长江", "长江大桥", "大桥", "桥"]
STEP = 3e-4


def check_gradients(model, get_loss, extra=()):
    """`get_loss` returns the loss and a callback that backpropagates it.

    A step can cross a ReLU's kink, so each array is judged by the median of several directions.
    """
    rng = np.random.default_rng(0)
    params = [(node, name) for node in model.walk() for name in node.param_names]
    for node, name in params:
        node.get_param(name)[:] = rng.normal(0, 0.5, node.get_param(name).shape)
    set_dropout_rate(model, 0.2)

    def evaluate():
        np.random.seed(0)
        return get_loss()

    d_input = evaluate()[1]()
    pairs = [(n.get_param(k), n.get_grad(k)) for n, k in params if n.get_param(k).size]
    pairs += [(array, d_input) for array in extra]
    assert pairs
    for values, gradient in pairs:
        errors, original = [], values.copy()
        for _ in range(5):
            direction = rng.normal(size=values.shape)
            losses = []
            for sign in (1, -1):
                values[:] = original + sign * STEP * direction
                losses.append(evaluate()[0])
            slope = (losses[0] - losses[1]) / (2 * STEP)
            errors.append(abs(slope - (gradient * direction).sum()))
        values[:] = original
        assert np.median(errors) <= 0.01 * np.linalg.norm(gradient) + 0.005


def project(Y):
    """A loss that depends on every output: return it and its gradient."""
    weights = np.random.default_rng(1).normal(size=Y.shape)
    return (Y * weights).sum(), weights.astype(np.float32)


@pytest.fixture
def lattice(make_lattice, tmp_path):
    vectors = tmp_path / "vectors.txt"
    vectors.write_text("南京 1 0 2\n长江 0 1 1\n大桥 3 1 0\n市长 1 1 1\n", encoding="utf-8")
    edits = [EditMatch(0, 3, Edit((0, 1))), EditMatch(3, 7, Edit()), EditMatch(7, 9, Edit((1,)))]
    return make_lattice(TEXTS, WORDS, vectors).with_edits(edits)


@pytest.mark.parametrize(
    "feature",
    [
        lambda: CharEmbed(width=4, min_count=2, n_spare_rows=3),
        lambda: BigramEmbed(width=4),
        lambda: SoftLexicon(width=4),
        lambda: SoftLexicon(width=4, pooling="mean", n_spare_rows=2),
        lambda: LabelHints(width=4),
        lambda: KnownNames(width=4),
    ],
)
def test_feature(feature, lattice):
    model = feature().initialize(X=ModelInput(lattice))
    if add_labels := get_traits(model).add_labels:
        add_labels(model, 2)

    def get_loss():
        Y, backprop = model.begin_update(ModelInput(lattice))
        loss, dY = project(Y)
        return loss, lambda: backprop(dY)

    check_gradients(model, get_loss)


def test_encoder():
    model = DilatedCNN(width=6, dilations=[1, 2, 32], context_after=[2]).initialize()
    X = np.random.default_rng(0).normal(size=(12, 6)).astype(np.float32)
    offsets = np.array([0, 7, 8, 12])

    def get_loss():
        rows, backprop = model.begin_update(Rows(X, offsets))
        loss, dY = project(rows.data)
        return loss, lambda: backprop(Rows(dY, offsets)).data

    check_gradients(model, get_loss, extra=[X])


@pytest.mark.parametrize("head", [CRFHead, SoftmaxHead])
def test_whole_model_with_its_loss(head, lattice):
    features = {
        "chars": CharEmbed(width=4),
        "profiles": CharProfile(),
        "words": SoftLexicon(width=2),
        "hints": LabelHints(width=3),
    }
    model = Tagger(features=features, encoder=DilatedCNN(width=6, dilations=[1]), head=head())
    target = Target(np.array([[0, 3, 0], [3, 7, 1], [9, 10, 0]]), np.array([[10, 12]]), 2)
    model.initialize(X=ModelInput(lattice), Y=target)
    frame = Frame(np.full(len(lattice.codes), ANY_ROLE), lattice.offsets)

    def get_loss():
        output, backprop = model.begin_update(ModelInput(lattice))
        loss, gradient = get_model_traits(model).decoder.loss(output, frame, target)
        return loss, lambda: backprop(gradient)

    check_gradients(model, get_loss)


def test_tok2vec():
    vocab = spacy.blank("zh").vocab
    words = [["南京市", "长江", "大桥"], [], ["A", " ", "股"]]
    docs = [spacy.tokens.Doc(vocab, words=each) for each in words]
    model = SoftLexiconTok2Vec(width=6, dilations=[1], n_rows=5, lexicon=[]).initialize(X=docs)

    def get_loss():
        arrays, backprop = model.begin_update(docs)
        loss, dY = project(np.concatenate(arrays))
        return loss, lambda: backprop(np.split(dY, [3, 3]))

    check_gradients(model, get_loss)


def test_dropout_keeps_the_mean_and_draws_a_new_mask_each_time():
    np.random.seed(0)
    first, second = (Dropout(0.3)(np.ones((500, 96), np.float32)) for _ in range(2))
    assert first.mean() == pytest.approx(1, abs=0.02)
    assert ((first == 0) & (second == 0)).mean() == pytest.approx(0.09, abs=0.01)
    assert ((first[1:] == 0) & (first[:-1] == 0)).mean() == pytest.approx(0.09, abs=0.01)
