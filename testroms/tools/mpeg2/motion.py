"""A macroblock's six blocks, and their prediction from other pictures."""

from collections.abc import Sequence
from typing import NamedTuple

from .blocks import Block

Plane = list[list[int]]
# Y, Cb and Cr.
Frame = list[Plane]


class Motion(NamedTuple):
    """A distance in half samples."""

    x: int = 0
    y: int = 0


STILL = Motion()


def places(column: int, row: int) -> list[tuple[int, int, int]]:
    """The plane, x and y of each block."""
    luma = [(0, 16 * column + x, 16 * row + y) for y in (0, 8) for x in (0, 8)]
    return [*luma, (1, 8 * column, 8 * row), (2, 8 * column, 8 * row)]


def stays_inside(frame: Frame, column: int, row: int, motion: Motion) -> bool:
    x, y = 32 * column + motion.x, 32 * row + motion.y
    return 0 <= x <= 2 * (len(frame[0][0]) - 16) and 0 <= y <= 2 * (len(frame[0]) - 16)


def block_at(plane: Plane, x: int, y: int) -> Block:
    return tuple(sample for line in plane[y : y + 8] for sample in line[x : x + 8])


def mean(blocks: Sequence[Block]) -> Block:
    """Halves round up."""
    if len(set(blocks)) == 1:
        return blocks[0]
    return tuple((sum(samples) + len(blocks) // 2) // len(blocks) for samples in zip(*blocks))


def fetch(frame: Frame, column: int, row: int, motion: Motion = STILL) -> list[Block]:
    blocks = []
    for plane, x, y in places(column, row):
        # Chroma moves half as far, rounded towards zero.
        across, down = (int(distance / 2) if plane else distance for distance in motion)
        xs, ys = {x + across // 2, x + (across + 1) // 2}, {y + down // 2, y + (down + 1) // 2}
        blocks.append(mean([block_at(frame[plane], left, top) for left in xs for top in ys]))
    return blocks


def store(frame: Frame, column: int, row: int, blocks: Sequence[Block]) -> None:
    for (plane, x, y), block in zip(places(column, row), blocks):
        for line in range(8):
            frame[plane][y + line][x : x + 8] = block[8 * line : 8 * line + 8]
