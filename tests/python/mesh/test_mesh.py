"""Long-ranged measures of systems that are large enough for a mesh, against a brute force on some of their rows."""

import pickle

import numpy as np
import openmm
import openmm.app
import pytest
from hypothesis import given, settings, strategies as st
from scipy.spatial.distance import cdist

import openmmdensity as od

COUNT = 64_000
TERMS = {"distanceProduct": np.log, "distanceSum": lambda r: r, "inverseSquare": lambda r: r**-2.0}


def gas(count, shape=(1, 1, 1), seed=0):
    """Random points as dense as water."""
    edges = np.multiply(shape, (count / 100 / np.prod(shape)) ** (1 / 3))
    return np.random.default_rng(seed).random((count, 3)) * edges


def lattice(*shape):
    return np.indices(shape).reshape(3, -1).T * 0.2


def clumps(size, width):
    offsets = np.random.default_rng(1).normal(0, width, (COUNT // size, size, 3))
    return (gas(COUNT // size)[:, None] * size ** (1 / 3) + offsets).reshape(-1, 3)


def proteins():
    """Copies of villin in water, side by side."""
    pdb = openmm.app.PDBFile(f"{openmm.app.__path__[0]}/data/test.pdb")
    x = pdb.getPositions(asNumpy=True)._value
    return (x + (np.indices((2, 2, 2)).reshape(3, -1).T * np.ptp(x, axis=0))[:, None]).reshape(-1, 3)


def with_outlier(offset):
    return np.concatenate([[offset], gas(COUNT - 1)])


SHAPES = {
    "gas": lambda: gas(COUNT),
    "proteins": proteins,
    "lattice": lambda: lattice(40, 40, 40),
    "plane": lambda: lattice(250, 1, 256),
    "line": lambda: lattice(1, COUNT, 1),
    "slab": lambda: gas(COUNT, (20, 20, 1)),
    "tilted slab": lambda: gas(COUNT, (8, 8, 1)) @ np.linalg.qr(gas(3))[0],
    "rod": lambda: gas(COUNT, (1, 1, 100)),
    "cloud": lambda: np.random.default_rng(0).normal(0, 3, (COUNT, 3)),
    "small clumps": lambda: clumps(20, 0.003),
    "heaps": lambda: clumps(100, 0),
    "large clumps": lambda: clumps(500, 0.01),
    "near groups": lambda: np.concatenate([gas(COUNT // 2), gas(COUNT // 2, seed=1) + np.array([40, 0, 0])]),
    "distant groups": lambda: np.concatenate([gas(COUNT // 2), gas(COUNT // 2, seed=1) + 40]),
    "outlier": lambda: with_outlier([150, 0, 0]),
    "far from the origin": lambda: gas(COUNT) + 1e6,
    "tiny": lambda: gas(COUNT) * 1e-20,
    "huge": lambda: gas(COUNT) * 1e20,
}
PRODUCT_FIRST = [name if name == "distanceProduct" else pytest.param(name, marks=pytest.mark.full) for name in TERMS]
QUICK = ("proteins", "lattice", "line", "slab", "small clumps", "near groups")


@pytest.fixture
def analyzer(target):
    if target.is_double:
        pytest.skip("double precision always sums directly")
    return target.analyzer


def pick_rows(count):
    """The ends, a row of the close pairs of test_coincident_atoms, and some others."""
    return np.unique([0, 2000, count - 1, *np.random.default_rng(2).integers(count, size=46)])


def assert_within_bound(values, name, x, *, particles=None, sources=None, groups=None, weights=None, points=None):
    particles = np.arange(len(x)) if particles is None else particles
    sources = particles if sources is None else sources
    keys = np.arange(len(x)) if groups is None else groups
    rows = pick_rows(len(values))
    distances = cdist(x[particles[rows]] if points is None else points[rows], x[sources])
    factors = np.ones_like(distances) * (1 if weights is None else weights[sources])
    if points is None:
        factors[keys[particles[rows], None] == keys[sources]] = 0
    with np.errstate(divide="ignore"):
        terms = TERMS[name](np.where(factors == 0, 1, distances)) * factors
    expected, is_finite = terms.sum(axis=1), np.isfinite(terms).all(axis=1)
    if name == "distanceProduct":
        bound = 5e-7 * np.abs(factors).sum(axis=1).min()
    else:
        bound = 5e-5 * np.abs(terms[is_finite]).sum(axis=1).max(initial=0)
    np.testing.assert_allclose(values[rows], expected, rtol=0, atol=bound)


def make_measure(name, **options):
    return getattr(od.Measure, name)(**options)


def test_a_large_product_differs_from_the_direct_sum_within_the_bound(analyzer):
    x = gas(COUNT if analyzer.platform == "CUDA" else 24_000)
    by_mesh, direct = analyzer.density(x), analyzer.density(x, od.Measure.distanceProduct(direct=True))
    assert_within_bound(by_mesh, "distanceProduct", x)
    assert_within_bound(direct, "distanceProduct", x)
    assert 0 < np.abs(by_mesh - direct).max() < 5e-7 * len(x)


@pytest.mark.full_on_opencl
@pytest.mark.parametrize(
    ("shape", "name"),
    [
        pytest.param(shape, name, marks=[] if is_quick else [pytest.mark.full])
        for shape in SHAPES
        for name in TERMS
        for is_quick in [shape == "gas" or (shape in QUICK and name == "distanceProduct")]
    ],
)
def test_shapes(analyzer, shape, name):
    x = SHAPES[shape]()
    assert_within_bound(analyzer.density(x, make_measure(name)), name, x)


@pytest.mark.full_on_opencl
@pytest.mark.parametrize("name", PRODUCT_FIRST)
def test_selections_groups_and_weights(analyzer, name):
    rng = np.random.default_rng(3)
    x = gas(100_000)
    options = {
        "particles": rng.permutation(len(x))[:50_000],
        "sources": rng.permutation(len(x))[:80_000],
        "groups": np.where(np.arange(len(x)) < 300, -7, rng.integers(20_000, size=len(x))),
        "weights": rng.normal(0, 1e3, len(x)),
    }
    assert_within_bound(analyzer.density(x, make_measure(name), **options), name, x, **options)


@pytest.mark.full_on_opencl
def test_the_length_unit_counts_each_partner(analyzer):
    x, groups = gas(COUNT), np.arange(COUNT) // 3
    in_angstroms = analyzer.density(x, od.Measure.distanceProduct(0.1), groups=groups)
    assert_within_bound(in_angstroms, "distanceProduct", 10 * x, groups=groups)


@pytest.mark.full_on_opencl
@pytest.mark.parametrize("name", PRODUCT_FIRST)
def test_coincident_atoms(analyzer, name):
    x = gas(COUNT)
    x[1:2000:2] = x[:2000:2]
    x[-10:] = x[-1]
    x[2001:4000:2] = x[2000:4000:2] + 1e-9
    values = analyzer.density(x, make_measure(name))
    assert_within_bound(values, name, x)
    assert np.isinf(values).sum() == (0 if name == "distanceSum" else 2010)
    assert not np.isnan(values).any()


@pytest.mark.full_on_opencl
def test_points_and_grids(analyzer):
    x = gas(COUNT)
    grid = od.Grid.around(x, spacing=0.25, padding=1)
    points = grid.origin + np.indices(grid.shape).reshape(3, -1).T * grid.spacing
    product = od.Measure.distanceProduct()
    assert_within_bound(analyzer.density(x, points=points), "distanceProduct", x, points=points)
    assert_within_bound(analyzer.densityOnGrid(x, product, grid).ravel(), "distanceProduct", x, points=points)


@pytest.mark.full_on_opencl
def test_a_frame_has_the_same_bits_in_any_company(target, analyzer):
    frames = np.array([gas(COUNT), gas(COUNT, (1, 2, 3)), gas(COUNT, seed=1)])
    values = analyzer.density(frames)
    fresh = od.Analyzer(target.name, target.properties | ({"Threads": 1} if target.name == "CPU" else {}))
    for k in (2, 1, 0):
        assert np.array_equal(fresh.density(frames[k]), values[k])


@pytest.mark.full_on_opencl
def test_a_force_and_its_averages(target, analyzer):
    x = gas(COUNT)
    system, force = openmm.System(), od.DensityForce()
    for _ in x:
        system.addParticle(1)
    force.setAveragingInterval(1)
    system.addForce(force)
    context = target.context(system)
    context.setPositions(x)
    values = force.getValues(context)
    assert_within_bound(values, "distanceProduct", context.getState(positions=True).getPositions(True)._value)
    context.getIntegrator().step(2)
    np.testing.assert_allclose(force.getAverages(context).mean, values, rtol=1e-14)


@pytest.mark.full_on_opencl
def test_a_bad_position_is_named_at_once(analyzer):
    x = gas(1_000_000).astype(np.float32)
    x[765_432, 1] = np.nan
    with pytest.raises(openmm.OpenMMException, match="particle 765432"):
        analyzer.density(x)


@pytest.mark.full
@pytest.mark.parametrize("shape", ["distant", "one place"])
def test_what_no_mesh_can_hold_is_summed_directly(analyzer, shape):
    x = with_outlier([1e4, 1e4, 1e4]) if shape == "distant" else np.ones((COUNT, 3))
    name = "distanceSum"
    values = analyzer.density(x, make_measure(name))
    if shape == "distant" and analyzer.platform == "CPU":  # There only the straggler is summed directly.
        assert_within_bound(values, name, x)
    else:
        assert np.array_equal(values, analyzer.density(x, make_measure(name, direct=True)))


@pytest.mark.full
@pytest.mark.parametrize("name", TERMS)
def test_a_million_points(analyzer, name):
    x = gas(1_000_000)
    assert_within_bound(analyzer.density(x, make_measure(name)), name, x)


@settings(max_examples=8, deadline=None, derandomize=True, database=None)
@given(
    edges=st.tuples(*[st.floats(1, 30)] * 3),
    crowding=st.floats(1, 1.5),
    scale=st.floats(1e-3, 1e3),
    name=st.sampled_from(sorted(TERMS)),
    group_size=st.integers(1, 30),
)
def test_any_uneven_block_keeps_the_bound(edges, crowding, scale, name, group_size):
    x = np.random.default_rng(group_size).random((30_000, 3)) ** crowding * edges * scale
    groups = np.arange(len(x)) // group_size
    assert_within_bound(od.Analyzer("CPU").density(x, make_measure(name), groups=groups), name, x, groups=groups)


@pytest.mark.parametrize("name", TERMS)
def test_the_direct_setting_is_kept(name):
    measure = make_measure(name, direct=True)
    assert measure.parameters["direct"] is True
    assert "direct" not in make_measure(name).parameters
    assert pickle.loads(pickle.dumps(measure)) == measure != make_measure(name)
    xml = openmm.XmlSerializer.serialize(od.DensityForce(measure))
    assert od.DensityForce.cast(openmm.XmlSerializer.deserialize(xml)).getMeasure() == measure
    with pytest.raises(openmm.OpenMMException, match="direct must be True or False, got 'no'"):
        make_measure(name, direct="no")


@pytest.mark.full_on_opencl
def test_a_system_has_the_same_bits_in_a_ragged_batch(analyzer):
    systems = [gas(700), gas(COUNT), gas(0), gas(COUNT + 1, (1, 2, 3)), gas(5)]
    starts = np.cumsum([0, *map(len, systems)])
    groups = [np.arange(len(x)) // 3 for x in systems]
    values = analyzer.density(np.concatenate(systems), systems=starts, groups=np.concatenate(groups))
    for k, x in enumerate(systems):
        assert np.array_equal(values[starts[k] : starts[k + 1]], analyzer.density(x, groups=groups[k]))
