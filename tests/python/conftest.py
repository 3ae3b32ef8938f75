import signal

import openmm
import pytest

import openmmdensity as od

# A shell starts a background job with Ctrl-C ignored, and some tests send it.
signal.signal(signal.SIGINT, signal.default_int_handler)

GPU_PRECISIONS = ("single", "mixed", "double")
TARGETS = [("Reference", None), ("CPU", None)] + [(name, p) for name in ("OpenCL", "CUDA") for p in GPU_PRECISIONS]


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


@pytest.fixture(scope="session", params=TARGETS, ids=lambda target: "-".join(filter(None, target)))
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
