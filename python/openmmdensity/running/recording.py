"""An analysis of a running simulation: its samples, their way through the frame loop, and the life of its file."""

import contextlib
import os
import threading
import time
import traceback
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from .._binary import swig
from ..core.analyzer import Analyzer
from ..core.device import take
from ..core.warning import warn
from ..files import Description
from ..files.output import HDF5, extension_of, holding, name_aside
from ..files.reader import open_file
from ..trajectory.trajectory import Batch
from .analysis import Analysis
from .background import Background
from .loop import FrameLoop, Work, cut_batch
from .simulation import Hooks, SimulationSource
from .store import Store, SumStore, make_store

if TYPE_CHECKING:
    from openmm import app

_BLOCK_BYTES, _BLOCK_SAMPLES = 1 << 25, 512  # Up to four blocks are in use at once.
_BATCH_SECONDS = 0.1  # What a batch should take, so that a frame is in the file within a second.

_open: "weakref.WeakSet[Recording]" = weakref.WeakSet()


def _flush_all() -> None:
    """Runs before other exit handlers take h5py apart, and in the children of multiprocessing, which skip those."""
    for each in list(_open):
        if each._process == os.getpid() and (each._owner is threading.main_thread() or not each._owner.is_alive()):
            try:
                each.flush()
            except Exception:
                traceback.print_exc()


with contextlib.suppress(RuntimeError):  # The main thread has ended already.
    threading._register_atexit(_flush_all)  # type: ignore[attr-defined]


