"""Seeded random atoms, written as programs lay them out, are read back by the readers of this package."""

from pathlib import Path

import chemfiles
import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from MDAnalysisTests import datafiles as data
from openmm import app
from readingsamples import dump, in_empty_folder as in_empty_folder, lammps_data, read_all, write

import openmmdensity as od
from openmmdensity.trajectory.readers.formats import read_structure

quickly = settings(derandomize=True, deadline=None, max_examples=12)
seeds = st.integers(0, 2**32)


class Atoms:
    """Names that fill their columns, numbers that touch their neighbors, and bonds."""

    def __init__(self, seed):
        self.random = random = np.random.default_rng(seed)
        self.count = count = int(random.integers(2, 30))
        self.names = [f"{random.choice(['C', 'N', 'HD', 'O'])}{k}"[:4] for k in range(count)]
        self.residues = np.append(0, random.integers(0, 2, count - 1)).cumsum()
        self.resnames = random.choice(["ALA", "DA", "POPC", "TIP3"], count)[self.residues].tolist()
        self.charges, self.masses = random.uniform(-2, 2, count).round(4), random.uniform(2, 200, count).round(3)
        self.frames = (random.uniform(-0.999, 1, (3, count, 3)) * random.choice([10, 999])).round(3)
        self.bonds = sorted({tuple(sorted(random.choice(count, 2, False).tolist())) for _ in range(count)})

    def check(self, structure, *columns, first=1):
        assert (structure.names.tolist(), structure.column("resnames").tolist()) == (self.names, self.resnames)
        assert structure.resindices.tolist() == self.residues.tolist()
        assert structure.column("resids").tolist() == (self.residues + first).tolist()
        for name in columns:
            found = structure.bonds if name == "bonds" else structure.column(name)
            np.testing.assert_allclose(found, getattr(self, name), atol=1e-7)

    def rows(self, first=1):
        return zip(
            range(1, 99), self.residues + first, self.resnames, self.names, self.charges, self.masses, strict=False
        )


def table(values, form, count):
    fields = [form % value for value in values]
    return "".join("".join(fields[at : at + count]) + "\n" for at in range(0, max(len(fields), 1), count))


@quickly
@given(seeds, st.sampled_from([1, 9990, 99990]))
@pytest.mark.parametrize(
    "layout",
    [
        "%8d PROA %-4d %-4s %-4s   73 %#14.6G%14.6f       0",  # CHARMM
        "%10d PROA     %-8d %-8s %-8s   73 %10.6f    %#10.6g           0   0.00000     -0.301140E-02",  # CHARMM-GUI
        "%10d 1        %-8d %-8s %-8s CG2R61 %14.6E%14.4f       0",  # X-PLOR's extended
        "%8d      %-4d %-4s %-4s CT1  %10.6f     %9.4f           0",  # VMD, without a segment
    ],
    ids=["plain", "extended", "named types", "no segment"],
)
def test_psf(layout, seed, first):
    atoms = Atoms(seed)
    text = f"PSF EXT\n\n       1 !NTITLE\n* 1 title\n\n{atoms.count:8} !NATOM\n" + table(atoms.rows(first), layout, 1)
    text += f"\n{len(atoms.bonds):8} !NBOND: bonds\n{table(np.ravel(atoms.bonds) + 1, '%8d', 8)}\n       0 !NTHETA\n"
    atoms.check(read_structure(write("a.psf", text)), "charges", "masses", "bonds", first=first)
    with pytest.raises(od.InputError, match=r"cut short|stands where|bonds between its atoms"):
        read_structure(
            write("a.psf", text[: atoms.random.integers(text.index("!NATOM") + 7, text.index("!NBOND") - 90)])
        )


