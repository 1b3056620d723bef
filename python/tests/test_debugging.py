import pytest

import twinstep


def test_each_write_is_logged_with_its_writer(compiled):
    compiled.log_writes("served")
    compiled.run(3)
    writes = compiled.take_writes()
    assert writes[-1].new == compiled.read("served") and any(write.writer.startswith("ask") for write in writes)
    assert [write.old for write in writes[1:]] == [write.new for write in writes[:-1]]


def test_a_trace_has_results_also_of_calls_that_return_later(compiled):
    for pattern in ["twice", "poll_blank", "await_handler"]:
        compiled.trace(pattern)
    compiled.run(2)
    calls = compiled.take_trace()
    compiled.run(2)
    [waiting] = [call for call in calls if call.result is None]
    assert [late.called_at for late in compiled.take_late_results()] == [waiting.cycle]


def test_a_profile_folds_and_functions_are_found_in_memory(compiled):
    compiled.start_profile()
    compiled.run(3)
    assert "signatures;thirteen " in compiled.folded_stacks()
    assert compiled.address("thirteen") in [it.address for it in compiled.find_functions()]


def test_devices_and_vector_units_can_be_read(town):
    assert town.device_registers["D_CTRL"] == town.bus.load(0xB000E000) and town.device_registers["D_CTRL"] & 1
    town.bus.store(0x1100FFF0, 4, 77)
    assert town.bus.load(0x1100FFF0) == 77
    assert [unit.vf[0] for unit in town.vu_registers] == [(0, 0, 0, 1)] * 2


def test_following_the_iop_changes_nothing(town):
    start = town.snapshot()
    town.run(2)
    expected = town.state_hash
    town.restore(start)
    steps, stops = [], []
    town.iop.on_step(lambda iop: steps.append(iop.registers.pc))
    town.run(2)
    assert town.state_hash == expected
    town.iop.on_step(None)
    town.restore(start)
    address = steps[len(steps) // 2]
    town.iop.set_breakpoint(address, lambda iop: stops.append((iop.registers.pc, iop.memory.load(address))))
    town.run(2)
    assert stops == [(address, town.iop.memory.load(address))] * steps.count(address) and town.state_hash == expected


def test_the_iop_can_be_read_and_changed(town):
    iop = town.iop
    iop.memory[0x1F0000:0x1F0002] = b"hi"
    iop.registers.k1 = -1
    assert (iop.memory[:][0x1F0000:0x1F0002], iop.registers.r27) == (b"hi", 0xFFFFFFFF)
    waiting = next(thread for thread in iop.threads if not thread.is_running)
    assert iop.saved_registers(waiting.id).sp and iop.modules and town.find_functions("iop")
    with pytest.raises(twinstep.Error, match="not all the IOP's RAM"):
        iop.memory.read(0x10000000, 4)
    with pytest.raises(AttributeError, match="cannot be set"):
        iop.registers.cause = 0


def test_a_listeners_exception_is_raised_from_the_run(town):
    town.iop.on_step(lambda iop: town.read("seed"))
    with pytest.raises(twinstep.Error, match="the game is running"):
        town.run(100)
    assert town.frame < 245
