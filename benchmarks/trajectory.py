"""Wall time and peak memory of the whole `openmm-density density` process, from a DCD file to HDF5.

The input is made here: a compact chain of 2,500 atoms that trembles and drifts through a periodic box. It is saved
once whole, as OpenMM does, and once with every atom wrapped into the box, as GROMACS does, which splits it. The first
run is not timed: it fills the caches of compiled kernels and of Python's bytecode, which an installed package has.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path

_SPACING = 2.0  # Lengths in the input are in angstroms.
_BOX = 60.0


def write_input(folder: Path, atoms: int, frames: int, wrap: bool) -> None:
    """Writes chain.pdb and chain.dcd."""
    import warnings

    import MDAnalysis as mda
    import numpy as np

    warnings.simplefilter("ignore")
    random = np.random.default_rng(0)
    side = int(np.ceil(atoms ** (1 / 3)))
    row, x = np.divmod(np.arange(atoms), side)
    z, y = np.divmod(row, side)
    chain = _SPACING * np.column_stack([np.where(row % 2, side - 1 - x, x), np.where(z % 2, side - 1 - y, y), z])

    residues = np.arange(atoms) // 10
    universe = mda.Universe.empty(atoms, residues[-1] + 1, atom_resindex=residues, trajectory=True)
    universe.add_TopologyAttr("names", [f"C{index % 10}" for index in range(atoms)])
    universe.add_TopologyAttr("resnames", ["ALA"] * len(universe.residues))
    universe.add_TopologyAttr("resids", universe.residues.ix + 1)
    universe.dimensions = [_BOX, _BOX, _BOX, 90, 90, 90]
    universe.atoms.positions = chain
    universe.atoms.write(folder / "chain.pdb")
    with mda.Writer(str(folder / "chain.dcd"), atoms) as writer:
        for frame in range(frames):
            positions = chain + random.normal(0, 0.1, chain.shape) + 0.1 * frame % _BOX
            universe.atoms.positions = positions % _BOX if wrap else positions
            writer.write(universe.atoms)


def run(environment: Mapping[str, str], *arguments: str) -> tuple[float, float, float]:
    """Runs Python, and returns the wall time and processor time in seconds, and the peak resident memory in MB."""
    start = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawn(sys.executable, [sys.executable, *arguments], environment), 0)
    if status:
        sys.exit(f"python {' '.join(arguments)} failed")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak


def main() -> None:
    """Runs the benchmark."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--platform", help="default: the fastest")
    parser.add_argument("--atoms", type=int, default=2500)
    parser.add_argument("--frames", type=int, default=1500)
    parser.add_argument("--copies", type=int, default=10, help="times that the long case, run once, reads the file")
    parser.add_argument("--repeats", type=int, default=3, help="runs of each short case")
    parser.add_argument("--write-input", nargs=2, metavar=("FOLDER", "STATE"), help="only write the input")
    args = parser.parse_args()
    if args.write_input:
        write_input(Path(args.write_input[0]), args.atoms, args.frames, args.write_input[1] == "split")
        return

    rows: list[str] = []
    with tempfile.TemporaryDirectory() as folder:
        cached = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
        cached["PYTHONPYCACHEPREFIX"] = f"{folder}/bytecode"
        for state, copies in (("whole", 1), ("split", 1), ("split", args.copies)):
            if copies == 1:  # In another process, because a child's peak memory starts from that of its parent.
                run(
                    os.environ,
                    __file__,
                    f"--atoms={args.atoms}",
                    f"--frames={args.frames}",
                    "--write-input",
                    folder,
                    state,
                )
            command = ["-m", "openmmdensity", "density", f"{folder}/chain.pdb", *[f"{folder}/chain.dcd"] * copies]
            command += ["-o", f"{folder}/out.h5", "--overwrite", "--timestep=1"]
            command += ["--platform", args.platform] if args.platform else []
            if not rows:
                run(cached, *command)
            runs = [run(cached, *command, "--quiet") for _ in range(args.repeats if copies == 1 else 1)]
            wall, processor, memory = map(statistics.median, zip(*runs, strict=True))
            rows.append(f"{args.atoms:6}{args.frames * copies:8}{state:>10}{wall:10.2f}{processor:15.2f}{memory:18.0f}")
    print(" atoms  frames  molecule  wall (s)  processor (s)  peak memory (MB)", *rows, sep="\n")


if __name__ == "__main__":
    main()