@quickly
@given(seeds, st.sampled_from([("5E16.8", "%16.8E", 5), ("3E24.16", "%24.16E", 3)]))
def test_prmtop(seed, reals):
    atoms, integers, words = Atoms(seed), ("10I8", "%8d", 10), ("20a4", "%-4s", 20)
    firsts = np.unique(atoms.residues, return_index=True)[1]
    sections = [
        (
            "POINTERS",
            integers,
            [atoms.count, 1, 0, len(atoms.bonds), *[0] * 7, len(firsts), len(atoms.bonds), *[0] * 18],
        ),
        ("ATOM_NAME", words, atoms.names),
        ("CHARGE", reals, atoms.charges * 18.2223),
        ("MASS", reals, atoms.masses),
        ("RESIDUE_LABEL", words, [atoms.resnames[at] for at in firsts]),
        ("RESIDUE_POINTER", integers, firsts + 1),
        ("BONDS_INC_HYDROGEN", integers, []),
        ("BONDS_WITHOUT_HYDROGEN", integers, [number for a, b in atoms.bonds for number in (3 * a, 3 * b, 1)]),
    ]
    text = "%VERSION 1\n%FLAG CTITLE\n%FORMAT(a80)\n\n"
    for name, (form, *layout), values in (sections[at] for at in atoms.random.permutation(len(sections))):
        text += f"%FLAG {name}\n%COMMENT any\n%FORMAT({form})\n{table(values, *layout)}"
    atoms.check(read_structure(write("a.parm7", text)), "charges", "masses", "bonds")


def test_a_prmtop_of_charmms_force_field():
    path = str(Path(data.PRM).with_name("parmed_fad.prmtop"))
    structure, expected = read_structure(path), app.AmberPrmtopFile(path).topology
    assert structure.elements.tolist() == [atom.element.symbol for atom in expected.atoms()]
    assert structure.bonds.tolist() == sorted(sorted([one.index, other.index]) for one, other in expected.bonds())


@quickly
@given(seeds, st.sampled_from(["NO_CHARGES", "USER_CHARGES"]))
def test_mol2(seed, kind):
    atoms, text = Atoms(seed), "# comment\n"
    for frame in atoms.frames:
        text += f"@<TRIPOS>MOLECULE\n\n{atoms.count} {len(atoms.bonds)}\nSMALL\n{kind}\n\n@<TRIPOS>ATOM\n"
        for (k, number, residue, name, charge, _), (x, y, z) in zip(atoms.rows(), frame, strict=True):
            text += f"{2 * k} {name} {x} {y} {z} {name[0]}.3 {number} {residue} {charge} BACKBONE\n"
        text += "@<TRIPOS>BOND\n" + "".join(f"1 {2 * a + 2} {2 * b + 2} ar\n" for a, b in atoms.bonds)
    atoms.check(read_structure(write("a.mol2", text)), "charges", "bonds")
    np.testing.assert_allclose(read_all("a.mol2", asStored=True).positions, atoms.frames / 10, rtol=1e-7)


@quickly
@given(seeds, st.sampled_from(["pdb", "pqr", "gro"]), st.sampled_from([1, 9990]))
def test_fixed_columns(seed, kind, first):
    atoms, lines = Atoms(seed), []
    for (k, number, residue, name, charge, _), xyz in zip(atoms.rows(first), atoms.frames[0], strict=True):
        place = table(xyz, "%8.3f", 3).rstrip()
        start = (
            f"{number:5}{residue:<5}{name:>5}{k:5}"
            if kind == "gro"
            else f"ATOM  {k:5} {name:<4} {residue:<4}A{number % 10000:4}    "
        )
        lines.append(start + place + (f"{charge:8.4f} 1.5000\n" if kind == "pqr" else "\n"))
    path = write(f"a.{kind}", f"title\n{atoms.count}\n{''.join(lines)}0 0 0\n" if kind == "gro" else "".join(lines))
    atoms.check(read_structure(path), *["charges"] * (kind == "pqr"), first=first)
    np.testing.assert_allclose(
        read_all(path, asStored=True).positions[0], atoms.frames[0] / (1 if kind == "gro" else 10), 1e-7
    )


