"""Analyzer.density with ``systems``: each system gets the values that it has alone."""

import numpy as np
import openmm
import pytest

import openmmdensity as od

SIZES = [0, 1, 33, 0, 2, 300, 70, 0]
STARTS = np.cumsum([0, *SIZES])
MEASURES = {
    "product": od.Measure.distanceProduct(),
    "weighted": od.Measure.coordination(0.3, cutoff=0.7),
    "area": od.Measure.surfaceArea(points=64),
    "gaussian": od.Measure.gaussian(),
    "custom": od.Measure.custom("exp(-r)"),
}


@pytest.mark.parametrize(
    "name", [name if k < 3 else pytest.param(name, marks=pytest.mark.full_on_opencl) for k, name in enumerate(MEASURES)]
)
@pytest.mark.parametrize("selects", [False, pytest.param(True, marks=pytest.mark.full_on_opencl)])
def test_each_system_has_its_own_values(target, name, selects):
    rng, count = np.random.default_rng(3), STARTS[-1]
    x, boxes = rng.uniform(-1, 3, (count, 3)), 2.5 * np.eye(3) + rng.uniform(-0.3, 0.3, (len(SIZES), 3, 3))
    flags = rng.random((len(SIZES), 3)) < 0.7
    per_atom = {"radii": rng.uniform(0.1, 0.2, count)} | ({"groups": rng.integers(0, 9, count)} if selects else {})
    if name == "weighted":
        per_atom["weights"] = rng.integers(0, 4, count)
    particles, sources = (rng.permutation(count)[:300] if selects else np.arange(count) for _ in range(2))
    values = target.analyzer.density(
        x, MEASURES[name], systems=STARTS, box=boxes, periodic=flags, particles=particles, sources=sources, **per_atom
    )

    expected = np.full(len(particles), np.nan)
    for first, end, box, periodic in zip(STARTS, STARTS[1:], boxes, flags, strict=False):
        rows, columns = ((first <= atoms) & (atoms < end) for atoms in (particles, sources))
        own = {key: array[first:end] for key, array in per_atom.items()}
        own |= {"particles": particles[rows] - first, "sources": sources[columns] - first}
        expected[rows] = od.Analyzer("Reference").density(
            x[first:end], MEASURES[name], box=box, periodic=periodic, **own
        )
    bound = {"product": target.product_bound * max(SIZES), "area": 0}.get(name, target.relative_bound * expected.max())
    np.testing.assert_allclose(values, expected, rtol=0, atol=bound)


def test_many_systems_give_the_same_bits_on_any_number_of_threads():
    x = np.random.default_rng(4).uniform(0, 2, (200 * 40, 3))
    one, two = (od.Analyzer("CPU", {"Threads": n}).density(x, systems=np.arange(201) * 40) for n in (1, 2))
    np.testing.assert_array_equal(one, two)
    np.testing.assert_array_equal(one, od.Analyzer("CPU").density(x.reshape(200, 40, 3)).ravel())


def test_bad_batches_are_named(target):
    x = np.random.default_rng(5).random((6, 3))
    with pytest.raises(openmm.OpenMMException, match="points cannot be combined with systems"):
        target.analyzer.density(x, systems=[0, 2, 6], points=x)
    x[4, 1] = np.nan
    with pytest.raises(openmm.OpenMMException, match="particle 4"):
        target.analyzer.density(x, systems=[0, 2, 6])
