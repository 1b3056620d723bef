"""Memory cards that no game has."""

import json
import pathlib
from typing import Any

from . import _native
from .console import Path
from .reports import Record


class Card:
    """A card file or one of PCSX2's folder cards, as `twinstep card` reaches it. Each verb reads it anew."""

    def __init__(self, path: Path) -> None:
        self.path = pathlib.Path(path)

    def _listing(self) -> Any:
        return json.loads(_native.Card(self.path).listing())

    @property
    def saves(self) -> list[Record]:
        """Each one's `name`, `title`, `kilobytes`, `modified`, `is_folder` and `is_damaged`."""
        return [Record(**fields) for fields in self._listing()["saves"]]

    @property
    def free_kilobytes(self) -> int:
        """The room that a game would find."""
        return int(self._listing()["free_kilobytes"])

    def check(self) -> list[str]:
        """A line for each fault in its tables, directories and check bytes. A sound card has none."""
        return _native.Card(self.path).check()

    def export(self, name: str, path: Path) -> None:
        """Writes one save to a `.psu` or a `.max` file."""
        extension = pathlib.Path(path).suffix.removeprefix(".").lower()
        _native.write_file(path, _native.Card(self.path).export(name, extension))

    def import_saves(self, *saves: Path, replace: bool = False) -> list[str]:
        """Puts `.psu` and `.max` saves on it, all or none, and returns their names. A missing card is made."""
        return _native.Card.import_saves(self.path, saves, replace)
