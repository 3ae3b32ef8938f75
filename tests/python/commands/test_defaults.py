"""What is left unsaid: periodicity, the solute, chains and atoms, which are the same by every way in."""

import functools
from pathlib import Path

import numpy as np
import openmm
import pytest
from MDAnalysis.analysis.hydrogenbonds import HydrogenBondAnalysis
from MDAnalysisTests.datafiles import GRO, GRO_MEMPROT, TPR, XTC, Martini_membrane_gro
from openmm import app
from scipy.spatial.distance import pdist
from scipy.spatial.transform import Rotation
from trajectorysamples import fail, open_universe, quietly, run, save

import openmmdensity as od

DATA = Path(app.__file__).parent / "data"
VILLIN, WATER = DATA / "test.pdb", DATA / "tip3p.pdb"
ANALYZER = od.TrajectoryAnalyzer("CPU")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_pdb(path, atoms, box=None):
    """Each atom is its name, residue, number and position in angstroms. Its element is the name's first letters."""
    lines = [f"CRYST1{box:9.3f}{box:9.3f}{box:9.3f}  90.00  90.00  90.00 P 1           1"] if box else []
    for serial, (name, residue, number, (x, y, z)) in enumerate(atoms, 1):
        element = name if name == residue else name[0]
        lines.append(
            f"HETATM{serial:5d} {name:<4s} {residue:<4s} {number:4d}    {x:8.3f}{y:8.3f}{z:8.3f}{element:>24s}"
        )
    Path(path).write_text("\n".join([*lines, "END", ""]))
    return path


@functools.cache
def make_system():
    pdb = app.PDBFile(str(VILLIN))
    return pdb, app.ForceField("amber14-all.xml", "amber14/tip3p.xml").createSystem(
        pdb.topology, app.CutoffPeriodic, 0.8
    )


def report(make, pdb=None, system=None, positions=None):
    """The file of one report of a simulation that stands still."""
    pdb, system = make_system() if pdb is None else (pdb, system)
    platform = openmm.Platform.getPlatformByName("Reference")
    simulation = app.Simulation(getattr(pdb, "topology", pdb), system, openmm.CustomIntegrator(0.001), platform)
    simulation.context.setPositions(pdb.positions if positions is None else positions)
    with make("reported.h5", 1) as reporter:
        simulation.reporters.append(reporter)
        simulation.step(1)
    return od.load("reported.h5")


def test_a_water_box_has_the_hydrogen_bonds_across_its_faces():
    with quietly():
        peer = HydrogenBondAnalysis(open_universe(WATER), "name O", "name H1 H2", "name O").run()
    assert "between nearest images" in run("hbonds", WATER, "-o", "out.h5")
    assert (len(od.load("out.h5").bonds), od.load("out.h5").periodic) == (len(peer.results.hbonds), True)
    assert "without periodic images" in run("hbonds", WATER, "-o", "open.h5", "--no-periodic")
    assert len(od.load("open.h5").bonds) < 0.9 * len(peer.results.hbonds)


@pytest.mark.parametrize(
    ("options", "periodic"),
    [
        ({"select": "protein"}, False),
        ({"select": "protein", "sources": "name OW"}, True),
        ({"select": "resname NA+"}, True),
        ({"select": "name OW and around 3 protein"}, True),
    ],
)
def test_atoms_have_images_if_some_are_solvent(options, periodic):
    trajectory = od.Trajectory(TPR, XTC, stop=2)
    ANALYZER.density(trajectory, "count.h5", od.Measure.coordination(0.3, cutoff=0.5), **options)
    assert od.load("count.h5").periodic == periodic
    ANALYZER.density(trajectory, "whole.h5", select="resid 1 215:220")
    assert not od.load("whole.h5").periodic


def test_lipids_are_a_bulk_and_a_dimers_protomers_are_chains():
    assert "between nearest images" in run("contacts", GRO_MEMPROT, "--select", "name P", "-o", "lipids.h5")
    assert "the solute's heavy atoms), without" in run("contacts", GRO_MEMPROT, "--groups", "chain", "-o", "chains.h5")
    assert od.load("chains.h5").contactMap().frequencies[:2, :2].tolist() == [[1, 1], [1, 1]]  # Eight zinc ions follow.


def test_a_fitted_protein_touches_no_image_and_fitted_water_is_refused():
    universe = open_universe(VILLIN)
    x, cell = universe.atoms.positions / 10, [*universe.dimensions[:3] / 10, 90, 90, 90]
    save("fitted.dcd", [x, Rotation.from_euler("z", 45, degrees=True).apply(x)], cell)
    assert "probably fitted" in fail("hbonds", VILLIN, "fitted.dcd")
    protein = universe.select_atoms("protein")
    save("tight.dcd", [x[protein.ix]], [3, 3, 3, 90, 90, 90])
    found, expected = (
        od.Trajectory(save("protein.pdb", [x[protein.ix]], atoms=protein), each) for each in ("tight.dcd", [])
    )
    np.testing.assert_array_equal(ANALYZER.contacts(found).frequencies, ANALYZER.contacts(expected).frequencies)


