import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_cn_lattice.layers.matmul import convolve, matmul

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
