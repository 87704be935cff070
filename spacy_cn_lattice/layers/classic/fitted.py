"""The two models that are fitted in one go: the HMM and the feature CRF.

Each comes down to a table of tag scores for some keys of a character, and a table of transitions.
So they decode, score and save as the other models do, and need no library once fitted.
"""

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from spacy.util import registry
from thinc.api import Model

from ...crf.chain import Potentials
from ...crf.scheme import count_tags, make_tags
from ...errors import InputError, describe_missing_extra
from ...lexicon.lattice import Lattice
from ...lexicon.table import Lexicon
from ..features.embed import CODE_BITS, check_keys, close_keys, find_keys, get_following
from ..heads.flat import TagDecoder, get_potentials
from ..ops import check_params, get_weights, set_weights, sum_rows
from ..tagger import check_input, keep_on_cpu
from ..traits import Sizes, Traits, gather_traits
from ..types import Decoder, Frame, ModelInput, TaggerModel, Target

# The score of a tag that training never showed.
_UNSEEN = -30.0


class Tables(NamedTuple):
    keys: np.ndarray  # sorted
    scores: np.ndarray  # (n_keys, n_tags)
    transitions: np.ndarray


@registry.architectures("spacy-cn-lattice.HMM.v1")
def HMM(*, smoothing: float = 1.0) -> TaggerModel:
    """Count starts, transitions and emissions, adding `smoothing` to each count.

    A character that training never saw is equally likely under every tag.
    """
    if smoothing <= 0:
        raise InputError(f"The HMM's smoothing must be above 0, not {smoothing}.")
    return _Fitted("hmm", _get_hmm_keys, partial(_count, smoothing=smoothing))


@registry.architectures("spacy-cn-lattice.FeatureCRF.v1")
def FeatureCRF(*, l1: float = 0.1, l2: float = 0.1, n_iterations: int = 100) -> TaggerModel:
    """A CRF on the character, its neighbours, both bigrams and a bias, fitted by L-BFGS."""
    settings = {"c1": l1, "c2": l2, "max_iterations": n_iterations}
    return _Fitted("feature_crf", _get_crf_keys, partial(_run_crfsuite, settings=settings))


class _FittedDecoder(TagDecoder):
    takes_unknown = False

    def loss(self, output: Potentials, frame: Frame, target: Target) -> tuple[float, Potentials]:
        return 0.0, Potentials(*map(np.zeros_like, output))

    def add_labels(self, head: Model, n_new: int) -> None:
        raise InputError(
            f"The model {head.name} is fitted in one go, so it cannot learn a new label. Call "
            "nlp.initialize again, with the old and the new examples."
        )

    def remove_label(self, head: Model, label: int) -> None:
        Decoder.remove_label(self, head, label)


def _Fitted(name: str, get_keys: Callable, fit_tables: Callable) -> TaggerModel:
    traits = Traits(decoder=_FittedDecoder(), check=_check)
    model: TaggerModel = Model(
        name,
        _forward,
        init=partial(_fit, fit_tables=fit_tables),
        params={"W": None, "transitions": None},
        attrs={"traits": traits, "get_keys": get_keys, "lexicon": Lexicon(), "keys": None},
    )
    model.attrs["model_traits"] = gather_traits(model, head=model)
    return keep_on_cpu(model)


def _fit(model: TaggerModel, X: ModelInput, Y: Target, *, fit_tables: Callable) -> None:
    lattice, n_tags = X.lattice, count_tags(Y.n_labels)
    if not len(lattice.codes):
        raise InputError(f"The model {model.name} needs fully labelled texts in nlp.initialize.")
    tags = make_tags(len(lattice.codes), Y.mentions, Y.unknown)
    tables = fit_tables(model.attrs["get_keys"](lattice), tags, lattice.offsets, n_tags)
    tables.transitions[:, np.setdiff1d(np.arange(1, n_tags), tags)] = _UNSEEN
    model.attrs.update(lexicon=lattice.lexicon, keys=close_keys(tables.keys))
    set_weights(model, "W", tables.scores)
    set_weights(model, "transitions", tables.transitions)


def _check(model: TaggerModel, sizes: Sizes) -> None:
    n_tags = count_tags(sizes.n_labels)
    check_params(model, W=(check_keys(model), n_tags), transitions=(n_tags + 1, n_tags + 1))


def _forward(model: TaggerModel, inputs: ModelInput, is_train: bool) -> tuple[Potentials, Callable]:
    check_input(inputs)
    keys = model.attrs["get_keys"](inputs.lattice)
    rows = find_keys(model.attrs["keys"], keys.ravel(), 0).reshape(keys.shape)
    scores = sum_rows(get_weights(model, "W"), rows)
    return get_potentials(model, scores), lambda gradient: None


def _get_hmm_keys(lattice: Lattice) -> np.ndarray:
    return lattice.codes.astype(np.int64)[None]


def _count(
    keys: np.ndarray, tags: np.ndarray, offsets: np.ndarray, n_tags: int, *, smoothing: float
) -> Tables:
    chars, rows = np.unique(keys[0], return_inverse=True)
    emissions = np.full((len(chars), n_tags), smoothing)
    np.add.at(emissions, (rows, tags), 1)
    moves = np.full((n_tags + 1, n_tags), smoothing)
    previous = np.roll(tags, 1)
    previous[offsets[:-1]] = n_tags
    np.add.at(moves, (previous, tags), 1)
    transitions = np.log(moves / moves.sum(axis=1, keepdims=True))
    # The last column is for the end of a sequence, which an HMM does not predict.
    transitions = np.pad(transitions, ((0, 0), (0, 1)))
    return Tables(chars, np.log(emissions / emissions.sum(axis=0)), transitions)


def _get_crf_keys(lattice: Lattice) -> np.ndarray:
    chars = lattice.codes.astype(np.int64)
    after, before = get_following(chars, lattice.offsets), np.roll(chars, 1)
    before[lattice.offsets[:-1]] = 0
    pairs = [before << CODE_BITS | chars, chars << CODE_BITS | after]
    keys = np.stack([np.zeros_like(chars), chars, before, after, *pairs])
    return keys | np.arange(len(keys))[:, None] << 2 * CODE_BITS


def _run_crfsuite(
    keys: np.ndarray, tags: np.ndarray, offsets: np.ndarray, n_tags: int, *, settings: dict
) -> Tables:
    if not find_spec("pycrfsuite"):
        raise InputError(describe_missing_extra("Fitting the feature CRF", "crf"))
    import pycrfsuite

    trainer, tagger = pycrfsuite.Trainer(params=settings, verbose=False), pycrfsuite.Tagger()
    for start, end in pairwise(offsets):
        features = [list(map(str, row)) for row in keys[:, start:end].T.tolist()]
        trainer.append(features, list(map(str, tags[start:end].tolist())))
    with TemporaryDirectory() as folder:
        trainer.train(path := str(Path(folder, "model")))
        with tagger.open(path):
            info = tagger.info()
    cells = np.array(list(info.state_features), str).reshape(-1, 2).astype(np.int64)
    known, rows = np.unique(cells[:, 0], return_inverse=True)
    scores, transitions = np.zeros((len(known), n_tags)), np.zeros((n_tags + 1, n_tags + 1))
    scores[rows, cells[:, 1]] = list(info.state_features.values())
    for (source, target), weight in info.transitions.items():
        transitions[int(source), int(target)] = weight
    return Tables(known, scores, transitions)
