"""The running program's names, and how Python values pass to and from its functions."""

import operator
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple, SupportsIndex

from . import _native
from .memory import Memory
from .types import VOID, WORD, Array, Double, Float, Number, Pointer, Struct, Type, Types
from .views import View, follow

FunctionName = str | SupportsIndex
"""A symbol, mangled or not; `"0x19c460"` or `"TOWN.PRG:0x400a10"`; or an address."""

_FLOAT = Float("f32", 4)


class Place(NamedTuple):
    """A path that has been parsed."""

    overlay: "OverlayHeader | None"
    offsets: list[int]
    """The first is an address. Each later one is added to the pointer that the sum so far holds."""
    type: Type


class OverlayHeader(NamedTuple):
    name: str
    start: int
    end: int
    mark: bytes
    """What memory holds at `start` while it is loaded."""

    def is_in(self, memory: Memory) -> bool:
        return memory.read(self.start, len(self.mark)) == self.mark


class Function:
    """A guest function with its prototype. If they are not known, `parameters` is `None` and the result an `i32`."""

    def __init__(self, native: _native.Function, directory: _native.Directory, types: Types) -> None:
        parameters, result = directory.prototype(native)
        self.native, self.is_result_known = native, result is not None
        self.parameters = None if parameters is None else [types[number] for number in parameters]
        self.result = types.named("i32") if result is None else types[result]
        self.takes_numbers = not any(isinstance(kind, (Struct, Array)) for kind in self.parameters or [])
        self.gives_plain = not isinstance(self.result, (Pointer, Float, Struct, Array))
        """Whether `lift` leaves its result as it is."""
        self.by_result: dict[str, Function] = {}
        """The same function with other types of result."""

    def _parameter(self, index: int) -> Type:
        return self.parameters[index] if self.parameters and index < len(self.parameters) else VOID

    def lower(self, arguments: Sequence[Any]) -> list[Any]:
        """The arguments as the engine takes them: ints, floats and bytes."""
        return [lower(value, self._parameter(index)) for index, value in enumerate(arguments)]

    def give_back(self, arguments: Sequence[Any], passed: Sequence[Any], after: Sequence[Any] | None) -> None:
        """Changes each list, dict or buffer as the function has changed its copy. `after` is `None` if none can have."""
        if after is None:
            return
        for index, (value, old, new) in enumerate(zip(arguments, passed, after, strict=True)):
            if not isinstance(old, bytes) or old == new or isinstance(value, (str, tuple)):
                continue
            kind = _pointee(self._parameter(index))
            if isinstance(value, dict):
                value.update(kind.decode(new))
            elif isinstance(value, list):
                kinds = _element_types(value, kind)
                ends = accumulate(it.size for it in kinds)
                value[:] = [it.decode(new[end - it.size : end]) for it, end in zip(kinds, ends, strict=True)]
            elif not isinstance(value, Mapping) and not (buffer := memoryview(value)).readonly:
                buffer.cast("B")[:] = new[: buffer.nbytes]


def lower(value: Any, kind: Type) -> Any:
    """One argument or result. Bytes go by value if `kind` is a struct, and else by address."""
    if isinstance(kind, (Struct, Array)):
        return kind.encode(value, bytes(kind.size))
    if isinstance(value, (int, float)):
        return value
    if value is None or isinstance(value, View):
        return int(value or 0)
    if isinstance(value, str):
        return value.encode() + b"\0"
    target = _pointee(kind)
    if isinstance(value, Mapping):
        if not isinstance(target, Struct):
            raise TypeError("a dict can be passed only where a struct is known to be wanted")
        data = target.encode(value, bytes(target.size))
    elif isinstance(value, (list, tuple)):
        kinds = _element_types(value, target)
        data = b"".join(it.encode(item, bytes(it.size)) for it, item in zip(kinds, value, strict=True))
    elif getattr(value, "ndim", None) == 0:
        return value.item()
    else:
        data = _contents(memoryview(value), target)
    return data.ljust(target.size, b"\0")


def lift(memory: Memory, value: Any, kind: Type) -> Any:
    """The inverse of `lower`: a pointer becomes a view, and a struct by value a dict."""
    if isinstance(kind, Pointer):
        return follow(memory, value, kind)
    if isinstance(kind, Float):
        return kind.decode(kind.encode(value, b""))
    return kind.decode(value) if isinstance(value, bytes) else value