def test_the_solute_has_bound_ions_and_cofactors_but_no_free_ions():
    site = [("C", "ACT", 1, (0, 0, 0)), ("O1", "ACT", 1, (0.6, 1.1, 0)), ("O2", "ACT", 1, (0.6, -1.1, 0))]
    site += [("ZN", "ZN", 2, (2.3, 0, 0)), ("NA", "NA", 3, (12, 0, 0)), ("CL", "CL", 4, (0, 12, 0))]
    for solvent in ([], [("O", "HOH", 5, (20, 0, 0))]):
        assert od.Trajectory(write_pdb("site.pdb", site + solvent)).indices("solute").tolist() == [0, 1, 2, 3]


def test_a_complex_is_put_into_one_image_in_files_and_in_a_simulation():
    def dimer(x):
        return [
            ("O", "ALC", 1, (28, 5, 5)),
            ("H", "ALC", 1, (29, 5, 5)),
            ("O", "KET", 2, (x, 5, 5)),
            ("C", "KET", 2, (x + 1.2, 5, 5)),
        ]

    save("run.dcd", np.divide([[atom[3] for atom in dimer(x)] for x in (30.8, 0.8, -59.2)], 10), [3, 3, 3, 90, 90, 90])
    trajectory = od.Trajectory(write_pdb("dimer.pdb", dimer(30.8)), "run.dcd")
    assert ANALYZER.hydrogenBonds(trajectory)["occupancy"].tolist() == [1]
    ANALYZER.distances(trajectory, "distances.npy", select=[0, 2])
    np.testing.assert_allclose(np.load("distances.npy"), 0.28, atol=1e-5)

    system, bonds, pdb = openmm.System(), openmm.HarmonicBondForce(), app.PDBFile("dimer.pdb")
    system.setDefaultPeriodicBoxVectors(*3 * np.eye(3))
    for _ in range(2):
        bonds.addBond(system.addParticle(1), system.addParticle(1), 0.1, 0)
    bonds.setUsesPeriodicBoundaryConditions(True)
    system.addForce(bonds)
    solver = od.Electrostatics(od.Dielectric([0.15] * 4), [-0.4, 0.4, -0.5, 0.5], spacing=0.04, padding=0.4)
    together, apart = ([np.divide(atom[3], 10) for atom in dimer(x)] for x in (30.8, 0.8))
    file = report(functools.partial(od.ElectrostaticsReporter, solver=solver, part=[2, 3]), pdb, system, apart)
    assert file.energy[0] == pytest.approx(solver.energy(together, part=[2, 3]), abs=0.05)


def test_all_of_the_solute_buries_and_solvent_does_not():
    whole, core = (ANALYZER.burial(od.Trajectory(VILLIN), select=each) for each in (None, "protein and resid 17"))
    assert whole.numRows == 35
    assert core["relativeArea"][0] == pytest.approx(whole["relativeArea"][16], abs=1e-9)
    assert core["relativeArea"][0] < 0.1
    assert (
        ANALYZER.burial(od.Trajectory(VILLIN), select="resid 17 and protein", sources="resid 17 and protein")[
            "relativeArea"
        ][0]
        > 1
    )
    ANALYZER.density(od.Trajectory(VILLIN), "areas.npy", od.Measure.surfaceArea())
    assert np.load("areas.npy").sum() == pytest.approx(whole["areaNm2"].sum(), rel=0.05)


@pytest.mark.parametrize(
    ("command", "method", "reporter", "field"),
    [
        ("contacts", "contacts", od.ContactReporter, "pairs"),
        ("hbonds", "hydrogenBonds", od.HydrogenBondReporter, "bonds"),
        ("rdf", "rdf", od.RdfReporter, "counts"),
    ],
)
def test_the_command_the_method_and_the_reporter_agree(command, method, reporter, field):
    run(command, VILLIN, "-o", "command.h5", "--platform", "CPU")
    getattr(ANALYZER, method)(od.Trajectory(VILLIN), output="method.h5")
    expected = getattr(od.load("command.h5"), field)[:]
    np.testing.assert_array_equal(getattr(od.load("method.h5"), field), expected)
    found = report(reporter)
    # A file's coordinates are rounded to single precision, which moves some pairs to the next bin.
    np.testing.assert_allclose(getattr(found, field), expected, atol=0 if command != "rdf" else 60)
    if command == "contacts":
        assert (len(found.residues["index"]), found.nativeFractions[0]) == (35, 1)


