"""The EE's registers, by name."""

import operator
from collections.abc import Callable
from typing import Any, SupportsIndex

from . import _native
from .floats import F32
from .memory import fit

_NUMBERED = {name: ("gpr", number) for number, name in enumerate(_native.GPR_NAMES)} | {
    f"{prefix}{number}": (bank, number)
    for prefix, bank in [("r", "gpr"), ("f", "fpr"), ("vf", "vf")]
    for number in range(32)
}
_PLACES = _NUMBERED | {name: (name, 0) for name in ["pc", "hi", "lo", "fcr31", "status", "cause", "badvaddr"]}
_WIDE = {"gpr", "hi", "lo"}


class Registers:
    """`a0` or `r4`, `hi` and `lo` are their lower 64 bits, signed. `f12` is an `F32`, and `vf4` four of them.

    There are also `pc` and `fcr31`, and COP0's `status`, `cause` and `badvaddr`. `registers["a0"]` is
    all the bits of a register, unsigned.
    """

    __slots__ = ("_get", "_set")
    _get: Callable[[str, int], int]
    _set: Callable[[str, int, int], None] | None

    def __init__(self, get: Callable[[str, int], int], set: Callable[[str, int, int], None] | None = None) -> None:
        object.__setattr__(self, "_get", get)
        object.__setattr__(self, "_set", set)

    def __getitem__(self, name: str) -> int:
        return self._get(*_place(name))

    def __setitem__(self, name: str, bits: SupportsIndex) -> None:
        bank, number = _place(name)
        if self._set is None:
            raise TypeError("these registers are a record, which cannot be changed")
        self._set(bank, number, fit(bits, 128 if bank in _WIDE or bank == "vf" else 32))

    def __getattr__(self, name: str) -> Any:
        bank, _ = _place(name)
        bits = self[name]
        if bank == "vf":
            return tuple(F32.from_bits(bits >> 32 * lane & 0xFFFFFFFF) for lane in range(4))
        if bank in _WIDE:
            return (bits + (1 << 63)) % (1 << 64) - (1 << 63)
        return F32.from_bits(bits) if bank == "fpr" else bits

    def __setattr__(self, name: str, value: Any) -> None:
        bank, _ = _place(name)
        if bank == "vf":
            self[name] = sum(F32(item).bits << 32 * lane for lane, item in zip(range(4), value, strict=True))
        elif bank in _WIDE:
            number = operator.index(value)
            # The EE keeps every 32-bit value sign-extended, unsigned ones too.
            self[name] = self[name] >> 64 << 64 | fit(number - (1 << 32) if number >> 31 == 1 else number, 64)
        else:
            self[name] = F32(value).bits if bank == "fpr" else value

    def __dir__(self) -> list[str]:
        return list(_PLACES)

    def __repr__(self) -> str:
        shown = ["v0", "a0", "a1", "a2", "a3", "sp", "ra"]
        return f"<Registers {' '.join(f'{name}={getattr(self, name):#x}' for name in shown)} ...>"


def _place(name: str) -> tuple[str, int]:
    if name not in _PLACES:
        raise AttributeError(f"there is no register {name!r}: use a name such as a0, r4, f12, vf4 or pc")
    return _PLACES[name]
