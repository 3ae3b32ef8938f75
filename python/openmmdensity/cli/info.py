"""Show the versions, the usable platforms, and why any other did not load."""

import argparse
import sys
from pathlib import Path

import openmm

from .. import __version__
from ..core.analyzer import Analyzer
from ..core.platforms import name_target, try_platforms

_PACKAGES = ("numpy", "scipy", "h5py", "MDAnalysis", "matplotlib", "distributed")
_GPU_REMEDIES = {
    "CUDA": "it needs an NVIDIA driver, and the extra [cuda12] or [cuda13]",
    "OpenCL": "it needs an OpenCL driver",
}


def configure(parser: argparse.ArgumentParser, name: str) -> None:
    """The command has no arguments."""


def run(args: argparse.Namespace) -> None:
    """Runs the command."""
    import importlib.metadata

    print("Versions")
    _row("openmm-density", f"{__version__} in {Path(__file__).parents[1]}")
    _row("OpenMM", f"{openmm.Platform.getOpenMMVersion()} in {Path(openmm.__file__).parent}")
    _row("Python", sys.version.split()[0])
    for package in _PACKAGES:
        try:
            _row(package, importlib.metadata.version(package))
        except importlib.metadata.PackageNotFoundError:
            _row(package, "not installed")

    print("Platforms")
    seen = set()
    for platform, precision, analyzer in try_platforms():
        seen.add(platform)
        _row(
            name_target(platform, precision), f"not usable: {analyzer}" if isinstance(analyzer, str) else _try(analyzer)
        )
    for platform, remedy in _GPU_REMEDIES.items():
        if platform not in seen:
            _row(platform, f"not usable: OpenMM has not loaded this platform; {remedy}")
    try:
        _row("default", Analyzer().platform)
    except openmm.OpenMMException as error:
        _row("default", f"none: {error}")


def _row(name: str, text: str) -> None:
    print(f"  {name:16}{text}")


def _try(analyzer: Analyzer) -> str:
    """Runs a kernel, since GPU platforms compile theirs only then."""
    try:
        analyzer.density([[0, 0, 0], [1, 0, 0]])
    except openmm.OpenMMException as error:
        return f"not usable: {' '.join(str(error).split())}"
    details = [f"{name} {value}" for name, value in analyzer.properties.items() if name in ("DeviceName", "Threads")]
    return ", ".join(["usable", *details])
