"""Ctrl-C, and the SIGTERM with which schedulers stop a job."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def interruptions_postponed() -> Iterator[None]:
    """Let a short step finish, and only then act on an interruption."""
    received: list[int] = []
    previous = {
        number: signal.signal(number, lambda number, _: received.append(number))
        for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
        if received:
            signal.raise_signal(received[0])
