"""Emitting vector instructions, for intrinsics. LLVM does not vectorise loops over bits."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils

VECTOR_BYTES = 64
INT32 = ir.IntType(32)


def store_sets(
    context: Any, builder: Any, data: Any, size: int, layers: list[Any], add: Any = None
) -> None:
    """Store `masked_layers` in the `size` places from `data` on."""
    widest = VECTOR_BYTES // context.get_abi_sizeof(layers[0][1].type)
    for first in range(0, size, widest):
        used = min(widest, size - first)
        shifted = [(builder.lshr(bits, bits.type(first)), value) for bits, value in layers]
        vector = masked_layers(builder, max(1 << (used - 1).bit_length(), 8), shifted, add)
        store_lanes(builder, builder.gep(data, [INT32(first)]), vector, used)


def masked_layers(builder: Any, lanes: int, layers: list[Any], add: Any = None) -> Any:
    """A vector in which each member of a set has that set's value, and the other lanes 0.

    `layers` are pairs of a set and a value. Later ones replace earlier ones, or `add` to them.
    """
    total = ir.VectorType(layers[0][1].type, lanes)(None)
    for number, (bits, value) in enumerate(layers):
        members = builder.trunc(bits, ir.IntType(lanes))
        is_member = builder.bitcast(members, ir.VectorType(ir.IntType(1), lanes))
        filled = splat(builder, value, lanes)
        total = builder.select(is_member, add(total, filled) if add and number else filled, total)
    return total


def store_lanes(builder: Any, data: Any, vector: Any, used: int) -> None:
    """Store a vector's first `used` lanes."""
    kept = builder.shuffle_vector(vector, vector, ir.VectorType(INT32, used)([*range(used)]))
    builder.store(kept, builder.bitcast(data, kept.type.as_pointer()), align=1)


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
