"""NeighborList in the forms that people use."""

import itertools
import pickle

import numpy as np
import openmm
import pytest
from coresamples import close_pairs, liquid, on_reference
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist

import openmmdensity as od

POSITIONS, BOX = liquid(60)
SKEW = np.array([[1, 0, 0], [1.4, 1, 0], [-0.45, 0.4, -0.9]])


@on_reference
def test_pairs_counts_and_sparse_matrix_of_two_sets(target):
    positions = np.vstack([POSITIONS, POSITIONS[7], [9, 9, 9]])
    particles, sources = [61, 30, 7, 2], np.arange(0, 62, 2)
    distances = cdist(positions[particles], positions)
    is_listed = (distances < 0.4) & np.isin(np.arange(62), sources) & (np.arange(62) != np.c_[particles])
    rows, columns = np.nonzero(is_listed)

    found = target.analyzer.neighbors(positions, 0.4, particles=particles, sources=sources, distances=True)
    assert len(found) == len(rows)
    assert found.vectors is None and found.shifts is None
    np.testing.assert_array_equal(found.counts(), is_listed.sum(axis=1))
    np.testing.assert_array_equal(found.pairs(), np.c_[np.take(particles, rows), columns])
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(found)).pairs(), found.pairs())
    matrix = found.toSparse()
    assert matrix.nnz == len(rows)
    np.testing.assert_allclose(matrix.toarray(), distances * is_listed, atol=1e-14)
    plain = target.analyzer.neighbors(positions, 0.4, particles=particles, sources=sources)
    np.testing.assert_array_equal(plain.toSparse().toarray(), is_listed)


@on_reference
def test_the_sparse_matrix_counts_images_or_holds_the_nearest(target):
    positions, box = [[0, 0, 0], [0.75, 0, 0]], np.diag([1.0, 9, 9])
    assert target.analyzer.neighbors(positions, 1.3, box=box).toSparse().toarray().tolist() == [[2, 3], [3, 2]]
    nearest = target.analyzer.neighbors(positions, 1.3, box=box, distances=True).toSparse()
    assert nearest.toarray().tolist() == [[1, 0.25], [0.25, 1]]


@on_reference
@pytest.mark.parametrize("size", [0, 60])
def test_a_list_without_entries_has_every_form(target, size):
    found = target.analyzer.neighbors(POSITIONS[:size], 0.01, distances=True, vectors=True)
    assert found.counts().tolist() == [0] * size
    assert found.pairs().shape == (0, 2)
    assert (found.edgeIndex().shape, found.padded().shape) == ((2, 0), (size, 0))
    assert (found.toSparse().shape, found.toSparse().nnz) == ((size, size), 0)
    assert found.triplets().atoms.shape == (0, 3)


@on_reference
@pytest.mark.parametrize("dimensions", [2, 3])
def test_triplets_are_every_angle_around_each_centre(target, dimensions):
    positions = liquid(60, 1, dimensions)[0]
    pairs, centres = close_pairs(positions, 0.35), [40, 3, 17]
    expected = [(j, i, k) for i in centres for j, k in itertools.combinations(pairs[pairs[:, 0] == i, 1], 2)]
    u, v = (positions[np.array(expected)[:, side]] - positions[np.array(expected)[:, 1]] for side in (0, 2))
    cosines = (u * v).sum(axis=1) / np.linalg.norm(u, axis=1) / np.linalg.norm(v, axis=1)

    found = target.analyzer.neighbors(positions, 0.35, particles=centres, sources=range(60), vectors=True)
    atoms, angles = found.triplets()
    np.testing.assert_array_equal(atoms, expected)
    np.testing.assert_allclose(angles, np.arccos(cosines), atol=1e-10)
    for options in ({}, {"vectors": True, "half": True}):
        with pytest.raises(openmm.OpenMMException, match="full list with vectors"):
            target.analyzer.neighbors(positions, 0.35, **options).triplets()


