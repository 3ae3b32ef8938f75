"""Work that overlaps the caller's."""

import collections
import itertools
import queue
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from .._binary import swig

Item = TypeVar("Item")
Result = TypeVar("Result")


def map_ahead(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int = 1, ahead: int = 0
) -> Generator[Result, None, None]:
    """Like `map`, but on threads that keep `ahead` results ready, or one each. An error is raised in its turn."""
    executor = ThreadPoolExecutor(min(threads, swig.countUsableThreads()), "openmm-density")
    try:
        futures = (executor.submit(function, item) for item in items)
        waiting = collections.deque(itertools.islice(futures, ahead or threads))
        while waiting:
            result = waiting.popleft().result()
            waiting.extend(itertools.islice(futures, 1))
            yield result
    finally:
        executor.shutdown(cancel_futures=True)


def consume_behind(consume: Callable[[Iterator[Item]], None], items: Iterable[Item], behind: int = 2) -> None:
    """Like `consume(items)`, but that runs on a thread while the caller makes the next items.

    If making one fails, `consume` gets those before it and then sees their end.
    """
    waiting: queue.Queue[Any] = queue.Queue(behind)
    end = object()
    received = itertools.takewhile(lambda item: item is not end, (waiting.get() for _ in itertools.count()))

    def work() -> None:
        try:
            consume(received)
        except BaseException:
            failed.set()
            collections.deque(received, 0)
            raise

    failed = threading.Event()
    with ThreadPoolExecutor(1, "openmm-density") as executor:
        future = executor.submit(work)
        try:
            for item in items:
                waiting.put(item)
                if failed.is_set():
                    break
        finally:
            waiting.put(end)
    future.result()
