"""A screenshot."""

from os import PathLike
from typing import Any

import numpy as np

from . import _native


class Picture(np.ndarray[Any, np.dtype[np.uint8]]):
    """A numpy array of height x width x 3 bytes, red first. A notebook shows it, and any crop of it."""

    def png(self) -> bytes:
        """The contents of a PNG file."""
        if not self._is_picture():
            raise ValueError(f"a picture is height x width x 3 bytes, and this is {self.shape} of {self.dtype}")
        return _native.encode_png(self.shape[1], self.shape[0], self.tobytes())

    def save(self, path: str | PathLike[str]) -> None:
        """Writes a PNG file."""
        _native.write_file(path, self.png())

    def _is_picture(self) -> bool:
        return self.ndim == 3 and self.shape[2] == 3 and self.size > 0 and self.dtype == np.uint8

    def _repr_png_(self) -> bytes | None:
        return self.png() if self._is_picture() else None

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        """A sum or a comparison of pictures is a plain array, or a number."""
        return array[()] if return_scalar else array.view(np.ndarray)
