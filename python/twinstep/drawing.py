"""The verbs of a game for its renderer, for GS dumps, and for looking at a frame's draws."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from . import _native
from .console import Console, Path
from .reports import Record

Pixels = NDArray[np.uint8]
"""Height x width x 4 bytes, red first. Alpha is twice the GS's, and stops at 255."""


@dataclass(frozen=True)
class Draw:
    """One draw, as the window's panel shows it."""

    registers: dict[str, Record]
    """By name: each one's `value`, and its `fields` as text."""
    texture: list[Pixels]
    """Each level that it can sample, as it found them."""
    target: Pixels
    """The frame buffer as it left it."""
    depth: Pixels | None
    """The Z buffer in greys, unless the test is off."""
    bounds: Sequence[int]
    """Left, top, right and bottom of what it drew."""


class Draws:
    """Draws that are played again away from the game. `draws[n]` is a `Draw`, and going forwards is quickest."""

    def __init__(self, native: _native.Draws) -> None:
        self._native = native
        names = ["shape", "primitives", "target", "texture"]
        self.summaries = [Record(**dict(zip(names, it, strict=True))) for it in native.summaries()]
        """Each one's `shape`, its count of `primitives`, and the first blocks of its `target` and its `texture`."""

    def __len__(self) -> int:
        return len(self.summaries)

    def __getitem__(self, index: int) -> Draw:
        registers, texture, target, depth, bounds = self._native.view(range(len(self))[index])
        by_name = {name: Record(value=value, fields=fields) for name, value, fields in registers}
        levels = [_pixels(*level) for level in texture]
        return Draw(by_name, levels, _pixels(*target), None if depth is None else _pixels(*depth), bounds)


def _pixels(width: int, height: int, rgba: bytes) -> Pixels:
    return np.frombuffer(rgba, np.uint8).reshape(height, width, 4)


class Drawing(Console):
    """A base of `Game`."""

    @property
    def renderer(self) -> tuple[str, int]:
        """What is drawing now, and its scale. It is `("software", 1)` where no GPU will do."""
        name, scale = self._tell("renderer")
        return name, scale

    def set_renderer(self, renderer: Literal["software", "gpu"], scale: int = 1) -> None:
        """Changes what draws. The guest cannot tell."""
        with self._running():
            self._engine.set_renderer(renderer, scale)

    def start_gs_dump(self, path: Path) -> None:
        """Writes all that the GS is sent from now on, in PCSX2's format. `.xz` or `.zst` in the name compresses it."""
        with self._running():
            self._engine.start_gs_dump(path)

    def finish_gs_dump(self) -> None:
        """Ends the dump, whose file appears now. `close` does this too, and `Game(path)` plays it."""
        with self._running():
            self._engine.finish_gs_dump()

    @property
    def gs_dump_frames(self) -> int | None:
        """The number of frames, if this game is a GS dump."""
        frames: int | None = self._tell("gs_dump_frames")
        return frames

    def watch_draws(self) -> None:
        """Keeps what the GS is sent from now on, for `take_draws`."""
        with self._running():
            self._engine.watch_draws()

    def take_draws(self) -> Draws:
        """The draws since `watch_draws`. It ends the watch."""
        with self._running():
            return Draws(self._engine.take_draws())