def _pointee(kind: Type) -> Type:
    return kind.target if isinstance(kind, Pointer) else VOID


def _number_at(kind: Type, offset: int) -> Number | None:
    """The number that starts at this offset in a row of objects of this type."""
    offset = offset % kind.size if kind.size else offset
    if isinstance(kind, Array):
        return _number_at(kind.element, offset)
    if isinstance(kind, Struct):
        inside = ((at, inner) for at, inner in kind.fields.values() if at <= offset < at + inner.size)
        return next((_number_at(inner, offset - at) for at, inner in inside), None)
    return kind if isinstance(kind, Number) and offset == 0 else None


def _contents(buffer: memoryview, target: Type) -> bytes:
    """Refuses an array whose numbers would be misread, as numpy's default doubles and 64-bit integers would."""
    first, is_float = _number_at(target, 0), buffer.format[-1] in "efd"
    if first and buffer.itemsize > 1 and len(buffer.format) <= 2:
        wants_float = isinstance(first, (Float, Double))
        if (buffer.itemsize, is_float) != (first.size, wants_float):
            given, wanted = _spell(is_float, buffer.itemsize), _spell(wants_float, first.size)
            raise TypeError(
                f"the array is of {given}, and the function takes {wanted}; `bytes(array)` passes it as it is"
            )
    return buffer.tobytes()


def _spell(is_float: bool, size: int) -> str:
    return f"{'float' if is_float else 'int'}{8 * size}"


def _element_types(items: Sequence[Any], target: Type) -> list[Type]:
    """A list of numbers fills those of what its parameter points to, in order. Where none is known, each is a word."""
    if any(isinstance(item, (list, tuple, Mapping)) for item in items):
        if not isinstance(target, (Struct, Array)):
            raise TypeError("a list can hold lists or dicts only where arrays or structs are known to be wanted")
        return [target] * len(items)
    kinds: list[Type] = []
    offset = 0
    for item in items:
        kinds.append(_number_at(target, offset) or (_FLOAT if isinstance(item, float) else WORD))
        offset += kinds[-1].size
    return kinds


class Program:
    """What has been looked up in one ELF. It needs no access to the machine, so twins share it."""

    def __init__(self, directory: _native.Directory) -> None:
        self.directory, self.types = directory, Types(directory)
        self.functions: dict[object, Function] = {}
        """By a name that means the same whichever overlay is in memory."""
        self._declared: dict[tuple[int, int | None], Function] = {}
        self._places: dict[str, Place] = {}

    @cached_property
    def overlays(self) -> list[OverlayHeader]:
        return [OverlayHeader(*header) for header in self.directory.overlays()]

    def place(self, path: str) -> Place:
        if path not in self._places:
            overlay, offsets, kind = self.directory.place(path)
            header = None if overlay is None else self.overlays[overlay]
            self._places[path] = Place(header, offsets, self.types[kind])
        return self._places[path]

    def function(self, memory: Memory, name: FunctionName) -> Function:
        text = self._spell(memory, name)
        if text not in self.functions:
            native = self.directory.function(text)
            self.functions[text] = self._declared.get(native.key) or Function(native, self.directory, self.types)
        return self.functions[text]

    def with_prototype(self, function: Function, parameters: Sequence[str] | None, returns: str) -> Function:
        """With no `parameters`, those stay as they are."""
        return Function(self.directory.declare(function.native, parameters, returns), self.directory, self.types)

    def returning(self, function: Function, returns: str) -> Function:
        if returns not in function.by_result:
            function.by_result[returns] = self.with_prototype(function, None, returns)
        return function.by_result[returns]

    def declare(self, function: Function) -> None:
        """From now on every name of the function has this prototype."""
        self._declared[function.native.key] = function
        self.functions.clear()

    def _spell(self, memory: Memory, name: FunctionName) -> str:
        """An address that overlays share means the one that is in memory."""
        if isinstance(name, str) and not name.startswith("0x"):
            return name
        address = int(name, 16) if isinstance(name, str) else operator.index(name)
        if not 0 <= address < 1 << 32:
            raise OverflowError(f"{address} is not an address")
        covering = (it for it in self.overlays if it.start <= address < it.end and it.is_in(memory))
        return next((f"{it.name}:" for it in covering), "") + hex(address)
