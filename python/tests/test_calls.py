import array

import numpy as np
import pytest

import twinstep
from twinstep import F32


def test_the_prototype_types_arguments_and_results(town):
    town.write("seed", 13)
    assert town.call("fieldrand", np.int32(100)) == (13 * 109 + 1021) % 100
    assert repr(town.call("DEG2RAD", -16384)) == "F32(-1.5707964)"
    assert town.call("RAD2DEG", -1) == town.call("RAD2DEG", np.float32(-1)) == -10430
    assert town.call(town.address("CLOUD::Move"), town.view("clouds[0]")) is None
    for arguments, message in [
        ((), r"takes \(n\), and 0 arguments"),
        ((1.5,), "`n` is an integer"),
        (("text",), "`n` is an integer"),
        ((1 << 32,), "32 bits, too few"),
        ((object(),), "object"),
    ]:
        with pytest.raises(TypeError, match=message):
            town.call("fieldrand", *arguments)


def test_lists_and_buffers_come_back_changed(town):
    for out in [[0] * 4, np.zeros(4, np.float32), array.array("f", [0] * 4)]:
        town.call("sceVu0ScaleVector", out, (1, 2, 3, 4), 0.5)
        assert list(out) == [0.5, 1, 1.5, 2]
    with pytest.raises(TypeError, match="float64"):
        town.call("sceVu0ScaleVector", [0] * 4, np.ones(4), 0.5)


def test_any_signature_travels_as_the_compiler_expects(compiled):
    call, out = compiled.call, [0]
    assert call("thirteen", 1, 2, -3, 4, 5 << 32, 6, 7, 8, 9, -10, 11, 12 << 32, out) == out[0] == 280
    assert call("mixed", 1, 1, 2, 3, 4, 5, 6, 7, 8, 9, 1) == 5
    assert call("small", {"a": 4, "b": -2}, [1.0]) == {"a": -2, "b": 4}
    assert call("one", 0, {"x": 2}) == {"x": -2}
    assert call("pair", (1, 2)) == {"x": 2, "y": 1}
    assert call("medium", 1, {"a": 1, "b": 2, "c": 3 << 32}) == {"a": 2, "b": 2, "c": (3 << 32) + 1}
    assert call("variable", 9, *[0] * 7, 1, 2, 0.5) == 5 + 0x3FE00000
    assert call("through", compiled.address("twice"), 4) == 9
    node = {"low": 1}
    call("rename_node", node, "ok")
    assert (node["low"], bytes(node["name"])) == (1, b"ok\0\0\0\0")


def test_without_debug_information_the_values_or_a_declaration_give_the_types(bare):
    assert bare.call("twice", -4) == -8
    assert bare.call("mixed", 1.0, 1, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0, 1, returns="f32") == 5
    bare.declare(bare.address("mixed"), ["f32", "i32", *["f32"] * 8, "i32"], "f32")
    assert type(result := bare.call("mixed", 1, 1, 2, 3, 4, 5, 6, 7, 8, 9, 1)) is F32 and result == 5


def test_a_call_tells_its_writes_its_registers_and_each_step(town):
    town.write("seed", 13)
    count, steps = town.read("randcnt"), []
    called = town.invoke("fieldrand", 100, on_step=steps.append)
    writes = {town.describe(it.address): (it.old, it.new) for it in called.writes}
    assert writes == {"seed": (13, 2438), "randcnt": (count, count + 1)}
    assert called.result == called.registers.v0 == steps[-1].registers.v0 == 38
    assert steps[0].pc == town.address("fieldrand") and len(steps) == called.instructions <= called.cycles
    assert sorted(write for step in steps for write in step.writes) == called.writes
    town.write("seed", 13)
    with pytest.raises(twinstep.GuestError, match=f"within {len(steps) - 1} instructions"):
        town.call("fieldrand", 100, limit=len(steps) - 1)
    with pytest.raises(ZeroDivisionError):
        town.invoke("fieldrand", 100, on_step=lambda step: step.writes and 1 / 0)
    assert town.call("fieldrand", 100, limit=len(steps)) == 38


def test_a_call_that_fails_changes_nothing(compiled):
    compiled.set_budget(50_000)
    before = compiled.state_hash
    for message, *call in [
        ("faults at load.* address 0x00000003", "load", 3),
        ("overflows its stack", "descend", [0]),
        ("does not return within the budget", "count_for_ever"),
        ("does not return within 6 frames", "sleep_for_ever"),
        ("the program crashed", "crash_late"),
    ]:
        with pytest.raises(twinstep.GuestError, match=message):
            compiled.call(*call)
        assert compiled.state_hash == before
    with pytest.raises(twinstep.GuestError, match="within 500 instructions"):
        compiled.call("poll_blank", limit=500)
    assert compiled.state_hash == before


def test_a_call_that_needs_the_machine_goes_on_there(compiled):
    compiled.set_budget(200_000)
    threads, frame, status = len(compiled.threads), compiled.frame, [0] * 12
    sent = compiled.invoke("send", 77)
    assert (sent.result, [compiled.describe(it.address) for it in sent.writes]) == (77, ["packet+0x14"])
    assert compiled.call("nap", 1000, status) == 1000 and status[0] == 1 and compiled.frame >= frame + 4
    blanks = compiled.read("blanks")
    assert compiled.call("await_handler") > blanks
    assert compiled.call("coprocessors", 5) == ~5 & 0xFFFFFFFF
    rounds = compiled.read("rounds")
    compiled.run(3)
    assert compiled.read("rounds") > rounds and len(compiled.threads) == threads


def test_vu0_is_put_back_unless_it_is_to_be_kept(compiled):
    assert compiled.invoke("put_in_vf5", 0x3F800000).registers.vf5[0] == 1 != compiled.registers.vf5[0]
    compiled.call("put_in_vf5", 0x40000000, keep_vu0=True)
    assert compiled.registers.vf5[0] == 2
