"""The molecular surface, in maps and at points."""

import numpy as np
import openmm
import pytest
from electrosamples import peptide
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist

import openmmdensity as od


def sampled_depth(positions, radii, probe, points):
    """The distance from a dense sample of places for the probe's centre, less its radius. It errs to the inside."""
    count = 6000
    height, turn = 1 - (2 * np.arange(count) + 1) / count, np.arange(count) * np.pi * (3 - np.sqrt(5))
    sphere = np.column_stack([np.sqrt(1 - height**2) * np.cos(turn), np.sqrt(1 - height**2) * np.sin(turn), height])
    positions, grown = positions[radii > 0], radii[radii > 0] + probe
    centres = (positions[:, None] + grown[:, None, None] * sphere).reshape(-1, 3)
    centres = centres[(cdist(centres, positions) > grown - 1e-9).all(1)]
    is_free = (cdist(points, positions) >= grown).all(1)
    return np.where(is_free, -1, cKDTree(centres).query(points)[0] - probe)


@pytest.mark.parametrize("probe", [0.14, *(pytest.param(probe, marks=pytest.mark.full) for probe in (0, 0.3))])
@pytest.mark.full_on_opencl
def test_a_peptide_against_a_sampled_probe(target, probe):
    positions, _, radii, _ = peptide(2)
    radii[5] = 0
    model = od.Dielectric(radii, surface="molecular", probe=probe, inside=2, analyzer=target.analyzer)
    grid = od.Grid(
        positions.min(0) - 0.2, [0.045, 0.05, 0.06], np.ceil((np.ptp(positions, axis=0) + 0.4) / 0.05).astype(int)
    )
    points = grid.points().reshape(-1, 3)
    values, depth = model.onGrid(positions, grid).values.ravel(), sampled_depth(positions, radii, probe, points)
    assert (values[depth < 0] == 80).all()
    assert (values[depth > 0.025] == 2).all()
    assert (values == 2).sum() == pytest.approx((depth > 0).sum(), rel=0.04)
    np.testing.assert_array_equal(model.at([positions], points[::37]), [values[::37]])


def test_the_neck_between_two_atoms(target):
    """The probe's centre rolls on a circle, and the neck is narrower than that by the probe's radius."""
    axis, across = np.array([2, -1, 2]) / 3, np.array([[1, 2, 0] / np.sqrt(5), [1, 0, -1] / np.sqrt(2)])
    neck = np.sqrt(0.34**2 - 0.22**2) - 0.14
    points = np.vstack([across * (neck - 1e-4), across * (neck + 1e-4)])
    for copies in (1, 3):  # Coincident atoms, and one that is wholly within another, change nothing.
        radii, positions = [0.2, 0.2] * copies + [0.05], np.outer([0.22, -0.22] * copies + [0.25], axis)
        model = od.Dielectric(radii, surface="molecular", analyzer=target.analyzer)
        assert model.at(positions, points).tolist() == [4, 4, 80, 80]


@pytest.mark.parametrize(("half_edge", "expected"), [(0.195, 4), (0.198, 80)])
def test_a_cavity_is_solvent_if_the_probe_fits(target, half_edge, expected):
    corners = half_edge * (2 * np.indices((2, 2, 2)).reshape(3, -1).T - 1)
    caged = np.vstack([corners, 0.36 * np.eye(3), -0.36 * np.eye(3)])
    model = od.Dielectric(np.full(14, 0.2), surface="molecular", analyzer=target.analyzer)
    assert model.at(caged, [[0.05, 0.02, 0]]).tolist() == [expected]


@pytest.mark.full_on_opencl
def test_a_dense_clump_is_one_ball(target):
    positions = np.random.default_rng(0).normal(0, 0.002, (300, 3))
    model = od.Dielectric(np.full(300, 0.2), surface="molecular", analyzer=target.analyzer)
    assert model.at(positions, [[0, 0, 0], [0, 0.2, 0], [0.15, 0.15, 0], [1e30, 0, 0]]).tolist() == [4, 4, 80, 80]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model, x: od.Dielectric([0.1], surface="vdw"), "'gaussian' or 'molecular', got 'vdw'"),
        (lambda model, x: od.Dielectric([0.1], probe=-1), "probe must be finite and not negative, got -1"),
        (lambda model, x: model.ofResidues(x, [0, 1, 2]), "needs the Gaussian surface"),
        (lambda model, x: model.createForce([0, 1, 2]), "needs the Gaussian surface"),
        (lambda model, x: model.at(x, x, box=5 * x), "no periodic images"),
        (lambda model, x: model.at(x * np.nan, x), "particle 0 is not finite"),
        (lambda model, x: model.onGrid(x, od.Grid.around(x, 1e-4)), "too many for memory"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(openmm.OpenMMException, match=message):
        call(od.Dielectric([0.1] * 3, surface="molecular"), np.eye(3))
