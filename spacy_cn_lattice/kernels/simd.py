"""Vectors of 16 numbers for kernels. numba has no such type, so this gives it LLVM's.

A loop that is written in vectors does the same operations for every row, wherever the row lies in
its batch, and compiles quickly. LLVM splits a vector into as many registers as the CPU needs.
Vectors add, subtract, multiply and divide, with each other and with a number on their right.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import (
    intrinsic,
    lower_builtin,
    models,
    overload,
    register_jitable,
    register_model,
    type_callable,
)
from numpy._core import _multiarray_umath  # type: ignore[attr-defined]

LANES = 16
# What is compiled in must follow the features that key numba's cache, and not the host's.
CPU_FEATURES = frozenset(cpu_target.target_context.codegen().magic_tuple()[2].split(","))
# LLVM does not look for ARM's dot products, but NumPy does.
_IS_NATIVE = config.CPU_FEATURES is None  # type: ignore[attr-defined]
_FINDS_DOTS = _IS_NATIVE and _multiarray_umath.__cpu_features__.get("ASIMDDP")
CPU_FEATURES |= {"+dotprod"} if _FINDS_DOTS else set()

_INDEX = ir.IntType(32)


@register_jitable
def allocate(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """As `np.empty`, at the start of a cache line: a vector across two is slow to read."""
    size = 1
    for length in shape:
        size *= length
    room: np.ndarray = np.empty(size + 64, dtype)
    return room[-np.int64(room.ctypes.data) % 64 // room.itemsize :][:size].reshape(shape)


class _Vector(types.Type):
    def __init__(self, dtype: types.Float) -> None:
        self.dtype = dtype
        super().__init__(f"Vector({dtype})")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Vector) -> None:
        lane = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(lane, LANES))


def broadcast(builder: Any, value: Any, n_lanes: int = LANES) -> Any:
    """Write the instructions that copy a value to every lane."""
    single = builder.insert_element(ir.VectorType(value.type, 1)(ir.Undefined), value, _INDEX(0))
    return builder.shuffle_vector(single, single, ir.VectorType(_INDEX, n_lanes)(None))


def _fill(kind: Any, value: float) -> Any:
    return kind([value] * kind.count)


def _define(function: Callable[..., Any], write: Callable[..., Any]) -> Any:
    """Let kernels call a function on a vector and more. `write` gets them all as vectors."""

    @type_callable(function)
    def _type(_: Any) -> Callable[..., Any]:
        return lambda a, b=None, c=None: a if type(a) is _Vector else None

    @lower_builtin(function, _Vector, types.VarArg(types.Any))
    def _lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vectors = [
            value
            if isinstance(kind, _Vector)
            else broadcast(builder, context.cast(builder, value, kind, signature.args[0].dtype))
            for kind, value in zip(signature.args, args, strict=True)
        ]
        return write(builder, *vectors)

    return function


def _operation(write: Callable[..., Any]) -> Any:
    return _define(lambda *args: NotImplemented, write)


_define(operator.add, ir.IRBuilder.fadd)
_define(operator.iadd, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.fmul)
_define(operator.truediv, ir.IRBuilder.fdiv)


def _locate(context: Any, builder: Any, kinds: Any, args: Any) -> Any:
    """The arguments are an array and its index, of which any part may be a tuple."""
    kind, index = kinds[0], []
    array = context.make_array(kind)(context, builder, args[0])
    for part, value in zip(kinds[1:], args[1:], strict=True):
        is_tuple = isinstance(part, types.BaseTuple)
        pairs = zip(cgutils.unpack_tuple(builder, value), part) if is_tuple else [(value, part)]  # noqa: B905
        index += [context.cast(builder, *pair, types.intp) for pair in pairs]
    pointer = cgutils.get_item_pointer(context, builder, kind, array, index)
    lane = context.get_value_type(kind.dtype)
    return builder.bitcast(pointer, ir.VectorType(lane, LANES).as_pointer())


def _load(_: Any, array: Any, row: Any, column: Any) -> Any:
    """Read from `array[row, column]` on. The row may be a tuple. Signed integers become float32."""
    result = _Vector(array.dtype if isinstance(array.dtype, types.Float) else types.float32)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value = builder.load(_locate(context, builder, signature.args[:3], args[:3]), align=1)
        is_float = array.dtype == result.dtype
        return value if is_float else builder.sitofp(value, context.get_value_type(result))

    return result(array, row, column), generate


def _store(_: Any, array: Any, row: Any, column: Any, vector: Any) -> Any:
    """Write from `array[row, column]` on. For an array of small integers, float32 is rounded."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        value = args[3]
        if array.dtype != vector.dtype:
            # Adding this leaves the nearest integer in the lowest bits.
            value = builder.fadd(value, _fill(value.type, 1.5 * 2**23))
            value = builder.bitcast(value, ir.VectorType(_INDEX, LANES))
            value = builder.trunc(value, ir.VectorType(ir.IntType(array.dtype.bitwidth), LANES))
        builder.store(value, _locate(context, builder, signature.args[:3], args[:3]), align=1)

    return types.void(array, row, column, vector), generate


