"""Random damage to each part of a saved component is refused, or leaves one that works."""

import json
import random
import zlib
from pathlib import Path

import numpy as np
import pytest
import spacy
import srsly

from spacy_cn_lattice import make_example
from spacy_cn_lattice.errors import InputError

STORED = Path(__file__).parents[1] / "data" / "pipelines" / "af17298"
# tests/bert has those that need the extra, and test_tok2vec.py the one with no component of ours.
NAMES = [
    path.parent.name
    for path in sorted(STORED.glob("*/config.cfg"))
    if '"cn_lattice_' in (config := path.read_text("utf-8")) and "CharTransformer" not in config
]
TEXTS = ["库尔勒香梨产自新疆，A股的青禾研究院也在新疆。", "", " 梨\n"]
QUICK = ("default", "hmm", "mln", "stack_lstm")
N_TRIALS = 40


def damage_array(array, rng):
    array = array.copy()
    if array.size and rng.random() < 0.5:
        wild = [np.nan, np.inf, -np.inf] if array.dtype.kind == "f" else [-(2**31), -2, 2**31 - 1]
        array.flat[rng.randrange(array.size)] = rng.choice([*wild, 0, 1, len(array), 5000])
        return array
    shapes = [array[:1], array[1:], array[..., :-1], array.T, array[None], array[::-1], array[:0]]
    return rng.choice([*shapes, np.concatenate([array] * 2), array.astype(rng.choice("fdiq"))])


def damage_bytes(data, rng):
    i = rng.randrange(len(data) + 1)
    return rng.choice([data[:i], data[:i] + rng.randbytes(1) + data[i + 1 :], data[:i] + data])


def damage(value, rng):
    """Change one thing, somewhere in a tree whose leaves may be messages themselves."""
    if rng.random() < 0.04:
        return rng.choice([None, -1, 0, 2**40, 0.5, "梨", [], {}, b"", np.zeros(3, np.float32)])
    if isinstance(value, dict | list) and value:
        value = value.copy()
        keys = list(value) if isinstance(value, dict) else range(len(value))
        # Large parts hold more that can go wrong.
        (key,) = rng.choices(keys, [len(srsly.msgpack_dumps(value[k])) ** 0.3 for k in keys])
        if rng.random() < 0.04:
            del value[key]
        else:
            value[key] = damage(value[key], rng)
        return value
    if isinstance(value, np.ndarray):
        return damage_array(value, rng)
    if isinstance(value, bytes):
        try:
            return srsly.msgpack_dumps(damage(srsly.msgpack_loads(value), rng))
        except ValueError:
            return damage_bytes(value, rng)
    if isinstance(value, str):
        return rng.choice([value[1:], value[:-1], value * 2, value.replace("\n", ""), value[::-1]])
    return rng.choice([None, -1, 0, 1, 99, 1e-9, "梨"])


def damage_part(saved, name, rng, *, mend):
    parts = srsly.msgpack_loads(saved)
    if rng.random() < 0.2:
        parts[name] = damage_bytes(parts[name], rng)
    elif name == "cfg":
        parts[name] = json.dumps(damage(json.loads(parts[name]), rng), default=repr).encode()
    else:
        parts[name] = damage(parts[name], rng)
    if mend:
        try:
            checksums = {key: zlib.crc32(parts[key]) for key in ("model", "words")}
            cfg = json.loads(parts["cfg"]) | {"format": 1, "checksums": checksums}
            parts["cfg"] = json.dumps(cfg).encode()
        except (ValueError, TypeError):
            pass
    return srsly.msgpack_dumps(parts)


def use(nlp, pipe):
    for text in TEXTS:
        assert all(0 <= ent._.score <= 1 for ent in nlp(text).ents)
    if hasattr(pipe, "update"):
        example = make_example(nlp, TEXTS[0], [(7, 9, pipe.labels[-1])])
        assert pipe.update([example])[pipe.name] >= -1e-6


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=() if name in QUICK else pytest.mark.slow) for name in NAMES]
)
def test_damage_is_refused_and_changes_nothing_or_else_does_no_harm(name):
    nlp, rng = spacy.load(STORED / name), random.Random(name)
    ours = [pipe for _, pipe in nlp.pipeline if hasattr(pipe, "_save") and pipe._save().parts]
    pipe, n_refused = ours[-1], 0
    saved = pipe.to_bytes()
    for trial in range(N_TRIALS):
        part, mend = ("model", "cfg", "model", "words", "model")[trial % 5], trial % 4 > 0
        try:
            pipe.from_bytes(damage_part(saved, part, rng, mend=mend))
        except InputError:
            n_refused += 1
        else:
            if mend:
                use(nlp, pipe)
                pipe.from_bytes(saved)
        assert pipe.to_bytes() == saved, trial
    assert n_refused > N_TRIALS / 2
