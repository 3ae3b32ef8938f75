"""Whole commands on an XTC file of DHFR in water, beside the same jobs in MDAnalysis and MDTraj.

Ours is the time of the process for many frames, less that for 50, for each frame. Each is the least of three runs.
The file is in the page cache. A peer reads the same file and computes the same, but its start is left out, and it
neither makes molecules whole nor writes its results.
"""

import os
import struct
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from harness import Bench, Row, require_close

import openmmdensity as od

_FEW_FRAMES, _RUNS = 50, 3
#: On a GPU the start of a process wavers by as much as 10,000 frames take.
_GPU_FRAMES, _CPU_FRAMES = 30_000, 3000
#: MDTraj gives each thread a frame.
_PEER_FRAMES = {"MDAnalysis": 8, "MDTraj": 48}
_PROTEIN, _OXYGENS = ["--select", "protein"], ["--select", "water and name O*", "--periodic"]
#: Each job's command, and the time for a frame that we aim for on a GPU.
_JOBS = {
    "distance product of the protein": (["density", *_PROTEIN], 40e-6),
    "its residue contacts": (["contacts"], 50e-6),
    "its hydrogen bonds": (["hbonds", *_PROTEIN], 50e-6),
    "its burial": (["burial"], 80e-6),
    "RDF of the water": (["rdf", *_OXYGENS], 80e-6),
    "hydrogen bonds of everything": (["hbonds", "--periodic"], 200e-6),
    "neighbors of the water's oxygens": (["neighbors", *_OXYGENS, "--cutoff", "0.35"], 200e-6),
}


def _write_frames(bench: Bench, path: Path, count: int) -> None:
    """The atoms tremble about those of the structure."""
    from MDAnalysis.lib.formats.libmdaxdr import XTCFile

    dhfr, random = bench.structures["DHFR"], np.random.default_rng(0)
    frames = dhfr.positions + random.normal(0, 0.002, (_FEW_FRAMES, *dhfr.positions.shape))
    with XTCFile(str(path), "w") as file:
        for positions in frames:
            file.write(positions, dhfr.box, 0, 0.0, 1000.0)
    with XTCFile(str(path)) as file:
        records = np.split(np.fromfile(path, np.uint8), file.offsets[1:])
    with open(path, "wb") as file:
        for frame in range(count):
            record = records[frame % _FEW_FRAMES]
            record[8:16] = list(struct.pack(">if", frame, frame))  # The step and the time.
            file.write(record)


def _time_process(*arguments: object) -> float:
    start, command = time.perf_counter(), [sys.executable, "-m", "openmmdensity", *map(str, arguments)]
    if os.waitpid(os.posix_spawn(sys.executable, command, os.environ), 0)[1]:
        raise SystemExit(f"{' '.join(command)} failed")
    return time.perf_counter() - start


def _with_mdanalysis(structure: Path, frames: Path) -> dict[str, Callable[[], Any]]:
    """Each function gives a number for each frame."""
    import MDAnalysis as mda
    from MDAnalysis.analysis.hydrogenbonds import HydrogenBondAnalysis
    from MDAnalysis.analysis.rdf import InterRDF
    from MDAnalysis.lib.distances import self_capped_distance, self_distance_array

    universe = mda.Universe(structure, frames, to_guess=("types", "masses", "bonds"))
    protein, oxygens = universe.select_atoms("protein"), universe.select_atoms("not protein and type O")
    heavy, count = protein.select_atoms("not type H"), _PEER_FRAMES["MDAnalysis"]

    def each(compute: Callable[[], Any]) -> Callable[[], Any]:
        return lambda: [compute() for _ in universe.trajectory[:count]]

    def count_contacts() -> int:
        first, second = np.sort(heavy.resindices[self_capped_distance(heavy.positions, 4.5, return_distances=False)]).T
        return len(np.unique((first << 32 | second)[first != second]))

    def find_bonds(atoms: str) -> Callable[[], Any]:
        polar = f"{atoms} and type N O"
        hydrogens = f"{atoms} and type H and bonded type N O"
        analysis = HydrogenBondAnalysis(universe, None, hydrogens, polar, update_selections=False)
        return lambda: analysis.run(stop=count).count_by_time()

    rdf = InterRDF(oxygens, oxygens, 200, (0, 12), exclusion_block=(1, 1))
    functions = [
        each(lambda: 2 * np.log(self_distance_array(protein.positions) / 10).mean()),
        each(count_contacts),
        find_bonds("protein"),
        None,
        lambda: rdf.run(stop=count),
        find_bonds("all"),
        each(
            lambda: (
                2 * len(self_capped_distance(oxygens.positions, 3.5, box=oxygens.dimensions, return_distances=False))
            )
        ),
    ]
    return {job: function for job, function in zip(_JOBS, functions, strict=True) if function}


