import signal

import openmm
import pytest

import openmmdensity as od

# A shell starts a background job with Ctrl-C ignored, and some tests send it.
signal.signal(signal.SIGINT, signal.default_int_handler)

GPU_PRECISIONS = ("single", "mixed", "double")
TARGETS = [("Reference", None), ("CPU", None)] + [(name, p) for name in ("OpenCL", "CUDA") for p in GPU_PRECISIONS]


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the tests that are marked 'full'")


def pytest_configure(config):
    config.addinivalue_line("markers", "full: slow, and so run only with --full")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("full"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("full")])
        items[:] = [item for item in items if not item.get_closest_marker("full")]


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
