"""The commands' options, files and refusals, and the reporters."""

import re

import numpy as np
import openmm
import pytest
from framesamples import contents
from MDAnalysisTests.datafiles import PDB_closed, PDB_small
from openmm import app
from trajectorysamples import ADK, ALPHA, fail, open_universe, read_positions, run, save

import openmmdensity as od

CPU = od.Analyzer("CPU")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("command", [["rdf", *ALPHA, "--box", "9,9,9"], ["contacts"], ["hbonds"]], ids=lambda c: c[0])
def test_a_resumed_run_gives_the_whole_file_and_a_picture(command, tmp_path):
    command = *command, *ADK
    printed = run(*command, "--stop", 40, "-o", "whole.h5", "--plot", "plot.svg")
    run(*command, "--stop", 7, "-o", "resumed.h5")
    assert run(*command, "--stop", 40, "-o", "resumed.h5", "--resume").splitlines()[:22] == printed.splitlines()[:22]
    np.testing.assert_equal(contents("resumed.h5"), contents("whole.h5"))
    assert {"rdf": "g(r)", "contacts": "native contacts", "hbonds": "occupancy"}[command[0]] in (
        tmp_path / "plot.svg"
    ).read_text(encoding="utf-8")
    assert "'cutoff' is" in fail(*command, "--stop", 50, "-o", "resumed.h5", "--resume", "--cutoff", 0.33)


def test_a_native_structure_and_other_groups():
    frames, residues = read_positions(ADK, "name CA"), np.arange(214)
    for structure in (PDB_closed, PDB_small):
        run("contacts", *ADK, *ALPHA, "--native", structure, "--separation", 3, "-o", "out.h5", "--overwrite")
        native = np.argwhere(np.triu(CPU.contacts(read_positions([structure], "name CA"), 0.8, residues).toarray(), 3))
        with od.load("out.h5") as file:
            np.testing.assert_array_equal(
                file.series()["nativeFraction"], CPU.nativeFractions(frames, 0.8, residues, native)
            )

    domains = np.select(
        [(residues >= 29) & (residues < 59), (residues >= 121) & (residues < 159)], ["NMP", "LID"], "CORE"
    )
    trajectory = od.Trajectory(*ADK)
    labels = domains[trajectory.structure.resindices]
    found = od.TrajectoryAnalyzer().contacts(trajectory, 0.8, select="name CA", groups=labels, plot="domains.png")
    assert found.residues["name"].tolist() == ["CORE", "LID", "NMP"]
    expected = CPU.contacts(frames, 0.8, np.unique(domains, return_inverse=True)[1]).toarray() / 98 + np.eye(3)
    np.testing.assert_array_equal(found.frequencies, expected)
    assert 0 < expected[1, 2] < 1


def test_given_donors_and_acceptors():
    trajectory, analyzer = od.Trajectory(*ADK, stop=3), od.TrajectoryAnalyzer()
    every = analyzer.hydrogenBonds(trajectory)
    is_backbone = np.char.endswith(every["donor"], " N") & np.char.endswith(every["acceptor"], " O")
    pairs = np.unique(np.column_stack([every["donorIndex"], every["hydrogenIndex"]])[is_backbone], axis=0)
    for donors in ("name N", pairs):
        found = analyzer.hydrogenBonds(trajectory, donors=donors, acceptors="name O")
        np.testing.assert_equal(dict(found), {name: column[is_backbone] for name, column in every.items()})


@pytest.mark.filterwarnings("ignore:the selection")
def test_selections_follow_the_frames():
    """As the protein opens, the atoms of its lid leave the other domain, and at last none is near it."""
    lid = "resid 122:159 and around 7 resid 30:59"
    trajectory, analyzer = od.Trajectory(*ADK, stride=24, box=np.eye(3) * 20), od.TrajectoryAnalyzer()
    jobs = {"counts": analyzer.rdf, "pairs": analyzer.contacts, "bonds": analyzer.hydrogenBonds}
    sizes = [len(trajectory.indices(lid, frame)) for frame in trajectory.frames]
    assert sizes[0] > sizes[1] > sizes[-1] == 0
    for field, job in jobs.items():
        job(trajectory, select=lid, sources="resid 1:130", follow=True, output=f"{field}.h5")
        with od.load(f"{field}.h5") as followed:
            assert followed[0][field].any()
            assert not followed[-1][field].any()
            one = od.Trajectory(*ADK, start=24, stop=25, box=np.eye(3) * 20)
            job(one, select=lid, sources="resid 1:130", output="one.h5", overwrite=True)
            with od.load("one.h5") as fixed:
                names = fixed.residues["index"].take if field == "pairs" else np.asarray
                np.testing.assert_array_equal(followed[1][field], names(fixed[0][field]))
            if field == "counts":
                assert followed.rdf().cumulative[-1] == followed.counts[:].sum() / sum(sizes)


def test_a_full_table_of_bonds_keeps_the_frequent_ones(monkeypatch):
    every = od.TrajectoryAnalyzer().hydrogenBonds(od.Trajectory(*ADK), output="bonds.h5")
    monkeypatch.setattr("openmmdensity.files.occupancy._MOST_PAIRS", 200)
    monkeypatch.setattr("openmmdensity.files.occupancy._ALWAYS_LISTED", 1)
    with od.load("bonds.h5") as file:
        table = file.summary()
    assert re.search("only those with an occupancy above 0.[0-4]", table.note)
    assert (every["occupancy"] >= 0.5).sum() <= table.numRows <= 200 < every.numRows
    np.testing.assert_equal(dict(table), {name: column[: table.numRows] for name, column in every.items()})


