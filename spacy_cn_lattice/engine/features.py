"""Features that are written straight into their columns of the network's input."""

from collections.abc import Callable

import numpy as np
from thinc.api import Model

from ..kernels.matmul import matmul
from ..kernels.simd import LANES, load, splat, store, vector_kernel
from ..layers.features.embed import CODE_BITS
from ..layers.features.softlexicon import N_SETS
from ..layers.features.words import LOG_TOTAL, N_COUNT_BUCKETS, N_LENGTHS
from ..layers.ops import get_weights
from ..layers.pretrained.fixed import get_fixed
from ..layers.types import ModelInput

Writer = Callable[[Model, ModelInput, np.ndarray, int], None]

_NO_VECTORS = np.zeros((0, 0), np.float32)
_ZERO, _NINE = ord("0"), ord("9")


def choose_writer(feature: Model, width: int) -> Writer:
    """A feature with no kernel here, such as a user's own, runs as it does in training."""
    if feature.name == "softlexicon" and not width % (N_SETS * LANES):
        return _write_words
    is_cased = "keep_case" in feature.attrs and feature.attrs["keep_case"].value
    if feature.name in ("char_embed", "bigram_embed") and not (is_cased or width % LANES):
        return _write_embedding
    return _write_plainly


def _freeze(*arrays: np.ndarray) -> tuple[np.ndarray, ...]:
    """numba indexes a tuple only if its arrays are alike, and loaded ones are read-only."""
    views = tuple(map(np.ndarray.view, arrays))
    for view in views:
        view.setflags(write=False)
    return views


def _write_plainly(feature: Model, inputs: ModelInput, out: np.ndarray, column: int) -> None:
    Y = feature.predict(inputs)
    out[:, column : column + Y.shape[1]] = Y


def _write_embedding(feature: Model, inputs: ModelInput, out: np.ndarray, column: int) -> None:
    lattice, fixed = inputs.lattice, get_fixed(feature)
    keys, index = _freeze(feature.attrs["keys"], fixed.index)
    tables = (keys, index), get_weights(feature, "E"), fixed.values
    is_pair, room = feature.name == "bigram_embed", np.empty((3, len(out)), np.int64)
    _embed(lattice.codes, lattice.offsets, is_pair, *tables, fixed.step, room, out, column)


@vector_kernel
def _embed(
    codes: np.ndarray,
    offsets: np.ndarray,
    is_pair: bool,
    known: tuple[np.ndarray, np.ndarray],
    E: np.ndarray,
    fixed: np.ndarray,
    step: float,
    room: np.ndarray,
    out: np.ndarray,
    column: int,
) -> None:
    keys, n_known = room[2], len(known[0]) - 1
    for sequence in range(len(offsets) - 1):
        following = 0
        for i in range(offsets[sequence + 1] - 1, offsets[sequence] - 1, -1):
            code = _ZERO if _ZERO <= codes[i] <= _NINE else codes[i]
            keys[i], following = code << CODE_BITS | following if is_pair else code, code
            room[0, i] = room[1, i] = 0
    # All the binary searches take each step together, so that they wait for memory together.
    for table in range(2):
        listed, rows, size = known[table], room[table], len(known[table])
        while size > 1:
            half = size >> 1
            for i in range(len(keys)):
                rows[i] += half * (listed[np.uint64(rows[i] + half)] <= keys[i])
            size -= half
        for i in range(len(keys)):
            rows[i] = rows[i] if size and listed[rows[i]] == keys[i] else -1
    for i in range(len(keys)):
        row, fixed_row = room[0, i], room[1, i]
        if row < 0 and len(E) > n_known:
            row = n_known + keys[i] % (len(E) - n_known)
        for j in range(0, E.shape[1], LANES):
            value = load(E, row, j) if row >= 0 else splat(np.float32(0))
            if fixed_row >= 0:
                value += load(fixed, fixed_row, j) * step
            store(out, i, column + j, value)


