"""The compiled part of the package. Importing it checks that it fits this OpenMM, and registers the kernels."""

import importlib.util
import json
import re
import warnings
from pathlib import Path

import openmm
import openmm.version

__all__ = ["loadFailures", "swig"]

#: For each platform that this machine has but the package cannot use, the reason.
loadFailures: dict[str, str] = {}

_SUPPORTED_OPENMM = ("8.4", "8.5", "8.6")
_REBUILD = (
    "in its source folder, run `pip install scikit-build-core 'swig=={swig}.*' 'apache-tvm-ffi<0.1.17' "
    "'pythran<0.20' nvidia-cuda-runtime nvidia-cuda-crt`, then "
    "`pip install --force-reinstall --no-deps --no-build-isolation .`"
)
# Without its driver, a GPU platform is not expected to load.
_DRIVERS = {"CUDA": "libcuda.so.1", "OpenCL": "libOpenCL.so.1"}
_AMD_GPU = Path("/dev/kfd")


def _find_libraries() -> Path:
    """Their folder, which in an editable install is not this file's."""
    spec = importlib.util.find_spec(".swig", __name__)
    if spec is None or spec.origin is None:
        raise ImportError(f"openmm-density in {Path(__file__).parents[1]} is not built. Install it with pip.")
    return Path(spec.origin).parent


def _describe_rebuild() -> str:
    with open(openmm.openmm.__file__, encoding="utf-8") as wrapper:
        version = re.search(r"Version (\d+\.\d+)", wrapper.read(200))
    return _REBUILD.format(swig=version[1] if version else "4")


def _get_minor(version: str) -> str:
    return ".".join(version.split(".")[:2])


def _require_same_openmm(built_for: str) -> None:
    """OpenMM's binary interface changes with its minor version."""
    installed = openmm.version.short_version
    if _get_minor(installed) == _get_minor(built_for):
        return
    # The star admits a release such as 8.4.0.post2.
    message = (
        f"openmm-density was built for OpenMM {built_for}, but {installed} is installed. Run `pip install "
        f"openmm=={built_for}.\\*` or `conda install openmm={_get_minor(built_for)}`. "
    )
    if _get_minor(installed) not in _SUPPORTED_OPENMM:
        raise ImportError(message + f"It can be built only for OpenMM {', '.join(_SUPPORTED_OPENMM)}.")
    raise ImportError(
        message + f"Or keep this OpenMM, and install the wheel for {_get_minor(installed)} or rebuild the package: "
        f"{_describe_rebuild()}"
    )


def _require_same_swig_runtime(built_with: str) -> None:
    try:
        swig.DensityForce.downcast(openmm.CMMotionRemover())
    except TypeError:
        raise ImportError(
            f"openmm-density was wrapped with SWIG {built_with}, whose runtime is not OpenMM's, so the two cannot "
            f"share objects. Rebuild it: {_describe_rebuild()}"
        ) from None


def _register_kernels(folder: Path) -> None:
    for index in range(openmm.Platform.getNumPlatforms()):
        name = openmm.Platform.getPlatform(index).getName()
        library = folder / f"libOpenMMDensity{name}.so"
        if library.exists():
            try:
                openmm.Platform.loadPluginLibrary(str(library))
            except openmm.OpenMMException as error:
                loadFailures[name] = str(error)
        elif name != "HIP":
            loadFailures[name] = f"this build has no kernels for it ({library} is missing)"
        elif _AMD_GPU.exists():
            loadFailures[name] = "there are no kernels for it; use the OpenCL platform on AMD GPUs"


def _note_platforms_that_openmm_lost() -> None:
    for failure in openmm.Platform.getPluginLoadFailures():
        match = re.search(r"/libOpenMM(CUDA|OpenCL|CPU)\.so: (.*)", failure)
        if match and not match[2].startswith(f"{_DRIVERS.get(match[1])}: cannot open"):
            loadFailures[match[1]] = f"OpenMM could not load it. {failure}"


_folder = _find_libraries()
_built_with = json.loads((_folder / "built-with.json").read_text())
_require_same_openmm(_built_with["OpenMM"])
try:
    from . import swig
except ImportError as error:
    raise ImportError(
        f"openmm-density's libraries do not load beside this build of OpenMM: {error}. "
        f"Rebuild it: {_describe_rebuild()}"
    ) from error
_require_same_swig_runtime(_built_with["SWIG"])
_register_kernels(_folder)
_note_platforms_that_openmm_lost()

# A Context with no platform named passes over these in silence, and runs on a slower one.
for _name, _reason in loadFailures.items():
    warnings.warn(f"openmm-density cannot use the {_name} platform: {_reason}", stacklevel=2)
