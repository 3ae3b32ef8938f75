"""The k nearest, for arrays and in a Context."""

import numpy as np
import openmm
import pytest
from coresamples import get_positions, liquid, on_reference, start
from listsamples import DODECAHEDRON, FIELDS, SKEW, arrays_of, assert_list, brute_list, check_nearest, make_batch
from scipy.spatial import cKDTree

import openmmdensity as od

POSITIONS, BOX = liquid(150)
CELLS = {
    "open": {},
    "cube": {"box": BOX},
    "skewed": {"box": BOX @ SKEW},
    "dodecahedron": {"box": BOX @ DODECAHEDRON},
    "slab": {"box": BOX @ SKEW * [[1], [0], [1]], "periodic": [True, False, True]},
    "wire": {"box": BOX @ SKEW, "periodic": [False, True, False]},
}
in_each_cell = pytest.mark.parametrize("cell", CELLS.values(), ids=CELLS)


@in_each_cell
def test_rows_equal_brute_force(target, cell):
    expected = check_nearest(target, POSITIONS, 16, **cell)
    assert np.diff(expected["offsets"]).tolist() == [16] * 150


@pytest.mark.parametrize("k", [1, 2, 31, 32, 33, 64, 65, 149, 150, 300])
@pytest.mark.full_on_opencl
def test_any_k(target, k):
    check_nearest(target, POSITIONS, k, box=BOX, particles=range(0, 150, 6), sources=range(150))
    check_nearest(target, POSITIONS, k)


@pytest.mark.parametrize("size", [0, 1, 2, 31, 32, 33])
def test_without_a_box_a_row_is_short_if_there_are_too_few(target, size):
    expected = check_nearest(target, POSITIONS[:size], 31)
    assert np.diff(expected["offsets"]).tolist() == [min(size - 1, 31)] * size


@pytest.mark.parametrize("periodic", [True, [True, True, False], [False, False, True]], ids=str)
@pytest.mark.parametrize("size", [1, 2])
def test_images_fill_the_rows_of_a_tiny_cell(target, size, periodic):
    diamond, box = [[0, 0, 0], [0.357 / 4] * 3], 0.357 / 2 * (1 - np.eye(3))
    assert len(check_nearest(target, diamond[:size], 50, box=box, periodic=periodic)["indices"]) == 50 * size


@pytest.mark.parametrize("k", [3, 6, 7, 20])
@pytest.mark.parametrize("spacing", [0.25, 0.1])
def test_ties_go_to_the_lower_index_and_then_the_lower_shift(target, k, spacing):
    lattice = spacing * np.random.default_rng(0).permutation(np.argwhere(np.ones((5, 4, 2))))
    check_nearest(target, lattice, k, box=spacing * np.diag([5, 4, 2]))
    check_nearest(target, lattice, k)


def test_coincident_collinear_and_coplanar_atoms(target):
    assert target.analyzer.nearest(np.ones((4, 3)), 2).padded().tolist() == [[1, 2], [0, 2], [0, 1], [0, 1]]
    for positions in (np.zeros((70, 3)), POSITIONS * [1, 0, 0], POSITIONS * [1, 1, 0], np.tile(POSITIONS[:20], (3, 1))):
        check_nearest(target, positions, 5)
        check_nearest(target, positions[:60], 5, box=BOX)


@pytest.mark.parametrize("distance", [30, 1e9])
@pytest.mark.parametrize("name", ["open", "cube", "huge", "wire"])
@pytest.mark.full_on_opencl
def test_an_outlier_finds_its_nearest_however_far(target, name, distance):
    cell = {"box": 5 * distance * np.eye(3)} if name == "huge" else CELLS[name]
    if name == "wire":  # images of a far atom tie by rounding, and brute force would try too many
        cell, distance = {"box": np.diag([0, 1.3, 0]), "periodic": [False, True, False]}, min(distance, 300)
    check_nearest(target, np.vstack([POSITIONS[:80], [distance, 0.1, -distance]]), 8, **cell)


@pytest.mark.full_on_opencl
def test_clumps_in_empty_space(target):
    random = np.random.default_rng(2)
    clumps = [centre + scale * random.normal(size=(size, 3)) for centre, scale, size in ((0, 1e-4, 90), (3, 0.3, 60))]
    positions = random.permutation(np.vstack([*clumps, random.uniform(0, 20, (9, 3))]))
    check_nearest(target, positions, 12)
    check_nearest(target, positions, 70, box=20 * DODECAHEDRON)


@pytest.mark.parametrize("scale", [1e-6, 1e6])
@pytest.mark.full_on_opencl
def test_scale_and_place_do_not_matter(target, scale):
    wraps = np.random.default_rng(0).integers(-1000, 1000, (150, 3))
    check_nearest(target, (POSITIONS + wraps @ BOX) * scale, 6, box=BOX * scale)
    check_nearest(target, (POSITIONS + 1000) * scale, 6)


@pytest.mark.full_on_opencl
def test_a_long_thin_cell(target):
    check_nearest(target, POSITIONS[:12] * [1, 1, 40], 30, box=np.diag([0.11, 0.7, 60]))


@pytest.mark.parametrize("cutoff", [0.05, 0.3, 0.9])
@pytest.mark.full_on_opencl
def test_a_cutoff_shortens_rows(target, cutoff):
    check_nearest(target, POSITIONS, 9, cutoff, box=BOX)
    check_nearest(target, POSITIONS, 9, cutoff * np.array([[1, 0.5], [0, 1.2]]), box=BOX, types=np.arange(150) % 2)


