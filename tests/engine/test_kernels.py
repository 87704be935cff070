"""The integer kernels against NumPy. They need only numba, so they can run under an emulator."""

import os
import platform
import subprocess
import sys

import numpy as np
import pytest

from spacy_cn_lattice.engine.network import (
    IntegerNetwork,
    Step,
)
from spacy_cn_lattice.kernels.integers import INSTRUCTION, WRITTEN, Room, multiply, pack
from spacy_cn_lattice.kernels.products import ROWS
from spacy_cn_lattice.kernels.simd import CPU_FEATURES
from spacy_cn_lattice.layers.traits import AVERAGE, CONVOLUTION, HEAD, PROJECTION

LENGTHS = [1, 2, 7, 150, 64, 3, 400, 9, 500]


def draw(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


def make_steps(n_in, width, n_out):
    return [
        Step(PROJECTION, draw(n_in, width) / n_in**0.5, draw(width)),
        Step(CONVOLUTION, draw(3, width, width) / width**0.5, draw(width), 1),
        Step(AVERAGE, draw(width, 2 * width) / width**0.5, draw(2 * width)),
        Step(CONVOLUTION, -draw(3, width, width) / width**0.5, draw(width), 8),
        Step(HEAD, draw(width, n_out) / width**0.5, draw(n_out)),
    ]


def run(network, features, offsets):
    room = network.get_room(n_rows := offsets[-1])
    room.X[:n_rows] = network.bias
    for number, feature in enumerate(features):
        network.project(room.X, n_rows, number, feature)
    return network.finish(room, offsets)


def run_plainly(steps, X):
    for kind, W, b, dilation in steps:
        H = X if kind == PROJECTION else X / np.sqrt(np.square(X).mean(1, keepdims=True) + 1e-5)
        if kind == CONVOLUTION:
            H = np.pad(H, ((dilation, dilation), (0, 0)))
            X = X + np.maximum(b + sum(H[k * dilation :][: len(X)] @ W[k] for k in range(3)), 0)
        elif kind == AVERAGE:
            logits, values = np.split(H @ W + b, 2, axis=1)
            X, half = X.copy(), X.shape[1] // 2
            for units, order in ((slice(half), 1), (slice(half, None), -1)):
                state = 0
                for i in range(len(X))[::order]:
                    state = state + (values[i, units] - state) / (1 + np.exp(-logits[i, units]))
                    X[i, units] += state
        else:
            X = H @ W + b
    return X


@pytest.mark.parametrize(("n_in", "width", "n_out"), [(16, 32, 1), (301, 96, 33), (48, 128, 70)])
def test_a_batch_is_near_float32_and_equals_its_sequences(n_in, width, n_out):
    steps, offsets = make_steps(n_in, width, n_out), np.cumsum([0, *LENGTHS])
    network, X = IntegerNetwork([0, 3, 0, n_in - 3], steps), draw(sum(LENGTHS), n_in)
    X[5], X[20], X[3:140, 3:] = 0, 1e4 * X[20], 0
    scores = np.split(run(network, np.split(X, [0, 3, 3], axis=1), offsets), offsets[1:-1])
    for rows, found in zip(np.split(X, offsets[1:-1]), scores, strict=True):
        np.testing.assert_allclose(found, run_plainly(steps, rows), atol=0.2)
        alone = run(network, np.split(rows, [0, 3, 3], axis=1), np.array([0, len(rows)]))
        np.testing.assert_array_equal(found, alone)


@pytest.mark.parametrize("n_inputs", [1, 2, 3, 8, 64, 128, 300])
@pytest.mark.parametrize("every", [1, 4])
def test_the_largest_products_do_not_overflow(n_inputs, every):
    """A row and a column that point the same way, or the opposite, give the largest sums."""
    X = np.zeros((32, 512), np.float32)
    X[:, ::every][:, :n_inputs] = np.sign(draw(32, 512))[:, ::every][:, :n_inputs]
    X[0], X[1] = np.abs(X[0]), -np.abs(X[0])
    W, Y = X.T.copy(), np.empty((32 + ROWS, 32), np.float32)
    multiply(X, Y, pack(W, np.zeros(32)), *Room.make(), (WRITTEN, 0, 0, 0, 32))
    np.testing.assert_allclose(Y[:32], X @ W, atol=0.05 * np.abs(X[0]).sum())


def test_features_of_another_shape_are_refused():
    with pytest.raises(ValueError, match="Cannot apply"):
        run(IntegerNetwork([16], make_steps(16, 32, 5)), [draw(3, 32)], np.array([0, 3]))


@pytest.mark.slow
@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="These CPUs are x86.")
@pytest.mark.parametrize(
    ("cpu", "features"),
    [("skylake-avx512", "+avx2,+fma,+avx512bw"), ("haswell", "+avx2,+fma"), ("x86-64", "")],
)
def test_older_cpus(cpu, features, repo, tmp_path):
    if not CPU_FEATURES.issuperset(filter(None, features.split(","))):
        pytest.skip(f"This CPU lacks {features}.")
    env = {"NUMBA_CPU_NAME": cpu, "NUMBA_CPU_FEATURES": features, "NUMBA_CACHE_DIR": str(tmp_path)}
    files = ["tests/engine/test_kernels.py", "tests/crf/test_brute_force.py"]
    options = [
        "-q",
        "-n0",
        "-k",
        "(kernels or best_mentions) and not older",
        "-p",
        "no:cacheprovider",
    ]
    command = [sys.executable, "-m", "pytest", *files, *options]
    done = subprocess.run(command, cwd=repo, env=os.environ | env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_the_instruction_follows_the_features():
    assert bool(INSTRUCTION.name) == bool(CPU_FEATURES & {"+avx2", "+dotprod"})
    assert ("vpdpbusd" in INSTRUCTION.name) == bool(CPU_FEATURES & {"+avx512vnni", "+avxvnni"})