def _write_words(feature: Model, inputs: ModelInput, out: np.ndarray, column: int) -> None:
    attrs, lattice, fixed = feature.attrs, inputs.lattice, get_fixed(feature)
    lexicon, (starts, ends, words) = lattice.lexicon, lattice.matches
    V, counts = get_weights(feature, "V"), attrs["counts"]
    by_word = (
        lexicon.tags,
        lexicon.sources,
        attrs["rows"],
        counts,
        fixed.index if fixed else counts,
    )
    _pool_words(
        starts,
        ends,
        words,
        np.log1p(lexicon.counts.take(words)),
        _freeze(*by_word),
        attrs["first_rows"],
        attrs["pooling"].value == "count",
        get_weights(feature, "E"),
        fixed.values,
        fixed.step,
        matmul(lattice.get_vectors(), V) if len(V) else _NO_VECTORS,
        get_weights(feature, "none"),
        np.empty((len(words), len(by_word)), np.int32),
        np.zeros((2, len(out) + 1)),
        np.zeros((len(out), N_SETS), np.float32),
        out,
        column,
    )


@vector_kernel
def _pool_words(
    starts: np.ndarray,
    ends: np.ndarray,
    words: np.ndarray,
    log_counts: np.ndarray,
    by_word: tuple[np.ndarray, ...],
    first_rows: np.ndarray,
    by_count: bool,
    E: np.ndarray,
    fixed: np.ndarray,
    step: float,
    vectors: np.ndarray,
    none: np.ndarray,
    ids: np.ndarray,
    path: np.ndarray,
    totals: np.ndarray,
    out: np.ndarray,
    column: int,
) -> None:
    """SoftLexicon, as `layers.words` and `layers.softlexicon` define it."""
    width = E.shape[1]
    for k in range(len(by_word)):
        values = by_word[k]
        for match in range(len(words)):
            ids[match, k] = values[words[match]]
    # The likeliest segmentation. The sums are exact, so what follows a sequence changes nothing.
    costs, choices, match = path[0], path[1], len(words) - 1
    for i in range(len(out) - 1, -1, -1):
        costs[i], choices[i] = costs[i + 1] + LOG_TOTAL + 1, -1
        while match >= 0 and starts[match] == i:
            cost = costs[ends[match]] + (np.float32(LOG_TOTAL) - log_counts[match])
            if cost < costs[i]:
                costs[i], choices[i] = cost, match
            match -= 1
        for j in range(column, column + N_SETS * width, LANES):
            store(out, i, j, splat(np.float32(0)))
    reached = 0
    for match in range(len(words)):
        start, end = starts[match], ends[match]
        is_best = start >= reached and choices[start] == match
        reached = end if is_best else reached
        bucket, length = int(np.ceil(log_counts[match])), end - start
        count_row = first_rows[2] + (bucket if bucket < N_COUNT_BUCKETS else N_COUNT_BUCKETS - 1)
        length_row = first_rows[3] + 2 * ((length if length < N_LENGTHS else N_LENGTHS) - 1)
        weight = np.float32(ids[match, 3] + 1 if by_count else 1)
        for j in range(0, width, LANES):
            vector = load(E, first_rows[0] + ids[match, 0], j) + load(E, count_row, j)
            vector += load(E, first_rows[1] + ids[match, 1], j) + load(E, length_row + is_best, j)
            if ids[match, 2] >= 0:
                vector += load(E, ids[match, 2], j)
            if len(fixed) and ids[match, 4] >= 0:
                vector += load(fixed, ids[match, 4], j) * step
            if len(vectors):
                vector += load(vectors, match, j)
            for i in range(start, end):
                place = 2 * (i == end - 1) + ((i == start) == (i == end - 1))
                at = column + place * width + j
                store(out, i, at, load(out, i, at) + vector * weight)
                totals[i, place] += np.float32(0) if j else weight
    for i in range(len(out)):
        whole = np.float32(0)
        for place in range(N_SETS):
            whole += totals[i, place] if totals[i, place] else np.float32(1)
        for place in range(N_SETS):
            total = totals[i, place]
            share = np.float32(N_SETS) / whole
            if not by_count:
                share = np.float32(1) / total if total else np.float32(1)
            for j in range(0, width, LANES):
                at = column + place * width + j
                store(out, i, at, (load(out, i, at) if total else load(none, place, j)) * share)
