"""Gathers the highland's art into TOWN02.BIN. Its textures are those that DATA.BIN has uploaded."""

import struct

from . import gs
from .archive import Archive, Pointer
from .art import creatures, highland
from .art.island import Island
from .art.mesh import Mesh, Vertex
from .art.vector import Vector
from .gs import Material, Texture
from .models import ModelWriter

# A model's coordinates are 16-bit steps of this much over 4096.
SKY_SCALE, LAND_SCALE, FIGURE_SCALE = 4096.0, 1024.0, 256.0


def own_tint(vertex: Vertex) -> Vector:
    return vertex.tint


def add_scrolling(writer: ModelWriter, name: str, mesh: Mesh, crop: tuple[int, int] = (0, 0)) -> Pointer:
    """A ccMaterial, and its chunk with two copies of the model (demo/highland/scenery.h)."""
    copies = [writer.model(mesh, own_tint, SKY_SCALE) for _ in range(2)]
    chunk = writer.archive.add(*copies, bytes(8), 1.0, struct.pack("<2H", *crop))
    return writer.archive.add(0, 0, 0, chunk, 1.0, 0, name=name)


def add_land(writer: ModelWriter, island: Island) -> None:
    land = highland.Highland(island)
    rows: list[int | Pointer] = []
    for drawn_in, mesh in land.models:
        rows += [int(drawn_in), writer.object(writer.model(mesh, land.daylight.shade, LAND_SCALE))]
    writer.archive.add(*rows, name="TBL_models")
    writer.object(writer.model(land.basin, land.daylight.shade, LAND_SCALE), name="OBJ_basin")
    for name, place in highland.dummies().items():
        writer.archive.add(bytes(16), *map(float, place), 1.0, name=name)


def add_water(writer: ModelWriter, ripples: Material) -> None:
    refraction = Material(Texture.square(gs.REFRACTION_BLOCK, gs.PSMCT24), fogged=False, clamped=True)
    pond = highland.pond(refraction)
    for name in ("OBJ_pond0", "OBJ_pond1"):
        part = writer.part(refraction, writer.arrays(pond.parts[refraction], own_tint, LAND_SCALE), False, None)
        # A texture coordinate of 256 is the frame's size.
        writer.object(writer.header(pond, part, False, LAND_SCALE, 1 / 16, None), name=name)
    brook, fall = highland.streams(ripples)
    add_scrolling(writer, "MAT_brook", brook)
    add_scrolling(writer, "MAT_fall", fall)


def add_background(writer: ModelWriter, clouds: Texture, stripes: Material) -> None:
    writer.model(highland.sun(), own_tint, SKY_SCALE, "MDL_sun")
    veil = Material(clouds, blended=True, fogged=False, writes_depth=False, lod_bias=-16)
    add_scrolling(writer, "MAT_sr2clo_1", highland.cloud_layer(veil, 1), (0, 512))
    add_scrolling(writer, "MAT_sr2clo_2", highland.cloud_layer(veil, -1))
    writer.model(highland.crisis_ring(stripes, 0), own_tint, SKY_SCALE, "MDL_crisis")
    add_scrolling(writer, "MAT_sr2dat1_2", highland.crisis_ring(stripes, 1), (300, 0))
    add_scrolling(writer, "MAT_sr2dat1_3", highland.crisis_ring(stripes, 2), (100, 200))


def build(island: Island, clouds: Texture) -> bytes:
    writer = ModelWriter(Archive())
    add_land(writer, island)
    add_water(writer, island.materials["leaves"])
    add_background(writer, clouds, island.materials["stripes"])
    painted = Material(Texture.square(gs.STREAMING_BLOCK, gs.PSMCT32))
    for name, blobs in creatures.cast().items():
        writer.model(creatures.figure(painted, blobs), None, FIGURE_SCALE, name)
    writer.archive.add(creatures.paints(), name="TEX_paints")
    return writer.archive.finish()