def _splat(_: Any, number: Any) -> Any:
    """Copy a float to every lane."""
    return _Vector(number)(number), lambda context, builder, _, args: broadcast(builder, args[0])


def write_prefetch(builder: Any, place: Any) -> None:
    place = builder.bitcast(place, cgutils.voidptr_t)
    kind = ir.FunctionType(ir.VoidType(), [place.type, *[_INDEX] * 3])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [place, *map(_INDEX, (0, 3, 1))])


def _prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start to fetch `array[index]` into the cache. It need not exist."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        write_prefetch(builder, _locate(context, builder, signature.args, args))

    return types.void(array, index), generate


def write_larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _fold_rows(*joins: Callable[..., Any]) -> Any:
    """Make an intrinsic that reads LANES rows of LANES numbers, from a row on, and gives a lane for
    each. It halves the rows with each operation in turn: first by their fours, then within those.
    """

    def write(builder: Any, vectors: list[Any]) -> Any:
        for join, size in zip(joins, (8, 4, 1, 1), strict=True):
            sides = [[i for i in range(2 * LANES) if i // size % 2 == side] for side in (0, 1)]
            masks = [ir.VectorType(_INDEX, LANES)(lanes) for lanes in sides]
            vectors = [
                join(builder, *(builder.shuffle_vector(a, b, mask) for mask in masks))
                for a, b in zip(vectors[::2], vectors[1::2], strict=True)
            ]
        return vectors[0]

    def fold_rows(_: Any, array: Any, row: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            zero = context.get_constant(types.intp, 0)
            first = _locate(context, builder, [*signature.args, types.intp], [*args, zero])
            places = [builder.gep(first, [_INDEX(i)]) for i in range(LANES)]
            return write(builder, [builder.load(place, align=1) for place in places])

        return _Vector(array.dtype)(array, types.intp), generate

    return intrinsic(fold_rows)


load: Any = intrinsic(_load)
store: Any = intrinsic(_store)
prefetch: Any = intrinsic(_prefetch)
splat: Any = intrinsic(_splat)
larger = _operation(write_larger)
# It also takes two numbers, and is then quicker than `max`, which minds NaN.
overload(larger)(lambda a, b: (lambda a, b: a if a > b else b) if type(a) is not _Vector else None)
add_lanes = _fold_rows(*[ir.IRBuilder.fadd] * 4)
# The larger of two sums: of the first two lanes of each four, and of the last two.
larger_half = _fold_rows(*[ir.IRBuilder.fadd] * 3, write_larger)


@_operation
def sqrt(builder: Any, x: Any) -> Any:
    name, kind = f"llvm.sqrt.v{LANES}f32", ir.FunctionType(x.type, [x.type])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [x])


@_operation
def exp(builder: Any, x: Any) -> Any:
    """e ** x as 2 ** n * e ** rest, by the rest's series. Lanes are float32, and are clipped."""
    kind, n_bits, bias, n_terms = x.type, 23, 127, 6
    limit, rounder = (bias - 10) * math.log(2), _fill(kind, 1.5 * 2**n_bits + bias)
    x = write_larger(builder, x, _fill(kind, -limit))
    x = builder.select(builder.fcmp_ordered("<", x, _fill(kind, limit)), x, _fill(kind, limit))
    rounded = builder.fadd(builder.fmul(x, _fill(kind, 1 / math.log(2))), rounder)
    rest = builder.fsub(x, builder.fmul(builder.fsub(rounded, rounder), _fill(kind, math.log(2))))
    series = _fill(kind, 1 / math.factorial(n_terms - 1))
    for k in reversed(range(n_terms - 1)):
        series = builder.fadd(builder.fmul(series, rest), _fill(kind, 1 / math.factorial(k)))
    bits = ir.VectorType(_INDEX, LANES)
    power = builder.shl(builder.bitcast(rounded, bits), _fill(bits, n_bits))
    return builder.fmul(series, builder.bitcast(power, kind))