def test_a_reporter_takes_what_its_method_takes():
    options = {
        "select": "protein",
        "sources": "water and around 5 protein",
        "groups": np.arange(8867) // 50,
        "follow": False,
    }
    ANALYZER.contacts(od.Trajectory(VILLIN), output="method.h5", **options)
    np.testing.assert_array_equal(
        report(functools.partial(od.ContactReporter, **options)).pairs, od.load("method.h5").pairs
    )


def test_the_massless_sites_of_water_are_no_atoms_of_an_rdf():
    ANALYZER.rdf(od.Trajectory(GRO), 0.15, 3, output="out.h5")
    assert od.load("out.h5").particles.tolist() == open_universe(GRO).select_atoms("not name MW").ix.tolist()


def test_a_proton_that_has_moved_bonds_from_its_new_atom():
    frames = [[(0, 0, 0), shared, (-0.3, -0.9, 0), (2.6, 0, 0), (2.6, 2.7, 0)] for shared in ((1, 0, 0), (2.6, 1, 0))]
    lines = [
        line
        for frame in frames
        for line in ("5", "", *(f"{n} {x} {y} {z}" for n, (x, y, z) in zip("OHHOO", frame, strict=True)))
    ]
    Path("run.xyz").write_text("\n".join(lines))
    table = ANALYZER.hydrogenBonds(od.Trajectory("run.xyz"))
    assert np.transpose([table[f"{role}Index"] for role in ("donor", "hydrogen", "acceptor")]).tolist() == [
        [0, 1, 3],
        [3, 1, 4],
    ]


@pytest.mark.parametrize(
    "command", ["density", "burial", "rdf", "contacts", "hbonds", "neighbors", "distances", "similar", "dielectric"]
)
def test_every_analysis_has_a_summary_a_series_and_a_plot(command):
    select = "protein and resid 1:40" if command == "hbonds" else "name CA"
    run(
        command,
        TPR,
        XTC,
        "--stop",
        3,
        "--select",
        select,
        "--summary",
        "s.csv",
        "--series",
        "t.csv",
        "--plot",
        "p.png",
        *["--frame", 0] * (command == "similar"),
    )
    assert len(Path("s.csv").read_text().splitlines()) > 2
    assert [line.split(",")[0] for line in Path("t.csv").read_text().splitlines()[1:]] == ["0", "1", "2"]
    assert Path("p.png").stat().st_size > 10000


def test_a_long_table_shows_its_head_and_says_where_the_rest_is():
    lines = run("hbonds", WATER).splitlines()
    assert len(lines) < 30
    assert "more rows, which --summary FILE.csv saves" in lines[21]


def write_gro(path, rows, box):
    """Each row is a residue's number and name, and an atom's name and position in nm."""
    lines = [
        f"{n:5d}{residue:<5s}{name:>5s}{k:5d}{x:8.3f}{y:8.3f}{z:8.3f}"
        for k, (n, residue, name, (x, y, z)) in enumerate(rows)
    ]
    Path(path).write_text("\n".join(["", str(len(rows)), *lines, " ".join(map(str, box)), ""]))
    return od.Trajectory(path)


def lone_villin(margin):
    """In a box that is this much wider than it."""
    protein = open_universe(VILLIN).select_atoms("protein")
    x = protein.positions / 10 - protein.centroid() / 10
    x = x @ np.linalg.svd(x, full_matrices=False)[2].T
    rows = zip(protein.resids, protein.resnames, protein.names, x - x.min(0), strict=True)
    return write_gro("villin.gro", list(rows), np.ptp(x, axis=0) + margin)


def test_a_protein_in_a_tight_box_has_no_images_even_in_an_rdf():
    trajectory = lone_villin(0)
    ANALYZER.burial(trajectory, output="burial.h5", points=8)
    assert not od.load("burial.h5").periodic
    distances = pdist(next(trajectory.batches()).positions[0])
    assert ANALYZER.rdf(trajectory)["count"].sum() == 2 * (distances < 1.2).sum()


def test_a_reporters_solute_has_no_images_either():
    system = openmm.XmlSerializer.clone(make_system()[1])
    system.setDefaultPeriodicBoxVectors(*2.9 * np.eye(3))
    ANALYZER.contacts(od.Trajectory(VILLIN), output="method.h5")
    np.testing.assert_array_equal(
        report(od.ContactReporter, make_system()[0], system).pairs, od.load("method.h5").pairs
    )


