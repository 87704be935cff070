"""Train an encoder of the package's own layers to mimic BERT's states and the teacher's tags.

python pretraining/student.py CACHE OUTPUT [--width 128] [--n-passes 2]

Both losses are learnt at once. OUTPUT is saved after every few shards, and a rerun goes on from it.
"""

import random
from pathlib import Path

import numpy as np
import srsly
import typer
from scipy.special import softmax
from states import SCALE, load_states
from thinc.api import Adam, Model, fix_random_seed
from tqdm import tqdm

from spacy_cn_lattice.compiled import kernel
from spacy_cn_lattice.inference.batch import join_texts
from spacy_cn_lattice.layers.cnn import DilatedCNN
from spacy_cn_lattice.layers.embed import BigramEmbed, CharEmbed
from spacy_cn_lattice.layers.linear import apply_linear
from spacy_cn_lattice.layers.matmul import matmul
from spacy_cn_lattice.layers.ops import draw_weights, set_weights
from spacy_cn_lattice.layers.softlexicon import SoftLexicon
from spacy_cn_lattice.layers.tagger import CharVectors, get_lexicon
from spacy_cn_lattice.layers.types import ModelInput
from spacy_cn_lattice.lexicon.build import build_lexicon
from spacy_cn_lattice.lexicon.lattice import build_lattice
from spacy_cn_lattice.lexicon.table import Lexicon
from spacy_cn_lattice.textio.files import replacing

N_COMPONENTS = 207  # With the 49 tags, this fills whole tiles of the matrix product.
_BATCH_TEXTS, _RATE, _TABLE_RATE, _TAG_WEIGHT = 32, 0.003, 0.1, 3.0


def build_student(width: int) -> Model:
    features = {
        "bigrams": BigramEmbed(min_count=5, id_dropout=0.1),
        "chars": CharEmbed(width=96, min_count=2, id_dropout=0.005),
        "words": SoftLexicon(pooling="mean", min_count=3, id_dropout=0.15, word_dropout=0.03),
    }
    encoder = DilatedCNN(width=width, dilations=[1, 2, 4, 1, 2, 1], context_after=[2, 4])
    return CharVectors(features, encoder)


def read_input(lexicon: Lexicon, texts: list[str]) -> ModelInput:
    batch = join_texts(texts)
    return ModelInput(build_lattice(lexicon, batch.codes, batch.offsets))


@kernel
def step_rows(table: np.ndarray, gradient: np.ndarray, squares: np.ndarray, rate: float) -> None:
    """Adagrad with one sum for each row. Rows that the batch did not read are left alone."""
    for i in range(len(table)):
        if gradient[i, 0] != 0 or gradient[i, 1] != 0:
            squares[i] += np.square(gradient[i]).mean()
            step = rate / np.sqrt(squares[i] + 1e-3)
            for j in range(table.shape[1]):
                table[i, j] -= step * gradient[i, j]
                gradient[i, j] = 0


def fit_basis(shard: Path) -> np.ndarray:
    """Project onto the main components, each scaled by its variance to the power -1/4."""
    states = np.concatenate(load_states(shard)[1]) / np.float32(SCALE)
    variances, axes = np.linalg.eigh(states.T @ states / len(states))
    variances, axes = variances[-N_COMPONENTS:], axes[:, -N_COMPONENTS:]
    basis = axes * variances**-0.25 / np.sqrt(np.sqrt(variances).mean())
    return np.ascontiguousarray(basis / SCALE, np.float32)


def main(cache: Path, output: Path, width: int = 128, n_passes: float = 2.0) -> None:
    fix_random_seed(0)
    shards = [p.with_name(p.name.replace("tags", "shard")) for p in sorted(cache.glob("tags_*"))]
    student, basis = build_student(width), fit_basis(shards[0])
    head = Model(
        "targets", lambda m, X, is_train: apply_linear(m, X), params={"W": None, "b": None}
    )
    tables = student.layers[:-1]
    if output.exists():
        saved = srsly.read_msgpack(output)
        student.from_bytes(saved["student"])
        head.from_bytes(saved["head"])
        order, n_done, squares = saved["order"], saved["n_done"], [*map(np.copy, saved["squares"])]
    else:
        texts = [text for p in shards for text in bytes(np.load(p)["text"]).decode().split("\n")]
        student.initialize(X=read_input(build_lexicon(), texts))
        set_weights(head, "W", draw_weights(width, N_COMPONENTS + 49, scale=0.3 * width**-0.5))
        set_weights(head, "b", np.zeros(N_COMPONENTS + 49))
        order = [i % len(shards) for i in range(round(n_passes * len(shards)))]
        n_done, squares = 0, [np.zeros(len(table.get_param("E"))) for table in tables]
    optimizer = Adam(_RATE, L2=0.01, use_averages=False)
    dense = [(n, k) for n in [*student.walk(), head] for k in n.param_names if k not in ("E", "V")]
    progress = tqdm(range(n_done, len(order)), initial=n_done, total=len(order), mininterval=60)
    for number in progress:
        path = shards[order[number]]
        texts, states = load_states(path)
        tags = np.load(path.with_name(path.name.replace("shard", "tags")))["tags"]
        tags = np.split(tags, np.cumsum([len(text) for text in texts])[:-1])
        items = random.sample(list(zip(texts, states, tags, strict=True)), len(texts))
        errors = []
        for start in range(0, len(items), _BATCH_TEXTS):
            done = number + start / len(items)
            share = min(done + 0.02, 1.0) * min(1.0, 2 * (1 - done / len(order)))
            errors.append(_learn(student, head, basis, items[start : start + _BATCH_TEXTS]))
            optimizer.learn_rate = _RATE * share
            for layer, name in dense:
                optimizer((layer.id, name), layer.get_param(name), layer.get_grad(name))
            for table, sums in zip(tables, squares, strict=True):
                step_rows(table.get_param("E"), table.get_grad("E"), sums, _TABLE_RATE * share)
        progress.set_postfix_str("states {:.3f}, tags {:.3f}".format(*np.mean(errors, 0)), False)
        if number % 10 == 9 or number == len(order) - 1:
            weights = {"width": width, "student": student.to_bytes(), "head": head.to_bytes()}
            with replacing(output) as scratch:
                state = {"order": order, "n_done": number + 1, "squares": squares}
                srsly.write_msgpack(scratch, weights | state)


def _learn(student: Model, head: Model, basis: np.ndarray, items: list) -> tuple[float, float]:
    """Add a batch's gradient. Return the states' squared error and the tags' cross-entropy."""
    texts, states, tags = zip(*items, strict=True)
    X, backprop_student = student.begin_update(read_input(get_lexicon(student), list(texts)))
    Y, backprop_head = head.begin_update(X)
    errors = Y[:, :N_COMPONENTS] - matmul(np.concatenate(states), basis)
    wanted, found = np.concatenate(tags).astype(np.float32), softmax(Y[:, N_COMPONENTS:], axis=1)
    wanted /= wanted.sum(axis=1, keepdims=True)
    d_tags = _TAG_WEIGHT * (found - wanted)
    d_tags[np.abs(d_tags) < 1e-12] = 0  # Subnormal numbers are slow.
    backprop_student(backprop_head(np.hstack([errors * (8 / N_COMPONENTS), d_tags])))
    return np.square(errors).mean(), -(wanted * np.log(found + 1e-9)).sum(axis=1).mean()


if __name__ == "__main__":
    typer.run(main)
