"""A packet's mask table: for any threshold, which of its pixels are at or below it."""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from tesela.engine.columns import Columns
from tesela.engine.cpu.jit import step
from tesela.engine.cpu.masks import anybody, bit_is_clear, everybody, load, store


class Digits(NamedTuple):
    """Where each column's rows lie in the table, whose row 0 is empty.

    A column has a row for its missing pixels. Then, for each digit from the lowest, it has an
    empty row and the rows "at most 0", "at most 1", and so on.
    """

    bits: np.ndarray  # (columns,) a bin number is three digits of this many bits
    start: np.ndarray  # (columns + 1,) each column's first row
    missing_bin: np.ndarray  # (columns,) the bin of NaN, above all others

    @classmethod
    def of(cls, columns: Columns) -> "Digits":
        bits = np.array([-(-int(top).bit_length() // 3) for top in columns.missing_bin], np.int32)
        start = np.cumsum([1, *(1 + 3 * ((1 << bits) + 1))], dtype=np.int32)
        return cls(bits, start, columns.missing_bin)

    def rows(
        self, column: np.ndarray, top_bin: np.ndarray, missing_left: np.ndarray
    ) -> list[np.ndarray]:
        """For each split, the rows of its three digits and of the missing pixels that go left."""
        bits, start = self.bits.take(column), self.start.take(column)
        digits = [_digit_row(start, bits, digit, top_bin) for digit in range(3)]
        return [*digits, start * missing_left]


@register_jitable
def _digit_row(start: Any, bits: Any, digit: int, bin_number: Any) -> Any:
    """The row of the pixels whose digit is at most that digit of `bin_number`."""
    radix = 1 << bits
    return start + 2 + digit * (radix + 1) + (bin_number >> digit * bits & radix - 1)


@step
def fill_table(digits: Digits, bins: np.ndarray, start: int, table: np.ndarray) -> bool:
    """Fill `table` for the packet from `bins[:, start]` on. Returns whether a value is missing."""
    any_missing = 0
    for column in range(len(digits.bits)):
        bits, row = digits.bits[column], digits.start[column]
        for digit in range(3):
            first = _digit_row(row, bits, digit, 0)
            store(table, first, everybody())
            for bit in range(bits):  # each further bit doubles the rows
                clear = bit_is_clear(bins[column, start:], np.int32(digit * bits + bit))
                for lower in range(first, first + (1 << bit)):
                    rest_at_most = load(table, lower)
                    store(table, lower, clear & rest_at_most)
                    store(table, lower + (1 << bit), clear | rest_at_most)
        last = digits.missing_bin[column] - 1
        low, middle = _digit_row(row, bits, 0, last), _digit_row(row, bits, 1, last)
        missing = everybody() ^ at_most(table, low, middle, _digit_row(row, bits, 2, last))
        store(table, row, missing)
        any_missing |= anybody(missing)
    return any_missing > 0


@step
def at_most(table: np.ndarray, low: int, middle: int, high: int) -> Any:
    """The pixels at or below the bin whose digits have these rows: compare digit by digit."""
    rest = load(table, middle - 1) | (load(table, middle) & load(table, low))
    return load(table, high - 1) | (load(table, high) & rest)
