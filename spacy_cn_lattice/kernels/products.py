"""Products of rows and matrices in 8-bit integers, with the best instruction that the CPU has.

Each row and each column has a scale of its own, so no text affects another. The integer sums are
exact, so they are the same in any order and on any CPU.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .simd import CPU_FEATURES, broadcast

LEVELS = 127


class Instruction(NamedTuple):
    """It multiplies the integers within each 32 bits of two registers, and adds them to a third."""

    name: str  # nothing for plain 16-bit code, which becomes `pmaddwd` on x86
    n_lanes: int
    row_type: type
    weight_type: type
    zero: int = 0  # what stands for 0 in a row: VNNI takes one side unsigned


def _choose_instruction() -> Instruction:
    if "+avx512vnni" in CPU_FEATURES:
        return Instruction("llvm.x86.avx512.vpdpbusd.512", 16, np.uint8, np.int8, 128)
    if "+avxvnni" in CPU_FEATURES:
        return Instruction("llvm.x86.avx512.vpdpbusd.256", 8, np.uint8, np.int8, 128)
    if "+dotprod" in CPU_FEATURES:
        return Instruction("sdot", 4, np.int8, np.int8)
    n_lanes = 16 if "+avx512bw" in CPU_FEATURES else 8 if "+avx2" in CPU_FEATURES else 4
    return Instruction("", n_lanes, np.int16, np.int16)


INSTRUCTION = _choose_instruction()
# A tile of sums stays in the registers.
ROWS, COLUMNS = (8, 32) if INSTRUCTION.n_lanes == 16 else (6, 16)
_DEPTH = 4 // np.dtype(INSTRUCTION.row_type).itemsize


def pack(W: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Quantize (n_taps, n_in, n_out) weights, as lines of COLUMNS 32-bit cells.

    Each group of COLUMNS outputs has a line of scales and one of biases. Then each tap has a line
    that its sums start from, and the lines of its weights.
    """
    n_taps, n_in, n_out = W.shape
    spare = -n_out % COLUMNS
    W, b = np.pad(W, ((0, 0), (0, 0), (0, spare))), np.pad(b, (0, spare))
    scales = np.maximum(np.abs(W).max(axis=(0, 1)), 1e-20) / LEVELS
    levels = np.rint(W / scales).astype(INSTRUCTION.weight_type)
    cells = levels.reshape(n_taps, n_in // _DEPTH, _DEPTH, -1).transpose(0, 1, 3, 2)
    cells = np.ascontiguousarray(cells).view(np.int32)[..., 0]
    starts = -INSTRUCTION.zero * levels.sum(axis=1, keepdims=True, dtype=np.int32)
    taps = np.concatenate([starts, cells], axis=1).reshape(-1, len(b))
    lines = np.vstack([np.array([scales, b], np.float32).view(np.int32), taps])
    return lines.reshape(len(lines), -1, COLUMNS).transpose(1, 0, 2).reshape(-1, COLUMNS)


def _add_products(builder: Any, sums: Any, row: Any, weights: Any) -> Any:
    n = INSTRUCTION.n_lanes
    kind = ir.FunctionType(sums.type, [sums.type] * 3)
    if INSTRUCTION.name == "sdot":
        # LLVM's own name for it would abort on a CPU that LLVM does not know by name.
        binding.initialize_native_asmparser()
        code = ".arch_extension dotprod\nsdot $0.4s, $2.16b, $3.16b"
        return builder.asm(kind, code, "=w,0,w,w", [sums, row, weights], side_effect=False)
    if INSTRUCTION.name:
        # LLVM upgrades a call whose vectors are split otherwise than its own version's.
        function = cgutils.get_or_insert_function(builder.module, kind, INSTRUCTION.name)
        return builder.call(function, [sums, row, weights])
    halves, wide = (ir.VectorType(ir.IntType(size), 2 * n) for size in (16, 32))
    products = builder.mul(
        *(builder.sext(builder.bitcast(v, halves), wide) for v in (row, weights))
    )
    even, odd = (sums.type(list(range(first, 2 * n, 2))) for first in (0, 1))
    pairs = builder.add(*(builder.shuffle_vector(products, products, i) for i in (even, odd)))
    return builder.add(sums, pairs)


def _multiply_tile(
    _: Any, out: Any, at: Any, rows: Any, scales: Any, taps: Any, packed: Any, line: Any
) -> Any:
    """Compute ROWS by COLUMNS outputs, from the weights at `packed[line]`, and return their end.

    at: the first row and column of `out`, and whether to add the rectified outputs to it.
    taps: their number, the first row that the first reads, and the rows between them.
    scales: for each tap, those of the rows that it reads.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        out, rows, scales, packed = (
            context.make_array(signature.args[i])(context, builder, args[i]) for i in (0, 2, 3, 5)
        )
        first, column, adds = cgutils.unpack_tuple(builder, args[1])
        n_taps, source, gap = cgutils.unpack_tuple(builder, args[4])
        number, cell, n = ir.IntType(64), ir.IntType(32), INSTRUCTION.n_lanes
        integers, floats = ir.VectorType(cell, n), ir.VectorType(ir.FloatType(), n)
        tile = [(row, lane) for row in range(ROWS) for lane in range(0, COLUMNS, n)]

        def locate(array: Any, row: Any, more_rows: int, at: Any, kind: Any) -> Any:
            width = builder.extract_value(array.shape, 1)
            start = builder.mul(builder.add(row, number(more_rows)), width)
            place = builder.gep(builder.gep(array.data, [start]), [at])
            return builder.bitcast(place, kind.as_pointer())

        def read_line(line: Any, more: int, kind: Any) -> dict[int, Any]:
            start = builder.gep(packed.data, [builder.mul(line, number(COLUMNS))])
            places = {i: builder.gep(start, [number(more * COLUMNS + i)]) for _, i in tile}
            return {
                lane: builder.load(builder.bitcast(place, kind.as_pointer()), align=4)
                for lane, place in places.items()
            }

        n_cells = builder.udiv(builder.extract_value(rows.shape, 1), number(_DEPTH))
        step = builder.add(n_cells, number(1))
        totals = {key: cgutils.alloca_once_value(builder, floats(None)) for key in tile}
        with cgutils.for_range(builder, n_taps) as tap:
            line = builder.add(args[6], builder.mul(tap.index, step))
            top = builder.add(source, builder.mul(tap.index, gap))
            starts = read_line(line, 2, integers)
            sums = {key: cgutils.alloca_once_value(builder, starts[key[1]]) for key in tile}
            with cgutils.for_range(builder, n_cells) as k:
                weights = read_line(builder.add(line, k.index), 3, integers)
                at = builder.mul(k.index, number(_DEPTH))
                for (row, lane), total in sums.items():
                    x = broadcast(builder, builder.load(locate(rows, top, row, at, cell)), n)
                    builder.store(
                        _add_products(builder, builder.load(total), x, weights[lane]), total
                    )
            for (row, lane), total in totals.items():
                place = locate(
                    scales, tap.index, 0, builder.add(first, number(row)), floats.element
                )
                product = builder.sitofp(builder.load(sums[row, lane]), floats)
                scaled = builder.fmul(product, broadcast(builder, builder.load(place), n))
                builder.store(builder.fadd(builder.load(total), scaled), total)
        factors, biases = (read_line(args[6], more, floats) for more in (0, 1))
        with builder.if_else(builder.trunc(adds, ir.IntType(1))) as branches:
            for branch, is_adding in zip(branches, (True, False), strict=True):
                with branch:
                    for (row, lane), total in totals.items():
                        target = locate(out, first, row, builder.add(column, number(lane)), floats)
                        value = builder.fmul(builder.load(total), factors[lane])
                        value = builder.fadd(value, biases[lane])
                        if is_adding:
                            is_positive = builder.fcmp_ordered(">", value, floats(None))
                            value = builder.select(is_positive, value, floats(None))
                            value = builder.fadd(builder.load(target, align=4), value)
                        builder.store(value, target, align=4)
        return builder.add(builder.add(args[6], number(2)), builder.mul(n_taps, step))

    at = taps = types.UniTuple(types.int64, 3)
    return types.int64(out, at, rows, scales, taps, packed, types.int64), generate


multiply_tile: Any = intrinsic(_multiply_tile)
