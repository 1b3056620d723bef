"""The verbs of a game for hooks."""

import json
import weakref
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

from .console import Console, Path
from .program import FunctionName
from .reports import Binding, Case, HookReport, Mismatch, Record, Verdict
from .twins import Body, Shaper, Stub, Twin, guess_prototype
from .types import VOID

Mode = Literal["off", "sample", "verify", "auto", "native"]
When = Literal["instead", "before", "after"]


class Hooking(Console):
    """A base of `Game`."""

    def hook(
        self,
        function: FunctionName,
        twin: Body,
        mode: Mode | None = None,
        *,
        when: When = "instead",
        at: int | None = None,
        cycles: int = 20,
        uses: Sequence[str] = (),
        calls: Sequence[FunctionName] = (),
        cases: Body | None = None,
    ) -> str:
        """Makes `twin(g, *arguments)` the twin of a guest function, in place of any other. Returns the hook's name.

        `g` is a `Guest`. Arguments have the types of the function's prototype, or else of `twin`'s annotations.

        mode: `verify` unless it is given, so that the original runs and the twin is compared with it.
            With `native` the twin runs instead.
        when: `before` and `after` are mods, which run beside the original and are not compared. One
            that runs after is also given the original's result, if there is one, and returns the result.
        at: the offset of an instruction in the function, before which `twin(g)` runs as a mod.
        cycles: what a native call charges the guest.
        uses: the globals that `diff` fills with made-up values, each perhaps with a `:type`.
        calls: the callees whose calls are compared, by their order and their arguments. `diff` stubs them.
        cases: `cases(g, *arguments)` narrows each case that `diff` has made up. It changes memory through
            `g`, takes chances from `g.random`, and returns the arguments to use, or `None` to keep them.
        """
        if isinstance(calls, str):
            raise TypeError(f"`calls` is a list of functions, as in [{calls!r}]")
        if not callable(twin):
            raise TypeError(f"a twin is a function of the guest and the arguments, and this is {twin!r}")
        if at is not None and when != "instead":
            raise ValueError("give either `when` or `at`")
        program = self._program
        hooked = program.function(self.memory, function)
        is_guessed = not hooked.is_result_known
        if is_guessed or hooked.parameters is None:
            parameters, returns = guess_prototype(twin, takes_result=when == "after")
            hooked = program.with_prototype(hooked, parameters if hooked.parameters is None else None, returns)
        takes, gives = list(hooked.parameters or []), hooked.result
        if at is not None:
            takes, gives = [], VOID
        elif when == "before":
            gives = VOID
        elif when == "after" and gives.size:
            takes.append(gives)
        made = Twin(self._twins, program, hooked, twin, takes, gives, may_return_none=is_guessed)
        mode = mode or ("verify" if when == "instead" and at is None else "native")
        callees = [program.function(self.memory, callee).native for callee in calls]
        if cases is not None:
            made.shaper = Shaper(self._twins, program, hooked, cases, takes, VOID, may_return_none=True)
        shaper = None if made.shaper is None else weakref.ref(made.shaper)
        with self._running():
            made.name = self._engine.hook(
                hooked.native, weakref.ref(made), mode, when, at, cycles, uses, callees, shaper
            )
            self._twins.by_place[hooked.native.key, when, at] = made
        return made.name

    def stub(self, function: FunctionName, result: Any = 0) -> Stub:
        """Replaces a function, in calls and in play, by one that keeps its arguments and returns `result`.

        `result` can also be a function of the guest and the arguments. `unhook` takes a stub away.
        """
        stub = Stub(result)
        self.hook(function, stub, "native")
        return stub

    def unhook(self, hook: FunctionName) -> None:
        """Takes the hooks of this name or function away. A call that one has begun goes on to its end."""
        with self._running():
            self._engine.unhook(self._hook_name(hook))
        bound = {binding.name for binding in self.bindings if binding.pack == "closure"}
        self._twins.by_place = {place: twin for place, twin in self._twins.by_place.items() if twin.name in bound}

    def load_pack(self, path: Path, mode: Mode = "verify") -> None:
        """Binds the hooks of a built pack, or of a pack's crate."""
        with self._running():
            self._engine.load_pack(path, mode)

    def pair(self, build: Path, *functions: str) -> list[Record]:
        """Makes hooks whose twins are functions of another ELF: those that are named, or all that the game has too.

        Each function comes back with its `name`, and with the name of its `hook` or else the `error`.
        """
        with self._running():
            paired = self._engine.pair(build, functions)
        return [Record(name=name, hook=hook, error=error) for name, hook, error in paired]

    def set_mode(self, hook: FunctionName, mode: Mode) -> None:
        """Sets the mode of one hook, or of `all`."""
        with self._running():
            self._engine.set_mode(self._hook_name(hook), mode)

    def set_budget(self, instructions: int) -> None:
        """Sets how many guest instructions a call or a comparison may run from one crossing to the next."""
        self._engine.set_budget(instructions)

    @property
    def hooks(self) -> dict[str, HookReport]:
        """The bound hooks by name, with their counts."""
        return {hook.name: hook for hook in HookReport._parse_list(self._engine.tell("hooks"))}

    @property
    def bindings(self) -> list[Binding]:
        """Every hook of every pack: where it is bound, or why it is not."""
        return Binding._parse_list(self._engine.tell("bindings"))

    @property
    def mismatches(self) -> list[Mismatch]:
        """The first few mismatches of each hook, in the order that they happened."""
        return [Mismatch._parse(*parts) for parts in self._engine.mismatches()]

    @property
    def shortcomings(self) -> list[str]:
        """What the modes have promised and not done: a `verify` that compared nothing, a call that was rolled back."""
        return list(self._tell("shortcomings"))

    def assert_verified(self) -> None:
        """For tests: fails on any mismatch, and on any shortcoming."""
        faults = [*map(str, self.mismatches), *self.shortcomings]
        if not any(hook.verified for hook in self.hooks.values()):
            faults = faults or ["nothing was verified: no call of any hook was compared"]
        if faults:
            raise AssertionError("\n".join(faults))

    def play(self, frames: int) -> list[Mismatch]:
        """Runs with every hook in `verify`, and returns the new mismatches."""
        known = len(self.mismatches)
        self.set_mode("all", "verify")
        self.run(frames)
        return self.mismatches[known:]

    def diff(
        self,
        hook: FunctionName,
        cases: int | None = None,
        *,
        seed: int = 0,
        steps: int = 1,
        captures: Iterable[Case] = (),
        stubs: Mapping[str, Sequence[int | float]] | None = None,
        compare_calls: Sequence[str] = (),
        shrink: bool = True,
    ) -> Verdict:
        """Compares a hook with its original, as `twinstep diff` does. The game's state does not change.

        `captures` run first, and then `cases` more, of which half are mutations of those. That is
        10,000 unless it is given, or fewer of a function that runs for long. An exception in a Python twin
        is a mismatch here.
        """
        stubbed = [(name, [_spell(result) for result in results]) for name, results in (stubs or {}).items()]
        plan = cases, seed, steps, [case.text for case in captures], stubbed, compare_calls, shrink
        with self._running():
            self._twins.are_exceptions_mismatches = True
            try:
                fields, text, passed, mismatch = self._engine.diff(self._hook_name(hook), plan)
            finally:
                self._twins.are_exceptions_mismatches = False
        found = mismatch and Mismatch._parse(*mismatch)
        return Verdict(**json.loads(fields) | {"text": text, "passed": passed, "mismatch": found})

    def capture(self, hook: FunctionName, calls: int = 200) -> None:
        """Records the next calls that the running game makes of a function, or of each hook for `all`."""
        with self._running():
            self._engine.capture(self._hook_name(hook), calls)

    def take_captures(self) -> list[Case]:
        """The calls that have been captured since the last time."""
        return [Case(*case) for case in self._engine.take_captures()]

    def _hook_name(self, hook: FunctionName) -> str:
        return hook if isinstance(hook, str) else self._program.function(self.memory, hook).native.name


def _spell(result: float) -> str:
    return repr(float(result)) if isinstance(result, float) else str(int(result))
