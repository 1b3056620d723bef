import os
import subprocess

import numpy as np
import pytest
from conftest import ROOT, skip

import twinstep

SAVE = "BATWIN-00001DEMO"


def test_a_reset_starts_the_program_again(town):
    town.take_console()
    town.reset()
    town.run(20)
    assert b"Twinstep demo" in town.take_console()


def test_rewinding_goes_back_to_a_state_that_was_played(compiled):
    with pytest.raises(twinstep.Error, match="keep_past"):
        compiled.rewind()
    compiled.keep_past()
    first = compiled.frame, compiled.state_hash
    assert not compiled.rewind()
    compiled.run(30)
    assert compiled.rewind() and (compiled.frame, compiled.state_hash) == first
    compiled.run(30)
    compiled.restore(compiled.snapshot())
    assert not compiled.rewind()


def test_patches_change_in_mid_run(town, tmp_path):
    address = town.alloc(4)
    (tmp_path / "a.pnach").write_text(f"[Mark]\npatch=1,EE,{address:08x},word,0000002a\n")
    town.set_patches(tmp_path / "a.pnach", groups=["Mark"])
    town.run(2)
    assert town.memory.load(address) == 42


def test_a_save_goes_from_card_to_card(tmp_path):
    first, second = twinstep.Card(tmp_path / "first.ps2"), twinstep.Card(tmp_path / "second.ps2")
    with twinstep.Game("demo", card1=first.path) as game:
        game.run(300)
        game.set_card(second.path, slot=2)
        game.set_card(None)
        assert game.cards == {2: second.path}
        assert [save.name for save in first.saves] == [SAVE] and first.check() == []
        first.export(SAVE, tmp_path / "save.psu")
        assert game.import_saves(tmp_path / "save.psu", slot=2) == [SAVE]
        with pytest.raises(ValueError, match="1 or 2"):
            game.set_card(None, slot=0)
    assert second.free_kilobytes == first.free_kilobytes
    with pytest.raises(twinstep.Error, match=SAVE):
        second.import_saves(tmp_path / "save.psu")
    assert second.import_saves(tmp_path / "save.psu", replace=True) == [SAVE]
    with pytest.raises(ValueError, match="psu, max"):
        first.export(SAVE, tmp_path / "save.zip")


def test_what_a_recording_cannot_hold_is_refused_and_it_still_replays(compiled, elf, tmp_path):
    compiled.start_recording(tmp_path / "run.txt")
    compiled.run(2)
    before = compiled.state_hash
    for change in [
        lambda: compiled.call("send", 1),
        lambda: compiled.call("ask", 1),
        lambda: compiled.call("twice", 1, keep_vu0=True),
        lambda: setattr(compiled.registers, "s0", 1),
        lambda: setattr(compiled.iop.registers, "s0", 1),
        lambda: compiled.iop.memory.store(0x1F0000, 4, 1),
        lambda: compiled.bus.store(0x1100C000, 4, 1),
    ]:
        with pytest.raises(twinstep.Error, match="a recording cannot hold"):
            change()
    assert compiled.state_hash == before and compiled.call("square", 7) == 49
    compiled.step(10)
    for change in [
        lambda: compiled.write("served", 1),
        lambda: compiled.hold("UP"),
        lambda: compiled.call("square", 8),
    ]:
        with pytest.raises(twinstep.Error, match="in the middle of a frame"):
            change()
    compiled.run(3)
    assert compiled.is_recording
    compiled.finish_recording()
    with twinstep.Game(elf, script=tmp_path / "run.txt") as again:
        again.run(again.script_end)
        assert (again.replay, again.state_hash) == ("matched", compiled.state_hash)
    compiled.call("ask", 1)


def test_a_recording_refuses_an_overlay_that_the_game_has_not_loaded(town, tmp_path):
    town.start_recording(tmp_path / "run.txt")
    for overlay in town.overlays:
        if overlay.is_loaded:
            town.load_overlay(overlay.name)
        else:
            with pytest.raises(twinstep.Error, match="cannot hold the loading of an overlay"):
                town.load_overlay(overlay.name)
    assert {overlay.is_loaded for overlay in town.overlays} == {True, False}


def test_a_gs_dump_plays_to_the_same_picture(town, tmp_path):
    town.start_gs_dump(tmp_path / "town.gs")
    town.run(3)
    town.finish_gs_dump()
    with twinstep.Game(tmp_path / "town.gs") as dump:
        dump.run(dump.gs_dump_frames)
        assert (dump.gs_dump_frames, dump.frame_hash, town.gs_dump_frames) == (3, town.frame_hash, None)


def test_a_frames_draws_show_their_registers_and_pictures(town):
    with pytest.raises(twinstep.Error, match="watch_draws"):
        town.take_draws()
    town.watch_draws()
    town.run(2)
    draws = town.take_draws()
    draw = draws[next(index for index, it in enumerate(draws.summaries) if it.texture is not None)]
    assert draw.texture[0].shape[2] == 4 and draw.texture[0].any() and draws[-1].target.any()
    assert any("FBW=" in register.fields for register in draw.registers.values())
    with pytest.raises(IndexError):
        draws[len(draws)]


def test_the_gpu_renderer_draws_a_larger_picture_of_the_same_run():
    with twinstep.Game("demo") as plain, twinstep.Game("demo", renderer="gpu", scale=2) as game:
        if game.renderer != ("gpu", 2):
            skip("there is no GPU, or the package was built without its renderer")
        plain.run(20), game.run(20)
        assert (game.state_hash, game.frame_hash) == (plain.state_hash, plain.frame_hash)
        assert game.screenshot().shape == tuple(np.multiply(plain.screenshot().shape, [2, 2, 1]))
        game.set_renderer("software")
        assert game.renderer == ("software", 1) and (game.screenshot() == plain.screenshot()).all()


def test_a_built_pack_is_loaded(town, tmp_path):
    program = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "debug/twinstep"
    if not program.exists():
        skip("the command line, which makes a pack, has not been built")
    subprocess.run([program, "pack", "new", tmp_path / "lab"], check=True, capture_output=True)
    with twinstep.Game("demo", packs=[tmp_path / "lab"], state=town.snapshot()) as game:
        assert game.diff("fieldrand", 100)
        assert [binding.name for binding in game.bindings if binding.pack == "lab"] == ["fieldrand"]
