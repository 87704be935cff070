"""The arithmetic of nested mentions, against plain versions of it."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spacy_cn_lattice.crf.chain import Potentials
from spacy_cn_lattice.crf.scheme import transition_penalties
from spacy_cn_lattice.layers.heads.nested import NestedDecoder
from spacy_cn_lattice.layers.heads.nesting import assign_layers, uncross
from spacy_cn_lattice.layers.types import Frame, Target
from spacy_cn_lattice.types import ANY_ROLE, MentionArrays

SPAN = st.tuples(st.integers(0, 9), st.integers(1, 6), st.integers(0, 1))
ROWS = st.sets(SPAN.map(lambda s: (s[0], s[0] + s[1], s[2])), max_size=12).map(
    lambda rows: np.array(sorted(rows), np.int64).reshape(-1, 3)
)


def cross(a, b):
    return a[0] < b[0] < a[1] < b[1] or b[0] < a[0] < b[1] < a[1]


@given(ROWS, st.booleans())
def test_mentions_in_a_layer_are_apart_and_layers_follow_nesting(rows, from_outside):
    layers = assign_layers(rows, from_outside=from_outside)
    assert set(layers) == set(range(len(set(layers))))
    for (a, i), (b, j) in combinations(zip(rows.tolist(), layers, strict=True), 2):
        assert i != j or a[1] <= b[0]
        if a[0] < b[0] and b[1] <= a[1]:
            assert (i < j) == from_outside


@given(ROWS, st.randoms(use_true_random=False))
def test_a_mention_is_dropped_only_for_a_likelier_one_that_crosses_it(rows, random):
    scores, expected = np.array([random.random() for _ in rows]), []
    for row in rows[np.argsort(-scores, kind="stable")].tolist():
        if not any(cross(row, other) for other in expected):
            expected.append(row)
    assert uncross(MentionArrays(rows, scores)).rows.tolist() == sorted(expected)


def test_the_gradient_is_that_of_the_loss_with_an_unknown_range():
    rng, decoder = np.random.default_rng(0), NestedDecoder(2, 2, 0.4)
    frame = Frame(np.full(9, ANY_ROLE, np.uint8), np.array([0, 6, 9]))
    mentions = np.array([[0, 2, 0], [0, 4, 0], [0, 4, 1], [3, 5, 1], [6, 7, 1]])
    target = Target(mentions, np.array([[7, 9]]), 2)
    point = [rng.normal(size=(9, 36)), rng.normal(size=(4, 10, 10)) + transition_penalties(9)]
    step = [rng.normal(size=part.shape) * 1e-6 for part in point]
    loss, gradient = decoder.loss(Potentials(*point), frame, target)
    moved, _ = decoder.loss(Potentials(*map(np.add, point, step)), frame, target)
    assert moved - loss == pytest.approx(sum(map(np.vdot, gradient, step)), rel=1e-3)
