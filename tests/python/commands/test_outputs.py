"""Nothing replaces a file that another writer holds, or one that the run did not make and the user did not give up."""

import errno
import fcntl
import os
import stat
from pathlib import Path

import numpy as np
import openmm
import pytest
from openmm import app
from trajectorysamples import ADK, fail, open_universe, read_positions, run, save

import openmmdensity as od
from openmmdensity import files
from openmmdensity.analyses.density import Density


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """A structure, 40 frames, and the same with a NaN in frame 35."""
    folder, selection = tmp_path_factory.mktemp("inputs"), "name CA and resid 1:12"
    frames, atoms = read_positions(ADK, selection)[:40], open_universe(*ADK).select_atoms(selection)
    structure, good = save(folder / "in.pdb", frames[:1], atoms=atoms), save(folder / "good.dcd", frames)
    frames[35, 0, 0] = np.nan
    return structure, good, save(folder / "bad.dcd", frames)


@pytest.fixture
def good(inputs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return inputs[0], inputs[1], "--platform", "Reference"


@pytest.fixture
def bad(inputs, good):
    return inputs[0], inputs[2], *good[2:]


def live_writer(path):
    atoms = files.Atoms(["C"], ["C"], [0], ["ALA"], ["1"], ["A"])
    writer = files.openWriter(path, files.describeDensity(od.Measure.distanceSum(), atoms))
    writer.append(1, 0.1, values=[1.0])
    return writer


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("live.h5", ["density", "-o"]),
        ("live.csv", ["density", "-o"]),
        ("live.csv", ["density", "-o", "other.h5", "--summary"]),
        ("live.csv", ["contacts", "--series"]),
        ("live.csv", ["similar", "-o"]),
        ("live.csv", ["validate", "-o"]),
    ],
)
def test_overwrite_refuses_a_file_that_is_being_written(good, name, command):
    with live_writer(name):
        before = os.stat(name)
        assert f"{name} is in use by another writer" in fail(command[0], *good, *command[1:], name, "--overwrite")
        assert os.path.samestat(before, os.stat(name))
    assert os.listdir() == [name]


@pytest.mark.parametrize("overwrite", [[], ["--overwrite"]])
def test_a_writer_that_starts_during_the_run_keeps_its_file(good, monkeypatch, overwrite):
    writers, compute = [], Density.compute

    def start_writer(*arguments):
        writers.extend([] if writers else [live_writer("out.csv")])
        return compute(*arguments)

    monkeypatch.setattr(Density, "compute", start_writer)
    message = fail("density", *good, "-o", "out.csv", *overwrite)
    assert ("in use by another writer" if overwrite else "out.csv already exists") in message
    assert "has the first 40 frames" in message
    writers[0].close()
    assert len(Path("out.csv").read_text().splitlines()) == 2


def test_a_finished_run_is_extended_with_its_own_files_only(good):
    command = "density", *good, "-o", "out.h5", "--summary", "summary.csv"
    run(*command, "--stop", 5)
    assert sorted(os.listdir()) == ["out.h5", "summary.csv"]
    earlier = Path("summary.csv").read_text()
    Path("mine.png").write_text("mine")
    assert "mine.png already exists, and is not as the run" in fail(*command, "--resume", "--plot", "mine.png")
    assert "'measure' is" in fail(*command, "--resume", "--measure", "distanceSum")
    run(*command, "--resume", "--stop", 10)
    assert Path("summary.csv").read_text() != earlier
    Path("summary.csv").write_text("edited")
    assert "summary.csv already exists" in fail(*command, "--resume")
    assert (Path("summary.csv").read_text(), Path("mine.png").read_text()) == ("edited", "mine")


def test_an_interrupted_extension_still_knows_its_own_files(good, bad):
    outputs = "-o", "out.h5", "--summary", "summary.csv", "--resume"
    run("density", *good, *outputs, "--stop", 2)
    assert "has the first 35 frames" in fail("density", *bad, *outputs)
    run("density", *good, *outputs)
    run("density", *good, "-o", "whole.h5", "--summary", "whole.csv")
    assert Path("summary.csv").read_text() == Path("whole.csv").read_text()
    assert len(os.listdir()) == 4


