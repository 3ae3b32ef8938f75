"""Electrostatics on a live Context, and its reporter."""

import numpy as np
import openmm
import pytest
from openmm import app, unit

import openmmdensity as od

CHARGES = np.array([0.5, -0.5, 0.4, -0.4, 1, -1])


def start(target):
    """Three moving dimers, two of which lie outside the box."""
    system, bonds, topology = openmm.System(), openmm.HarmonicBondForce(), app.Topology()
    system.setDefaultPeriodicBoxVectors(*np.diag([2.0, 2.1, 2.2]))
    bonds.setUsesPeriodicBoundaryConditions(True)
    chain = topology.addChain()
    for first in (0, 2, 4):
        residue = topology.addResidue("CO", chain)
        for name in "CO":
            topology.addAtom(name, app.Element.getBySymbol(name), residue)
            system.addParticle(12)
        bonds.addBond(first, first + 1, 0.15, 1e4)
    system.addForce(bonds)
    platform = openmm.Platform.getPlatformByName(target.name)
    simulation = app.Simulation(topology, system, openmm.VerletIntegrator(0.002), platform, target.properties)
    positions = np.array([[0, 0, 0], [0.15, 0, 0], [0, 0.3, 0], [0, 0.3, 0.15], [1.9, 0, 0.4], [1.9, 0.15, 0.4]]) - 0.3
    simulation.context.setPositions(positions)
    simulation.context.setVelocitiesToTemperature(300, 1)
    return simulation


def read_state(context):
    state = context.getState(positions=True)
    return state.getPositions(asNumpy=True).value_in_unit(unit.nanometer), state.getPeriodicBoxVectors(asNumpy=True)


def make_solver(analyzer=None, **options):
    model = od.Dielectric(np.full(6, 0.17), range(4), "molecular", analyzer=analyzer)
    return od.Electrostatics(model, CHARGES, salt=0.1, padding=0.4, **options)


@pytest.mark.full_on_opencl
def test_reporters_write_what_arrays_give(target, tmp_path):
    simulation, solver, explicit = start(target), make_solver(target.analyzer), od.Electrostatics(None, CHARGES)
    groups = np.arange(6) // 2
    simulation.reporters += [
        od.ElectrostaticsReporter(tmp_path / "energy.h5", 5, solver),
        od.ElectrostaticsReporter(tmp_path / "bond.h5", 5, solver, bonds=[[2, 3]]),
        od.ElectrostaticsReporter(tmp_path / "explicit.h5", 5, explicit, atoms=[0, 5], groups=groups),
    ]
    assert all(reporter.describeNextReport(simulation)["include"] == [] for reporter in simulation.reporters)
    frames = []
    for _ in range(3):
        simulation.step(5)
        positions, box = read_state(simulation.context)
        frames.append(positions)
    assert solver.energy(simulation.context) == pytest.approx(solver.energy(positions), rel=1e-4)

    with od.load(tmp_path / "energy.h5") as file:
        assert file.steps.tolist() == [5, 10, 15]
        np.testing.assert_allclose(file.shares, solver.energyShares(frames, groups), rtol=1e-4)
        np.testing.assert_allclose(file.energy, solver.energy(frames), rtol=1e-4)
    with od.load(tmp_path / "bond.h5") as file:
        np.testing.assert_allclose(file.along, solver.fieldAlongBonds(frames, [[2, 3]], groups=groups), atol=1e-2)
        assert file.summary()["site"].tolist() == ["CO2 C > CO2 O"]
    with od.load(tmp_path / "explicit.h5") as file:
        bonded = od.Electrostatics(None, CHARGES, covalentBonds=np.arange(6).reshape(3, 2))
        expected = bonded.field(frames, atoms=[0, 5], box=box)
        np.testing.assert_allclose(file.field, expected, atol=1e-2)


@pytest.mark.full_on_opencl
@pytest.mark.parametrize("bonds", [None, [[0, 1], [2, 3], [4, 5]]])
def test_a_solutes_molecules_are_put_into_one_image(target, bonds):
    context = start(target).context
    context.getIntegrator().step(5)  # Atoms no longer lie exactly between two nodes, where rounding picks the stencil.
    positions, box = read_state(context)
    together = positions - np.repeat([0, 0, 1], 2)[:, None] * box[0]._value
    solver = make_solver(target.analyzer, covalentBonds=bonds)
    context.setPositions(positions + np.repeat([[0, 0, 0], [1, -2, 0], [0, 0, 3]], 2, axis=0) @ box._value)
    assert solver.energy(context) == pytest.approx(solver.energy(together), rel=1e-4)
    np.testing.assert_allclose(solver.field(context, atoms=[2, 4]), solver.field(together, atoms=[2, 4]), atol=1e-2)


def test_a_site_off_the_grid_fails_before_the_first_step(tmp_path):
    simulation = start(type("Cpu", (), {"name": "CPU", "properties": {}}))
    simulation.reporters.append(od.ElectrostaticsReporter(tmp_path / "field.h5", 5, make_solver(), points=[[3, 0, 0]]))
    with pytest.raises(openmm.OpenMMException, match=r"point 0 at step 0, at .* is off the grid"):
        simulation.step(5)
    assert simulation.currentStep == 0
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"atoms": [0], "points": [[0, 0, 0]]}, "at most one of points, atoms and bonds"),
        ({"atoms": []}, "at least one site"),
        ({"groups": range(6)}, "groups and sources are only for sites"),
        ({"atoms": [0], "perAtom": True}, "perAtom only for the energy"),
    ],
)
def test_arguments_that_do_not_go_together(tmp_path, options, message):
    with pytest.raises(od.InputError, match=message):
        od.ElectrostaticsReporter(tmp_path / "a.h5", 5, make_solver(), **options)
