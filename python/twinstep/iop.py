"""The IOP, for a debugger."""

import operator
import weakref
from collections.abc import Callable
from typing import SupportsIndex

from . import _native
from .memory import Memory, fit
from .reports import Record
from .twins import Twins

Listener = Callable[["Iop"], object]

_RAM_BYTES = 2 << 20
_PHYSICAL = 0x1FFFFFFF
_NAMES = [*_native.GPR_NAMES, "lo", "hi", "pc", "status", "cause", "badvaddr"]
_INDICES = {name: index for index, name in enumerate(_NAMES)} | {f"r{number}": number for number in range(32)}


class IopRegisters:
    """`a0` or `r4`; `lo`, `hi` and `pc`; and COP0's `status`, `cause` and `badvaddr`. Each is 32 bits, unsigned."""

    __slots__ = ("_get", "_set")
    _get: Callable[[], list[int]]
    _set: Callable[[int, int], None] | None

    def __init__(self, get: Callable[[], list[int]], set: Callable[[int, int], None] | None = None) -> None:
        object.__setattr__(self, "_get", get)
        object.__setattr__(self, "_set", set)

    def __getattr__(self, name: str) -> int:
        index = _index(name)
        return self._get()[index]

    def __setattr__(self, name: str, value: SupportsIndex) -> None:
        if self._set is None:
            raise TypeError("these registers are a record, which cannot be changed")
        self._set(_index(name), fit(value, 32))

    def __dir__(self) -> list[str]:
        return list(_INDICES)


class Iop:
    """The IOP as far as it has run, which is a little behind the EE.

    It runs in the middle of the EE's instructions, so a breakpoint cannot end `resume`. It calls a
    listener, while the whole console stands still. A listener can use this object, and not the rest
    of the game. Its exception is raised from `run` when the frame ends.
    """

    def __init__(self, engine: _native.Engine, twins: Twins) -> None:
        self._engine, self._twins = engine, twins
        self.memory = Memory(engine.read_iop, engine.write_iop, _RAM_BYTES)
        """RAM and the scratchpad."""
        self._breakpoints: dict[int, Listener] = {}
        self._on_step: Listener | None = None

    @property
    def registers(self) -> IopRegisters:
        """The registers as they are now, to read and to set."""
        return IopRegisters(lambda: self._engine.iop_registers(None) or [], self._engine.set_iop_register)

    @property
    def threads(self) -> list[Record]:
        """Each thread's `id`, `description` and `is_running`."""
        return Record._parse_list(self._engine.iop_threads())

    def saved_registers(self, thread: int) -> IopRegisters | None:
        """The registers of a thread that is not running."""
        saved = self._engine.iop_registers(thread)
        return None if saved is None else IopRegisters(saved.copy)

    @property
    def modules(self) -> list[str]:
        """A line for each loaded module, with its address."""
        return self._engine.iop_modules()

    def describe(self, address: SupportsIndex) -> str:
        """The module that an address is in, and the offset there."""
        return self._engine.describe_iop(operator.index(address))

    def set_breakpoint(self, address: SupportsIndex, listener: Listener | None) -> None:
        """Has `listener(iop)` called before the instruction at an address. `None` clears that."""
        place = fit(address, 32) & _PHYSICAL
        if listener is None:
            self._breakpoints.pop(place, None)
        else:
            self._breakpoints[place] = listener
        self._follow()

    def on_step(self, listener: Listener | None) -> None:
        """Has `listener(iop)` called before every instruction. `None` stops that."""
        self._on_step = listener
        self._follow()

    def _follow(self) -> None:
        self._engine.follow_iop(weakref.ref(self), set(self._breakpoints), self._on_step is not None)

    def _hear(self, address: int) -> None:
        try:
            for listener in [self._on_step, self._breakpoints.get(address)]:
                if listener is not None and self._twins.failure is None:
                    listener(self)
        except BaseException as failure:  # noqa: BLE001 - it is raised again from the game's verb
            self._twins.note(failure, may_be_mismatch=False)


def _index(name: str) -> int:
    if name not in _INDICES:
        raise AttributeError(f"the IOP has no register {name!r}: use a name such as a0, r4 or pc")
    return _INDICES[name]
