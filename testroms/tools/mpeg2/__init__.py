"""An MPEG-2 video encoder for progressive I, P and B pictures (ISO/IEC 13818-2)."""

from .motion import Motion, Plane
from .stream import Source, encode, planes

__all__ = ["Motion", "Plane", "Source", "encode", "planes"]