@quickly
@given(seeds, st.sampled_from(["dcd", "trr", "nc", "xyz", "lammpstrj"]), st.integers(1, 2))
def test_what_chemfiles_writes(seed, kind, stride):
    atoms = Atoms(seed)
    tilt = 0 if kind == "lammpstrj" else 15  # It does not widen the bounds of a tilted box, as LAMMPS does.
    cell = chemfiles.UnitCell(atoms.random.uniform(30, 40, 3), 90 + atoms.random.uniform(-tilt, tilt, 3))
    with chemfiles.Trajectory(f"a.{kind}", "w") as file:
        for step, positions in enumerate(atoms.frames):
            frame = chemfiles.Frame()
            for place in positions:
                frame.add_atom(chemfiles.Atom("C"), place)
            frame.cell, frame.step = cell, step
            file.write(frame)
    chosen = atoms.random.integers(0, atoms.count, 5)
    trajectory = od.Trajectory(
        write("b.xyz", f"{atoms.count}\n\n" + "C 0 0 0\n" * atoms.count), f"a.{kind}", stride=stride
    )
    (batch,) = trajectory.batches(chosen)
    np.testing.assert_allclose(batch.positions, atoms.frames[::stride, chosen] / 10, rtol=2e-7)
    np.testing.assert_allclose(batch.boxes[-1], cell.matrix.T / 10, atol=1e-5)


@quickly
@given(seeds, st.sampled_from(["full", "molecular", "charge", "atomic"]), st.booleans(), st.booleans())
def test_lammps_data(seed, style, is_named, has_flags):
    atoms = Atoms(seed)
    rows = [
        (
            *[number] * (style in ("full", "molecular")),
            k,
            *[charge] * (style in ("full", "charge")),
            *xyz,
            *[0] * 3 * has_flags,
        )
        for (k, number, _, _, charge, _), xyz in zip(atoms.rows(), atoms.frames[0], strict=True)
    ]
    path = write("a.data", lammps_data(atoms.masses, rows, np.add(atoms.bonds, 1).tolist(), style * is_named))
    structure = read_structure(path)
    assert (structure.masses.tolist(), list(map(tuple, structure.bonds))) == (atoms.masses.tolist(), atoms.bonds)
    assert ("charges" in structure.columns) == (style in ("full", "charge"))
    np.testing.assert_allclose(read_all(path, asStored=True).positions[0], atoms.frames[0] / 10, rtol=1e-14)
    with pytest.raises(od.InputError, match="do not have the columns id mol type x y z"):
        read_structure(write("a.data", lammps_data([12], [(1, 1, 0.5, 1, 2, 3)], style="molecular")))


@quickly
@given(seeds, st.sampled_from(["x y z ix iy iz", "xs ys zs ix iy iz", "x y z xu yu zu", "data", "x y z"]))
def test_molecules_of_lammps_are_whole(seed, columns):
    """Each starts within the box. With flags, its atoms may be more than half the box apart."""
    random = np.random.default_rng(seed)
    steps = random.uniform(-1, 1, (3, 12, 3)) * (2 if columns == "x y z" else 15)
    steps[:, 0] = random.uniform(0, 20, (3, 3))
    whole = steps.cumsum(1).reshape(-1, 3)
    images = whole // 20 + random.integers(-3, 4, (3, 3)).repeat(12, 0)
    first = whole % 20 / (20 if "xs" in columns else 1)
    second = [()] * 36 if columns == "x y z" else whole % 20 + 20 * images if "xu" in columns else images.astype(int)
    rows = [(1 + k // 12, 1, *first[k], *second[k]) for k in range(36)]
    if columns == "data":
        path = write("a.data", lammps_data([72], rows, style="molecular"))
    else:
        path = write("a.dump", dump(f"id mol type {columns}", [[(k, *row) for k, row in enumerate(rows, 1)][::-1]]))
    found = read_all(path).positions[0].reshape(3, 12, 3)
    np.testing.assert_allclose(np.diff(found, axis=1), steps[:, 1:] / 10, atol=1e-12)
    np.testing.assert_allclose(read_all(path, asStored=True).positions[0], whole % 20 / 10, atol=1e-12)
