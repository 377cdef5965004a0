"""Emitting vector instructions, for intrinsics. LLVM does not vectorise loops over bits."""

from collections.abc import Sequence
from typing import Any

from llvmlite import ir
from numba.core import cgutils

VECTOR_BYTES = 64
INT32 = ir.IntType(32)


def store_sets(
    context: Any, builder: Any, data: Any, size: int, layers: list[Any], add: Any = None
) -> None:
    """Give each of `size` places from `data` on the value of the sets that hold it, or 0.

    `layers` are pairs of a set and a value. Later ones replace earlier ones, or `add` to them.
    """
    kind = layers[0][1].type
    width = context.get_abi_sizeof(kind)
    for places in blocks(size, VECTOR_BYTES // width):
        total = ir.VectorType(kind, len(places))(None)
        for number, (bits, value) in enumerate(layers):
            filled = splat(builder, value, len(places))
            if add and number:
                filled = add(total, filled)
            total = builder.select(members(builder, bits, places, 8 * width), filled, total)
        store(builder, data, places[0], total)


def blocks(size: int, most: int) -> list[range]:
    """Runs that cover `size` places. The last overlaps, as a part of a vector is slow to store."""
    lanes = min(most, 1 << size.bit_length() - 1)
    firsts = [*range(0, size - lanes, lanes), size - lanes]
    return [range(first, first + lanes) for first in firsts]


def members(builder: Any, bits: Any, places: Sequence[int], width: int) -> Any:
    """Whether each of `places` is in the set `bits`, worked out in lanes of `width` bits.

    Casting the set to a vector of bits would be plainer, but without AVX-512 that goes bit by bit.
    """
    pieces = builder.bitcast(bits, ir.VectorType(ir.IntType(width), 64 // width))
    around = lanes_of(builder, pieces, [place // width for place in places])
    own = around.type([1 << place % width for place in places])
    return builder.icmp_unsigned("==", builder.and_(around, own), own)


def lanes_of(builder: Any, vector: Any, lanes: Sequence[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(INT32, len(lanes))([*lanes]))


def store(builder: Any, data: Any, first: int, vector: Any) -> None:
    address = builder.gep(data, [INT32(first)])
    builder.store(vector, builder.bitcast(address, vector.type.as_pointer()), align=1)


def splat(builder: Any, value: Any, lanes: int) -> Any:
    empty = ir.VectorType(value.type, lanes)(ir.Undefined)
    first = builder.insert_element(empty, value, INT32(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(INT32, lanes)(None))


def has_feature(context: Any, feature: str) -> bool:
    return f"+{feature}" in context.codegen().magic_tuple()[-1].split(",")


def call(builder: Any, name: str, result: Any, *arguments: Any, **flags: Any) -> Any:
    kind = ir.FunctionType(result, [each.type for each in arguments])
    function = cgutils.get_or_insert_function(builder.module, kind, name)
    return builder.call(function, arguments, **flags)
