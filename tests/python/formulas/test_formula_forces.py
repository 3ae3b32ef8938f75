"""Biases on formulas and functions of the total, against finite differences and OpenMM's own Forces."""

import copy

import numpy as np
import openmm
import pytest
from coresamples import get_positions, liquid, on_each_platform, on_reference, start
from formulasamples import (
    SHAPES,
    SKEW,
    Pairs,
    Rich,
    as_floats,
    assert_close,
    assert_finite_differences,
    evaluate,
    force_bound,
    make_force,
    make_tables,
    start_on_reference,
    write_random,
)

import openmmdensity as od

formula = od.Measure.formula
on_slow_opencl = pytest.mark.full_on_opencl


def assert_same_bias(context, expected, target):
    (energy, forces, derivatives), (their_energy, their_forces, theirs) = evaluate(context), evaluate(expected)
    assert_close(forces, their_forces, force_bound(target))
    assert energy == pytest.approx(their_energy, rel=force_bound(target))
    assert derivatives == pytest.approx(theirs, rel=force_bound(target), abs=force_bound(target) * abs(their_energy))
    np.testing.assert_array_equal(evaluate(context)[1], forces)


def check_rich(target, size, cutoff, is_periodic, **selection):
    """NumPy gives the energy, and its differences the forces and the derivative.

    The energy is large, since a GPU rounds each force to a multiple of 2^-32.
    """
    x, box = liquid(size, seed=size)
    x, box = as_floats(x), (box + 0.5 * (size < 20) * np.eye(3)) @ SKEW if is_periodic else None

    def energy_of(positions, k=1.5):
        return 1000 * k * (np.sum(k * Rich(size, k).compute(positions, box, cutoff, **selection) ** 2) / 50 - 1) ** 2

    parameters = Rich(size).parameters
    force = make_force(
        formula(Rich.TEXT, cutoff), parameters, "k*rho^2", "1000*k*(total/50-1)^2", is_periodic, **selection
    )
    context = start(target, x, force, box=box)
    energy, forces, derivatives = evaluate(context)
    assert energy == pytest.approx(energy_of(x), rel=force_bound(target))
    assert_finite_differences(energy_of, x, forces, force_bound(target))
    slope = (energy_of(x, 1.5 + 1e-6) - energy_of(x, 1.5 - 1e-6)) / 2e-6
    assert derivatives["k"] == pytest.approx(slope, rel=max(force_bound(target), 1e-7))
    assert_same_bias(context, start_on_reference(x, copy.copy(force), box), target)


def test_the_whole_language_has_forces(target):
    check_rich(target, 90, 0.5, True)


