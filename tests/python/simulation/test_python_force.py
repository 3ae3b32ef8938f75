"""Lists inside an openmm.PythonForce, which OpenMM may run on another thread, against a CustomNonbondedForce."""

import copy
import pickle
import threading

import numpy as np
import openmm
import pytest
from coresamples import liquid, make_system, on_each_platform, on_targets, start

import openmmdensity as od

POSITIONS, BOX = liquid(500)
CUTOFF = 0.4
needs_python_force = pytest.mark.skipif(not hasattr(openmm, "PythonForce"), reason="OpenMM has it from 8.5 on")


def repel(neighbors):
    overlaps = CUTOFF - neighbors.distances
    forces = np.zeros((len(POSITIONS), 3))
    np.add.at(forces, neighbors.indices, (2 * overlaps / neighbors.distances)[:, None] * neighbors.vectors)
    return (overlaps**2).sum() / 2, forces


class Model:
    def __init__(self, analyzer):
        self.analyzer = analyzer

    def __call__(self, state):
        positions, box = state.getPositions(asNumpy=True), state.getPeriodicBoxVectors(asNumpy=True)
        return repel(self.analyzer.neighbors(positions, CUTOFF, box=box, distances=True, vectors=True))


def make_peer():
    peer = openmm.CustomNonbondedForce(f"({CUTOFF}-r)^2")
    peer.setNonbondedMethod(peer.CutoffPeriodic)
    peer.setCutoffDistance(CUTOFF)
    peer.setForceGroup(1)
    for _ in POSITIONS:
        peer.addParticle([])
    return peer


def make_gas():
    gas = openmm.NonbondedForce()
    gas.setNonbondedMethod(gas.PME)
    gas.setCutoffDistance(CUTOFF)
    gas.setForceGroup(2)
    for atom in range(len(POSITIONS)):
        gas.addParticle(0.01 * (-1) ** atom, 0.1, 0.01)
    return gas


def read(context, groups):
    state = context.getState(forces=True, energy=True, groups=groups)
    return np.append(state.getForces(asNumpy=True)._value, state.getPotentialEnergy()._value)


@on_each_platform
def test_a_copy_of_an_analyzer_has_its_arguments_and_stands_alone(target):
    analyzer = od.Analyzer(target.name, target.properties)
    expected = analyzer.neighbors(POSITIONS, CUTOFF, device=target.name == "CUDA").pairs()
    facts = analyzer.platform, analyzer.properties
    copies = [copy.copy(analyzer), copy.deepcopy(analyzer), pickle.loads(pickle.dumps(copy.copy(analyzer)))]
    del analyzer
    assert all((other.platform, other.properties) == facts for other in copies)
    np.testing.assert_array_equal(copies[-1].neighbors(POSITIONS, CUTOFF).pairs(), expected)


@needs_python_force
@on_each_platform
def test_a_model_with_an_analyzer_survives_a_copy_of_its_system(target):
    model = openmm.PythonForce(Model(target.analyzer))
    model.setUsesPeriodicBoundaryConditions(True)
    context = target.context(copy.deepcopy(make_system(len(POSITIONS), model, make_peer(), box=BOX)))
    context.setPositions(POSITIONS)
    context.getIntegrator().step(3)
    np.testing.assert_allclose(read(context, {0}), read(context, {1}), rtol=1e-5, atol=1e-4)


@needs_python_force
@on_each_platform
def test_a_model_queries_its_own_context_beside_pme_and_a_bias(target):
    pairs, bias = od.NeighborListForce(CUTOFF), od.DensityForce(od.Measure.coordination(0.25, cutoff=0.5))
    bias.setEnergyFunction("0.01*rho^2")
    bias.setForceGroup(2)
    contexts = []
    model = openmm.PythonForce(lambda _: repel(pairs.getNeighbors(contexts[0], distances=True, vectors=True)))
    others = [make_gas()] if target.name == "CUDA" else []
    context = start(target, POSITIONS, bias, make_peer(), *others, model, pairs, box=BOX)
    contexts.append(context)
    for _ in range(100 if target.name == "CUDA" else 3):
        np.testing.assert_allclose(read(context, {0, 2}), read(context, {1, 2}), rtol=1e-5, atol=1e-3)
        context.getIntegrator().step(3)
    contexts.clear()


@needs_python_force
@on_targets(("CUDA", "mixed"))
def test_the_mesh_within_a_model_is_right_or_asks_for_pme_on_the_main_stream(target):
    positions, contexts, threads = liquid(150_000)[0], [], set()
    density, expected = od.DensityForce(), target.analyzer.density(positions).mean()

    def model(_):
        threads.add(threading.get_ident())
        return density.getValues(contexts[-1]).mean(), np.zeros_like(positions)

    system = make_system(len(positions), openmm.PythonForce(model), density)
    for disabled in ("false", "true"):
        properties = target.properties | {"DisablePmeStream": disabled}
        platform = openmm.Platform.getPlatformByName("CUDA")
        contexts.append(openmm.Context(system, openmm.VerletIntegrator(0.001), platform, properties))
        contexts[-1].setPositions(positions)
        try:
            outcome = contexts[-1].getState(energy=True).getPotentialEnergy()._value
        except openmm.OpenMMException as error:
            outcome = str(error)
        if disabled == "false" and threads != {threading.get_ident()}:
            assert "DisablePmeStream" in outcome
        else:
            assert outcome == pytest.approx(expected, rel=1e-6)
    contexts.clear()
