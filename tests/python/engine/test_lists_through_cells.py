"""Lists of systems so large that a GPU builds cells for them, against the CPU platform's, which has other code."""

import numpy as np
import pytest
from coresamples import on_targets
from listsamples import DODECAHEDRON, FIELDS, SKEW, arrays_of, assert_list, make_batch

import openmmdensity as od

pytestmark = on_targets(("OpenCL", "mixed"), ("CUDA", "mixed"))
CPU = od.Analyzer("CPU")
SIZE = 4200


def make_scene(name, size=SIZE):
    """Positions, and keywords."""
    random = np.random.default_rng(len(name))
    unit = random.uniform(-0.3, 1.3, (size, 3))
    edge = (size / 100) ** (1 / 3)
    boxes = {
        "cube": np.eye(3) * edge,
        "skewed": SKEW * edge,
        "dodecahedron": DODECAHEDRON * edge,
        "thin": np.diag([9.0, 0.3, 12.0]),
        "wire": np.diag([0.7, 0.9, 60.0]),
    }
    if name in boxes:
        return unit @ boxes[name], {"box": boxes[name]}
    cube = unit * edge / 1.6
    far = np.vstack([cube[1:], [[1e7, -3e6, 2e5]]])
    clumped = np.where(np.arange(size)[:, None] % 3 == 0, cube * 4, cube * 0.05)
    lattice = np.argwhere(np.ones((17, 17, 15)))[random.permutation(4335)[:size]] * 0.2
    shuffled = random.permutation(size)
    return {
        "open": (cube, {}),
        "outlier": (far, {}),
        "slab with an outlier": (far, {"box": SKEW * edge, "periodic": (True, False, True)}),
        "almost empty": (cube, {"box": np.eye(3) * 1000.0}),
        "clump": (clumped, {}),
        "plane": (unit[:, :2] * 8, {"box": np.array([[12.0, 0], [5, 11]])}),
        "line": (unit * [0, 100, 0], {}),
        "diagonal": (unit[:, :1] * 100 + unit * 0.1, {}),
        "diagonal in a box": (unit[:, :1] * SKEW.sum(0) * 100 + unit * 0.1, {"box": SKEW * 100}),
        "lattice": (lattice, {"box": np.diag([3.4, 3.4, 3.0])}),
        "groups": (cube, {"box": boxes["skewed"], "groups": np.arange(size) % 7}),
        "two sets": (cube, {"box": boxes["cube"], "particles": shuffled[:-50], "sources": shuffled[50:]}),
        "types": (cube, {"box": boxes["dodecahedron"], "types": np.arange(size) % 3}),
    }[name]


def as_cases(quick, slow):
    return [*quick, *(pytest.param(name, marks=pytest.mark.full_on_opencl) for name in slow)]


SLOW = ["cube", "dodecahedron", "thin", "wire", "open", "outlier", "slab with an outlier", "almost empty", "clump"]
SLOW += ["diagonal", "diagonal in a box"]
SCENES = as_cases(["skewed"], [*SLOW, "plane", "line", "lattice", "groups", "two sets", "types"])
TYPED_CUTOFFS = np.array([[0.4, 0.25, 0], [0.25, 0.1, 0.3], [0, 0.3, 0.35]])


def compare(target, method, *arguments, **keywords):
    expected = arrays_of(getattr(CPU, method)(*arguments, **keywords, **FIELDS))
    assert len(expected["indices"]) > 0
    # The second call knows the length of the first.
    for fields in (FIELDS, {}):
        assert_list(getattr(target.analyzer, method)(*arguments, **keywords, **fields), expected, fields)


@pytest.mark.parametrize("name", SCENES)
def test_neighbors(target, name):
    positions, keywords = make_scene(name)
    compare(target, "neighbors", positions, TYPED_CUTOFFS if name == "types" else 0.4, **keywords)


@pytest.mark.full_on_opencl
@pytest.mark.parametrize("name", ["skewed", "thin", "two sets", "types"])
def test_half_lists(target, name):
    positions, keywords = make_scene(name)
    compare(target, "neighbors", positions, TYPED_CUTOFFS if name == "types" else 0.4, half=True, **keywords)


@pytest.mark.parametrize("name", SCENES)
def test_nearest(target, name):
    positions, keywords = make_scene(name, SIZE if name == "lattice" else 1500)
    compare(target, "nearest", positions, 12, TYPED_CUTOFFS if name == "types" else None, **keywords)


@pytest.mark.full_on_opencl
@pytest.mark.parametrize(("k", "cutoff"), [(1, None), (48, None), (49, None), (300, None), (10**9, 0.95), (40, 0.45)])
def test_nearest_for_any_k(target, k, cutoff):
    positions, keywords = make_scene("cube", 1500)
    compare(target, "nearest", positions, k, cutoff, **keywords)


@pytest.mark.parametrize("copies", [1, 40])
def test_nearest_among_coincident_atoms(target, copies):
    positions, _ = make_scene("open")
    positions[::2] = np.resize(positions[1 : 2 * copies : 2], (SIZE // 2, 3))
    compare(target, "nearest", positions, 3)


@pytest.mark.parametrize("seed", [0, 1, *(pytest.param(s, marks=pytest.mark.full_on_opencl) for s in range(2, 24))])
def test_nearest_in_clouds_of_very_uneven_density(target, seed):
    random = np.random.default_rng(seed)
    size = random.integers(1200, 3000)
    centres = random.standard_t(2, (random.integers(1, 30), 3))
    positions = centres[random.integers(len(centres), size=size)]
    positions += random.standard_t(random.choice([1, 2, 5]), (size, 3)) * 10 ** random.uniform(-4, -0.5)
    keywords = {}
    if seed % 2:
        box = [np.eye(3), SKEW, DODECAHEDRON][seed % 3] * 10 ** random.uniform(0, 1.5)
        keywords = {"box": box, "periodic": [True, seed % 5 != 0, seed % 7 != 0]}
    if seed % 4 == 2:
        keywords["systems"] = [0, 3, size // 3, size // 3, size]
    if seed % 6 == 3:
        keywords |= {"particles": np.arange(0, size, 2), "sources": np.arange(size // 4, size)}
    cutoff = 0.3 if seed % 8 == 5 else None
    compare(target, "nearest", positions, random.choice([1, 12, 70]), cutoff, **keywords)


@pytest.mark.full_on_opencl
@pytest.mark.parametrize("method", ["neighbors", "nearest"])
@pytest.mark.parametrize("is_selected", [False, True])
def test_a_batch_of_large_and_tiny_systems(target, method, is_selected):
    positions, keywords = make_batch([3000, 0, 2, 4500, 33, 1, 2600, 700, 5])
    shuffled = np.random.default_rng(1).permutation(len(positions))
    selection = {"particles": shuffled[:-900], "sources": shuffled[600:]} if is_selected else {}
    compare(target, method, positions, 0.45 if method == "neighbors" else 9, **keywords, **selection)


@pytest.mark.full_on_opencl
def test_sources_beyond_two_rounds_of_the_sort(target):
    positions, keywords = make_scene("cube", 300_000)
    compare(target, "neighbors", positions, 0.2, **keywords)


@pytest.mark.parametrize("stray", [35, 45, 300, 10**6])
def test_atoms_that_have_strayed_through_many_boxes(target, stray):
    positions, keywords = make_scene("skewed", 400)
    positions += (
        np.random.default_rng(2).integers(-stray, stray, (400, 3))
        * (np.arange(400) % 50 == 7)[:, None]
        @ keywords["box"]
    )
    compare(target, "neighbors", positions, 0.3, **keywords)
