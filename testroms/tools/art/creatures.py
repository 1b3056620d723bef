"""The highland's characters, as ellipsoids in flat colours that VU1 lights. They face -y, and stand on z = 0."""

import math
from collections.abc import Iterable
from enum import IntEnum

from ..gs import Material
from .mesh import Mesh, Vertex
from .vector import Vector

# demo/highland/highland.c uploads the paints as one row of squares, into a texture of this size.
TEXTURE_SIZE, SQUARE_SIZE, SQUARES = 256, 8, 16


class Paint(IntEnum):
    """Each value is 0xRRGGBB."""

    BLACK = 0x181414
    CREAM = 0xF8ECD8
    TAN = 0xD89850
    GREY = 0x8890A0
    BROWN = 0x805030
    PINK = 0xF0A098
    VIOLET = 0x7858B0
    GOLD = 0xF8D050
    RED = 0xD84030
    BLUE = 0x4878D8
    TEAL = 0x40B8A8


# A paint, a centre and three radii. One that is off the middle in x has a mirror image.
Blob = tuple[Paint, tuple[float, float, float], tuple[float, float, float]]


def paints() -> bytes:
    """32-bit texels, row by row."""
    row = b"".join((paint.to_bytes(3, "big") + b"\x80") * SQUARE_SIZE for paint in Paint)
    return row.ljust(4 * SQUARE_SIZE * SQUARES, b"\0") * SQUARE_SIZE


def add_ellipsoid(mesh: Mesh, material: Material, paint: Paint, centre: Vector, radii: Vector) -> None:
    columns, rows = (12, 7) if max(radii) > 25 else (6, 4)
    u, v = ((square + 0.5) * SQUARE_SIZE / TEXTURE_SIZE for square in (list(Paint).index(paint), 0))

    def at(column: float, row: float) -> Vertex:
        around, rise = 2 * math.pi * column / columns, math.pi * row / rows
        on_sphere = Vector(math.cos(around) * math.sin(rise), math.sin(around) * math.sin(rise), -math.cos(rise))
        return Vertex(centre + on_sphere * radii, u, v)

    mesh.surface(material, columns, rows, at)


def figure(material: Material, blobs: Iterable[Blob]) -> Mesh:
    mesh = Mesh()
    for paint, (x, y, z), radii in blobs:
        for side in (-1, 1) if x else (1,):
            add_ellipsoid(mesh, material, paint, Vector(side * x, y, z), Vector(*radii))
    return mesh


def dog(coat: Paint) -> list[Blob]:
    return [
        (coat, (0, 0, 52), (23, 48, 23)),
        (coat, (0, -52, 82), (21, 23, 20)),
        (Paint.CREAM, (0, -76, 76), (11, 17, 10)),
        (Paint.BLACK, (0, -92, 80), (5, 5, 5)),
        (Paint.BLACK, (10, -70, 90), (4, 4, 4)),
        (Paint.BROWN, (17, -46, 100), (6, 8, 15)),
        (Paint.CREAM, (14, -30, 20), (8, 9, 23)),
        (Paint.CREAM, (14, 32, 20), (8, 9, 23)),
        (Paint.CREAM, (0, 52, 78), (6, 9, 21)),
    ]


def grunty(hide: Paint, mane: Paint) -> list[Blob]:
    return [
        (hide, (0, 8, 44), (36, 46, 32)),
        (hide, (0, -40, 54), (30, 27, 27)),
        (Paint.PINK, (0, -66, 47), (17, 11, 12)),
        (Paint.BLACK, (7, -76, 48), (3, 3, 4)),
        (Paint.BLACK, (14, -61, 66), (4, 4, 5)),
        (Paint.PINK, (27, -34, 78), (10, 4, 12)),
        (mane, (0, -22, 78), (10, 30, 14)),
        (Paint.BROWN, (20, -22, 12), (10, 10, 14)),
        (Paint.BROWN, (20, 32, 12), (10, 10, 14)),
    ]


def gorre() -> list[Blob]:
    return [
        (Paint.VIOLET, (0, 0, 60), (62, 50, 115)),
        (Paint.GOLD, (0, 0, 60), (100, 88, 9)),
        (Paint.CREAM, (0, -40, 115), (30, 14, 30)),
        (Paint.RED, (0, -51, 115), (13, 7, 13)),
        (Paint.GOLD, (44, 0, 185), (9, 9, 48)),
    ]


def brother(mask: Paint) -> list[Blob]:
    return [
        (mask, (0, 0, 60), (44, 18, 70)),
        (Paint.CREAM, (17, -15, 80), (11, 6, 7)),
        (Paint.BLACK, (0, -15, 36), (17, 5, 6)),
        (Paint.GOLD, (0, 0, 140), (8, 8, 24)),
    ]


def hero() -> list[Blob]:
    return [
        (Paint.TEAL, (0, 0, 78), (22, 16, 34)),
        (Paint.CREAM, (0, -2, 126), (16, 16, 17)),
        (Paint.BROWN, (0, 4, 136), (19, 19, 13)),
        (Paint.TEAL, (22, -26, 98), (7, 28, 7)),
        (Paint.GOLD, (22, -46, 98), (11, 4, 11)),
        (Paint.BROWN, (11, 0, 26), (9, 10, 28)),
    ]


def cast() -> dict[str, list[Blob]]:
    """By the names that demo/highland asks for."""
    return {
        "MDL_dog0": dog(Paint.TAN),
        "MDL_dog1": dog(Paint.GREY),
        "MDL_grunty0": grunty(Paint.CREAM, Paint.TAN),
        "MDL_grunty1": grunty(Paint.TAN, Paint.GOLD),
        "MDL_gorre": gorre(),
        "MDL_brother0": brother(Paint.RED),
        "MDL_brother1": brother(Paint.BLUE),
        "MDL_hero": hero(),
    }
