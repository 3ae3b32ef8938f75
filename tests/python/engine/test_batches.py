"""Neighbor lists of ragged batches and stacks, and cutoffs by type."""

import numpy as np
import openmm
import pytest
from coresamples import liquid, on_reference
from listsamples import FIELDS, SKEW, arrays_of, assert_list, brute_list, check_neighbors, make_batch
from openmm import unit

import openmmdensity as od

SIZES = [0, 1, 2, 31, 0, 0, 32, 33, 5, 65, 1, 2, 0]
POSITIONS, BATCH = make_batch(SIZES)
TYPES = np.random.default_rng(0).integers(0, 3, len(POSITIONS))
CUTOFFS = np.array([[0.2, 0.45, 0], [0.45, 0.3, 0.1], [0, 0.1, 0.35]])


def refused(message):
    return pytest.raises(openmm.OpenMMException, match=message)


@pytest.mark.parametrize("half", [False, pytest.param(True, marks=pytest.mark.full_on_opencl)])
@pytest.mark.parametrize("cutoff", [0.2, 0.55])
def test_each_system_of_a_batch_has_its_own_cell_and_axes(target, cutoff, half):
    assert len(check_neighbors(target, POSITIONS, cutoff, half=half, **BATCH)["indices"]) > 100


@pytest.mark.parametrize("sizes", [[], [0], [0, 0, 0], [1], [0, 3]], ids=str)
def test_a_batch_may_be_empty(target, sizes):
    positions, batch = make_batch(sizes)
    check_neighbors(target, positions, 0.3, **batch)


@pytest.mark.parametrize(
    "cell",
    [
        {},
        {"box": 0.7 * SKEW},
        {"box": 0.7 * SKEW, "periodic": [True, False, True]},
        {"box": 0.7 * SKEW, "periodic": BATCH["periodic"]},
        {"box": BATCH["box"], "periodic": False},
    ],
    ids=["none", "one box", "one slab", "one box with own axes", "own boxes, open"],
)
@pytest.mark.full_on_opencl
def test_systems_may_share_a_box_or_have_none(target, cell):
    check_neighbors(target, POSITIONS, 0.3, systems=BATCH["systems"], **cell)


@pytest.mark.full_on_opencl
def test_one_huge_system_among_many_tiny_equals_a_call_for_each(target):
    sizes = [3] * 100 + [1500 if target.name == "Reference" else 12_000] + [0, 2, 7] * 60 + [600]
    positions, batch = make_batch(sizes, 1)
    found = target.analyzer.neighbors(positions, 0.3, **batch, **FIELDS)
    np.testing.assert_array_equal(target.analyzer.neighbors(positions, 0.3, **batch).pairs(), found.pairs())
    alone = od.Analyzer("CPU")
    for system, (start, end) in enumerate(zip(batch["systems"], batch["systems"][1:], strict=False)):
        cell = {"box": batch["box"][system], "periodic": batch["periodic"][system]}
        own = alone.neighbors(positions[start:end], 0.3, **cell, **FIELDS)
        entries = slice(found.offsets[start], found.offsets[end])
        np.testing.assert_array_equal(found.offsets[start : end + 1] - entries.start, own.offsets)
        np.testing.assert_array_equal(found.indices[entries] - start, own.indices)
        for name in FIELDS:
            np.testing.assert_array_equal(getattr(found, name)[entries], getattr(own, name))


def test_systems_that_coincide_have_no_pair_between_them(target):
    found = target.analyzer.neighbors(np.zeros((7, 3)), 0.3, systems=[0, 2, 3, 7])
    assert found.padded().tolist() == [[1, -1, -1], [0, -1, -1], [-1] * 3, [4, 5, 6], [3, 5, 6], [3, 4, 6], [3, 4, 5]]


