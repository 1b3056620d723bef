"""The transform and the quantiser, there and back. Both matrices are flat, at 16."""

import math
from collections.abc import Sequence
from functools import cache

# 64 samples by rows, or 64 levels in scan order.
Block = tuple[int, ...]

QUANTISER_CODE = 6
# A level of 1 stands for this much, and half a step more in a predicted block.
STEP = 2 * QUANTISER_CODE
DC_STEP = 8
ZIGZAG = sorted(range(64), key=lambda at: (at // 8 + at % 8, at // 8 if (at // 8 + at % 8) % 2 else at % 8))
BASIS = [[math.cos((2 * x + 1) * u * math.pi / 16) / (2 if u else math.sqrt(8)) for x in range(8)] for u in range(8)]
INVERSE_BASIS = [list(column) for column in zip(*BASIS)]


def transform(values: Sequence[float], basis: list[list[float]]) -> Sequence[float]:
    """Each pass transforms the rows and transposes the block."""
    for _ in range(2):
        rows = [values[at : at + 8] for at in range(0, 64, 8)]
        values = [sum(weight * value for weight, value in zip(weights, row)) for weights in basis for row in rows]
    return values


@cache
def quantise(samples: Block, intra: bool) -> Block:
    values = transform(samples, BASIS)
    if intra:
        return round(values[0] / DC_STEP), *(round(values[at] / STEP) for at in ZIGZAG[1:])
    return tuple(int(values[at] / STEP) for at in ZIGZAG)


@cache
def restore(levels: Block, intra: bool) -> Block:
    """The samples, or differences, that a decoder makes of `levels`."""
    if not any(levels):
        return levels
    values = [0] * 64
    for at, level in zip(ZIGZAG, levels):
        values[at] = level * STEP + (0 if intra else ((level > 0) - (level < 0)) * STEP // 2)
    if intra:
        values[0] = levels[0] * DC_STEP
    # Mismatch control (7.4.4) makes the sum odd.
    values[63] ^= sum(values) % 2 == 0
    return tuple(round(value) for value in transform(values, INVERSE_BASIS))
