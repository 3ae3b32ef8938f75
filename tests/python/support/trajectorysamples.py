"""Inputs and independent calculations for the tests of trajectories and commands."""

import contextlib
import io
import warnings

import MDAnalysis as mda
import numpy as np
from MDAnalysisTests.datafiles import DCD, PSF
from scipy.spatial.distance import pdist, squareform

from openmmdensity.cli import main

ADK = [PSF, DCD]
ALPHA = ["--select", "name CA"]


def run(*arguments):
    """Runs a command that must succeed, and returns what it printed on both streams."""
    status, text = _run(arguments)
    assert status == 0, text
    return text


def run_failing(*arguments):
    """Runs a command that must fail, and returns what it printed on both streams."""
    status, text = _run(arguments)
    assert status != 0, text
    return text


def fail(*arguments):
    """Runs a command that must fail with one line, and returns that."""
    (line,) = [line for line in run_failing(*arguments).splitlines() if not line.startswith("openmm-density: warning:")]
    assert line.startswith("openmm-density: error: ")
    assert "--traceback" not in line
    return line


def _run(arguments):
    with contextlib.redirect_stdout(io.StringIO()) as text, contextlib.redirect_stderr(text):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as exit:
            status = exit.code
    return status, text.getvalue()


def quietly():
    return warnings.catch_warnings(action="ignore")


def open_universe(*paths):
    with quietly():
        return mda.Universe(*paths)


def read_positions(paths, selection="all"):
    """All frames as stored, in nm."""
    atoms = open_universe(*paths).select_atoms(selection)
    with quietly():
        return np.array([atoms.positions for _ in atoms.universe.trajectory], np.float64) / 10


def save(path, frames, cell=None, atoms=None):
    """Writes frames given in nm. The cell is in nm and degrees; `atoms` gives a structure file its names."""
    with quietly():
        universe = mda.Universe.empty(len(frames[0]), trajectory=True) if atoms is None else mda.Merge(atoms)
        with mda.Writer(str(path), len(frames[0]), multiframe=len(frames) > 1 or None) as writer:
            for step, positions in enumerate(frames):
                universe.trajectory.ts.time = step
                universe.atoms.positions = positions * 10
                universe.dimensions = None if cell is None else np.multiply(cell, [10, 10, 10, 1, 1, 1])
                writer.write(universe.atoms)
    return path


def log_products(frames):
    return np.array([squareform(np.log(pdist(positions))).sum(1) for positions in frames])


def assert_products(values, frames, precision=0.0):
    """Checks the documented bound, widened by what a rounding of `precision` nm in a file can do to each distance."""
    slack = np.array([squareform(2 * np.sqrt(3) * precision / pdist(positions)).sum(1) for positions in frames])
    assert np.shape(values) == slack.shape
    np.testing.assert_array_less(np.abs(values - log_products(frames)), slack + 5e-7 * slack.shape[1])
