"""Residues and chains keep their identity, elements come from the best evidence, and water is recognised."""

import os

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from MDAnalysisTests import datafiles as data
from openmm import app
from readingsamples import (
    gro,
    identities,
    in_empty_folder as in_empty_folder,
    read_all,
    record,
    with_new_mdanalysis,
    write,
)
from trajectorysamples import open_universe, run

import openmmdensity as od
from openmmdensity.trajectory.readers.formats import read_structure
from openmmdensity.trajectory.residues import decode_numbers

MMCIF = os.path.join(os.path.dirname(data.PSF), "mmcif")


def hybrid36(number):
    return str(number) if number < 10000 else np.base_repr(number - 10000 + 10 * 36**3, 36)


SPELLINGS = {
    "OpenMM": lambda number: app.pdbfile._formatIndex(number, 4).strip(),
    "hybrid-36": hybrid36,
    "GROMACS": lambda number: str(number % 10000),
    "VMD": lambda number: str(number) if number < 10000 else f"{number:x}" if number < 16**4 else "****",
    "stars": lambda number: str(number) if number < 10000 else "****",
}


@pytest.mark.parametrize("program", SPELLINGS)
def test_numbers_past_9999(program):
    numbers = list(range(9990, 70000))
    assert decode_numbers(list(map(SPELLINGS[program], numbers)), [False] * len(numbers), 4) == numbers
    atoms = [(name, number) for number in numbers[:50] for name in ("O", "H1", "H2")]
    found = identities(write("a.pdb", "".join(record(1, name, "HOH", SPELLINGS[program](n)) for name, n in atoms)))
    assert found["residueId"] == [str(number) for _, number in atoms]
    assert found["residueIndex"] == [at // 3 for at in range(len(atoms))]


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.tuples(st.sampled_from("AB "), st.integers(-999, 9998)), min_size=1, max_size=12))
def test_numbers_that_fit_stay_as_written(places):
    assert decode_numbers([str(n) for _, n in places], [chain == "A" for chain, _ in places], 4) == [
        n for _, n in places
    ]


def test_numbers_that_restart_or_repeat():
    places = [("B", 9999), ("B", "A000"), ("C", 1), ("D", 1), ("D", 6000), ("D", 2), ("", 2), ("", 2)]
    lines = [record(k, number=number, chain=chain) for k, (chain, number) in enumerate(places)]
    found = identities(write("a.pdb", "".join([*lines[:-1], "TER\n", lines[-1], record(number=1234, code="5")])))
    assert found["residueId"] == ["9999", "10000", "1", "1", "6000", "2", "2", "2", "12345"]
    assert found["residueIndex"] == list(range(9))
    numbers = [7, 0, 1, 99999, 0, 1, 5]
    found = identities(write("a.gro", gro([(number, "AR", "AR") for number in numbers])))
    assert found["residueId"] == ["7", "0", "1", "99999", "100000", "100001", "100005"]


def test_copies_of_a_molecule_under_one_number():
    rows = [(1, "SOL", name) for name in ["OW", "HW1", "HW2"] * 2] + [(2, "ACY", name) for name in "CHCH"]
    with pytest.warns(UserWarning, match="adjacent copies of SOL share the number 1"):
        assert identities(write("a.gro", gro(rows)))["residueIndex"] == [0, 0, 0, 1, 1, 1, 2, 2, 2, 2]


def test_atoms_keep_their_order_and_long_residue_names():
    atoms = [("N", "POPC", 1), ("OH2", "TIP3", 2), ("H1", "POPC", 1)]
    found = identities(write("a.pdb", "".join(record(k, *atom, (k, 0, 0)) for k, atom in enumerate(atoms))))
    assert list(zip(found["name"], found["residueName"], map(int, found["residueId"]), strict=True)) == atoms


def test_insertion_codes_of_a_psf_file():
    structure = read_structure(data.PSF_inscode)
    expected = [residue.idx for residue in app.CharmmPsfFile(data.PSF_inscode).residue_list]
    assert structure.resindices.max() + 1 == len(expected)
    assert structure.identify().residueId[0] == "1H"


def test_bonds_by_serial_numbers_of_any_spelling():
    serials = ["99999", "A0000", "A0001", "*****", "*****"]
    text = "".join(record(serial, f"C{k}", "LIG") for k, serial in enumerate(serials)) + "CONECTA000099999A0001\n"
    assert read_structure(write("a.pdb", text)).bonds.tolist() == [[0, 1], [1, 2]]
    with pytest.warns(UserWarning, match="left out 1 bonds of b.pdb"):
        assert len(read_structure(write("b.pdb", text + "CONECTA0001*****\n")).bonds) == 2


