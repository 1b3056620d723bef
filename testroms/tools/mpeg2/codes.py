"""The variable-length codes of annex B, as strings of 0 and 1."""

from collections.abc import Iterable


def bits(*fields: tuple[int, int]) -> str:
    """Each field is a value and its width."""
    return "".join(format(value & (1 << width) - 1, f"0{width}b") for value, width in fields if width)


def descending(values_by_length: dict[int, Iterable[int]]) -> dict[int, str]:
    """A table in which each value has the highest code of its length that is still free."""
    longest = max(values_by_length)
    codes, free = {}, 1 << longest
    for length, values in values_by_length.items():
        for value in values:
            free -= 1 << longest - length
            codes[value] = bits((free >> longest - length, length))
    return codes


# Table B.1: the distance from the last coded macroblock.
INCREMENTS = descending(
    {1: [1], 3: [2, 3], 4: [4, 5], 5: [6, 7], 7: [8, 9], 8: range(10, 16), 10: range(16, 22), 11: range(22, 34)}
)
ADD_33 = "00000001000"
# Tables B.2 to B.4, by the kind of picture. The others are keyed by: forward vector, backward vector, coded blocks.
INTRA_TYPES = {"I": "1", "P": "00011", "B": "00011"}
PREDICTED_TYPES = {
    "P": {(True, False, True): "1", (False, False, True): "01", (True, False, False): "001"},
    "B": {
        (True, True, False): "10",
        (True, True, True): "11",
        (False, True, False): "010",
        (False, True, True): "011",
        (True, False, False): "0010",
        (True, False, True): "0011",
    },
}
# Table B.9: which of the six blocks are coded, the first in bit 5.
PATTERNS = descending(
    {
        3: [60],
        4: [4, 8, 16, 32],
        5: [12, 48, 20, 40, 28, 44, 52, 56, 1, 61, 2, 62],
        6: [24, 36, 3, 63],
        7: [5, 9, 17, 33, 6, 10, 18, 34],
        8: [7, 11, 19, 35, 13, 49, 21, 41, 14, 50, 22, 42, 15, 51, 23, 43]
        + [25, 37, 26, 38, 29, 45, 53, 57, 30, 46, 54, 58],
        9: [31, 47, 55, 59, 27, 39],
    }
)
# Table B.10, without the sign.
MOTION_CODES = descending({1: [0], 2: [1], 3: [2], 4: [3], 6: [4], 7: [5, 6, 7], 9: [8, 9, 10], 10: range(11, 17)})
# Tables B.12 and B.13, by the size of a DC difference.
LUMA_SIZES = ["100", "00", "01", "101", "110", "1110", "11110", "111110", "1111110"]
CHROMA_SIZES = ["00", "01", "10", "110", "1110", "11110", "111110", "1111110", "11111110"]
# The codes of table B.14 that have up to seven bits, by run and level. Every other pair is escaped.
SHORT_CODES = {
    (0, 1): "11",
    (1, 1): "011",
    (0, 2): "0100",
    (2, 1): "0101",
    (0, 3): "00101",
    (3, 1): "00111",
    (4, 1): "00110",
    (1, 2): "000110",
    (5, 1): "000111",
    (6, 1): "000101",
    (7, 1): "000100",
    (0, 4): "0000110",
    (2, 2): "0000100",
    (8, 1): "0000111",
    (9, 1): "0000101",
}
ESCAPE, END_OF_BLOCK = "000001", "10"

# Vectors run from -64 to 63 half samples.
F_CODE = 3


def increment(distance: int) -> str:
    escapes, rest = divmod(distance - 1, 33)
    return ADD_33 * escapes + INCREMENTS[rest + 1]


def vector_difference(difference: int) -> str:
    low_bits = F_CODE - 1
    limit = 16 << low_bits
    difference = (difference + limit) % (2 * limit) - limit
    if difference == 0:
        return MOTION_CODES[0]
    size = abs(difference) - 1
    return MOTION_CODES[(size >> low_bits) + 1] + bits((difference < 0, 1), (size, low_bits))


def dc_difference(difference: int, chroma: bool) -> str:
    size = abs(difference).bit_length()
    return (CHROMA_SIZES if chroma else LUMA_SIZES)[size] + bits((difference - (difference < 0), size))


def coefficients(levels: Iterable[int], intra: bool) -> str:
    """The levels in scan order, without an intra block's DC."""
    codes, run = "", 0
    for level in levels:
        if level == 0:
            run += 1
            continue
        short = SHORT_CODES.get((run, abs(level)))
        if not intra and not codes and (run, abs(level)) == (0, 1):
            # A coded block cannot end before its first level, so that level has a shorter code.
            short = "1"
        codes += short + bits((level < 0, 1)) if short else ESCAPE + bits((run, 6), (level, 12))
        run = 0
    return codes + END_OF_BLOCK
