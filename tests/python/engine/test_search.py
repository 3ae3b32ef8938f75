"""Fingerprints and FrameIndex."""

import numpy as np
import openmm
import pytest
from coresamples import liquid, on_reference
from scipy.spatial.transform import Rotation

import openmmdensity as od


def assert_nearest(index, rows, queries, k):
    distances = np.abs(rows.astype(np.int16) - np.atleast_2d(queries)[:, None]).sum(axis=2)
    order = np.argsort(distances, axis=1, kind="stable")[:, :k]
    found = index.search(queries, k)
    assert [array.dtype for array in found] == [np.int64, np.int64]
    np.testing.assert_array_equal(found, (order, np.take_along_axis(distances, order, axis=1)))


@pytest.mark.parametrize(("length", "values"), [(1024, 256), (13, 2)])
def test_the_search_equals_numpys(target, length, values):
    rows = np.random.default_rng(length).integers(values, size=(3005, length), dtype=np.uint8)
    index = od.FrameIndex(rows[:0], target.analyzer)
    index.add(rows[0])
    index.add(np.asfortranarray(rows[1:3000]))
    assert (len(index), index.length) == (3000, length)
    np.testing.assert_array_equal(index.getFingerprints(), rows[:3000])
    assert_nearest(index, rows[:3000], rows[2995::2], 25)
    assert_nearest(index, rows[:3000], rows[3001], 1)
    assert_nearest(index, rows[:3000], rows[:0], 3)


@on_reference
def test_an_index_keeps_its_own_copy(target):
    rows = np.array([[0, 0], [9, 9]], dtype=np.uint8)
    index = od.FrameIndex(rows, target.analyzer)
    rows[:] = 255
    assert [array.tolist() for array in index.search([8, 8], 2)] == [[[1, 0]], [[2, 16]]]


@on_reference
@pytest.mark.parametrize(
    ("row", "message"), [([1, 2, 3], r"2 bytes.*\(3,\)"), ([1, 256], "256"), ([-1, 0], "-1"), ([0.5, 1], "float")]
)
def test_a_bad_row_is_named_and_not_added(target, row, message):
    index = od.FrameIndex([[0, 0]], target.analyzer)
    for method in (index.add, index.search):
        with pytest.raises(openmm.OpenMMException, match=message):
            method(row)
    assert len(index) == 1


def test_fingerprints_ignore_rotation_and_translation(target):
    positions = liquid(200)[0]
    moved = Rotation.from_rotvec([0.3, -1.1, 2.0]).apply(positions) + 50
    i, j = od.fingerprintPairs(200).T
    expected = np.floor(np.linalg.norm(positions[i] - positions[j], axis=1) / 0.05 + 0.5)
    fingerprints = target.analyzer.fingerprints([positions, moved])
    assert fingerprints.dtype == np.uint8
    np.testing.assert_array_equal(fingerprints, [expected, expected])
