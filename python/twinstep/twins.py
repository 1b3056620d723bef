"""Running Python functions as twins.

A twin can wait while other twins run, and they need not end in the reverse of the order that they
began in. The interpreter cannot be left like that on a stack of the engine's. So each call runs in a
greenlet, on the thread's own stack, and hands all that it wants of the guest to the engine as a
`Request`. No frame of the engine is ever inside a greenlet of ours.
"""

import inspect
import random
import traceback
from collections.abc import Callable, Sequence
from typing import Any

from greenlet import getcurrent, greenlet

from . import _native
from ._native import Request
from .errors import Abandoned, Error
from .guest import Guest, MadeUpGuest
from .memory import Memory
from .program import Function, Program, lift, lower
from .types import Type

Body = Callable[..., Any]

_ANNOTATIONS = {"F32": "f32", "float": "f32", "None": "void"}
_ARGUMENT_REGISTERS = 8


class Twins:
    """The Python hooks of one game. The engine holds each weakly, so a hook that refers to its game is no leak."""

    def __init__(self, engine: _native.Engine, memory: Memory) -> None:
        self.engine, self.memory = engine, memory
        self.by_place: dict[object, Twin] = {}
        self.failure: BaseException | None = None
        """The first exception that a twin has raised since the game was last asked to run."""
        self.are_exceptions_mismatches = False

    def note(self, failure: BaseException, *, may_be_mismatch: bool = True) -> None:
        is_mismatch = may_be_mismatch and self.are_exceptions_mismatches and isinstance(failure, Exception)
        if self.failure is None and not is_mismatch:
            self.failure = failure
            self.engine.set_interrupted(True)

    def raise_failure(self) -> None:
        failure, self.failure = self.failure, None
        self.engine.set_interrupted(False)
        if failure is not None:
            raise failure from failure.__cause__


class Twin:
    """One hook. `takes` is the types of its body's arguments after the guest."""

    def __init__(
        self,
        twins: Twins,
        program: Program,
        function: Function,
        body: Body,
        takes: Sequence[Type],
        gives: Type,
        *,
        may_return_none: bool,
    ) -> None:
        self.twins, self.program, self.function, self.body = twins, program, function, body
        self.takes, self.gives = takes, gives
        self.may_return_none, self.name = may_return_none, ""
        named, takes_any_number = _positional_parameters(body)
        self.most_arguments = None if takes_any_number else max(len(named), len(takes))
        """Of the words in the place of `...`, the body is given as many as it asks for."""
        self.shaper: Shaper | None = None

    def begin(self, arguments: list[Any]) -> "Run":
        return Run(self, arguments)

    def new_guest(self, ask: Callable[[Request], Any]) -> Guest:
        return Guest(self.program, self.function, ask)

    def lift(self, guest: Guest, arguments: list[Any]) -> list[Any]:
        lifted = [lift(guest.memory, value, kind) for value, kind in zip(arguments, self.takes, strict=False)]
        return lifted + arguments[len(lifted) : self.most_arguments]

    def call(self, guest: Guest, arguments: list[Any]) -> Request:
        """Runs the body, and returns the request that ends the call."""
        result = self.body(guest, *self.lift(guest, arguments))
        if not self.gives.size:
            return Request.finish(None, None)
        if result is None and not self.may_return_none:
            raise TypeError(f"the twin of {self.function.native.name} returned None, and must return {self.gives.name}")
        return Request.finish(self.function.native, lower(result, self.gives))

    def note(self, failure: BaseException) -> None:
        self.twins.note(failure)


class Shaper(Twin):
    """A hook's `cases` function. It runs as a twin does, and the engine gives it a seed before the arguments."""

    def new_guest(self, ask: Callable[[Request], Any]) -> Guest:
        return MadeUpGuest(self.program, self.function, ask)

    def call(self, guest: Guest, arguments: list[Any]) -> Request:
        assert isinstance(guest, MadeUpGuest)
        guest.random = random.Random(arguments[0])
        given = self.lift(guest, arguments[1:])
        chosen = self.body(guest, *given)
        if chosen is not None and (not isinstance(chosen, (tuple, list)) or len(chosen) != len(given)):
            raise TypeError(f"`cases` must return None or a tuple of all {len(given)} arguments, and not {chosen!r}")
        return Request.finish_case(self.function.lower(chosen or ()))

    def note(self, failure: BaseException) -> None:
        self.twins.note(failure, may_be_mismatch=False)