@pytest.mark.full_on_opencl
def test_systems_of_any_scale_and_place_share_a_batch(target):
    positions, box = liquid(40)
    lattice = 0.25 * np.argwhere(np.ones((4, 4, 3)))
    parts = [positions + 1000, positions + box[0] * np.arange(40)[:, None] * 1001, lattice, np.zeros((40, 3))]
    parts += [np.vstack([positions, [3e7, 0, 0]]), positions * 1e-6, positions * 1e6, lattice - 1e-9]
    boxes = [box, box, np.diag([1, 1, 0.75]), box, 1e9 * box, box, 1e6 * box, np.diag([1, 1, 0.75])]
    systems = np.cumsum([0, *map(len, parts)])
    check_neighbors(target, np.vstack(parts), 0.5, systems=systems, box=np.array(boxes))


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.full_on_opencl
def test_random_batches_with_selections(target, seed):
    random = np.random.default_rng(seed)
    positions, batch = make_batch(random.integers(0, 40, 7), seed, random.choice([20, 100]))
    size = len(positions)
    choices = {
        "particles": random.permutation(size)[: size // 2],
        "sources": random.permutation(size)[: 2 * size // 3],
        "groups": random.integers(-2, 3, size),
    }
    selection = {name: value for bit, (name, value) in enumerate(choices.items()) if (seed + 1) >> bit & 1}
    check_neighbors(target, positions.astype(np.float32), random.uniform(0.3, 0.6), half=seed % 2, **batch, **selection)


@pytest.mark.full_on_opencl
def test_a_batch_of_planes(target):
    flat, box = POSITIONS[:, :2], np.array([[0.8, 0], [0.3, 0.6]])
    periodic = BATCH["periodic"] & [True, True, False]
    keywords = {"systems": BATCH["systems"], "box": np.pad(box, (0, 1)), "periodic": periodic}
    expected = brute_list(np.pad(flat, ((0, 0), (0, 1))), 0.3, **keywords)
    expected |= {name: expected[name][:, :2] for name in ("vectors", "shifts")}
    keywords |= {"box": box, "periodic": periodic[:, :2]}
    assert_list(target.analyzer.neighbors(flat, 0.3, **keywords, **FIELDS), expected)


def test_consecutive_batches_may_differ_in_everything(target):
    for sizes, cutoff in (([20, 30], 0.3), ([30, 20], 0.3), ([50], 0.3), ([5] * 10, 0.3), ([20, 30], 0.6), ([9], 0.1)):
        positions, batch = make_batch(sizes)
        check_neighbors(target, positions, cutoff, **batch)


@pytest.mark.parametrize("count", [0, 1, 5])
@pytest.mark.parametrize("selection", [{}, {"particles": [30, 2, 11], "sources": range(1, 40, 2)}], ids=["all", "some"])
def test_a_stack_gives_each_frames_own_list(target, count, selection):
    positions, batch = make_batch([40] * count)
    stack, cells = positions.reshape(count, 40, 3), {name: batch[name] for name in ("box", "periodic")}
    for fields in (FIELDS, {}):
        lists = target.analyzer.neighbors(stack, 0.4, **cells, **selection, **fields)
        assert isinstance(lists, list)
        for found, frame, box, periodic in zip(lists, stack, *cells.values(), strict=True):
            assert_list(found, brute_list(frame, 0.4, box=box, periodic=periodic, **selection), fields)
            assert found.numAtoms == 40
            np.testing.assert_array_equal(found.particles, selection.get("particles", range(40)))


@pytest.mark.full_on_opencl
def test_a_long_stack_equals_a_call_for_each_frame(target):
    count = 3 if target.name == "Reference" else 40
    stack = np.array([liquid(700, seed)[0] * (1 + seed % 3 / 4) for seed in range(count)], np.float32)
    alone = od.Analyzer("CPU")
    for found, frame in zip(target.analyzer.neighbors(stack, 0.45), stack, strict=True):
        assert_list(found, arrays_of(alone.neighbors(frame, 0.45)), {})


@pytest.mark.parametrize("half", [False, True])
@pytest.mark.full_on_opencl
def test_cutoffs_by_type(target, half):
    check_neighbors(target, POSITIONS, CUTOFFS, types=TYPES, half=half, **BATCH)
    positions, box = liquid(300)
    check_neighbors(target, positions, CUTOFFS, types=np.arange(300) % 3, half=half, box=box)


@pytest.mark.full_on_opencl
def test_a_table_of_cutoffs_is_read_by_particle_then_source_and_strictly(target):
    positions, types = [[0, 0, 0], [0.25, 0, 0], [0.5, 0, 0]], np.array([0, 1, 1])
    found = target.analyzer.neighbors(positions, [[9, 5.01], [2.5, 2.51]] * unit.angstrom, types=types)
    assert found.pairs().tolist() == [[0, 1], [0, 2], [1, 2], [2, 1]]
    lattice = 0.25 * np.argwhere(np.ones((4, 4, 4)))
    check_neighbors(target, lattice, np.array([[0.25, 0.5], [0.75, 0]]), types=np.arange(64) % 3 % 2, box=np.eye(3))


@pytest.mark.full_on_opencl
def test_float32_fields_are_the_doubles_rounded(target):
    found = target.analyzer.neighbors(POSITIONS, 0.4, **BATCH, **FIELDS, dtype=np.float32)
    assert_list(found, brute_list(POSITIONS, 0.4, **BATCH), dtype=np.float32)


@pytest.mark.parametrize("method", ["neighbors", "nearest"])
def test_a_bad_coordinate_or_box_names_its_system(target, method):
    def run(positions, **keywords):
        return getattr(target.analyzer, method)(positions, 0.3 if method == "neighbors" else 4, **keywords)

    for value in (np.nan, np.inf):
        positions = POSITIONS.copy()
        positions[[34, 120], 1] = value
        with refused("particle 34 in system 6 is not finite"):
            run(positions, **BATCH)
    with refused("particle 4 in frame 12 is not finite"):
        run(positions[:150].reshape(10, 15, 3), firstFrame=10)
    for value, problem in ((0, "singular"), (np.nan, "finite")):
        boxes = BATCH["box"].copy()
        boxes[7, 1] = value
        with refused(f"box .*{problem}.* in system 7"):
            run(POSITIONS, **BATCH | {"box": boxes})
    assert len(run(POSITIONS, **BATCH))


def test_a_cell_that_is_far_too_small_names_its_system(target):
    with refused("in system 1, a cutoff of 0.5 nm reaches .* periodic images"):
        target.analyzer.neighbors(np.zeros((2, 3)), 0.5, systems=[0, 1, 2], box=[np.eye(3), 1e-4 * np.eye(3)])


@pytest.mark.full_on_opencl
def test_a_batch_that_cannot_fit_is_refused_and_the_next_one_works(target):
    with refused("neighbor list of about .* pairs.* needs .* GB"):
        target.analyzer.neighbors(np.zeros((400_000, 3)), 0.5, systems=[0, 3, 200_000, 400_000], **FIELDS)
    check_neighbors(target, POSITIONS, 0.2, **BATCH)


@on_reference
@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"systems": [0, 7, 4, 10]}, "systems must ascend, but system 1 starts at atom 7 and ends at atom 4"),
        ({"systems": [1, 10]}, "systems must start with 0 and end with the number of atoms, 10, got 1 and 10"),
        ({"systems": [0, 4]}, "end with the number of atoms, 10, got 0 and 4"),
        ({"systems": []}, "systems must hold the first atom of each system"),
        ({"systems": [0, 4.5, 10]}, "systems must hold integers"),
        ({"systems": [0, 4, 10], "box": np.ones((3, 3, 3))}, r"one for each of the 2 systems, got shape \(3, 3, 3\)"),
        ({"systems": [0, 4, 10], "periodic": np.ones((3, 3), bool)}, r"periodic must .* shape \(2, 3\)"),
        ({"systems": [0, 4, 10], "positions": np.zeros((2, 10, 3))}, "not a stack of frames"),
        ({"cutoff": CUTOFFS}, "a table of cutoffs needs types"),
        ({"cutoff": None}, "cutoff must be a number"),
        ({"types": [0] * 10}, r"types needs a table of cutoffs.* got shape \(\)"),
        ({"cutoff": CUTOFFS[:2], "types": [0] * 10}, r"got shape \(2, 3\)"),
        ({"cutoff": CUTOFFS, "types": [0] * 9}, "types must have one value for each of the 10 particles, got 9"),
        (
            {"cutoff": CUTOFFS, "types": [0] * 9 + [3]},
            "types has 3 for particle 9, but the cutoffs are for types 0 to 2",
        ),
        ({"cutoff": CUTOFFS, "types": [-1] * 10}, "types has -1 for particle 0"),
        ({"cutoff": CUTOFFS - 0.05, "types": [0] * 10}, "the cutoff for types 0 and 2 must be 0 or .* got -0.05"),
        ({"cutoff": CUTOFFS * np.nan, "types": [0] * 10}, "the cutoff for types 0 and 0 .* got nan"),
        ({"cutoff": CUTOFFS * 0, "types": [0] * 10}, "the largest cutoff must be positive"),
        ({"cutoff": np.triu(CUTOFFS), "types": [0] * 10, "half": True}, "a half list needs symmetric cutoffs"),
        ({"dtype": np.float16}, "dtype must be float32 or float64"),
    ],
)
def test_bad_arguments_are_refused(target, keywords, message):
    with refused(message):
        target.analyzer.neighbors(**{"positions": POSITIONS[:10], "cutoff": 0.3} | keywords)


