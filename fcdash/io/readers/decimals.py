"""Rows of short decimals, converted by array operations that release the GIL.

A decimal of up to 15 characters is an integer below 2^53 over a power of ten. Both are exact
doubles, so their quotient is correctly rounded, and equals `float(cell)`.
"""

import re

import numpy as np

from fcdash.io.cells import parse_number

CELL_BYTES = 16
MAX_LENGTH = CELL_BYTES - 1  # without the sign
MAX_IRREGULAR_FRACTION = 0.05  # of the cells; such as n/a and 1e-05, which are parsed one by one
SHORT_DECIMAL = re.compile(rf"-?[\d.]{{1,{MAX_LENGTH}}}")
SAMPLE_CELL_COUNT = 8
MINUS, POINT, ZERO = b"-.0"
# By the number of decimals; a cell without a point takes the last entry.
POWERS_OF_TEN = np.array([10**exponent for exponent in range(CELL_BYTES)] + [1], float)
# Row n keeps the last n bytes of a cell.
LENGTH_MASKS = np.tri(CELL_BYTES + 1, CELL_BYTES, -1, np.uint8)[:, ::-1] * 255


def parse_decimal_rows(rows: list[str], separator: str | None, width: int) -> np.ndarray | None:
    """Return the rows x `width` numbers, or None unless they are complete and mostly short."""
    sample = rows[0].split(separator, SAMPLE_CELL_COUNT)[:SAMPLE_CELL_COUNT]
    if sum(bool(SHORT_DECIMAL.fullmatch(cell)) for cell in sample) * 2 < len(sample):
        return None
    text = (separator or " ").join(["0" * MAX_LENGTH, *rows, ""])  # pads the first cell
    if not text.isascii():
        return None
    codes = np.frombuffer(text.encode(), np.uint8)
    bounds = np.flatnonzero(codes == ord(separator or " "))
    starts, ends = bounds[:-1] + 1, bounds[1:]
    row_ends = MAX_LENGTH + np.cumsum([len(row) + 1 for row in rows])
    if separator is None:
        starts, ends = starts[starts < ends], ends[starts < ends]
    if (ends.searchsorted(row_ends, "right") != width * np.arange(1, len(rows) + 1)).any():
        return None
    values, is_irregular = _convert_cells(codes, starts, ends)
    irregular = np.flatnonzero(is_irregular)
    if len(irregular) > MAX_IRREGULAR_FRACTION * len(values):
        return None
    numbers = [parse_number(text[starts[i] : ends[i]]) for i in irregular]
    if None in numbers:
        return None
    values[irregular] = numbers
    return values.reshape(-1, width)


def _convert_cells(
    codes: np.ndarray, starts: np.ndarray, ends: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the value of each codes[start:end], and a mask of the cells that are no decimals."""
    is_negative = codes.take(starts) == MINUS
    lengths = ends - starts - is_negative
    windows = np.ndarray(len(codes) - MAX_LENGTH, f"V{CELL_BYTES}", codes, strides=1)
    digits = windows[ends - CELL_BYTES].view(np.uint8)  # right-aligned
    digits ^= ZERO  # only the characters 0 to 9 become values below 10
    digits &= LENGTH_MASKS.take(lengths, axis=0, mode="clip").ravel()
    is_digit = digits < 10
    # One bit for each character, the lowest for the last.
    point_bits = np.packbits(digits == POINT ^ ZERO).view(">u2").astype(np.uint16)
    other_bits = np.packbits(~is_digit).view(">u2") ^ point_bits
    point_counts = np.bitwise_count(point_bits)
    is_irregular = (other_bits != 0) | (point_counts > 1)
    is_irregular |= (lengths <= point_counts) | (lengths > MAX_LENGTH)
    digits *= is_digit.view(np.uint8)
    values = _join_digits(digits)
    # The point was read as the digit 0, which made the integer part ten times too large.
    scales = POWERS_OF_TEN.take(np.bitwise_count(point_bits - 1))
    values -= np.floor(values / (10 * scales)) * scales * (9 * point_counts)
    values /= scales
    values *= 1 - 2 * is_negative.view(np.int8)
    return values, is_irregular


def _join_digits(digits: np.ndarray) -> np.ndarray:
    """Return the number that each 16 `digits` spell. They are overwritten."""
    for digit_count in 1, 2, 4:  # one multiplication merges each pair of neighbouring groups
        groups = digits.view(f"<u{2 * digit_count}")
        groups *= (10**digit_count << 8 * digit_count) + 1
        groups >>= 8 * digit_count
    halves = digits.view("<i8")
    return halves[::2] * 1e8 + halves[1::2]
