"""Making molecules whole and fitting them, on arrays in memory."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import openmmdensity as od
from openmmdensity.trajectory.extraction import AtomExtractor
from openmmdensity.trajectory.fitting import superpose
from openmmdensity.trajectory.scene import Scene
from openmmdensity.trajectory.structure import Structure

BOX = np.array([[1.2, 0, 0], [0.4, 1.1, 0], [-0.3, 0.5, 1.3]]) @ Rotation.from_euler("x", 0.4).as_matrix()


def make_structure(count, bonds=()):
    return Structure({}, np.zeros(count, np.intp), np.zeros(count, np.intp), lambda: bonds)


@pytest.mark.parametrize("seed", range(5))
def test_a_branched_molecule_with_rings_is_made_whole(seed):
    """It winds through the box several times, its atoms are in any order, and each lies in any image."""
    random, count = np.random.default_rng(seed), 3000
    parents = np.maximum(np.arange(count) - random.integers(1, 6, count), 0)
    frames = random.uniform(-0.08, 0.1, (30, count, 3))
    for atom in range(1, count):
        frames[:, atom] += frames[:, parents[atom]]
    frames = 0.9 * frames[0] + 0.1 * frames
    places = np.append(0, random.permutation(count - 1) + 1)
    bonds = [(atom, parents[atom]) for atom in range(1, count)] + [(k, parents[parents[k]]) for k in range(9, count, 9)]
    frames[:, places] = frames.copy()
    boxes = BOX * random.uniform(1, 1.1, (30, 1, 1))
    images = random.integers(-1, 2, frames.shape) * (random.random((30, count, 1)) < random.random((30, 1, 1)))
    images[:, 0] = 0
    stored, chosen = frames + images @ boxes, random.integers(0, count, 50)
    extractor = Scene(make_structure(count, places[bonds]), stored[0], boxes[0], False).make_extractor(chosen, False)
    assert extractor.atoms_read.tolist() == list(range(count))
    np.testing.assert_allclose(extractor.finish(stored, boxes, range(30)), frames[:, chosen], atol=1e-12)


def test_frames_are_only_checked_if_there_is_nothing_to_do():
    extractor = AtomExtractor(make_structure(9000), np.arange(1, 9000, 2))
    frames = np.random.default_rng(0).random((20, 4500, 3))
    assert extractor.finish(frames, None, range(20)) is frames
    frames[[7, 12], [5, 1], 2] = -np.inf, np.nan
    with pytest.raises(od.InputError, match="atom 11 has a NaN or infinite coordinate in frame 114; stop=114"):
        extractor.finish(frames, None, range(100, 140, 2))
    with pytest.raises(od.InputError, match=r"20 frames of 4500 atoms have the shape \(20, 4499, 3\)"):
        extractor.finish(frames[:, 1:], None, range(20))
    repeated = AtomExtractor(make_structure(5), np.array([4, 1, 4]))
    assert repeated.atoms_read.tolist() == [1, 4]
    np.testing.assert_array_equal(repeated.finish(frames[:1, :2], BOX, [0]), frames[:1, [1, 0, 1]])


@pytest.mark.parametrize(
    "shape", [(1, 1, 1), (1, 1, 0), (1e-6, 1e-6, 1e-6), (1, 1, -1)], ids=["solid", "flat", "tiny", "mirrored"]
)
def test_fits_agree_with_scipy(shape):
    random = np.random.default_rng(0)
    reference, rows = random.normal(size=(1000, 3)) * np.abs(shape), random.choice(1000, 30, False)
    turns = Rotation.concatenate([Rotation.random(28, 1), Rotation.identity(), Rotation.from_euler("x", np.pi)])
    noise = random.normal(0, 0.1, (30, 1000, 3)) * shape
    stack = (reference * np.where(shape, np.sign(shape), 1) + noise) @ turns.as_matrix() + 3 * shape[0]
    fitted, rotations = superpose(stack, reference, rows, 0)
    for frame, found, rotation in zip(stack, fitted, rotations, strict=True):
        start, end = frame[rows].mean(0), reference[rows].mean(0)
        expected = Rotation.align_vectors(reference[rows] - end, frame[rows] - start)[0]
        np.testing.assert_allclose(rotation, expected.as_matrix().T, atol=1e-12)
        np.testing.assert_allclose(found, expected.apply(frame - start) + end, atol=1e-11 * shape[0])


def test_fits_to_a_line_or_a_point_and_faults():
    reference = np.outer(np.arange(4.0), [1, 2, 3])
    stack = reference @ Rotation.random(3, 0).as_matrix() + 5
    fitted, rotations = superpose(stack.astype(np.float32), reference, [0, 1, 3], 0)
    np.testing.assert_allclose(fitted, [reference] * 3, atol=1e-5)
    np.testing.assert_allclose(np.linalg.det(rotations), 1)
    np.testing.assert_allclose(superpose(stack, reference, [2], 0)[0], stack - stack[:, 2:3] + reference[2], atol=1e-14)
    stack[1, 3, 0] = np.nan
    for frames, target, rows, message in (
        (stack, reference, [0, 3], "particle 3 of frame 11 has a NaN"),
        (stack, stack[1], [0, 3], "particle 3 of the reference has a NaN"),
        (stack, reference, [], "at least one atom"),
        (stack[:, :3], reference, [0], "cannot be fitted to a reference of shape"),
    ):
        with pytest.raises(od.InputError, match=message):
            superpose(frames, target, rows, 10)
