"""A tile of a matrix product, in float32 or in 8-bit integers, with the CPU's best instruction.

A row is read in cells of 32 bits: one float, or several integers. Integer rows and columns each
have a scale of their own, so no text affects another. Their sums are exact on any CPU.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .simd import CPU_FEATURES, broadcast, write_larger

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
# A tile of sums stays in the vector registers. AVX-512 has four times the room of AVX2.
ROWS, COLUMNS = (8, 32) if "+avx512bw" in CPU_FEATURES else (6, 16)
DEPTH = 4 // np.dtype(INSTRUCTION.row_type).itemsize  # the integers in a cell


def pack(W: np.ndarray) -> np.ndarray:
    """Quantize (n_taps, n_in, n_out) weights, as (n_blocks, n_taps, n_lines, COLUMNS) cells.

    The lines of a tap's weights are followed by one that its sums start from, and one of scales.
    """
    n_taps, n_in, n_out = W.shape
    W = np.pad(W, ((0, 0), (0, 0), (0, -n_out % COLUMNS)))
    scales = np.maximum(np.abs(W).max(axis=(0, 1)), 1e-20) / LEVELS
    levels = np.rint(W / scales).astype(INSTRUCTION.weight_type)
    cells = levels.reshape(n_taps, n_in // DEPTH, DEPTH, -1).transpose(0, 1, 3, 2)
    cells = np.ascontiguousarray(cells).view(np.int32)[..., 0]
    starts = -INSTRUCTION.zero * levels.sum(axis=1, keepdims=True, dtype=np.int32)
    factors = np.broadcast_to(scales.astype(np.float32).view(np.int32), starts.shape)
    lines = np.concatenate([cells, starts, factors], axis=1)
    return lines.reshape(*lines.shape[:2], -1, COLUMNS).transpose(2, 0, 1, 3)


def _add_products(builder: Any, sums: Any, row: Any, weights: Any) -> Any:
    n, kind = sums.type.count, ir.FunctionType(sums.type, [sums.type] * 3)
    if sums.type.element == ir.FloatType():
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{n}f32")
        return builder.call(function, [row, weights, sums])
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


def _multiply_tile(_: Any, Y: Any, at: Any, sources: Any, W: Any, b: Any, adds: Any) -> Any:
    """Write ROWS by COLUMNS outputs to Y, as far as it has rows, or with `adds`, add their ReLU.

    at: the first row and column of Y, that row's place in `sources`, and the bytes between cells.
    sources: for each tap, the addresses of the rows that it reads. Integers end with their scale.
    W: (n_blocks, n_taps, n_lines, width), for columns in blocks. Integers are as from `pack`.
    """
    is_float = W.dtype == types.float32
    number, n = ir.IntType(64), COLUMNS if is_float else INSTRUCTION.n_lanes
    floats = ir.VectorType(ir.FloatType(), n)
    cells = floats if is_float else ir.VectorType(ir.IntType(32), n)
    rows, lanes = range(ROWS), range(0, COLUMNS, n)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        Y, sources, W, b = (
            context.make_array(signature.args[i])(context, builder, args[i]) for i in (0, 2, 3, 4)
        )
        first, column, place, stride = cgutils.unpack_tuple(builder, args[1])
        _, n_taps, n_lines, width = cgutils.unpack_tuple(builder, W.shape)
        block, in_block = builder.udiv(column, width), builder.urem(column, width)
        n_cells = n_lines if is_float else builder.sub(n_lines, number(2))
        stride = stride if is_float else number(4)

        def locate(array: Any, *index: Any) -> Any:
            shape, strides = (
                cgutils.unpack_tuple(builder, x) for x in (array.shape, array.strides)
            )
            return cgutils.get_item_pointer2(
                context, builder, array.data, shape, strides, "C", index
            )

        def split(line: Any, kind: Any) -> list[Any]:
            """Return the places of the vectors in a line of COLUMNS cells."""
            starts = [builder.gep(line, [number(lane)]) for lane in lanes]
            return [builder.bitcast(start, kind.as_pointer()) for start in starts]

        def read(line: Any, kind: Any) -> list[Any]:
            return [builder.load(vector, align=4) for vector in split(line, kind)]

        def read_cell(row: Any, k: Any, kind: Any) -> Any:
            address = builder.add(row, builder.mul(k, stride))
            value = builder.load(builder.inttoptr(address, kind.element.as_pointer()))
            return broadcast(builder, value, n)

        def hold(line: list[Any]) -> list[list[Any]]:
            return [[cgutils.alloca_once_value(builder, value) for value in line] for _ in rows]

        biases = locate(b, column)
        totals = hold(read(biases, floats) if is_float else [floats(None) for _ in lanes])
        with cgutils.for_range(builder, n_taps) as tap:
            listed = locate(sources, tap.index, place)
            starts = [builder.load(builder.gep(listed, [number(row)])) for row in rows]
            last_line = locate(W, block, tap.index, n_cells, in_block)
            sums = totals if is_float else hold(read(last_line, cells))
            with cgutils.for_range(builder, n_cells) as k:
                weights = read(locate(W, block, tap.index, k.index, in_block), cells)
                for start, parts in zip(starts, sums, strict=True):
                    x = read_cell(start, k.index, cells)
                    for part, w in zip(parts, weights, strict=True):
                        builder.store(_add_products(builder, builder.load(part), x, w), part)
            for row in () if is_float else rows:
                scale = read_cell(starts[row], n_cells, floats)
                for total, part in zip(totals[row], sums[row], strict=True):
                    scaled = builder.fmul(builder.sitofp(builder.load(part), floats), scale)
                    builder.store(builder.fadd(builder.load(total), scaled), total)
        factors = locate(W, block, number(0), builder.add(n_cells, number(1)), in_block)
        for row in rows:
            i, values = builder.add(first, number(row)), list(map(builder.load, totals[row]))
            if not is_float:
                scaled = map(builder.fmul, values, read(factors, floats))
                values = list(map(builder.fadd, scaled, read(biases, floats)))
            with builder.if_then(builder.icmp_signed("<", i, builder.extract_value(Y.shape, 0))):
                for target, value in zip(split(locate(Y, i, column), floats), values, strict=True):
                    with builder.if_else(args[5]) as (adding, replacing):
                        with adding:
                            old = builder.load(target, align=4)
                            rectified = write_larger(builder, value, floats(None))
                            builder.store(builder.fadd(old, rectified), target, align=4)
                        with replacing:
                            builder.store(value, target, align=4)

    return types.void(Y, types.UniTuple(types.int64, 4), sources, W, b, types.boolean), generate


multiply_tile: Any = intrinsic(_multiply_tile)
