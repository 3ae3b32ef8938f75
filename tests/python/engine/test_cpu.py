"""What is particular to the CPU platform: threads, instruction sets, and inputs that change its way of working."""

import subprocess
import sys

import numpy as np
import openmm
import pytest
from coresamples import liquid, log_products, make_system
from listsamples import make_batch
from scipy.spatial.distance import cdist

import openmmdensity as od

SIZE = 9000
SKEW = np.array([[1, 0, 0], [0.3, 1, 0], [-0.4, 0.45, 1]])
MEASURES = {
    "product": od.Measure.distanceProduct(),
    "sum": od.Measure.distanceSum(),
    "inverse-square": od.Measure.inverseSquare(),
    "coordination": od.Measure.coordination(0.25, cutoff=0.6),
    "gaussian": od.Measure.gaussian(),
    "custom": od.Measure.custom("exp(-r)", cutoff=0.4),
}
FIELDS = {"distances": True, "vectors": True, "shifts": True}


@pytest.fixture(params=["baseline", "avx2", "avx512"])
def analyzer(request, monkeypatch):
    """An Analyzer on each instruction set that this processor has."""
    monkeypatch.setenv("OPENMM_DENSITY_SIMD", request.param)
    try:
        analyzer = od.Analyzer("CPU", {"Threads": 3})
        analyzer.density(np.eye(3))
    except openmm.OpenMMException as error:
        if "this processor does not support" not in str(error):
            raise
        pytest.skip(str(error))
    return analyzer


def assert_same_for_any_threads(compute):
    """`compute` takes the platform's properties, and gives a list of arrays."""
    alone, *others = (compute({"Threads": str(threads)}) for threads in (1, 2, 7))
    assert all(np.any(array) for array in alone)
    for arrays in others:
        assert [array.tobytes() for array in arrays] == [array.tobytes() for array in alone]


def list_arrays(neighbors):
    arrays = neighbors.offsets, neighbors.indices, neighbors.distances, neighbors.vectors, neighbors.shifts
    return [array for array in arrays if array is not None]


