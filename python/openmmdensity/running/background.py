"""Analysing batches on a thread, beside the simulation."""

import queue
import threading
from collections.abc import Callable
from typing import Any

_IDLE_SECONDS = 0.25


class Background:
    """Gives `process` what `take` returns, in order and on a thread. At most two batches are under way.

    The thread also looks for a batch by itself when it has been idle for a while. Once it has failed, it drops all
    batches until the error has been raised.
    """

    def __init__(self, take: Callable[[], Any], process: Callable[[Any], None]) -> None:
        self._take, self._process = take, process
        self._batches: queue.Queue[Any] = queue.Queue(1)
        self._taking = threading.Lock()
        self._error: BaseException | None = None
        self._thread = threading.Thread(target=self._work, name="openmm-density", daemon=True)
        self._thread.start()

    @property
    def is_own_thread(self) -> bool:
        """Whether the caller is the thread."""
        return threading.current_thread() is self._thread

    def hand_over(self) -> None:
        """Starts the next batch, if there is one. It waits while the thread is behind."""
        with self._taking:
            if (batch := self._take()) is not None:
                self._batches.put(batch)

    def wait(self) -> None:
        """Waits until all is done that was handed over, and raises its error."""
        self._batches.join()
        self.check()

    def check(self) -> None:
        """Raises the error of an earlier batch, if there is one."""
        if self._error is not None:
            with self._taking:
                self._take()
                self._batches.join()
                error, self._error = self._error, None
            raise error

    def stop(self) -> None:
        """Ends the thread, once it has done its batches."""
        self._batches.put(None)
        self._thread.join()

    def _work(self) -> None:
        while True:
            try:
                batch = self._batches.get(timeout=_IDLE_SECONDS)
            except queue.Empty:
                self._look()
                continue
            if batch is None:
                return
            try:
                if self._error is None:
                    self._process(batch)
            except BaseException as error:
                self._error = error
            finally:
                del batch
                self._batches.task_done()

    def _look(self) -> None:
        if self._taking.acquire(blocking=False):
            try:
                if self._batches.empty() and (batch := self._take()) is not None:
                    self._batches.put(batch)
            except Exception as error:
                self._error = error
            finally:
                self._taking.release()
