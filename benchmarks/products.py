"""Our int8 products beside ONNX Runtime's, on the shapes of `default` and `accurate`.

    pip install onnx onnxruntime && python benchmarks/products.py

Both sides start from float32 rows and end with float32 rows, on one thread. ONNX Runtime takes one
scale for all the rows, which is less work but would make a text's result depend on its batch. It is
given a convolution's three taps already side by side, and is not timed for copying them.
"""

import numpy as np
import onnxruntime
from measures import time_jobs
from onnx import TensorProto, helper, numpy_helper

from spacy_cn_lattice.engine.network import IntegerNetwork, Step
from spacy_cn_lattice.kernels.products import INSTRUCTION
from spacy_cn_lattice.layers.traits import CONVOLUTION, HEAD, PROJECTION

N_ROWS, N_LAYERS = 1024, 6
RANDOM = np.random.default_rng(0)


def draw(*shape: int) -> np.ndarray:
    return RANDOM.normal(0, 0.05, shape).astype(np.float32)


def make_session(width: int) -> onnxruntime.InferenceSession:
    weights = {
        "W": RANDOM.integers(-127, 128, (3 * width, width), np.int8),
        "scales": np.abs(draw(width)),
    }
    node = helper.make_node("DynamicQuantizeMatMul", ["X", *weights], ["Y"], domain="com.microsoft")
    ends = ([helper.make_tensor_value_info(name, TensorProto.FLOAT, None)] for name in "XY")
    tensors = [numpy_helper.from_array(array, name) for name, array in weights.items()]
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    graph = helper.make_graph([node], "product", *ends, tensors)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    model = helper.make_model(graph, opset_imports=opsets, ir_version=8)
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def measure(width: int) -> dict[str, float]:
    """Return billions of operations a second."""
    first, last = (Step(kind, draw(width, width), draw(width)) for kind in (PROJECTION, HEAD))
    layers = [Step(CONVOLUTION, draw(3, width, width), draw(width), 1) for _ in range(N_LAYERS)]
    bare, whole = IntegerNetwork([first, last]), IntegerNetwork([first, *layers, last])
    rows, offsets = draw(N_ROWS, width), np.arange(0, N_ROWS + 1, 32)
    session, taps, W = make_session(width), draw(N_ROWS, 3 * width), draw(3 * width, width)
    jobs = {
        "bare": lambda: bare([rows], offsets),
        "Ours": lambda: whole([rows], offsets),
        "ONNX Runtime": lambda: [session.run(None, {"X": taps}) for _ in layers],
        "NumPy, float32": lambda: [taps @ W for _ in layers],
    }
    seconds = time_jobs(jobs, n_rounds=100)
    seconds["Ours"] -= seconds.pop("bare")
    return {name: 2 * N_LAYERS * N_ROWS * W.size / time / 1e9 for name, time in seconds.items()}


if __name__ == "__main__":
    print(INSTRUCTION.name or "16-bit products")
    for width in (128, 256):
        rates = ", ".join(f"{name} {rate:.0f}" for name, rate in measure(width).items())
        print(f"Width {width}, billions of operations a second: {rates}")
