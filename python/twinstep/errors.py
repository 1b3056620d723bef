"""What Twinstep raises. A value of the wrong type or range raises Python's own errors."""


class Error(Exception):
    """A file, a name or an address that will not do. The message says which, and why."""


class GuestError(Error):
    """Guest code has faulted, has not returned, or has ended the program."""

    def __init__(self, message: str, stop: str = "call", diagnosis: str = "", exit_status: int | None = None) -> None:
        super().__init__(message)
        self.stop = stop
        """`call` for a call that was undone; else as in the report: `crash`, `hang`, `exit`, `no_threads`, `power_off`."""
        self.diagnosis = diagnosis or message
        """Where and why, with what each thread was doing if the program has crashed or hung."""
        self.exit_status = exit_status


class Abandoned(BaseException):
    """Raised inside a twin that cannot go on, so that its `finally` blocks run.

    It has used a bad pointer or differed from its original, or the game has gone back to a snapshot.
    """
