"""Formulas in all that takes a Measure: averages, XML, validate, reporters, trajectories and the command line."""

import copy
import gc

import numpy as np
import openmm
import pytest
from coresamples import get_positions, liquid, make_system, on_each_platform, on_reference, start
from formulasamples import Pairs, Rich, assert_close, evaluate, make_force, make_tables, start_on_reference
from test_reporters import Run
from trajectorysamples import ADK, ALPHA, fail, open_universe, read_positions, run

import openmmdensity as od

formula = od.Measure.formula


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def sum_distances(x, box=None, cutoff=None):
    pairs = Pairs(x, box, cutoff)
    return pairs.sum(pairs.r)


@on_each_platform
@pytest.mark.full_on_opencl
def test_a_sample_has_the_global_parameters_of_its_step(target):
    x, _ = liquid(20)
    force = make_force(formula("k*sum(r)"), {"k": 1}, energy="")
    force.setAveragingInterval(2)
    context, samples = start(target, x, force), []
    for k in (1, 5, 2):
        context.getIntegrator().step(2)
        samples.append(context.getParameter("k") * sum_distances(get_positions(context)))
        context.setParameter("k", k + 1)
    assert_close(force.getAverages(context).mean, np.mean(samples, axis=0), target.relative_bound)


@on_each_platform
@pytest.mark.full_on_opencl
@pytest.mark.parametrize("is_nested", [False, True])
def test_x_is_that_of_the_state_however_molecules_are_wrapped(target, is_nested):
    x, box = liquid(125)
    force, nonbonded = make_force(formula("x+2*y+k*z"), {"k": 3}, periodic=True), openmm.NonbondedForce()
    nonbonded.setNonbondedMethod(nonbonded.CutoffPeriodic)
    nonbonded.setCutoffDistance(0.4)
    for _ in x:
        nonbonded.addParticle(0, 0.1, 0)
    outer = openmm.CustomCVForce("variable")
    if is_nested:
        outer.addCollectiveVariable("variable", force)
    context = start(target, x + np.array([3, -2, 5]), nonbonded, outer if is_nested else force, box=box)
    context.getIntegrator().step(260)
    context.setParameter("k", 4)
    expected = get_positions(context) @ [1, 2, 4]
    assert_close(force.getValues(context), expected, target.relative_bound)
    assert context.getState(energy=True).getPotentialEnergy()._value == pytest.approx(expected.sum(), rel=1e-5)


def test_xml_keeps_the_formula_its_tables_and_the_total():
    x, _ = liquid(20)
    parameters = Rich(20).parameters | make_tables()
    force = make_force(formula(Rich.TEXT, 0.5), parameters, "wave(rho)+sheet(rho,k)", "k*total^2")
    text = openmm.XmlSerializer.serialize(force)
    read = od.DensityForce.cast(openmm.XmlSerializer.deserialize(text))
    assert openmm.XmlSerializer.serialize(read) == text
    assert (read.getMeasure(), read.getTotalFunction()) == (force.getMeasure(), "k*total^2")
    assert read.getTabulatedFunction(2).getPeriodic()
    first, second = (evaluate(start_on_reference(x, each)) for each in (force, read))
    np.testing.assert_array_equal(first[1], second[1])
    with pytest.raises(openmm.OpenMMException, match="sizes do not fit"):
        openmm.XmlSerializer.deserialize(text.replace('values="4 5"', 'values="4 6"'))


def test_a_table_outlives_its_python_name_and_a_copy_has_its_own():
    force = make_force(formula("f(0)"), {"f": openmm.Discrete1DFunction([3])})
    gc.collect()
    duplicate, other = copy.copy(force), make_force(formula("f(0)"), {"f": force.getTabulatedFunction(0)})
    force.getTabulatedFunction(0).setFunctionParameters([4])
    assert [evaluate(start_on_reference(np.zeros((1, 3)), each))[0] for each in (force, duplicate, other)] == [4, 3, 3]


