"""The game, as a Python twin sees it."""

import operator
import random
from collections.abc import Callable
from typing import Any, SupportsIndex

from ._native import Request
from .access import Access
from .memory import Memory, fit
from .program import Function, FunctionName, Program, lift
from .registers import Registers
from .views import plain


class Guest(Access):
    """A twin's first argument. All that the twin does through it is compared, or undone if the twin fails.

    The twin *waits* while it calls guest code, makes a system call, touches a device or pauses. In a
    running game the machine goes on meanwhile. A bad pointer ends the twin with `Abandoned`.
    """

    def __init__(self, program: Program, function: Function, ask: Callable[[Request], Any]) -> None:
        self._names, self._function, self._ask = program, function, ask
        self.memory = Memory(
            lambda address, size: ask(Request.read(address, size)),
            lambda address, data: ask(Request.write(address, data)),
        )

    @property
    def _program(self) -> Program:
        return self._names

    @property
    def registers(self) -> Registers:
        """The general, float and vector registers. One that the twin sets is compared at its end."""
        return Registers(
            lambda bank, number: self._ask(Request.get_register(bank, number)),
            lambda bank, number, bits: self._ask(Request.set_register(bank, number, bits)),
        )

    def call(self, function: FunctionName, *arguments: Any, returns: str | None = None) -> Any:
        """Calls a guest function, and so any hook that it has. Arguments are as for `Game.call`.

        An address that is given as an int counts as a call through a pointer.
        """
        callee = self._names.function(self.memory, function)
        if returns is not None:
            callee = self._names.returning(callee, returns)
        return self._call(callee, arguments, "function" if isinstance(function, str) else "pointer")

    def original(self, *arguments: Any) -> Any:
        """Calls the guest's own code for the hooked function."""
        return self._call(self._function, arguments, "original")

    def _call(self, callee: Function, arguments: tuple[Any, ...], way: str) -> Any:
        passed = callee.lower(arguments)
        result, after = self._ask(Request.call(callee.native, passed, way))
        callee.give_back(arguments, passed, after)
        return lift(self.memory, result, callee.result)

    def local(self, type: str, value: Any = None) -> Any:
        """A view of a zeroed object on the guest's stack, which lasts until the twin returns."""
        kind = self._names.types.named(type)
        address = self._ask(Request.reserve(kind.size))
        self.memory.write(address, bytes(kind.size) if value is None else kind.encode(plain(value), bytes(kind.size)))
        return self.view(address, type)

    def _allocate(self, size: int, align: int) -> int:
        return operator.index(self._ask(Request.alloc(size, align)))

    def free(self, allocation: SupportsIndex) -> None:
        self._ask(Request.free(operator.index(allocation)))

    def syscall(self, number: int, *arguments: SupportsIndex) -> int:
        """Makes a system call of the EE's kernel, with at most eight arguments."""
        return operator.index(self._ask(Request.syscall(number, [fit(argument, 32) for argument in arguments])))

    def read_device(self, address: int, size: int = 4) -> int:
        """Loads 1, 2, 4, 8 or 16 bytes from a hardware register."""
        return operator.index(self._ask(Request.device(address, size, None)))

    def write_device(self, address: int, value: SupportsIndex, size: int = 4) -> None:
        """Stores 1, 2, 4, 8 or 16 bytes to a hardware register."""
        self._ask(Request.device(address, size, fit(value, 8 * min(size, 16))))

    def cop0(self, number: int) -> int:
        """MFC0."""
        return operator.index(self._ask(Request.cop0(number, None)))

    def set_cop0(self, number: int, value: int) -> None:
        """MTC0."""
        self._ask(Request.cop0(number, fit(value, 32)))

    def enable_interrupts(self, enable: bool) -> bool:
        """EI or DI. Returns whether interrupts were enabled."""
        return bool(self._ask(Request.enable_interrupts(enable)))

    def dma_condition(self) -> bool:
        """What BC0T tests: whether the DMA channels that D_PCR chooses have ended."""
        return bool(self._ask(Request.dma_condition()))

    def vu1_status(self) -> int:
        """VU1's byte of VPU_STAT. BC2T tests its lowest bit."""
        return operator.index(self._ask(Request.vu1_status()))

    def pause(self) -> None:
        """Lets the machine run for a moment, in a loop that waits for a handler or a transfer to change memory."""
        self._ask(Request.pause())

    def charge(self, cycles: int) -> None:
        """Charges the guest more cycles for this call, for work that grows with its input."""
        self._ask(Request.charge(cycles))

    def mark_dead(self, address: SupportsIndex, size: int) -> None:
        """Declares that nothing reads these bytes after the call, so that they are not compared."""
        self._ask(Request.mark_dead(operator.index(address), size))


class MadeUpGuest(Guest):
    """The first argument of a hook's `cases` function. What it writes is part of the case."""

    random: random.Random
    """It is seeded for this case. Any other source of chance would make a case that cannot be run again."""