@pytest.mark.parametrize("name", ["out.h5", "out.npy"])
def test_resuming_replaces_what_was_given_up_and_nothing_newer(good, bad, name):
    outputs = "-o", name, "--summary", "summary.csv"
    for path in (name, "summary.csv"):
        Path(path).write_text("given up")
    fail("density", *bad, *outputs, "--overwrite")
    Path(name).write_text("made since")
    assert f"{name} already exists, and is not as the run" in fail("density", *good, *outputs, "--resume")
    assert Path(name).read_text() == "made since"
    os.unlink(name)
    run("density", *good, *outputs, "--resume")
    assert Path("summary.csv").read_text().startswith("residueIndex,")
    assert sorted(os.listdir()) == [name, "summary.csv"]


@pytest.mark.parametrize("name", ["out.h5", "out.csv"])
def test_replacing_keeps_the_mode_and_a_link(good, name):
    os.mkdir("elsewhere")
    target = Path("elsewhere", name)
    target.touch()
    target.chmod(0o604)
    os.symlink(target, name)
    run("density", *good, "-o", name, "--overwrite")
    assert (os.path.islink(name), stat.S_IMODE(target.stat().st_mode)) == (True, 0o604)
    assert target.stat().st_size > 1000
    target.chmod(0o640)
    atoms = files.Atoms(["C"], ["C"], [0], ["ALA"], ["1"], ["A"])
    files.openWriter(name, files.describeDensity(od.Measure.distanceSum(), atoms), overwrite=True).close()
    assert stat.S_IMODE(target.stat().st_mode) == 0o640
    assert os.listdir("elsewhere") == [name]


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EINVAL, 524])
def test_a_file_system_without_locks_gets_one_warning(good, monkeypatch, code):
    def refuse(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(fcntl, "flock", refuse)
    Path("out.h5").touch()
    assert run("density", *good, "-o", "out.h5", "--overwrite").count("cannot lock files") == 1
    assert len(od.load("out.h5")) == 40


def test_resuming_takes_an_empty_file_but_no_other(good):
    Path("out.h5").write_text("mine")
    assert "not an HDF5 file" in fail("density", *good, "-o", "out.h5", "--resume")
    assert (os.listdir(), Path("out.h5").read_text()) == (["out.h5"], "mine")
    Path("out.h5").write_text("")
    run("density", *good, "-o", "out.h5", "--resume")
    assert len(od.load("out.h5")) == 40


def test_a_reporters_map_is_its_own(good):
    pdb, system = app.PDBFile(str(good[0])), openmm.System()
    for _ in pdb.topology.atoms():
        system.addParticle(12)
    reference = openmm.Platform.getPlatformByName("Reference")
    simulation = app.Simulation(pdb.topology, system, openmm.VerletIntegrator(0.001), reference)
    simulation.context.setPositions(pdb.positions)
    model = od.Dielectric(np.full(12, 0.17), analyzer=od.Analyzer("Reference"))
    command = "dielectric", *good, "--stop", 1, "--spacing", 0.5, "-o", "map.dx", "--overwrite"
    with od.DielectricReporter("map.dx", 1, model, spacing=0.5) as reporter:
        simulation.reporters.append(reporter)
        simulation.step(2)
        assert "map.dx is in use by another writer" in fail(*command)
        Path("map.dx").write_text("mine")
        with pytest.raises(FileExistsError, match="is no longer the file that this run wrote"):
            simulation.step(1)
        os.rename("map.dx", "mine.dx")
    assert (Path("mine.dx").read_text(), sorted(os.listdir())) == ("mine", ["map.dx", "map.dx.sum.h5", "mine.dx"])
    run(*command)


def test_two_outputs_with_one_name_are_refused(good):
    assert "two of the outputs are both" in fail("density", *good, "-o", "out.csv", "--summary", "./out.csv")
