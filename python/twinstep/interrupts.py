"""Ctrl-C while Python twins run."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from .twins import Twins

_PATIENCE_SECONDS = 1.0


@contextmanager
def deferred(twins: Twins) -> Iterator[None]:
    """Has Ctrl-C wait for the end of the frame, since inside a twin it would fail that twin.

    If the frame has not ended a second later, the twin may be in an endless loop, and is interrupted.
    """
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    timers: list[threading.Timer] = []

    def defer(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        twins.engine.set_interrupted(True)
        timers.append(threading.Timer(_PATIENCE_SECONDS, signal.raise_signal, [signal.SIGINT]))
        timers[0].start()

    signal.signal(signal.SIGINT, defer)
    try:
        yield
    finally:
        for timer in timers:
            timer.cancel()
        signal.signal(signal.SIGINT, signal.default_int_handler)
    if timers:
        twins.note(KeyboardInterrupt())
