"""The compiled part of the package. Importing it checks that it fits this OpenMM, and registers the kernels."""

import warnings
from pathlib import Path

import openmm
import openmm.version

_REBUILD = "pip install --force-reinstall --no-deps --no-build-isolation --no-binary openmm-density openmm-density"

try:
    from . import swig
except ImportError as error:
    raise ImportError(
        f"openmm-density's libraries do not load beside OpenMM {openmm.version.short_version}: {error}. "
        f"Install the OpenMM it was built for, or rebuild it: {_REBUILD}"
    ) from error

__all__ = ["loadFailures", "swig"]

#: For each of OpenMM's platforms that did not get the kernels, the reason.
loadFailures: dict[str, str] = {}


def _require_matching_openmm() -> None:
    if openmm.version.short_version != swig.builtForOpenMM:
        raise ImportError(
            f"openmm-density was built for OpenMM {swig.builtForOpenMM}, but {openmm.version.short_version} is "
            f"installed. Install openmm=={swig.builtForOpenMM}, or rebuild: {_REBUILD}"
        )
    try:
        swig.DensityForce.downcast(openmm.CMMotionRemover())
    except TypeError:
        raise ImportError(
            "openmm-density and OpenMM were wrapped with different SWIG runtimes, so they cannot share objects. "
            f"Install the SWIG version named at the top of {openmm.openmm.__file__}, and rebuild: {_REBUILD}"
        ) from None


def _register_kernels() -> None:
    # A Context with no platform named would silently pass over one that lacks the kernels, hence the warning.
    for index in range(openmm.Platform.getNumPlatforms()):
        name = openmm.Platform.getPlatform(index).getName()
        library = Path(swig.__file__).with_name(f"libOpenMMDensity{name}.so")
        if not library.exists():
            loadFailures[name] = f"this build has no kernels for it ({library.name} is missing)"
        else:
            try:
                openmm.Platform.loadPluginLibrary(str(library))
            except openmm.OpenMMException as error:
                loadFailures[name] = str(error)
        if name in loadFailures:
            warnings.warn(f"openmm-density cannot use the {name} platform: {loadFailures[name]}", stacklevel=2)


_require_matching_openmm()
_register_kernels()