class Recording:
    """What a reporter has once its simulation has started. It does not keep the reporter alive."""

    def __init__(
        self, reporter: Any, analysis: Analysis, path: str, after_write: Callable[[Store], None] | None
    ) -> None:
        self.analysis, self.interval, self.background = analysis, reporter.reportInterval, reporter.background
        self.store = make_store(path, analysis, reporter.overwrite)
        #: The step of the last sample, be it in the file yet or not.
        self.last_step: int | None = None
        #: How many samples wait for each other in the default mode.
        self.batch_size = 1
        self.context: Any = None
        self.sampler: swig.Sampler
        self._reporter, self._after_write, self._append = weakref.ref(reporter), after_write, reporter.append
        self._step_ahead: int | None = None
        self._names: object = None
        self._owner = threading.current_thread()
        _open.add(self)
        self._thread: Background | None = None
        self._process = os.getpid()

    def bind(self, simulation: "app.Simulation", source: SimulationSource, interval: int) -> None:
        """Takes its samples from this Simulation from now on."""
        self.flush()
        names = Description("", constants=source.atoms.constants()).summary()
        if self._names not in (None, names):
            raise ValueError(f"{self.store.path} is of other atoms than this Simulation's; report to a new file")
        self._names, self.interval, analysis, selection = names, interval, self.analysis, self.analysis.selection
        row_bytes = 24 * max(1, len(selection.read)) * analysis.weight
        self._capacity = max(1, min(_BLOCK_SAMPLES, _BLOCK_BYTES // row_bytes))
        any_image = selection.periodic and not analysis.shows_images and not selection.followed
        atoms = selection.read[: 0 if analysis.takes_context else None].astype(np.int32)
        self.sampler = swig.Sampler(atoms, self.interval, self._capacity, any_image)
        analyzer: Any = None if analysis.takes_context else Analyzer._beside(self.sampler, simulation.context)
        self._loop = FrameLoop(analysis, analyzer, "at step")
        self._assembly = None
        if selection.whole is not None:
            self._assembly = source.find_assembly(selection.read, selection.whole)
        elif not (selection.periodic or analysis.is_as_stored):
            self._assembly = source.find_assembly(selection.read, selection.particles if selection.is_solute else None)
        self._on_device = len(atoms) > 0 and analysis.takes_device and not selection.followed and self._assembly is None
        self.context = simulation.context
        self.hooks = hooks = Hooks.of(simulation)
        hooks.recordings.add(self)
        if self.background:
            hooks.sample_steps(simulation)

    def release_context(self) -> None:
        """Finishes all that needs the Context, which is about to be rebuilt."""
        self.flush()
        self.context = None

    def is_reporting_to(self, simulation: "app.Simulation") -> bool:
        """Whether its reporter is one of the Simulation's."""
        return self.context is simulation.context and self._reporter() in simulation.reporters

    def require_open(self) -> None:
        """Refuses to go on once it is closed, or in a forked process."""
        self.store.open()._require_open()

    def start(self, step: int, is_afresh: bool) -> None:
        """Opens the file, once the current state has been analysed: what cannot work must not replace a file."""
        swig.sampleNow(self.context, [self.sampler])
        list(self._loop.run([Work(self._take())]))
        if is_afresh:
            self._set_aside(step)
        self.store.open(self._append)
        self._rewind()

    def continue_after(self, step: int) -> None:
        """Leaves the file no frames later than this step, since the simulation is about to repeat those."""
        self.hooks.quiet_steps = 0
        if self._thread is not None:
            self._thread.check()
        if self.last_step is None or self.last_step <= step:
            return
        self.flush()
        store, writer = self.store, self.store.open()
        if writer.lastStep is None or writer.lastStep <= step:
            return
        if not self._append:
            raise ValueError(
                f"the simulation has gone back to step {step}, but {store.path} has frames up to step "
                f"{writer.lastStep}; report to a new file, or pass append=True to replace them"
            )
        if step < (store.first_step if isinstance(store, SumStore) else 1):
            store.close()
            self._set_aside(step)
            self.store = make_store(store.path, self.analysis, False)
            self.store.open()
        elif isinstance(store, SumStore):
            warn(
                f"the run resumes from step {step}, but a sum cannot give frames back, so {store.path} keeps those up "
                f"to step {writer.lastStep} and skips the steps that are repeated"
            )
        else:
            writer.discardAfter(step)
        self._rewind()

    def _set_aside(self, step: int) -> None:
        path, aside = self.store.path, name_aside(self.store.path)
        with holding(path):
            warn(f"the run starts again from step {step}, so {path} moves to {aside}")
            os.rename(os.path.realpath(path), aside)

    def pass_on(self, step: int) -> None:
        """Hands the samples up to this step to the thread if they make a batch. It waits if the thread is behind."""
        thread = self._thread = self._thread or Background(self._take, self._write)
        thread.check()
        waiting = self.sampler.getNumWaiting()
        if waiting:
            self.last_step = step // self.interval * self.interval
            if self._has_batch():
                thread.hand_over()

    def is_due(self, simulation: "app.Simulation", step: int) -> bool:
        """Whether, in the default mode, the Simulation is about to ask its reporter for a sample of this step."""
        is_new = not self.analysis.takes_context and (self.last_step is None or self.last_step < step)
        return not self.background and step % self.interval == 0 and is_new and self.context is simulation.context

    def note_sample(self, step: int) -> None:
        """Notes that it has a sample for this step's report, which has yet to come."""
        self.last_step = self._step_ahead = step

    def is_ahead(self, step: int) -> bool:
        """Whether it has this step's sample already, from `note_sample` or from the background."""
        return self.last_step == step and (self.background or self._step_ahead == step)

    def finish_report(self) -> None:
        """Waits until the report's frame is in the file, unless it is to wait for more."""
        self._step_ahead = None
        if self.background or self._has_batch():
            self.flush()

    def _has_batch(self) -> bool:
        return self.sampler.getNumWaiting() >= self.batch_size or self.sampler.isFull()

    def flush(self) -> None:
        """Waits until every sample is in the file."""
        if self._thread is not None:
            self._thread.hand_over()
            self._thread.wait()
        if self.context is not None and (batch := self._take()) is not None:
            self._write(batch)

    def close(self) -> None:
        """Flushes, and releases the file and the Context."""
        if self._thread is not None and self._thread.is_own_thread:  # The garbage collector can run on any thread.
            threading.Thread(target=self.close).start()
            return
        try:
            if os.getpid() == self._process:
                self.flush()
        finally:
            thread, self._thread, self.context = self._thread, None, None
            if thread is not None and os.getpid() == self._process:
                thread.stop()
            vars(self).pop("_loop", None)
            vars(self).pop("sampler", None)
            self.store.close()

    def _take(self) -> Any:
        if not self.sampler.getNumWaiting():
            return None
        arrays = self.sampler.take(self._on_device)
        positions, boxes = self.context if self.analysis.takes_context else take(arrays, "positions"), arrays["boxes"]
        if self._assembly is not None:
            self._assembly(positions, boxes)
        return Batch(arrays["steps"], arrays["times"], positions, boxes if self.analysis.selection.periodic else None)

    def _write(self, batch: Batch) -> None:
        started, store = time.perf_counter(), self.store
        if isinstance(store, SumStore) and store.last_step is not None:
            batch = cut_batch(batch, int(np.searchsorted(batch.frames, store.last_step, "right")))
            if not len(batch.frames):
                return
        try:
            store.fill(self._loop.run([Work(batch)]))
        except BaseException:
            self._rewind()
            raise
        if self._after_write is not None:
            self._after_write(store)
        if self.background and not self.analysis.summed:
            seconds = (time.perf_counter() - started) / len(batch.frames)
            self.batch_size = max(1, min(int(_BATCH_SECONDS / seconds), 4 * self.batch_size, self._capacity))

    def _rewind(self) -> None:
        self.last_step = None if self.analysis.summed and self.last_step is not None else self.store.last_step
        if type(self.analysis).rewind is not Analysis.rewind and extension_of(self.store.path) in HDF5:
            with open_file(self.store.path, verify=False) as file:
                self.analysis.rewind(file)
