"""Packed indices, distances and triplet sums."""

import itertools
import math

import numpy as np
import openmm
import pytest
from coresamples import get_positions, liquid, on_each_platform, start
from scipy.spatial.distance import cdist, pdist

import openmmdensity as od


@pytest.mark.parametrize("n", [0, 1, 2, 37])
def test_indices_follow_the_nested_loops(n):
    pairs = np.triu_indices(n, 1)
    np.testing.assert_array_equal(od.indexToPair(np.arange(od.countPairs(n)), n), pairs)
    np.testing.assert_array_equal(od.pairToIndex(*pairs, n), np.arange(len(pairs[0])))
    triplets = np.array(list(itertools.combinations_with_replacement(range(n), 3)), dtype=int).reshape(-1, 3).T
    np.testing.assert_array_equal(od.indexToTriplet(np.arange(od.countTriplets(n)), n), triplets)
    np.testing.assert_array_equal(od.tripletToIndex(*triplets, n), np.arange(triplets.shape[1]))


def test_indices_near_two_to_the_63_agree_with_pythons_integers():
    random = np.random.default_rng(0)
    n = 2**32
    assert od.countPairs(n) == math.comb(n, 2)
    indices = [0, math.comb(n, 2) - 1, *random.integers(math.comb(n, 2), size=1000).tolist()]
    for index, i, j in zip(indices, *(column.tolist() for column in od.indexToPair(indices, n)), strict=True):
        assert i < j < n
        assert index == math.comb(n, 2) - math.comb(n - i, 2) + j - i - 1 == od.pairToIndex(i, j, n)
    n = 3_810_777
    total = math.comb(n + 2, 3)
    assert od.countTriplets(n) == total > 2**62
    indices = [0, total - 1, *random.integers(total, size=1000).tolist()]
    for index, z, y, x in zip(indices, *(column.tolist() for column in od.indexToTriplet(indices, n)), strict=True):
        assert z <= y <= x < n
        assert index == total - math.comb(n - z + 1, 3) - math.comb(n - y + 1, 2) + x - y


def test_indices_keep_their_shape_and_broadcast():
    assert od.indexToPair(4, 4) == (1, 3)
    assert np.ndim(od.pairToIndex(1, 3, 4)) == 0
    assert od.pairToIndex([[0], [1]], [2, 3], 4).tolist() == [[1, 2], [3, 4]]
    assert [column.tolist() for column in od.indexToPair(np.array([[1, 3], [2, 4]]).T, 4)] == [
        [[0, 0], [1, 1]],
        [[2, 3], [2, 3]],
    ]


@pytest.mark.parametrize(("index", "message"), [(6, "index 6"), (-1, "index -1"), (1.0, "float"), (2**63, "range")])
def test_a_bad_index_is_named(index, message):
    with pytest.raises(openmm.OpenMMException, match=message):
        od.indexToPair([index], 4)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_distances_equal_scipys(target, dtype):
    positions = liquid(700)[0]
    expected = pdist(positions)
    bound = (1e-14 if target.is_double and dtype == np.float64 else 1e-6) * expected.max()
    distances = target.analyzer.distances(positions, dtype=dtype)
    assert distances.dtype == dtype
    np.testing.assert_allclose(distances, expected, rtol=0, atol=bound)
    piece = target.analyzer.distances(positions, start=12_345, count=54_321, dtype=dtype)
    np.testing.assert_array_equal(piece, distances[12_345:66_666])


@on_each_platform
def test_distances_and_fingerprint_of_a_context(target):
    force = od.NeighborListForce(0.3)
    force.setParticles([40, 2, 17, 8])
    context = start(target, liquid(50)[0], force)
    chosen = get_positions(context)[[40, 2, 17, 8]]
    np.testing.assert_allclose(force.getDistances(context, 1, 4), pdist(chosen)[1:5], rtol=1e-6)
    np.testing.assert_array_equal(force.getFingerprint(context, 6, 0.01), np.floor(pdist(chosen) / 0.01 + 0.5))