@with_new_mdanalysis
@pytest.mark.parametrize("entry", ["1BD2_short", "3PWP"])
@pytest.mark.filterwarnings("ignore:left out")
def test_an_entry_is_the_same_as_pdb_and_as_mmcif(entry):
    pdb, cif = (od.Trajectory(f"{MMCIF}/{entry}.{kind}.gz") for kind in ("pdb", "cif"))
    for name, column in vars(pdb.structure.identify()).items():
        np.testing.assert_array_equal(getattr(cif.structure.identify(), name), column)
    np.testing.assert_array_equal(cif.structure.segindices, pdb.structure.segindices)
    np.testing.assert_array_equal(next(cif.batches()).positions, next(pdb.batches()).positions)
    assert set(map(tuple, cif.structure.bonds)) <= set(map(tuple, pdb.structure.bonds))
    assert bool(len(cif.structure.bonds)) == (entry == "3PWP")


@pytest.mark.parametrize("kind", ["pdb", "cif"])
def test_alternates_that_are_different_residues(kind):
    atoms = [("N", "", "GLY", 1), *((name, *alt, 2) for name in ("N", "CA") for alt in (("A", "PRO"), ("B", "SER")))]
    atoms.append(("OG", "B", "SER", 2))
    keys = "type_symbol label_atom_id label_alt_id label_comp_id auth_seq_id auth_asym_id Cartn_x Cartn_y Cartn_z"
    text = "data_a\nloop_\n" + "".join(f"_atom_site.{key}\n" for key in keys.split())
    text += "".join(f"{n[0]} {n} {alt or '.'} {res} {at} A {k} 0 0\n" for k, (n, alt, res, at) in enumerate(atoms))
    if kind == "pdb":
        text = "".join(record(k, n, res, at, (k, 0, 0), alt=alt) for k, (n, alt, res, at) in enumerate(atoms))
    trajectory = od.Trajectory(write(f"a.{kind}", text))
    assert trajectory.structure.resindices.tolist() == [0, 1, 2, 1, 2, 2]
    assert trajectory.select().resnames.tolist() == ["GLY", "PRO", "PRO"]
    assert trajectory.select("not altloc A").resnames.tolist() == ["GLY", "SER", "SER", "SER"]


def test_pqr_in_both_layouts():
    fixed = (
        "ATOM      1  HB2NALA A 999B   -100.500-101.0001000.250 -0.1000 1.8240\n"
        "HETATM10000 HD21 ASN A1000       1.000   2.000   3.000-10.2500 0.6000\n"
    )
    free = "ATOM 1 HB2 NALA A 999B -100.5 -1.01e2 1000.25 -.1 1.824\nHETATM 10000\tHD21 ASN A1000 1 2 3 -10.25 0.6 H\n"
    for text in (fixed, free.rstrip()):
        found = identities(write("a.pqr", text))
        assert (found["name"], found["residueName"]) == (["HB2", "HD21"], ["NALA", "ASN"])
        assert (found["residueId"], found["chainId"]) == (["999B", "1000"], ["A", "A"])
        np.testing.assert_allclose(read_all("a.pqr").positions[0], [[-10.05, -10.1, 100.025], [0.1, 0.2, 0.3]])
        assert read_structure("a.pqr").column("charges").tolist() == [-0.1, -10.25]
        assert od.getRadii("a.pqr").tolist() == [0.1824, 0.06]
    with pytest.raises(od.InputError, match="cut short"):
        od.Trajectory(write("a.pqr", fixed[:-3]))
    with pytest.raises(od.InputError, match="is not a PQR record"):
        od.Trajectory(write("a.pqr", "ATOM      1  N   GLY A   1       1.000   2.000   3.000\n"))


def test_patches_in_a_pqr_file_belong_to_their_residues():
    atoms = ["N TER 1", "CB CYS 1", "HT1 TER 1", "1SG DISU 1", "N GLY 2"]
    found = identities(write("a.pqr", "".join(f"ATOM 1 {atom} 0 0 0 0 1\n" for atom in atoms)))
    assert (found["residueName"], found["residueIndex"]) == (["CYS"] * 4 + ["GLY"], [0, 0, 0, 0, 1])
    assert found["element"] == list("NCHSN")


