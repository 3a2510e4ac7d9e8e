"""Operations on eight neighbours in an array, and a hint to the cache, in generic LLVM code."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from tesela.engine.cpu.masks import I32, address, intrinsic, splat


@intrinsic
def count_below(_: Any, values: Any, first: Any, limit: Any) -> Any:
    """How many of the 8 float32s from `values[first]` on are below `limit`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        place = address(context, builder, values, args[0], args[1], ir.FloatType())
        eight = builder.bitcast(place, ir.VectorType(ir.FloatType(), 8).as_pointer())
        below = builder.fcmp_ordered("<", builder.load(eight, align=4), splat(builder, args[2], 8))
        return builder.ctpop(builder.zext(builder.bitcast(below, ir.IntType(8)), cgutils.intp_t))

    return types.intp(values, types.intp, types.float32), emit


@intrinsic
def prefetch(_: Any, values: Any, index: Any) -> Any:
    """Start bringing `values[index]` into the cache. An index out of bounds does no harm."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        place = address(
            context, builder, values, args[0], args[1], context.get_data_type(values.dtype)
        )
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, I32, I32, I32])
        fetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(fetch, [builder.bitcast(place, cgutils.voidptr_t), I32(0), I32(3), I32(1)])

    return types.none(values, types.intp), emit


@intrinsic
def at_least(_: Any, values: Any, first: Any, limit: Any) -> Any:
    """A bit for each of the 8 integers from `values[first]` on, set where it reaches `limit`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        eight = ir.VectorType(context.get_data_type(values.dtype), 8)
        place = address(context, builder, values, args[0], args[1], eight.element)
        loaded = builder.load(builder.bitcast(place, eight.as_pointer()), align=1)
        compare = builder.icmp_signed if values.dtype.signed else builder.icmp_unsigned
        reaches = compare(">=", loaded, splat(builder, args[2], 8))
        return builder.zext(builder.bitcast(reaches, ir.IntType(8)), cgutils.intp_t)

    return types.intp(values, types.intp, values.dtype), emit


@intrinsic
def append_places(_: Any, out: Any, end: Any, first: Any, bits: Any) -> Any:
    """Write `first + i` from `out[end]` on, for each bit i that is set of 8. Returns the new end.

    It always writes 8 uint16s, so it has no branch to mispredict.
    """
    eight = ir.VectorType(ir.IntType(16), 8)
    places = [sorted(range(8), key=lambda i: ~byte >> i & 1) for byte in range(256)]

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        rows = ir.ArrayType(eight, 256)([eight(row) for row in places])
        table = context.insert_unique_const(builder.module, "places", rows)
        chosen = builder.load(builder.gep(table, [I32(0), args[3]]))
        chosen = builder.add(chosen, splat(builder, builder.trunc(args[2], eight.element), 8))
        place = address(context, builder, out, args[0], args[1], eight.element)
        builder.store(chosen, builder.bitcast(place, eight.as_pointer()), align=2)
        return builder.add(args[1], builder.ctpop(args[3]))

    return types.intp(out, types.intp, types.intp, types.intp), emit