def _with_mdtraj(structure: Path, frames: Path) -> dict[str, Callable[[], Any]]:
    """Its hydrogen bonds have another criterion, and of burial it gives the area alone."""
    import mdtraj

    topology = mdtraj.load_topology(str(structure))

    def run(selection: str, compute: Callable[[Any], Any]) -> Callable[[], None]:
        atoms = topology.select(selection)
        subset = topology.subset(atoms)

        def job() -> None:
            with mdtraj.open(str(frames)) as file:
                positions, _, _, boxes = file.read(_PEER_FRAMES["MDTraj"], atom_indices=atoms)
            trajectory = mdtraj.Trajectory(positions, subset)
            trajectory.unitcell_vectors = boxes
            compute(trajectory)

        return job

    def list_pairs(cutoff: float, periodic: bool) -> Callable[[Any], Any]:
        return lambda frames: [mdtraj.compute_neighborlist(frames, cutoff, k, periodic) for k in range(len(frames))]

    heavy = "protein and not element H"
    return {
        "its residue contacts": run(heavy, list_pairs(0.45, False)),
        "its hydrogen bonds": run("protein", lambda frames: mdtraj.wernet_nilsson(frames, periodic=False)),
        "its burial": run(heavy, lambda frames: mdtraj.shrake_rupley(frames, mode="residue")),
        "neighbors of the water's oxygens": run("water and name O", list_pairs(0.35, True)),
    }


def _time_peer(name: str, function: Callable[[], Any], output: Path) -> float:
    start = time.perf_counter()
    found = function()
    seconds = (time.perf_counter() - start) / _PEER_FRAMES[name]
    with od.load(output) as file:
        if isinstance(found, list | np.ndarray) and "ranges" in file.units:  # Pairs at the cutoff may round either way.
            require_close(name, np.diff(file.ranges[: len(found)])[:, 0], found, 2 + 1e-3 * max(found))
    return seconds


def run(bench: Bench) -> Iterator[Row]:
    """Each job's time for a frame."""
    structure, many = bench.structures.path("DHFR"), _FEW_FRAMES + (_GPU_FRAMES if bench.on_gpu else _CPU_FRAMES)
    with tempfile.TemporaryDirectory() as name, warnings.catch_warnings(action="ignore"):
        output, paths = Path(name, "out.h5"), {count: Path(name, f"{count}.xtc") for count in (many, _FEW_FRAMES)}
        for count, path in paths.items():
            _write_frames(bench, path, count)
        makers = {"MDAnalysis": _with_mdanalysis, "MDTraj": _with_mdtraj}
        modules = {"MDAnalysis": "MDAnalysis", "MDTraj": "mdtraj"}
        peers = {
            peer: make(structure, paths[_FEW_FRAMES]) for peer, make in makers.items() if bench.has_peer(modules[peer])
        }
        for job, ((command, *options), target) in _JOBS.items():
            options += ["-o", str(output), "--platform", bench.platform, "--quiet"]
            times = np.empty((_RUNS, 2))
            for run, column in np.ndindex(times.shape):
                output.unlink(missing_ok=True)
                times[run, column] = _time_process(command, structure, list(paths.values())[column], *options)
            long, short = times.min(0)
            theirs = {peer: _time_peer(peer, jobs[job], output) for peer, jobs in peers.items() if job in jobs}
            note = f"{_FEW_FRAMES} frames take {short:.2f} s"
            yield Row(
                f"XTC frame: {job}",
                (long - short) / (many - _FEW_FRAMES),
                bench.gpu_target(target),
                peers=theirs,
                note=note,
            )
