"""The verbs that a game and a twin's guest share."""

import operator
from abc import ABC, abstractmethod
from typing import Any, SupportsIndex

from .errors import Error
from .memory import Memory
from .program import Place, Program
from .types import Pointer, Type
from .views import store, view_of


class Access(ABC):
    """A path is as for `--watch`: `seed`, `plw.player->pos[0]`, `ccSys->0x358:u32`."""

    memory: Memory

    @property
    @abstractmethod
    def _program(self) -> Program: ...

    @abstractmethod
    def _allocate(self, size: int, align: int) -> int: ...

    @abstractmethod
    def free(self, allocation: SupportsIndex) -> None:
        """Gives back what `alloc` or `new` gave."""

    def read(self, path: str) -> Any:
        """A copy of a variable, as numbers, lists and dicts.

        It is `None` while a pointer on the way is null, or its overlay is not in memory.
        """
        place = self._program.place(path)
        address = self._reach(place)
        return None if address is None else place.type.decode(self.memory._read(address, place.type.size))

    def write(self, path: str, value: Any) -> None:
        """Stores a value in the type of its path. What a dict or a short list leaves out stays."""
        store(self.memory, *self._locate(path), value)

    def view(self, where: str | SupportsIndex, type: str | None = None) -> Any:
        """A live view of a variable, or of a `type` at an address: `view("plw.player").pos[2] = 0`.

        A path that ends in a pointer gives what that points to.
        """
        if not isinstance(where, str):
            if type is None:
                raise TypeError('an address needs a type, as in view(0x100000, "u32[4]")')
            return view_of(self.memory, operator.index(where), self._program.types.named(type))
        address, kind = self._locate(where)
        if isinstance(kind, Pointer):
            address, kind = self.memory.load(address), kind.target
            if not address:
                raise Error(f"{where}: it is a null pointer at present")
        kind = kind if type is None else self._program.types.named(type)
        if not kind.size and kind.name == "void":
            raise Error(f"{where}: what it points to has no known type, so give one")
        return view_of(self.memory, address, kind)

    def address(self, name: str) -> int:
        """Of a function, a variable or a path."""
        try:
            return self._program.function(self.memory, name).native.key[0]
        except Error:
            place = self._program.place(name)
        return place.offsets[0] if len(place.offsets) == 1 else self._locate(name)[0]

    def sizeof(self, type: str) -> int:
        """The bytes that a type takes: `CLOUD`, `f32[4]`."""
        return self._program.types.named(type).size

    def alloc(self, contents: int | str | bytes | bytearray | memoryview, *, align: int = 16) -> int:
        """The address of new memory that the game does not use: so many zeroes, these bytes, or this C string.

        It lasts until it is freed, and goes with snapshots. There are 256 KB, unless `set_heap` gives more.
        """
        if isinstance(contents, int):
            return self._allocate(contents, align)
        data = contents.encode() + b"\0" if isinstance(contents, str) else memoryview(contents).tobytes()
        address = self._allocate(len(data), align)
        self.memory.write(address, data)
        return address

    def new(self, type: str, value: Any = None, /, **fields: Any) -> Any:
        """Allocates a zeroed object, sets these of its fields, and returns its view: `new("CLOUD", speed=5)`."""
        kind = self._program.types.named(type)
        data = bytes(min(kind.size, len(self.memory)))
        if value is not None:
            data = kind.encode(value, data)
        if fields:
            data = kind.encode(fields, data)
        return view_of(self.memory, self.alloc(data), kind)

    def _locate(self, path: str) -> tuple[int, Type]:
        place = self._program.place(path)
        address = self._reach(place)
        if address is None:
            raise Error(f"{path}: it is not in memory at present")
        return address, place.type

    def _reach(self, place: Place) -> int | None:
        if place.overlay and not place.overlay.is_in(self.memory):
            return None
        address = place.offsets[0]
        for offset in place.offsets[1:]:
            if not (pointer := self.memory.load(address)):
                return None
            address = (pointer + offset) & 0xFFFFFFFF
        return address
