"""Small input files, written as other programs write them."""

from importlib import metadata
from pathlib import Path

import numpy as np
import pytest
from MDAnalysis.lib.formats.libmdaxdr import XTCFile

import openmmdensity as od

HAS_OLD_MDANALYSIS = metadata.version("MDAnalysis").startswith("2.10.")
with_new_mdanalysis = pytest.mark.skipif(HAS_OLD_MDANALYSIS, reason="needs the readers or samples of MDAnalysis 2.11")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    """Applies to every test of a module that imports it."""
    monkeypatch.chdir(tmp_path)


def write(name, text):
    Path(name).write_text(text)
    return name


def record(serial=1, name="CA", residue="GLY", number=1, xyz=(0, 0, 0), *, chain="A", alt="", code="", element=""):
    """An atom's line of a PDB file. `xyz` is in Å."""
    place = f"{name:<4}{alt:1}{residue:<4}{chain:1}{number:>4}{code:1}"
    return f"ATOM  {serial:>5} {place}   {xyz[0]:8.3f}{xyz[1]:8.3f}{xyz[2]:8.3f}  1.00  0.00          {element:>2}\n"


def gro(rows, box="5 5 5"):
    """A GRO file of rows (number, residue, name), with the atoms along x."""
    lines = (
        f"{number:5}{residue:<5}{name:>5}{k:5}{0.1 * k:8.3f}{0:8.3f}{0:8.3f}\n"
        for k, (number, residue, name) in enumerate(rows, 1)
    )
    return f"title\n{len(rows)}\n{''.join(lines)}{box}\n"


def bare_atoms(count):
    """A structure for trajectories of so many atoms."""
    return write("atoms.xyz", f"{count}\n\n" + "Ar 0 0 0\n" * count)


def read_all(*paths, **options):
    """All the chosen frames as one batch."""
    trajectory = od.Trajectory(paths[0], paths[1:], **options)
    return trajectory.read(np.arange(len(trajectory.structure)), trajectory.frames)


def identities(path):
    """The atoms as a result file would name them."""
    return identify(od.Trajectory(path).structure)


def identify(structure):
    numbers = np.char.add(structure.column("resids").astype(str), structure.column("icodes"))
    found = {"name": structure.names, "element": structure.elements, "residueIndex": structure.resindices}
    found |= {
        "residueName": structure.column("resnames"),
        "residueId": numbers,
        "chainId": structure.column("chainIDs"),
    }
    return {name: column.tolist() for name, column in found.items()}


def dump(columns, frames, start="", edge=20, steps=None):
    """A LAMMPS dump in a cubic box. Each frame is a list of rows."""
    bounds = f"0 {edge}\n" * 3
    return start + "".join(
        f"ITEM: TIMESTEP\n{step}\nITEM: NUMBER OF ATOMS\n{len(rows)}\nITEM: BOX BOUNDS pp pp pp\n{bounds}"
        f"ITEM: ATOMS {columns}\n" + "".join(" ".join(map(str, row)) + "\n" for row in rows)
        for step, rows in zip(steps or range(len(frames)), frames, strict=True)
    )


def lammps_data(masses, rows, bonds=(), style="full", title="", edge=20):
    """A LAMMPS data file in a cubic box. `masses` are those of the types, and the rows lack their ids."""

    def section(name, rows):
        lines = "".join(f"{k} {' '.join(map(str, row))}\n" for k, row in enumerate(rows, 1))
        return f"\n{name}\n\n{lines}" if lines else ""

    bounds = "".join(f"0 {edge} {axis}lo {axis}hi\n" for axis in "xyz")
    text = f"{title}\n\n{len(rows)} atoms\n{len(bonds)} bonds\n{len(masses)} atom types\n\n{bounds}"
    text += section("Masses", [[mass] for mass in masses]) + section(f"Atoms # {style}", rows)
    return text + section("Bonds", [(1, *bond) for bond in bonds])


def save_xtc(path, frames, times, box=None, precision=1000):
    """`frames` and `box` are in nm."""
    with XTCFile(str(path), "w") as file:
        for step, (positions, time) in enumerate(zip(frames, times, strict=True)):
            file.write(positions, np.zeros((3, 3)) if box is None else box, step, time, precision)
    return path
