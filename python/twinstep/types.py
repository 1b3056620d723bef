"""The guest's types, and how their values lie in memory."""

import struct
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

from . import _native
from .floats import F32
from .memory import fit, integer_bytes


class Type:
    """As such it is `void`, or something of which only the size is known."""

    def __init__(self, name: str, size: int) -> None:
        self.name, self.size = name, size

    def decode(self, data: bytes) -> Any:
        """Plain Python values: numbers, lists and dicts. A pointer is its address."""
        return data

    def encode(self, value: Any, old: bytes) -> bytes:
        """`old` with `value` stored in it. What a dict or a short list leaves out stays."""
        data = bytes(value) if hasattr(value, "__bytes__") else memoryview(value).tobytes()
        if len(data) != self.size:
            raise ValueError(f"{self.name} has {self.size} bytes, and the value {len(data)}")
        return data


class Number(Type):
    """Its `encode` needs nothing of the old bytes."""


class Integer(Number):
    def __init__(self, name: str, size: int, *, signed: bool) -> None:
        super().__init__(name, size)
        self.signed = signed

    def decode(self, data: bytes) -> int:
        return int.from_bytes(data, "little", signed=self.signed)

    def encode(self, value: Any, old: bytes) -> bytes:
        return integer_bytes(value, self.size)


class Word(Integer):
    """Four bytes of no known type. They read as unsigned, and take a float too."""

    def encode(self, value: Any, old: bytes) -> bytes:
        return integer_bytes(F32(value).bits if isinstance(value, float) else value, 4)


class Float(Number):
    def decode(self, data: bytes) -> F32:
        return F32.from_bits(int.from_bytes(data, "little"))

    def encode(self, value: Any, old: bytes) -> bytes:
        return _native.f32_bits(value).to_bytes(4, "little")


class Double(Number):
    def decode(self, data: bytes) -> Any:
        return struct.unpack("<d", data)[0]

    def encode(self, value: Any, old: bytes) -> bytes:
        return struct.pack("<d", value)


class Pointer(Integer):
    def __init__(self, target: Callable[[], Type]) -> None:
        super().__init__("pointer", 4, signed=False)
        self._target = target

    @cached_property
    def target(self) -> Type:
        return self._target()

    def encode(self, value: Any, old: bytes) -> bytes:
        return integer_bytes(0 if value is None else value, 4)


class BitField(Type):
    """It covers the bytes that hold its bits."""

    def __init__(self, first: int, width: int, *, signed: bool) -> None:
        super().__init__("bit field", (first + width + 7) // 8)
        self.first, self.width, self.signed = first, width, signed

    def decode(self, data: bytes) -> int:
        bits = int.from_bytes(data, "little") >> self.first & (1 << self.width) - 1
        return bits - (1 << self.width) if self.signed and 2 * bits >> self.width else bits

    def encode(self, value: Any, old: bytes) -> bytes:
        others = int.from_bytes(old, "little") & ~((1 << self.width) - 1 << self.first)
        return (others | fit(value, self.width) << self.first).to_bytes(self.size, "little")


class Array(Type):
    """`count` is 0 where the length is open."""

    def __init__(self, element: Type, count: int) -> None:
        super().__init__(f"{element.name}[{count or ''}]", element.size * count)
        self.element, self.count = element, count

    def decode(self, data: bytes) -> list[Any]:
        step = self.element.size
        return [self.element.decode(data[at : at + step]) for at in range(0, self.size, step or 1)]

    def encode(self, value: Any, old: bytes) -> bytes:
        if isinstance(value, str):
            value = value.encode() + b"\0"
        if isinstance(value, (bytes, bytearray)) and len(value) <= self.size:
            return bytes(value) + old[len(value) :]
        if len(value) > self.count:
            raise ValueError(f"{self.name} has no room for {len(value)} values")
        step = self.element.size
        given = [self.element.encode(item, old[n * step : (n + 1) * step]) for n, item in enumerate(value)]
        return b"".join(given) + old[len(given) * step :]


class Field(NamedTuple):
    offset: int
    type: Type


class Struct(Type):
    """A struct, a class or a union. Its base classes' fields are its own."""

    def __init__(self, name: str, size: int, fields: Callable[[], dict[str, Field]]) -> None:
        super().__init__(name, size)
        self._fields = fields

    @cached_property
    def fields(self) -> dict[str, Field]:
        return self._fields()

    def field(self, name: str) -> Field:
        try:
            return self.fields[name]
        except KeyError:
            raise AttributeError(f"{self.name!r} has no field {name!r}, only {list(self.fields)}") from None

    def decode(self, data: bytes) -> dict[str, Any]:
        return {name: kind.decode(data[at : at + kind.size]) for name, (at, kind) in self.fields.items()}

    def encode(self, value: Any, old: bytes) -> bytes:
        if isinstance(value, (list, tuple)):
            if len(value) > len(self.fields):
                raise ValueError(f"{self.name!r} has no room for {len(value)} values")
            value = dict(zip(self.fields, value, strict=False))
        if not isinstance(value, Mapping):
            return super().encode(value, old)
        data = bytearray(old)
        for name, item in value.items():
            at, kind = self.field(name)
            data[at : at + kind.size] = kind.encode(item, bytes(data[at : at + kind.size]))
        return bytes(data)


VOID = Type("void", 0)
WORD = Word("u32", 4, signed=False)


class Types:
    """The types of one program, each made when it is first needed."""

    def __init__(self, directory: _native.Directory) -> None:
        self._directory = directory
        self._made: dict[int, Type] = {}

    def named(self, name: str) -> Type:
        """A name as in a path, with any `*` and `[count]` after it: `u16`, `CLOUD*`, `f32[4][4]`."""
        name = name.strip()
        if name.endswith("*"):
            target = self.named(name[:-1])
            return Pointer(lambda: target)
        if name.endswith("]"):
            element, _, rest = name.partition("[")
            count, _, inner = rest.partition("]")
            if not count.strip().isdecimal():
                raise ValueError(f"{name!r}: {count!r} is not a count")
            return Array(self.named(element + inner), int(count))
        return self[self._directory.type_named(name)]

    def __getitem__(self, number: int) -> Type:
        if number not in self._made:
            self._made[number] = self._make(number)
        return self._made[number]

    def _make(self, number: int) -> Type:
        kind, name, size, inner, count = self._directory.describe_type(number)
        match kind:
            case "signed" | "unsigned":
                return Integer(name, size, signed=kind == "signed")
            case "word":
                return WORD
            case "float":
                return Float(name, size)
            case "double":
                return Double(name, size)
            case "pointer":
                return Pointer(lambda: self[inner])
            case "array":
                return Array(self[inner], count)
            case "struct":
                return Struct(name, size, lambda: self._fields(number))
        return VOID

    def _fields(self, number: int) -> dict[str, Field]:
        def field(offset: int, kind: Type, bits: tuple[int, int] | None) -> Field:
            signed = isinstance(kind, Integer) and kind.signed
            return Field(offset, BitField(*bits, signed=signed) if bits else kind)

        return {name: field(at, self[inner], bits) for name, at, inner, bits in self._directory.fields(number)}
