"""What the names in a formula mean, and the errors."""

import pickle

import numpy as np
import openmm
import pytest
from coresamples import on_targets
from openmm import unit

import openmmdensity as od

X = np.array([[0, 0, 0], [0.3, 0, 0], [0, 0.4, 0]])
PARAMETERS = {"k": 2.0, "q": [1, 2, 3], "r1": 7.0, "f": openmm.Discrete1DFunction([5, 6, 7, 8])}


def compute(text, make=od.Measure.formula, parameters=PARAMETERS):
    return od.Analyzer("Reference").density(X, make(text), parameters=parameters)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("3", [3, 3, 3]),
        ("k*q+x", [2, 4.3, 6]),
        ("sum(1)", [2, 2, 2]),
        ("sum(k)", [4, 4, 4]),
        ("sum(dx)", [0.3, -0.6, 0.3]),
        ("sum(q1*10+q2)", [25, 44, 63]),
        ("sum(n2); n=sum(r)", [1.7, 1.6, 1.5]),
        ("sum(a2); a=f(q)+y", [15.4, 14.4, 13]),
        ("sum(x2-x1)", [0.3, -0.6, 0.3]),
        ("sum(r1)", [14, 14, 14]),  # A whole name goes before a name with a side.
        ("b; a=k; b=a+1;", [3, 3, 3]),  # A definition may stand before its use.
        ("a; a=2*a; a=q", [2, 4, 6]),  # As in OpenMM, the next definition hides the others.
        ("sum(x); x=r; unused=typo", [0.7, 0.8, 0.9]),
        ("sum(r*c2); c=k+1", [2.1, 2.4, 2.7]),
        ("-2^2+2^3^2+pow(q,2)", [509, 512, 517]),
    ],
)
def test_meanings(text, expected):
    np.testing.assert_allclose(compute(text), expected, atol=1e-14)


def test_a_custom_measure_is_the_sum_of_its_expression():
    values = compute("k*q2*s; s=exp(-r)*dy", od.Measure.custom)
    np.testing.assert_array_equal(values, compute("sum(k*q2*s); s=exp(-r)*dy"))
    assert values[0] == pytest.approx(6 * np.exp(-0.4) * 0.4)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sum(s); s=exp(-r/width)", r'in "s=exp\(-r/width\)": unknown symbol \'width\'; it may use r, .* k, r1, q'),
        ("sum(g(r))", r'in "sum\(g\(r\)\)": unknown function \'g\''),
        ("2*r", "in \"2\\*r\": 'r' belongs to a pair, and has no value outside a sum"),
        ("n*s; n=sum(s); s=dx", "in \"n\\*s\": 's' belongs to a pair, and has no value outside a sum"),
        ("q2", "'q2' belongs to a pair"),
        ("sum(n); n=sum(r)", "in \"sum\\(n\\)\": 'n' belongs to an atom.*write n1 for the particle's or n2"),
        ("sum(r*q)", "write q1 for the particle's or q2"),
        ("sum(sum(r))", r"give it a name, as in n=sum\("),
        ("sum(s2); s=r", "'s' belongs to a pair, so there is no 's2'"),
        ("sum(periodicdistance(dx,0,0,0,0,0))", "'dx' belongs to a pair"),
        ("a; a=b+1; b=2*a", "in \"b=2\\*a\": the definition of 'a' is circular"),
        ("n; n=sum(n2)", "the definition of 'n' is circular"),
        ("sum(r,1)", "'sum' takes 1 argument, got 2"),
        ("f(1,2)", "'f' takes 1 argument, got 2"),
        ("a; a=min(1)", "in \"a=min\\(1\\)\": 'min' takes 2 arguments, got 1"),
        ("a; a=exp(-1", r'in "a=exp\(-1": unbalanced parentheses'),
        ("1; 2", 'in "2": after a semicolon comes name=definition'),
        ("", "unexpected end"),
        ("1+" * 200 + "typo" + "+1" * 200, r'in "\.\.\.(1\+){25}typo(\+1){23}\.\.\.": unknown symbol'),
    ],
)
def test_an_error_quotes_its_place(text, message):
    with pytest.raises(openmm.OpenMMException, match=message):
        compute(text)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"q": [1, 2]}, "'q'.*3"),
        ({"q": [1, np.nan, 2]}, "q must be finite"),
        ({"q": np.inf}, "'q' must be finite"),
        ({"q": "two"}, "'q'"),
        ({"q": np.ones((3, 2))}, "'q'"),
        ({"q": 1, "x": 2}, "'x' is both a variable and a parameter"),
        ([("q", 1)], "parameters must be a dict"),
    ],
)
def test_a_bad_parameter_is_named(parameters, message):
    with pytest.raises(openmm.OpenMMException, match=message):
        compute("q+x", parameters=parameters)


def test_parameters_may_have_units_and_need_a_formula():
    np.testing.assert_allclose(
        compute("a+b", parameters={"a": 2 * unit.angstrom, "b": [1, 2, 3] * unit.angstrom}), [0.3, 0.4, 0.5]
    )
    with pytest.raises(openmm.OpenMMException, match="parameters are for a formula"):
        od.Analyzer("Reference").density(X, od.Measure.distanceSum(), parameters={"k": 1})


def test_a_formula_is_a_measure_like_any_other():
    measure = od.Measure.steinhardt(4, "CUBIC D_0=0.3 D_MAX=0.5", "local")
    assert (
        measure
        == od.Measure.formula(measure.parameters["text"], 5 * unit.angstrom)
        == pickle.loads(pickle.dumps(measure))
    )
    assert measure.getRange() == 0.5


@on_targets(("OpenCL", "mixed"), ("CUDA", "mixed"))
def test_a_formula_too_large_for_a_gpu_is_refused(target):
    measure = od.Measure.formula("2*many; many=" + "+".join(f"sum(exp(-{k}*r))" for k in range(1, 300)))
    with pytest.raises(openmm.OpenMMException, match=r'too large for a GPU: the pass that has "many=sum.* 299 numbers'):
        target.analyzer.density(X, measure)
    expected = 2 * np.exp(-np.outer([0.3, 0.4], range(1, 300))).sum()
    assert od.Analyzer("CPU").density(X, measure)[0] == pytest.approx(expected)
