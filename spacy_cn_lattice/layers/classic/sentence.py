"""A feature of the whole sentence: circular convolution, then a stacked autoencoder."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
from spacy.util import registry
from thinc.api import Adam, Model

from ...kernels.compiled import check_array
from ...kernels.matmul import matmul
from ...lexicon.lattice import Lattice
from ..features.embed import get_chars, get_following
from ..ops import draw_weights
from ..settings import Setting
from ..traits import Sizes, Traits
from ..types import Feature, ModelInput

_N_ROWS = 4096
_MAX_SENTENCES, _BATCH_SIZE = 5000, 64
# It brings the output to the size of the embeddings beside it.
_SCALE = 0.2


@registry.architectures("spacy-cn-lattice.SentenceAutoencoder.v1")
def SentenceAutoencoder(
    *, width: int = 128, layers: Sequence[int] = (64, 32), n_steps: int = 1000
) -> Feature:
    """Give every character its sentence's vector.

    Characters have fixed random vectors, `width` wide. Each is circularly convolved with the next,
    and the results are summed. At initialization, each of the `layers` in turn learns for `n_steps`
    to reconstruct its input on the training text, with no labels. Nothing changes after that.
    """
    attrs: dict = {"traits": Traits(check=_check), "table": None, "encoders": None}
    attrs |= {"sizes": Setting([width, *layers], "width` or `layers"), "n_steps": Setting(n_steps)}
    return Model("sentence_autoencoder", _forward, init=_init, attrs=attrs)


def convolve_sentences(table: np.ndarray, lattice: Lattice) -> np.ndarray:
    """Return a vector for each sequence, with a root mean square of 1."""
    rows = get_chars(lattice) % len(table)
    # Convolution commutes, so the second vector is reversed to keep 上海 apart from 海上.
    first, second = table[rows], table[get_following(rows, lattice.offsets), ::-1]
    spectra = np.add.reduceat(np.fft.rfft(first) * np.fft.rfft(second), lattice.offsets[:-1])
    sums = np.fft.irfft(spectra, table.shape[1])
    return (sums / np.sqrt(np.square(sums).mean(axis=1, keepdims=True))).astype(np.float32)


def pretrain_layer(
    X: np.ndarray, width: int, n_steps: int
) -> tuple[np.ndarray, np.ndarray, list[float]]:
    """Return the W and b of `tanh(X @ W + b)`, and each step's loss in decoding that to X."""
    n_in = X.shape[1]
    W, U = draw_weights(n_in, width, scale=n_in**-0.5), draw_weights(width, n_in, scale=0.01)
    weights = [array.astype(np.float32) for array in (W, np.zeros(width), U, np.zeros(n_in))]
    optimizer, losses = Adam(0.003, use_averages=False), []
    for _ in range(n_steps):
        W, b, U, c = weights
        batch = X[np.random.randint(len(X), size=_BATCH_SIZE)]
        H = np.tanh(matmul(batch, W, b))
        errors = matmul(H, U, c) - batch
        losses.append(float(np.square(errors).mean()))
        dH = matmul(errors, U.T) * (1 - H * H)
        gradients = [matmul(batch.T, dH), dH.sum(axis=0), matmul(H.T, errors), errors.sum(axis=0)]
        for i, gradient in enumerate(gradients):
            weights[i] = optimizer((i, "weights"), weights[i], gradient)[0]
    return weights[0], weights[1], losses


def _init(model: Feature, X: ModelInput, Y: None = None) -> None:
    (width, *layers), lattice, offsets = model.attrs["sizes"].value, X.lattice, X.lattice.offsets
    table = draw_weights(_N_ROWS, width, scale=1.0).astype(np.float32)
    chosen = np.random.permutation(len(offsets) - 1)[:_MAX_SENTENCES]
    vectors = np.zeros((max(len(chosen), 1), width), np.float32)
    for row, (start, end) in enumerate(zip(offsets[chosen], offsets[chosen + 1], strict=True)):
        codes, bounds = lattice.codes[start:end], np.array([0, end - start])
        vectors[row] = convolve_sentences(table, lattice._replace(codes=codes, offsets=bounds))[0]
    encoders = []
    for size in layers:
        W, b, _ = pretrain_layer(vectors, size, model.attrs["n_steps"].value)
        encoders.append([W, b])
        vectors = np.tanh(matmul(vectors, W, b))
    model.attrs["table"], model.attrs["encoders"] = table, encoders


def _check(model: Feature, sizes: Sizes) -> None:
    widths = model.attrs["sizes"].value
    check_array("the sentence table", model.attrs["table"], np.float32, (_N_ROWS, widths[0]))
    for (W, b), shape in zip(model.attrs["encoders"], pairwise(widths), strict=True):
        check_array("an autoencoder's W", W, np.float32, shape)
        check_array("an autoencoder's b", b, np.float32, shape[1:])


def _forward(model: Feature, inputs: ModelInput, is_train: bool) -> tuple[np.ndarray, Callable]:
    lattice = inputs.lattice
    vectors = convolve_sentences(model.attrs["table"], lattice)
    for W, b in model.attrs["encoders"]:
        vectors = np.tanh(matmul(vectors, W, b))
    return (_SCALE * vectors).repeat(np.diff(lattice.offsets), axis=0), lambda dY: None
