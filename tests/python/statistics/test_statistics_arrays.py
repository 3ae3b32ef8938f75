"""RDFs, contacts and hydrogen bonds of arrays: their forms, closed forms and refusals. Brute force is in C++."""

import numpy as np
import openmm
import pytest
from listsamples import DODECAHEDRON
from openmm import app, unit
from scipy.spatial.distance import cdist

import openmmdensity as od

CPU = od.Analyzer("CPU")
CUBE = np.eye(3) * 2
GAS = np.random.default_rng(0).random((30, 3)) * 2
TRIO = np.arange(30) // 3


def test_a_cubic_lattice_has_its_shells():
    lattice = np.argwhere(np.ones((8, 8, 8))) * 0.25
    rdf = CPU.rdf(lattice, 5.5 * unit.angstrom, 55, box=CUBE)
    assert rdf.counts.dtype == np.int64
    assert {k: n // 512 for k, n in enumerate(rdf.counts) if n} == {25: 6, 35: 12, 43: 8, 50: 6}
    np.testing.assert_array_equal(rdf.edges, np.linspace(0, 0.55, 56))
    assert rdf.cumulative[[24, 25, 35, 54]].tolist() == [0, 6, 18, 32]
    assert rdf.g[25] == pytest.approx(6 / (511 / 8 * 4 / 3 * np.pi * (0.26**3 - 0.25**3)), rel=1e-12)


@pytest.mark.parametrize(
    ("shape", "selection"),
    [
        (np.eye(3), {}),
        (np.eye(2), {}),
        (DODECAHEDRON, {"particles": range(8), "sources": range(4, 12)}),
        (DODECAHEDRON, {"particles": range(5), "sources": range(2, 12), "groups": np.arange(12) // 4}),
    ],
)
def test_an_ideal_gas_gives_one_in_changing_boxes(shape, selection):
    """So few atoms, and boxes so different, that any other normalisation is off by several percent."""
    random = np.random.default_rng(1)
    boxes = shape * random.uniform(1, 2, (20000, 1, 1))
    frames = random.random((20000, 12, len(shape))) @ boxes
    rdf = CPU.rdf(frames, 0.5, 2, box=boxes, **selection)
    assert np.abs(rdf.g - 1).max() < 6 / np.sqrt(rdf.counts.min())
    assert abs(rdf.g[1] - 1) < 0.01


def test_contacts_are_a_symmetric_count_of_frames():
    frames = GAS + np.random.default_rng(2).normal(0, 0.1, (70, 30, 3))
    near = np.array([cdist(frame, frame) < 0.5 for frame in frames])
    near[:, 12:] = near[:, :, :6] = False
    touching = near.reshape(70, 10, 3, 10, 3).any((2, 4)) & ~np.eye(10, dtype=bool)
    touching |= touching.transpose(0, 2, 1)
    keywords = {"particles": range(12), "sources": range(6, 30)}
    found = CPU.contacts(frames, 0.5, TRIO, **keywords)
    assert found.dtype == np.int64
    np.testing.assert_array_equal(found.toarray(), touching.sum(0))

    native = CPU.contacts(frames[0], 0.5, TRIO, **keywords)
    expected = touching[:, touching[0]].mean(1)
    np.testing.assert_array_equal(CPU.nativeFractions(frames, 0.5, TRIO, native, **keywords), expected)
    assert CPU.nativeFractions(frames[3], 0.5, TRIO, np.argwhere(touching[0]), **keywords) == expected[3]


def bend(angle, distance=0.28):
    """A donor, its hydrogen, and an acceptor at this angle and this distance from the donor."""
    turn = np.radians(180 - angle)
    reach = np.sqrt(distance**2 - (0.1 * np.sin(turn)) ** 2) - 0.1 * np.cos(turn)
    return np.array([[0, 0, 0], [0.1, 0, 0], [0.1 + reach * np.cos(turn), reach * np.sin(turn), 0]])


@pytest.mark.full_on_opencl
def test_the_criterion_of_a_hydrogen_bond(target):
    frames = np.array([bend(180), bend(150.001), bend(149.999), bend(170, 0.2999999), bend(170, 0.3000001)])
    frames[:, 1, 0] -= 2  # The molecule is split.
    found = target.analyzer.hydrogenBonds(frames, [[0, 1]], [0, 2], box=CUBE)
    assert found.counts.tolist() == [1, 1, 0, 1, 0]
    assert [bonds.tolist() for bonds in found][-2:] == [[[0, 1, 2]], []]
    assert [array.tolist() for array in found.occupancy()] == [[[0, 1, 2]], [0.6]]
    wider = target.analyzer.hydrogenBonds(frames, [[0, 1]], [2], box=CUBE, cutoff=0.35, angle=2 * unit.radian)
    assert wider.counts.tolist() == [1] * 5
    assert not len(target.analyzer.hydrogenBonds(frames[:0], [[0, 1]], [2]))


@pytest.mark.full_on_opencl
def test_many_batches_give_what_the_cpu_gives(target):
    if target.name in ("Reference", "CPU"):
        pytest.skip("only GPUs work in batches")
    random = np.random.default_rng(3)
    boxes = DODECAHEDRON * random.uniform(4.4, 4.6, (70, 1, 1))
    frames = (random.random((70, 9000, 3)) @ boxes).astype(np.float32)
    frames[:, 1::3] = frames[:, ::3] + random.normal(0, 0.05, (70, 3000, 3))
    heavy, residues = np.arange(0, 9000, 3), np.arange(9000) // 30
    results = [
        (
            analyzer.rdf(frames, 0.8, box=boxes, particles=heavy).counts,
            analyzer.contacts(frames, 0.2, residues, box=boxes).toarray(),
            analyzer.contacts(frames.astype(float), 0.5, residues, particles=range(300, 900)).toarray(),
            vars(analyzer.hydrogenBonds(frames, np.column_stack([heavy, heavy + 1]), heavy + 2, box=boxes)),
        )
        for analyzer in (target.analyzer, CPU)
    ]
    np.testing.assert_equal(*results)
    frames[69, 4, 1] = np.nan
    with pytest.raises(openmm.OpenMMException, match="particle 4 in frame 69 is not finite"):
        target.analyzer.hydrogenBonds(frames, [[3, 4]], heavy, box=boxes)


def test_donors_and_acceptors_of_a_topology():
    topology = app.Topology()
    residue = topology.addResidue("LIG", topology.addChain())
    atoms = [topology.addAtom(symbol, app.Element.getBySymbol(symbol), residue) for symbol in "CHNHOHH"]
    for first, second in ((0, 1), (3, 2), (4, 5), (5, 6)):
        topology.addBond(atoms[first], atoms[second])
    with pytest.raises(od.InputError, match="some hydrogens have no bonds in the topology; give positions"):
        od.getDonorsAndAcceptors(topology)
    positions = np.outer([0, 0.1, 1, 1.1, 2, 2.1, 1.9], [1, 0, 0])
    donors, acceptors = od.getDonorsAndAcceptors(topology, positions)
    assert (donors.tolist(), acceptors.tolist()) == ([[2, 3], [4, 5], [4, 6]], [2, 4])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: CPU.rdf(GAS, 0.5), "an RDF needs a box"),
        (lambda: CPU.rdf(GAS, 1.01, box=CUBE), "1.01 nm is beyond half the box.*at most 1 nm"),
        (lambda: CPU.rdf([GAS, GAS], 0.9, box=[CUBE, CUBE * 0.8]), "half the box in frame 1.*at most 0.8 nm"),
        (lambda: CPU.rdf(GAS, 0.9, box=[[2, 0, 0], [1.9, 1, 0], [0, 0, 2]]), "at most 0.5024"),
        (lambda: CPU.rdf(GAS, 0.5, 0, box=CUBE), "bins must lie between 1 and 1048576, got 0"),
        (lambda: CPU.rdf(GAS, np.nan, box=CUBE), "cutoff must be positive and finite, got nan"),
        (lambda: CPU.rdf(GAS, 0.5, box=CUBE, particles=[]), "selection is empty: particles has no atoms"),
        (lambda: CPU.rdf(GAS[None][:0], 0.5, box=CUBE), "at least one frame"),
        (lambda: CPU.contacts(GAS, 0.5, TRIO, sources=[]), "selection is empty: sources has no atoms"),
        (lambda: CPU.contacts(GAS, 0.5, None), "contacts need groups"),
        (lambda: CPU.contacts(GAS, 0.5, TRIO - 1), "groups must lie between 0 and 268435455, got -1 for particle 0"),
        (lambda: CPU.contacts(GAS, 0.5, TRIO[1:]), "one value for each of the 30 particles, got 29"),
        (lambda: CPU.nativeFractions(GAS, 0.5, TRIO, []), "native has no pairs"),
        (lambda: CPU.nativeFractions(GAS, 0.5, TRIO, [[1, 1]]), r"two different groups, got \(1, 1\)"),
        (lambda: CPU.nativeFractions(GAS, 0.5, TRIO, [[1, 10]]), "native contains 10, which is the group of no atom"),
        (lambda: CPU.hydrogenBonds(GAS, [], [0]), "no hydrogens"),
        (lambda: CPU.hydrogenBonds(GAS, [[0, 1]], []), "acceptors is empty"),
        (lambda: CPU.hydrogenBonds(GAS, [0, 1], [2]), r"donors must have shape \(K, 2\), with a heavy atom"),
        (lambda: CPU.hydrogenBonds(GAS, [[0, 30]], [2]), "index 30, which is out of range"),
        (lambda: CPU.hydrogenBonds(GAS, [[1, 0], [2, 0]], [3]), "hydrogens.*index 0 more than once"),
        (lambda: CPU.hydrogenBonds(GAS, [[0, 1]], [2], angle=180), "less than 180 degrees, got 180"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(openmm.OpenMMException, match=message):
        call()


def test_warnings():
    with pytest.warns(UserWarning, match="an angle of 30 lets hydrogens point away"):
        CPU.hydrogenBonds(GAS, [[0, 1]], [2], angle=30)
    with pytest.warns(UserWarning, match="a cutoff of 3 nm is far longer than a hydrogen bond"):
        CPU.hydrogenBonds(GAS, [[0, 1]], [2], cutoff=3)
