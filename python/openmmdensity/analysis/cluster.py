"""Running a job's tasks on Dask workers, each of which has one Analyzer and reads the files itself."""

import collections
import contextlib
import ctypes
import dataclasses
import logging
import os
import pickle
import threading
import uuid
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from concurrent.futures import CancelledError
from typing import Any

import openmm

from ..core.analyzer import Analyzer
from ..core.inputs import InputError
from ..core.warning import warn
from ..trajectory.trajectory import Trajectory
from .jobs import Job, Result, Task

try:
    import distributed
except ImportError as error:
    raise ImportError("a cluster needs Dask: pip install 'openmm-density[dask]'") from error

_TASKS_PER_WORKER = 3  # Results wait in memory until their turn, so only this many are under way.
_CONNECT_SECONDS = 10
_LOCAL_WORKERS = "OPENMM_DENSITY_LOCAL_WORKERS"  # Tells the workers of `start_workers` how many share the machine.


@contextlib.contextmanager
def start_workers(count: int) -> Iterator[Any]:
    """A Client of worker processes on this machine, which share out its GPUs or its cores."""
    if count < 1:
        raise InputError(f"the number of workers must be at least 1, got {count}")
    with (
        distributed.LocalCluster(  # type: ignore[no-untyped-call]
            n_workers=count,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            memory_limit=0,
            silence_logs=logging.CRITICAL,
            env={_LOCAL_WORKERS: str(count)},
        ) as cluster,
        connect(cluster) as client,
    ):
        yield client


def connect(scheduler: Any) -> Any:
    """A Client of a running scheduler."""
    return distributed.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]


class Cluster:
    """The workers of a Client. All use the platform that the first one chooses, so that their results agree."""

    def __init__(self, client: Any, platform: str | None, properties: Mapping[str, object]) -> None:
        self._client = client
        self._properties = dict(properties)
        if not client.nthreads():
            warnings.warn("the scheduler has no workers yet; waiting for one", stacklevel=2)
        self.platform: str = _result(self._submit(_choose_platform, platform, self._properties))

    def compute(self, trajectory: Trajectory, job: Job, tasks: Iterable[Task]) -> Generator[Result, None, None]:
        """The results of the tasks, in their order. Dask repeats those of a worker that dies."""
        try:
            yield from self._compute(trajectory, job, tasks)
        except (OSError, CancelledError) as error:  # A worker reports an unreadable file as an InputError.
            raise ConnectionError(f"the Dask scheduler has stopped or dropped the work ({error})") from error
        except distributed.KilledWorker as error:
            raise OSError("the same frames have killed several Dask workers; their logs say why") from error

    def _compute(self, trajectory: Trajectory, job: Job, tasks: Iterable[Task]) -> Iterator[Result]:
        # A task rather than scattered data, which would be lost with its worker.
        work = self._client.submit(bytes, pickle.dumps((trajectory, job)), pure=False)
        token = uuid.uuid4().hex
        pending: collections.deque[Any] = collections.deque()
        for task in tasks:
            pending.append(self._submit(_run, self.platform, self._properties, token, work, task.frames, task.part))
            while len(pending) > _TASKS_PER_WORKER * len(self._client.nthreads()):
                yield _result(pending.popleft())
        while pending:
            yield _result(pending.popleft())

    def _submit(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return self._client.submit(_on_worker, function, *arguments, key=f"openmm-density-{uuid.uuid4().hex}")


def _result(future: Any) -> Any:
    result, doubts = future.result()
    for message in doubts:
        warn(message)
    if isinstance(result, Exception):
        raise result
    return result


@dataclasses.dataclass
class _WorkerState:
    """What a worker keeps between tasks."""

    lock: threading.Lock = dataclasses.field(default_factory=threading.Lock)
    settings: object = None
    analyzer: Any = None
    token: str = ""
    work: Any = None


def _on_worker(function: Callable[..., Any], *arguments: Any) -> tuple[Any, list[str]]:
    """Runs one task at a time, and returns its result and its warnings.

    The error of bad input is returned as the result, since the worker would log a traceback for an exception.
    """
    state = vars(distributed.get_worker()).setdefault("_openmm_density", _WorkerState())
    with state.lock, warnings.catch_warnings(record=True, action="always") as caught:
        try:
            result = function(state, *arguments)
        except (ValueError, openmm.OpenMMException) as error:
            result = InputError(str(error))
    return result, [str(each.message) for each in caught if issubclass(each.category, UserWarning)]


def _choose_platform(state: _WorkerState, platform: str | None, properties: dict[str, object]) -> str:
    return Analyzer(platform, properties).platform


def _run(
    state: _WorkerState, platform: str, properties: dict[str, object], token: str, work: bytes, frames: range, part: int
) -> Result:
    if state.settings != (platform, properties):
        state.analyzer = Analyzer(platform, _share_of_machine(platform) | properties)
        state.settings = platform, properties
    if state.token != token:
        with warnings.catch_warnings(action="ignore"):  # The caller has been warned, on opening the same files.
            state.work, state.token = pickle.loads(work), token
    job: Job = state.work[1]
    return job.run(state.analyzer, state.work[0], Task(frames, part))


def _share_of_machine(platform: str) -> dict[str, object]:
    """The properties that give a worker of `start_workers` its own GPU or cores. Other clusters see to that."""
    if _LOCAL_WORKERS in os.environ and platform == "CPU":
        threads = int(openmm.Platform.getPlatformByName("CPU").getPropertyDefaultValue("Threads"))
        return {"Threads": max(1, threads // int(os.environ[_LOCAL_WORKERS]))}
    if _LOCAL_WORKERS in os.environ and platform == "CUDA":
        driver, count = ctypes.CDLL("libcuda.so.1"), ctypes.c_int()
        driver.cuInit(0)
        driver.cuDeviceGetCount(ctypes.byref(count))
        return {"DeviceIndex": int(str(distributed.get_worker().name)) % max(count.value, 1)}
    return {}
