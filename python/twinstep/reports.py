"""What a game tells. Everything here but `Called` and `Step` pickles."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from os import PathLike
from types import SimpleNamespace
from typing import Any, NamedTuple, Self

from . import _native
from .registers import Registers


class Record(SimpleNamespace):
    """Its attributes are the fields of the same thing in the command line's JSON."""

    @classmethod
    def _parse_list(cls, text: str) -> list[Self]:
        return [cls(**fields) for fields in json.loads(text)]


class HookReport(Record):
    """A bound hook, with its counts."""

    name: str
    mode: str
    calls: int
    verified: int
    not_comparable: int
    mismatches: int
    native: int
    rolled_back: int
    trusted: bool
    obstacle: str | None = None


class Binding(Record):
    """Where a hook is bound, or why it is not."""

    name: str
    pack: str
    bound: bool
    address: int | None
    overlay: str | None
    reason: str | None


class Difference(Record):
    """A place that a twin leaves otherwise than its original."""

    place: str
    address: int | None
    original: str
    twin: str
    ulps: int | None


@dataclass(frozen=True)
class Case:
    """One call with everything that it reads, so that `Game.diff` can run it again anywhere."""

    hook: str
    text: str = field(repr=False)
    """A case file that holds it alone."""


def load_cases(path: str | PathLike[str]) -> list[Case]:
    """Reads a case file, as `--capture` and a mismatch write them."""
    return [Case(*case) for case in _native.load_cases(path)]


def save_cases(path: str | PathLike[str], cases: Iterable[Case]) -> None:
    """Writes a case file, which `twinstep diff --replay` reads too."""
    _native.write_file(path, _native.join_cases([case.text for case in cases]).encode())


class Mismatch(Record):
    """A call on which a twin and its original differ. It prints as the command line's report."""

    hook: str
    call: int
    frame: int | None
    arguments: list[str]
    differences: list[Difference]
    case: Case
    text: str

    @classmethod
    def _parse(cls, fields: str, text: str, case: str) -> Self:
        mismatch = cls(**json.loads(fields) | {"text": text})
        mismatch.differences = [Difference(**it) for it in vars(mismatch)["differences"]]
        mismatch.case = Case(mismatch.hook, case)
        return mismatch

    def __repr__(self) -> str:
        return self.text


class Verdict(Record):
    """What `Game.diff` found. It is true only if the hook has passed."""

    hook: str
    passed: bool
    verified: int
    not_comparable: int
    missed_ways: list[str]
    gaps: list[str]
    mismatch: Mismatch | None
    text: str

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return self.text


class Write(NamedTuple):
    """A word of memory that has changed."""

    address: int
    old: int
    new: int


@dataclass(frozen=True)
class Called:
    """All that a call did."""

    result: Any
    instructions: int
    cycles: int
    writes: list[Write]
    """Outside its own stack, in order of address. `Game.describe` names one."""
    registers: Registers
    """As the function left them."""


@dataclass(frozen=True)
class Step:
    """One instruction of a call."""

    pc: int
    writes: list[Write]
    registers: Registers
    """As the instruction left them."""


class Event(NamedTuple):
    """Why `Game.resume` has returned."""

    kind: str
    """`frame`, `breakpoint`, or for a watchpoint `read` or `write`."""
    address: int | None


class Overlay(NamedTuple):
    """A file of code that the game loads into part of its memory."""

    name: str
    start: int
    end: int
    is_loaded: bool