def test_a_cutoff_is_strict(target):
    line = 0.25 * np.arange(4)[:, None] * [1, 0, 0]
    assert target.analyzer.nearest(line, 3, 0.5).padded().tolist() == [[1, -1], [0, 2], [1, 3], [2, -1]]


@pytest.mark.full_on_opencl
def test_selections_and_groups(target):
    particles, groups = np.arange(149, 0, -3), np.arange(150) // 10
    for cell in ({}, {"box": BOX}):
        check_nearest(target, POSITIONS, 7, particles=particles, **cell)
        check_nearest(target, POSITIONS, 7, particles=particles, sources=[140, 8, 3], **cell)
        check_nearest(target, POSITIONS, 7, groups=groups, **cell)
        check_nearest(target, POSITIONS, 7, groups=np.arange(150) // 148, **cell)
        with pytest.raises(openmm.OpenMMException, match="the groups exclude every pair"):
            target.analyzer.nearest(POSITIONS, 7, groups=np.zeros(150, int), **cell)
        assert not len(check_nearest(target, POSITIONS, 7, sources=[], **cell)["indices"])


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.full_on_opencl
def test_random_batches(target, seed):
    random = np.random.default_rng(seed)
    positions, batch = make_batch([0, 1, 2, *random.integers(0, 50, 5), 1, 0], seed)
    size = len(positions)
    some = {"particles": random.permutation(size)[: size // 2], "sources": random.permutation(size)[: size // 2]}
    check_nearest(
        target, positions, int(random.integers(1, 40)), [None, 0.4][seed // 2], **batch, **some if seed % 2 else {}
    )


@pytest.mark.full_on_opencl
def test_a_stack_and_float32(target):
    positions, batch = make_batch([20] * 4)
    stack, cells = positions.reshape(4, 20, 3), {name: batch[name] for name in ("box", "periodic")}
    lists = target.analyzer.nearest(stack, 24, **cells, **FIELDS, dtype=np.float32)
    for found, frame, box, periodic in zip(lists, stack, *cells.values(), strict=True):
        assert_list(found, brute_list(frame, None, 24, box=box, periodic=periodic), dtype=np.float32)


@pytest.mark.parametrize("dimensions", [2, 3])
@pytest.mark.parametrize("periodic", [False, True])
@pytest.mark.full_on_opencl
def test_a_large_system_equals_scipys_tree(target, dimensions, periodic):
    size = 500 if target.name == "Reference" else 20_000
    positions = np.random.default_rng(0).uniform(0, 1, (size, dimensions)) ** 2 * 6
    distances, indices = cKDTree(positions, boxsize=6 if periodic else None).query(positions, 17)
    found = target.analyzer.nearest(positions, 16, box=6 * np.eye(dimensions), periodic=periodic, distances=True)
    np.testing.assert_array_equal(found.padded(), indices[:, 1:])
    np.testing.assert_allclose(found.distances, distances[:, 1:].ravel(), rtol=0, atol=1e-14)


def test_the_sparse_matrix_of_the_nearest(target):
    positions, box = [[0, 0, 0], [0.75, 0, 0], [0.125, 0, 0]], np.diag([1.0, 9, 9])
    assert target.analyzer.nearest(positions, 3, box=box).toSparse().toarray()[0].tolist() == [0, 2, 1]
    matrix = target.analyzer.nearest(positions, 3, box=box, distances=True).toSparse()
    assert matrix.has_canonical_format
    assert matrix.toarray()[0].tolist() == [0, 0.25, 0.125]


@pytest.mark.full_on_opencl
def test_a_context_gives_the_rows_of_its_current_positions(target):
    force = od.NeighborListForce(0.1, periodic=True)
    force.setHalf(True)
    force.setParticles(range(140, 0, -4))
    force.setSources(range(150))
    context = start(target, POSITIONS, force, box=BOX)
    for _ in range(2):
        context.getIntegrator().step(100)
        box = context.getState().getPeriodicBoxVectors(asNumpy=True)
        keywords = {"box": box, "particles": force.getParticles(), "sources": force.getSources(), **FIELDS}
        for cutoff in (None, 0.3):
            expected = arrays_of(od.Analyzer("Reference").nearest(get_positions(context), 12, cutoff, **keywords))
            found = force.getNearest(context, 12, cutoff, **FIELDS)
            for name in ("offsets", "indices", "shifts"):
                np.testing.assert_array_equal(getattr(found, name), expected[name])
            np.testing.assert_allclose(found.vectors, expected["vectors"], rtol=0, atol=1e-6)
            assert not found.half
            np.testing.assert_array_equal(found.particles, force.getParticles())
    assert force.getNeighbors(context, distances=True, dtype=np.float32).distances.dtype == np.float32


@on_reference
@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"k": 0}, "k must lie between 1 and .*, got 0"),
        ({"k": -3}, "k must lie between 1 and .*, got -3"),
        ({"k": 2.5}, "k must be an integer"),
        ({"k": 3, "half": True}, "half cannot be used for the nearest"),
        ({"k": 3, "cutoff": -1}, "cutoff must be positive"),
        ({"k": 3, "types": [0] * 150}, "types needs a table of cutoffs"),
    ],
)
def test_bad_arguments_are_refused(target, keywords, message):
    with pytest.raises(openmm.OpenMMException, match=message):
        target.analyzer.nearest(POSITIONS, **keywords)


@pytest.mark.full_on_opencl
def test_a_huge_k_costs_only_what_the_rows_hold(target):
    check_nearest(target, POSITIONS[:20], 10**9)
    check_nearest(target, POSITIONS[:20], 10**9, 0.5, box=BOX)
    with pytest.raises(openmm.OpenMMException, match=r"needs .* GB.*smaller k"):
        target.analyzer.nearest(POSITIONS, 10**9, box=BOX)
