"""The examples, run briefly as users run them."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import openmmdensity as od

EXAMPLES = Path(__file__).parents[3] / "examples"


def run(command, folder):
    name, *options = command.split()
    result = subprocess.run([sys.executable, EXAMPLES / name, *options], cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def table(output, start):
    """The numbers that follow a pattern at the start of a line."""
    return np.array([line.split() for line in re.findall(rf"^{start}([ \d.]+)$", output, re.MULTILINE)], float)


def test_buried_residues_finds_the_core_and_keeps_earlier_output(tmp_path):
    output = run("buried_residues.py --steps 4 --interval 2", tmp_path)
    buried, exposed = output.split("Most buried")[1].split("Most exposed")
    assert set(re.findall(r"PHE (\d+)", buried)) == {"6", "10", "17"}  # Villin's hydrophobic core.
    assert table(buried, r"  \w+ \d+")[:, 1].mean() < table(exposed, r"  \w+ \d+")[:, 1].mean() / 2

    first = {path: path.read_bytes() for path in tmp_path.rglob("*.h5")}
    run("buried_residues.py --steps 1 --interval 1", tmp_path)
    assert len(first) == 2
    assert all(path.read_bytes() == content for path, content in first.items())
    assert od.load(tmp_path / "output" / "villin-2" / "waters.h5").steps.tolist() == [1]


def test_dry_pocket_pushes_water_away(tmp_path):
    output = run("dry_pocket.py --steps 40 --samples 1", tmp_path)
    assert table(output, "drying")[0, 1] < 0.7 * table(output, "free")[0, 1]


def test_metadynamics_builds_a_bias_where_the_peptide_was(tmp_path):
    output = run("metadynamics.py --steps 1000", tmp_path)
    smallest, largest, _ = table(output, "metadynamics")[0]
    distances, energies = table(output.replace("#", ""), " ").T
    assert 0.4 < smallest < largest < 0.8
    assert smallest - 0.01 < distances[energies.argmin()] < largest + 0.01
    assert energies.max() > 0


def test_plane_lines_up(tmp_path):
    cycles, neighbors, alignment, _ = table(run("plane.py --objects 1000 --cycles 10", tmp_path), " ").T
    assert cycles.tolist() == [1, 2, 5, 10]
    assert 29 < neighbors[0] < 31
    assert alignment[0] < 0.3 < 0.8 < alignment[-1]


def test_torch_potential_agrees_with_finite_differences(tmp_path):
    pytest.importorskip("torch")
    lines = run("torch_potential.py", tmp_path).splitlines()[-4:]
    atoms, energies, forces, force_errors, stresses, stress_errors = np.array([n.split()[-6:] for n in lines], float).T
    assert atoms.tolist() == [4, 48, 32, 16]
    assert np.all(energies < 0)
    assert np.all(force_errors < 1e-6 * forces)
    assert np.all(stress_errors < 1e-6 * stresses)