@on_slow_opencl
@pytest.mark.parametrize(("size", "cutoff"), [(70, 0.5), (7, 1.0), (70, None)], ids=["one image", "many", "all pairs"])
@pytest.mark.parametrize("is_periodic", [False, True])
def test_forces_of_one_set_and_two(target, size, cutoff, is_periodic):
    check_rich(target, size, cutoff, is_periodic)
    sets = {"particles": np.arange(size // 2)[::-1], "sources": np.arange(size // 4, size)}
    check_rich(target, size, cutoff, is_periodic, **sets)
    check_rich(target, size, cutoff, is_periodic, groups=np.arange(size) // 2, weights=np.linspace(0, 2, size), **sets)


def check_against_generalized_born(target, count, own, pair):
    """A first stage `count`, a term `own` of each atom, and a term `pair` of both atoms' first stages."""
    x, box = liquid(64)
    x, a, fade = as_floats(x), np.linspace(0.5, 1.5, 64), "(1-r/0.43)^2"
    symmetric = f"{fade}*({pair.replace('#', '1').replace('@', '2')}+{pair.replace('#', '2').replace('@', '1')})"
    peer = openmm.CustomGBForce()
    peer.addPerParticleParameter("a")
    peer.addGlobalParameter("k", 0.7)
    peer.addEnergyParameterDerivative("k")
    peer.addComputedValue("n", f"{fade}*{count}", peer.ParticlePairNoExclusions)
    peer.addEnergyTerm(own, peer.SingleParticle)
    peer.addEnergyTerm(symmetric, peer.ParticlePairNoExclusions)
    peer.setNonbondedMethod(peer.CutoffPeriodic)
    peer.setCutoffDistance(0.43)
    for value in a:
        peer.addParticle([value])
    for name, table in make_tables().items():
        peer.addTabulatedFunction(name, table)
    measure = formula(f"{own}+sum({symmetric})/2; n=sum({fade}*{count})", 0.43)
    force = make_force(measure, {"k": 0.7, "a": a} | make_tables(), periodic=True)
    assert_same_bias(start(target, x, force, box=box), start_on_reference(x, peer, box), target)


@on_slow_opencl
@pytest.mark.parametrize("part", range(4))
def test_every_function_agrees_with_custom_gb_force(target, part):
    def add_all(a, b):
        return "(" + "+".join(shape.replace("A", a).replace("B", b) for shape in SHAPES[part::4]) + ")"

    check_against_generalized_born(
        target, add_all("(r*a2)", "(k*a1-r)"), add_all("(n*k)", "(a+z)"), add_all("(r+n@/3)", "(n#*k)")
    )


@on_slow_opencl
@pytest.mark.parametrize("seed", range(8))
def test_random_formulas_agree_with_custom_gb_force(target, seed):
    random = np.random.default_rng(seed)
    names = ["r", "r", "a1", "a2", "k"], ["n", "n", "a", "k", "x", "y"], ["r", "n#", "n@", "a@", "k"]
    check_against_generalized_born(target, *(write_random(random, each, 2) for each in names))


@on_slow_opencl
@pytest.mark.parametrize("seed", range(8))
def test_random_formulas_of_vectors_agree_with_finite_differences(target, seed):
    random, (x, box) = np.random.default_rng(seed), liquid(40, seed)
    text, atom_names = "n3", ["x", "z"]
    for stage in (1, 2, 3):
        pair_names = ["r", "dx", "dy", "dz", *(name + side for name in atom_names[2:] for side in "12")]
        text += (
            f"; n{stage}=sum((1-r/0.4)^2*{write_random(random, pair_names, 2)})+{write_random(random, atom_names, 1)}"
        )
        atom_names += [f"n{stage}"] * 2
    x, sets = as_floats(x), {"particles": range(25), "sources": range(10, 40)} if seed % 2 else {}
    force = make_force(formula(text, 0.4), make_tables(), "sin(rho)", periodic=True, **sets)
    context, reference = start(target, x, force, box=box), start_on_reference(x, copy.copy(force), box)
    assert_same_bias(context, reference, target)

    def energy_of(positions):
        reference.setPositions(positions)
        return evaluate(reference)[0]

    assert_finite_differences(energy_of, x, evaluate(context)[1], force_bound(target))


@on_slow_opencl
@pytest.mark.parametrize("kind", ["own", "averaged", "local"])
def test_a_restraint_on_the_mean_q6(target, kind):
    """The last atom has no neighbor, and there are enough for the total to be added in parts."""
    size = 300 if target.name == "Reference" else 9000
    x = as_floats(np.concatenate([liquid(size - 1)[0], [[-3, 0, 0]]]))
    measure, analyzer = od.Measure.steinhardt(6, "CUBIC D_0=0.25 D_MAX=0.4", kind), od.Analyzer("CPU")
    context = start(target, x, make_force(measure, {}, f"rho/{size}", "5e5*(total-0.5)^2"))
    energy, forces, _ = evaluate(context)

    def energy_of(positions):
        return 5e5 * (analyzer.density(positions, measure).mean() - 0.5) ** 2

    assert energy == pytest.approx(energy_of(x), rel=force_bound(target))
    assert_finite_differences(energy_of, x, forces, max(force_bound(target), 1e-5))
    np.testing.assert_array_equal(forces[-1], 0)


@on_slow_opencl
def test_the_slope_of_a_quotient_of_small_differences(target):
    (x, box), texts = liquid(2000), ["(1-(r/0.3)^6)/(1-(r/0.3)^12)", "1/(1+(r/0.3)^6)"]
    forces = [make_force(od.Measure.custom(text, 0.6), energy="rho^2", periodic=True) for text in texts]
    contexts = [start(target, as_floats(x), force, box=box) for force in forces]
    # The closest of 50,000 pairs lose half their digits in double too.
    assert_close(evaluate(contexts[0])[1], evaluate(contexts[1])[1], max(force_bound(target), 1e-5))


@on_slow_opencl
def test_a_branch_that_is_not_taken_exerts_no_force(target):
    x = np.array([[0, 0, 0], [0.25, 0, 0], [0, 0.5, 0]])
    measure = formula("sqrt(sum(select(step(0.34-r),sqrt(0.34-r),0)))", 0.6)
    pull = 2 * 0.25 * 0.09**-0.75
    assert_close(evaluate(start(target, x, make_force(measure)))[1], [[-pull, 0, 0], [pull, 0, 0], [0, 0, 0]], 1e-5)


@on_each_platform
@on_slow_opencl
def test_a_force_that_is_not_finite_names_the_atom_at_fault(target):
    x, _ = liquid(40)
    a = np.where(np.arange(40) == 17, -100.0, 1)
    context = start(target, x, make_force(formula("log(a+sum(exp(-r)))", 0.6), {"a": a}, total="total^2"))
    with pytest.raises(openmm.OpenMMException, match="force on particle 17 is NaN"):
        context.getState(forces=True)


def test_the_total_of_a_built_in_measure_agrees_with_custom_cv_force(target):
    x, box = liquid(125)
    sets = {"particles": range(30), "sources": range(125), "periodic": True}
    measure, x = od.Measure.coordination(0.25, cutoff=0.5), as_floats(x)
    peer = openmm.CustomCVForce("wave(total/400)+k*total")
    peer.addCollectiveVariable("total", make_force(measure, {"k": 0.7}, "k*rho^2", **sets))
    peer.addGlobalParameter("k", 0.7)
    peer.addEnergyParameterDerivative("k")
    peer.addTabulatedFunction("wave", make_tables()["wave"])
    force = make_force(measure, {"k": 0.7} | make_tables(), "k*rho^2", "wave(total/400)+k*total", **sets)
    assert_same_bias(start(target, x, force, box=box), start_on_reference(x, peer, box), target)


@on_slow_opencl
def test_parameters_and_tables_change_in_a_live_context(target):
    (x, box), table = liquid(64), openmm.Continuous1DFunction([0, 1], 0, 1)
    force = make_force(
        formula("sum(k*a2*f(r))", 0.4), {"k": 1, "a": np.ones(64), "f": table}, "f(rho/100)", periodic=True
    )
    context = start(target, x, force, box=box)

    def check(factor, slope):
        for _ in range(6):  # A GPU repeats its kernels without a look at their arguments.
            context.getIntegrator().step(1)
            p = Pairs(get_positions(context), box, 0.4)
            assert_close(force.getValues(context), factor * slope * p.sum(p.r), target.relative_bound)
            assert evaluate(context)[0] == pytest.approx(factor * slope**2 * p.r.sum() / 100, rel=force_bound(target))

    check(1, 1)
    context.setParameter("k", 2)
    check(2, 1)
    force.setPerParticleParameterValues(0, np.full(64, 1.5))
    table.setFunctionParameters([0, 1, 2, 3], 0, 6)
    check(2, 1)
    force.updateParametersInContext(context)
    check(3, 0.5)
    force.getTabulatedFunction(0).setFunctionParameters([0, 2], 0, 1)
    force.updateParametersInContext(context)
    check(3, 2)


@on_reference
def test_what_a_context_cannot_take_is_refused(target):
    x, _ = liquid(8)
    force = make_force(formula("sum(r)"), {"a": np.ones(8)}, energy="")
    context = start(target, x, force)
    force.addGlobalParameter("k", 2)
    force.setMeasure(formula("k*sum(r)"))
    with pytest.raises(openmm.OpenMMException, match="cannot add the global parameter 'k'"):
        force.updateParametersInContext(context)
    np.testing.assert_allclose(force.getValues(context), Pairs(x).sum(Pairs(x).r))
    for total, message in [("a*total", "'a' is a per-particle parameter"), ("rho", "unknown symbol 'rho'")]:
        force.setEnergyFunction("rho", total=total)
        with pytest.raises(openmm.OpenMMException, match=f"function of the total is not valid in .*{message}"):
            start(target, x, copy.copy(force))
    with pytest.raises(openmm.OpenMMException, match="needs an energy function"):
        force.setEnergyFunction("", total="total")
    with pytest.raises(openmm.OpenMMException, match="'k' is empty or already in use"):
        force.addTabulatedFunction("k", openmm.Discrete1DFunction([1]))


@on_slow_opencl
def test_an_embedded_atom_run_conserves_energy(target):
    """Two kinds of atoms with the second-moment potential, from tables, melt from a strained lattice."""
    (x, box), r = liquid(64), np.linspace(0.05, 0.5, 300)
    fade = np.clip(1 - (r / 0.5) ** 4, 0, 1) ** 3
    tables = {
        "rho": np.outer(np.exp(-4.6 * (r / 0.25 - 1)) * fade, [1, 1.3]) * 100**2,
        "phi": np.multiply.outer(np.exp(-10.5 * (r / 0.25 - 1)) * fade, [[16, 18], [18, 22]]),
    }
    parameters = {
        "kind": np.arange(64) % 2,
        "rho": openmm.Continuous2DFunction(2, 300, tables["rho"].ravel(), 0, 1, 0.05, 0.5),
        "phi": openmm.Continuous3DFunction(2, 2, 300, tables["phi"].ravel(), 0, 1, 0, 1, 0.05, 0.5),
    }
    measure = formula("-sqrt(sum(rho(kind2,r)))+0.5*sum(phi(kind1,kind2,r))", 0.5)
    context = start(
        target,
        1.15 * x,
        make_force(measure, parameters, periodic=True),
        box=1.15 * box,
        integrator=openmm.VerletIntegrator(0.0002),
    )
    energies = []
    for _ in range(10):
        state = context.getState(energy=True)
        energies.append([state.getPotentialEnergy()._value, state.getKineticEnergy()._value])
        context.getIntegrator().step(30)
    assert np.ptp(np.sum(energies, axis=1)) < 1e-3 * np.ptp(np.array(energies)[:, 1])


@on_slow_opencl
def test_rows_of_very_different_lengths(target):
    """A GPU lists the pairs of short rows once, and finds those of long ones again in each pass."""
    x = as_floats(np.random.default_rng(0).normal(0, 0.35, (600, 3)))
    lengths = od.Analyzer("Reference").neighbors(x, 0.4).counts()
    assert {62, 63, 64, 65} <= set(lengths.tolist())
    force = make_force(od.Measure.steinhardt(6, "CUBIC D_0=0.3 D_MAX=0.4", "local"), {}, "100*rho", "", False)
    assert_same_bias(start(target, x, force), start_on_reference(x, copy.copy(force), None), target)
