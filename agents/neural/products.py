"""Matrix products that skip zeros, for small networks on a processor.

Most features are zero, and so are half of a ReLU's outputs. Skipping them, on blocks that stay
in the cache, beats a dense library at these sizes. Each row's sum runs in a fixed order, so a
result does not depend on the other rows.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from ...common.arrays import Array
from ...common.bits import intrinsic
from ...common.compiler import inlined, kernel
from ...common.vectors import call
from ...envs.core.reading import marked

BLOCK = 64
"""Rows are worked on so many at a time, and every width is padded to a multiple of it."""
_CACHE_LINE = 16
_VECTOR = ir.VectorType(ir.FloatType(), BLOCK)
_MULTIPLY_ADD = f"llvm.fmuladd.v{BLOCK}f32"


def padded_zeros(rows: int, columns: int) -> Array:
    """A matrix for these products. Its rows begin on cache lines, and spread over the cache."""
    width = -(-columns // BLOCK) * BLOCK + _CACHE_LINE
    memory = np.zeros(rows * width + _CACHE_LINE, np.float32)
    start = -(memory.__array_interface__["data"][0] // 4) % _CACHE_LINE
    return memory[start : start + rows * width].reshape(rows, width)


@kernel
def clear(matrix: Array) -> None:
    for row in range(len(matrix)):
        for column in range(matrix.shape[1]):
            matrix[row, column] = 0


@kernel
def add_product(left: Array, right: Array, out: Array, rows: int) -> None:
    """`out[:rows] += left[:rows] @ right`."""
    for first in range(0, left.shape[1] - _CACHE_LINE, BLOCK):
        for column in range(0, out.shape[1] - _CACHE_LINE, BLOCK):
            panel = right[first:, column:]
            for row in range(rows):
                factors = left[row, first:]
                _add_rows(out[row, column:], panel, factors, marked(factors, BLOCK))


@kernel
def add_transposed_product(left: Array, right: Array, out: Array, rows: int, sets: Array) -> None:
    """`out += left[:rows].T @ right[:rows]`, for up to BLOCK rows. `sets` is room to work in."""
    for place in range(len(out)):
        sets[place] = 0
    for row in range(rows):
        factors, bit = left[row], 1 << row
        for place in range(len(out)):
            sets[place] |= bit if factors[place] != 0 else 0
    for column in range(0, out.shape[1] - _CACHE_LINE, BLOCK):
        panel = right[:, column:]
        for place in range(len(out)):
            _add_rows(out[place, column:], panel, left[:, place], sets[place])


@inlined
def dot(left: Array, right: Array) -> np.float32:
    """Of two rows of padded matrices."""
    total = np.float32(0)
    for first in range(0, len(left) - _CACHE_LINE, BLOCK):
        total += _dot_block(left, right, first)
    return total


@intrinsic
def _dot_block(_typing: Any, left: Any, right: Any, first: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        starts = (
            builder.gep(context.make_array(kind)(context, builder, value).data, [arguments[2]])
            for kind, value in zip((left, right), arguments, strict=False)
        )
        vectors = (
            builder.load(builder.bitcast(at, _VECTOR.as_pointer()), align=4) for at in starts
        )
        terms = _VECTOR.element(0), builder.fmul(*vectors)
        name = f"llvm.vector.reduce.fadd.v{BLOCK}f32"
        return call(builder, name, _VECTOR.element, *terms, fastmath=["reassoc"])

    return types.float32(left, right, types.int64), generate


@intrinsic
def _add_rows(_typing: Any, out: Any, matrix: Any, factors: Any, places: Any) -> Any:
    """`out[:BLOCK] += factors[i] * matrix[i, :BLOCK]` for each `i` in the set `places`.

    The sum stays in registers, which LLVM does not manage for the plain loop.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        target, rows, scales = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args[:3], arguments, strict=False)
        )
        lanes = ir.VectorType(ir.IntType(32), BLOCK)(None)

        def load(array: Any, place: Any, kind: Any) -> Any:
            offset = builder.mul(place, builder.extract_value(array.strides, 0))
            bytes_ = builder.bitcast(array.data, cgutils.voidptr_t)
            address = builder.bitcast(builder.gep(bytes_, [offset]), kind.as_pointer())
            return builder.load(address, align=4)

        left = cgutils.alloca_once_value(builder, arguments[3])
        total = cgutils.alloca_once_value(builder, load(target, cgutils.intp_t(0), _VECTOR))
        test, body, end = (builder.append_basic_block() for _ in range(3))
        builder.branch(test)
        builder.position_at_end(test)
        bits = builder.load(left)
        builder.cbranch(cgutils.is_not_null(builder, bits), body, end)
        builder.position_at_end(body)
        place = builder.cttz(bits, cgutils.true_bit)
        scale = load(scales, place, _VECTOR.element)
        scale = builder.insert_element(_VECTOR(None), scale, bits.type(0))
        terms = [builder.shuffle_vector(scale, scale, lanes), load(rows, place, _VECTOR)]
        builder.store(call(builder, _MULTIPLY_ADD, _VECTOR, *terms, builder.load(total)), total)
        builder.store(builder.and_(bits, builder.sub(bits, bits.type(1))), left)
        builder.branch(test)
        builder.position_at_end(end)
        address = builder.bitcast(target.data, _VECTOR.as_pointer())
        builder.store(builder.load(total), address, align=4)

    return types.void(out, matrix, factors, types.int64), generate
