import numpy as np
import pytest
import torch
import transcription
from hypothesis import example, given
from hypothesis import strategies as st

from spacy_cn_lattice.layers.classic import lattice_lstm

N_IN, N_WORD, WIDTH = 3, 2, 4


@st.composite
def sentences(draw):
    length = draw(st.integers(1, 7))
    spans = [(start, end) for start in range(length) for end in range(start + 1, length + 1)]
    return length, sorted(draw(st.sets(st.sampled_from(spans), max_size=8)))


@given(st.lists(sentences(), min_size=1, max_size=4))
@example([(7, [(0, 2), (0, 3), (2, 4), (3, 5), (3, 7), (5, 7)]), (1, [(0, 1)]), (3, [])])
def test_outputs_and_gradients_equal_the_transcriptions(batch):
    offsets = np.cumsum([0, *(length for length, _ in batch)])
    spans = [np.add(span, offsets[i]) for i, (_, words) in enumerate(batch) for span in words]
    starts, ends = np.array(spans, np.int64).reshape(-1, 2).T
    torch.manual_seed(0)

    def draw(*shape):
        return torch.randn(shape, dtype=torch.float64, requires_grad=True)

    weights = {}
    for cell, size, n_gates in (("", N_IN, 3), ("word_", N_WORD, 3), ("link_", N_IN, 1)):
        for part, n_rows in (("W", size), ("U", WIDTH), ("b", 1)):
            weights[cell + part] = draw(2, n_rows, n_gates * WIDTH)
    X, vectors, dY = draw(offsets[-1], N_IN), draw(len(spans), N_WORD), draw(offsets[-1], 2 * WIDTH)

    def run(function, table):
        Y = function(weights, X, vectors, table=table)
        gradients = torch.autograd.grad(
            Y, [X, vectors, *weights.values()], dY, materialize_grads=True
        )
        return [value.detach().numpy() for value in (Y, *gradients)]

    batched = run(lattice_lstm.run_lattice, lattice_lstm.make_timetable(offsets, starts, ends))
    plain = run(transcription.run_lattice, (offsets, starts, ends))
    for found, expected in zip(batched, plain, strict=True):
        assert found == pytest.approx(expected, abs=1e-10)
