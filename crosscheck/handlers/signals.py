"""Signal handlers that nest: the innermost one acts, and leaving it restores the one before."""

import asyncio
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def on_signal(number: signal.Signals, act: Callable[[], None]) -> Iterator[None]:
    if signal.getsignal(number) == signal.SIG_IGN:  # As nohup asks.
        yield
        return
    loop = asyncio.get_running_loop()
    before = signal.signal(number, lambda *_: loop.call_soon_threadsafe(act))
    try:
        yield
    finally:
        signal.signal(number, before)
