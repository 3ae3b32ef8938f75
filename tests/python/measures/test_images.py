"""A measure with a cutoff counts every periodic image within it, against NumPy and the neighbor list."""

import itertools

import numpy as np
import pytest
from coresamples import on_targets

import openmmdensity as od

pytestmark = pytest.mark.filterwarnings("error")

CUTOFF = 0.7
SMOOTH = od.Measure.coordination(0.25, cutoff=CUTOFF)
SHAPE = np.array([[1, 0, 0], [0.3, 1.1, 0], [-0.4, 0.5, 0.9]])


def sum_images(x, box, weights):
    shifts = np.array(list(itertools.product(range(-5, 6), repeat=3))) @ box
    r = np.linalg.norm(x[None, :, None] - x[:, None, None] + shifts, axis=-1)
    s, last = 1 / (1 + (r / 0.25) ** 6), 1 / (1 + (CUTOFF / 0.25) ** 6)
    return np.where((r > 0) & (r < CUTOFF), (s - last) / (1 - last), 0).sum(axis=-1) @ weights


@pytest.mark.full_on_opencl
def test_each_system_of_a_batch_has_the_images_of_its_own_box(target):
    rng = np.random.default_rng(0)
    sizes, boxes = [1, 5, 30, 2], np.array([0.3, 0.6, 2, 1.1])[:, None, None] * SHAPE
    systems = [rng.random((size, 3)) @ box for size, box in zip(sizes, boxes, strict=True)]
    weights = [rng.uniform(0.5, 2, size) for size in sizes]
    expected = np.concatenate(list(map(sum_images, systems, boxes, weights)))
    batch = {"box": boxes, "systems": np.cumsum([0, *sizes])}
    x = np.concatenate(systems)
    values = target.analyzer.density(x, SMOOTH, weights=np.concatenate(weights), **batch)
    np.testing.assert_allclose(values, expected, rtol=0, atol=target.relative_bound * expected.max())
    counts = target.analyzer.density(x, od.Measure.custom("1", cutoff=CUTOFF), **batch)
    np.testing.assert_array_equal(counts, target.analyzer.neighbors(x, CUTOFF, **batch).counts())


@on_targets(("CUDA", "mixed"))
@pytest.mark.parametrize("size", [40, 2100])
def test_a_box_on_the_gpu_has_its_images_too(target, size):
    torch = pytest.importorskip("torch")
    x = np.random.default_rng(1).random((size, 3)) @ SHAPE
    expected = od.Analyzer("CPU").density(x, SMOOTH, box=SHAPE)
    values = target.analyzer.density(
        torch.as_tensor(x, device="cuda"), SMOOTH, box=torch.as_tensor(SHAPE, device="cuda")
    )
    np.testing.assert_allclose(values, expected, rtol=0, atol=2 * target.relative_bound * expected.max())


def test_an_area_is_hidden_by_the_atoms_own_images():
    sphere = 4 * np.pi * 0.29**2
    (area,) = od.Analyzer("CPU").density([[0, 0, 0]], od.Measure.surfaceArea(), radii=[0.15], box=np.diag([0.5, 2, 2]))
    assert area == pytest.approx(sphere * 0.25 / 0.29, rel=0.01)