@pytest.mark.parametrize("scale", [1e-170, 1, 1e100])
def test_the_angles_of_triplets_are_accurate_at_any_angle_and_scale(scale):
    """The rows have every short length, and one so long that it is taken in pieces."""
    random, lengths = np.random.default_rng(0), [*range(12), 700, 0, 300, 3]
    offsets = np.cumsum([0, *lengths])
    directions = random.uniform(-np.pi, np.pi, offsets[-1])
    directions[100:400] = np.append(10 ** random.uniform(-17, 0, 297), [0, np.pi / 3, np.pi])
    radii = random.uniform(0.1, 1, len(directions)) * (np.arange(len(directions)) % 97 != 30)
    vectors = np.column_stack([np.cos(directions), np.sin(directions)]) * scale * radii[:, None]
    atoms, angles = od.NeighborList(offsets, np.arange(offsets[-1]), vectors=vectors).triplets()

    j, k = np.hstack([start + np.array(np.triu_indices(n, 1)) for start, n in zip(offsets, lengths, strict=False)])
    np.testing.assert_array_equal(atoms, np.column_stack([j, np.searchsorted(offsets, j, "right") - 1, k]))
    turns = np.abs(directions[j] - directions[k])
    expected = np.minimum(turns, 2 * np.pi - turns) * (radii[j] * radii[k] > 0)
    np.testing.assert_allclose(angles, expected, rtol=0, atol=2e-15)


def test_triplets_of_diamond_are_tetrahedral(target):
    box = 0.357 / 2 * (1 - np.eye(3))
    angles = target.analyzer.neighbors([[0, 0, 0], [0.357 / 4] * 3], 0.2, box=box, vectors=True).triplets().angles
    np.testing.assert_allclose(angles, np.full(12, np.arccos(-1 / 3)), rtol=target.relative_bound)


def test_a_stack_gives_a_list_for_each_frame_and_box(target):
    scales = np.array([1, 0.8, 1.2])[:, None, None]
    stack, boxes = POSITIONS % BOX[0, 0] * scales, BOX * scales
    lists = target.analyzer.neighbors(stack, 0.3, box=boxes, half=True)
    for found, positions, box in zip(lists, stack, boxes, strict=True):
        assert sorted(map(tuple, found.pairs())) == sorted(cKDTree(positions, boxsize=box[0, 0]).query_pairs(0.3))


def test_a_plane_equals_scipys_tree(target):
    positions, box = liquid(2000 if target.name == "Reference" else 100_000, dimensions=2)
    expected = cKDTree(positions % box[0, 0], boxsize=box[0, 0]).query_pairs(0.5, output_type="ndarray")
    found = target.analyzer.neighbors(positions, 0.5, box=box, half=True, shifts=True)
    assert found.shifts.shape == (len(expected), 2)
    np.testing.assert_array_equal(found.pairs(), expected[np.lexsort(expected.T[::-1])])


@pytest.mark.parametrize(("size", "cutoff"), [(1000, 0.5), (20, 1.4)])
@pytest.mark.parametrize("periodic", [True, False, (True, False, True)], ids=str)
def test_lists_equal_vesins(target, size, cutoff, periodic):
    vesin = pytest.importorskip("vesin")
    positions, box = liquid(size, 2)
    positions, box = (positions * 1.5 - 0.4) @ SKEW, box @ SKEW
    calculator = vesin.NeighborList(cutoff=cutoff, full_list=True)
    pairs, shifts, vectors = calculator.compute(positions, box, np.broadcast_to(periodic, 3).tolist(), "PSD")
    order = np.lexsort((*shifts.T[::-1], *pairs.T[::-1]))

    found = target.analyzer.neighbors(positions, cutoff, box=box, periodic=periodic, vectors=True, shifts=True)
    np.testing.assert_array_equal(found.pairs(), pairs[order])
    np.testing.assert_array_equal(found.shifts, shifts[order])
    np.testing.assert_allclose(found.vectors, vectors[order], rtol=0, atol=target.relative_bound * cutoff)


@on_reference
def test_edge_index_and_padded_rows(target):
    line = [[0, 0, 0], [0.1, 0, 0], [0.2, 0, 0], [5, 0, 0]]
    found = target.analyzer.neighbors(line, 0.15, particles=[3, 1, 0], sources=range(4))
    np.testing.assert_array_equal(found.edgeIndex(), np.int64([[1, 1, 0], [0, 2, 1]]), strict=True)
    np.testing.assert_array_equal(found.padded(), np.int32([[-1, -1], [0, 2], [1, -1]]), strict=True)
    assert found.padded(3).tolist() == [[-1, -1, -1], [0, 2, -1], [1, -1, -1]]
    for width in (1, -1):
        with pytest.raises(openmm.OpenMMException, match=f"width must be at least 2, .* got {width}"):
            found.padded(width)
