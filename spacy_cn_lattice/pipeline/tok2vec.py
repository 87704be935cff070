"""Our features and encoder as an ordinary Tok2Vec, for spaCy's own components."""

from collections.abc import Callable, Sequence
from typing import Any
from weakref import WeakSet

import numpy as np
from spacy.attrs import IDX, LENGTH
from spacy.tokens import Doc
from spacy.util import registry
from thinc.api import Model

from ..inference.batch import join_texts
from ..layers.encoders.cnn import DilatedCNN
from ..layers.features.embed import BigramEmbed, CharEmbed, CharProfile
from ..layers.features.softlexicon import SoftLexicon
from ..layers.loading import adopt_weights, blaming, check_weights, read_weights
from ..layers.ops import add_weighted
from ..layers.pretrained.encoder import read_fitting
from ..layers.pretrained.fixed import make_room
from ..layers.pretrained.graft import graft
from ..layers.settings import Setting
from ..layers.tagger import CharVectors, find_chars, get_lexicon
from ..layers.types import ModelInput
from ..lexicon.dictionaries import DEFAULT_SOURCES
from ..lexicon.lattice import build_lattice
from ..lexicon.table import Lexicon

# Inside another component's model, Thinc loads our layers with no call to `from_dict` below. Each
# load makes a new Lexicon, so the weights are checked when that is first used.
_CHECKED: WeakSet[Lexicon] = WeakSet()


class _Tok2Vec(Model):
    def from_dict(self, msg: dict) -> Model:
        with blaming("The saved Tok2Vec", or_config=True):
            check_weights(loaded := read_weights(self, msg), n_labels=0)
        adopt_weights(self, loaded)
        return self


@registry.architectures("spacy-cn-lattice.SoftLexiconTok2Vec.v1")
def SoftLexiconTok2Vec(
    *,
    width: int = 96,
    dilations: Sequence[int] = (1, 2, 4, 8, 1),
    n_rows: int = 20000,
    lexicon: Sequence[str] = DEFAULT_SOURCES,
    vectors: str | None = None,
) -> Model:
    """Map a list of Docs to an array each: a token's vector is the mean of its characters'.

    spaCy shows a Tok2Vec only a few Docs at initialization, so characters, bigrams and words are
    each hashed into `n_rows` rows, and word sets are pooled by their mean and not by counts.
    `lexicon` and `vectors` are read at initialization only; the model saves what it needs of them.
    """
    features: dict[str, Model | None] = {
        "chars": CharEmbed(n_spare_rows=n_rows),
        "bigrams": BigramEmbed(n_spare_rows=n_rows),
        "profiles": CharProfile(),
        "words": SoftLexicon(pooling="mean", n_spare_rows=n_rows),
    }
    chars = CharVectors(features, DilatedCNN(width=width, dilations=dilations))
    return _wrap(chars, lexicon, vectors, None)


@registry.architectures("spacy-cn-lattice.SoftLexiconTok2Vec.v2")
def PretrainedTok2Vec(
    *,
    pretrained: str | None = "small",
    width: int = 128,
    char_width: int = 96,
    bigram_width: int = 32,
    word_width: int = 48,
    dilations: Sequence[int] = (1, 2, 4, 1, 2, 1),
    context_after: Sequence[int] = (2, 4),
    n_rows: int = 5000,
    lexicon: Sequence[str] = DEFAULT_SOURCES,
    vectors: str | None = None,
) -> Model:
    """The same, starting from a pretrained encoder. The default sizes are those of `small`."""
    features: dict[str, Any] = {
        "chars": CharEmbed(width=char_width, n_spare_rows=n_rows),
        "bigrams": BigramEmbed(width=bigram_width, n_spare_rows=n_rows),
        "words": SoftLexicon(width=word_width, pooling="mean", n_spare_rows=n_rows),
    }
    for feature in features.values():
        make_room(feature)
    encoder = DilatedCNN(width=width, dilations=dilations, context_after=context_after)
    return _wrap(CharVectors(features, encoder), lexicon, vectors, pretrained)


def _wrap(
    chars: Model, lexicon: Sequence[str], vectors: str | None, pretrained: str | None
) -> Model:
    sources = {"sources": list(lexicon), "vectors": vectors, "pretrained": pretrained}
    return _Tok2Vec(
        "softlexicon_tok2vec",
        _forward,
        init=_init,
        dims={"nO": chars.get_dim("nO")},
        layers=[chars],
        attrs={name: Setting(value) for name, value in sources.items()},
    )


def _init(model: Model, X: list[Doc] | None = None, Y: object = None) -> None:
    from ..lexicon.build import build_lexicon

    chars, attrs = find_chars(model), model.attrs
    source = attrs["pretrained"].value
    encoder = read_fitting(chars, source, must_fit=source != "small")
    lexicon = build_lexicon(attrs["sources"].value, attrs["vectors"].value)
    batch = join_texts([doc.text for doc in X or ()])
    chars.initialize(X=ModelInput(build_lattice(lexicon, batch.codes, batch.offsets)))
    if encoder:
        graft(chars, encoder.chars)


def _forward(model: Model, docs: Sequence[Doc], is_train: bool) -> tuple[list, Callable]:
    ops, docs = model.ops, list(docs)
    if not docs:
        return [], lambda d_arrays: []
    batch = join_texts([doc.text for doc in docs])
    if (lexicon := get_lexicon(model)) not in _CHECKED:
        with blaming("The saved Tok2Vec", or_config=True):
            check_weights(model, n_labels=0)
        _CHECKED.add(lexicon)
    lattice = build_lattice(lexicon, batch.codes, batch.offsets)
    X, backprop_chars = find_chars(model)(ModelInput(lattice), is_train)

    n_tokens = [len(doc) for doc in docs]
    columns = np.concatenate([doc.to_array([IDX, LENGTH]) for doc in docs])
    starts, lengths = columns.astype(np.int64).T
    starts = starts + batch.text_offsets[:-1].repeat(n_tokens)
    # One entry for each character of each token. The space after a token is not in it.
    tokens = np.arange(len(starts)).repeat(lengths)
    chars = np.arange(len(tokens)) + (starts - lengths.cumsum() + lengths)[tokens]
    weights = (1 / lengths[tokens]).astype(np.float32)
    Y = np.zeros((len(starts), X.shape[1]), np.float32)
    add_weighted(Y, tokens, X, chars, weights)

    def backprop(d_arrays: list) -> list:
        dY = np.concatenate([ops.to_numpy(array) for array in d_arrays], dtype=np.float32)
        dX = np.zeros_like(X)
        add_weighted(dX, chars, dY, tokens, weights)
        backprop_chars(dX)
        return []

    parts: list = np.split(Y, np.cumsum(n_tokens)[:-1])
    return [ops.asarray(part) for part in parts], backprop
