"""Maps that stay on the device, their averages, and the agreement of a Force with an Analyzer."""

import numpy as np
import openmm
import pytest
from coresamples import get_positions, liquid, on_each_platform, on_targets, start
from scipy.spatial.distance import cdist

import openmmdensity as od

POSITIONS, BOX = liquid(40, seed=4)
STACK = np.stack([POSITIONS, POSITIONS + 0.03, POSITIONS[::-1] * 1.1])
RADII = np.linspace(0.12, 0.2, 40)
GRID = od.Grid([-0.21, -0.1, 0.02], [0.07, 0.08, 0.09], [13, 11, 9])


def gaussian_dielectric(positions):
    """Inside 4 and outside 80, from the definition."""
    terms = np.exp(-((cdist(GRID.points().reshape(-1, 3), positions) / (0.93 * RADII)) ** 2))
    return (4 + 76 * np.prod(1 - terms, axis=1)).reshape(GRID.shape)


@on_each_platform
def test_an_average_is_the_mean_of_its_frames_and_survives_a_bad_one(target):
    model = od.Dielectric(RADII, analyzer=target.analyzer)
    average, other = (od.MapAverage(model, POSITIONS, GRID, fit=False) for _ in range(2))
    average.add(STACK[0])
    other.add(STACK[2])
    first = average.getMap().values
    spoiled = STACK[1:].copy()
    spoiled[1, 7, 2] = np.nan
    with pytest.raises(openmm.OpenMMException, match=r"particle 7 in frame 2"):
        average.add(spoiled)
    average.add(STACK[2])
    assert average.count == 3
    expected = [gaussian_dielectric(frame) for frame in STACK]
    np.testing.assert_allclose(average.getMap().values, np.mean(expected, axis=0), atol=5e-3)
    np.testing.assert_allclose(first, expected[0], atol=5e-3)
    np.testing.assert_array_equal(other.getMap().values, model.onGrid(STACK[2], GRID).values)


@on_targets(("CUDA", "single"), ("CUDA", "mixed"), ("CUDA", "double"))
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("measure", [od.Measure.gaussian(), od.Measure.distanceSum()], ids=["bricks", "points"])
def test_maps_stay_on_the_device(target, measure, dtype):
    options = {"dtype": dtype, "scale": -2, "offset": 3}
    maps = target.analyzer.densityOnGrid(STACK, measure, GRID, radii=RADII, device=True, **options)
    assert (type(maps), maps.shape, maps.dtype) == (od.DeviceArray, (3, *GRID.shape), dtype)
    expected = target.analyzer.densityOnGrid(STACK, measure, GRID, radii=RADII, **options)
    np.testing.assert_array_equal(maps.numpy(), expected)

    force = od.DensityForce(measure)
    force.setRadii(RADII)
    live = force.getValuesOnGrid(start(target, POSITIONS, force), GRID, device=True, **options)
    np.testing.assert_allclose(live.numpy(), expected[0], rtol=1e-5, atol=1e-5)

    average = od.MapAverage(od.Dielectric(RADII, analyzer=target.analyzer), POSITIONS, GRID)
    average.add(STACK)
    np.testing.assert_array_equal(average.getMap(device=True).values.numpy(), average.getMap().values)


@on_targets(("Reference", None), ("CPU", None))
def test_other_platforms_refuse_to_keep_a_map(target):
    with pytest.raises(openmm.OpenMMException, match="device=True needs the CUDA platform"):
        target.analyzer.densityOnGrid(POSITIONS, None, GRID, device=True)
    average = od.MapAverage(od.Dielectric(RADII, analyzer=target.analyzer), POSITIONS, GRID)
    average.add(POSITIONS)
    with pytest.raises(openmm.OpenMMException, match="device=True needs the CUDA platform"):
        average.getMap(device=True)


@pytest.mark.full_on_opencl
@on_targets(("CPU", None), ("OpenCL", "mixed"), ("CUDA", "single"), ("CUDA", "mixed"), ("CUDA", "double"))
@pytest.mark.parametrize("size", [300, 2500, 4500])  # On a GPU: tiles, the most pairs that they take, and cells.
@pytest.mark.parametrize("periodic", [False, True])
def test_a_force_and_an_analyzer_give_the_same_bits(target, size, periodic):
    positions, box = liquid(size, seed=size)
    positions += np.random.default_rng(0).integers(-1, 2, (size, 3)) @ box
    gas = openmm.CustomNonbondedForce("0")  # Its cutoff makes a GPU wrap and reorder the atoms.
    gas.setNonbondedMethod(gas.CutoffPeriodic)
    gas.setCutoffDistance(0.3)
    for _ in range(size):
        gas.addParticle([])
    measures = od.Measure.distanceProduct(), od.Measure.coordination(0.25, cutoff=0.6)
    forces = [od.DensityForce(measure, periodic) for measure in measures]
    context = start(target, positions, gas, *forces, box=box)
    context.getIntegrator().step(2)
    x = get_positions(context)
    options = {"box": context.getState().getPeriodicBoxVectors(asNumpy=True) if periodic else None}
    for force, measure in zip(forces, measures, strict=True):
        expected = target.analyzer.density(x, measure, **options)
        np.testing.assert_array_equal(force.getValues(context), expected)
        np.testing.assert_array_equal(force.startValues(context)(), expected)
        np.testing.assert_array_equal(
            force.getValuesOnGrid(context, GRID), target.analyzer.densityOnGrid(x, measure, GRID, **options)
        )
