"""The command `binding`, against OpenMM's Reference platform, FreeSASA and closed forms."""

import functools
from pathlib import Path

import matplotlib.image
import numpy as np
import openmm
import pytest
from electrosamples import COULOMB
from framesamples import contents
from MDAnalysisTests import datafiles
from openmm import app, unit
from trajectorysamples import fail, read_positions, run, save

import openmmdensity as od

QUICK = {"spacing": 0.08, "padding": 0.3}
COMMAND = "binding", "a.pdb", "a.dcd", "--system", "a.xml", "--spacing", 0.08, "--padding", 0.3
pytestmark = pytest.mark.filterwarnings("ignore:the solvation energy is far from converged")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@functools.cache
def load_force_field(*names):
    return app.ForceField(*names)


def write_system(system):
    Path("a.xml").write_text(openmm.XmlSerializer.serialize(system))


def write_complex(*names):
    """Two residues of a protein with a sodium at their carboxylate and a chloride at their lysine, in three frames."""
    pdb = app.PDBFile(datafiles.PDB_small)
    model = app.Modeller(pdb.topology, pdb.positions)
    model.delete([each for each in pdb.topology.atoms() if each.residue.index < 210 or each.element.symbol == "H"])
    model.addHydrogens(platform=openmm.Platform.getPlatformByName("Reference"))
    positions = np.array(model.positions.value_in_unit(unit.nanometer))
    atoms, chain = {atom.name: atom.index for atom in model.topology.atoms()}, model.topology.addChain("B")
    for name, end, before in (("Na", "OXT", "C"), ("Cl", "NZ", "CE")):
        residue = model.topology.addResidue(name.upper(), chain)
        model.topology.addAtom(name.upper(), app.Element.getBySymbol(name), residue)
        positions = np.vstack([positions, 3.1 * positions[atoms[end]] - 2.1 * positions[atoms[before]]])
    with open("a.pdb", "w") as file:
        app.PDBFile.writeFile(model.topology, positions * unit.nanometer, file)
    save("a.dcd", positions + np.random.default_rng(0).normal(0, 0.003, (3, *positions.shape)))
    model.topology.setPeriodicBoxVectors(None)
    write_system(system := load_force_field(*names).createSystem(model.topology))
    return system, read_positions(["a.pdb", "a.dcd"]), np.arange(len(positions) - 2, len(positions))


def find_interaction(system, frames, part):
    """OpenMM's Coulomb and van der Waals energies, less those with the part far away."""

    def find_change(system):
        platform = openmm.Platform.getPlatformByName("Reference")
        context, energies = openmm.Context(system, openmm.VerletIntegrator(1), platform), []
        for frame in frames:
            for shift in (0, 1e7):
                context.setPositions(frame + shift * np.isin(np.arange(len(frame)), part)[:, None])
                energies.append(context.getState(energy=True, groups={1}).getPotentialEnergy()._value)
        return np.subtract(energies[::2], energies[1::2])

    system = openmm.XmlSerializer.clone(system)
    for force in system.getForces():
        force.setForceGroup(int(isinstance(force, openmm.NonbondedForce | openmm.CustomNonbondedForce)))
    both = find_change(system)
    (force,) = (each for each in system.getForces() if isinstance(each, openmm.NonbondedForce))
    for atom in range(force.getNumParticles()):
        force.setParticleParameters(atom, 0, *force.getParticleParameters(atom)[1:])
    return both - (uncharged := find_change(system)), uncharged


def assert_pair_terms(series, expected):
    np.testing.assert_allclose([series["coulombKjMol"], series["lennardJonesKjMol"]], expected, rtol=1e-4)


@pytest.mark.full_on_opencl
@pytest.mark.parametrize(
    "names",
    [
        ("amber14/protein.ff14SB.xml", "amber14/tip3p.xml"),
        pytest.param(("charmm36.xml", "charmm36/water.xml"), marks=pytest.mark.full),
    ],
    ids=["Amber", "CHARMM"],
)
def test_pair_terms_are_openmms(target, names):
    system, frames, part = write_complex(*names)
    analyzer = od.TrajectoryAnalyzer(target.name, target.properties)
    analyzer.binding(od.Trajectory("a.pdb", "a.dcd"), part=part, system="a.xml", solver=QUICK, output="a.h5")
    assert_pair_terms(od.load("a.h5").series(), find_interaction(system, frames, part))


