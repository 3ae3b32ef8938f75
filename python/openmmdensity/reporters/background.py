"""Work that runs beside the simulation."""

import weakref
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor


def _wait(pending: list[Future[None]]) -> None:
    while pending:
        pending[0].exception()  # Ctrl-C may interrupt this, and the task must then stay pending.
        pending.pop().result()


class Background:
    """Runs one task at a time on a thread. An error that nobody waits for is printed when this or the program ends."""

    def __init__(self) -> None:
        self._executor = ThreadPoolExecutor(1, "openmm-density")
        self._pending: list[Future[None]] = []
        weakref.finalize(self, _wait, self._pending)

    def start(self, task: Callable[[], None]) -> None:
        """Wait for the task before, and start this one."""
        self.wait()
        self._pending.append(self._executor.submit(self._run, task))

    def _run(self, task: Callable[[], None]) -> None:
        """Holds `self`, whose finalizer could otherwise run on the thread and wait for itself."""
        task()

    def wait(self) -> None:
        """Wait for the last task, and raise its error."""
        _wait(self._pending)
