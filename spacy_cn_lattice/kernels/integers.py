"""Matrix products in 8-bit integers, with the CPU's best instruction.

The inputs are taken in chunks. Within a chunk, each row and each column has a scale of its own, so
no text affects another. The sums are exact, and the same on any CPU.

With no VNNI, x86 is quick only if it can sum in 16 bits. It then sums the first two products of
each four apart from the last two, and such a sum is at most the product of the two halves' lengths.
So the scales bound those lengths, and not the largest numbers.
"""

from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .compiled import lean_kernel
from .products import COLUMNS, NUMBER, ROWS, TileWriter
from .simd import (
    CPU_FEATURES,
    LANES,
    allocate,
    broadcast,
    larger_half,
    load,
    splat,
    sqrt,
    store,
    write_prefetch,
)

CHUNK, BLOCK = 128, 4 * ROWS  # so many inputs of so many rows are quantized together
# The modes of a product. The first writes `X @ W + b`. The second adds `X @ W`, which costs little
# where X is zero. The third writes one block of mixed rows, each tile by its own quarter of W.
WRITTEN, ADDED, MIXED = range(3)
# Rounding adds at most 4 to the length of 64 numbers, and 131 * 250 is below 2 ** 15.
_ROW_LENGTH, _COLUMN_LENGTH = 127, 246
# The lines of a block's weights are followed by these.
_STARTS, _SCALES, _BIASES, _N_MORE = range(4)


class Instruction(NamedTuple):
    """It multiplies the integers within each 32 bits of two registers."""

    name: str  # nothing for plain 16-bit code
    n_lanes: int
    row_type: type = np.uint8
    weight_type: type = np.int8
    sum_type: type = np.int32


def _choose_instruction() -> Instruction:
    choices = {
        "+avx512vnni": Instruction("llvm.x86.avx512.vpdpbusd.512", 16),
        "+avxvnni": Instruction("llvm.x86.avx512.vpdpbusd.256", 8),
        "+avx512bw": Instruction("llvm.x86.avx512.pmaddubs.w.512", 16, sum_type=np.int16),
        "+avx2": Instruction("llvm.x86.avx2.pmadd.ub.sw", 8, sum_type=np.int16),
        "+dotprod": Instruction("sdot", 4, np.int8),
    }
    found = (choice for feature, choice in choices.items() if feature in CPU_FEATURES)
    return next(found, Instruction("", 4, np.int16, np.int16))


INSTRUCTION = _choose_instruction()
_DEPTH = 4 // np.dtype(INSTRUCTION.row_type).itemsize  # the integers in a cell
_ZERO = 128 * (INSTRUCTION.row_type is np.uint8)  # x86 takes one side unsigned