def write_ions(*forces, distance=0.6):
    """A sodium and a chloride, whose NonbondedForce has no Lennard-Jones term."""
    Path("a.pqr").write_text(f"ATOM 1 NA NA 1 0 0 0 0 1.5\nATOM 2 CL CL 2 {10 * distance} 0 0 0 2.0\n")
    system, charges = openmm.System(), openmm.NonbondedForce()
    for charge in (1, -1):
        system.addParticle(1)
        charges.addParticle(charge, 0.3, 0)
    for force in (charges, *forces):
        system.addForce(force)
    write_system(system)
    return system


def make_custom(text, name="type"):
    force = openmm.CustomNonbondedForce(text)
    force.addPerParticleParameter(name)
    force.addParticle([0])
    force.addParticle([1])
    return force


def test_two_ions_have_their_closed_forms():
    custom = make_custom("scale*(a/r6)^2 - b1*b2/r6; r6=r^6; a=table(type1, type2);")
    custom.addTabulatedFunction("table", openmm.Discrete2DFunction(2, 2, [9, 0.03, 0.03, 7]))
    custom.addGlobalParameter("scale", 2)
    custom.addComputedValue("b", "0.1+type")
    system = write_ions(custom, openmm.CMMotionRemover(), od.DensityForce(), distance=0.4)
    system.getForce(0).addGlobalParameter("k", 0.5)
    for atom in range(2):
        system.getForce(0).addParticleParameterOffset("k", atom, 0, 0.1 * atom, 2)
    write_system(system)
    options = "--part", "resname CL", "--system", "a.xml", "--inside", 2, "--padding", 0.3, "--surface-tension", 3
    run("binding", "a.pqr", *options, "--spacing", 0.05, "-o", "a.h5")
    series, sixth = od.load("a.h5").series(), (0.325 / 0.4) ** 6
    assert_pair_terms(series, [[-COULOMB / 0.8], [2 * 0.03**2 / 0.4**12 - 0.11 / 0.4**6 + 4 * (sixth**2 - sixth)]])
    radii = np.array([0.29, 0.34])
    caps = 2 * np.pi * radii * (radii - (0.4**2 + radii**2 - radii[::-1] ** 2) / 0.8)
    np.testing.assert_allclose(od.load("a.h5").buriedAreas[0], caps, rtol=0.02)
    assert series["nonpolarKjMol"] == pytest.approx(-3 * caps.sum(), rel=0.02)


def test_a_custom_force_may_reuse_its_parameters_names():
    """As the usual recipe for OPLS's combining rule does."""
    text = "4*epsilon*((sigma/r)^12-(sigma/r)^6); sigma=sqrt(sigma1*sigma2); epsilon=sqrt(epsilon1*epsilon2)"
    force = openmm.CustomNonbondedForce(text)
    for name in ("sigma", "epsilon", "unused"):
        force.addPerParticleParameter(name)
    force.addGlobalParameter("idle", 1)
    force.addParticle([0.2, 0.5, 0])
    force.addParticle([0.45, 2, 0])
    write_ions(force)
    od.TrajectoryAnalyzer().binding(od.Trajectory("a.pqr"), part=[0], system="a.xml", solver=QUICK, output="a.h5")
    assert_pair_terms(od.load("a.h5").series(), [[-COULOMB / 0.6], [4 * (0.5**12 - 0.5**6)]])


def test_distant_ions_bind_as_in_water():
    write_ions(distance=2)
    run("binding", "a.pqr", "--part", "resname CL", "--system", "a.xml", "-o", "a.h5")
    series = od.load("a.h5").series()
    assert series["totalKjMol"] == pytest.approx(-COULOMB / 2 / 80, abs=0.2)
    assert series["buriedAreaNm2"] == series["lennardJonesKjMol"] == 0


def test_the_command_sums_up_resumes_and_draws():
    system, frames, part = write_complex("amber14/protein.ff14SB.xml", "amber14/tip3p.xml")
    command = *COMMAND, "--part", "resname NA CL"
    run(*command, "-o", "a.h5", "--stop", 1)
    assert "'surfaceTension' is 2.268" in fail(*command, "-o", "a.h5", "--resume", "--surface-tension", 3)
    printed = run(*command, "-o", "a.h5", "--resume", "--series", "a.csv", "--plot", "a.png")
    assert "Entropy is left out" in printed
    assert matplotlib.image.imread("a.png").std() > 0.1
    series, table = np.genfromtxt("a.csv", delimiter=",", names=True), od.load("a.h5").summary()
    terms = [series[f"{name}KjMol"] for name in ("coulomb", "lennardJones", "polar", "nonpolar")]
    np.testing.assert_allclose(series["totalKjMol"], np.sum(terms, 0))
    model = od.Dielectric(od.getRadii(app.PDBFile("a.pdb").topology), inside=1)
    np.testing.assert_allclose(terms[2], od.Electrostatics(model, system, **QUICK).energy(frames, part=part), rtol=1e-4)
    assert (np.diff(table["totalKjMol"]) >= 0).all()
    assert sorted(table["residueName"][table["side"] == "part"]) == ["CL", "NA"]
    assert table["totalKjMol"].sum() == pytest.approx(series["totalKjMol"].mean())
    assert table["coulombKjMol"][table["side"] == "part"].sum() == pytest.approx(terms[0].mean() / 2)
    assert np.isnan(table["totalStandardErrorKjMol"]).all()

    freesasa = pytest.importorskip("freesasa")
    rest, fine = np.arange(part[0]), freesasa.Parameters({"n-slices": 200})
    sides = np.append(rest, part), part, rest
    areas = [freesasa.calcCoord(10 * frames[0, at].ravel(), 10 * model.radii[at], fine).totalArea() for at in sides]
    assert series["buriedAreaNm2"][0] == pytest.approx(np.dot(areas, [-1, 1, 1]) / 100, rel=0.02)


