import numpy as np
import pytest
from thinc.api import noop

from spacy_cn_lattice.layers.classic.bridge import apply_torch

torch = pytest.importorskip("torch")


def test_subnormal_numbers_are_flushed_inside_a_layer_only():
    if not torch.set_flush_denormal(False):
        pytest.skip("This CPU cannot flush them.")
    tiny = np.array([1e-20], np.float32)
    Y, backprop = apply_torch(noop(), lambda weights, X: X * 1e-20, tiny, is_train=True)
    assert (Y[0], backprop(tiny)[0][0]) == (0, 0)
    assert (tiny * tiny)[0] > 0