class Run:
    """One call of a twin, which the engine drives."""

    def __init__(self, twin: Twin, arguments: list[Any]) -> None:
        self._twin, self._arguments = twin, arguments
        self._greenlet: greenlet | None = greenlet(self._main)
        self._is_abandoned = False

    def resume(self, answer: Any) -> Request:
        """Runs the twin up to its next request. An answer that is an exception is raised in it."""
        assert self._greenlet is not None
        self._greenlet.parent = getcurrent()
        request: Request = self._greenlet.switch(answer)
        return request

    def abandon(self) -> None:
        """Unwinds the twin, if it has not ended."""
        if self._greenlet:
            self._is_abandoned = True
            self.resume(Abandoned())

    def note(self, failure: BaseException) -> None:
        """For an exception that has come between the engine and the twin, as Ctrl-C can."""
        self._twin.note(failure)

    def _ask(self, request: Request) -> Any:
        current = getcurrent()
        if current is not self._greenlet or current.parent is None:
            raise Error("a twin's guest can be used only by that twin, until it returns")
        answer = Abandoned() if self._is_abandoned else current.parent.switch(request)
        if isinstance(answer, BaseException):
            raise answer
        return answer

    def _main(self, _: None) -> Request:
        twin = self._twin
        guest = twin.new_guest(self._ask)
        try:
            if twin.twins.failure is not None and not isinstance(twin.twins.failure, Exception):
                return Request.fail("it was interrupted")
            return twin.call(guest, self._arguments)
        except Abandoned:
            return Request.fail("it was abandoned")
        except BaseException as failure:  # noqa: BLE001 - it is raised again from the game's verb
            twin.note(failure)
            return Request.fail(_summary(failure))
        finally:
            self._greenlet = None
            # A view that the twin has kept goes on to show the game's memory.
            guest.memory._read, guest.memory._write = twin.twins.memory._read, twin.twins.memory._write


class Stub:
    """Stands in for a function, and keeps the arguments of each call."""

    def __init__(self, result: Any) -> None:
        self.result = result
        """What it returns; or a function of the guest and the arguments, which says."""
        self.calls: list[tuple[Any, ...]] = []

    def __call__(self, guest: Guest, *arguments: Any) -> Any:
        self.calls.append(arguments)
        return self.result(guest, *arguments) if callable(self.result) else self.result


def guess_prototype(body: Body, *, takes_result: bool) -> tuple[list[str], str]:
    """For a function that has no prototype: from the annotations of its twin, with `i32` where there is none."""

    def type_of(annotation: Any) -> str:
        name = getattr(annotation, "__name__", str(annotation))
        return _ANNOTATIONS.get(name.removeprefix("twinstep."), "i32")

    named, takes_any_number = _positional_parameters(body)
    parameters = [type_of(it.annotation) for it in named]
    if takes_any_number:
        parameters += ["i32"] * (_ARGUMENT_REGISTERS - parameters.count("i32"))
    elif takes_result and parameters:
        return parameters[:-1], parameters[-1]
    is_float_stub = isinstance(body, Stub) and isinstance(body.result, float)
    return parameters, "f32" if is_float_stub else type_of(_signature(body).return_annotation)


def _signature(body: Body) -> inspect.Signature:
    return inspect.signature(body.result if isinstance(body, Stub) and callable(body.result) else body)


def _positional_parameters(body: Body) -> tuple[list[inspect.Parameter], bool]:
    """Those after the guest that have no default, and whether there is a `*arguments`."""
    parameters = _signature(body).parameters.values()
    named = [it for it in parameters if it.kind <= it.POSITIONAL_OR_KEYWORD and it.default is it.empty]
    return named[1:], any(it.kind is it.VAR_POSITIONAL for it in parameters)


def _summary(failure: BaseException) -> str:
    place = traceback.extract_tb(failure.__traceback__)
    own = [frame for frame in place if not frame.filename.startswith(__file__.removesuffix("twins.py"))] or place
    return f"{type(failure).__name__}: {failure} ({own[-1].filename}:{own[-1].lineno})"
