"""What the Python layer accepts, refuses and returns."""

import copy
import pickle

import numpy as np
import openmm
import pytest
from coresamples import assert_log_products, close_pairs, liquid, on_each_platform, on_reference, start
from openmm import Vec3, unit

import openmmdensity as od

POSITIONS, BOX = liquid(40)
RADII = np.linspace(0.1, 0.2, 40)


def read_only(array):
    return np.frombuffer(array.tobytes()).reshape(array.shape)


FORMS = {
    "fortran": np.asfortranarray,
    "strided": lambda x: np.repeat(np.repeat(x, 2, axis=0), 3, axis=1)[::2, ::3],
    "reversed": lambda x: x[::-1].copy()[::-1],
    "big-endian": lambda x: x.astype(">f8"),
    "unaligned": lambda x: np.frombuffer(b"\0" + x.tobytes(), offset=1).reshape(x.shape),
    "read-only": read_only,
    "lists": lambda x: x.tolist(),
    "vec3": lambda x: [Vec3(*row) for row in x],
    "angstroms": lambda x: unit.Quantity(x * 10, unit.angstrom),
    "quantity-of-vec3": lambda x: [Vec3(*row) for row in x * 10] * unit.angstrom,
    "list-of-quantities": lambda x: [Vec3(*row) * unit.picometer for row in x * 1000],
}


@on_reference
@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_any_form_of_array_gives_the_clean_result(target, form):
    analyzer = target.analyzer
    assert_log_products(analyzer.density(form(POSITIONS)), POSITIONS, target)
    np.testing.assert_array_equal(analyzer.neighbors(form(POSITIONS), 0.4).pairs(), close_pairs(POSITIONS, 0.4))
    box, points = BOX + np.tri(3, k=-1) * 0.1, POSITIONS[:5] + 0.05
    np.testing.assert_allclose(
        analyzer.density(form(POSITIONS), box=form(box), points=form(points)),
        analyzer.density(POSITIONS, box=box, points=points),
        rtol=1e-12,
    )


def test_float32_positions_are_taken_as_they_are(target):
    single = (POSITIONS + 100).astype(np.float32)
    exact = single.astype(np.float64)
    assert_log_products(target.analyzer.density(single), exact, target)
    assert_log_products(target.analyzer.density(np.asfortranarray([single, single]))[1], exact, target)
    np.testing.assert_array_equal(target.analyzer.neighbors(single, 0.4).pairs(), close_pairs(exact, 0.4))


@on_reference
def test_every_length_takes_a_unit(target):
    angstrom, measure = unit.angstrom, od.Measure
    assert measure.distanceProduct(1 * angstrom) == measure.distanceProduct(0.1)
    assert measure.custom("r", 3 * angstrom) == measure.custom("r", 0.3)
    in_angstroms = measure.coordination(3 * angstrom, d0=1 * angstrom, cutoff=9 * angstrom)
    assert in_angstroms == measure.coordination(0.3, d0=0.1, cutoff=0.9)
    assert od.NeighborListForce(4.5 * angstrom).getCutoff() == 0.45
    np.testing.assert_allclose(
        target.analyzer.density(POSITIONS, measure.gaussian(), radii=RADII * 10 * angstrom),
        target.analyzer.density(POSITIONS, measure.gaussian(), radii=RADII),
        rtol=1e-12,
    )
    force = od.DensityForce()
    force.addGlobalParameter("k", 1 * unit.kilocalorie_per_mole)
    force.addPerParticleParameter("reach", [1 * angstrom, 0.2 * unit.nanometer])
    assert force.getGlobalParameters() == {"k": pytest.approx(4.184)}
    np.testing.assert_allclose(force.getPerParticleParameters()["reach"], [0.1, 0.2])


@on_reference
@pytest.mark.parametrize(
    "indices", [range(3, 9, 2), (3, 5, 7), np.uint8([3, 5, 7]), np.int64([3, 0, 5, 0, 7])[::2]], ids=repr
)
def test_any_form_of_indices(target, indices):
    assert_log_products(target.analyzer.density(POSITIONS, particles=indices), POSITIONS[[3, 5, 7]], target)


BAD_ARGUMENTS = [
    ({"positions": POSITIONS.T}, r"positions.*\(3, 40\)"),
    ({"positions": POSITIONS.ravel()}, r"positions.*\(120,\)"),
    ({"positions": np.zeros((1, 2, 4, 3))}, r"positions.*\(1, 2, 4, 3\)"),
    ({"positions": [[0, 0, 0], [1, 1]]}, "positions.*rectangular"),
    ({"positions": POSITIONS * 1j}, "positions.*complex"),
    ({"positions": "protein.pdb"}, "positions"),
    ({"positions": None}, "positions"),
    ({"positions": POSITIONS * unit.picosecond}, "positions.*picosecond"),
    ({"box": [2, 2, 2]}, r"box.*\(3,\)"),
    ({"box": [BOX, BOX]}, r"box.*\(2, 3, 3\)"),
    ({"box": np.ones((3, 3))}, "box.*singular"),
    ({"box": BOX, "periodic": [True, False]}, "periodic"),
    ({"box": BOX, "periodic": "no"}, "periodic.*no"),
    ({"particles": [0.0, 1.5]}, "particles.*float64"),
    ({"particles": RADII > 0.15}, "particles.*flatnonzero"),
    ({"particles": [[0, 1]]}, r"particles.*\(1, 2\)"),
    ({"sources": [2**32 + 1]}, "sources.*4294967297"),
    ({"sources": [40]}, "sources.*40"),
    ({"groups": [0, 1]}, "groups.*40.*2"),
    ({"radii": -RADII}, r"radii.*-0\.1"),
    ({"points": [0, 0, 0]}, r"points.*\(3,\)"),
    ({"measure": "distanceProduct"}, "measure.*distanceProduct"),
]


