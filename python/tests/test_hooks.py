import pickle
import threading
import time

import pytest

import twinstep
from twinstep import F32


def fieldrand(g, limit, factor=109):
    g.write("randcnt", (g.read("randcnt") + 1) % 2**32)
    g.write("seed", seed := (g.read("seed") * factor + 1021) % 2**32 % 0xFFFFFFFE)
    return seed % limit if limit else seed


def test_a_twin_is_verified_in_play_with_no_effect_on_it(town):
    start = town.snapshot()
    town.run(30)
    expected = town.state_hash
    town.restore(start)
    town.hook("fieldrand", fieldrand)
    with pytest.raises(AssertionError, match="no call of it was compared"):
        town.assert_verified()
    town.run(30)
    town.assert_verified()
    hook = town.hooks["fieldrand"]
    assert hook.verified == hook.calls > 0 and town.state_hash == expected


def test_a_wrong_twin_gives_a_mismatch_whose_case_pickles_and_runs_again(town, tmp_path):
    town.hook("fieldrand", lambda g, limit: fieldrand(g, limit, factor=110))
    town.run(30)
    mismatch = pickle.loads(pickle.dumps(town.mismatches[0]))
    assert "seed" in [it.place for it in mismatch.differences] and "differs from its original" in str(mismatch)
    twinstep.save_cases(tmp_path / "cases.json", [mismatch.case])
    cases = twinstep.load_cases(tmp_path / "cases.json")
    assert not town.diff("fieldrand", 0, captures=cases)
    town.hook("fieldrand", fieldrand)
    assert town.diff("fieldrand", 0, captures=cases).verified == 1


