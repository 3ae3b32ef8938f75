"""Seeing to it that Ctrl-C stops a run."""

import _thread
import contextlib
import sys
import threading
from collections.abc import Iterator
from typing import Any

_RETRY_SECONDS = 0.01


@contextlib.contextmanager
def keeping_interrupts() -> Iterator[None]:
    """Raises a KeyboardInterrupt again if Python drops it, as it does within a destructor."""
    hook, timers = sys.unraisablehook, list[threading.Timer]()

    def note(unraisable: Any) -> None:
        if not issubclass(unraisable.exc_type, KeyboardInterrupt):
            hook(unraisable)
            return
        timers.append(threading.Timer(_RETRY_SECONDS, _thread.interrupt_main))
        timers[-1].start()

    if threading.current_thread() is not threading.main_thread():
        yield
        return
    sys.unraisablehook = note
    try:
        yield
    finally:
        sys.unraisablehook = hook
        for timer in timers:
            timer.cancel()
    if timers:
        raise KeyboardInterrupt
