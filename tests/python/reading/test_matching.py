"""Atoms that another file or frame has in another order, or under other names, are matched or refused."""

import gsd.hoomd
import h5py
import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from MDAnalysisTests import datafiles as data
from openmm import app
from readingsamples import (
    bare_atoms,
    dump,
    in_empty_folder as in_empty_folder,
    lammps_data,
    read_all,
    record,
    write,
)

import openmmdensity as od
from openmmdensity.trajectory.matching import match_atoms
from openmmdensity.trajectory.readers.formats import read_structure

SEQUENCE = ["MET", "ILE", "GLY", "HIS", "ALA", "ALA", "LYS", "SER"]


def make_atoms(chain, first=1, residues=SEQUENCE):
    """Rows of name, residue, number and chain."""
    return [(name, residue, first + k, chain) for k, residue in enumerate(residues) for name in ("N", "H", "CA", "O")]


def make_waters(count, names=("OW", "HW1", "HW2"), residue="SOL"):
    return [(name, residue, 100 + k, "W") for k in range(count) for name in names]


def as_pdb(atoms, xs=None):
    places = zip(atoms, range(len(atoms)) if xs is None else xs, strict=True)
    return "".join(record(k, *atom[:3], (x, 0, 0), chain=atom[3]) for k, (atom, x) in enumerate(places)) + "END\n"


def match(atoms, chosen, others):
    structure, other = (
        read_structure(write(name, as_pdb(each))) for name, each in (("a.pdb", atoms), ("b.pdb", others))
    )
    return match_atoms(structure, np.array(chosen), other, "b.pdb").tolist()


@settings(derandomize=True, deadline=None, max_examples=12)
@given(st.randoms(use_true_random=False), st.booleans(), st.booleans())
def test_a_trajectory_with_its_atoms_residues_and_chains_in_any_order(random, is_charmm, is_renumbered):
    atoms = make_atoms("A") + make_atoms("B") + make_waters(3)
    residues = [list(range(at, at + 4)) for at in range(0, 64, 4)] + [list(range(at, at + 3)) for at in (64, 67, 70)]
    if not is_renumbered:
        random.shuffle(residues)
    order = [at for residue in residues for at in random.sample(residue, len(residue))]
    dialect = {"H": "HN", "HIS": "HSD", "OW": "OH2", "HW1": "H1", "HW2": "H2", "SOL": "TIP3"} if is_charmm else {}
    others = [
        (*(dialect.get(name, name) for name in atoms[at][:2]), atoms[at][2] + 7 * is_renumbered, atoms[at][3])
        for at in order
    ]
    batch = read_all(write("a.pdb", as_pdb(atoms)), *[write("b.pdb", as_pdb(others, order) * 2)] * 2, asStored=True)
    np.testing.assert_allclose(batch.positions[:, :, 0], np.tile(np.arange(len(atoms)) / 10, (4, 1)))


def test_files_with_fewer_or_other_atoms():
    atoms = make_atoms("A") + make_atoms("B") + [("NA", "NA", 50, "I")] + make_waters(3)
    carbons = list(range(34, 64, 4))
    assert match(atoms, carbons, [atoms[at] for at in carbons]) == list(range(8))
    assert (
        match(atoms, carbons[::-1], [("CA", name, k, "X") for k, name in enumerate(SEQUENCE)]) == list(range(8))[::-1]
    )
    assert match(atoms, [64, 33], [*make_waters(5), *make_atoms("B"), ("SOD", "SOD", 1, "Z")]) == [47, 16]
    longer = make_atoms("C", 20, ["TRP", "TRP", *SEQUENCE, "PRO"])
    assert match(atoms, [0, 30], longer) == [8, 38]
    with pytest.raises(od.InputError, match=r"b\.pdb has no partner for the structure's atom 1 \(H of MET 1\)"):
        match(atoms, range(8), [atom for atom in atoms if atom[0] != "H"])
    with pytest.raises(od.InputError, match=r"atom 0 \(N of MET 1\)"):
        match(atoms, range(64), make_atoms("B"))
    with pytest.raises(od.InputError, match=r"atom 0 \(N of MET 1\)"):
        match(make_atoms("A"), range(32), make_atoms("A", residues=["TRP"] * 8))


def test_a_ligand_under_another_name():
    atoms = [(name, "LIG", 1, "A") for name in ("C1", "O1", "C2")] + make_waters(1)
    assert match(atoms, [0, 1, 2], [(name, "UNL", 9, "") for name in ("O1", "C2", "C1")]) == [2, 0, 1]
    assert match(atoms, [0, 1, 2], [(name, "LIG", 1, "") for name in "COC"] + make_waters(2)) == [0, 1, 2]


def test_gromacs_names_against_charmm_names():
    """OpenMM gives the atoms of both files its own names."""
    structure, other = read_structure(data.GRO), read_structure(data.PDB_small)
    with pytest.raises(od.InputError, match=r"\(HE2 of HIS 126\)"):  # The other has it on ND1.
        match_atoms(structure, np.arange(len(other)), other, "the other")
    atoms = np.flatnonzero((structure.names != "HE2") | (structure.column("resnames") != "HIS"))[: len(other) - 3]
    partners = match_atoms(structure, atoms, other, "the other")
    ours = [
        (atom.residue.index, atom.name) for atom in app.PDBFile(write("a.pdb", protein_of(structure))).topology.atoms()
    ]
    theirs = [(atom.residue.index, atom.name) for atom in app.PDBFile(data.PDB_small).topology.atoms()]
    assert [theirs[at] for at in partners] == [ours[at] for at in atoms]
    assert len(set(partners)) == len(atoms)