@on_reference
@pytest.mark.parametrize(("arguments", "message"), BAD_ARGUMENTS, ids=[message for _, message in BAD_ARGUMENTS])
def test_a_bad_argument_is_named(target, arguments, message):
    with pytest.raises(openmm.OpenMMException, match=message):
        target.analyzer.density(**{"positions": POSITIONS} | arguments)


def test_a_bad_coordinate_is_named_with_its_frame(target):
    stack = np.array([POSITIONS] * 4)
    stack[2, 17, 1] = np.nan
    with pytest.raises(openmm.OpenMMException, match="particle 17 in frame 102"):
        target.analyzer.density(stack, firstFrame=100)
    with pytest.raises(openmm.OpenMMException, match="particle 17 in frame 2"):
        target.analyzer.neighbors(stack, 0.4)


def test_results_have_the_shape_of_the_input(target):
    density, stack = target.analyzer.density, np.array([POSITIONS] * 2)
    assert density([]).shape == (0,)
    assert density(stack[:0]).shape == (0, 40)
    assert density(stack[:1]).shape == (1, 40)
    assert density(stack, particles=[]).shape == (2, 0)
    assert density(stack, points=np.ones((7, 3))).shape == (2, 7)
    assert density(POSITIONS, points=[]).shape == (0,)
    assert_log_products(density(POSITIONS[:9, :2] * 5), POSITIONS[:9, :2] * 5, target)
    assert target.analyzer.neighbors([], 1).pairs().shape == (0, 2)


def test_a_grid_holds_the_values_at_its_points(target):
    grid, measure = od.Grid.around(POSITIONS, 1 * unit.angstrom, padding=0.2), od.Measure.gaussian()
    points = grid.points()
    assert (points[0, 0, 0] <= POSITIONS.min(axis=0) - 0.2).all()
    assert (points[-1, -1, -1] >= POSITIONS.max(axis=0) + 0.2).all()
    terms = np.exp(-((points[..., None, :] - POSITIONS) ** 2).sum(axis=-1) / (0.93 * RADII) ** 2)
    values = target.analyzer.densityOnGrid(POSITIONS, measure, grid, radii=RADII, dtype=np.float32)
    assert values.dtype == np.float32
    np.testing.assert_allclose(values, 1 - np.prod(1 - terms, axis=-1), rtol=0, atol=target.relative_bound + 2e-7)


@on_each_platform
def test_results_own_their_memory(target):
    density, pairs = od.DensityForce(), od.NeighborListForce(0.4)
    context = start(target, POSITIONS, density, pairs)

    def query(positions):
        context.setPositions(positions)
        lists = pairs.getNeighbors(context, True, True, True), target.analyzer.neighbors(positions, 0.4, vectors=True)
        arrays = [array for found in lists for array in (found.offsets, found.indices, found.vectors)]
        analyzed = [target.analyzer.density(positions), target.analyzer.distances(positions)]
        return [*arrays, lists[0].distances, lists[0].shifts, density.getValues(context), *analyzed]

    results = query(POSITIONS)
    saved = copy.deepcopy(results)
    query(POSITIONS[::-1] * 0.9)
    for array, original in zip(results, saved, strict=True):
        assert type(array) is np.ndarray
        assert array.flags.owndata and array.flags.writeable and array.flags.c_contiguous
        np.testing.assert_array_equal(array, original)
    assert [array.dtype for array in results[:3]] == [np.int64, np.int32, np.float64]


@pytest.mark.parametrize(
    "measure",
    [
        od.Measure.distanceProduct(0.1),
        od.Measure.distanceSum(),
        od.Measure.inverseSquare(),
        od.Measure.coordination(0.3, 8, 14, 0.1),
        od.Measure.coordination(0.3, cutoff=0.1 + 0.7),
        od.Measure.gaussian(1.1, 2),
        od.Measure.custom("exp(-r)", 0.5),
    ],
    ids=repr,
)
def test_a_measure_is_a_value(measure):
    for duplicate in (copy.deepcopy(measure), pickle.loads(pickle.dumps(measure)), eval(f"od.{measure!r}")):
        assert duplicate == measure
        assert hash(duplicate) == hash(measure)
    assert od.DensityForce(measure).getMeasure() == measure != od.Measure.distanceProduct()


def test_the_default_platform_opens_quietly_and_is_never_opencl_on_a_processor(capfd):
    analyzer = od.Analyzer()
    assert analyzer.density([[0, 0, 0], [0, 0, 2]]) == pytest.approx(np.log([2, 2]), abs=1e-6)
    assert analyzer.properties.get("OpenCLPlatformName") != "Portable Computing Language"
    assert capfd.readouterr().out == ""
