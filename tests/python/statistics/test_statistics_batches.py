"""RDFs and contacts of ragged batches, against brute force on each system."""

import numpy as np
import openmm
import pytest

import openmmdensity as od

CUTOFF, BINS, NUM_GROUPS = 0.6, 12, 7
RANDOM = np.random.default_rng(0)
#: More systems than a block of contacts has, some of them empty, and one with more rows than a GPU's block takes.
SIZES = np.concatenate([[0, 1, 700], RANDOM.integers(0, 25, 70), [0]])
SYSTEMS = np.concatenate([[0], np.cumsum(SIZES)])
EDGES = RANDOM.uniform(1.25, 2, (len(SIZES), 3))
BOXES = EDGES[:, None] * np.eye(3)
POSITIONS = RANDOM.uniform(-2, 2, (SYSTEMS[-1], 3))
GROUPS = RANDOM.integers(0, NUM_GROUPS, len(POSITIONS))
SHUFFLED = RANDOM.permutation(len(POSITIONS))
SELECTIONS = {"all": {}, "two sets": {"particles": SHUFFLED[:900], "sources": SHUFFLED[500:]}}


def list_pairs(selection):
    """For each system the two groups and the distance of every ordered pair."""
    everything = np.arange(len(POSITIONS))
    sides = [selection.get(name, everything) for name in ("particles", "sources")]
    for begin, end, edges in zip(SYSTEMS[:-1], SYSTEMS[1:], EDGES, strict=True):
        i, j = np.meshgrid(*(side[(side >= begin) & (side < end)] for side in sides))
        i, j = (atoms[GROUPS[i] != GROUPS[j]] for atoms in (i, j))
        delta = POSITIONS[j] - POSITIONS[i]
        yield GROUPS[i], GROUPS[j], np.linalg.norm(delta - edges * np.rint(delta / edges), axis=1)


@pytest.mark.full_on_opencl
@pytest.mark.parametrize("selection", SELECTIONS.values(), ids=SELECTIONS)
def test_the_rdf_of_a_batch(target, selection):
    rdf = target.analyzer.rdf(POSITIONS, CUTOFF, BINS, box=BOXES, groups=GROUPS, systems=SYSTEMS, **selection)
    distances = [own for *_, own in list_pairs(selection)]
    counts, edges = np.histogram(np.concatenate(distances), BINS, (0, CUTOFF))
    np.testing.assert_array_equal(rdf.counts, counts)
    density = sum(map(np.divide, map(len, distances), EDGES.prod(1)))
    np.testing.assert_allclose(rdf.g, counts / (density * 4 / 3 * np.pi * np.diff(edges**3)), rtol=1e-12)
    np.testing.assert_allclose(rdf.cumulative, counts.cumsum() / len(selection.get("particles", POSITIONS)), rtol=1e-14)


@pytest.mark.full_on_opencl
@pytest.mark.parametrize("selection", SELECTIONS.values(), ids=SELECTIONS)
def test_the_contacts_of_a_batch(target, selection):
    touching = np.zeros((len(SIZES), NUM_GROUPS, NUM_GROUPS), bool)
    for own, (a, b, distances) in zip(touching, list_pairs(selection), strict=True):
        own[a[distances < CUTOFF], b[distances < CUTOFF]] = own[b[distances < CUTOFF], a[distances < CUTOFF]] = True
    keywords = {"box": BOXES, "systems": SYSTEMS, **selection}
    found = target.analyzer.contacts(POSITIONS, CUTOFF, GROUPS, **keywords)
    np.testing.assert_array_equal(found.toarray(), touching.sum(0))
    fractions = target.analyzer.nativeFractions(POSITIONS, CUTOFF, GROUPS, [[0, 1], [5, 2]], **keywords)
    np.testing.assert_array_equal(fractions, touching[:, [0, 5], [1, 2]].mean(1))

    # The same settings then serve one frame.
    found = target.analyzer.contacts(POSITIONS, CUTOFF, GROUPS, **selection)
    np.testing.assert_array_equal(found.toarray(), 1 - np.eye(NUM_GROUPS))


def test_systems_with_groups_of_their_own_keep_their_contacts_apart():
    pairs = np.tile([[0, 0, 0], [0.3, 0, 0]], (200, 1))
    found = od.Analyzer("CPU").contacts(pairs, 0.4, np.arange(400), systems=np.arange(0, 401, 2))
    np.testing.assert_array_equal(found.toarray(), np.kron(np.eye(200), [[0, 1], [1, 0]]))


def test_an_rdf_refuses_a_batch_without_pairs_or_with_a_small_box():
    analyzer, box = od.Analyzer("CPU"), 2 * np.eye(3)
    with pytest.raises(openmm.OpenMMException, match="no system has a particle and a source"):
        analyzer.rdf(POSITIONS[:2], CUTOFF, box=box, systems=[0, 1, 2])
    with pytest.raises(openmm.OpenMMException, match="half the box in system 1"):
        analyzer.rdf(POSITIONS[:4], CUTOFF, box=[box, box / 2], systems=[0, 2, 4])
