"""Machine-level helpers, mostly for sets of cards held as bits. They run inside kernels only."""

from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

# Untyped, because callers leave out the first argument, which is Numba's own.
intrinsic: Any = extending.intrinsic

_LANES = 8
_INT32 = ir.IntType(32)


@intrinsic
def count(_typing: Any, bits: Any) -> Any:
    """The number of set bits."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.int64), generate


@intrinsic
def lowest(_typing: Any, bits: Any) -> Any:
    """The position of the lowest set bit, or 64 if there is none."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.false_bit)

    return types.int64(types.int64), generate


@intrinsic(prefer_literal=True)
def clear(_typing: Any, record: Any, field: Any) -> Any:
    """Zero a record, from the field with this constant name on. Both lie on 4-byte bounds."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        data = builder.bitcast(arguments[0], _INT32.as_pointer())
        for first in range(record.offset(field.literal_value) // 4, record.size // 4, _LANES):
            zeros = ir.VectorType(_INT32, min(_LANES, record.size // 4 - first))(None)
            target = builder.bitcast(builder.gep(data, [_INT32(first)]), zeros.type.as_pointer())
            builder.store(zeros, target, align=1)

    return types.void(record, field), generate


@intrinsic
def copy(_typing: Any, out: Any, field: Any) -> Any:
    """Copy a record's array field to a contiguous array of the same type and size."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        target = context.make_array(out)(context, builder, arguments[0]).data
        source = context.make_array(field)(context, builder, arguments[1]).data
        size = context.get_constant(types.intp, field.nitems * field.dtype.bitwidth // 8)
        cgutils.raw_memcpy(builder, target, source, size, 1)

    return types.void(out, field), generate


@intrinsic
def copy_record(_typing: Any, out: Any, record: Any) -> Any:
    """Copy a record to another of the same type."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        cgutils.raw_memcpy(builder, *arguments, context.get_constant(types.intp, record.size), 1)

    return types.void(out, record), generate


@intrinsic(prefer_literal=True)
def spread(_typing: Any, out: Any, size: Any, sets: Any, weights: Any) -> Any:
    """Write `out[i] = sum(weight for bits, weight in zip(sets, weights) if bit i of bits)`.

    `size` is a constant and `out` is contiguous. This is most of the work in an observation,
    and LLVM does not vectorise the plain loop, so it is written as vector instructions.
    """

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        data = context.make_array(out)(context, builder, arguments[0]).data
        all_bits = cgutils.unpack_tuple(builder, arguments[2])
        all_weights = [
            context.cast(builder, weight, weights.dtype, out.dtype)
            for weight in cgutils.unpack_tuple(builder, arguments[3])
        ]
        add = builder.fadd if isinstance(out.dtype, types.Float) else builder.add
        for first in range(0, size.literal_value, _LANES):
            lanes = min(_LANES, size.literal_value - first)
            lane_bits = ir.VectorType(_INT32, lanes)([1 << lane for lane in range(lanes)])
            total = None
            for bits, weight in zip(all_bits, all_weights, strict=True):
                byte = builder.trunc(builder.lshr(bits, bits.type(first)), _INT32)
                picked = builder.and_(_splat(builder, byte, lanes), lane_bits)
                filled = _splat(builder, weight, lanes)
                is_set = builder.icmp_unsigned("==", picked, lane_bits)
                term = builder.select(is_set, filled, filled.type(None))
                total = term if total is None else add(total, term)
            target = builder.gep(data, [_INT32(first)])
            builder.store(total, builder.bitcast(target, filled.type.as_pointer()), align=1)

    return types.void(out, size, types.UniTuple(types.int64, len(sets)), weights), generate


@intrinsic(prefer_literal=True)
def above(_typing: Any, values: Any, size: Any, threshold: Any) -> Any:
    """The inverse of `spread`: the set of places `i < size` where `values[i] > threshold`."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        data = context.make_array(values)(context, builder, arguments[0]).data
        bound = context.cast(builder, arguments[2], threshold, values.dtype)
        bits = ir.IntType(64)(0)
        for first in range(0, size.literal_value, _LANES):
            lanes = min(_LANES, size.literal_value - first)
            bounds = _splat(builder, bound, lanes)
            source = builder.bitcast(builder.gep(data, [_INT32(first)]), bounds.type.as_pointer())
            is_above = builder.fcmp_ordered(">", builder.load(source, align=1), bounds)
            found = builder.zext(builder.bitcast(is_above, ir.IntType(lanes)), bits.type)
            bits = builder.or_(bits, builder.shl(found, bits.type(first)))
        return bits

    return types.int64(values, size, threshold), generate


@intrinsic
def write(_typing: Any, out: Any, place: Any, values: Any) -> Any:
    """Write a tuple of numbers of any types from `out[place]` on, and return the next place."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        data = context.make_array(out)(context, builder, arguments[0]).data
        position = arguments[1]
        for value, kind in zip(cgutils.unpack_tuple(builder, arguments[2]), values, strict=True):
            number = context.cast(builder, value, types.unliteral(kind), out.dtype)
            builder.store(number, builder.gep(data, [position]))
            position = builder.add(position, position.type(1))
        return position

    return types.int64(out, types.int64, values), generate


def _splat(builder: Any, value: Any, lanes: int) -> Any:
    empty = ir.VectorType(value.type, lanes)(ir.Undefined)
    first = builder.insert_element(empty, value, _INT32(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(_INT32, lanes)(None))