@on_each_platform
@pytest.mark.full
def test_all_triplet_sums_of_a_thousand_values(target):
    values = np.random.default_rng(0).random(1000, dtype=np.float32)
    ys, xs = np.triu_indices(1000)
    at_y, at_x = values[ys], values[xs]
    done = 0
    for zs in np.split(np.arange(1000), 20):
        firsts = np.searchsorted(ys, zs)
        expected = np.concatenate([values[z] + at_y[k:] + at_x[k:] for z, k in zip(zs, firsts, strict=True)])
        sums = target.analyzer.tripletSums(values, start=done, count=len(expected))
        assert sums.dtype == np.float32
        assert np.array_equal(sums, expected)
        done += len(sums)
    assert done == od.countTriplets(1000) == 167_167_000


def test_triplet_sums_of_integers_are_doubles(target):
    sums = target.analyzer.tripletSums([1, 10, 2**40])
    assert sums.dtype == np.float64
    assert sums.tolist() == [sum(three) for three in itertools.combinations_with_replacement([1, 10, 2**40], 3)]


def test_a_request_too_large_for_memory_gives_its_size_and_the_remedy(target):
    with pytest.raises(openmm.OpenMMException, match=r"16000\.0 GB.*start and count"):
        target.analyzer.distances(np.zeros((2_000_000, 3), np.float32))
    with pytest.raises(openmm.OpenMMException, match=r"GB.*start and count"):
        target.analyzer.tripletSums(np.zeros(100_000))
    assert target.analyzer.distances([[0, 0], [3, 4]]).tolist() == [pytest.approx(5)]


@pytest.mark.parametrize(("rows", "columns"), [(0, 5), (5, 0), (1, 1), (700, 3), (3, 700), (33, 31), (300, 513)])
def test_two_sets_give_the_rectangle(target, rows, columns):
    positions, box = liquid(800)
    random = np.random.default_rng(0)
    sets = {"particles": random.permutation(800)[:rows], "sources": random.permutation(800)[:columns]}
    deltas = positions[sets["sources"]] - positions[sets["particles"], None]
    wrapped = deltas - box[0, 0] * np.rint(deltas / box[0, 0])
    for cell, vectors in (({}, deltas), ({"box": box}, wrapped)):
        found = target.analyzer.distances(positions, **sets, **cell)
        np.testing.assert_allclose(found, np.linalg.norm(vectors, axis=2), rtol=0, atol=1e-14, strict=True)
    rounded = target.analyzer.distances(positions, **sets, box=box, dtype=np.float32)
    np.testing.assert_array_equal(rounded, found.astype(np.float32), strict=True)
    start, count = found.size // 3, found.size // 2
    piece = target.analyzer.distances(positions, **sets, box=box, start=start, count=count)
    np.testing.assert_array_equal(piece, found.ravel()[start : start + count], strict=True)


def test_particles_alone_give_packed_distances_and_sources_alone_a_rectangle(target):
    positions, some = liquid(50)[0], [40, 3, 17, 8]
    np.testing.assert_allclose(target.analyzer.distances(positions, particles=some), pdist(positions[some]))
    np.testing.assert_allclose(target.analyzer.distances(positions, sources=some), cdist(positions, positions[some]))
    positions[17, 0] = np.nan
    with pytest.raises(openmm.OpenMMException, match="particle 17 is not finite"):
        target.analyzer.distances(positions, particles=[0], sources=some)
    with pytest.raises(openmm.OpenMMException, match="sources contains index 50, which is out of range"):
        target.analyzer.distances(positions, sources=[50])
    with pytest.raises(openmm.OpenMMException, match=r"needs 8000\.0 GB.* in pieces"):
        target.analyzer.distances(np.zeros((10**6, 3)), sources=np.arange(10**6))
