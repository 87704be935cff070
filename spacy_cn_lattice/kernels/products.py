"""A tile of a matrix product, whose sums stay in the vector registers.

A row is read in cells of 32 bits: one float here, or several integers in `integers`.
"""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .simd import CPU_FEATURES, broadcast

# AVX-512 has four times the room of AVX2.
ROWS, COLUMNS = (8, 32) if "+avx512bw" in CPU_FEATURES else (6, 16)
NUMBER = ir.IntType(64)


class TileWriter:
    """Writes the instructions for ROWS lines of sums, each in vectors of `n_lanes` cells."""

    def __init__(self, context: Any, builder: Any, signature: Any, args: Any, n_lanes: int) -> None:
        self.context, self.builder, self.n_lanes = context, builder, n_lanes
        self.args = [
            context.make_array(kind)(context, builder, arg) if hasattr(kind, "ndim") else arg
            for kind, arg in zip(signature.args, args, strict=True)
        ]

    def unpack(self, values: Any) -> list[Any]:
        return cgutils.unpack_tuple(self.builder, values)

    def locate(self, array: Any, *index: Any) -> Any:
        layout = self.unpack(array.shape), self.unpack(array.strides), "C"
        return cgutils.get_item_pointer2(self.context, self.builder, array.data, *layout, index)

    def split(self, line: Any, cell: Any) -> list[Any]:
        """Return the places of the vectors in a line of COLUMNS cells."""
        kind, lanes = (
            ir.VectorType(cell, self.n_lanes).as_pointer(),
            range(0, COLUMNS, self.n_lanes),
        )
        return [self.builder.bitcast(self.builder.gep(line, [NUMBER(j)]), kind) for j in lanes]

    def read(self, line: Any, cell: Any) -> list[Any]:
        return [self.builder.load(vector, align=4) for vector in self.split(line, cell)]

    def write(self, line: Any, vectors: Sequence[Any]) -> None:
        for target, vector in zip(self.split(line, ir.FloatType()), vectors, strict=True):
            self.builder.store(vector, target, align=4)

    def hold(self, line: Sequence[Any]) -> list[list[Any]]:
        """Start the sums of every row from these vectors."""
        return [[cgutils.alloca_once_value(self.builder, v) for v in line] for _ in range(ROWS)]

    def call(self, name: str, result: Any, *args: Any) -> Any:
        kind = ir.FunctionType(result, [arg.type for arg in args])
        function = cgutils.get_or_insert_function(self.builder.module, kind, name)
        return self.builder.call(function, args)

    def add_floats(self, sums: Any, row: Any, weights: Any) -> Any:
        return self.call(f"llvm.fmuladd.v{self.n_lanes}f32", sums.type, row, weights, sums)

    def add_cells(
        self, sums: list[list[Any]], cells: Sequence[Any], line: Any, add: Callable[..., Any]
    ) -> None:
        """Add to each row's sums its cell times a line of weights. Both are given as places."""
        builder = self.builder
        weights = self.read(line, (values := list(map(builder.load, cells)))[0].type)
        for value, parts in zip(values, sums, strict=True):
            row = broadcast(builder, value, self.n_lanes)
            for part, vector in zip(parts, weights, strict=True):
                builder.store(add(builder.load(part), row, vector), part)


def _multiply_tile(_: Any, Y: Any, at: Any, sources: Any, W: Any, b: Any) -> Any:
    """Write ROWS by COLUMNS outputs to Y, as far as it has rows.

    at: the first row and column of Y, that row's place in `sources`, and the bytes between cells.
    sources: for each tap, the addresses of the rows that it reads.
    W: (n_blocks, n_taps, n_in, width), for columns in blocks.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        tile, single = TileWriter(context, builder, signature, args, COLUMNS), ir.FloatType()
        Y, at, sources, W, b = tile.args
        (first, column, place, stride), (_, n_taps, n_in, width) = map(tile.unpack, (at, W.shape))
        block, in_block = builder.udiv(column, width), builder.urem(column, width)
        sums = tile.hold(tile.read(tile.locate(b, column), single))
        with cgutils.for_range(builder, n_taps) as tap:
            listed = tile.locate(sources, tap.index, place)
            starts = [builder.load(builder.gep(listed, [NUMBER(row)])) for row in range(ROWS)]
            with cgutils.for_range(builder, n_in) as k:
                addresses = [builder.add(start, builder.mul(k.index, stride)) for start in starts]
                cells = [builder.inttoptr(address, single.as_pointer()) for address in addresses]
                line = tile.locate(W, block, tap.index, k.index, in_block)
                tile.add_cells(sums, cells, line, tile.add_floats)
        for row, parts in enumerate(sums):
            i = builder.add(first, NUMBER(row))
            with builder.if_then(builder.icmp_signed("<", i, builder.extract_value(Y.shape, 0))):
                tile.write(tile.locate(Y, i, column), list(map(builder.load, parts)))

    return types.void(Y, types.UniTuple(types.int64, 4), sources, W, b), generate


multiply_tile: Any = intrinsic(_multiply_tile)
