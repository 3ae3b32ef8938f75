"""The time that `Trajectory.batches` takes for each frame, beside MDAnalysis's bare loop over the same file.

The input is adenylate kinase in water (47,681 atoms) from MDAnalysisTests, whose ten frames are saved many times over.
The protein is split across the box. The readers take turns, and each has its least time. Ours includes opening the
file, for as many frames; what a Trajectory needs once for the atoms, whatever the frames, is left out.
"""

import argparse
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import MDAnalysis as mda
import numpy as np
from harness import require_close
from MDAnalysisTests.datafiles import GRO, TPR, XTC

import openmmdensity as od
from openmmdensity.trajectory.readers.formats import open_frames

#: The selection, whether it is left periodic, and how many times as fast as MDAnalysis we aim to be for XTC.
_JOBS = {
    "protein, made whole": ("protein", False, 15),
    "all atoms, made whole": ("all", False, 4),
    "all atoms, periodic": ("all", True, 4),
    "water oxygens, periodic": ("name OW", True, None),
}


def write_input(path: Path, frames: int) -> None:
    """Saves the frames in the format of the path's extension."""
    universe = mda.Universe(GRO, XTC, in_memory=True)
    with mda.Writer(str(path), len(universe.atoms)) as writer:
        for frame in range(frames):
            universe.trajectory[frame % len(universe.trajectory)].time = frame
            writer.write(universe.atoms)


def make_reader(path: Path, selection: str, periodic: bool, universe: mda.Universe) -> Callable[[], None]:
    """What indexes the file and reads all its frames, once it has been checked against MDAnalysis."""
    trajectory = od.Trajectory(TPR, path, periodic=periodic)
    atoms = universe.select_atoms(selection)
    found = next(trajectory.batches(atoms)).positions[0]
    if periodic or selection == "protein":
        universe.trajectory.rewind()
        expected = atoms.positions if periodic else atoms.unwrap(reference=None, inplace=False)
        require_close(selection, found, expected / 10, 1e-5)
    indices = np.array(atoms.indices)

    def read() -> None:
        open_frames(str(path), trajectory.structure)
        for _ in trajectory.batches(indices):
            pass

    return read


def time_once(call: Callable[[], object]) -> tuple[float, float]:
    """The wall time and the processor time."""
    start = time.perf_counter(), time.process_time()
    call()
    return time.perf_counter() - start[0], time.process_time() - start[1]


def main() -> None:
    """Runs the benchmark."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--formats", nargs="+", choices=["xtc", "dcd", "trr", "nc"], default=["xtc"])
    parser.add_argument("--frames", type=int, default=512)
    parser.add_argument("--repeats", type=int, default=7)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    print(f"{'µs for each frame':32}{'wall':>8}{'processor':>11}{'speed-up':>10}{'target':>8}")
    for kind in args.formats:
        with tempfile.TemporaryDirectory() as folder:
            write_input(path := Path(folder, f"run.{kind}"), args.frames)
            universe = mda.Universe(TPR, str(path))
            calls = {"MDAnalysis": lambda frames=universe.trajectory: sum(1 for _ in frames)}
            calls |= {name: make_reader(path, *job[:2], universe) for name, job in _JOBS.items()}
            turns = [[time_once(call) for call in calls.values()] for _ in range(args.repeats)]
        times = np.min(turns, 0) * 1e6 / args.frames
        for name, (wall, processor) in zip(calls, times, strict=True):
            target = (kind == "xtc" and name in _JOBS and _JOBS[name][2]) or ""
            print(f"{kind:4}{name:28}{wall:8.0f}{processor:11.0f}{times[0, 0] / wall:10.1f}{target:>8}")


if __name__ == "__main__":
    main()
