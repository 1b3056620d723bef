"""The verbs of a game that need no names: running, playing, seeing and hearing, and going back."""

import json
import logging
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from os import PathLike
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._native import Snapshot
from .interrupts import deferred
from .memory import GameMemory, Memory
from .picture import Picture
from .program import Program
from .reports import Event, Record
from .twins import Twins

Path = str | PathLike[str]
Stick = tuple[float, float]

_log = logging.getLogger("twinstep")


class Console:
    """The base of `Game`."""

    def __init__(self, engine: _native.Engine) -> None:
        self._engine = engine
        self.memory: Memory = GameMemory(engine)
        """RAM and the scratchpad: `memory[a:b]` to read and write, `numpy.frombuffer(memory, ..)` to look."""
        self._twins = Twins(engine, self.memory)
        self._names: Program | None = None
        # A view or a twin can keep the engine long after the game, even past the interpreter's end.
        weakref.finalize(self, engine.finish)
        self._catch_up()

    @property
    def _program(self) -> Program:
        if self._names is None:
            self._names = Program(self._engine.directory())
        return self._names

    def _catch_up(self) -> None:
        """After guest code has run: logs the warnings, follows a change of ELF, and raises what a twin has raised."""
        warnings, is_new_program = self._engine.take_news()
        for warning in warnings:
            _log.warning("%s", warning)
        if is_new_program:
            self._names = None
        self._twins.raise_failure()

    @contextmanager
    def _running(self, *, defers_interrupts: bool = False) -> Iterator[None]:
        self._engine.check_available()
        try:
            with deferred(self._twins) if defers_interrupts and self._twins.by_place else nullcontext():
                yield
        finally:
            self._catch_up()

    def finish(self) -> None:
        """Writes the cards and the recording, and lets go of their files. The game can still be looked at."""
        with self._running():
            self._engine.finish()

    def close(self) -> None:
        """Finishes the game and frees it. A buffer over its memory stays valid."""
        self._engine.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def run(self, frames: int = 1) -> None:
        """Runs for so many vertical blanks, past any breakpoint. It is a `GuestError` if the guest ends sooner."""
        with self._running(defers_interrupts=True):
            self._engine.run(frames)

    def resume(self) -> Event:
        """Runs to the next vertical blank, breakpoint or watchpoint."""
        with self._running(defers_interrupts=True):
            return Event(*self._engine.resume())

    def step(self, instructions: int = 1) -> int:
        """Runs single EE instructions, and returns the address of the next. A step into a hook runs its original."""
        with self._running():
            return self._engine.step(instructions)

    @property
    def frame(self) -> int:
        """Vertical blanks since power-on. A twin can read this too."""
        return self._engine.frame()

    @property
    def cycles(self) -> int:
        """EE cycles since power-on. There are `EE_HZ` in a second."""
        return self._engine.cycles()

    @property
    def cycles_per_frame(self) -> int:
        """The length of a frame in the present video mode."""
        return int(self._tell("cycles_per_frame"))

    @property
    def state_hash(self) -> str:
        """A hash of the guest's memories and registers, as in the report."""
        return self._engine.state_hash()

    @property
    def frame_hash(self) -> str:
        """A hash of the picture, as in the report."""
        return self._engine.frame_hash()

    @property
    def work(self) -> Record:
        """The instructions run and the triangles drawn so far."""
        return Record(**self._tell("work"))

    @property
    def diagnosis(self) -> str:
        """What each thread of both processors is doing."""
        return str(self._tell("diagnosis"))

    @property
    def unimplemented(self) -> list[Record]:
        """Each thing that the guest has asked for and Twinstep lacks."""
        return [Record(**fields) for fields in self._tell("unimplemented")]

    @property
    def wants(self) -> list[str]:
        """Each thing that the guest has looked for in vain: a device, a disc, a server of its own."""
        return list(self._tell("wants"))

    @property
    def iop_modules(self) -> list[str]:
        """A line for each module that the IOP has loaded."""
        return self._engine.iop_modules()

    @property
    def script_end(self) -> int | None:
        """The number of frames after which the script says `end`, if it does."""
        end: int | None = self._tell("script_end")
        return end

    @property
    def is_scripted(self) -> bool:
        """Whether the script has lines still to come."""
        return bool(self._tell("is_scripted"))

    @property
    def replay(self) -> str | None:
        """How the run compares with its recording: `matched`, `unfinished`, `desync` or `unchecked`."""
        verdict: str | None = self._tell("replay")
        return verdict

    def _tell(self, topic: str) -> Any:
        return json.loads(self._engine.tell(topic))

    def hold(self, *buttons: str) -> None:
        """Holds buttons of pad 1 until they are released: `UP`, `CROSS`, `L1`."""
        self._engine.push(buttons, True)

    def release(self, *buttons: str) -> None:
        """Lets go of buttons of pad 1."""
        self._engine.push(buttons, False)

    def set_pad(
        self, buttons: Iterable[str] = (), *, left: Stick = (0, 0), right: Stick = (0, 0), port: int = 0
    ) -> None:
        """Sets all of the pad in port 0 or 1. A stick is x and y, each from -1 (left or up) to 1."""
        self._engine.set_pad(port, ([buttons] if isinstance(buttons, str) else list(buttons), left, right))

    def unplug(self, port: int = 0) -> None:
        """Takes a pad out, until `set_pad` puts one in."""
        self._engine.set_pad(port, None)

    def pad(self, port: int = 0) -> Record | None:
        """A pad's `buttons`, its `left` and `right` sticks, and the speeds of its two motors as `rumble`."""
        state = self._engine.pad(port)
        return state and Record(**dict(zip(["buttons", "left", "right", "rumble"], state, strict=True)))

    def screenshot(self) -> Picture:
        """What is on the screen."""
        width, height, rgb = self._engine.screenshot()
        return Picture((height, width, 3), np.uint8, rgb)

    def take_samples(self) -> NDArray[np.int16]:
        """The sound since the last call, or its last minute: a row of left and right for each sample."""
        return np.frombuffer(self._engine.take_samples(), np.int16).reshape(-1, 2)

    def take_console(self) -> bytes:
        """What the guest has printed since the last call, exactly."""
        return self._engine.take_console()

    def take_notices(self) -> list[str]:
        """The results of a script's calls since the last time. Warnings go to the logger `twinstep`."""
        return self._engine.take_notices()

    def snapshot(self) -> Snapshot:
        """All of the game at this moment. It pickles, and `bytes(snapshot)` is a save state."""
        with self._running():
            return self._engine.snapshot()

    def restore(self, snapshot: Snapshot) -> None:
        """Carries on from a snapshot of this program. Cards and hooks stay as they are."""
        with self._running():
            self._engine.restore(snapshot)

    def save_state(self, path: Path) -> None:
        """Writes a save state."""
        with self._running():
            self._engine.save_state(path)

    def load_state(self, path: Path) -> None:
        """Carries on from a save state."""
        with self._running():
            self._engine.load_state(path)

    def keep_past(self, megabytes: int = 256) -> None:
        """Takes a snapshot now and after each second of play, for `rewind`. The oldest go when they need more room.

        0 stops that. A restore, a reset or the start of a recording forgets them.
        """
        with self._running():
            self._engine.keep_past(megabytes << 20)

    def rewind(self) -> bool:
        """Goes back about a second, as the window's key does. Returns whether there was a past to go to."""
        with self._running():
            return self._engine.step_back()
