"""Drive a PlayStation 2 game from Python: run it, look inside, call its functions and replace them.

>>> import twinstep
>>> game = twinstep.Game("demo")
>>> game.run(240)
>>> game.call("fieldrand", 100) < 100
True
"""

from ._native import EE_HZ, SAMPLE_RATE, Snapshot, __version__
from .cards import Card
from .drawing import Draw, Draws
from .errors import Abandoned, Error, GuestError
from .floats import F32
from .game import Game
from .guest import Guest, MadeUpGuest
from .iop import Iop, IopRegisters
from .memory import Memory
from .picture import Picture
from .registers import Registers
from .reports import (
    Binding,
    Called,
    Case,
    Difference,
    Event,
    HookReport,
    Mismatch,
    Overlay,
    Record,
    Step,
    Verdict,
    Write,
    load_cases,
    save_cases,
)
from .twins import Stub
from .views import ArrayView, StructView, View, plain

__all__ = [
    "EE_HZ",
    "F32",
    "SAMPLE_RATE",
    "Abandoned",
    "ArrayView",
    "Binding",
    "Called",
    "Card",
    "Case",
    "Difference",
    "Draw",
    "Draws",
    "Error",
    "Event",
    "Game",
    "Guest",
    "GuestError",
    "HookReport",
    "Iop",
    "IopRegisters",
    "MadeUpGuest",
    "Memory",
    "Mismatch",
    "Overlay",
    "Picture",
    "Record",
    "Registers",
    "Snapshot",
    "Step",
    "StructView",
    "Stub",
    "Verdict",
    "View",
    "Write",
    "__version__",
    "load_cases",
    "plain",
    "save_cases",
]
