"""A 512-bit mask, one bit for each pixel of a packet, as a value in Numba kernels.

Pixel `16 * bit + lane` has that bit of that lane. The same type also holds 16 sums or 64 bytes.
Each operation is generic LLVM vector code, which LLVM lowers to AVX-512, AVX2, SSE or NEON.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

# Numba passes each intrinsic a first argument that its callers do not, which confuses type checks.
intrinsic: Callable[..., Callable[..., Any]] = extending.intrinsic

PACKET = 512
LANES = 16  # a mask is 16 lanes of 32 bits

I32 = ir.IntType(32)
VECTOR = ir.VectorType(I32, LANES)


class _MaskType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Mask")


MASK = _MaskType()


@register_model(_MaskType)
class _MaskModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, VECTOR)


def aligned_zeros(*shape: int) -> np.ndarray:
    """Zeroed int32s that start on a cache line. A last axis of `LANES` makes rows of masks."""
    size = int(np.prod(shape))
    spare = np.zeros(size + LANES, np.int32)
    skip = -spare.ctypes.data % 64 // 4
    return spare[skip : skip + size].reshape(shape)


def address(context: Any, builder: Any, array_type: Any, array: Any, index: Any, of: Any) -> Any:
    """The address of item `index` when an array's memory is read as items of type `of`."""
    data = context.make_array(array_type)(context, builder, array).data
    return builder.gep(builder.bitcast(data, of.as_pointer()), [index])


def splat(builder: Any, value: Any, count: int) -> Any:
    one = builder.insert_element(ir.VectorType(value.type, count)(None), value, I32(0))
    return builder.shuffle_vector(one, one, ir.VectorType(I32, count)(None))


@intrinsic
def load(_: Any, masks: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(address(context, builder, masks, args[0], args[1], VECTOR), align=64)

    return MASK(masks, types.intp), emit


@intrinsic
def store(_: Any, masks: Any, row: Any, mask: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], address(context, builder, masks, args[0], args[1], VECTOR), align=64)

    return types.none(masks, types.intp, MASK), emit


@intrinsic
def nobody(_: Any) -> Any:
    return MASK(), lambda *_: VECTOR(None)


@intrinsic
def everybody(_: Any) -> Any:
    return MASK(), lambda *_: VECTOR([-1] * LANES)


@intrinsic
def anybody(_: Any, mask: Any) -> Any:
    """1 if any bit is set, else 0."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(I32, [VECTOR])
        fold = cgutils.get_or_insert_function(builder.module, kind, "llvm.vector.reduce.or.v16i32")
        is_set = builder.icmp_unsigned("!=", builder.call(fold, args), I32(0))
        return builder.zext(is_set, cgutils.intp_t)

    return types.intp(MASK), emit


@intrinsic
def lanes_in_use(_: Any, mask: Any) -> Any:
    """A bit for each lane that holds a pixel. It is cheaper to store than `anybody`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(builder.icmp_unsigned("!=", args[0], VECTOR(None)), ir.IntType(16))

    return types.uint16(MASK), emit


def _define_operator(symbol: Callable[..., Any], instruction: str) -> None:
    """It works on each 32-bit lane. A number on the right stands for that number in every lane."""

    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            other = args[1] if b == MASK else splat(builder, args[1], LANES)
            return getattr(builder, instruction)(args[0], other)

        return MASK(MASK, MASK if b == MASK else types.int32), emit

    @overload(symbol, strict=False)
    def _(a: Any, b: Any) -> Any:
        return (lambda a, b: apply(a, b)) if a == MASK else None


for _name in ("and_", "or_", "xor", "add", "sub"):
    _define_operator(getattr(operator, _name), _name)
_define_operator(operator.lshift, "shl")
_define_operator(operator.rshift, "lshr")


@intrinsic
def bit_is_clear(_: Any, values: Any, bit: Any) -> Any:
    """The pixels whose int32 in `values` has a 0 at this bit."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        place = address(context, builder, values, args[0], I32(0), VECTOR)
        to_sign = splat(builder, builder.sub(I32(31), args[1]), LANES)
        mask = VECTOR(None)
        for step in range(32):
            lanes = builder.shl(builder.load(builder.gep(place, [I32(step)]), align=64), to_sign)
            sign = builder.and_(lanes, VECTOR([-(2**31)] * LANES))
            mask = builder.or_(builder.lshr(mask, VECTOR([1] * LANES)), sign)
        return builder.not_(mask)

    return MASK(values, types.int32), emit


@intrinsic
def add_choice(
    _: Any, sums: Any, row: Any, menus: Any, menu: Any, b0: Any, b1: Any, b2: Any
) -> Any:
    """Add to each pixel of `sums[row]` one of the 8 int32s in `menus[menu]`.

    The pixel's bits in the masks b0, b1 and b2 spell which one.
    """
    half = ir.VectorType(I32, 8)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        first = builder.mul(args[1], args[1].type(PACKET // 8))
        target = address(context, builder, sums, args[0], first, half)
        options = builder.load(address(context, builder, menus, args[2], args[3], half), align=32)
        for side in range(2):
            lanes = half(list(range(8 * side, 8 * side + 8)))
            bits = [builder.shuffle_vector(mask, mask, lanes) for mask in args[4:]]
            for phase in range(4):  # gather every fourth pixel's three bits into a nibble
                nibbles = half(None)
                for place, mask in enumerate(bits):
                    ones = builder.and_(
                        builder.lshr(mask, half([phase] * 8)), half([0x11111111] * 8)
                    )
                    nibbles = builder.or_(nibbles, builder.shl(ones, half([place] * 8)))
                for step in range(phase, 32, 4):
                    choice = builder.and_(
                        builder.lshr(nibbles, half([step - phase] * 8)), half([7] * 8)
                    )
                    chosen = half(None)
                    for lane in map(I32, range(8)):  # LLVM turns this into one permute
                        option = builder.extract_element(
                            options, builder.extract_element(choice, lane)
                        )
                        chosen = builder.insert_element(chosen, option, lane)
                    place = builder.gep(target, [I32(2 * step + side)])
                    builder.store(
                        builder.add(builder.load(place, align=32), chosen), place, align=32
                    )

    return types.none(sums, types.intp, menus, types.intp, MASK, MASK, MASK), emit
