"""The vector operations of the sweep, which turn masks into bytes and look those up in tables."""

from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target

from tesela.engine.cpu.masks import I32, LANES, MASK, VECTOR, address, intrinsic, splat


class _Shuffle(NamedTuple):
    """An instruction that replaces each byte by an entry of a table."""

    feature: str
    name: str
    width: int  # bytes at a time
    reach: int  # entries


_SHUFFLES = [
    _Shuffle("+avx512vbmi", "llvm.x86.avx512.permvar.qi.512", 64, 64),
    _Shuffle("+avx512bw", "llvm.x86.avx512.pshuf.b.512", 64, 16),
    _Shuffle("+avx2", "llvm.x86.avx2.pshuf.b", 32, 16),
    _Shuffle("+ssse3", "llvm.x86.ssse3.pshuf.b.128", 16, 16),
]
_FEATURES = cpu_target.target_context.codegen().magic_tuple()[2].split(",")
_SHUFFLE = next((shuffle for shuffle in _SHUFFLES if shuffle.feature in _FEATURES), None)
REACH = _SHUFFLE.reach if _SHUFFLE else 0  # 0 where the processor has no such instruction


def sweep_pays(columns: int) -> bool:
    """Packets of few columns are so alike that walking them beats a sweep with narrow shuffles."""
    return _SHUFFLE is not None and (_SHUFFLE.width == 64 or columns > 4)


_I8 = ir.IntType(8)
_BYTES = ir.VectorType(_I8, 64)


def _choose(builder: Any, mask: Any, where_set: Any, where_clear: Any) -> Any:
    return builder.xor(where_clear, builder.and_(mask, builder.xor(where_set, where_clear)))


def _pick(builder: Any, one: Any, other: Any, places: Any) -> Any:
    return builder.shuffle_vector(one, other, ir.VectorType(I32, len(places))(list(places)))


def _join(builder: Any, parts: list[Any]) -> Any:
    if not (half := len(parts) // 2):
        return parts[0]
    one, other = _join(builder, parts[:half]), _join(builder, parts[half:])
    return _pick(builder, one, other, range(2 * one.type.count))


@intrinsic
def next_turn(_: Any, goes_left: Any, test: Any, turns: Any) -> Any:
    """The pixels that go left on the level below `turns`, each at the node that those led it to."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        went_left = cgutils.unpack_tuple(builder, args[2], len(turns))

        def below(depth: int, place: int) -> Any:
            if depth < len(turns):
                left, right = below(depth + 1, place + 2**depth), below(depth + 1, place)
                return _choose(builder, went_left[depth], left, right)
            row = builder.load(address(context, builder, test, args[1], I32(2**depth + place), I32))
            row = builder.zext(row, cgutils.intp_t)
            return builder.load(
                address(context, builder, goes_left, args[0], row, VECTOR), align=64
            )

        return below(0, 0)

    return MASK(goes_left, test, turns), emit


@intrinsic
def store_as_bytes(_: Any, out: Any, row: Any, masks: Any) -> Any:
    """Give each pixel a byte, whose bits are its bits in the masks. They fill eight rows.

    This transposes 8 x 8 bits, by swapping the corners of blocks of 8, then 4, then 2.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        rows = cgutils.unpack_tuple(builder, args[2]) + [VECTOR(None)] * (8 - len(masks))
        for gap, pattern in ((4, 0x0F0F0F0F), (2, 0x33333333), (1, 0x55555555)):
            keep, by = VECTOR([pattern] * LANES), VECTOR([gap] * LANES)
            for i in (i for i in range(8) if not i & gap):
                upper, lower = rows[i], rows[i + gap]
                rows[i] = _choose(builder, keep, upper, builder.shl(lower, by))
                rows[i + gap] = _choose(builder, keep, builder.lshr(upper, by), lower)
        first = address(context, builder, out, args[0], args[1], VECTOR)
        for i, part in enumerate(rows):
            builder.store(part, builder.gep(first, [I32(i)]), align=64)

    return types.none(out, types.intp, masks), emit


@intrinsic
def look_up(_: Any, tables: Any, tree: Any, skip: Any, places: Any) -> Any:
    """Each byte's entries in the four 64-byte `tables[tree]`.

    They are zero for a byte that is not among the REACH from `skip` on.
    """
    assert _SHUFFLE
    _, name, width, reach = _SHUFFLE
    piece, entries = ir.VectorType(_I8, width), ir.VectorType(_I8, reach)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(piece, [piece, piece])
        shuffle = cgutils.get_or_insert_function(builder.module, kind, name)
        index = builder.bitcast(args[3], _BYTES)
        if reach < 64:  # the instruction gives zero for an index of 128 or more
            index = builder.xor(index, splat(builder, builder.trunc(args[2], _I8), 64))
            index = builder.add(index, _BYTES([128 - reach] * 64))
        indices = [_pick(builder, index, index, range(i, i + width)) for i in range(0, 64, width)]
        first = builder.add(builder.mul(args[1], args[1].type(4 * 64)), args[2])
        first = address(context, builder, tables, args[0], first, _I8)
        results = []
        for byte in range(4):
            place = builder.bitcast(builder.gep(first, [I32(64 * byte)]), entries.as_pointer())
            table = builder.load(place, align=1)
            table = _pick(builder, table, table, [i % reach for i in range(width)])
            parts = [builder.call(shuffle, [table, part]) for part in indices]
            results.append(builder.bitcast(_join(builder, parts), VECTOR))
        return context.make_tuple(builder, signature.return_type, results)

    return types.UniTuple(MASK, 4)(tables, types.intp, types.intp, MASK), emit


@intrinsic
def odd_bytes(_: Any, values: Any) -> Any:
    """Every second byte, as a 16-bit number."""
    pairs = ir.VectorType(ir.IntType(16), 32)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        shifted = builder.lshr(builder.bitcast(args[0], pairs), pairs([8] * 32))
        return builder.bitcast(shifted, VECTOR)

    return MASK(MASK), emit
