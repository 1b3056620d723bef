"""The verbs of a game that change in mid-run what it was started with."""

import pathlib
from collections.abc import Sequence

from .console import Console, Path


class Changing(Console):
    """A base of `Game`. A reset, and a change of patches or cards, is refused in a recording and in a replay."""

    def reset(self) -> None:
        """Starts the program again, as the reset button does. Cards, patches and hooks stay, and a script ends."""
        with self._running():
            self._engine.reset()

    def set_patches(self, *files: Path, groups: Sequence[str] = ()) -> None:
        """Puts these patch files and named groups in place of the present ones. What those have written stays."""
        with self._running():
            self._engine.set_patches(files, groups)

    @property
    def cards(self) -> dict[int, pathlib.Path]:
        """The file or folder of each card that has one, by its slot: 1 or 2."""
        return {slot: pathlib.Path(path) for slot, path in enumerate(self._tell("cards"), 1) if path is not None}

    def set_card(self, card: Path | None, slot: int = 1) -> None:
        """Writes the slot's card and takes it out, and puts `card` in, which is made if it is missing."""
        with self._running():
            self._engine.set_card(slot, card)

    def import_saves(self, *saves: Path, slot: int = 1, replace: bool = False) -> list[str]:
        """As `Card.import_saves`, for the card in a slot. The game finds that it has been out."""
        with self._running():
            return self._engine.import_saves(slot, saves, replace)

    def start_recording(self, path: Path) -> None:
        """Records from now on, as `record=` does from the start. A save state of this moment goes beside the file."""
        with self._running():
            self._engine.start_recording(path)

    @property
    def is_recording(self) -> bool:
        """Whether input is being recorded."""
        return bool(self._tell("is_recording"))

    def finish_recording(self) -> None:
        """Ends the recording, if there is one, and writes it."""
        with self._running():
            self._engine.finish_recording()
