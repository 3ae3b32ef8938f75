"""`od.validate`, and the commands `validate` and `info`."""

import csv
import re

import numpy as np
import openmm
import pytest
from trajectorysamples import ADK, ALPHA, fail, log_products, read_positions, run, run_failing

import openmmdensity as od
from openmmdensity.core import platforms

ON_CPU = "validate", *ADK, *ALPHA, "--platform", "cpu"


@pytest.fixture
def host_platforms_only(monkeypatch):
    """Saves the time that GPU platforms take to compile their kernels."""
    for name in ("CUDA", "OpenCL"):
        monkeypatch.setitem(platforms.loadFailures, name, "left out of this test")


def spoil_cpu(monkeypatch, method, change):
    """Makes the CPU platform's results wrong."""
    right = getattr(od.Analyzer, method)

    def wrong(analyzer, *arguments, **options):
        result = right(analyzer, *arguments, **options)
        if analyzer.platform == "CPU":
            change(result)
        return result

    monkeypatch.setattr(od.Analyzer, method, wrong)


def make_context(force, platform="Reference"):
    system = openmm.System()
    system.setDefaultPeriodicBoxVectors([2, 0, 0], [0.5, 2, 0], [-0.4, 0.6, 2])
    for _ in range(60):
        system.addParticle(1)
    force.setParticles(range(0, 60, 2))
    force.setSources(range(10, 60))
    force.setGroups(np.arange(60) // 3)
    system.addForce(force)
    context = openmm.Context(system, openmm.VerletIntegrator(0.001), openmm.Platform.getPlatformByName(platform))
    context.setPositions(np.random.default_rng(0).uniform(-1, 3, (60, 3)))
    return context


def test_the_command_prints_the_true_error_beside_the_bound(tmp_path):
    text = run(*ON_CPU, "--samples", 2, "-o", tmp_path / "out.csv")
    with open(tmp_path / "out.csv") as file:
        density, neighbors = csv.DictReader(file)
    frames = read_positions(ADK, "name CA")[[0, -1]]
    error = np.abs(od.Analyzer("CPU").density(frames) - log_products(frames)).max() / 214
    assert float(density["error"]) == pytest.approx(error, rel=1e-4)
    assert re.search(rf"CPU +distanceProduct, for each source +{error:.2g} +5e-07 +ok", text)
    assert (neighbors["error"], neighbors["bound"], neighbors["passed"]) == ("0", "0", "True")


def test_the_command_checks_each_platform_and_precision(target):
    if target.name == "Reference":
        assert "no such platform to compare" in run_failing(*ON_CPU, "--platform", "Reference")
        return
    precision = [f"--precision={value}" for value in target.properties.values()]
    text = run(*ON_CPU, "--platform", target.name, *precision, "--samples", 1)
    assert re.findall(rf"^{target.name} .* (\S+) +ok$", text, re.MULTILINE) == [f"{target.product_bound:g}", "0"]


@pytest.mark.parametrize("error", [214 * 6e-7, np.nan])
def test_the_command_fails_beyond_the_bound(monkeypatch, error):
    spoil_cpu(monkeypatch, "density", lambda values: np.add.at(values, (1, 7), error))
    text = run_failing(*ON_CPU)
    assert re.search(r"distanceProduct.*FAILED\n.*neighbors.*ok\n", text)
    assert "error: the documented accuracy is missed by CPU (distanceProduct" in text


def test_the_command_fails_for_one_wrong_neighbor(monkeypatch):
    spoil_cpu(monkeypatch, "neighbors", lambda lists: np.add.at(lists[2].indices, 5, 1))
    assert "CPU (neighbors, rows that differ: 1 > 0)" in run_failing(*ON_CPU)


def test_bad_options():
    assert "--samples must be at least 1" in fail(*ON_CPU, "--samples", 0)
    assert "must end in .csv" in fail(*ON_CPU, "-o", "out.h5")


@pytest.mark.parametrize("periodic", [False, True])
@pytest.mark.parametrize(("kind", "bound"), [("product", 5e-7), ("gaussian", 5e-5), ("neighbors", 0)])
def test_a_force_in_a_context(host_platforms_only, capsys, kind, bound, periodic):
    if kind == "neighbors":
        force = od.NeighborListForce(0.8, periodic)
        force.setHalf(True)
    else:
        force = od.DensityForce(od.Measure.gaussian() if kind == "gaussian" else od.Measure.distanceProduct(), periodic)
        force.setRadii(np.linspace(0.2, 0.5, 60))
    context = make_context(force, "CPU")
    checks = od.validate(context, context.getSystem().getForce(0))
    assert [(check.target, check.bound) for check in checks] == [("Context, CPU", bound), ("CPU", bound)]
    assert all(0 < check.error <= bound if bound else check.error == 0 for check in checks)
    assert capsys.readouterr().out.count(" ok\n") == 2


def test_a_context_that_has_not_been_updated_fails(host_platforms_only):
    force = od.DensityForce()
    context = make_context(force)
    force.setSources(range(50))
    with pytest.raises(od.ValidationError, match="missed by Context, Reference"):
        od.validate(context, force)
    force.updateParametersInContext(context)
    assert od.validate(context, force)[0].error < 1e-12


def test_another_force_is_refused():
    with pytest.raises(od.InputError, match="got NonbondedForce"):
        od.validate(make_context(od.DensityForce()), openmm.NonbondedForce())


def test_info_shows_versions_and_platforms(host_platforms_only):
    text = run("info")
    assert re.search(rf"openmm-density +{od.__version__} ", text)
    assert re.search(rf"OpenMM +{openmm.Platform.getOpenMMVersion()} ", text)
    assert re.search(rf"numpy +{np.__version__}\n", text)
    assert re.search(r"CPU +usable, Threads \d+\n +Reference +usable\n", text)
    assert re.search(r"CUDA +not usable: \w", text)
    assert re.search(rf"default +{od.Analyzer().platform}\n", text)


def test_info_finishes_when_no_platform_opens(host_platforms_only, monkeypatch):
    def refuse(*arguments):
        raise openmm.OpenMMException("no kernels")

    monkeypatch.setattr(od.Analyzer, "__init__", refuse)
    assert re.search(r"Reference +not usable: no kernels\n(.*\n)* +default +none: no kernels\n", run("info"))


def test_info_says_why_a_plugin_did_not_load(host_platforms_only, monkeypatch):
    monkeypatch.setitem(platforms.loadFailures, "CPU", "libmissing.so was not found")
    assert re.search(r"CPU +not usable: libmissing.so was not found\n", run("info"))
