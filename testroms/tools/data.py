"""Gathers the art into DATA.BIN, under the chunk names that the demo asks for."""

import struct

from . import gs, highland
from .archive import Archive
from .art import lettering, props, sky, textures
from .art.daylight import CELL
from .art.island import Island
from .art.paint import Picture
from .gs import Material, Texture, TextureMemory
from .models import ModelWriter

# As in demo/main/game.h.
HEIGHT_CELLS, HEIGHT_CELL_SIZE = 64, 200


def height_map(island: Island) -> bytes:
    heights = [0] * HEIGHT_CELLS**2
    for cell, top in island.daylight.heights.items():
        x, y = (index * CELL // HEIGHT_CELL_SIZE + HEIGHT_CELLS // 2 for index in cell)
        if 0 <= x < HEIGHT_CELLS and 0 <= y < HEIGHT_CELLS:
            heights[y * HEIGHT_CELLS + x] = max(heights[y * HEIGHT_CELLS + x], round(top))
    return struct.pack(f"<{len(heights)}h", *heights)


def add_sprites(archive: Archive, memory: TextureMemory) -> None:
    archive.add(struct.pack("<Q", memory.add(lettering.font(), form=gs.PSMT4).tex0), name="TEX_font")
    archive.add(struct.pack("<Q", memory.add(lettering.logo()).tex0), name="TEX_logo")
    puff = memory.add(Picture.translucent(128, 128, textures.puff))
    glow, halo = (memory.add(Picture.translucent(64, 64, shade)) for shade in (textures.glow, textures.halo))
    # Texture, blending, radius, colour and the number of patterns. The first two names are the game's.
    effects = {
        "EFF_srzsmo1": (puff, gs.ALPHA_MIX, 330, 0x808080, 101),
        "EFF_sfsmo1": (puff, gs.ALPHA_MIX, 420, 0x687078, 31),
        "EFF_glow": (glow, gs.ALPHA_ADD, 100, 0x306080, 16),
        "EFF_flare": (halo, gs.ALPHA_ADD, 100, 0x808080, 1),
    }
    for name, (texture, *rest) in effects.items():
        archive.add(struct.pack("<QQfIH", texture.tex0, *rest), name=name)
    archive.add(bytes(32), name="DMY_sun")


def build() -> dict[str, bytes]:
    archive, memory = Archive(), TextureMemory()
    writer = ModelWriter(archive)
    materials = {"plain": Material(None)}
    for shade in textures.SURFACES:
        level = shade in (textures.paving, textures.cobbles, textures.grass)
        materials[shade.__name__] = Material(
            memory.add(Picture.opaque(128, shade), 3), lod_bias=-9.8 if level else -10.3
        )

    island = Island(materials)
    following = None
    for mesh, reflected in reversed(island.meshes):
        following = writer.object(writer.model(mesh, island.daylight.shade), following, int(reflected), "OBJ_island")
    archive.add(height_map(island), name="MAP_heights")

    clouds = memory.add(Picture.translucent(256, 256, textures.cloudscape))
    writer.model(sky.gradient(), lambda vertex: vertex.tint, name="MDL_sky")
    writer.model(sky.cloudscape(clouds), lambda vertex: vertex.tint, name="MDL_cloudscape")

    streamed = Material(Texture.square(gs.STREAMING_BLOCK, gs.PSMCT32))
    moving = {
        "balloon": props.balloon(materials),
        "sails": props.sails(materials),
        "bird": props.bird(materials["stripes"]),
        "lantern": props.lantern(streamed),
    }
    for name, mesh in moving.items():
        writer.model(mesh, None, 256.0, f"MDL_{name}")

    refraction = Material(Texture.square(gs.REFRACTION_BLOCK, gs.PSMCT24), fogged=False, clamped=True)
    reflection = Material(Texture.square(gs.REFLECTION_BLOCK, gs.PSMCT24), blended=True, fogged=False, clamped=True)
    for name in ("OBJ_water0", "OBJ_water1", "OBJ_ripples"):
        writer.object(writer.water(props.water(refraction), reflection), name=name)

    add_sprites(archive, memory)
    memory.store(archive, "DMA_textures")
    return {"DATA/DATA.BIN": archive.finish(), "DATA/TOWN02.BIN": highland.build(island, clouds)}
