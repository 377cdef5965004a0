"""A hint that starts to bring memory into the cache."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from .bits import intrinsic
from .vectors import INT32, call

LINE_BYTES = 64


@intrinsic
def prefetch(_typing: Any, values: Any, place: Any) -> Any:
    """All of `values[place]`, a number or a record. A place past the end does no harm."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        data = context.make_array(values)(context, builder, arguments[0]).data
        item = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        for offset in range(0, context.get_abi_sizeof(data.type.pointee), LINE_BYTES):
            # For reading, into every level of the data cache.
            hints = builder.gep(item, [INT32(offset)]), INT32(0), INT32(3), INT32(1)
            call(builder, "llvm.prefetch.p0", ir.VoidType(), *hints)

    return types.void(values, types.int64), generate
