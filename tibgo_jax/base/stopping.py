"""Why a run or a match stops, and the signals that ask it to. No JAX."""

import contextlib
import enum
import os
import signal
import threading
from collections.abc import Callable, Iterator
from typing import Any

UNFINISHED = 75  # the exit status of a run that has saved and is to be started again: sysexits' EX_TEMPFAIL
INTERRUPTED = 128 + signal.SIGINT  # as shells give it


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, with what the games that had ended come to."""

    def __init__(self, so_far: Any) -> None:
        super().__init__()
        self.so_far = so_far


class Request(enum.IntEnum):
    """Of several, the greatest counts."""

    NONE = 0
    BY_USER = 1
    BY_SYSTEM = 2


ShouldStop = Callable[[], int]  # gives a `Request`


class StopReason(enum.StrEnum):
    COMPLETE = enum.auto()  # its iterations are done
    SPENT = enum.auto()  # `total_minutes` have passed
    TIME = enum.auto()  # `minutes` have
    PAUSED = enum.auto()  # `minutes` have, with some of `total_minutes` left
    INTERRUPTED = enum.auto()
    PREEMPTED = enum.auto()

    @property
    def exit_status(self) -> int:
        return UNFINISHED if self in (StopReason.PAUSED, StopReason.PREEMPTED) else 0


def stop_reason(
    request: int, *, has_total: bool, is_complete: bool = False, is_spent: bool = False, is_late: bool = False
) -> StopReason | None:
    if is_complete or is_spent:
        return StopReason.COMPLETE if is_complete else StopReason.SPENT
    if request:
        return StopReason.PREEMPTED if request == Request.BY_SYSTEM else StopReason.INTERRUPTED
    return (StopReason.PAUSED if has_total else StopReason.TIME) if is_late else None


@contextlib.contextmanager
def on_signals() -> Iterator[ShouldStop]:
    """Ctrl-C, SIGTERM and SIGUSR1 ask for a stop after this iteration. A second Ctrl-C stops at once."""
    received = [Request.NONE]

    def handle(number: int, frame: object) -> None:
        request = Request.BY_USER if number == signal.SIGINT else Request.BY_SYSTEM
        if request == Request.BY_USER and request in received:
            raise KeyboardInterrupt
        received.append(request)
        with contextlib.suppress(OSError):
            os.write(2, b"\nStopping: saving after this iteration.\n")

    with _handling(handle, "SIGINT", "SIGTERM", "SIGUSR1"):
        yield lambda: max(received)


def sigterm_as_ctrl_c() -> contextlib.AbstractContextManager[None]:
    return _handling(signal.default_int_handler, "SIGTERM")


@contextlib.contextmanager
def _handling(handle: Callable[[int, Any], None], *names: str) -> Iterator[None]:
    numbers = [number for number in signal.Signals if number.name in names]
    is_main = threading.current_thread() is threading.main_thread()  # no other may set a handler
    before = {number: signal.signal(number, handle) for number in numbers if is_main}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler or signal.SIG_DFL)
