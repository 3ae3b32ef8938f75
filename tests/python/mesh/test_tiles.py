"""The direct sums in stacks, and in boxes whose lattice is a centred rectangular one."""

import itertools

import numpy as np
import pytest
from openmm.app.internal.unitcell import computePeriodicBoxVectors
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

import openmmdensity as od

DODECAHEDRON = np.array([[1, 0, 0], [0, 1, 0], [0.5, 0.5, 0.5**0.5]])
OCTAHEDRON = np.array([[3, 0, 0], [1, 8**0.5, 0], [-1, 2**0.5, 6**0.5]]) / 3
BOXES = {
    "dodecahedron": DODECAHEDRON,
    "dodecahedron on a hexagon": np.array([[1, 0, 0], [0.5, 0.75**0.5, 0], [0.5, 12**-0.5, (2 / 3) ** 0.5]]),
    "stretched dodecahedron": DODECAHEDRON * [1, 1.1, 1.4],
    "octahedron": OCTAHEDRON,
    "octahedron in floats": OCTAHEDRON.astype(np.float32).astype(float),
    "turned octahedron": OCTAHEDRON @ Rotation.from_rotvec([0.3, 1, 2]).as_matrix(),
    "octahedron of a PDB file": np.array(computePeriodicBoxVectors(1, 1, 1, *np.radians([109.47] * 3))._value),
    "hexagonal prism": np.array([[1, 0, 0], [-0.5, 0.75**0.5, 0], [0, 0, 1.3]]),
    "triclinic": np.array([[1, 0, 0], [0.31, 1.1, 0], [-0.23, 0.42, 0.9]]),
}
SHIFTS = np.array(list(itertools.product(range(-2, 3), repeat=3)))


def find_distances(x, rows, box):
    """From some rows to the nearest images of all other atoms."""
    delta = x - x[rows, None]
    if box is not None:
        delta -= np.rint(delta @ np.linalg.inv(box)) @ box
        delta = delta[:, :, None] + SHIFTS @ box
    distances = np.linalg.norm(delta, axis=-1).reshape(len(rows), len(x), -1).min(axis=-1)
    return distances[np.arange(len(x)) != rows[:, None]].reshape(len(rows), -1)


def assert_is_product(target, values, x, box=None):
    rows = np.unique(np.linspace(0, len(x) - 1, 8).astype(int))
    expected = np.log(find_distances(x, rows, box)).sum(axis=1)
    np.testing.assert_allclose(values[rows], expected, rtol=0, atol=target.product_bound * (len(x) - 1))


@pytest.mark.parametrize("name", BOXES)
def test_nearest_images_in_solvent_boxes(target, name):
    box, rng = 6 * BOXES[name], np.random.default_rng(0)
    for count in (2, 3, 600):
        x = rng.uniform(-1, 2, (count, 3)) @ box
        assert_is_product(target, target.analyzer.density(x, box=box), x, box)


@pytest.mark.full_on_opencl
@pytest.mark.parametrize("name", ["dodecahedron", "octahedron"])
def test_close_pairs_across_any_face_keep_their_accuracy(target, name):
    box = 6 * BOXES[name]
    for shift in itertools.product((0, 1), (-1, 0, 1), (-1, 0, 1)):
        x = np.array([[0.1, 0.2, 0.3], np.array([0.102, 0.201, 0.3]) + shift @ box])
        values = target.analyzer.density(x, od.Measure.inverseSquare(), box=box)
        np.testing.assert_allclose(values, 1 / 5e-6, rtol=target.relative_bound)


@pytest.mark.full_on_opencl
@pytest.mark.parametrize("count", [511, 513, *(pytest.param(n, marks=pytest.mark.full) for n in (1500, 4095, 4097))])
@pytest.mark.parametrize("periodic", [False, True])
def test_frames_of_a_stack_are_those_of_single_calls(target, count, periodic):
    # On a GPU the stack takes several batches.
    num_frames = 1_000_000 // count if target.name == "CUDA" else 2
    frames = np.random.default_rng(count).uniform(0, 4, (num_frames, count, 3))
    frames[-1, 7] = frames[-1, 300]
    kinds = [np.eye(3), *BOXES.values()]
    boxes = 4 * np.array([kinds[k % len(kinds)] for k in range(num_frames)]) if periodic else None
    values = target.analyzer.density(frames, box=boxes)
    assert np.argwhere(~np.isfinite(values)).tolist() == [[num_frames - 1, 7], [num_frames - 1, 300]]
    for k in {*range(0, num_frames, 41), num_frames - 1}:
        box = boxes[k] if periodic else None
        assert np.array_equal(values[k], target.analyzer.density(frames[k], box=box))
        if k < 100:
            assert_is_product(target, values[k], frames[k], box)


@pytest.mark.full_on_opencl
@pytest.mark.parametrize("count", [512, 513, 543, 544, 767, 769, 4127])
def test_every_row_when_the_last_strip_and_its_last_tile_are_partial(target, count):
    x = np.random.default_rng(count).uniform(0, 3, (count, 3))
    logarithms = np.log(cdist(x, x) + np.eye(count))
    for groups in (None, np.arange(count) // 3):
        expected = (logarithms if groups is None else logarithms * (groups != groups[:, None])).sum(axis=1)
        values = target.analyzer.density(x, groups=groups)
        np.testing.assert_allclose(values, expected, rtol=0, atol=target.product_bound * (count - 3))


@pytest.mark.full_on_opencl
@pytest.mark.parametrize("count", [21_000, 22_000, 65_000, 66_000])
def test_each_call_reads_its_own_positions_however_they_reach_the_device(target, count):
    rng, rows = np.random.default_rng(count), np.array([0, count // 2, count - 1])
    x = np.empty((count, 3))
    for _ in range(6):
        x[:] = rng.uniform(0, 8, x.shape)
        values = target.analyzer.density(x, od.Measure.distanceSum(), particles=rows, sources=np.arange(count))
        np.testing.assert_allclose(values, cdist(x[rows], x).sum(axis=1), rtol=target.relative_bound)


@pytest.mark.full_on_opencl
def test_a_stray_first_atom_costs_its_neighbors_in_the_list_no_accuracy(target):
    x = np.random.default_rng(0).uniform(0, 3.5, (4200, 3))
    x[0] = 200
    expected = np.log(find_distances(x, np.arange(256), None)).sum(axis=1)
    values = target.analyzer.density(x)[:256]
    np.testing.assert_allclose(values, expected, rtol=0, atol=target.product_bound * len(x))


@pytest.mark.full
def test_double_precision_in_several_passes(target):
    """A block takes its sources in passes, and the cells their rows in slices."""
    if not target.is_double or target.name == "Reference":
        pytest.skip("only double precision on a GPU is cut so")
    count = 600_000 if target.name == "CUDA" else 30_000
    x = np.random.default_rng(0).random((count, 3)) * (count / 100) ** (1 / 3)
    rows = np.array([0, count // 2, count - 1])
    distances = find_distances(x, rows, None)
    np.testing.assert_allclose(
        target.analyzer.density(x)[rows], np.log(distances).sum(axis=1), atol=1e-12 * count, rtol=0
    )
    counts = target.analyzer.density(x, od.Measure.custom("1", cutoff=0.5))
    assert counts[rows].tolist() == (distances < 0.5).sum(axis=1).tolist()
