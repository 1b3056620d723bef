import gc
import struct

import numpy as np
import pytest

import twinstep
from twinstep import F32, plain


def test_paths_slices_and_the_buffer_are_one_memory(town):
    seed = town.address("seed")
    town.write("seed", 0x01020304)
    assert town.memory[seed : seed + 4] == b"\4\3\2\1" and town.memory[seed] == 4
    town.memory[seed : seed + 2] = b"\xff\xff"
    assert struct.unpack_from("<I", town.memory, seed) == (town.read("seed"),) == (0x0102FFFF,)
    assert town.memory.load(seed, 2, signed=True) == town.read("seed:i16") == -1
    town.memory[0x70000000:0x70000002] = b"hi"
    assert town.memory[0x70000000:0x70000002] == b"hi"


def test_a_buffer_follows_a_restore_and_outlasts_its_game(town_state):
    game = twinstep.Game("demo", state=town_state)
    words, at, first = np.frombuffer(game.memory, np.uint32), game.address("seed") // 4, game.read("seed")
    game.run(2)
    game.write("seed", 7)
    assert words[at] == 7 and not words.flags.writeable
    game.restore(town_state)
    assert words[at] == first
    game.run(4)
    with twinstep.Game("demo", state=town_state) as unpinned:
        unpinned.run(4)
        assert game.state_hash == unpinned.state_hash
    game.write("seed", 8)
    game.close()
    with pytest.raises(twinstep.Error, match="closed"):
        game.read("seed")
    del game
    gc.collect()
    assert words[at] == 8 and words.any()


def test_bad_accesses_change_nothing(town):
    before, memory = town.state_hash, town.memory
    for error, message, attempt in [
        (twinstep.Error, "not all RAM", lambda: memory[0x1000F000:0x1000F004]),
        (twinstep.Error, "not all RAM", lambda: memory.write(0x1FFFFFE, b"1234")),
        (twinstep.Error, "more than the EE has", lambda: memory[0:0xFFFFFFFF]),
        (ValueError, "has 2 bytes", lambda: memory.__setitem__(slice(0x100000, 0x100002), b"123")),
        (ValueError, "goes up", lambda: memory[-4:]),
        (OverflowError, "does not fit in 32", lambda: town.write("seed", 1 << 32)),
        (TypeError, "float", lambda: town.write("seed", 1.5)),
        (OverflowError, "no float", lambda: town.write("clouds[0]", {"speed": 3, "angle": float("nan")})),
        (AttributeError, "no field 'sped'", lambda: setattr(town.view("clouds")[0], "sped", 1)),
        (IndexError, "25", lambda: town.view("clouds")[25]),
        (twinstep.Error, "no symbol `sead`", lambda: town.read("sead")),
    ]:
        with pytest.raises(error, match=message):
            attempt()
    assert town.state_hash == before


def test_views_are_live_and_typed(town):
    cloud, position = town.view("clouds")[2], town.read("clouds[2].pos")
    assert cloud.pos == position and type(cloud.pos[0]) is F32 and cloud.eff.patNum > 0
    town.run(2)
    assert cloud.pos[0] == position[0] + cloud.speed
    cloud.pos[1:3] = 1, 2.5
    cloud.eff.scale = [3, 4]
    assert town.read("clouds[2].pos")[1:3] == [1, 2.5] and town.read("clouds[2].eff->scale") == [3, 4]
    assert cloud[1] == town.view("clouds[3]") == town.view(int(cloud) + town.sizeof("CLOUD"), "CLOUD")
    assert plain(cloud) == town.read("clouds[2]") and len(bytes(cloud)) == 0x40
    town.write("plw.player", None)
    assert town.view("plw").player is None and town.read("plw.player->pos") is None


def test_bit_fields_unions_and_arrays_are_as_the_compiler_has_them(compiled):
    grid = [[1, 2, 3], [4, 5, 6]]
    numbers = {"low": 5, "middle": -3, "high": 70000, "real": 1.5, "bits": 0x3FC00000, "wide": 0.1}
    assert compiled.read("first") == {"next": 0, "name": list(b"first\0"), "grid": grid, **numbers}
    first = compiled.view("first")
    first.middle = -64
    first.next = compiled.new("Node", low=7, high=1, name="next")
    assert compiled.call("total", first) == 5 - 64 + 70000 + 8
    assert compiled.memory.string(first.next.name) == b"next" and first.grid[1][-1] == 6
    with pytest.raises(OverflowError):
        first.low = 8
    assert len(compiled.view("large_table")) == 40000


def test_allocations_last_and_go_with_snapshots(town):
    empty = town.snapshot()
    text, aligned = town.alloc("kite"), town.alloc(100, align=256)
    kept = twinstep.Snapshot(bytes(town.snapshot()))
    town.call("sceVu0CopyVector", aligned, [1.0, 2.0, 3.0, 4.0])
    town.run(4)
    assert town.memory.string(text) == b"kite" and town.view(aligned, "f32[4]") == [1, 2, 3, 4] and aligned % 256 == 0
    town.restore(empty)
    assert town.alloc(5) == text
    town.restore(kept)
    assert town.alloc(5) < aligned


def test_freed_memory_is_used_again_and_a_full_heap_says_so(town):
    blocks = [town.alloc(b"\xff" * 1000) for _ in range(250)]
    with pytest.raises(twinstep.Error, match="no room for 20000 bytes"):
        town.alloc(20000)
    town.free(blocks[7])
    with pytest.raises(twinstep.Error, match="is not allocated"):
        town.free(blocks[7])
    assert town.alloc(900) == blocks[7] and town.memory.read(blocks[7], 900) == bytes(900)
    town.free_all()
    assert town.alloc(1000) == blocks[0]
    town.set_heap(0x1800000, 0x1C00000)
    assert town.alloc(3 << 20) == 0x1900000


def test_overlays_are_loaded_by_name():
    game = twinstep.Game("demo", at_main=True)
    assert game.read("clouds[0].speed") is None
    game.load_overlay("gcmn")
    assert [it.name for it in game.overlays if it.is_loaded] == ["gcmn.prg"] and game.read("clouds[0].speed") == 0
    with pytest.raises(twinstep.Error, match="only gcmn.prg, demo.prg"):
        game.load_overlay("town")
