"""Writing an observation's numbers inside kernels, as float32 or as `round(255 * value)`."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from ...common.bits import intrinsic, store_sets

# Adding this to a small float32 rounds it, and leaves the result in its lowest bits.
_ROUNDER = 2.0**23


@intrinsic
def level(_typing: Any, out: Any, value: Any) -> Any:
    """A number from 0 to 1, ready to be assigned to a field of the observation `out`."""
    field = out.typeof(next(iter(out.fields)))
    kind = getattr(field, "dtype", field)

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return _converted(context, builder, arguments[1], value, kind)

    return kind(out, value), generate


@intrinsic(prefer_literal=True)
def paint(_typing: Any, field: Any, size: Any, sets: Any, values: Any) -> Any:
    """Give each of a field's `size` places the value of the last set that holds it, or 0."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        all_sets, all_values = (cgutils.unpack_tuple(builder, each) for each in arguments[2:])
        levels = [
            _converted(context, builder, each, values.dtype, field.dtype) for each in all_values
        ]
        data = context.make_array(field)(context, builder, arguments[0]).data
        store_sets(builder, data, size.literal_value, list(zip(all_sets, levels, strict=True)))

    return types.void(field, size, types.UniTuple(types.int64, len(sets)), values), generate


def _converted(context: Any, builder: Any, value: Any, source: Any, target: Any) -> Any:
    if target == types.uint8 and source == types.boolean:
        return builder.sext(value, ir.IntType(8))
    number = context.cast(builder, value, source, types.float32)
    if target == types.float32:
        return number
    rounded = builder.fadd(builder.fmul(number, number.type(255)), number.type(_ROUNDER))
    return builder.trunc(builder.bitcast(rounded, ir.IntType(32)), ir.IntType(8))
