"""One running PlayStation 2."""

import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, SupportsIndex

from . import _native
from .changing import Changing
from .console import Path
from .debugging import Debugging
from .drawing import Drawing
from .floats import F32
from .hooking import Hooking, Mode
from .program import FunctionName, lift
from .registers import Registers
from .reports import Called, Overlay, Step, Write

_PLAIN_NUMBERS = frozenset([int, float, F32])


class Game(Hooking, Changing, Drawing, Debugging):
    """A PlayStation 2 that is running a disc image, an ELF, an IOP module or `demo`, the built-in disc.

    It stands before its first instruction, or at `state`. With `at_main` it has run its start-up code,
    which is where calls of its functions begin, and the hooks that `hle` does not name are off.
    The other options are the flags of `twinstep run`.

    One thread at a time can use a game. While it runs, other threads run too.
    """

    def __init__(
        self,
        file: Path,
        *,
        at_main: bool = False,
        hle: Mapping[str, Mode] | None = None,
        disc: Path | None = None,
        card1: Path | None = None,
        card2: Path | None = None,
        state: Path | _native.Snapshot | None = None,
        script: Path | None = None,
        record: Path | None = None,
        patches: Sequence[Path] = (),
        patch_groups: Sequence[str] = (),
        packs: Sequence[Path] = (),
        symbols: Sequence[Path] = (),
        signatures: Sequence[Path] = (),
        against: Path | None = None,
        budget: int | None = None,
        cpu: Literal["recompiler", "interpreter"] = "recompiler",
        timing: Literal["pipeline", "full"] | None = None,
        iop_modules: Literal["builtin", "disc"] = "builtin",
        renderer: Literal["software", "gpu"] = "software",
        scale: int = 1,
        threads: int = 1,
        clock: str | None = None,
        language: str | None = None,
        host: Path | None = None,
        arguments: Sequence[str] = (),
    ) -> None:
        options: dict[str, Any] = dict(locals(), hle=list((hle or {}).items()))
        if isinstance(state, _native.Snapshot):
            super().__init__(_native.Engine(options | {"state": None}))
            self.restore(state)
        else:
            super().__init__(_native.Engine(options))

    def call(
        self,
        function: FunctionName,
        *arguments: Any,
        returns: str | None = None,
        limit: int | None = None,
        hooks: bool = True,
        keep_vu0: bool = False,
    ) -> Any:
        """Runs a guest function, and returns its result. What it writes stays, unless it fails.

        An argument is a number, a view, `None` for null, a `str` for a C string, or a list, a dict or a
        buffer, which is passed by the address of a copy and changes as that does. Types come from
        `declare` or the debug information. With neither, a `float` is passed as a float, and the
        result is an `i32`.

        Time is held, unless the function makes a system call, touches a device or waits. It then
        goes on as the game's most urgent thread. Its overlay is put in memory if it is not there.

        returns: the type of the result, such as `f32` or `CLOUD*`.
        limit: it is a `GuestError` if the call needs more instructions than this.
        hooks: whether hooks in `native` run inside the call, and those in `verify` are compared.
        keep_vu0: what the call leaves in VU0 stays for later calls, and so for the game too.
        """
        # Tests make millions of small calls, so those with plain numbers take as few steps as they can.
        program = self._names or self._program
        callee = program.functions.get(function) or program.function(self.memory, function)
        if returns is not None:
            callee = program.returning(callee, returns)
        is_plain, is_quiet = callee.takes_numbers, False
        for argument in arguments:
            if type(argument) not in _PLAIN_NUMBERS:
                is_plain = False
        passed = arguments if is_plain else callee.lower(arguments)
        self._engine.check_available()
        try:
            result, after, is_quiet = self._engine.call(callee.native, passed, limit, hooks, keep_vu0)
        finally:
            if not is_quiet:
                self._catch_up()
        if after is not None:
            callee.give_back(arguments, passed, after)
        return result if callee.gives_plain else lift(self.memory, result, callee.result)

    def invoke(
        self,
        function: FunctionName,
        *arguments: Any,
        returns: str | None = None,
        limit: int | None = None,
        hooks: bool = True,
        keep_vu0: bool = False,
        on_step: Callable[[Step], object] | None = None,
    ) -> Called:
        """As `call`, and tells all that the function did: its result, its writes, its registers and its cost.

        on_step: is called after each instruction. It works only while time is held.
        """
        callee = self._program.function(self.memory, function)
        if returns is not None:
            callee = self._program.returning(callee, returns)

        def tell_step(pc: int, writes: list[tuple[int, int, int]], registers: _native.CallRegisters) -> None:
            if on_step is not None:
                on_step(Step(pc, [Write(*write) for write in writes], Registers(registers.get)))

        passed = callee.lower(arguments)
        with self._running():
            result, after, instructions, cycles, writes, registers = self._engine.invoke(
                callee.native, passed, limit, hooks, keep_vu0, None if on_step is None else tell_step
            )
        callee.give_back(arguments, passed, after)
        result = lift(self.memory, result, callee.result)
        return Called(result, instructions, cycles, [Write(*write) for write in writes], Registers(registers.get))

    def declare(self, function: FunctionName, parameters: Sequence[str], returns: str = "void") -> None:
        """Gives a function its prototype, for later calls and hooks: `declare(0x19c460, ["CLOUD*", "f32"], "i32")`.

        A type is `i8` to `u64`, `f32`, `f64`, `ptr`, `vec4`, `mat4` or one of the program's, perhaps
        with a `*`. `this` comes first, and `...` can come last.
        """
        program = self._program
        program.declare(program.with_prototype(program.function(self.memory, function), parameters, returns))

    def _allocate(self, size: int, align: int) -> int:
        return self._engine.alloc(size, align)

    def free(self, allocation: SupportsIndex) -> None:
        self._engine.free(operator.index(allocation))

    def free_all(self) -> None:
        """Frees every allocation."""
        self._engine.free_all()

    def set_heap(self, start: int, end: int) -> None:
        """Has `alloc` use this RAM from now on. You must know that the game leaves it alone."""
        self._engine.set_heap(start, end)

    @property
    def overlays(self) -> list[Overlay]:
        """The disc's overlays."""
        return [Overlay(it.name, it.start, it.end, it.is_in(self.memory)) for it in self._program.overlays]

    def load_overlay(self, name: str) -> None:
        """Unless it is there, puts an overlay in memory and runs its constructors: `gcmn` or `GCMN.PRG`."""
        with self._running():
            self._engine.load_overlay(name)
