import locale
import os
import re
import signal
from pathlib import Path

import openmm
import pytest

import openmmdensity as od

# A shell starts a background job with Ctrl-C ignored, and some tests send it.
signal.signal(signal.SIGINT, signal.default_int_handler)
# The processes that tests start import the same support modules.
SUPPORT = str(Path(__file__).resolve().parent / "support")
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), SUPPORT]))

GPU_PRECISIONS = ("single", "mixed", "double")
TARGETS = [("Reference", None), ("CPU", None)] + [(name, p) for name in ("OpenCL", "CUDA") for p in GPU_PRECISIONS]

# A skip with one of these reasons is a failure if the variable DENSITY_TEST_REQUIRE has its word.
REQUIRABLE = {
    "OpenCL": "OpenMM has no OpenCL",
    "CUDA": "OpenMM has no CUDA|could not import '(torch|cupy|pynvml)",
    # Only a machine with a GPU gets the large array libraries.
    "peers": "not on the PATH|could not import '(?!torch|cupy|pynvml|jax|numba)",
}


def fail_if_required(report):
    if report.skipped and isinstance(report.longrepr, tuple):
        reason = report.longrepr[2]
        for word in os.environ.get("DENSITY_TEST_REQUIRE", "").split():
            if re.search(REQUIRABLE[word], reason):
                report.outcome, report.longrepr = "failed", f"DENSITY_TEST_REQUIRE has {word}, but: {reason}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return fail_if_required((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return fail_if_required((yield))


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the tests that are marked 'full'")


def pytest_configure(config):
    config.addinivalue_line("markers", "full: slow, and so run only with --full")
    config.addinivalue_line("markers", "full_on_opencl: as full, but only where the target is OpenCL")


def is_slow(item):
    is_on_opencl = "OpenCL-" in item.name
    return item.get_closest_marker("full") or (is_on_opencl and item.get_closest_marker("full_on_opencl"))


def pytest_collection_modifyitems(config, items):
    if not config.getoption("full"):
        config.hook.pytest_deselected(items=[item for item in items if is_slow(item)])
        items[:] = [item for item in items if not is_slow(item)]


@pytest.fixture(autouse=True)
def keep_encoding(first_locale=locale.setlocale(locale.LC_CTYPE)):  # noqa: B008
    """A library that resets the locale would make later tests in its process read text as ASCII."""
    locale.setlocale(locale.LC_CTYPE, first_locale)


def as_parameter(name, precision):
    """On a CPU, OpenCL spends minutes compiling the kernels of each precision."""
    marks = [pytest.mark.full] if name == "OpenCL" and precision != "mixed" else []
    return pytest.param((name, precision), id=f"{name}-{precision}" if precision else name, marks=marks)


class Target:
    """A platform and a precision, with the accuracy that the manual promises for them."""

    def __init__(self, name, precision):
        self.name = name
        self.properties = {"Precision": precision} if precision else {}
        self.analyzer = od.Analyzer(name, self.properties)
        self.is_double = name == "Reference" or precision == "double"
        self.product_bound = 1e-12 if self.is_double else 5e-7
        self.relative_bound = 1e-11 if self.is_double else 5e-5

    def context(self, system, integrator=None):
        platform = openmm.Platform.getPlatformByName(self.name)
        return openmm.Context(system, integrator or openmm.VerletIntegrator(0.001), platform, self.properties)


@pytest.fixture(scope="session", params=[as_parameter(*target) for target in TARGETS])
def target(request):
    """Every platform and precision. Those that OpenMM itself cannot open here are skipped."""
    name, precision = request.param
    system = openmm.System()
    system.addParticle(1)
    try:
        platform = openmm.Platform.getPlatformByName(name)
        openmm.Context(system, openmm.VerletIntegrator(0.001), platform, {"Precision": precision} if precision else {})
    except openmm.OpenMMException as error:
        pytest.skip(f"OpenMM has no {name} platform here: {error}")
    return Target(name, precision)
