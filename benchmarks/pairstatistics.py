"""RDFs, contacts and hydrogen bonds of DHFR in water: the time for each frame of a stack, from NumPy to NumPy."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from harness import Bench, Row, measure, require_close

import openmmdensity as od

_SHAKE = 0.01  # In nm: how far the atoms of a frame are from the structure's.
_RDF_CUTOFF, _BINS, _CONTACT_CUTOFF = 1.2, 200, 0.45


def _make_stack(bench: Bench, positions: Any) -> Any:
    """float32, as trajectory files have it."""
    count = 512 if bench.on_gpu else 4 * int(bench.analyzer.properties.get("Threads", 1))
    noise = np.random.default_rng(0).standard_normal((count, *positions.shape), np.float32)
    return noise * np.float32(_SHAKE) + positions.astype(np.float32)


def _make_universe(bench: Bench, frames: Any, box: Any) -> Any:
    import MDAnalysis as mda

    with warnings.catch_warnings(action="ignore"):
        universe = mda.Universe(bench.structures.pdb("DHFR").topology)
    return universe.load_new(frames * 10, order="fac", dimensions=[*box.diagonal() * 10, 90, 90, 90])


def _time_rdf(bench: Bench) -> Row:
    dhfr = bench.structures["DHFR"]
    stack = _make_stack(bench, dhfr.positions[dhfr.is_water & dhfr.is_heavy])
    seconds = measure(lambda: bench.analyzer.rdf(stack, _RDF_CUTOFF, _BINS, box=dhfr.box))
    row = Row(f"RDF of {stack.shape[1]:,} water oxygens to 1.2 nm", seconds / len(stack), bench.gpu_target(30e-6))
    if bench.has_peer("freud"):
        import freud

        threads = int(bench.analyzer.properties.get("Threads", 0))
        freud.parallel.set_num_threads(threads)
        box = freud.Box.from_matrix(dhfr.box.T)
        points, peer = box.wrap(stack[0]), freud.density.RDF(_BINS, _RDF_CUTOFF, normalization_mode="finite_size")
        row.peers[f"freud, {threads or 'all'} threads"] = measure(lambda: peer.compute((box, points)))
        require_close("freud", bench.analyzer.rdf(stack[0], _RDF_CUTOFF, box=dhfr.box).cumulative, peer.n_r, 0.01)
    return row


def _time_contacts(bench: Bench) -> Row:
    dhfr, topology = bench.structures["DHFR"], bench.structures.pdb("DHFR").topology
    stack = _make_stack(bench, dhfr.positions[~dhfr.is_water])
    residues = np.array([atom.residue.index for atom in topology.atoms()], np.int32)[~dhfr.is_water]
    seconds = measure(lambda: bench.analyzer.contacts(stack, _CONTACT_CUTOFF, residues))
    row = Row(f"Residue contacts of {stack.shape[1]:,} atoms at 0.45 nm", seconds / len(stack), bench.gpu_target(40e-6))
    if bench.has_peer("mdtraj"):
        import mdtraj

        frame = mdtraj.Trajectory(stack[:1], mdtraj.Topology.from_openmm(topology).subset(range(stack.shape[1])))
        row.peers["MDTraj, one thread"] = measure(lambda: mdtraj.compute_contacts(frame, scheme="closest"))
        distances, pairs = mdtraj.compute_contacts(frame, scheme="closest")
        ours = bench.analyzer.contacts(stack[0], _CONTACT_CUTOFF, residues).toarray()
        require_close("MDTraj", ours[*pairs.T], distances[0] < _CONTACT_CUTOFF, 0)
    return row


def _time_hydrogen_bonds(bench: Bench) -> Row:
    dhfr = bench.structures["DHFR"]
    stack = _make_stack(bench, dhfr.positions)
    donors, acceptors = od.getDonorsAndAcceptors(bench.structures.pdb("DHFR").topology, dhfr.positions)
    seconds = measure(lambda: bench.analyzer.hydrogenBonds(stack, donors, acceptors, box=dhfr.box))
    count = len(bench.analyzer.hydrogenBonds(stack[0], donors, acceptors, box=dhfr.box).bonds)
    row = Row(f"{count:,} hydrogen bonds of {stack.shape[1]:,} atoms", seconds / len(stack), bench.gpu_target(150e-6))
    if bench.has_peer("MDAnalysis"):
        from MDAnalysis.analysis.hydrogenbonds import HydrogenBondAnalysis

        frames, polar = stack[:3], "element N O"
        peer = HydrogenBondAnalysis(
            _make_universe(bench, frames, dhfr.box),
            None,
            f"element H and bonded {polar}",
            polar,
            update_selections=False,
        )
        # Its set-up takes longer than a frame, so this is the time that further frames add.
        times = [measure(lambda stop=stop: peer.run(stop=stop)) for stop in (1, len(frames))]  # type: ignore[misc]
        row.peers["MDAnalysis, one thread"] = (times[1] - times[0]) / (len(frames) - 1)
        require_close("MDAnalysis", count, peer.count_by_time()[0], 2)  # It rounds the coordinates once more.
    return row


def run(bench: Bench) -> Iterator[Row]:
    """Peers run on the CPU, a frame at a time."""
    yield _time_rdf(bench)
    yield _time_contacts(bench)
    yield _time_hydrogen_bonds(bench)
