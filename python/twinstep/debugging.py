"""The verbs of a game for looking inside it while it runs."""

import operator
from functools import cached_property
from typing import Literal, SupportsIndex

from .access import Access
from .console import Console
from .floats import F32
from .iop import Iop
from .memory import Memory
from .program import FunctionName
from .registers import Registers
from .reports import Record


class Debugging(Console, Access):
    """A base of `Game`."""

    @cached_property
    def iop(self) -> Iop:
        """The second processor: its memory, registers, threads and breakpoints."""
        return Iop(self._engine, self._twins)

    @property
    def bus(self) -> Memory:
        """As `memory`, with the vector units' memories, and the devices' registers to read. No device notices."""
        return Memory(self._engine.inspect_memory, self._engine.alter_memory)

    @property
    def device_registers(self) -> dict[str, int]:
        """Each register of the EE's devices that can be read, by its name: `D1_CHCR`, `INTC_STAT`."""
        return {name: value for name, _, value in self._tell("device_registers")}

    @property
    def vu_registers(self) -> list[Record]:
        """For VU0 and VU1: `vf`, `vi`, `acc`, `q`, `p`, `i`, `mac`, `status`, `clip`, `pc` and `is_running`."""
        units = Record._parse_list(self._engine.tell("vu_registers"))
        for unit in units:
            unit.acc, *unit.vf = (tuple(map(F32.from_bits, vector)) for vector in [unit.acc, *unit.vf])
            unit.q, unit.p, unit.i = map(F32.from_bits, [unit.q, unit.p, unit.i])
        return units

    def find_functions(self, processor: Literal["ee", "iop"] = "ee") -> list[Record]:
        """Searches memory as it is now, so it needs no symbols. Each has `name`, `address`, `size` and `named`."""
        if processor not in ("ee", "iop"):
            raise ValueError(f"processor is one of ee, iop, and not {processor!r}")
        return Record._parse_list(self._engine.tell(f"functions_in_{processor}_memory"))

    def describe(self, address: SupportsIndex) -> str:
        """`CLOUD::Move+0x1c`, by the overlay that is in memory; or else the address."""
        return self._engine.describe(operator.index(address))

    @property
    def functions(self) -> list[Record]:
        """Every named function's `name`, `symbol`, `address`, `size` and `overlay`."""
        return Record._parse_list(self._engine.tell("functions"))

    @property
    def registers(self) -> Registers:
        """The EE's registers as they are now, to read and to set."""
        return Registers(self._engine.get_register, self._engine.set_register)

    @property
    def threads(self) -> list[Record]:
        """Each EE thread's `id`, `description` and `is_running`."""
        return Record._parse_list(self._engine.tell("threads"))

    def saved_registers(self, thread: int) -> Registers | None:
        """The registers of a thread that is not running."""
        saved = self._engine.saved_registers(thread)
        return None if saved is None else Registers(saved.get)

    def set_breakpoint(self, where: FunctionName, on: bool = True) -> None:
        """Sets or clears a breakpoint, at which `resume` returns."""
        self._engine.set_breakpoint(self.address(where) if isinstance(where, str) else operator.index(where), on)

    def set_watchpoints(self, *places: str | range, kind: Literal["read", "write", "access"] = "write") -> None:
        """Replaces the watchpoints, at which `resume` returns. Each is a path or a range of addresses."""

        def extent(place: str | range) -> tuple[int, int]:
            if isinstance(place, range):
                return place.start, len(place)
            address, described = self._locate(place)
            return address, described.size

        self._engine.set_watchpoints([extent(place) for place in places], kind)

    def trace(self, pattern: str) -> None:
        """Logs each call that the running game makes of the functions that fit, where `*` is any text."""
        self._engine.trace(pattern)

    def stop_tracing(self) -> None:
        """Undoes every `trace`."""
        self._engine.trace(None)

    def take_trace(self) -> list[Record]:
        """The calls since the last time: `frame`, `cycle`, `function`, `arguments`, `caller`, `result` and `text`."""
        return Record._parse_list(self._engine.tell("take_trace"))

    def take_late_results(self) -> list[Record]:
        """The `result` of each call that had not returned when `take_trace` gave it. `called_at` is its `cycle`."""
        return Record._parse_list(self._engine.tell("take_late_results"))

    def log_writes(self, path: str) -> None:
        """Logs each write to a variable, with the instruction that makes it. From now on the interpreter runs."""
        self._engine.log_writes(path)

    def take_writes(self) -> list[Record]:
        """The writes since the last time: `frame`, `cycle`, `path`, `address`, `old`, `new`, `pc`, `writer`, `text`."""
        return Record._parse_list(self._engine.tell("take_writes"))

    def start_profile(self) -> None:
        """Counts guest cycles by function from now on."""
        self._engine.start_profile()

    def profile(self) -> list[Record]:
        """The functions that have taken cycles since `start_profile`, the busiest first."""
        return Record._parse_list(self._engine.tell("profile"))

    def folded_stacks(self) -> str:
        """The profile as a flame graph's input: a line such as `main;draw;sinf 1200` for each chain of calls."""
        return str(self._tell("folded_stacks"))
