import gc
import multiprocessing
import pickle
import re
import signal
import subprocess
import sys
import threading
import weakref
import zlib
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
from conftest import ROOT

import twinstep


def test_the_manuals_examples_run_as_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples, names = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL), {}
    for example in examples:
        exec(example, names)  # noqa: S102
    assert len(examples) >= 4 and isinstance(names["game"], twinstep.Game)


def test_stepping_and_looking_changes_nothing(town):
    start = town.snapshot()
    town.run(6)
    unbroken = town.state_hash, town.frame_hash, town.cycles
    town.restore(start)
    for _ in range(6):
        town.step(3)
        town.read("plw.player->pos"), town.screenshot(), town.call("RAD2DEG", 1.0)
        town.run(1)
    assert (town.state_hash, town.frame_hash, town.cycles) == unbroken
    assert re.fullmatch("[0-9a-f]{16}", town.state_hash) and town.frame == 246


def test_buttons_and_sticks_reach_the_guest(town):
    town.hold("R1", "x")
    town.release("CROSS")
    town.run(4)
    assert town.read("pad.held") == 0x800
    town.set_pad(["L1"], left=(-1, 1))
    assert (town.pad().buttons, town.pad().left) == (["L1"], (-1, 1))
    with pytest.raises(ValueError, match="`JUMP` is not a button"):
        town.hold("UP", "JUMP")
    assert town.pad().buttons == ["L1"]
    town.unplug()
    assert town.pad() is None


def test_a_picture_is_an_array_that_a_notebook_shows(town):
    picture = town.screenshot()
    assert isinstance(picture, np.ndarray) and (picture.shape, picture.dtype) == ((448, 512, 3), np.uint8)
    assert type(picture.mean()) is np.float64 and picture.std() > 10
    png = picture[100:103, 10:12]._repr_png_()
    start = png.index(b"IDAT")
    assert png.startswith(b"\x89PNG") and len(zlib.decompressobj().decompress(png[start + 4 :])) == 3 * (1 + 2 * 3)
    assert picture[:, :, 0]._repr_png_() is None
    assert np.array_equal(pickle.loads(pickle.dumps(picture)), picture)


def test_sound_is_an_array(town):
    town.run(30)
    sound = town.take_samples()
    assert sound.dtype == np.int16 and sound.shape[1] == 2 and sound.any()
    assert len(sound) == pytest.approx(twinstep.SAMPLE_RATE / 2, rel=0.05)
    assert town.take_samples().shape == (0, 2)


def hash_after(snapshot, frames):
    game = twinstep.Game("demo", hle={"all": "off"}, state=snapshot)
    game.run(frames)
    return game.state_hash


def test_another_process_goes_on_from_a_pickled_snapshot(town_state):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert pool.submit(hash_after, town_state, 3).result() == hash_after(town_state, 3)
    with pytest.raises(twinstep.Error):
        twinstep.Snapshot(bytes(town_state)[:1000])


def test_other_threads_run_meanwhile_and_cannot_use_the_game(town):
    refusals = []
    runner = threading.Thread(target=town.run, args=[20])
    runner.start()
    while runner.is_alive() and not refusals:
        if 240 < town.frame < 260:
            try:
                town.read("seed")
            except twinstep.Error as error:
                refusals.append(str(error))
    runner.join()
    assert "the game is running" in refusals[0] and town.frame == 260


INTERRUPTED = """
import signal, sys, threading, twinstep
def spin(g, n):
    while True: pass
game = twinstep.Game("demo", hle={"all": "off"}, state=sys.argv[1])
threading.Timer(0.5, signal.raise_signal, [signal.SIGINT]).start()
try:
    exec(sys.argv[2])
except KeyboardInterrupt:
    game.set_mode("all", "off")
    game.run(1)
    print("interrupted", game.shortcomings == [])
"""


