"""The highland's plan: a floating meadow with a pond, whose brook runs along -y and falls off the edge."""

import math
from collections.abc import Callable
from dataclasses import replace
from enum import IntEnum
from itertools import pairwise

from ..gs import Material
from .buildings import Builder
from .daylight import Daylight
from .island import FOLIAGE, Island, shore
from .mesh import Mesh, Vertex, oval
from .sky import RADIUS as SKY_RADIUS
from .sky import SUN, direction
from .vector import ORIGIN, UP, WHITE, Vector, polar, ramp, rgb

# demo/highland/cast.c has these two as well.
RADIUS, BROOK_HALF_WIDTH = 1500, 60
POND_RADIUS, RIM_HEIGHT = 270, 46
WINDMILL, PEN = Vector(-760, 820, 0), Vector(760, 720, 0)
LAMPS = [polar(-8, 900), Vector(430, 560, 0), polar(200, 900)]
WATER = Vector(0.5, 1.05, 1.7)


class Pass(IntEnum):
    """Which of the town's passes draws a model, as in demo/highland/scenery.h."""

    LAST = 0
    FLOOR = 1
    OBJ = 2
    OBJ2 = 3


def dummies() -> dict[str, Vector]:
    """Named points. Markers 0 to 6 are the dogs', and 7 to 9 the young Grunty's."""
    markers = [polar(60 * step - 60, 540) for step in range(6)] + [Vector(400, -820, 0)]
    markers += [PEN + offset for offset in (Vector(-20, -10, 0), Vector(190, -230, 0), Vector(260, -90, 0))]
    return {
        **{f"DMY_marker{number}": place for number, place in enumerate(markers)},
        **{f"DMY_cdog{number}": PEN + polar(150 - 55 * number, 250) for number in range(3)},
        **{f"DMY_lamp{number}": place + UP * 338 for number, place in enumerate(LAMPS)},
        "DMY_sails": WINDMILL + polar(-44, 350, 1040),
        "DMY_gorre": Vector(-600, -720, 150),
        "DMY_glow": Vector(-330, -1000, 330),
        "DMY_hero": Vector(-190, -1150, 0),
        "DMY_sr2lig_1point": SUN * 20000,
    }


class Highland:
    """The town's twenty models, each with its pass; and the pond's basin, which is drawn before them."""

    def __init__(self, island: Island) -> None:
        self.materials, self.daylight = island.materials, Daylight()
        self.models: list[tuple[Pass, Mesh]] = []
        for quarter in range(4):
            self.meadow(self.builder(Pass.FLOOR).mesh, quarter)
        island.crag(self.builder(Pass.FLOOR).mesh, ORIGIN, RADIUS, 16)
        self.builder(Pass.OBJ).windmill(WINDMILL)
        self.builder(Pass.OBJ).house(polar(80, 1130), 260, 2, 1, 4)
        self.builder(Pass.OBJ).stall(polar(178, 1150), 0, rgb(0xF8D048) * 1.6)
        for place in LAMPS:
            self.builder(Pass.OBJ).lamp(place)
        for seed, bearing in enumerate((28, 158, 196, 108)):
            self.builder(Pass.OBJ2).tree(polar(bearing, 1310), 380 + 30 * seed, FOLIAGE[seed], seed)
        for bearing in (47, 56, 214, 222):
            self.builder(Pass.OBJ2).cypress(polar(bearing, 1340), 430)
        self.fence(self.builder(Pass.LAST).mesh)

        self.basin = Mesh()
        rim = [(POND_RADIUS + 50, 0), (POND_RADIUS + 50, RIM_HEIGHT), (POND_RADIUS, RIM_HEIGHT), (POND_RADIUS, 2)]
        for face in range(3):
            self.basin.lathe(self.materials["ashlar"], ORIGIN, rim[face : face + 2], 24, (7, 0.2))
        self.basin.surface(self.materials["mosaic"], 24, 2, disc(POND_RADIUS, 24, 2, 2, WHITE))

    def builder(self, drawn_in: Pass) -> Builder:
        self.models.append((drawn_in, Mesh()))
        return Builder(self.materials, self.daylight, self.models[-1][1])

    def meadow(self, mesh: Mesh, quarter: int) -> None:
        columns, rows = 16, 12

        def at(column: float, row: float) -> Vertex:
            turn = (quarter + column / columns) / 4
            edge = RADIUS * shore(turn)
            place = polar(360 * turn, edge + (POND_RADIUS + 40 - edge) * row / rows)
            return Vertex(place, place.x / 450, place.y / 450, WHITE * 1.1)

        mesh.surface(self.materials["grass"], columns, rows, at)

    def fence(self, mesh: Mesh) -> None:
        planks, posts = self.materials["planks"], [PEN + polar(bearing, 390) for bearing in range(5, 125, 19)]
        for post, following in pairwise(posts):
            mesh.panel(planks, post + UP * 42, following - post, UP * 16, (1, 0.1))
        for post in posts:
            mesh.lathe(planks, post, [(9, 0), (9, 75), (0, 82)], 5)