def test_diff_makes_cases_up_from_the_debug_information(town):
    def set_dist(g, value, to, rate):
        g.original(value, to, rate)
        if rate > 1000:
            value[0] = -value[0] - 1

    town.hook("fieldrand", fieldrand, uses=["seed", "randcnt"])
    assert town.diff("fieldrand", 300).verified == 300
    town.hook("ccSetDist", set_dist)
    assert "value[0]" in str(town.diff("ccSetDist", 300).mismatch)
    town.hook("RAD2DEG", lambda g, radians: 1 // 0)
    assert "ZeroDivisionError" in str(town.diff("RAD2DEG", 10))


def test_captured_calls_pickle(town):
    town.hook("CLOUD::Move", lambda g, cloud: g.original(cloud), "off")
    town.capture("CLOUD::Move", 5)
    town.run(2)
    assert town.diff("CLOUD::Move", 0, captures=pickle.loads(pickle.dumps(town.take_captures()))).verified == 5


def test_stubs_and_comparisons_apply_inside_a_call(town):
    cloud = town.new("CLOUD", type=1, eff=town.new("ccEff", patNum=9))
    draws = town.stub("fieldrand", lambda g, limit: limit - 1)
    town.call("CLOUD::SetPos", cloud)
    assert draws.calls == [(25000,), (25000,), (300,), (100,), (360,), (9,)]
    assert (cloud.pos[0], cloud.speed, cloud.pattern) == (12499, 199, 8)
    town.write("seed", 13)
    assert (town.call("fieldrand", 100), town.call("fieldrand", 100, hooks=False)) == (99, 38)

    town.hook("fieldrand", fieldrand)
    town.call("CLOUD::SetPos", cloud)
    assert town.hooks["fieldrand"].verified == 6
    town.hook("fieldrand", lambda g, limit: 0)
    town.call("fieldrand", 100)
    assert len(town.mismatches) == 1


def test_unhooking_by_any_name_leaves_the_built_in_twin_as_it_was(town):
    town.stub("fieldrand__FUi", 1)
    town.stub("ccRand", 2)
    town.unhook("fieldrand")
    assert town.hooks["fieldrand"].mode == "off" and town.call("ccRand") == 2
    with pytest.raises(twinstep.Error, match="no instruction at"):
        town.hook("ccRand", print, at=0x10000)
    assert town.call("ccRand") == 2


def test_a_twin_can_allocate_and_runs_once_in_a_call_that_moves_to_the_machine(compiled):
    blocks = []

    def nap(g, lines, status):
        blocks.append(g.alloc(48))
        return g.original(lines, blocks[0]) + g.call("hand_on", g.address("thrice"), 2)

    compiled.hook("nap", nap, "native")
    thrice = compiled.stub("thrice", 7)
    assert compiled.call("nap", 10, None) == 17
    assert (len(blocks), compiled.memory.load(blocks[0]), thrice.calls) == (1, 1, [(2,)])


@pytest.mark.parametrize("in_play", [False, True])
def test_mods_run_before_after_and_inside(compiled, in_play):
    seen = []
    compiled.hook("twice", lambda g, n: seen.append(("before", n)), when="before")
    compiled.hook("twice", lambda g, n, result: result + 1, when="after")
    compiled.hook("through", lambda g: seen.append("inside"), at=4)
    compiled.hook("through", lambda g, function, n, result: seen.append(result - 2 * n) or result, when="after")
    if in_play:
        compiled.run(1)
    else:
        assert compiled.call("through", compiled.address("twice"), 4) == 10
    assert (seen[0], seen[1][0], seen[2]) == ("inside", "before", 2)


def ask(g, n):
    g.write("served", g.read("served") + n)
    g.syscall(0x42, g.read("requests"), 0, 0)
    g.syscall(0x44, g.read("replies"), 0, 0)
    status = g.local("i32[6]")
    g.syscall(0x47, g.read("replies"), status, 0)
    return g.read("served") + status[1]


def square(g, n):
    g.view("scratch")[1] = n
    return n * n


def await_handler(g):
    before = g.read("blanks")
    while g.read("blanks") == before:
        g.pause()
    return g.read("blanks")


def send(g, n):
    g.view("packet")[5] = n
    if n & 1:
        for register, value in [(0x410, g.address("packet")), (0x420, 2), (0x480, 0), (0x400, 0x100)]:
            g.write_device(0x1000D000 + register, value)
        while g.read_device(0x1000D400) & 0x100:
            pass
    return g.memory.load(0x70000014)


def hook_all(game, mode):
    for twin in [square, await_handler, send]:
        game.hook(twin.__name__, twin, mode)
    game.hook("pair", lambda g, p: {"x": p["y"], "y": p["x"]}, mode)
    game.hook("variable", lambda g, *values: g.original(*values), mode)
    game.hook("through", lambda g, function, n: g.call(function, n) + 1, mode)
    game.hook("ask_twice", lambda g, n: g.call("ask", n) + g.call("ask", 1), mode)
    game.hook("ask", ask if mode == "native" else lambda g, n: g.original(n), mode)


def sums(game):
    return [game.read(name) for name in ["rounds", "signatures_sum", "waiting_sum"]]


@pytest.mark.parametrize("mode", ["verify", "native"])
def test_twins_wait_for_threads_devices_and_interrupts(compiled, mode):
    start = compiled.snapshot()
    compiled.run(6)
    expected = sums(compiled)
    compiled.restore(start)
    hook_all(compiled, mode)
    compiled.run(6)
    assert (sums(compiled), compiled.mismatches, compiled.shortcomings) == (expected, [], [])
    assert all(hook.calls > 0 for hook in compiled.hooks.values())


def test_twins_of_two_threads_end_in_the_order_that_they_began(compiled):
    events = []

    def signals(g, n):
        events.append("main begins")
        g.syscall(0x42, g.read("requests"))
        g.syscall(0x44, g.read("replies"))
        events.append("main ends")
        return 0

    def answers(g, n):
        events.append("server begins")
        g.syscall(0x42, g.read("replies"))
        events.append("server ends")
        return 0

    compiled.hook("ask", signals, "native")
    compiled.hook("square", answers, "native")
    compiled.run(3)
    assert events[:3] == ["main begins", "server begins", "main ends"] and "server ends" in events


def test_a_waiting_twin_comes_back_with_a_snapshot(compiled):
    compiled.hook("await_handler", await_handler, "native")
    compiled.hook("poll_blank", await_handler, "native")
    compiled.run(3)
    waiting = compiled.snapshot()
    compiled.run(3)
    expected = compiled.state_hash
    compiled.restore(waiting)
    compiled.run(3)
    assert compiled.state_hash == expected


def test_a_twin_that_is_given_up_is_unwound(compiled):
    ends = []

    def waits(g):
        try:
            while True:
                g.pause()
        except twinstep.Abandoned:
            ends.append("abandoned")
            g.read("blanks")
        finally:
            ends.append("finally")

    start = compiled.snapshot()
    compiled.hook("await_handler", waits, "native")
    for leave in [lambda: compiled.restore(start), compiled.close]:
        compiled.run(3)
        ends.clear()
        leave()
        assert ends == ["abandoned", "finally"]


def test_a_twins_exception_is_raised_with_its_traceback_and_its_writes_are_undone(town):
    def broken(g, cloud):
        cloud.speed = -12345
        raise KeyError("mine")

    town.hook("CLOUD::Move", broken, "native")
    for work in [lambda: town.call("CLOUD::Move", town.view("clouds[0]")), lambda: town.run(100)]:
        with pytest.raises(KeyError, match="mine") as raised:
            work()
        assert raised.traceback[-1].name == "broken" and town.frame <= 242
        assert town.read("clouds[0].speed") > 0
    town.unhook("CLOUD::Move")
    town.run(2)


def test_a_twins_mistakes_are_named(town):
    kept = []
    for twin, error, message in [
        (lambda g, n: None, TypeError, "returned None"),
        (lambda g, n: 1.5, TypeError, "its result is an integer"),
        (lambda g: 0, TypeError, "positional argument"),
        (lambda g, n: town.read("seed"), twinstep.Error, "through its first argument"),
        (lambda g, n: town.call("ccRand"), twinstep.Error, "through its first argument"),
        (lambda g, n: g.memory.load(8), twinstep.GuestError, "the twin of fieldrand uses the bad pointer"),
        (lambda g, n: kept.append(g) or g.call("fieldrand", n), twinstep.GuestError, "more than 64 twins"),
    ]:
        town.hook("fieldrand", twin, "native")
        with pytest.raises(error, match=message):
            town.call("fieldrand", 1)
    with pytest.raises(twinstep.Error, match="until it returns"):
        kept[0].pause()


def test_a_twin_can_be_slow_or_deep_and_drive_another_game(town, town_state):
    other = twinstep.Game("demo", hle={"all": "off"}, state=town_state)
    other.hook("CLOUD::Move", lambda g, cloud: g.original(cloud), "native")

    def depth(n):
        return n and max(map(depth, [n - 1])) + 1

    def slow(g):
        time.sleep(3.5)  # A Rust twin would be given up after three seconds.
        other.run(2)
        g.original()
        assert depth(400) == 400

    town.hook("weatherMove", slow, "native")
    town.run(2)
    assert town.shortcomings == [] and other.hooks["CLOUD::Move"].native == 25


def test_a_game_with_twins_can_move_to_another_thread_between_their_calls(town):
    moved = town.stub("CLOUD::Move")
    worker = threading.Thread(target=town.run, args=[2])
    worker.start()
    worker.join()
    town.run(2)
    assert len(moved.calls) == 50 and moved.calls[3][0].speed == town.read("clouds[3].speed")


def test_without_debug_information_annotations_give_the_types(bare):
    def mixed(g, a: F32, b, c: F32, d: F32, e: F32, f: F32, p: F32, h: F32, i: F32, j: float, k) -> F32:
        return a - c + d - e + f - p + h - i + j if b + k > 0 else j

    bare.hook("mixed", mixed)
    bare.hook("twice", lambda g, n: 2 * n)
    bare.run(2)
    bare.assert_verified()


def test_declared_calls_are_compared_by_their_order_and_arguments(compiled):
    def swapped(g, n):
        return (g.call("ask", 1) + g.call("ask", n)) % 2**32

    compiled.hook("ask_twice", lambda g, n: (g.call("ask", n) + g.call("ask", 1)) % 2**32, calls=["ask"])
    compiled.run(4)
    compiled.assert_verified()
    assert compiled.diff("ask_twice", 100)
    compiled.hook("ask_twice", swapped, calls=["ask"])
    assert "ask" in compiled.diff("ask_twice", 100).mismatch.differences[0].place
    with pytest.raises(twinstep.Error, match="a mod is not compared"):
        compiled.hook("ask_twice", swapped, when="before", calls=["ask"])


def test_a_cases_function_narrows_what_diff_makes_up(compiled):
    totals = []

    def short_list(g, node):
        head = None
        for _ in range(g.random.randrange(4)):
            head = g.new("Node", next=head, low=g.random.randrange(8))
        return (head,)

    def total(g, node):
        totals.append(0)
        while node:
            totals[-1] += node.low
            node = node.next
        return totals[-1]

    compiled.hook("total", total)
    assert not compiled.diff("total", 200)
    compiled.hook("total", total, cases=short_list)
    runs = []
    for seed in [1, 1, 2]:
        totals.clear()
        assert compiled.diff("total", 200, seed=seed)
        runs.append(totals.copy())
    assert runs[0] == runs[1] != runs[2] and len(set(runs[0])) > 10
    compiled.hook("total", total, cases=lambda g, node: node)
    with pytest.raises(TypeError, match="a tuple of all 1 arguments"):
        compiled.diff("total", 200)


def test_another_builds_functions_are_twins(elf):
    with twinstep.Game(elf.with_name("bare.elf"), against=elf, hle={"thirteen": "verify"}) as game:
        game.run(6)
        game.assert_verified()
        found, missing = game.pair(elf, "twice=thrice", "nothing")
        assert (found.hook, missing.hook) == ("twice", None) and "nothing" in missing.error
        assert game.diff("twice", 100).mismatch
