"""Lone pairs, Drude particles, dummy masses and beads are told from atoms, in every kind of file."""

import MDAnalysis as mda
import numpy as np
import pytest
from MDAnalysisTests import datafiles as data
from readingsamples import dump, gro, in_empty_folder as in_empty_folder, lammps_data, record, write

import openmmdensity as od
from openmmdensity.trajectory.readers.formats import read_structure

pytestmark = pytest.mark.filterwarnings("ignore:.*No coordinate reader", "ignore:.*[Ee]lement")

# Each particle's name, mass and element. A star marks those that are massless, and a question mark is a bead.
SYSTEMS = {
    "virtual hydrogens": [
        ("ALA", "CA 13.019 C, MCB1 7.5175 *, MCB2 7.5175 *, CB 0 C, HB1 0 H, HB2 0 H"),
        ("LYS", "CE 14.027 C, MNZ1 8.5154 *, MNZ2 8.5154 *, NZ 0 N, HZ1 0 H"),
        ("TRP", "CB 14.027 C, MW1 40.0 *, MW2 76.1 *, CG 0 C, NE1 0 N, HE1 0 H"),
        ("CO2", "C 0 C, O1 0 O, O2 0 O, M1 22.005 *, M2 22.005 *"),
        ("MN", "MN 54.938 Mn"),
    ],
    "waters": [
        ("SOL", "OW 15.999 O, HW1 1.008 H, HW2 1.008 H, MW 0 *"),
        ("SOL", "OW 15.999 O, HW1 1.008 H, HW2 1.008 H, OL1 0 *, OL2 0 *"),
        ("WAT", "O 15.999 O, H1 1.008 H, H2 1.008 H, EPW 0 *"),
    ],
    "Drude": [
        ("SWM4", "OH2 15.599 O, DOH2 0.4 *, OM 0 *, H1 1.008 H, H2 1.008 H"),
        ("SER", "OG 15.599 O, DOG 0.4 *, LPGA 0 *, HG1 1.008 H"),
        ("SOD", "SOD 22.59 Na, DSOD 0.4 *"),
    ],
    "Martini": [
        ("TRP", "BB 72 ?, SC1 36 ?, SC3 0 ?, CA 0 *"),
        ("CHOL", "ROH 0 ?, R1 159 ?, C1 0 ?, C2 122 ?"),
        ("POL", "M1 72 ?, M2 72 ?, D2A 72 ?"),
        ("ION", "CL 35.453 ?"),
    ],
}


def as_psf(rows):
    lines = (
        f"{k} A {number} {residue} {name} X 0.0 {float(mass)} 0\n"
        for k, (number, residue, name, mass) in enumerate(rows, 1)
    )
    return f"PSF\n\n{len(rows)} !NATOM\n{''.join(lines)}"


def as_itp(rows):
    lines = (
        f"{k} opls_1 {number} {residue} {name} {k} 0 {mass}\n"
        for k, (number, residue, name, mass) in enumerate(rows, 1)
    )
    return f"[ moleculetype ]\nA 3\n[ atoms ]\n{''.join(lines)}"


@pytest.mark.parametrize("kind", ["psf", "itp", "gro", "pdb"])
@pytest.mark.parametrize("system", SYSTEMS)
def test_the_same_particles_in_any_file(system, kind):
    rows = [(k, name, *atom.split()) for k, (name, atoms) in enumerate(SYSTEMS[system], 1) for atom in atoms.split(",")]
    spacing = 4.7 if system == "Martini" else 1
    frames = write(
        "a.pdb", "".join(record(k, row[2], row[1], row[0], (spacing * k, 0, 0)) for k, row in enumerate(rows))
    )
    texts = {"psf": as_psf([row[:4] for row in rows]), "itp": as_itp([row[:4] for row in rows])}
    texts["gro"] = gro([row[:3] for row in rows])
    structure = od.Trajectory(write(f"a.{kind}", texts[kind]) if kind in texts else frames, frames).structure
    expected = [row[4] for row in rows]
    assert (
        np.where(structure.is_massless, "*", np.where(structure.elements == "", "?", structure.elements)).tolist()
        == expected
    )
    if kind in ("psf", "itp"):
        assert structure.masses.tolist() == [float(row[3]) for row in rows]
    else:
        assert np.isnan(structure.masses).tolist() == [each == "?" for each in expected]
        assert (structure.masses == 0).tolist() == [each == "*" for each in expected]


def test_beads_that_are_named_like_atoms_have_no_radius():
    for element in ("", "C"):
        names = ["BB"] * bool(element) + ["C1A", "C2A", "C3A"]
        text = "".join(
            record(k, name, "DEC", 1 + (name == "BB"), (4.7 * k, 0, 0), element=element) for k, name in enumerate(names)
        )
        for atoms in (od.Trajectory(write("a.pdb", text)).universe, mda.Universe("a.pdb")):
            with pytest.raises(od.InputError, match="no element"):
                od.getRadii(atoms)
    assert set(od.Trajectory(data.Martini_membrane_gro).structure.elements) == {""}


def test_sparse_atoms_keep_their_elements():
    atoms = [
        ("CA", "ALA", 1),
        ("CA", "GLY", 2),
        ("N", "SER", 3),
        ("OG", "SER", 3),
        ("FE1", "FES", 4),
        ("FE2", "FES", 4),
    ]
    path = write("a.pdb", "".join(record(k, *atom, (3.8 * k, 0, 0)) for k, atom in enumerate(atoms)))
    assert od.Trajectory(path).structure.elements.tolist() == ["C", "C", "N", "O", "Fe", "Fe"]


@pytest.mark.parametrize(("hydrogen", "drude"), [(1.008, 0), (3.024, 0), (3, 0), (4, 0), (1.008, 0.4), (1.008, 0.8)])
def test_atoms_of_lammps_that_gave_away_mass(hydrogen, drude):
    masses, expected, bonds = [], [], []
    for element, weight, count in (
        ("O", 15.999, 1),
        ("O", 15.999, 2),
        ("N", 14.007, 1),
        ("N", 14.007, 0),
        ("C", 12.011, 2),
    ):
        light = [(hydrogen, "H")] * count + [(drude, "")] * bool(drude)
        bonds += [(len(masses) + 1, len(masses) + 2 + k) for k in range(len(light))]
        masses += [round(weight - count * (hydrogen - 1.008) - drude, 4), *(mass for mass, _ in light)]
        expected += [element, *(name for _, name in light)]
    rows = [(1, k, 0, k, 0, 0) for k in range(1, len(masses) + 1)]
    structure = read_structure(write("a.data", lammps_data(masses, rows, bonds)))
    assert structure.elements.tolist() == expected
    assert structure.is_massless.tolist() == [element == "" for element in expected]


def test_repartitioned_masses_without_bonds():
    masses = [13.983, 11.967, 11.991, 14.007, 9.995, 5.963, 3.024]
    path = write("a.dump", dump("id mass x y z", [[(k, mass, k, 0, 0) for k, mass in enumerate(masses)]]))
    assert read_structure(path).elements.tolist() == list("OONNCCH")


def test_light_particles_in_reduced_units_are_not_massless():
    structure = read_structure(write("a.data", lammps_data([0.5, 1], [(1, 0, 0, 0), (2, 1, 0, 0)], style="atomic")))
    assert (structure.is_massless.tolist(), structure.masses.tolist()) == ([False, False], [0.5, 1])
