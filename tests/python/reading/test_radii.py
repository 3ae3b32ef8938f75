import io
from pathlib import Path

import MDAnalysis as mda
import numpy as np
import openmm
import pytest
from MDAnalysisTests import datafiles
from openmm import app, unit

import openmmdensity as od

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:MDAnalysis")


def without_elements(*residues):
    """Atoms of a PDB file that has no element column. A residue is its name and then its atoms' names."""
    names = [(name, residue.split()[0], n) for n, residue in enumerate(residues, 1) for name in residue.split()[1:]]
    lines = [
        f"ATOM  {serial:5d} {name:4} {residue:4}A{number:4d}    {serial:8.3f}{0:8.3f}{0:8.3f}  1.00  0.00\n"
        for serial, (name, residue, number) in enumerate(names, 1)
    ]
    return mda.Universe(io.StringIO("".join(lines)), format="PDB").atoms


def test_names_stand_for_elements():
    atoms = without_elements("SER CA CD 1HB HG NE OG", "HEM FE NA", "SOL OW HW1 MW", "CLA CLA", "NA NA", "GLY CA")
    expected = [0.17, 0.17, 0.12, 0.12, 0.155, 0.152, 0.2, 0.155, 0.152, 0.12, 0, 0.175, 0.227, 0.17]
    assert od.getRadii(atoms, {"FE": 2 * unit.angstrom}).tolist() == expected
    assert od.getRadii(atoms[:1]).tolist() == [0.17]


def test_every_element_without_a_radius_is_named():
    with pytest.raises(od.InputError, match=r"element Gd \(atom 2, GD\) or the element Eu \(atom 3, EU\)"):
        od.getRadii(without_elements("ALA N CA", "GD GD", "EU EU"))


def test_common_metals_have_radii():
    assert od.getRadii(without_elements("CA CA", "HEM FE NA", "MN MN")).tolist() == [0.231, 0.205, 0.155, 0.205]


def test_names_and_stated_elements_agree_on_a_solvated_protein():
    np.testing.assert_array_equal(od.getRadii(mda.Universe(datafiles.GRO)), od.getRadii(mda.Universe(datafiles.TPR)))


def test_topology_with_virtual_sites():
    topology = app.PDBFile(str(Path(app.__file__).parent / "data" / "tip4pew.pdb")).topology
    assert od.getRadii(topology)[:4].tolist() == [0.152, 0.12, 0.12, 0]
    topology.addAtom("B", None, topology.addResidue("BEAD", topology.addChain()))
    with pytest.raises(od.InputError, match=r"no element \(atom \d+, B\)"):
        od.getRadii(topology)
    assert od.getRadii(topology, {"B": 0.25})[-1] == 0.25


def test_pqr_file(tmp_path):
    lines = Path(datafiles.PQR).read_text().splitlines()
    expected = [float(line.split()[-1]) / 10 for line in lines if line.startswith("ATOM")]
    np.testing.assert_allclose(od.getRadii(datafiles.PQR), expected, rtol=1e-14)
    with pytest.raises(od.InputError, match="cannot be mixed"):
        od.getRadii(datafiles.PQR, {"C": 0.2})
    with pytest.raises(FileNotFoundError, match=r"absent\.pqr"):
        od.getRadii(tmp_path / "absent.pqr")
    with pytest.raises(od.InputError, match="PQR"):
        od.getRadii(datafiles.PDB_small)


@pytest.mark.parametrize(
    ("file", "expected"),
    [("amber14/tip3p.xml", [0.2513, 0.17683, 0]), ("charmm36/water.xml", [0.227, 0.17682, 0.02245])],
)
def test_lennard_jones_radii_are_the_force_fields_own(file, expected):
    pdb = app.PDBFile(str(Path(app.__file__).parent / "data" / "test.pdb"))
    solvent = app.Modeller(pdb.topology, pdb.positions)
    solvent.delete([residue for residue in pdb.topology.residues() if residue.index not in (36, 37)])
    radii = od.getRadii(app.ForceField(file).createSystem(solvent.topology))
    np.testing.assert_allclose(radii[:3], expected, rtol=1e-6)  # Chloride, and the oxygen and a hydrogen of water.


def test_lennard_jones_in_any_custom_form():
    force = openmm.CustomNonbondedForce("scale*(A1*A2/r^12-C1*C2/r^6)")
    force.addGlobalParameter("scale", 0.5)
    force.addPerParticleParameter("A")
    force.addPerParticleParameter("C")
    system = openmm.System()
    for sigma, epsilon in ((0.3, 0.7), (1.0, 0.0), (0.47, 5.0)):
        system.addParticle(1)
        force.addParticle([np.sqrt(4 * epsilon * sigma**12), np.sqrt(4 * epsilon * sigma**6)])
    with pytest.raises(od.InputError, match="no Lennard-Jones parameters"):
        od.getRadii(system)
    system.addForce(force)
    np.testing.assert_allclose(od.getRadii(system), np.array([0.3, 0, 0.47]) * 2 ** (1 / 6) / 2, rtol=1e-12)
