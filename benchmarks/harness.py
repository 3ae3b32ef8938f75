"""Timing, the hardware's limits, and the rows that the suites yield."""

import functools
import importlib.util
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import openmm
from structures import Structures

import openmmdensity as od

_WARM_UP_SECONDS = 0.05
_TIMED_SECONDS = 0.25
_FEWEST_CALLS = 3
_FP32_LANES_PER_PROCESSOR = 128


@dataclass
class Row:
    """One job. Times are in seconds."""

    name: str
    ours: float
    target: float | None = None
    #: The least time that the hardware allows.
    floor: float | None = None
    peers: dict[str, float] = field(default_factory=dict)
    #: If the times are extra time for each step, that of a step without the job.
    step: float | None = None
    #: The curve of the plot that this is a point of, and its number of particles.
    curve: tuple[str, int] | None = None
    note: str = ""


def measure(call: Callable[[], object]) -> float:
    """The median wall time of a call that waits for its result, after a warm-up."""

    def repeat(seconds: float, fewest: int) -> list[float]:
        times: list[float] = []
        end = time.perf_counter() + seconds
        while len(times) < fewest or time.perf_counter() < end:
            start = time.perf_counter()
            call()
            times.append(time.perf_counter() - start)
        return times

    call()
    repeat(_WARM_UP_SECONDS, 0)
    return statistics.median(repeat(_TIMED_SECONDS, _FEWEST_CALLS))


def require_close(what: str, ours: Any, theirs: Any, tolerance: float) -> None:
    """Stops the run unless two answers agree."""
    error = np.max(np.abs(np.asarray(ours, np.float64) - theirs))
    if not error <= tolerance:
        raise AssertionError(f"{what} differs from ours by {error:g}, more than {tolerance:g}")


class Bench:
    """The platform under test, and the inputs."""

    def __init__(self, platform: str | None, structures: Structures, with_peers: bool) -> None:
        self.platform = od.Analyzer(platform).platform
        self.on_gpu = self.platform in ("CUDA", "OpenCL")
        #: Whether results can stay on the device.
        self.on_cuda = self.platform == "CUDA"
        self.properties = {"Precision": "mixed"} if self.on_gpu else {}
        self.analyzer = od.Analyzer(self.platform, self.properties)
        self.structures = structures
        self._with_peers = with_peers

    def has_peer(self, *modules: str) -> bool:
        """Whether a peer that needs these packages should run."""
        return self._with_peers and all(importlib.util.find_spec(module) for module in modules)

    def gpu_target(self, seconds: float) -> float | None:
        """A target that holds on a GPU alone."""
        return seconds if self.on_cuda else None

    def context(self, system: openmm.System, integrator: openmm.Integrator | None = None) -> openmm.Context:
        """A Context on the platform."""
        platform = openmm.Platform.getPlatformByName(self.platform)
        return openmm.Context(system, integrator or openmm.VerletIntegrator(0.001), platform, self.properties)

    def observe(self, force: openmm.Force, positions: Any, box: Any = None) -> openmm.Context:
        """A Context of free particles with one Force."""
        system = openmm.System()
        for _ in range(len(positions)):
            system.addParticle(1)
        if box is not None:
            system.setDefaultPeriodicBoxVectors(*box)
        system.addForce(force)
        context = self.context(system)
        context.setPositions(positions)
        return context

    @functools.cached_property
    def _rates(self) -> tuple[float | None, float | None]:
        """FP32 instructions a second, and the bytes a second that a large copy reads and writes."""
        if not self.on_gpu:
            source, copy = np.ones(1 << 28, np.uint8), np.ones(1 << 28, np.uint8)
            return None, 2 * source.nbytes / measure(lambda: np.copyto(copy, source))
        if not (self.on_cuda and importlib.util.find_spec("cupy")):
            return None, None
        import cupy

        device = cupy.cuda.Device()
        lanes = device.attributes["MultiProcessorCount"] * _FP32_LANES_PER_PROCESSOR
        source, copy = cupy.ones(1 << 30, np.uint8), cupy.ones(1 << 30, np.uint8)
        seconds = measure(lambda: (cupy.copyto(copy, source), device.synchronize()))
        return lanes * device.attributes["ClockRate"] * 1e3, 2 * source.nbytes / seconds

    def floor(self, *, instructions: float = 0, traffic: float = 0) -> float | None:
        """The time for this many FP32 instructions or bytes of memory traffic, whichever is longer, if it is known."""
        amounts = zip((instructions, traffic), self._rates, strict=True)
        return max((amount / rate for amount, rate in amounts if amount and rate), default=None)

    def describe(self) -> str:
        """The hardware and its limits."""
        instructions, traffic = self._rates
        device = self.analyzer.properties.get("DeviceName") or f"{self.analyzer.properties.get('Threads', 1)} threads"
        parts = [f"{self.platform} platform of OpenMM {openmm.__version__}", device]
        parts += [f"{instructions / 1e12:.1f}e12 FP32 instructions/s"] if instructions else []
        parts += [f"copies at {traffic / 1e9:,.0f} GB/s"] if traffic else []
        return "; ".join(parts)
