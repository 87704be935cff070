"""Our features and encoder as an ordinary Tok2Vec, for spaCy's own components."""

from collections.abc import Callable, Sequence

import numpy as np
from spacy.attrs import IDX, LENGTH
from spacy.tokens import Doc
from spacy.util import registry
from thinc.api import Model

from ..layers.cnn import DilatedCNN
from ..layers.embed import BigramEmbed, CharEmbed, CharProfile
from ..layers.ops import add_weighted
from ..layers.softlexicon import SoftLexicon
from ..layers.tagger import CharVectors, get_lexicon
from ..lexicon.dictionaries import DEFAULT_SOURCES
from ..lexicon.lattice import build_lattice
from .text import join_texts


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
    return Model(
        "softlexicon_tok2vec",
        _forward,
        init=_init,
        dims={"nO": width},
        layers=[chars],
        refs={"chars": chars},
        attrs={"sources": list(lexicon), "vectors": vectors},
    )


def _init(model: Model, X: list[Doc] | None = None, Y: object = None) -> None:
    from ..lexicon.build import build_lexicon

    lexicon = build_lexicon(model.attrs["sources"], model.attrs["vectors"])
    text = join_texts([doc.text for doc in X or ()])
    model.layers[0].initialize(X=build_lattice(lexicon, text.codes, text.offsets))


def _forward(model: Model, docs: Sequence[Doc], is_train: bool) -> tuple[list, Callable]:
    ops, docs = model.ops, list(docs)
    if not docs:
        return [], lambda d_arrays: []
    text = join_texts([doc.text for doc in docs])
    lattice = build_lattice(get_lexicon(model), text.codes, text.offsets)
    X, backprop_chars = model.layers[0](lattice, is_train)

    n_tokens = [len(doc) for doc in docs]
    columns = np.concatenate([doc.to_array([IDX, LENGTH]) for doc in docs])
    starts, lengths = columns.astype(np.int64).T
    starts = starts + text.text_offsets[:-1].repeat(n_tokens)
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