def test_a_sheet_that_spans_the_box_is_a_bulk():
    cell = np.array([(0, 0, 0), (0.5, 0.5, 0), (1.5, 0.5, 0), (2, 0, 0)])
    sheet = np.concatenate([cell + np.array([3 * i, j, 0]) for i, j in np.ndindex(5, 8)]) * [0.142, 0.246, 1]
    trajectory = write_gro("sheet.gro", [(1, "GRA", "C", x) for x in sheet], (15 * 0.142, 8 * 0.246, 9))
    assert set(ANALYZER.neighbors(trajectory, cutoff=0.16)["neighbors"]) == {3}


def test_a_followed_shell_is_found_across_the_box_whatever_the_measure():
    text, universe = "name OW and around 3.5 protein", open_universe(TPR, XTC)
    ANALYZER.density(od.Trajectory(TPR, XTC, stop=2), "shell.npy", select=text)
    expected = [len(universe.select_atoms(text)) for _ in universe.trajectory[:2]]
    assert np.isfinite(np.load("shell.npy")).sum(1).tolist() == expected


def test_water_that_is_chosen_into_the_solute_joins_its_image():
    universe = open_universe(VILLIN)
    shell = universe.select_atoms("byres (resname HOH and around 1.8 protein)")
    frames = np.array([universe.atoms.positions / 10] * 2)
    frames[1, shell.ix, 0] += universe.dimensions[0] / 10
    trajectory = od.Trajectory(
        VILLIN, save("run.trr", frames, [*universe.dimensions[:3] / 10, 90, 90, 90]), periodic=False
    )
    chosen = (universe.select_atoms("protein") + shell).ix
    ANALYZER.dielectric(trajectory, "out.npy", select=chosen)
    np.testing.assert_allclose(*np.load("out.npy"), atol=0.01)
    with pytest.raises(od.InputError, match="use fit=False to keep those, or periodic=False"):
        ANALYZER.dielectric(od.Trajectory(VILLIN), "map.dx", select=chosen)


@pytest.mark.parametrize("degrees", [(0, 0, 3), (3, 3, 0), (0, 3, 0)])
def test_a_small_turn_of_any_frame_is_noticed(degrees):
    universe = open_universe(WATER)
    frames = [
        Rotation.from_rotvec(np.radians(angle) * np.ones(3)).apply(universe.atoms.positions / 10) for angle in degrees
    ]
    assert "probably fitted" in fail("hbonds", WATER, save("fitted.dcd", frames, [3, 3, 3, 90, 90, 90]))
    with quietly(), pytest.raises(od.InputError, match="probably fitted"):
        od.DensityAnalysis(open_universe(WATER, "fitted.dcd").atoms, od.Measure.coordination(0.1)).run()


def test_the_cutoff_of_contacts_suits_the_particles():
    assert ANALYZER.contacts(od.Trajectory(WATER)).cutoff == 0.45
    assert ANALYZER.contacts(od.Trajectory(Martini_membrane_gro)).cutoff == 0.6
    assert ANALYZER.contacts(od.Trajectory(VILLIN), select="name CA").cutoff == 0.8


def test_a_zinc_with_dummy_sites_is_a_zinc():
    structure = od.Trajectory(GRO_MEMPROT).structure
    assert structure.elements[structure.column("resnames") == "ZNM"].tolist() == ["Zn", *[""] * 6] * 8


def test_a_hydrogen_with_two_locations_bonds_once():
    atoms = [
        ("N", "SER", 1, (0, 0, 0)),
        ("H", "SER", 1, (1, 0.05, 0)),
        ("H", "SER", 1, (1, -0.05, 0)),
        ("O", "GLY", 9, (2.9, 0, 0)),
    ]
    lines = Path(write_pdb("both.pdb", atoms)).read_text().splitlines()
    lines[1:3] = (line[:16] + location + line[17:] for line, location in zip(lines[1:3], "AB", strict=True))
    Path("both.pdb").write_text("\n".join(lines))
    assert ANALYZER.hydrogenBonds(od.Trajectory("both.pdb"))["hydrogenIndex"].tolist() == [1]


@pytest.mark.parametrize("background", [False, True])
def test_a_density_reporter_puts_a_dimer_in_one_image(background):
    system, bonds, force = openmm.System(), openmm.HarmonicBondForce(), od.DensityForce(od.Measure.distanceSum())
    for _ in range(2):
        bonds.addBond(system.addParticle(12), system.addParticle(12), 0.1, 0)
    bonds.setUsesPeriodicBoundaryConditions(True)
    system.addForce(bonds)
    system.addForce(force)
    x = np.array([[0, 0, 0], [0.1, 0, 0], [0.4, 0, 0], [0.5, 0, 0]])
    make = functools.partial(od.DensityReporter, force=force, background=background)
    file = report(make, app.Topology(), system, x + np.array([0, 0, 2, 2])[:, None])
    np.testing.assert_allclose(file.values[0], [1, 0.8, 0.8, 1])
