"""Trying every platform and precision."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator

import openmm

from .._binary import loadFailures
from .analyzer import Analyzer

_OPEN_OPENCL = """
import openmm
system = openmm.System()
system.addParticle(1)
openmm.Context(system, openmm.VerletIntegrator(1), openmm.Platform.getPlatformByName("OpenCL"))
"""


def name_target(platform: str, precision: str | None) -> str:
    """A platform and its precision, if it has a choice of them: "CUDA mixed"."""
    return f"{platform} {precision}" if precision else platform


def find_missing_linker() -> str | None:
    """Why OpenCL is unusable, if its driver needs a linker and finds none.

    PoCL then aborts the process, so another process tries it, with an empty cache of linked kernels.
    """
    if shutil.which("ld"):
        return None
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"POCL_CACHE_DIR": cache}
        trial = subprocess.run([sys.executable, "-c", _OPEN_OPENCL], env=environment, capture_output=True, text=True)
    if trial.returncode == 0 or "link" not in trial.stderr:
        return None
    return "its driver, PoCL, cannot find the linker 'ld'. Install binutils, or put the folder of ld on the PATH"


def try_platforms(
    wanted: Callable[[str, str | None], bool] = lambda *_: True,
) -> Iterator[tuple[str, str | None, Analyzer | str]]:
    """Each wanted platform and precision, fastest first: with an Analyzer, or the reason there is none.

    Those that did not load come last.
    """
    platforms = [openmm.Platform.getPlatform(index) for index in range(openmm.Platform.getNumPlatforms())]
    for platform in sorted(platforms, key=lambda platform: -platform.getSpeed()):
        name = platform.getName()
        offered = ("single", "mixed", "double") if "Precision" in platform.getPropertyNames() else (None,)
        precisions = [precision for precision in offered if wanted(name, precision)]
        if name in loadFailures or not precisions:
            continue
        if name == "OpenCL" and (reason := find_missing_linker()):
            yield name, None, reason
            continue
        for precision in precisions:
            try:
                outcome: Analyzer | str = Analyzer(name, {"Precision": precision} if precision else {})
            except openmm.OpenMMException as error:
                outcome = " ".join(str(error).split())
            yield name, precision, outcome
    for name, reason in loadFailures.items():
        if wanted(name, None):
            yield name, None, reason
