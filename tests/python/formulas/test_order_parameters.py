"""Steinhardt's parameters and the environment similarity, against their definitions, freud and PLUMED."""

import itertools

import numpy as np
import openmm
import pytest
from coresamples import liquid
from formulasamples import SKEW, Pairs, assert_close
from openmm import unit
from scipy.special import eval_legendre

import openmmdensity as od

NEIGHBORS_IN_FCC = np.array([v for v in itertools.product([-0.5, 0, 0.5], repeat=3) if np.dot(v, v) == 0.5])
SWITCH = "CUBIC D_0=0.25 D_MAX=0.4"


def make_fcc(cells):
    basis = np.array([[0, 0, 0], [0.5, 0.5, 0], [0.5, 0, 0.5], [0, 0.5, 0.5]])
    return (np.indices([cells] * 3).reshape(3, -1).T[:, None] + basis).reshape(-1, 3)


def switch(r):
    t = np.clip((r - 0.25) / 0.15, 0, 1)
    return (t - 1) ** 2 * (1 + 2 * t)


def compute_steinhardt(x, box, degree, kind):
    """By the addition theorem, which needs no harmonics: products[i, j] is q(i) . q(j)."""
    p = Pairs(x, box, 0.4)
    s, directions = switch(p.r), p.d / p.r[:, None]
    bonds = (p.i == np.arange(len(x))[:, None]) * s / p.sum(s)[p.i]
    products = bonds @ eval_legendre(degree, directions @ directions.T) @ bonds.T
    norms = np.sqrt(products.diagonal())
    if kind == "local":
        return p.sum(s * products[p.i, p.j] / norms[p.i] / norms[p.j]) / p.sum(s)
    mixing = np.eye(len(x))
    np.add.at(mixing, (p.i, p.j), s * (kind == "averaged"))
    return np.sqrt((mixing @ products @ mixing.T).diagonal()) / mixing.sum(axis=1)


@pytest.mark.full_on_opencl
@pytest.mark.parametrize(
    ("degree", "kind"), [(6, "own"), (6, "averaged"), (6, "local"), (1, "own"), (3, "local"), (20, "averaged")]
)
def test_steinhardt_is_its_definition(target, degree, kind):
    x, box = liquid(60)
    values = target.analyzer.density(x, od.Measure.steinhardt(degree, SWITCH, kind), box=box @ SKEW)
    assert_close(values, compute_steinhardt(x, box @ SKEW, degree, kind), target.relative_bound)


@pytest.mark.parametrize(("degree", "expected"), [(4, np.sqrt(7 / 192)), (6, np.sqrt(169 / 512))])
def test_a_crystal_has_the_known_order_and_a_lone_atom_none(degree, expected):
    analyzer, x = od.Analyzer("CPU"), 0.4 * make_fcc(1)
    for kind in ("own", "averaged", "local"):
        measure = od.Measure.steinhardt(degree, SWITCH, kind)
        np.testing.assert_allclose(
            analyzer.density(x, measure, box=0.4 * np.eye(3)), 1 if kind == "local" else expected
        )
        np.testing.assert_array_equal(analyzer.density(10 * x, measure), 0)


@pytest.mark.parametrize("kind", ["own", "averaged"])
def test_steinhardt_agrees_with_freud(kind):
    freud = pytest.importorskip("freud")
    x, box = liquid(1000)
    peer = freud.order.Steinhardt(6, average=kind == "averaged")
    peer.compute((freud.Box.from_matrix(box), x), {"r_max": 0.35})
    sharp = od.Measure.steinhardt(6, "RATIONAL D_0=0.3499999 R_0=1 D_MAX=0.35 NOSTRETCH", kind)
    assert_close(od.Analyzer("CPU").density(x, sharp, box=box), peer.particle_order, 1e-4)


