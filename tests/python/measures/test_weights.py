"""Weights on arrays, in a Force, in files and on the command line, against NumPy."""

import copy

import numpy as np
import openmm
import pytest
from hypothesis import given, settings, strategies as st
from MDAnalysisTests.datafiles import PDB_small
from openmm import app, unit
from scipy.spatial.distance import cdist
from trajectorysamples import ADK, fail, open_universe, read_positions, run

import openmmdensity as od

COULOMB = od.Measure.custom("1/r")
FIRST = ["--select", "resid 1:5", "--stop", 3, "--platform", "CPU"]


def inverse_distances(x):
    return 1 / (cdist(x, x) + np.diag(np.full(len(x), np.inf)))


def test_the_potential_of_charges(target):
    rng = np.random.default_rng(1)
    x, q, points = rng.uniform(0, 2, (2, 70, 3)), rng.normal(size=70), rng.uniform(3, 4, (5, 3))
    sizes = inverse_distances(x[0]) @ np.abs(q)
    close = {"rtol": 0, "atol": target.relative_bound * sizes.max()}
    values = target.analyzer.density(x, COULOMB, weights=q * unit.elementary_charge)
    np.testing.assert_allclose(values, [inverse_distances(frame) @ q for frame in x], **close)
    values = target.analyzer.density(x[0], COULOMB, weights=q, sources=range(30), points=points)
    np.testing.assert_allclose(values, 1 / cdist(points, x[0, :30]) @ q[:30], **close)


@pytest.mark.parametrize("scale", [1, 1e6])
@pytest.mark.parametrize(("every", "heavy"), [(3000, 1e7), (150, 1e7), (64, 2e7), (7, 1e7), (2, 3e5), (1, 1)])
def test_a_product_keeps_its_bound_beside_heavy_weights(target, every, heavy, scale):
    x = np.random.default_rng(0).random((3000, 3)) * 20 * scale
    x[1] = x[0] + 0.1 * scale
    weights = np.where(np.arange(3000) % every == 0, heavy, 1)
    expected = np.log(cdist(x[:60], x) + np.eye(60, 3000)) @ weights
    values = target.analyzer.density(x, weights=weights, particles=range(60), sources=range(3000))
    np.testing.assert_allclose(values, expected, rtol=0, atol=(4e-12 if target.is_double else 2e-6) * weights.sum())


@settings(max_examples=25, deadline=None, derandomize=True)
@given(seed=st.integers(0, 2**32), count=st.integers(1, 80), power=st.integers(-200, 200))
def test_a_weight_of_two_is_two_sources(seed, count, power):
    rng = np.random.default_rng(seed)
    x, copies, points = rng.uniform(0, 1, (count, 3)), rng.integers(0, 3, count), rng.uniform(0, 1, (9, 3))
    for measure in (od.Measure.distanceSum(), od.Measure.switch("TANH R_0=0.3 D_MAX=0.9")):
        expected = od.Analyzer("Reference").density(np.repeat(x, copies, axis=0), measure, points=points)
        values = od.Analyzer("CPU").density(x, measure, weights=copies * 10.0**power, points=points) / 10.0**power
        np.testing.assert_allclose(values, expected, rtol=0, atol=5e-5 * expected.max())


def test_a_force_keeps_updates_reports_and_validates_its_weights(tmp_path):
    x = np.random.default_rng(2).uniform(0, 2, (20, 3))
    system, topology = openmm.System(), app.Topology()
    residue = topology.addResidue("A", topology.addChain())
    for atom in range(len(x)):
        system.addParticle(1 + atom)
        topology.addAtom("C", app.element.carbon, residue)
    force = od.DensityForce()
    assert force.getWeights() is None
    force.setWeights([system.getParticleMass(atom) for atom in range(len(x))])
    masses = np.arange(1.0, 21)
    np.testing.assert_array_equal(copy.deepcopy(force).getWeights(), masses)
    system.addForce(force)
    simulation = app.Simulation(topology, system, openmm.VerletIntegrator(0.001), openmm.Platform.getPlatform("CPU"))
    simulation.context.setPositions(x)
    logarithms = np.log(cdist(x, x) + np.eye(len(x)))
    with od.DensityReporter(tmp_path / "out.h5", 1, force) as reporter:
        simulation.reporters.append(reporter)
        simulation.step(1)
    with od.load(tmp_path / "out.h5") as file:
        np.testing.assert_array_equal(file.weights, masses)
        np.testing.assert_allclose(file[0], logarithms @ masses, atol=2e-6 * masses.sum())
        assert "geometricMeanDistanceNm" not in file.summary()
    force.setWeights(-masses)
    force.updateParametersInContext(simulation.context)
    np.testing.assert_allclose(force.getValues(simulation.context), logarithms @ -masses, atol=2e-6 * masses.sum())


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, 2], "weights must have one value for each of the 3 particles, got 2"),
        ([1, np.inf, 2], "weights must be finite, got inf for particle 1"),
        ([[1, 2, 3]], r"weights .*\(1, 3\)"),
        (["a", "b", "c"], "weights must hold real numbers"),
    ],
)
def test_bad_weights_are_named(weights, message):
    with pytest.raises(openmm.OpenMMException, match=message):
        od.Analyzer("Reference").density(np.eye(3), weights=weights)


def test_the_command_takes_charges_masses_and_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    universe = open_universe(*ADK)
    atoms, frames = universe.select_atoms("resid 1:5"), read_positions(ADK, "resid 1:5")[:3]
    np.savetxt("charges.txt", universe.atoms.charges)
    for name, weights in (("charge", atoms.charges), ("mass", atoms.masses), ("charges.txt", atoms.charges)):
        run("density", *ADK, *FIRST, "--measure=custom", "--expression=1/r", "--weights", name, "-o", f"{name}.h5")
        with od.load(f"{name}.h5") as file:
            np.testing.assert_allclose(file.values[:], [inverse_distances(x) @ weights for x in frames], atol=1e-3)
    analysis = od.DensityAnalysis(atoms, COULOMB, weights="charge", analyzer=od.Analyzer("CPU")).run(stop=3)
    np.testing.assert_allclose(analysis.results.atomValues[2], inverse_distances(frames[2]) @ atoms.charges, atol=1e-3)

    text = "EXP R_0=0.2 D_MAX=5 NOSTRETCH"
    run("density", *ADK, *FIRST, "--measure=switch", "--text", text, "--weights=mass", "-o", "switch.npy")
    expected = np.exp(-cdist(frames[0], frames[0]) / 0.2) @ atoms.masses - atoms.masses
    np.testing.assert_allclose(np.load("switch.npy")[0], expected, rtol=5e-5)

    np.savetxt("short.txt", [1, 2])
    assert "3341 atoms, got 2" in fail("density", *ADK, "--weights=short.txt", "-o", "bad.h5")
    assert "no file 'spin'" in fail("density", *ADK, "--weights=spin", "-o", "bad.h5")
    assert "no charge" in fail("density", PDB_small, "--weights=charge", "-o", "bad.h5")
    assert "gaussian is not one" in fail(
        "density", *ADK, *FIRST, "--measure=gaussian", "--weights=mass", "-o", "bad.h5"
    )