def test_elements_from_names():
    residues = {
        "LIG": {"CLAB": "Cl", "Br0B": "Br", "CAA": "C", "SIAB": "Si", "Na1": "Na", "Ho": "H", "D12": "H", "MN1": "Mn"},
        "MSE": {"CA": "C", "SE": "Se", "1HG": "H", "DG2": "H", "MN1": "", "DCA": ""},
        "ALAD": {"CL": "C", "CLP": "C", "NL": "N"},
        "ALA": {"BB": "", "SC1": ""},
        "SOD": {"SOD": "Na", "DSOD": ""},
        "CA": {"CA": "Ca"},
        "CL-": {"CL-": "Cl"},
        "ION": {"Ca": "Ca"},
        "SUR": {"AU1": "Au", "NA+": "Na", "GL1": ""},
        "UNK": {"CA": "C"},
    }
    rows = [(number, residue, name) for number, residue in enumerate(residues, 1) for name in residues[residue]]
    assert identities(write("a.gro", gro(rows)))["element"] == [residues[residue][name] for _, residue, name in rows]


def test_the_element_column_comes_first_and_knows_isotopes():
    atoms = [("CA", "CA"), ("DC1", "D"), ("X1", "T"), ("CL1", "C"), ("CL2", ""), ("OD", "EP")]
    path = write("a.pdb", "".join(record(k, name, "LIG", element=element) for k, (name, element) in enumerate(atoms)))
    assert identities(path)["element"] == ["Ca", "H", "H", "C", "Cl", ""]
    assert od.getRadii(od.Trajectory(path).universe, {"Ca": 0.2}).tolist() == [0.2, 0.12, 0.12, 0.17, 0.175, 0]


def psf(atoms):
    rows = (
        f"{k:8} A    1    LIG  {name:4} X    {0:14.6f}{mass:14.4f}       0\n" for k, (name, mass) in enumerate(atoms, 1)
    )
    return write("a.psf", f"PSF\n\n       1 !NTITLE\n title\n\n{len(atoms):8} !NATOM\n{''.join(rows)}\n")


@pytest.mark.filterwarnings("ignore:.*No coordinate reader")
def test_masses_come_before_names():
    plain = [("CA", 40.08, "Ca"), ("CL1", 12.011, "C"), ("CO", 58.933, "Co"), ("X", 2.014, "H"), ("Y", 13.003, "C")]
    plain += [("CB", 14.027, "C"), ("FE", 55.0, "Fe"), ("C9", 0, ""), ("V", 0.4, ""), ("SC1", 72.0, "")]
    repartitioned = [("H1", 3.0, "H"), ("H2", 4.0, "H"), ("O1", 14.007, "O"), ("N1", 12.015, "N"), ("C1", 5.963, "C")]
    for atoms in (plain, repartitioned):
        path = psf([atom[:2] for atom in atoms])
        assert read_structure(path).elements.tolist() == [atom[2] for atom in atoms]
    assert od.getRadii(open_universe(path)).tolist() == [0.12, 0.12, 0.152, 0.155, 0.17]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("Ca C O", "Ca C O"),
        ("NA CL", "Na Cl"),
        ("N CA C O", "N C C O"),
        ("OW HW1 CD", "O H C"),
        ("8 1", "O H"),
        ("1 2", " "),
    ],
)
def test_the_first_column_of_an_xyz_file(names, expected):
    text = f"{len(names.split())}\n\n" + "".join(f"{name} 0 0 0\n" for name in names.split())
    assert identities(write("a.xyz", text))["element"] == expected.split(" ")


def test_water_by_composition_or_name():
    residues = [
        ("GLY", "N CA C", False),
        ("XYZ", "O1 H2 H3", True),
        ("ABC", "OW HW1 HW2 MW", True),
        ("DRU", "OH2 H1 H2 OM DOH2", True),
        ("HVY", "O D1 D2", True),
        ("HOH", "O", True),
        ("FIV", "O H1 H2 V1 V2", True),
        ("SOL", "OW HW1 HW2 IW", True),
        ("H3O", "O H1 H2 H3", False),
        ("SOL", "C1 O1", False),
        ("NA", "NA", False),
    ]
    rows = [(number, residue, name) for number, (residue, names, _) in enumerate(residues, 1) for name in names.split()]
    trajectory = od.Trajectory(write("a.gro", gro(rows)))
    water = [at for at, row in enumerate(rows) if residues[row[0] - 1][2]]
    assert trajectory.indices("water").tolist() == water
    assert trajectory.indices("(water) and not (name CA or not water)").tolist() == water
    run("dielectric", "a.gro", "-o", "out.npy")
    assert np.load("out.npy").shape == (1, 9)


def test_water_known_only_by_its_masses():
    assert read_structure(data.LAMMPSdata2).is_water.sum() == 3 * 3432