@pytest.mark.parametrize("distance", [2e4, 1e9])
@pytest.mark.full_on_opencl
def test_a_tilted_slab_with_one_atom_far_away(target, distance):
    cell = {"box": np.array([[1.0, -1, 0], [1, 1, -2], [1, 1, 1]]), "periodic": [True, True, False]}
    positions = np.vstack([liquid(200)[0], np.full(3, distance)])
    check_neighbors(target, positions[[0, 1, -1]], 0.3, **cell)
    check_neighbors(target, positions, 0.3, **cell)
    for measure in (od.Measure.coordination(0.2, cutoff=0.5), od.Measure.distanceSum()):
        expected = od.Analyzer("Reference").density(positions, measure, **cell)
        np.testing.assert_allclose(target.analyzer.density(positions, measure, **cell), expected, 1e-4, 1e-5)


@pytest.mark.full_on_opencl
@pytest.mark.parametrize("most", [1, 45, 100])
def test_a_stack_that_is_listed_in_parts_gives_the_same_lists_and_errors(target, monkeypatch, most):
    positions, batch = make_batch([20] * 7)
    stack, cells = positions.reshape(7, 20, 3), {name: batch[name] for name in ("box", "periodic")}
    queries = (
        lambda: target.analyzer.neighbors(stack, 0.4, **cells, **FIELDS, firstFrame=10),
        lambda: target.analyzer.nearest(stack, 5, box=cells["box"][0], **FIELDS, firstFrame=10),
    )
    whole = [query() for query in queries]
    monkeypatch.setattr("openmmdensity.core.lists._ATOMS_PER_CALL", most)
    for query, lists in zip(queries, whole, strict=True):
        for found, expected in zip(query(), lists, strict=True):
            assert_list(found, arrays_of(expected))
    stack[6, 3] = np.nan
    with refused("particle 3 in frame 16"):
        queries[0]()
