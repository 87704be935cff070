import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_cn_lattice.kernels.matmul import convolve, matmul
from spacy_cn_lattice.kernels.sparse import Floors, backprop_convolve
from spacy_cn_lattice.layers.encoders.cnn import DilatedCNN
from spacy_cn_lattice.layers.types import Rows

sizes = st.integers(0, 70)


def draw(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


@given(sizes, sizes, sizes, st.sampled_from(["plain", "transposed", "strided"]))
def test_matmul_equals_numpy(n_rows, n_in, n_out, layout):
    X = {
        "plain": draw(n_rows, n_in),
        "transposed": draw(n_in, n_rows).T,
        "strided": draw(n_rows, 2 * n_in)[::-1, ::2],
    }[layout]
    W, b = draw(n_in, n_out), draw(n_out)
    np.testing.assert_allclose(matmul(X, W, b), X @ W + b, atol=1e-4)


@given(st.lists(st.integers(1, 12), min_size=1, max_size=5), st.integers(1, 9))
def test_convolution_equals_each_padded_sequence_to_the_bit(lengths, dilation):
    X, W, b = draw(sum(lengths), 5), draw(3, 5, 7), draw(7)
    shifts = np.array([-dilation, 0, dilation])
    Y = convolve(X, W, b, shifts, np.arange(len(lengths)).repeat(lengths))
    cuts = np.cumsum(lengths)[:-1]
    for rows, result in zip(np.split(X, cuts), np.split(Y, cuts), strict=True):
        padded = np.pad(rows, ((dilation, dilation), (0, 0)))
        expected = b + sum(padded[tap * dilation :][: len(rows)] @ W[tap] for tap in range(3))
        np.testing.assert_allclose(result, expected, atol=1e-4)
        alone = convolve(rows, W, b, shifts, np.zeros(len(rows), np.int64))
        np.testing.assert_array_equal(result, alone)


def test_mismatched_shapes_are_refused():
    with pytest.raises(ValueError, match="Cannot apply"):
        matmul(draw(3, 4), draw(5, 6))


@pytest.mark.parametrize("offset", range(16))
def test_weights_may_start_anywhere_in_a_cache_line(offset):
    X, W = draw(200, 8), draw(8 * 32 + offset)[offset:].reshape(8, 32)
    np.testing.assert_array_equal(matmul(X, W)[:10], matmul(X[:10], W))


@pytest.mark.parametrize("width", [6, 96])
def test_the_encoder_predicts_what_it_trains_on(width):
    model = DilatedCNN(width=width).initialize()
    rows = Rows(draw(203, width), np.array([0, 1, 60, 203]))
    np.testing.assert_array_equal(model.predict(rows).data, model.begin_update(rows)[0].data)
    np.testing.assert_array_equal(rows.data, draw(203, width))


def backprop_plainly(dY, X, W, shifts, sequences):
    dX, dW = np.zeros(X.shape), np.zeros(W.shape)
    for tap, shift in enumerate(shifts):
        for i in range(max(0, -shift), min(len(X), len(X) - shift)):
            if sequences[i] == sequences[i + shift]:
                dX[i + shift] += W[tap] @ dY[i]
                dW[tap] += np.outer(X[i + shift], dY[i])
    return dX, dW, dY.sum(axis=0)


@given(st.lists(st.integers(1, 50), max_size=4), st.integers(0, 150), st.integers(0, 150), sizes)
def test_gradients_with_no_floor_are_exact(lengths, n_in, n_out, dilation):
    sequences, shifts = np.arange(len(lengths)).repeat(lengths), np.array([-dilation, 0, dilation])
    dY = np.maximum(draw(len(sequences), n_out), 0)
    args = dY, draw(len(dY), n_in), draw(3, n_in, n_out), shifts, sequences
    pairs = zip(backprop_convolve(*args, Floors()), backprop_plainly(*args), strict=True)
    for found, wanted in pairs:
        np.testing.assert_allclose(found, wanted, atol=1e-3)


def test_rounded_gradients_are_right_on_average():
    # Most rows lie far below the floor, so dropping them would lose them all.
    dY = draw(100, 70) * np.where(np.arange(100) < 10, 1, 0.03).astype(np.float32)[:, None]
    args = dY, draw(100, 9), draw(3, 9, 70), np.array([-1, 0, 1]), np.arange(100) // 10
    dX, dW, _ = backprop_plainly(*args)
    runs = [backprop_convolve(*args, Floors(0.5, 0.5, seed)) for seed in range(1000)]

    def get_error(found, wanted):
        return np.linalg.norm(found - wanted) / np.linalg.norm(wanted)

    assert 0.05 < get_error(runs[0][1], dW) < 0.25
    assert get_error(np.mean([run[1] for run in runs], axis=0), dW) < 0.01
    assert get_error(np.mean([run[0] for run in runs], axis=0)[10:], dX[10:]) < 0.1
    # Each gradient has a floor of its own.
    found = backprop_convolve(*args, Floors(0.0, 0.5, 0))
    np.testing.assert_allclose(found[0], dX, atol=1e-4)
    np.testing.assert_array_equal(found[1], runs[0][1])
