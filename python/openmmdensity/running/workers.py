"""Running tasks in other processes, each of which has one Analyzer and reads the files itself."""

import abc
import collections
import contextlib
import ctypes
import dataclasses
import multiprocessing
import os
import pickle
import signal
import tempfile
import threading
import uuid
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from concurrent.futures import CancelledError, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from typing import Any

import openmm

from .._binary import swig
from ..core.analyzer import Analyzer
from ..core.inputs import InputError
from ..core.warning import warn
from ..files.writer import Rows
from .loop import FrameLoop
from .tasks import Reader, Task, unpack

_TASKS_PER_WORKER = 3  # Results wait in memory until their turn, so only this many are under way.
_CONNECT_SECONDS = 10


class Workers(abc.ABC):
    """Processes that compute. All use the platform that the first one chooses, so that their results agree."""

    def __init__(self, platform: str | None, properties: Mapping[str, object]) -> None:
        self._properties, self._warned = dict(properties), set[str]()
        (self.platform,) = self._collect(self._submit(_choose_platform, platform, self._properties))

    def compute(self, reader: Reader, tasks: Iterable[Task]) -> Generator[Rows, None, None]:
        """The results of the tasks, in their order."""
        with self._sharing(pickle.dumps(reader)) as shared:
            token, pending = uuid.uuid4().hex, collections.deque[Any]()
            for task in tasks:
                pending.append(self._submit(_run, self.platform, self._properties, token, shared, *task))
                while len(pending) > _TASKS_PER_WORKER * self._count():
                    yield from self._collect(pending.popleft())
            while pending:
                yield from self._collect(pending.popleft())

    def _collect(self, future: Any) -> Iterator[Any]:
        results, error, doubts = future.result()
        for message in doubts - self._warned:
            warn(message)
        self._warned |= doubts
        yield from results
        if error is not None:
            raise InputError(error)

    @abc.abstractmethod
    def _submit(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Starts `_on_worker`, and returns its future."""

    @abc.abstractmethod
    def _sharing(self, data: bytes) -> contextlib.AbstractContextManager[Any]:
        """Gives an argument for `_submit` that reaches a worker as these bytes, or as the path of a file of them."""

    @abc.abstractmethod
    def _count(self) -> int:
        """The number of workers."""


class DaskWorkers(Workers):
    """The workers of a Client. Dask repeats the tasks of one that dies."""

    def __init__(self, client: Any, platform: str | None, properties: Mapping[str, object]) -> None:
        self._client = client
        if not client.nthreads():
            warnings.warn("the scheduler has no workers yet; waiting for one", stacklevel=2)
        super().__init__(platform, properties)

    def _submit(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return self._client.submit(_on_worker, function, *arguments, key=f"openmm-density-{uuid.uuid4().hex}")

    @contextlib.contextmanager
    def _sharing(self, data: bytes) -> Iterator[Any]:
        from distributed import KilledWorker

        try:
            yield self._client.submit(bytes, data, pure=False)  # Scattered data would be lost with its worker.
        except (OSError, CancelledError) as error:  # A worker reports an unreadable file as an InputError.
            raise ConnectionError(f"the Dask scheduler has stopped or dropped the work ({error})") from error
        except KilledWorker as error:
            raise OSError("the same frames have killed several Dask workers; their logs say why") from error

    def _count(self) -> int:
        return len(self._client.nthreads())


def connect(scheduler: str) -> Any:
    """A Client of a running scheduler."""
    try:
        import distributed
    except ImportError as error:
        raise ImportError("a scheduler needs Dask: pip install 'openmm-density[dask]'") from error
    return distributed.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]


class LocalWorkers(Workers):
    """Child processes that share out this machine's GPUs or cores. They talk through pipes, and so open no port."""

    def __init__(self, count: int, platform: str | None, properties: Mapping[str, object]) -> None:
        if count < 1:
            raise InputError(f"the number of workers must be at least 1, got {count}")
        spawner, self._size = multiprocessing.get_context("spawn"), count
        self._pool = ProcessPoolExecutor(count, spawner, _join_pool, (count, spawner.Value("i", 0)))
        super().__init__(platform, properties)

    def close(self) -> None:
        """Ends the processes, whatever they are doing."""
        for process in list(self._pool._processes.values()):
            process.kill()
        self._pool.shutdown(cancel_futures=True)

    def _submit(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return self._pool.submit(_on_worker, function, *arguments)

    @contextlib.contextmanager
    def _sharing(self, data: bytes) -> Iterator[Any]:
        with tempfile.NamedTemporaryFile(prefix="openmm-density-") as file:  # Only its owner can read it.
            Path(file.name).write_bytes(data)
            try:
                yield file.name
            except BrokenProcessPool as error:
                raise OSError("a worker has died, perhaps for lack of memory") from error

    def _count(self) -> int:
        return self._size


@dataclasses.dataclass
class _WorkerState:
    """What a worker keeps between tasks."""

    lock: threading.Lock = dataclasses.field(default_factory=threading.Lock)
    #: Its number among the LocalWorkers, and how many those are.
    place: tuple[int, int] | None = None
    settings: object = None
    analyzer: Any = None
    token: str = ""
    reader: Any = None


_state = _WorkerState()


def _join_pool(count: int, joined: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The caller gets Ctrl-C too, and ends the workers.
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with joined.get_lock():
        _state.place, joined.value = (joined.value, count), joined.value + 1


def _end_with_parent() -> None:
    parent: Any = multiprocessing.parent_process()
    parent.join()
    os._exit(1)


def _on_worker(function: Callable[..., Iterable[Any]], *arguments: Any) -> tuple[list[Any], str | None, set[str]]:
    """Runs one task at a time, and returns its results, the message of any bad input, and its warnings."""
    results, failure = [], None
    with _state.lock, warnings.catch_warnings(record=True, action="always") as caught:
        try:
            for result in function(*arguments):
                results.append(result)
        except (ValueError, openmm.OpenMMException) as error:  # A worker would log a traceback for an exception.
            failure = str(error)
    return results, failure, {str(each.message) for each in caught if issubclass(each.category, UserWarning)}


def _choose_platform(platform: str | None, properties: dict[str, object]) -> list[str]:
    return [Analyzer(platform, properties).platform]


def _run(
    platform: str, properties: dict[str, object], token: str, shared: bytes | str, frames: range, part: int
) -> Iterator[Rows]:
    if _state.settings != (platform, properties):
        _state.analyzer = Analyzer(platform, _share_of_machine(platform) | properties)
        _state.settings = platform, properties
    if _state.token != token:
        with warnings.catch_warnings(action="ignore"):  # The caller has been warned, on opening the same files.
            _state.reader = pickle.loads(Path(shared).read_bytes() if isinstance(shared, str) else shared)
        _state.token = token
    works = unpack([_state.reader.read_sound(Task(frames, part))])
    return FrameLoop(_state.reader.analysis, _state.analyzer).run(works)


def _share_of_machine(platform: str) -> dict[str, object]:
    """The properties that give one of the LocalWorkers its own GPU or cores. A cluster sees to that itself."""
    if _state.place is not None and platform == "CPU":
        return {"Threads": max(1, swig.countUsableThreads() // _state.place[1])}
    if _state.place is not None and platform == "CUDA":
        driver, count = ctypes.CDLL("libcuda.so.1"), ctypes.c_int()
        driver.cuInit(0)
        driver.cuDeviceGetCount(ctypes.byref(count))
        return {"DeviceIndex": _state.place[0] % max(count.value, 1)}
    return {}