def disc(radius: float, columns: int, rows: int, height: float, tint: Vector) -> Callable[[float, float], Vertex]:
    def at(column: float, row: float) -> Vertex:
        place = polar(360 * column / columns, radius * (1 - row / rows), height)
        return Vertex(place, place.x / 240, place.y / 240, tint)

    return at


def pond(material: Material) -> Mesh:
    mesh = Mesh()
    mesh.surface(material, 19, 4, disc(POND_RADIUS + 8, 19, 4, 0, Vector(0.62, 0.92, 1.1)))
    return mesh


def streams(texture: Material) -> tuple[Mesh, Mesh]:
    """The brook, which flows as u grows, and the waterfall, which does as v does."""
    brook, fall, edge = Mesh(), Mesh(), RADIUS * shore(0.75) + 25

    def along(column: float, row: float) -> Vertex:
        y = -POND_RADIUS - 40 - (edge - POND_RADIUS - 40) * column / 10
        return Vertex(Vector(BROOK_HALF_WIDTH * (row - 1), y, 5), -column * 0.4, row * 0.4, WATER)

    def down(column: float, row: float) -> Vertex:
        place = Vector(BROOK_HALF_WIDTH * (column - 1) * (1 + row / 8), -edge - 45 * row, 5 - 14 * row * row)
        return Vertex(place, column * 0.4, -row * 0.3, WATER.mix(WHITE * 1.9, row / 10))

    brook.surface(texture, 10, 2, along)
    fall.surface(texture, 2, 10, down)
    return brook, fall


def sun() -> Mesh:
    mesh = Mesh()
    material = Material(None, fogged=False, writes_depth=False)
    mesh.lathe(material, UP * -550, oval(550, 1100, 8), 14, tint=rgb(0xFFF8E0) * 2)
    return mesh


def cloud_layer(material: Material, side: int) -> Mesh:
    """A dome about the eye: above it for a side of 1, below for -1."""
    mesh, elevations = Mesh(), (3, 7, 12, 20, 30, 44, 62, 90)

    def at(column: float, row: float) -> Vertex:
        elevation = elevations[round(row)]
        way = direction(column / 24, side * elevation)
        spread = 0.9 / (abs(way.z) + 0.2)
        return Vertex(way * (SKY_RADIUS - 500), way.x * spread, way.y * spread, rgb(0xFFE4D8), ramp(3, 14, elevation))

    mesh.surface(material, 24, len(elevations) - 1, at)
    return mesh


def crisis_ring(stripes: Material, number: int) -> Mesh:
    """One of three bands that circle the highland once the infection has spread."""
    mesh, sides = Mesh(), 40

    def at(column: float, row: float) -> Vertex:
        turn = column / sides
        height = 900 + 520 * number + 150 * row + 260 * math.sin(2 * math.pi * turn + 2 * number)
        return Vertex(polar(360 * turn, 6000, height), 6 * turn, row, Vector(1.4, 0.6, 0.9), 0.7)

    mesh.surface(replace(stripes, blended=True, fogged=False, writes_depth=False), sides, 1, at)
    return mesh