@on_reference
def test_validate_and_attach_take_the_contexts_parameters(target, monkeypatch):
    monkeypatch.setattr("openmmdensity.forces.validation.try_platforms", lambda _: [("CPU", None, od.Analyzer("CPU"))])
    (x, _), rich = liquid(20), Rich(20)
    context, force = target.context(make_system(20)), make_force(formula(Rich.TEXT), rich.parameters, energy="")
    context.setPositions(x)
    od.attach(context, force)
    context.setParameter("k", 2.5)
    assert_close(force.getValues(context), Rich(20, 2.5).compute(x), 1e-11)
    assert [check.passed for check in od.validate(context, force)] == [True, True]


def start_water(text, parameters):
    water = Run(observed=False)
    force = make_force(formula(text), parameters, energy="")
    water.system.addForce(force)
    return water.start().simulation, force


@pytest.mark.parametrize("background", [False, True])
def test_a_reporter_has_the_forces_parameters(background):
    table, a = openmm.Continuous1DFunction([0, 9], 0, 3), np.linspace(1, 2, 81)
    simulation, force = start_water("a*sum(f(r))", {"a": a, "f": table, "unused": 1.0})
    with od.DensityReporter("out.h5", 2, force, background=background) as reporter:
        simulation.reporters.append(reporter)
        simulation.step(4)
        reporter.flush()
        x = get_positions(simulation.context)
        table.setFunctionParameters([0, 6], 0, 3)
        force.updateParametersInContext(simulation.context)
        with pytest.raises(ValueError, match="'parameters/f' has changed"):
            simulation.step(2)
    with od.load("out.h5") as file:
        assert_close(file[1], 3 * a * sum_distances(x), 1e-11)


def test_a_reporter_follows_a_global_parameter_or_refuses():
    simulation, force = start_water("k*sum(r)", {"k": 1.0})
    with od.DensityReporter("out.h5", 2, force) as reporter:
        simulation.reporters.append(reporter)
        simulation.step(2)
        simulation.context.setParameter("k", 3)
        simulation.step(2)
    with od.load("out.h5") as file:
        assert_close(file[1], 3 * sum_distances(get_positions(simulation.context)), 1e-11)
    simulation.reporters = [od.DensityReporter("other.h5", 2, force, background=True)]
    with pytest.raises(openmm.OpenMMException, match="background=True cannot follow the global parameter 'k'"):
        simulation.step(2)


def test_the_command_takes_a_formula_and_its_parameters():
    atoms, x = open_universe(*ADK).atoms, read_positions(ADK, "name CA")[0]
    np.save("w.npy", np.arange(len(atoms)))
    alpha, p = atoms.select_atoms("name CA"), Pairs(x, cutoff=1.0)
    measure = ["--measure=formula", "--text=k*w*sum(m2*r)", "--cutoff=1", "--platform=CPU"]
    given = ["--parameter=k=2", "--parameter=w=w.npy", "--parameter=m=mass"]
    run("density", *ADK, *ALPHA, *measure, *given, "-o", "out.npy")
    assert_close(np.load("out.npy")[0], 2 * alpha.indices * p.sum(alpha.masses[p.j] * p.r), 1e-6)
    assert "All within bounds" in run("validate", *ADK, *ALPHA, *measure, *given)
    assert "unknown symbol 'k'" in fail("density", *ADK, *ALPHA, *measure, "-o", "other.npy")


def test_the_command_writes_the_order_parameters():
    x, analyzer = read_positions(ADK, "name CA")[0], od.Analyzer("CPU")
    np.savetxt("t.txt", 0.38 * np.eye(3))
    for words, measure in [
        (
            ["steinhardt", "--l=4", "--switch=EXP R_0=0.4", "--kind=local"],
            od.Measure.steinhardt(4, "EXP R_0=0.4", "local"),
        ),
        (
            ["environmentSimilarity", "--templates=t.txt", "--sigma=0.1"],
            od.Measure.environmentSimilarity(0.38 * np.eye(3), 0.1),
        ),
    ]:
        run("density", *ADK, *ALPHA, "--stop=1", "--platform=CPU", "--measure", *words, "-o", "out.npy", "--overwrite")
        assert_close(np.load("out.npy")[0], analyzer.density(x, measure), 1e-5)