@pytest.mark.parametrize("name", MEASURES)
def test_densities_do_not_depend_on_threads(name):
    positions, box = liquid(SIZE)
    positions[1] = positions[0] + 1e-4
    stack = np.stack([liquid(600, seed)[0] for seed in range(9)])

    def compute(properties):
        density = od.Analyzer("CPU", properties).density
        measure, radii = MEASURES[name], np.full(SIZE, 0.15)
        return [
            density(positions, measure, radii=radii),
            density(positions, measure, radii=radii, box=SKEW @ box, particles=np.arange(0, SIZE, 5)),
            density(positions, measure, radii=radii, box=box, groups=np.arange(SIZE) // 3),
            density(stack, measure, radii=radii[:600]),
        ]

    assert_same_for_any_threads(compute)


@pytest.mark.parametrize("name", MEASURES)
def test_bias_forces_do_not_depend_on_threads(name):
    positions, box = liquid(2000)

    def compute(properties):
        force = od.DensityForce(MEASURES[name], periodic=True)
        force.setRadii(np.full(len(positions), 0.15))
        force.setEnergyFunction("rho^2")
        system = make_system(len(positions), force, box=box)
        platform = openmm.Platform.getPlatformByName("CPU")
        context = openmm.Context(system, openmm.VerletIntegrator(0.001), platform, properties)
        context.setPositions(positions)
        state = context.getState(forces=True, energy=True)
        quantities = state.getForces(asNumpy=True), state.getPotentialEnergy()
        return [np.array(quantity.value_in_unit_system(openmm.unit.md_unit_system)) for quantity in quantities]

    assert_same_for_any_threads(compute)


def test_lists_maps_packed_ranges_and_searches_do_not_depend_on_threads():
    positions, box = liquid(2 * SIZE)
    rows = np.random.default_rng(0).integers(0, 4, (20000, 70), dtype=np.uint8)
    grid = od.Grid([0, 0, 0], 0.06, [40, 35, 33])

    def compute(properties):
        analyzer = od.Analyzer("CPU", properties)
        return [
            *list_arrays(analyzer.neighbors(positions, 0.4, box=SKEW @ box)),
            *list_arrays(analyzer.neighbors(positions, 0.3, box=box, half=True, **FIELDS)),
            analyzer.densityOnGrid(positions, od.Measure.gaussian(), grid, radii=np.full(len(positions), 0.1)),
            analyzer.distances(positions[:800], box=SKEW),
            analyzer.tripletSums(positions[:120, 0]),
            *od.FrameIndex(rows, analyzer).search(rows[:40], 50),
        ]

    assert_same_for_any_threads(compute)


def test_an_unknown_instruction_set_is_refused_with_the_choices(monkeypatch):
    monkeypatch.setenv("OPENMM_DENSITY_SIMD", "mmx")
    with pytest.raises(openmm.OpenMMException, match=r"OPENMM_DENSITY_SIMD is 'mmx'.*unknown.*choose from baseline"):
        od.Analyzer("CPU").density(np.eye(3))


@pytest.mark.parametrize("size", [511, 512, 1023, 1025, 2113])
@pytest.mark.parametrize("gas_width", [0, 30, 300, 1e5])
def test_product_of_a_drop_in_a_thin_gas(analyzer, size, gas_width):
    positions = liquid(size, seed=size)[0]
    if gas_width:
        positions[:150] = np.random.default_rng(size).normal(0, gas_width, (150, 3))
    np.testing.assert_allclose(analyzer.density(positions), log_products(positions), rtol=0, atol=5e-7 * size)


@pytest.mark.parametrize("groups", [None, np.arange(600)], ids=["both-ways", "one-way"])
def test_product_of_a_straggler_that_shares_a_tile_with_a_far_point(analyzer, groups):
    positions = liquid(600)[0]
    for seed in range(8):
        # Cells are cut at equal steps from -4001 to 3999, so the cut at -1 parts the straggler from the drop.
        positions[:4] = np.outer([-4001, 3999, -495, -np.random.default_rng(seed).uniform(2, 3)], [1, 0, 0])
        values = analyzer.density(positions, groups=groups)
        np.testing.assert_allclose(values, log_products(positions), rtol=0, atol=5e-7 * 600)


@pytest.mark.parametrize("gap", [0, 1e-9, 1e-4])
def test_product_with_close_pairs_across_the_faces_of_the_box(analyzer, gap):
    positions, box = liquid(1000)
    # Pairs astride the faces of the cell that is centred on particle 0, so that their ends fall in distant tiles.
    positions[1:20, 0] = positions[0, 0] + (box[0, 0] - gap) / 2
    positions[21:40] = positions[1:20] + np.array([gap, 0, 0])
    vectors = positions[:, None] - positions
    vectors -= np.round(vectors / box[0, 0]) * box[0, 0]
    with np.errstate(divide="ignore"):
        expected = np.log(np.linalg.norm(vectors, axis=2) + np.eye(1000)).sum(axis=1)
    np.testing.assert_allclose(analyzer.density(positions, box=box), expected, rtol=0, atol=5e-7 * 1000)


@pytest.mark.parametrize("box", [None, 6 * SKEW], ids=["open", "periodic"])
def test_product_of_atoms_in_twins_and_in_a_pile(analyzer, box):
    positions = np.random.default_rng(0).uniform(0, 3, (1500, 3))
    positions[::3], positions[1:300:3], positions[301] = positions[0], positions[2:300:3], positions[0] + 1e-9
    found, expected = (a.density(positions, box=box) for a in (analyzer, od.Analyzer("Reference")))
    assert np.isinf(expected).sum() == 700
    np.testing.assert_allclose(found, expected, rtol=0, atol=5e-7 * 1500)


def make_parts(name, count=30_000):
    """Cubes of water's density in mostly empty bounds."""
    random = np.random.default_rng(0)
    corners = {"two": [0, 100], "near": [0, 16], "three": [0, 60, 1e5], "flat": [0, 100]}.get(name, [0])
    positions = random.uniform(0, (count / len(corners) / 100) ** (1 / 3), (count, 3))
    positions += np.repeat(corners, count // len(corners))[:, None]
    if name != "two":
        positions[:: count // 50] = random.normal(0, 300, (50, 3))
    return positions * [1, 1, name != "flat"]


@pytest.mark.parametrize(
    "name", ["three", *(pytest.param(name, marks=pytest.mark.full) for name in ("two", "near", "flat", "stragglers"))]
)
@pytest.mark.parametrize("case", ["product", "sum", "inverse-square", "weights", "groups", "split-groups", "sets"])
def test_long_ranged_sums_of_parts_that_lie_far_apart(name, case):
    positions, random = make_parts(name), np.random.default_rng(1)
    atoms = np.arange(len(positions))
    weights = random.uniform(-1, 1, len(atoms)) if case == "weights" else np.ones(len(atoms))
    groups = {"groups": atoms // 5, "split-groups": atoms % 7000}.get(case, atoms)
    particles, sources = (atoms[::-1][:25_000], atoms[:28_000]) if case == "sets" else (atoms, atoms)
    keywords = {"weights": weights} if case == "weights" else {"groups": groups} if "groups" in case else {}
    measure = MEASURES.get(case, MEASURES["product"])
    found = od.Analyzer("CPU").density(positions, measure, particles=particles, sources=sources, **keywords)

    rows = np.arange(0, len(particles), 200)
    distances = cdist(positions[particles[rows]], positions[sources])
    is_pair = groups[particles[rows], None] != groups[sources]
    term = {"sum": np.positive, "inverse-square": lambda r: r**-2}.get(case, np.log)
    expected = (term(np.where(is_pair, distances, 1)) * is_pair) @ weights[sources]
    bound = 5e-7 * np.abs(weights[sources]).sum() if term is np.log else 5e-5 * expected.max()
    np.testing.assert_allclose(found[rows], expected, rtol=0, atol=bound)


@pytest.mark.parametrize("box", [None, 4 * SKEW], ids=["open", "periodic"])
@pytest.mark.parametrize("keywords", [{}, {"half": True}, {"particles": range(0, 1500, 2), "sources": range(1500)}])
def test_lists_in_which_rare_types_have_long_cutoffs(analyzer, box, keywords):
    """Sites of a lattice put pairs right at each cutoff."""
    random = np.random.default_rng(0)
    positions = random.integers(0, 40, (1500, 3)) / 10
    types = random.permutation(np.repeat([0, 1, 2, 3], [900, 588, 10, 2]))
    cutoffs = [[0.3, 0.2, 0.9, 2.5], [0.2, 0, 0.1, 0], [0.9, 0.1, 1.5, 0.5], [2.5, 0, 0.5, 3]]
    found, expected = (
        a.neighbors(positions, cutoffs, types=types, box=box, **keywords, **FIELDS)
        for a in (analyzer, od.Analyzer("Reference"))
    )
    assert all(map(np.array_equal, list_arrays(found), list_arrays(expected)))


@pytest.mark.parametrize("box", [None, 6 * SKEW], ids=["open", "periodic"])
def test_gaussians_of_very_unequal_radii(analyzer, box):
    random = np.random.default_rng(0)
    positions, radii = random.uniform(0, 6, (1500, 3)), random.choice([0, 0.05, 0.1], 1500)
    radii[[7, 800]] = 0.6, 1.5
    probes = {"particles": np.arange(0, 1500, 3), "sources": np.arange(1500)}
    for selection in ({}, probes):
        found, expected = (
            a.density(positions, MEASURES["gaussian"], radii=radii, box=box, **selection)
            for a in (analyzer, od.Analyzer("Reference"))
        )
        np.testing.assert_allclose(found, expected, rtol=0, atol=5e-5)


@pytest.mark.parametrize("name", ["CPU", "Reference"])
@pytest.mark.parametrize("count", [1, 120])
def test_a_hopeless_list_of_few_rows_is_refused_from_an_estimate(name, count):
    positions, expected = np.random.default_rng(0).random((20_000, 3)), count * 20_000 * 4 / 3 * np.pi * 70**3
    selection = {"particles": range(count), "sources": range(20_000)}
    with pytest.raises(openmm.OpenMMException, match=r"of about \d+ pairs needs") as refusal:
        od.Analyzer(name).neighbors(positions, 70, box=np.eye(3), **selection, **FIELDS)
    assert int(str(refusal.value).split("about ")[1].split()[0]) == pytest.approx(expected, rel=0.05)


@pytest.mark.parametrize("box", [None, np.eye(3), 0.1 * np.eye(3)], ids=["open", "periodic", "images"])
@pytest.mark.parametrize("groups", [None, np.arange(1500) // 400], ids=["alone", "groups"])
def test_the_nearest_in_and_around_piles_of_coincident_atoms(box, groups):
    positions = np.random.default_rng(0).random((1500, 3))
    positions[::2], positions[1::8], positions[700:1000:2] = 0.25, 0.5, 1.25
    positions[3:900:8] = positions[3:27:8].repeat(40, axis=0)[:113]
    rows = {"particles": range(0, 1500, 7), "sources": range(1500)}
    found, expected = (
        od.Analyzer(name).nearest(positions, 12, box=box, groups=groups, **rows, **FIELDS)
        for name in ("CPU", "Reference")
    )
    assert all(map(np.array_equal, list_arrays(found), list_arrays(expected)))


def test_the_nearest_among_sources_far_away():
    positions = np.random.default_rng(0).random((4400, 3)) + 30 * (np.arange(4400) >= 400)[:, None]
    found = od.Analyzer("CPU").nearest(positions, 5, particles=range(400), sources=range(400, 4400))
    np.testing.assert_array_equal(found.padded(), 400 + cdist(positions[:400], positions[400:]).argsort()[:, :5])


def test_rows_too_long_to_keep_between_the_passes(analyzer):
    positions = np.random.default_rng(0).uniform(0, 1, (100000, 3))
    found = analyzer.neighbors(positions, 0.9, particles=np.arange(40), sources=np.arange(40, len(positions)))
    is_near = cdist(positions[:40], positions[40:]) < 0.9
    np.testing.assert_array_equal(np.diff(found.offsets), is_near.sum(axis=1))
    np.testing.assert_array_equal(found.indices, np.nonzero(is_near)[1] + 40)


@pytest.mark.parametrize("cutoff", [0.5, 0.83, 2])
@pytest.mark.parametrize("options", [{}, {"half": True}, {"half": True, **FIELDS}, {"groups": np.arange(27) // 2}])
def test_lists_of_a_small_crystal_match_reference(analyzer, cutoff, options):
    positions = np.indices((3, 3, 3)).reshape(3, -1).T / 4
    box = np.array([[3, 0, 0], [1, 3, 0], [-7, 2, 3]]) / 4
    found, expected = (a.neighbors(positions, cutoff, box=box, **options) for a in (analyzer, od.Analyzer("Reference")))
    assert len(expected.indices) > 0
    for array, wanted in zip(list_arrays(found), list_arrays(expected), strict=True):
        np.testing.assert_array_equal(array, wanted)


def assert_lists_in_a_row(analyzer, frames, cutoff, **keywords):
    """Frames that differ little are served by a skin. Each is a pair of positions and a box."""
    reference = od.Analyzer("Reference")
    for step, (positions, box) in enumerate(frames):
        fields = (FIELDS, {}, {"shifts": True})[step % 3]
        found, expected = (a.neighbors(positions, cutoff, box=box, **keywords, **fields) for a in (analyzer, reference))
        assert len(expected) > 0
        for array, wanted in zip(list_arrays(found), list_arrays(expected), strict=True):
            np.testing.assert_array_equal(array, wanted, err_msg=f"step {step}")


SKIN_CASES = {
    "open": (900, None, 0.3, {}),
    "skewed": (900, SKEW, 0.3, {"half": True}),
    "images": (5, SKEW, 0.6, {"half": True}),
    "plane": (300, np.eye(2), 0.3, {}),
    "types": (300, np.eye(3), [[0.3, 0.2], [0, 0.25]], {"types": np.arange(300) % 2}),
    "sets": (
        300,
        SKEW,
        0.3,
        {"particles": range(250, 0, -2), "sources": range(90, 300), "groups": np.arange(300) // 3},
    ),
}


@pytest.mark.parametrize("case", SKIN_CASES.values(), ids=SKIN_CASES)
def test_lists_of_atoms_in_flight_match_reference(analyzer, case):
    """All have the same speed, so some pairs close in as fast as a skin allows for. They start in different cells."""
    (count, shape, cutoff, keywords), random = case, np.random.default_rng(0)
    box = None if shape is None else shape * (count / 100) ** (1 / 3)
    dimensions = 3 if shape is None else len(shape)
    start = random.random((count, 3)) * 2 if box is None else random.uniform(-2, 2, (count, dimensions)) @ box
    velocities = random.choice([-0.005, 0.005], (count, 1)) * np.eye(dimensions)[0]
    assert_lists_in_a_row(analyzer, [(start + step * velocities, box) for step in range(24)], cutoff, **keywords)


def test_a_skin_decides_pairs_at_the_cutoff_exactly(analyzer):
    sites, random = np.indices((6, 6, 6)).reshape(3, -1).T * 0.15, np.random.default_rng(0)
    frames = [(sites + random.normal(0, noise, sites.shape), 0.9 * np.eye(3)) for noise in [0, 1e-16, 1e-8, 1e-7] * 3]
    assert_lists_in_a_row(analyzer, frames, 0.3)


@pytest.mark.parametrize("change", ["box", "jump", "wrap", "stray", "cutoff", "refusal"])
def test_a_skin_does_not_outlive_a_sudden_change(change):
    analyzer, (positions, box) = od.Analyzer("CPU"), liquid(200)
    assert_lists_in_a_row(analyzer, [(positions, box)] * 9, 0.3)
    moved = positions.copy()
    moved[77] += {"jump": 0.2, "wrap": box[0], "stray": 1e8 * box[0]}.get(change, 0)
    if change == "refusal":
        with pytest.raises(openmm.OpenMMException, match="finite"):
            analyzer.neighbors(np.vstack([positions[1:], [np.nan] * 3]), 0.3, box=box)
    frames = [(moved, box * (0.9 if change == "box" else 1))] * 5
    assert_lists_in_a_row(analyzer, frames, 0.4 if change == "cutoff" else 0.3)


def test_batches_and_the_nearest_do_not_depend_on_threads():
    positions, batch = make_batch([5, 3000, 0, *[40] * 60, 700])

    def compute(properties):
        analyzer = od.Analyzer("CPU", properties)
        lists = analyzer.neighbors(positions, 0.4, **batch, **FIELDS), analyzer.nearest(positions, 9, **batch, **FIELDS)
        return [array for found in lists for array in list_arrays(found)]

    assert_same_for_any_threads(compute)


@pytest.mark.full
def test_a_batch_may_mix_rows_that_are_kept_with_rows_that_are_found_twice():
    random = np.random.default_rng(0)
    clump, gas = random.uniform(0, 0.5, (30_000, 3)), random.uniform(2, 5, (200, 3))
    positions = np.vstack([gas[:50], clump, gas, gas[:9] / 9, [1e17, 0, 0], gas[:30] / 9])
    keywords = {
        "systems": [0, 50, 30_250, 30_260, 30_290],
        "box": 20 * np.eye(3),
        "particles": np.r_[:350, 30_050:30_290],
        "sources": np.arange(30_290),
    }
    expected = od.Analyzer("Reference").neighbors(positions, 0.3, **keywords, distances=True)
    for threads in (1, 2):
        analyzer = od.Analyzer("CPU", {"Threads": threads})
        for distances in (False, True):
            found = analyzer.neighbors(positions, 0.3, **keywords, distances=distances)
            assert all(map(np.array_equal, list_arrays(found), list_arrays(expected)))


def test_a_system_that_all_threads_sort_into_cells_does_not_depend_on_them():
    positions = np.random.default_rng(0).normal(0, 2, (40_000, 3)) ** 3

    def compute(properties):
        analyzer = od.Analyzer("CPU", properties)
        values = analyzer.density(positions, od.Measure.coordination(0.01, cutoff=0.02))
        return [values, *list_arrays(analyzer.neighbors(positions, 0.02))]

    assert_same_for_any_threads(compute)


@pytest.mark.parametrize(
    "limit",
    [
        "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])",
        "import os; os.environ['OPENMM_CPU_THREADS'] = '1'",
    ],
)
def test_the_threads_are_those_that_the_process_may_use(limit):
    script = f"{limit}; import openmmdensity as od; print(od.Analyzer('CPU').properties['Threads'])"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "1\n"