def protein_of(structure):
    columns = (structure.column(name)[:3341].tolist() for name in ("names", "resnames", "resids"))
    return as_pdb([(name, residue[:3], number, "A") for name, residue, number in zip(*columns, strict=True)])


def xyz(names):
    return f"{len(names.split())}\n\n" + "".join(f"{name} {k} 0 0\n" for k, name in enumerate(names.split()))


def test_files_without_residues_must_keep_the_order():
    structure = write("a.pdb", as_pdb([*make_atoms("A")[:4], ("SOD", "SOD", 2, "I")]))
    for names in ("N H C O Na", "N H CA O SOD", "N H C O S", "X X X X X", "1 2 3 4 5"):
        assert len(od.Trajectory(structure, write("a.xyz", xyz(names)))) == 1
    for names in ("N C H O Na", "N H O CA SOD", "7 6 1 8 11"):
        with pytest.raises(od.InputError, match=r"a\.xyz has no partner for the structure's atom [12] "):
            od.Trajectory(structure, write("a.xyz", xyz(names)))
    chosen = read_structure(write("a.xyz", xyz("N O")))
    assert match_atoms(read_structure(structure), np.array([3, 0]), chosen, "a.xyz").tolist() == [1, 0]
    with pytest.raises(od.InputError, match="has 2 atoms, which cannot be matched by name"):
        match_atoms(read_structure(structure), np.arange(3), chosen, "a.xyz")
    structure = write("a.data", lammps_data([12.011, 15.999], [(1, 0, 0, 0), (2, 1, 0, 0)], style="atomic"))
    for rows in ([(1, 2), (2, 1)], [(1, 1), (3, 2)]):
        with pytest.raises(od.InputError, match=r"a\.dump has no partner"):
            od.Trajectory(structure, write("a.dump", dump("id type x y z", [[(*row, 0, 0, 0) for row in rows]])))


def test_later_frames_must_have_the_atoms_of_the_first():
    atoms = make_atoms("A")[:4] + make_waters(2)
    with gsd.hoomd.open("a.gsd", "w") as file:
        for types in ([0, 1], [1, 0]):
            frame = gsd.hoomd.Frame()
            frame.particles.N, frame.particles.types, frame.particles.typeid = 2, ["A", "B"], types
            file.append(frame)
    mol2 = "@<TRIPOS>MOLECULE\nname\n1\nSMALL\nNO_CHARGES\n@<TRIPOS>ATOM\n1 X 0 0 0 {}.3\n"
    cif = "data_a\nloop_\n" + "".join(f"_atom_site.{key}\n" for key in ("label_atom_id", "pdbx_PDB_model_num"))
    cif += "".join(f"_atom_site.Cartn_{axis}\n" for axis in "xyz") + "N 1 0 0 0\nO 1 1 0 0\nO 2 1 0 0\nN 2 0 0 0\n"
    for path, change in (
        (write("a.pdb", as_pdb(atoms) + as_pdb([atoms[1], atoms[0], *atoms[2:]])), "atom 0 is H MET in frame 1, but N"),
        (write("b.pdb", as_pdb(atoms) + as_pdb(atoms[:4] + atoms[7:] + atoms[4:7])), "residues in another order"),
        (write("a.xyz", xyz("O H H") + xyz("O H D")), "atom 2 is D in frame 1, but H"),
        (write("a.dump", dump("id type x y z", [[(1, 1, 0, 0, 0)], [(1, 2, 0, 0, 0)]])), "atom 0 is 2 in frame 1"),
        (write("a.mol2", mol2.format("C") + mol2.format("N")), "atom 0 is X N in frame 1"),
        (write("a.cif", cif), "atom 0 is O in frame 1"),
        ("a.gsd", "atom 0 is B in frame 1"),
    ):
        with pytest.raises(od.InputError, match=f"{change}.*; stop=1 leaves out"):
            read_all(path, lengthUnit=0.1)
        assert len(read_all(path, stop=1, lengthUnit=0.1).frames) == 1
    renumbered = [(name, residue, number + 1, "Z") for name, residue, number, _ in atoms]
    assert len(read_all(write("a.pdb", as_pdb(atoms) + as_pdb(renumbered))).frames) == 2


def test_h5md_is_put_in_order_of_its_ids():
    with h5py.File("a.h5md", "w") as file:
        group = file.create_group("particles/all")
        group.create_group("box")
        for name, values in (("position", [np.eye(3), np.eye(3)[::-1]]), ("id", [[1, 2, 3], [3, 2, 1]])):
            group[f"{name}/value"], group[f"{name}/step"], group[f"{name}/time"] = values, 10, 2.5
        group["position/value"].attrs["unit"], group["position/time"].attrs["unit"] = "nm", "ns"
    batch = read_all(bare_atoms(3), "a.h5md")
    assert (batch.positions.tolist(), batch.times.tolist()) == ([np.eye(3).tolist()] * 2, [0, 2500])
