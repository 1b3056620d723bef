"""A processor's memory, by address."""

import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, SupportsIndex, overload

from . import _native
from .errors import Error

if TYPE_CHECKING:
    from typing_extensions import Buffer

RAM_BYTES = 32 << 20
_LONGEST_STRING = 1 << 16


class Memory:
    """RAM and the scratchpad. An index is an address, and a slice is `bytes`."""

    def __init__(
        self, read: Callable[[int, int], bytes], write: Callable[[int, bytes], None], ram_bytes: int = RAM_BYTES
    ) -> None:
        self._read, self._write, self._ram_bytes = read, write, ram_bytes

    def __len__(self) -> int:
        return self._ram_bytes

    @overload
    def __getitem__(self, where: SupportsIndex) -> int: ...
    @overload
    def __getitem__(self, where: slice) -> bytes: ...
    def __getitem__(self, where: SupportsIndex | slice) -> int | bytes:
        if isinstance(where, slice):
            return self._read(*_extent(where, len(self)))
        return self._read(operator.index(where), 1)[0]

    @overload
    def __setitem__(self, where: SupportsIndex, value: int) -> None: ...
    @overload
    def __setitem__(self, where: slice, value: "Buffer") -> None: ...
    def __setitem__(self, where: SupportsIndex | slice, value: "int | Buffer") -> None:
        if not isinstance(where, slice):
            return self.store(where, 1, value)  # type: ignore[arg-type]
        (start, size), data = _extent(where, len(self)), memoryview(value).tobytes()  # type: ignore[arg-type]
        if len(data) != size:
            raise ValueError(f"the slice has {size} bytes, and the value {len(data)}")
        return self._write(start, data)

    def read(self, address: SupportsIndex, size: int) -> bytes:
        """`size` bytes from an address."""
        return self._read(operator.index(address), size)

    def write(self, address: SupportsIndex, data: "Buffer") -> None:
        """Stores all of `data`, or on an error none of it."""
        self._write(operator.index(address), memoryview(data).tobytes())

    def load(self, address: SupportsIndex, size: int = 4, *, signed: bool = False) -> int:
        """An integer of `size` bytes."""
        return int.from_bytes(self.read(address, size), "little", signed=signed)

    def store(self, address: SupportsIndex, size: int, value: SupportsIndex) -> None:
        """Stores an integer that fits `size` bytes, signed or unsigned."""
        self.write(address, integer_bytes(value, size))

    def string(self, address: SupportsIndex) -> bytes:
        """The C string at an address, without its NUL."""
        start, text = operator.index(address), b""
        while len(text) < _LONGEST_STRING:
            at = start + len(text)
            piece, end, _ = self._read(at, 16 - at % 16).partition(b"\0")
            text += piece
            if end:
                return text
        raise Error(f"the string at {start:#010x} does not end within 64 KB")


class GameMemory(Memory, _native.Ram):
    """A game's memory. It is also a read-only buffer over RAM, which copies nothing and is never stale."""

    def __init__(self, engine: _native.Engine) -> None:
        super().__init__(engine.read_memory, engine.write_memory)


def integer_bytes(value: SupportsIndex, size: int) -> bytes:
    """Either reading of the bits will do: -1 and 0xffff both fit two bytes."""
    return fit(value, 8 * size).to_bytes(size, "little")


def fit(value: SupportsIndex, bits: int) -> int:
    """The bits of a signed or an unsigned integer of that width."""
    number = operator.index(value)
    if not -(1 << bits) <= 2 * number < 2 << bits:
        raise OverflowError(f"{number} does not fit in {bits} bits")
    return number & (1 << bits) - 1


def _extent(where: slice, end: int) -> tuple[int, int]:
    start = 0 if where.start is None else operator.index(where.start)
    stop = end if where.stop is None else operator.index(where.stop)
    if where.step not in (None, 1) or not 0 <= start <= stop:
        raise ValueError("a slice of memory goes up from one address to another, with no step")
    return start, stop - start
