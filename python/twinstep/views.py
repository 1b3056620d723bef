"""Typed windows onto guest memory. A view holds only an address, so it always shows the present."""

import operator
from collections.abc import Iterator
from typing import Any, SupportsIndex

from .memory import Memory
from .types import Array, Number, Pointer, Struct, Type


class View:
    """An object in guest memory. It stands for its address wherever an int or a pointer is wanted.

    It has no public attribute of its own, since any name can be a field's. `int(view)` is its
    address, `bytes(view)` its contents, and `plain(view)` those as numbers, lists and dicts.
    """

    __slots__ = ("_address", "_memory", "_type")
    _address: int
    _memory: Memory
    _type: Any

    def __init__(self, memory: Memory, address: int, kind: Type) -> None:
        object.__setattr__(self, "_memory", memory)
        object.__setattr__(self, "_address", address)
        object.__setattr__(self, "_type", kind)

    def __index__(self) -> int:
        return self._address

    def __bytes__(self) -> bytes:
        return self._memory.read(self._address, self._type.size)

    def __bool__(self) -> bool:
        return True

    def __eq__(self, other: object) -> bool:
        """As pointers are compared. Beside a list or a dict, by contents."""
        if isinstance(other, (list, dict)):
            return bool(plain(self) == other)
        return self._address == operator.index(other) if isinstance(other, (View, int)) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._address)

    def __repr__(self) -> str:
        return f"<{self._type.name!r} at {self._address:#010x}>"


class StructView(View):
    """Its fields are attributes, and items by name. `view[n]` is the nth such struct from here, as in C."""

    __slots__ = ()
    __iter__ = None
    _type: Struct

    def __getattr__(self, name: str) -> Any:
        if name in View.__slots__:
            raise AttributeError(name)
        offset, kind = self._type.field(name)
        return load(self._memory, self._address + offset, kind)

    def __setattr__(self, name: str, value: Any) -> None:
        offset, kind = self._type.field(name)
        store(self._memory, self._address + offset, kind, value)

    def __getitem__(self, key: str | SupportsIndex) -> Any:
        if isinstance(key, str):
            offset, kind = self._type.field(key)
            return load(self._memory, self._address + offset, kind)
        return StructView(self._memory, self._address + operator.index(key) * self._type.size, self._type)

    def __setitem__(self, key: str | SupportsIndex, value: Any) -> None:
        if isinstance(key, str):
            self.__setattr__(key, value)
        else:
            store(self._memory, int(self[key]), self._type, value)

    def __dir__(self) -> list[str]:
        return list(self._type.fields)


class ArrayView(View):
    """An array, or what a pointer to a number points to. That has no length, and any index will do."""

    __slots__ = ()
    _type: Array

    def __len__(self) -> int:
        if not self._type.count:
            raise TypeError(f"{self!r} has no known length: take a slice of it")
        return self._type.count

    def __iter__(self) -> Iterator[Any]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, index: SupportsIndex | slice) -> Any:
        if isinstance(index, slice):
            return [self[each] for each in self._indices(index)]
        return load(self._memory, self._address_of(index), self._type.element)

    def __setitem__(self, index: SupportsIndex | slice, value: Any) -> None:
        if isinstance(index, slice):
            for each, item in list(zip(self._indices(index), value, strict=True)):
                self[each] = item
        else:
            store(self._memory, self._address_of(index), self._type.element, value)

    def _indices(self, part: slice) -> range:
        is_open = not self._type.count and part.stop is not None
        return range(part.start or 0, part.stop, part.step or 1) if is_open else range(len(self))[part]

    def _address_of(self, index: SupportsIndex) -> int:
        count, number = self._type.count, operator.index(index)
        if count and not -count <= number < count:
            raise IndexError(f"{number} is not an index of {self._type.name!r}")
        return self._address + (number % count if count else number) * self._type.element.size


def plain(value: Any) -> Any:
    """A copy of what a view shows, as numbers, lists and dicts. Anything else is returned as it is."""
    if isinstance(value, ArrayView):
        len(value)  # Refuses an open length.
    return value._type.decode(bytes(value)) if isinstance(value, View) else value


def view_of(memory: Memory, address: int, kind: Type) -> Any:
    """A number is shown as the first of an open array, as through a pointer."""
    if isinstance(kind, Struct):
        return StructView(memory, address, kind)
    return ArrayView(memory, address, kind if isinstance(kind, Array) else Array(kind, 0))


def follow(memory: Memory, address: int, pointer: Pointer) -> Any:
    """What a pointer is in Python: a view, or `None` for null; or its address, if its target has no type."""
    target = pointer.target
    if not target.size:
        return address
    if not address:
        return None
    return view_of(memory, address, Array(target, 0) if isinstance(target, Array) else target)


def load(memory: Memory, address: int, kind: Type) -> Any:
    if isinstance(kind, (Struct, Array)):
        return view_of(memory, address, kind)
    value = kind.decode(memory._read(address, kind.size))
    return follow(memory, value, kind) if isinstance(kind, Pointer) else value


def store(memory: Memory, address: int, kind: Type, value: Any) -> None:
    old = b"" if isinstance(kind, Number) else memory._read(address, kind.size)
    memory._write(address, kind.encode(value, old))