def pack(W: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Quantize (n_in, n_out) weights as lines of COLUMNS cells: by chunk, then block of columns."""
    whole = np.zeros((len(W) + -len(W) % LANES + 1, len(b) + -len(b) % COLUMNS), np.float32)
    whole[: len(W), : len(b)], whole[-1, : len(b)] = W, b
    chunks = [_pack_chunk(whole[:-1][k : k + CHUNK], whole[-1]) for k in range(0, len(W), CHUNK)]
    return np.concatenate([np.zeros((0, COLUMNS), np.int32), *chunks])


def _pack_chunk(W: np.ndarray, b: np.ndarray) -> np.ndarray:
    squares = np.square(W[::2]) + np.square(W[1::2])
    lengths = np.sqrt(squares.reshape(-1, 2, len(b)).sum(axis=0))
    # Nor may a pair of products pass 16 bits, with 128 added to each number of the row.
    pairs = np.abs(W[::2] + W[1::2]) + np.sqrt(squares)
    limits = np.vstack([np.abs(W) / 127, pairs / 253, lengths / _COLUMN_LENGTH])
    scales = limits.max(axis=0, initial=1e-20)
    levels = np.rint(W / scales).astype(INSTRUCTION.weight_type)
    cells = levels.reshape(-1, _DEPTH, len(b)).transpose(0, 2, 1).copy()
    # Sums wrap around, so only their final values need to fit.
    by_sum = cells.reshape(len(cells), len(b) * 4 // np.dtype(INSTRUCTION.sum_type).itemsize, -1)
    starts = (-_ZERO * by_sum.sum(axis=(0, 2), dtype=np.int32)).astype(INSTRUCTION.sum_type)
    lines = np.concatenate([x.ravel().view(np.int32) for x in (cells, starts, scales, b)])
    return lines.reshape(-1, len(b) // COLUMNS, COLUMNS).transpose(1, 0, 2).reshape(-1, COLUMNS)


class Room(NamedTuple):
    """For a block of rows."""

    levels: np.ndarray
    squares: np.ndarray  # each row's, summed into one vector
    scales: np.ndarray  # and below them, their inverses
    mixes: np.ndarray  # for each row, `(i, j, weight)` stands for `X[i] + weight * X[j]`

    @classmethod
    def make(cls) -> "Room":
        size = BLOCK + -BLOCK % LANES
        squares, scales = (allocate(shape, np.float32) for shape in ((size, LANES), (2, size)))
        squares[:] = scales[:] = 0
        levels = allocate((BLOCK, CHUNK), INSTRUCTION.row_type)
        return cls(levels, squares, scales, np.zeros((BLOCK, 3), np.int32))


@lean_kernel
def multiply(
    X: np.ndarray,
    Y: np.ndarray,
    packed: np.ndarray,
    levels: np.ndarray,
    squares: np.ndarray,
    scales: np.ndarray,
    mixes: np.ndarray,
    job: tuple[int, int, int, int, int],
) -> int:
    """Multiply by the weights that start at a line of `packed`, and return where they end.

    job: the mode, that line, the first row of X, the first row of Y, and the number of rows.
        Y must have room for whole tiles.
    """
    mode, line, source, target, n_rows = job
    end = line
    for first in range(0, n_rows, BLOCK):
        end, n = line, min(n_rows - first, BLOCK)
        for i in range(0 if mode == MIXED else n):
            mixes[i, 0], mixes[i, 1], mixes[i, 2] = source + first + i, source + first + i, 0
        for low in range(0, X.shape[1], CHUNK):
            size, adds = min(X.shape[1] - low, CHUNK), mode == ADDED or low > 0
            for i in range(n):
                total, a, b, weight = splat(np.float32(0)), mixes[i, 0], mixes[i, 1], mixes[i, 2]
                for j in range(low, low + size, LANES):
                    x = load(X, b, j) * weight + load(X, a, j)
                    total += x * x
                store(squares, i, 0, total)
            for i in range(0, n, LANES):
                scale = sqrt(larger_half(squares, i)) * (1 / _ROW_LENGTH)
                store(scales, 0, i, scale)
                store(scales, 1, i, splat(np.float32(1)) / (scale + 1e-20))
            n_needed, n_lines = n, size // _DEPTH + _N_MORE
            while adds and n_needed and scales[0, n_needed - 1] == 0:
                n_needed -= 1
            for i in range(n_needed):
                factor = scales[1, i]
                a, b, weight = mixes[i, 0], mixes[i, 1], mixes[i, 2]
                for j in range(0, size, LANES):
                    x = load(X, b, low + j) * weight + load(X, a, low + j)
                    store(levels, i, j, x * factor + _ZERO)
            step = Y.shape[1] // COLUMNS * n_lines
            for i in range(0, n_needed, ROWS):
                at = end + (i // ROWS * step if mode == MIXED else 0)
                for column in range(0, Y.shape[1], COLUMNS):
                    tile = i, target + first + i, column, at, size // _DEPTH
                    _multiply_tile(Y, tile, levels, scales, packed, adds)
                    at += n_lines
            end += step * (BLOCK // ROWS if mode == MIXED else 1)
    return end


def _add_halves(builder: Any, a: Any, b: Any) -> Any:
    """Multiply the 16-bit halves of each lane, and add the two. On x86 that is `pmaddwd`."""
    halves, wide = (ir.VectorType(ir.IntType(size), 2 * a.type.count) for size in (16, 32))
    products = builder.mul(*(builder.sext(builder.bitcast(v, halves), wide) for v in (a, b)))
    even, odd = (a.type(list(range(first, wide.count, 2))) for first in (0, 1))
    return builder.add(*(builder.shuffle_vector(products, products, i) for i in (even, odd)))


def _add_products(tile: TileWriter, sums: Any, row: Any, weights: Any) -> Any:
    builder, n = tile.builder, tile.n_lanes
    if INSTRUCTION.sum_type is np.int16:
        factors = (builder.bitcast(v, ir.VectorType(ir.IntType(8), 4 * n)) for v in (row, weights))
        return builder.add(sums, tile.call(INSTRUCTION.name, sums.type, *factors))
    if INSTRUCTION.name == "sdot":
        # LLVM's own name for it would abort on a CPU that LLVM does not know by name.
        binding.initialize_native_asmparser()
        code = ".arch_extension dotprod\nsdot $0.4s, $2.16b, $3.16b"
        kind = ir.FunctionType(sums.type, [sums.type] * 3)
        return builder.asm(kind, code, "=w,0,w,w", [sums, row, weights], side_effect=False)
    if INSTRUCTION.name:
        # LLVM upgrades a call whose vectors are split otherwise than its own version's.
        return tile.call(INSTRUCTION.name, sums.type, sums, row, weights)
    return builder.add(sums, _add_halves(builder, row, weights))


def _write_tile(_: Any, Y: Any, at: Any, levels: Any, scales: Any, packed: Any, adds: Any) -> Any:
    """at: the row of `levels`, the row and column of Y, the line of weights, and their number."""
    n, cell, single = INSTRUCTION.n_lanes, ir.IntType(32), ir.FloatType()
    bits = np.iinfo(INSTRUCTION.sum_type).bits
    cells, held = ir.VectorType(cell, n), ir.VectorType(ir.IntType(bits), n * 32 // bits)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        tile = TileWriter(context, builder, signature, args, n)
        Y, at, levels, scales, packed, adds = tile.args
        source, first, column, line, n_cells = tile.unpack(at)
        weights = builder.gep(packed.data, [builder.mul(line, NUMBER(COLUMNS))])

        def get_line(k: Any, more: int = 0) -> Any:
            index = builder.mul(builder.add(k, NUMBER(more)), NUMBER(COLUMNS))
            return builder.gep(weights, [index])

        targets = [tile.locate(Y, builder.add(first, NUMBER(row)), column) for row in range(ROWS)]
        for target, j in product(targets, range(0, COLUMNS, LANES)):
            write_prefetch(builder, builder.gep(target, [NUMBER(j)]))
        starts = tile.read(get_line(n_cells, _STARTS), cell)
        sums = tile.hold([builder.bitcast(vector, held) for vector in starts])
        inputs = builder.bitcast(tile.locate(levels, source, NUMBER(0)), cell.as_pointer())
        with cgutils.for_range(builder, n_cells) as k:
            top = builder.gep(inputs, [k.index])
            places = [builder.gep(top, [NUMBER(row * CHUNK // _DEPTH)]) for row in range(ROWS)]
            tile.add_cells(sums, places, get_line(k.index), partial(_add_products, tile))
        factors = tile.read(get_line(n_cells, _SCALES), single)
        biases = builder.bitcast(get_line(n_cells, _BIASES), single.as_pointer())
        for row, (target, parts) in enumerate(zip(targets, sums, strict=True)):
            scale = builder.load(tile.locate(scales, NUMBER(0), builder.add(source, NUMBER(row))))
            scale = broadcast(builder, scale, n)
            outputs, bases = [], tile.read(builder.select(adds, target, biases), single)
            for part, factor, base in zip(parts, factors, bases, strict=True):
                total = builder.bitcast(builder.load(part), cells)
                total = _add_halves(builder, total, cells([0x10001] * n)) if bits == 16 else total
                scaled = builder.fmul(builder.sitofp(total, scale.type), scale)
                outputs.append(tile.add_floats(base, scaled, factor))
            tile.write(target, outputs)

    return types.void(
        Y, types.UniTuple(types.int64, 5), levels, scales, packed, types.boolean
    ), generate


_multiply_tile: Any = intrinsic(_write_tile)