@pytest.mark.parametrize(
    "text",
    [
        "RATIONAL R_0=0.3",
        "RATIONAL R_0=0.2 D_0=0.1 NN=8 MM=14 D_MAX=0.6",
        "EXP R_0=0.2 D_MAX=0.5 NOSTRETCH",
        "GAUSSIAN R_0=0.2 D_0=0.2 D_MAX=0.3",
        "SMAP R_0=0.3 A=3 B=5 D_MAX=0.7",
        "CUBIC D_0=0.1 D_MAX=0.5",
        "TANH R_0=0.3 D_MAX=0.6",
        "COSINUS R_0=0.3 D_0=0.2",
    ],
)
def test_the_switch_in_the_text_is_the_built_in_one(text):
    parameters, (x, _), analyzer = od.Measure.steinhardt(2, text).parameters, liquid(40), od.Analyzer("Reference")
    count = od.Measure.formula("n;" + parameters["text"].split(";", 1)[1], parameters.get("cutoff"))
    assert_close(analyzer.density(x, count), analyzer.density(x, od.Measure.switch(text)), 1e-12)


@pytest.mark.full_on_opencl
@pytest.mark.parametrize("count", [1, 2])
def test_the_similarity_is_its_definition(target, count):
    templates = [0.3 * NEIGHBORS_IN_FCC, 0.22 * np.concatenate([np.eye(3), -np.eye(3)])][:count]
    (x, box), cutoff = liquid(100), max(np.linalg.norm(each[0]) for each in templates) + 3 * 0.06
    p = Pairs(x, box, cutoff)
    overlaps = [p.sum(np.exp(-((p.d[:, None] - t) ** 2).sum(axis=2) / (4 * 0.06**2)).mean(axis=1)) for t in templates]
    measure = od.Measure.environmentSimilarity(templates if count > 1 else templates[0], 0.06)
    expected = np.log(np.exp(100 * np.array(overlaps)).sum(axis=0)) / 100
    assert_close(target.analyzer.density(x, measure, box=box), expected, target.relative_bound)


def test_the_similarity_has_plumeds_published_value():
    """Its regression test envsim/rt-env-sim-fcc has a crystal of 256 atoms that is rounded as in a PDB file."""
    x = np.round(1.5875 * make_fcc(4), 3) / 10
    measure = od.Measure.environmentSimilarity(0.15875 * NEIGHBORS_IN_FCC, 0.01)
    assert od.Analyzer("CPU").density(x, measure, box=0.635 * np.eye(3)).mean() == pytest.approx(0.999991, abs=5e-7)


def test_templates_may_be_written_in_any_way():
    vectors = [[0.5, 0, 0], [0, 0.25, 0]]
    forms = vectors, [vectors], np.array([vectors]), [openmm.Vec3(*v) for v in vectors] * unit.nanometer
    assert {od.Measure.environmentSimilarity(form, 0.1) for form in forms} == {
        od.Measure.environmentSimilarity(np.array(vectors), 0.1, 0.8)
    }


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: od.Measure.steinhardt(0, SWITCH), "l must lie between 1 and 20, got 0"),
        (lambda: od.Measure.steinhardt(6, "CUBIC"), "D_MAX is required"),
        (lambda: od.Measure.steinhardt(6, 0.3), "must be strings"),
        (lambda: od.Measure.steinhardt(6, SWITCH, "mean"), "kind must be 'own', 'averaged' or 'local', got 'mean'"),
        (lambda: od.Measure.environmentSimilarity(np.ones((2, 2)), 0.1), r"shape \(n, 3\), got shape \(2, 2\)"),
        (lambda: od.Measure.environmentSimilarity(np.ones((0, 3)), 0.1), "at least one vector"),
        (lambda: od.Measure.environmentSimilarity([], 0.1), "at least one template"),
        (lambda: od.Measure.environmentSimilarity([[np.nan, 0, 0]], 0.1), "must be finite"),
        (lambda: od.Measure.environmentSimilarity(np.eye(3), -1), "sigma"),
    ],
)
def test_a_bad_argument_is_named(make, message):
    with pytest.raises(openmm.OpenMMException, match=message):
        make()
