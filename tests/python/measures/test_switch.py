"""Measure.switch against PLUMED itself, and the table of measures."""

import inspect
import pickle
import shutil
import subprocess

import numpy as np
import openmm
import pytest

import openmmdensity as od
from openmmdensity.core.measure import MEASURE_TYPES

BOX = np.array([[2.1, 0, 0], [1.0, 1.9, 0], [-0.9, 0.9, 1.7]])
COUNT = 90
SHAPES = [
    "RATIONAL R_0=0.3 NN=8 D_MAX=0.7",
    "EXP R_0=0.2 D_0=0.15 D_MAX=0.7",
    "GAUSSIAN R_0=0.2 D_0=0.15 D_MAX=0.7",
    "SMAP R_0=0.3 A=3 B=5 D_0=0.05 D_MAX=0.7",
    "CUBIC D_0=0.2 D_MAX=0.7",
    "TANH R_0=0.3 D_0=0.1 D_MAX=0.7",
    "COSINUS R_0=0.4 D_0=0.2",
]
VARIANTS = [
    "RATIONAL R_0=0.3",
    "RATIONAL R_0=0.25 NN=3 MM=7 D_0=0.1 D_MAX=0.8 NOSTRETCH",
    "RATIONAL R_0=0.9 MM=0 D_MAX=0.7 STRETCH",
    "EXP R_0=0.2",
    "EXP R_0=2*1.5 D_MAX=0.7",
    "GAUSSIAN R_0=0.3 D_MAX=0.5 NOSTRETCH",
    "SMAP R_0=0.3 A=6 B=2",
    "TANH R_0=0.3",
    "COSINUS R_0=0.6 D_0=0.1 D_MAX=0.5",
    "COSINUS R_0=0.3 D_0=0.1 D_MAX=0.7",
]


@pytest.fixture(scope="module")
def plumed(tmp_path_factory):
    """Positions that every precision holds exactly, and PLUMED's sum and its gradient for each text."""
    if shutil.which("plumed") is None:
        pytest.skip("plumed is not on the PATH; conda-forge has it")
    folder = tmp_path_factory.mktemp("plumed")
    x = (np.random.default_rng(5).uniform(0, 1, (COUNT, 3)) @ BOX).astype(np.float32).astype(np.float64)
    header = f"{COUNT}\n{' '.join(map(str, BOX.flat))}"
    np.savetxt(folder / "x.xyz", x, "X %.17g %.17g %.17g", header=header, comments="")
    texts = SHAPES + VARIANTS
    actions = [
        f"c{k}: COORDINATION GROUPA=1-{COUNT} SWITCH={{{text}}}\nDUMPDERIVATIVES ARG=c{k} FILE=d{k} FMT=%.14f\n"
        for k, text in enumerate(texts)
    ]
    (folder / "plumed.dat").write_text("".join(actions) + "PRINT ARG=* FILE=sums FMT=%.14f\n")
    subprocess.run(["plumed", "--no-mpi", "driver", "--ixyz", "x.xyz"], cwd=folder, check=True, capture_output=True)
    sums = np.loadtxt(folder / "sums")[1:]
    gradients = [np.loadtxt(folder / f"d{k}")[: 3 * COUNT, 2].reshape(-1, 3) for k in range(len(texts))]
    return x, dict(zip(texts, zip(sums, gradients, strict=True), strict=True))


def check_bias(make_context, plumed, text, bound):
    x, results = plumed
    total, gradient = results[text]
    system = openmm.System()
    system.setDefaultPeriodicBoxVectors(*BOX)
    for _ in x:
        system.addParticle(1)
    force = od.DensityForce(od.Measure.switch(text), periodic=True)
    force.setEnergyFunction("rho/2")  # PLUMED counts each pair once.
    system.addForce(force)
    context = make_context(system)
    context.setPositions(x)
    state = context.getState(energy=True, forces=True)
    assert total > 3
    assert force.getValues(context).sum() / 2 == pytest.approx(total, rel=bound)
    assert state.getPotentialEnergy()._value == pytest.approx(total, rel=bound)
    forces = state.getForces(asNumpy=True)._value
    np.testing.assert_allclose(forces, -gradient, rtol=0, atol=4 * bound * np.abs(gradient).max())


@pytest.mark.parametrize(("name", "bound"), [("Reference", 1e-9), ("CPU", 5e-5)])
@pytest.mark.parametrize("text", SHAPES + VARIANTS)
def test_values_and_forces_equal_plumeds(plumed, text, name, bound):
    platform = openmm.Platform.getPlatformByName(name)
    check_bias(lambda system: openmm.Context(system, openmm.VerletIntegrator(0.001), platform), plumed, text, bound)


@pytest.mark.full
@pytest.mark.parametrize("text", SHAPES + VARIANTS)
def test_every_platform_agrees_with_plumed(plumed, text, target):
    check_bias(target.context, plumed, text, 1e-9 if target.is_double else 5e-5)


def test_a_switch_survives_pickle_and_xml():
    measure = od.Measure.switch(SHAPES[3])
    assert repr(measure) == f"Measure.switch(text='{SHAPES[3]}')"
    assert measure.getRange() == 0.7
    assert pickle.loads(pickle.dumps(measure)) == measure
    assert pickle.loads(pickle.dumps(od.DensityForce(measure))).getMeasure() == measure


@pytest.mark.parametrize(
    ("text", "message"), [(0.3, "text must be a string, got 0.3"), ("EXP R0=1", "'EXP R0=1'.*R_0")]
)
def test_a_bad_text_is_named(text, message):
    with pytest.raises(openmm.OpenMMException, match=message):
        od.Measure.switch(text)


@pytest.mark.parametrize("name", MEASURE_TYPES)
def test_each_static_method_has_the_parameters_of_its_measures_file(name):
    signature = inspect.signature(getattr(od.Measure, name)).parameters.values()
    stated = []
    for key, kind, _, default, is_optional in MEASURE_TYPES[name].parameters:
        is_required = default is None and not is_optional
        stated.append((key, False if kind == "flag" else inspect.Parameter.empty if is_required else default))
    assert [(parameter.name, parameter.default) for parameter in signature] == stated