@pytest.mark.full
def test_workers_give_the_serial_output():
    write_complex("charmm36.xml", "charmm36/water.xml")
    command = *COMMAND, "--part", "resname NA", "--platform", "CPU", "--per-atom"
    run(*command, "-o", "serial.h5", "--plot", "atoms.png")
    run(*command, "-o", "workers.h5", "--workers", 2)
    np.testing.assert_equal(contents("workers.h5"), contents("serial.h5"))


@pytest.mark.full
def test_a_prmtop_brings_its_parameters_and_radii():
    paths = [datafiles.PRMpbc, datafiles.TRJpbc_bz2]
    trajectory = od.Trajectory(*paths, stop=1, asStored=True)
    part = trajectory.indices("same residue as around 2.5 protein")
    whole = np.union1d(trajectory.indices("protein"), part)
    od.TrajectoryAnalyzer().binding(trajectory, part=part, solver=QUICK, output="a.h5")

    prmtop, frames = app.AmberPrmtopFile(paths[0]), read_positions(paths)[:1]
    others = np.setdiff1d(np.arange(frames.shape[1]), whole)
    frames[:, others] -= 1e6 * (1 + np.arange(len(others)))[:, None]
    system = prmtop.createSystem()
    with od.load("a.h5") as file:
        assert_pair_terms(file.series(), find_interaction(system, frames, part))
        np.testing.assert_allclose(file.radii, np.array(prmtop._prmtop._raw_data["RADII"], float)[whole] / 10)
        assert file.inside == 1


def test_what_cannot_be_represented_is_refused():
    grouped, charged, inner = make_custom("1/r^12"), openmm.NonbondedForce(), openmm.CustomCVForce("a")
    grouped.addInteractionGroup([0], [1])
    charged.addParticle(1, 1, 0)
    charged.addParticle(1, 1, 0)
    inner.addCollectiveVariable("a", openmm.XmlSerializer.clone(charged))
    excluding = make_custom("1/r^12")
    excluding.addExclusion(0, 1)
    for force, message in (
        (openmm.DrudeForce(), "the Force DrudeForce"),
        (openmm.AmoebaMultipoleForce(), "the Force AmoebaMultipoleForce"),
        (openmm.CustomHbondForce("1"), "the Force CustomHbondForce"),
        (make_custom("q1*q2/r", "q"), "charges in a CustomNonbondedForce"),
        (grouped, "interaction groups"),
        (charged, "several NonbondedForces"),
        (inner, "inside a CustomCVForce"),
        (excluding, "a bond or an exception between atom 0 (NA of NA 1) and atom 1"),
    ):
        write_ions(force)
        assert message in fail("binding", "a.pqr", "--system", "a.xml", "--part", "resname CL")


def test_refusals():
    write_complex("amber14/protein.ff14SB.xml", "amber14/tip3p.xml")
    assert "with --part" in fail(*COMMAND)
    assert "so the part cannot leave the rest" in fail(*COMMAND, "--part", "resname GLY")
    assert "so there is one part" in fail(*COMMAND, "--part", "all")
    assert "System (.xml) with --system" in fail("binding", "a.pdb", "--part", "resname NA")
    assert "not negative" in fail(*COMMAND, "--part", "resname NA", "--surface-tension=-1")
    save("b.dcd", np.roll(read_positions(["a.pdb"]), 9, 1))
    assert "in the same order" in fail("binding", "a.pdb", "b.dcd", "--system", "a.xml", "--part", "resname NA")
    write_ions()
    assert "a.xml has 2 atoms" in fail(*COMMAND, "--part", "resname NA")