@pytest.mark.parametrize(
    ("work", "is_unharmed"),
    [
        ("game.run(10**9)", True),
        ("game.call(game.alloc(bytes.fromhex('ffff0010 00000000')), limit=10**15)", True),
        ("game.diff('fieldrand', 10**12)", True),
        ("game.hook('CLOUD::Move', lambda g, c: (sum(range(99999)), g.original(c)), 'native'); game.run(10**9)", True),
        ("game.hook('CLOUD::Move', spin, 'native'); game.run(10**9)", False),
        ("game.hook('fieldrand', spin); game.diff('fieldrand')", True),
    ],
)
def test_ctrl_c_ends_the_work_and_the_game_can_go_on(town_state, tmp_path, work, is_unharmed):
    (tmp_path / "state").write_bytes(bytes(town_state))
    ended = subprocess.run(
        [sys.executable, "-c", INTERRUPTED, tmp_path / "state", work],
        check=False,
        capture_output=True,
        text=True,
        timeout=300,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert ended.stdout == f"interrupted {is_unharmed}\n", ended.stderr
    assert ended.stderr == "" if is_unharmed else "the original of CLOUD::Move ran" in ended.stderr


def test_a_crash_is_an_exception_with_the_diagnosis(town, town_state):
    town.memory.store(town.address("weatherMove"), 4, 0x8C020001)  # lw v0, 1(zero)
    with pytest.raises(twinstep.GuestError, match="weatherMove") as raised:
        town.run(5)
    error = pickle.loads(pickle.dumps(raised.value))
    assert error.stop == "crash" and "thread" in error.diagnosis.lower()
    town.restore(town_state)
    town.run(2)


def test_breakpoints_watchpoints_steps_and_registers(town):
    town.set_breakpoint("CLOUD::Move")
    while (event := town.resume()).kind == "frame":
        pass
    assert event == ("breakpoint", town.address("CLOUD::Move")) and town.registers.a0 == town.address("clouds")
    assert town.step() == event.address + 4 == town.registers.pc
    town.set_breakpoint("CLOUD::Move", False)
    town.set_watchpoints("clouds[3].angle")
    assert town.resume() == ("write", town.address("clouds[3].angle"))

    registers = town.registers
    registers.t0, registers.f3, registers.vf7 = 0xFFFFFFFE, 0.1, (1, 2, 3, 4.5)
    assert (registers.t0, registers.f3.bits, registers.vf7) == (-2, 0x3DCCCCCD, (1, 2, 3, 4.5))
    with pytest.raises(AttributeError, match="no register"):
        registers.t12 = 0
    sleeper = next(thread for thread in town.threads if not thread.is_running)
    assert town.saved_registers(sleeper.id).sp > 0


def test_traces_profiles_and_lists(town):
    town.trace("CLOUD::Mo*")
    town.start_profile()
    town.run(2)
    assert [call.function for call in town.take_trace()] == ["CLOUD::Move"] * 25
    assert town.profile()[0].cycles > 0 and town.work.triangles > 0
    assert any(it.name == "CLOUD::Move" and it.overlay for it in town.functions)
    assert (town.unimplemented, town.wants, town.replay) == ([], [], None)


def test_a_recording_holds_pads_writes_allocations_and_calls(town_state, tmp_path):
    (tmp_path / "town.state").write_bytes(bytes(town_state))
    with twinstep.Game("demo", state=tmp_path / "town.state", record=tmp_path / "run.txt") as game:
        game.hold("UP")
        game.run(2)
        game.write("seed", 99)
        game.call("CLOUD::SetPos", game.new("CLOUD", type=1, eff=game.new("ccEff", patNum=4)))
        game.run(2)
        expected = game.state_hash
    with twinstep.Game("demo", script=tmp_path / "run.txt") as again:
        again.run(again.script_end)
        assert (again.replay, again.state_hash) == ("matched", expected)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"file": "no such file.iso"}, twinstep.Error, "no such file.iso"),
        ({"file": "\x1b[2Jgone"}, twinstep.Error, r"\\u001b\[2Jgone"),
        ({"hle": {"all": "of"}}, ValueError, "`of` is not a mode"),
        ({"hle": {"nothing": "off"}}, twinstep.Error, "no hook called `nothing`"),
        ({"cpu": "jit"}, ValueError, "recompiler, interpreter"),
        ({"threads": 0}, ValueError, "from 1 to 64"),
        ({"patches": "one.pnach"}, TypeError, "patches"),
    ],
)
def test_a_bad_option_says_what_is_wrong(options, error, message):
    with pytest.raises(error, match=message):
        twinstep.Game(**{"file": "demo"} | options)


def test_a_game_whose_twin_refers_to_it_is_collected():
    def make():
        game = twinstep.Game("demo", at_main=True)
        game.hook("fieldrand", lambda g, n: game.frame, "native")
        assert game.call("fieldrand", 1) == game.frame
        return weakref.ref(game)

    reference = make()
    gc.collect()
    assert reference() is None


FORGOTTEN = """
import sys, twinstep
game = twinstep.Game(sys.argv[1], record=sys.argv[2])
def waits(g):
    while game: g.pause()
game.hook("await_handler", waits, "native")
game.run(3)
"""


def test_a_script_that_ends_while_a_twin_waits_still_writes_its_files(elf, tmp_path):
    ended = subprocess.run(
        [sys.executable, "-c", FORGOTTEN, elf, tmp_path / "run.txt"], capture_output=True, check=True
    )
    assert ended.stderr == b"" and "3 end" in (tmp_path / "run.txt").read_text()
