"""The headers, and the order of the pictures."""

from collections.abc import Sequence
from typing import NamedTuple

from ..art.vector import Vector, clamp
from .codes import F_CODE, bits
from .motion import Frame, Motion, Plane
from .slices import Picture, slice_of


class Source(NamedTuple):
    """A picture to encode."""

    # I, P or B.
    kind: str
    frame: Frame
    # Where its subject is. The only vectors that are tried are zero and the subject's.
    place: Motion


def unit(code: int, payload: str = "") -> bytes:
    """A start code and what follows it."""
    payload = bits((1, 24), (code, 8)) + payload + "0" * (-len(payload) % 8)
    return int(payload, 2).to_bytes(len(payload) // 8, "big")


def planes(rows: Sequence[Sequence[Vector]]) -> list[Plane]:
    """Y, Cb and Cr of ITU-R BT.601, the last two at half size."""

    def plane(weights: Vector, offset: int, step: int) -> Plane:
        return [
            [round(offset + weights.dot(Vector(*map(clamp, pixel)))) for pixel in row[::step]] for row in rows[::step]
        ]

    return [
        plane(Vector(65.481, 128.553, 24.966), 16, 1),
        plane(Vector(-37.797, -74.203, 112), 128, 2),
        plane(Vector(112, -93.786, -18.214), 128, 2),
    ]


def sequence_headers(width: int, height: int) -> bytes:
    """At 29.97 pictures a second, in main profile at main level, and the start of a closed group of pictures."""
    sizes = bits((width, 12), (height, 12), (1, 4), (4, 4), (15000, 18), (1, 1), (112, 10), (0, 1))
    matrices = bits((1, 1), (8, 8), *[(16, 8)] * 63, (1, 1), *[(16, 8)] * 64)
    extension = bits((1, 4), (0x48, 8), (1, 1), (1, 2), (0, 16), (1, 1), (0, 16))
    return unit(0xB3, sizes + matrices) + unit(0xB5, extension) + unit(0xB8, bits((1 << 12, 25), (1, 1), (0, 1)))


def picture_headers(number: int, kind: str) -> bytes:
    directions = "IPB".index(kind)
    header = bits((number, 10), (directions + 1, 3), (0xFFFF, 16), *[(7, 4)] * directions, (0, 1))
    ranges = [(F_CODE if direction < directions else 15, 4) for direction in (0, 0, 1, 1)]
    # 8-bit DC, a progressive frame with frame transforms, and the first choice of every table.
    return unit(0x00, header) + unit(0xB5, bits((8, 4), *ranges, (0, 2), (3, 2), (0b0100000110, 10)))


def encode(sources: Sequence[Source]) -> bytes:
    """From pictures in the order in which they are shown. The first is an I picture, and the last no B picture."""
    width, height = len(sources[0].frame[0][0]), len(sources[0].frame[0])
    anchors = [number for number, source in enumerate(sources) if source.kind != "B"]
    # Each I or P picture goes before the B pictures that lead up to it.
    order = [number for last, anchor in zip([-1, *anchors], anchors) for number in (anchor, *range(last + 1, anchor))]
    stream = sequence_headers(width, height)
    decoded_anchors: list[tuple[Frame, Motion]] = []
    for number in order:
        kind, frame, place = sources[number]
        references = [
            (decoded, Motion(there.x - place.x, there.y - place.y))
            for decoded, there in decoded_anchors[-2 if kind == "B" else -1 :]
        ]
        picture = Picture(kind, frame, references, [[line[:] for line in plane] for plane in frame])
        stream += picture_headers(number, kind)
        stream += b"".join(unit(row + 1, slice_of(picture, row)) for row in range(height // 16))
        if kind != "B":
            decoded_anchors.append((picture.decoded, place))
    return stream + unit(0xB7)
