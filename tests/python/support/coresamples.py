"""Seeded inputs and NumPy brute force for the tests of the Forces and the Analyzer."""

import numpy as np
import openmm
import pytest
from scipy.spatial.distance import pdist, squareform


def on_targets(*targets):
    """Runs a test on some of the `target` fixture's platforms and precisions."""
    ids = ["-".join(filter(None, target)) for target in targets]
    return pytest.mark.parametrize("target", targets, ids=ids, indirect=True)


on_reference = on_targets(("Reference", None))
on_each_platform = on_targets(("Reference", None), ("CPU", None), ("OpenCL", "mixed"), ("CUDA", "mixed"))


def liquid(size, seed=0, dimensions=3):
    """Positions as dense as a liquid's, none much closer than a bond, and their cubic box."""
    random = np.random.default_rng(seed)
    side = int(np.ceil(size ** (1 / dimensions)))
    sites = random.choice(side**dimensions, size, replace=False)
    cells = np.column_stack(np.unravel_index(sites, (side,) * dimensions))
    return 0.22 * (cells + random.uniform(-0.25, 0.25, cells.shape)), 0.22 * side * np.eye(dimensions)


def make_system(size, *forces, box=None):
    system = openmm.System()
    for _ in range(size):
        system.addParticle(16)
    for force in forces:
        system.addForce(force)
    if box is not None:
        system.setDefaultPeriodicBoxVectors(*box)
    return system


def start(target, positions, *forces, box=None, integrator=None):
    """A Context with these Forces, at these positions."""
    context = target.context(make_system(len(positions), *forces, box=box), integrator)
    context.setPositions(positions)
    context.setVelocities(np.random.default_rng(1).uniform(-0.6, 0.6, np.shape(positions)))
    return context


def get_positions(context):
    return context.getState(positions=True).getPositions(asNumpy=True).value_in_unit(openmm.unit.nanometer)


def log_products(positions):
    return squareform(np.log(pdist(positions))).sum(axis=1)


def assert_log_products(values, positions, target):
    np.testing.assert_allclose(values, log_products(positions), rtol=0, atol=target.product_bound * len(positions))


def close_pairs(positions, cutoff):
    """Every (i, j) within the cutoff, without periodicity."""
    return np.argwhere(squareform(pdist(positions) < cutoff))
