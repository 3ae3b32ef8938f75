"""The bounds of docs/limits.md, on inputs that are hard for float."""

from fractions import Fraction

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import openmmdensity as od

CUBE = np.indices((3, 3, 3)).reshape(3, -1).T * 0.15


def check_product(target, x, rows=slice(None)):
    distances = cdist(x[rows], x)
    expected = np.log(distances, out=np.zeros_like(distances), where=distances > 0).sum(1)
    values = target.analyzer.density(x)[rows]
    np.testing.assert_allclose(values, expected, rtol=0, atol=target.product_bound * len(x))


@pytest.mark.parametrize("scale", [1, 1e-6, 1e6])
@pytest.mark.parametrize("count", [2, 9])
def test_the_product_of_groups_that_lie_far_apart(target, count, scale):
    rng = np.random.default_rng(count)
    for gap in (30, 300, 3000, 3e5):
        x = np.vstack([CUBE + rng.normal(0, 0.01, CUBE.shape) + rng.uniform(0, gap, 3) for _ in range(count)])
        check_product(target, x * scale)
        if scale >= 1:
            check_product(target, rng.permutation(x) * scale)


@pytest.mark.full
@pytest.mark.parametrize(("side", "gap"), [(14, 30), (14, 100), (14, 300), (14, 3000), (30, 100)])
def test_the_product_of_large_groups_that_lie_far_apart(target, side, gap):
    """With the longer side, a mesh is considered first."""
    if side > 14 and target.name not in ("CUDA", "CPU"):
        pytest.skip("takes minutes")
    rng, rows = np.random.default_rng(gap), slice(None, None, 7 if side == 14 else 211)
    group = np.indices((side,) * 3).reshape(3, -1).T * 0.2
    x = np.vstack([group + rng.normal(0, 0.02, group.shape) + far for far in (0, gap)])
    check_product(target, x, rows)
    check_product(target, rng.permutation(x), rows)


def test_a_rational_function_that_has_hardly_fallen_at_its_cutoff(target):
    def s(r):
        return (1 - Fraction(r) ** 63) / (1 - Fraction(r) ** 64)

    measure = od.Measure.coordination(1.0, 63, 64, cutoff=0.62)
    for r in (0.6, 0.61, 0.615, 0.6199):
        value = target.analyzer.density([[0, 0, 0], [r, 0, 0]], measure)[0]
        assert value == pytest.approx(float((s(r) - s(0.62)) / (1 - s(0.62))), rel=target.relative_bound, abs=0)


@pytest.mark.parametrize("r", [0.59, 0.599, 0.59999])
def test_a_lone_pair_just_inside_the_cutoff(target, r):
    s = [1 / (1 + (Fraction(distance) * 4) ** 6) for distance in (r, 0.6)]
    value = target.analyzer.density([[0, 0, 0], [r, 0, 0]], od.Measure.coordination(0.25, cutoff=0.6))[0]
    assert value == pytest.approx(float((s[0] - s[1]) / (1 - s[1])), rel=target.relative_bound, abs=0)


@pytest.mark.parametrize("r", [1, 4, 30])
def test_a_lone_pair_in_a_far_tail(target, r):
    value = target.analyzer.density([[0, 0, 0], [r, 0, 0]], od.Measure.switch("EXP R_0=0.1"))[0]
    assert value == pytest.approx(np.exp(-r / 0.1), rel=target.relative_bound, abs=0)
