"""From an observation's numbers back to sets and counts, inside kernels."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from ...common.bits import intrinsic
from ...common.compiler import kernel


@intrinsic(prefer_literal=True)
def marked(_typing: Any, values: Any, size: Any) -> Any:
    """The set of positions below `size` at which `values` is not zero: `bits.spread` undone.

    `size` is a constant and `values` is contiguous.
    """

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        data = context.make_array(values)(context, builder, arguments[0]).data
        vector = ir.VectorType(ir.IntType(values.dtype.bitwidth), size.literal_value)
        loaded = builder.load(builder.bitcast(data, vector.as_pointer()), align=1)
        flags = builder.icmp_unsigned("!=", loaded, vector(None))
        return builder.zext(builder.bitcast(flags, ir.IntType(size.literal_value)), ir.IntType(64))

    return types.int64(values, size), generate


@kernel
def whole(value: float, scale: int) -> int:
    """The whole number that was observed as `value`, its quotient by `scale`."""
    return int(np.float64(value) * scale + 0.5)


@kernel
def tally(value: float) -> int:
    """The count n that was observed as n / (n + 10)."""
    return whole(value / (1.0 - value), 10)
