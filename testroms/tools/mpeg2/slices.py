"""Chooses how each macroblock of a picture is predicted, and codes it."""

from dataclasses import dataclass, field

from . import codes
from .blocks import QUANTISER_CODE, Block, quantise, restore
from .motion import STILL, Frame, Motion, fetch, mean, stays_inside, store

# The forward and the backward vector, where there is one. An intra macroblock has neither.
Mode = tuple[Motion | None, Motion | None]
INTRA: Mode = (None, None)
UNMOVED: Mode = (STILL, None)
# A prediction must be this much worse than none, in summed differences, for an intra macroblock to be chosen.
INTRA_COST = 500
FIRST_DC = 128


@dataclass
class Picture:
    kind: str
    source: Frame
    # What a decoder has made of the earlier and the later reference, and where the subject is in each.
    references: list[tuple[Frame, Motion]]
    # What a decoder makes of this picture.
    decoded: Frame

    def modes(self) -> list[Mode]:
        if self.kind == "P":
            return [UNMOVED, (self.references[0][1], None)]
        (_, forward), (_, backward) = self.references
        return [UNMOVED, (None, STILL), (forward, None), (None, backward), (forward, backward)]

    def choose(self, column: int, row: int, wanted: list[Block]) -> tuple[Mode, list[Block]]:
        """The best mode, and its prediction."""
        best: tuple[Mode, list[Block]] = INTRA, [(0,) * 64] * 6
        if self.kind == "I":
            return best
        least = INTRA_COST + sum(distance(block, (sum(block) // 64,) * 64) for block in wanted)
        for mode in self.modes():
            used = [(frame, motion) for (frame, _), motion in zip(self.references, mode) if motion is not None]
            if not all(stays_inside(frame, column, row, motion) for frame, motion in used):
                continue
            predicted = [mean(pair) for pair in zip(*(fetch(frame, column, row, motion) for frame, motion in used))]
            error = sum(map(distance, wanted, predicted))
            if error < least:
                least, best = error, (mode, predicted)
            if least == 0:
                break
        return best

    def macroblock(self, column: int, row: int) -> tuple[Mode, list[Block]]:
        """The mode and the levels of a macroblock, which is added to `decoded`."""
        wanted = fetch(self.source, column, row)
        mode, predicted = self.choose(column, row, wanted)
        intra = mode == INTRA
        levels = [quantise(tuple(map(int.__sub__, *pair)), intra) for pair in zip(wanted, predicted)]
        decoded = [corrected(block, restore(change, intra)) for block, change in zip(predicted, levels)]
        store(self.decoded, column, row, decoded)
        return mode, levels


def distance(first: Block, second: Block) -> int:
    return 0 if first == second else sum(abs(a - b) for a, b in zip(first, second))


def corrected(block: Block, change: Block) -> Block:
    return tuple(min(255, max(0, a + b)) for a, b in zip(block, change)) if any(change) else block


@dataclass
class Predictors:
    """What the next macroblock of a slice is coded against (7.2.1 and 7.6.3.4)."""

    dc: list[int] = field(default_factory=lambda: [FIRST_DC] * 3)
    vectors: list[Motion] = field(default_factory=lambda: [STILL] * 2)

    def intra(self, kind: str, levels: list[Block]) -> str:
        self.vectors = [STILL] * 2
        payload = codes.INTRA_TYPES[kind]
        for plane, (dc, *rest) in zip((0, 0, 0, 0, 1, 2), levels):
            payload += codes.dc_difference(dc - self.dc[plane], plane > 0) + codes.coefficients(rest, intra=True)
            self.dc[plane] = dc
        return payload

    def predicted(self, kind: str, mode: Mode, levels: list[Block]) -> str:
        self.dc = [FIRST_DC] * 3
        pattern = sum(32 >> index for index, block in enumerate(levels) if any(block))
        if kind == "P" and mode == UNMOVED and pattern:
            mode, self.vectors = (None, None), [STILL] * 2
        payload = codes.PREDICTED_TYPES[kind][mode[0] is not None, mode[1] is not None, pattern != 0]
        for direction, motion in enumerate(mode):
            if motion is not None:
                last, self.vectors[direction] = self.vectors[direction], motion
                payload += codes.vector_difference(motion.x - last.x) + codes.vector_difference(motion.y - last.y)
        if pattern:
            payload += codes.PATTERNS[pattern]
        return payload + "".join(codes.coefficients(block, intra=False) for block in levels if any(block))


def slice_of(picture: Picture, row: int) -> str:
    payload, predictors = codes.bits((QUANTISER_CODE, 5), (0, 1)), Predictors()
    columns, last_coded, last_mode = len(picture.source[0][0]) // 16, -1, INTRA
    for column in range(columns):
        mode, levels = picture.macroblock(column, row)
        # A skipped macroblock stands still in a P picture, and moves as the one before it in a B picture.
        implied = UNMOVED if picture.kind == "P" else last_mode
        skipped = mode == implied != INTRA and not any(map(any, levels)) and 0 < column < columns - 1
        if not skipped:
            payload += codes.increment(column - last_coded)
            last_coded = column
            if mode == INTRA:
                payload += predictors.intra(picture.kind, levels)
            else:
                payload += predictors.predicted(picture.kind, mode, levels)
        elif picture.kind == "P":
            predictors = Predictors()
        last_mode = mode
    return payload