def test_refusals():
    heavy = open_universe(*ADK).select_atoms("not name H*")
    bare = save("bare.pdb", [heavy.positions / 10], atoms=heavy)
    assert "need hydrogens, and the structure has none" in fail("hbonds", bare)
    assert "none of the 214 atoms is nitrogen or oxygen" in fail("hbonds", *ADK, *ALPHA)
    assert "none of the 213 donor atoms has one" in fail("hbonds", *ADK, "--select", "name O")
    assert "none of the acceptors is among" in fail("hbonds", *ADK, "--select", "name N", "--acceptors", "name O")
    assert "an RDF needs a box" in fail("rdf", bare)
    assert "use a cutoff of at most 1 nm" in fail("rdf", bare, "--box", "2,3,3")
    for command in ("rdf", "contacts", "hbonds"):
        assert "matches none of the" in fail(command, bare, "--select", "resname XYZ", "--box", "9,9,9")
    for name, edge in (("wide.dcd", 3), ("narrow.dcd", 2)):
        save(name, [heavy.positions / 10] * 3, [edge] * 3 + [90] * 3)
    assert "half the box in frame 4," in fail(
        "rdf", bare, "wide.dcd", "narrow.dcd", *ALPHA, "--stride", 2, "--periodic"
    )


@pytest.fixture(scope="module")
def water():
    modeller, field = app.Modeller(app.Topology(), []), app.ForceField("tip3p.xml")
    modeller.addSolvent(field, boxSize=openmm.Vec3(1.6, 1.6, 1.6))
    return modeller, field.createSystem(modeller.topology, app.CutoffPeriodic, 0.7)


class Recorder:
    def __init__(self):
        self.positions, self.boxes = [], []

    def describeNextReport(self, simulation):
        return {"steps": 5 - simulation.currentStep % 5, "periodic": False, "include": ["positions"]}

    def report(self, simulation, state):
        self.positions.append(state.getPositions(asNumpy=True)._value)
        self.boxes.append(state.getPeriodicBoxVectors(asNumpy=True)._value)


@pytest.mark.full_on_opencl
def test_reporters_write_what_the_analyzer_finds(target, water):
    modeller, system = water[0], openmm.XmlSerializer.clone(water[1])
    system.addForce(openmm.MonteCarloBarostat(1, 300, 2))
    platform, integrator = (
        openmm.Platform.getPlatformByName(target.name),
        openmm.LangevinMiddleIntegrator(300, 1, 0.001),
    )
    simulation = app.Simulation(modeller.topology, system, integrator, platform, target.properties)
    simulation.context.setPositions(modeller.positions)
    oxygens, recorder = np.arange(0, system.getNumParticles(), 3), Recorder()
    reporters = [
        od.RdfReporter("rdf.h5", 5, 0.7, 10, particles=oxygens),
        od.ContactReporter("contacts.h5", 5, 0.3, native=modeller.positions, separation=1),
        od.HydrogenBondReporter("bonds.h5", 5, background=True),
    ]
    simulation.reporters += [*reporters, recorder]
    simulation.step(20)
    assert [reporter.describeNextReport(simulation)["include"] for reporter in reporters] == [[]] * 3
    for reporter in reporters:
        reporter.close()

    frames, box, molecules = recorder.positions, recorder.boxes, np.arange(len(oxygens)).repeat(3)
    with od.load("rdf.h5") as file:
        for found, expected in zip(file.rdf(), CPU.rdf(frames, 0.7, 10, box=box, particles=oxygens), strict=True):
            np.testing.assert_allclose(found, expected, rtol=1e-12)
    with od.load("contacts.h5") as file:
        expected = CPU.contacts(frames, 0.3, molecules, box=box, particles=oxygens).toarray() / 4 + np.eye(len(oxygens))
        np.testing.assert_array_equal(file.contactMap().frequencies, expected)
        native = CPU.contacts(modeller.positions, 0.3, molecules, particles=oxygens)
        np.testing.assert_array_equal(
            file.nativeFractions, CPU.nativeFractions(frames, 0.3, molecules, native, box=box, particles=oxygens)
        )
    with od.load("bonds.h5") as file:
        expected = CPU.hydrogenBonds(frames, *od.getDonorsAndAcceptors(modeller.topology), box=box)
        np.testing.assert_array_equal(file.bonds, expected.bonds)
        assert file.series()["bonds"].tolist() == expected.counts.tolist()
        assert expected.counts.min() > 50


def test_a_reporter_refuses_before_it_makes_its_file(water, tmp_path):
    system = app.ForceField("tip3p.xml").createSystem(water[0].topology)
    simulation = app.Simulation(
        water[0].topology, system, openmm.VerletIntegrator(0.001), openmm.Platform.getPlatform(0)
    )
    simulation.context.setPositions(water[0].positions)
    for reporter, message in (
        (od.RdfReporter("out.h5", 1, 0.5), "an RDF needs a box, but the System is not periodic"),
        (od.ContactReporter("out.h5", 1, particles=[]), "the selection is empty"),
        (od.HydrogenBondReporter("out.h5", 1, particles=[1, 2]), "none of the 2 atoms is nitrogen or oxygen"),
    ):
        simulation.reporters = [reporter]
        with pytest.raises(od.InputError, match=message):
            simulation.step(1)
    assert not list(tmp_path.iterdir())
