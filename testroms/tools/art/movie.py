"""The logo movie: the name glides into place, uncovered by a passing light."""

from collections.abc import Iterator

from .. import mpeg2
from .lettering import logo_at
from .vector import ORIGIN, ramp

WIDTH, HEIGHT = 640, 448
KINDS = "IBBPBBPBBPBP"
# At rest, only these rows have anything on them.
BAND = range(176, 272)


def moved(plane: mpeg2.Plane, across: int, down: int) -> mpeg2.Plane:
    """Moved by half samples. What leaves at one edge is black, and comes back at the other."""

    def between(first: list[int], second: list[int]) -> list[int]:
        return first if first == second else [(a + b + 1) // 2 for a, b in zip(first, second)]

    near, far = -across // 2, (1 - across) // 2
    rows = [between(row[near:] + row[:near], row[far:] + row[:far]) for row in plane]
    return [between(rows[(2 * y - down) // 2], rows[(2 * y - down + 1) // 2]) for y in range(len(rows))]


def pictures() -> Iterator[mpeg2.Source]:
    logo = [[logo_at(complex((x - WIDTH / 2) / 10.75, (y - HEIGHT / 2) / 10)) for x in range(WIDTH)] for y in BAND]
    lit = mpeg2.planes([[colour * alpha for colour, alpha in row] for row in logo])
    dark = [plane[0][0] for plane in mpeg2.planes([[ORIGIN]])]
    for number, kind in enumerate(KINDS):
        to_go = (1 - number / (len(KINDS) - 1)) ** 2
        place = mpeg2.Motion(round(-86 * to_go), round(45 * to_go))
        planes = []
        for plane, black, scale in zip(lit, dark, (1, 2, 2)):
            shares = [ramp(0, 200, (number + 3) * 64 - x) for x in range(0, WIDTH, scale)]
            band = [[round(black + (value - black) * share) for value, share in zip(row, shares)] for row in plane]
            margin = [[black] * (WIDTH // scale)] * (BAND.start // scale)
            planes.append(moved(margin + band + margin, int(place.x / scale), int(place.y / scale)))
        yield mpeg2.Source(kind, planes, place)


def build() -> bytes:
    return mpeg2.encode(list(pictures()))
