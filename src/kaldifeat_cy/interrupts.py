"""Keeping Ctrl-C from getting lost."""

import contextlib
import signal
import threading
from collections.abc import Iterator


@contextlib.contextmanager
def interrupts_held() -> Iterator[None]:
    """Put Ctrl-C off until the end of a short block in which C code calls back into Python.

    Python prints a KeyboardInterrupt in such a callback and goes on: after a fork as if nothing had happened, and in
    the audio decoder as if the file had ended.
    """
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGINT) is None:
        yield  # no handler runs in this thread, or none that could be put back
        return
    held = []
    handler = signal.signal(signal.SIGINT, lambda number, _: held.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if held:
            signal.raise_signal(signal.SIGINT)
