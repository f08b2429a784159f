"""Spreading calls into the core over threads."""

import numbers
import threading
from collections.abc import Callable
from typing import Any

from .errors import OptionError

MAX_THREADS = 1024
_INTEGERS = (int, numbers.Integral)  # the first spares a plain int the slow abstract check


def check_threads(threads: Any) -> int:
    if not isinstance(threads, _INTEGERS) or not 1 <= int(threads) <= MAX_THREADS:
        raise OptionError(f"threads={threads!r:.80} is not valid; use an integer from 1 to {MAX_THREADS}")
    return int(threads)


def run_tasks(task: Callable[[int], object], count: int, threads: int) -> None:
    """Call task(0) to task(count - 1) on this thread and threads - 1 others. The first task's error is the one raised.

    The threads live for this call alone, because a pool would not survive a fork. Since the calling thread works
    too, it sees Ctrl-C between two tasks.
    """
    if threads == 1 or count <= 1:
        for index in range(count):
            task(index)
        return
    indices, lock = iter(range(count)), threading.Lock()
    errors: dict[int, BaseException] = {}

    def work() -> None:
        index: int | None = -1
        try:
            while not errors:
                with lock:
                    index = next(indices, None)
                if index is None:
                    return
                task(index)
        except BaseException as error:
            errors[index if index is not None and isinstance(error, Exception) else -1] = error

    others = [threading.Thread(target=work) for _ in range(min(threads, count) - 1)]
    for thread in others:
        thread.start()
    work()
    for thread in others:
        thread.join()
    if errors:
        raise errors[min(errors)]
