"""The values of formulas, against NumPy."""

import numpy as np
import openmm
import pytest
from coresamples import liquid, on_each_platform
from formulasamples import SKEW, Pairs, Rich, assert_close, start_on_reference

import openmmdensity as od

formula = od.Measure.formula
on_slow_opencl = pytest.mark.full_on_opencl


def choose_sets(size):
    random = np.random.default_rng(size)
    sets = {name: random.permutation(size)[: 2 * size // 3] for name in ("particles", "sources")}
    return sets | {"groups": np.arange(size) // 2, "weights": random.uniform(0.5, 2, size)}


def check_rich(target, size, cutoff, box_shape, **options):
    x, box = liquid(size, seed=size)
    box, rich = None if box_shape is None else box @ box_shape, Rich(size)
    values = target.analyzer.density(x, formula(Rich.TEXT, cutoff), box=box, parameters=rich.parameters, **options)
    assert_close(values, rich.compute(x, box, cutoff, **options), target.relative_bound)


@pytest.mark.parametrize("size", [200, 20, 2], ids=["one image", "several", "its own too"])
def test_the_whole_language_within_a_cutoff(target, size):
    check_rich(target, size, 0.55, SKEW)


@on_slow_opencl
@pytest.mark.parametrize("cutoff", [0.55, None])
@pytest.mark.parametrize("box_shape", [None, np.eye(3), SKEW[::-1]], ids=["open", "cube", "turned"])
@pytest.mark.parametrize("size", [9, 150])
def test_one_set_and_two_with_groups_and_weights(target, cutoff, box_shape, size):
    check_rich(target, size, cutoff, box_shape)
    check_rich(target, size, cutoff, box_shape, **choose_sets(size))


@on_slow_opencl
@pytest.mark.parametrize("cutoff", [0.5, None])
@pytest.mark.parametrize("has_two_sets", [False, True])
def test_a_system_of_a_batch_has_the_bits_that_it_has_alone(target, cutoff, has_two_sets):
    sizes = [0, 33, 1, 300, 2, 0, 31]
    frames, boxes = zip(
        *(liquid(size, seed) if size else (np.empty((0, 3)), np.eye(3)) for seed, size in enumerate(sizes)), strict=True
    )
    starts, rich, measure = np.cumsum([0, *sizes]), Rich(sum(sizes)), formula(Rich.TEXT, cutoff)
    boxes = [box + 0.3 * np.eye(3) for box in boxes]
    is_source = np.arange(sum(sizes)) % 3 > 0 if has_two_sets else np.ones(sum(sizes), bool)
    options = {"box": boxes, "systems": starts, "sources": np.flatnonzero(is_source), "parameters": rich.parameters}
    values = target.analyzer.density(np.concatenate(frames), measure, **options)
    for x, box, first in zip(frames, boxes, starts, strict=False):
        atoms = slice(first, first + len(x))
        own = {name: each[atoms] if np.ndim(each) else each for name, each in rich.parameters.items()}
        sources = np.flatnonzero(is_source[atoms])
        if len(x) > 2:
            assert_close(values[atoms], rich.compute(x, box, cutoff, None, sources, atoms), target.relative_bound)
        alone = target.analyzer.density(x, measure, box=box, sources=sources, parameters=own)
        np.testing.assert_array_equal(values[atoms], alone)


@on_slow_opencl
def test_a_stack_and_new_parameters(target):
    frames = np.array([liquid(64, seed)[0] for seed in range(9)])
    box, measure = liquid(64)[1] * 1.3, formula(Rich.TEXT, 0.5)
    for k in (1.5, 2.5):
        rich = Rich(64, k)
        values = target.analyzer.density(frames, measure, box=box, parameters=rich.parameters)
        assert_close(values, [rich.compute(x, box, 0.5) for x in frames], target.relative_bound)


def test_the_bits_do_not_depend_on_the_threads():
    x, box = liquid(3000)
    options = {"box": box, "parameters": Rich(3000).parameters}
    one, three = (od.Analyzer("CPU", {"Threads": n}).density(x, formula(Rich.TEXT, 0.5), **options) for n in (1, 3))
    np.testing.assert_array_equal(one, three)


@pytest.mark.parametrize("simd", ["baseline", "avx2", "avx512"])
def test_each_instruction_set(simd, monkeypatch):
    monkeypatch.setenv("OPENMM_DENSITY_SIMD", simd)
    (x, box), rich = liquid(200), Rich(200)
    try:
        values = od.Analyzer("CPU").density(x, formula(Rich.TEXT, 0.5), box=box, parameters=rich.parameters)
    except openmm.OpenMMException as error:
        if "does not support" not in str(error):
            raise
        pytest.skip(str(error))
    assert_close(values, rich.compute(x, box, 0.5), 1e-11)


@on_slow_opencl
def test_a_dense_clump_has_complete_rows(target):
    x = np.random.default_rng(0).uniform(0, 0.3, (3500, 3))
    values = target.analyzer.density(x, formula("sum(n2)+n; n=sum(1)", 1.0))
    assert_close(values, np.full(3500, 3499.0 * 3500), target.relative_bound)


@on_slow_opencl
def test_points_and_grids_see_the_sources_own_sums(target):
    (x, box), measure = liquid(64), formula("sum(n2*exp(-r)*dx)+z; n=sum(r*w2)", 0.4)
    w, grid = np.linspace(1, 2, 64), od.Grid([0.01, 0.02, 0.03], 0.17, (3, 4, 5))
    points = grid.points().reshape(-1, 3)
    p = Pairs(np.concatenate([x, points]), box, 0.4, range(64))
    expected = p.sum(p.sum(p.r * w[p.j])[p.j] * np.exp(-p.r) * p.d[:, 0])[64:] + points[:, 2]
    options = {"box": box, "parameters": {"w": w}}
    assert_close(target.analyzer.density(x, measure, points=points, **options), expected, target.relative_bound)
    assert_close(target.analyzer.densityOnGrid(x, measure, grid, **options).ravel(), expected, target.relative_bound)
    with pytest.raises(openmm.OpenMMException, match="own value of a per-particle parameter"):
        target.analyzer.density(x, formula("sum(w1)"), points=points, **options)


def test_a_quotient_of_small_differences_keeps_its_digits(target):
    """PLUMED's switch is 0/0 at r0. Each of these dimers is within a few roundings of that, or of a step."""
    r = 0.35 * (1 + np.outer([-1, 1], np.geomspace(3e-10, 0.2, 50)).ravel())
    x = np.repeat(np.arange(100.0), 2)[:, None] * [0, 1.0, 0]
    x[1::2, 0] = r
    values = target.analyzer.density(x, formula("sum((1-(r/0.35)^6)/(1-(r/0.35)^12)+step(r-0.35))", 0.6))
    # The closest have lost digits in double too.
    assert_close(values[::2], 1 / (1 + (r / 0.35) ** 6) + (r > 0.35), max(target.relative_bound, 1e-6))


@on_slow_opencl
@pytest.mark.parametrize("cutoff", [1.0, None])
def test_terms_may_pass_beyond_the_range_of_a_float(target, cutoff):
    x, _ = liquid(30)
    p = Pairs(x, cutoff=cutoff)
    values = target.analyzer.density(
        x, formula("sum(log(1+exp(300*r))+tiny*r/1e-60)", cutoff), parameters={"tiny": 1e-60}
    )
    assert_close(values, p.sum(np.logaddexp(0, 300 * p.r) + p.r), target.relative_bound)


@on_each_platform
@on_slow_opencl
def test_a_value_that_is_not_finite_names_its_atom(target):
    x = np.array([[0, 0, 0], [0.3, 0, 0], [5, 0, 0], [0, 0.3, 0]])
    mean = formula("sum(r)/sum(1)", 0.5)
    with pytest.raises(openmm.OpenMMException, match=r"value for particle 2 is NaN.*select\("):
        target.analyzer.density(x, mean, particles=[3, 2], sources=range(4))
    with pytest.raises(openmm.OpenMMException, match="particle 2 in frame 1 is NaN"):
        target.analyzer.density([x * [0.05, 1, 1], x], mean)
    with pytest.raises(openmm.OpenMMException, match="particle 2 in system 1 is NaN"):
        target.analyzer.density(x[[0, 1, 2, 3, 0]], mean, systems=[0, 2, 5])
    assert_close(target.analyzer.density(x[:2], mean), [0.3, 0.3], target.relative_bound)
    with pytest.raises(openmm.OpenMMException, match="particle 1 is NaN"):
        table = openmm.Discrete1DFunction([4, 5])
        target.analyzer.density(x[:2], formula("f(kind)"), parameters={"f": table, "kind": [1, 2]})


@on_slow_opencl
def test_every_kind_of_table_is_openmms(target):
    random = np.random.default_rng(0)
    ends = np.pad(random.normal(size=(3, 4, 3)), ((0, 1), (0, 1), (0, 1)), "wrap").ravel()

    def make_tables():
        return {
            "c1": openmm.Continuous1DFunction(ends[:7], 0.1, 0.5),
            "c2": openmm.Continuous2DFunction(4, 5, ends[:20], 0, 0.6, 0.1, 0.7),
            "c3": openmm.Continuous3DFunction(4, 5, 4, ends, 0, 0.6, 0.1, 0.7, -1, 0.5),
            "p1": openmm.Continuous1DFunction(ends[:4], 0.1, 0.3, True),
            "p2": openmm.Continuous2DFunction(4, 5, ends[:20], 0, 0.3, 0.1, 0.4, True),
            "p3": openmm.Continuous3DFunction(4, 5, 4, ends, 0, 0.3, 0.1, 0.4, -1, 0.5, True),
            "d1": openmm.Discrete1DFunction(ends[:4]),
            "d2": openmm.Discrete2DFunction(4, 5, ends[:20]),
            "d3": openmm.Discrete3DFunction(4, 5, 4, ends),
        }

    text = "c1(x)+c2(x,y)+c3(x,y,z)+p1(x)+p2(x,y)+p3(x,y,z)+d1(4*x)+d2(4*x,5*y)+d3(4*x,5*y,4*z)"
    x = random.uniform(0, 0.8, (40, 3))
    peer = openmm.CustomCompoundBondForce(1, text + "; x=x1; y=y1; z=z1")
    peer.addBond([0])
    for name, table in make_tables().items():
        peer.addTabulatedFunction(name, table)
    context, expected = start_on_reference(x[:1], peer), []
    for position in x:
        context.setPositions([position])
        expected.append(context.getState(energy=True).getPotentialEnergy()._value)
    assert_close(target.analyzer.density(x, formula(text), parameters=make_tables()), expected, target.relative_bound)


@pytest.mark.parametrize("target", [("CUDA", "mixed")], ids=["CUDA-mixed"], indirect=True)
@pytest.mark.parametrize("size", [200, 20], ids=["one image", "several"])
def test_positions_and_boxes_on_the_device(target, size):
    cupy, (x, box), rich = pytest.importorskip("cupy"), liquid(size), Rich(size)
    frames, boxes = cupy.asarray(np.stack([x, x])), cupy.asarray(np.stack([box, box @ SKEW]))
    values = target.analyzer.density(
        frames, formula(Rich.TEXT, 0.55), box=boxes, parameters=rich.parameters, device=True
    )
    expected = [rich.compute(x, each, 0.55) for each in (box, box @ SKEW)]
    assert_close(cupy.from_dlpack(values).get(), expected, target.relative_bound)
