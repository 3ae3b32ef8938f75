"""Small input files, written as other programs write them."""

from importlib import metadata
from pathlib import Path

import numpy as np
import pytest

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
    return {
        name: np.asarray(column).tolist() for name, column in vars(od.Trajectory(path).structure.identify()).items()
    }
