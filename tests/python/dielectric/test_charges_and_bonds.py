"""What Electrostatics reads from a System, and what its bonds do: whole molecules, and bonded atoms left out."""

import pickle
from pathlib import Path

import numpy as np
import openmm
import pytest
from coresamples import make_system, on_reference
from electrosamples import coulomb, villin
from openmm import app
from scipy.sparse import coo_array
from scipy.sparse.csgraph import shortest_path

import openmmdensity as od

WATER = app.PDBFile(str(Path(app.__file__).parent / "data" / "tip3p.pdb"))


def nonbonded(*charges, offset=None):
    force = openmm.NonbondedForce()
    for charge in charges:
        force.addParticle(charge, 0.3, 0)
    if offset is not None:
        force.addGlobalParameter("lambda", 0.5)
        force.addParticleParameterOffset("lambda", 1, offset, 0, 0)
    return force


def read_charges(*forces):
    return od.Electrostatics(None, make_system(2, *forces)).charges.tolist()


def read_bonds(system):
    return set(map(tuple, od.Electrostatics(None, system).covalentBonds.tolist()))


def list_bonds(topology):
    return {tuple(sorted((a.index, b.index))) for a, b in topology.bonds()}


def test_charges_have_their_offsets_and_every_force():
    assert read_charges(nonbonded(1, 0.25, offset=-2), nonbonded(0.5, 0)) == [1.5, -0.75]
    reciprocal, transfer = nonbonded(1, -1), openmm.ATMForce("u0")
    reciprocal.setIncludeDirectSpace(False)
    transfer.addForce(nonbonded(1, -1))
    assert read_charges(reciprocal, transfer) == [1, -1]

    custom = openmm.CustomNonbondedForce("charge1*charge2/r")
    custom.addPerParticleParameter("charge")
    custom.addParticle([1])
    custom.addParticle([-1])
    with pytest.raises(od.InputError, match=r"particle 1 has no charge.*CustomNonbondedForce.*give a list"):
        read_charges(nonbonded(1, 0), custom)


@on_reference
def test_a_context_with_other_parameters_is_refused_or_gives_its_own_charges(target):
    context = target.context(system := make_system(2, nonbonded(0, 0, offset=2)))
    context.setPositions([[5, 0, 0], [0, 0, 0]])
    solver = od.Electrostatics(None, system)
    assert solver.potential(context, [[1, 0, 0]]) == pytest.approx(138.935, rel=1e-5)
    context.setParameter("lambda", 1)
    with pytest.raises(od.InputError, match=r"lambda = 0\.5, but the Context has 1"):
        solver.potential(context, [[1, 0, 0]])
    assert od.Electrostatics(None, context).potential(context, [[1, 0, 0]]) == pytest.approx(277.871, rel=1e-5)


@pytest.mark.parametrize(
    ("file", "constraints"),
    [("amber14/protein.ff14SB.xml", app.HAngles), pytest.param("charmm36.xml", app.HBonds, marks=pytest.mark.full)],
)
def test_a_systems_bonds_are_the_topologys_without_diagonals_and_restraints(file, constraints):
    system = app.ForceField(file).createSystem(villin().topology, constraints=constraints)
    restraint = openmm.HarmonicBondForce()
    restraint.addBond(0, 500, 0.2, 100)
    system.addForce(restraint)
    assert read_bonds(system) == list_bonds(villin().topology)


@pytest.mark.parametrize("file", ["tip4pew.xml", "swm4ndp.xml"])
def test_virtual_sites_and_drude_particles_count_as_their_atom(file):
    water, forcefield = app.Modeller(WATER.topology, WATER.positions), app.ForceField(file)
    water.delete(list(water.topology.residues())[1:])
    water.addExtraParticles(forcefield)
    riders = range(3, water.topology.getNumAtoms())
    expected = {(0, 1), (0, 2), *((atom, rider) for atom in range(3) for rider in riders)}
    assert read_bonds(forcefield.createSystem(water.topology)) == expected


@pytest.mark.parametrize("options", [{}, {"excludeBonded": 0}, {"excludeBonded": 3}])
def test_sites_leave_out_the_atoms_within_two_bonds(target, options):
    x, charges, _, residues, topology, system = villin()
    pairs = np.array(list(list_bonds(topology))).T
    graph = coo_array((np.ones(pairs.shape[1]), pairs), shape=(len(x), len(x))).tocsr()
    bond = [atom.index for atom in topology.atoms() if atom.residue.index == 9 and atom.name in ("C", "O")]
    is_far = shortest_path(graph, directed=False, indices=bond) > options.get("excludeBonded", 2)
    solver = pickle.loads(pickle.dumps(od.Electrostatics(None, system, **options)))
    solver.analyzer = target.analyzer

    expected = [coulomb(x[[atom]], x[far], charges[far])[1][0] for atom, far in zip(bond, is_far, strict=True)]
    np.testing.assert_allclose(solver.field(x, atoms=bond), expected, rtol=1e-8)
    # Groups are a choice of what to leave out, so the bonds then count only if they are chosen too.
    counts, direction = (is_far.all(axis=0) | (not options)) & (residues != 9), x[bond[1]] - x[bond[0]]
    along = coulomb(x[bond], x[counts], charges[counts])[1].mean(axis=0) @ direction / np.linalg.norm(direction)
    assert solver.fieldAlongBonds(x, [bond], groups=residues) == pytest.approx([along], rel=1e-8)


@pytest.mark.full_on_opencl
def test_in_a_dielectric_their_reaction_field_goes_with_them(target):
    x, charges = np.random.default_rng(0).normal(0, 0.15, (6, 3)), np.array([1, -0.5, 0.3, -0.2, 0.6, -0.7])
    model, options = od.Dielectric(np.full(6, 0.17), analyzer=target.analyzer), {"spacing": 0.07, "padding": 0.3}
    chain = od.Electrostatics(model, charges, covalentBonds=[[k, k + 1] for k in range(5)], **options)
    plain = od.Electrostatics(model, charges, **options)
    expected = [plain.field(x, x[[atom]], sources=far)[0] for atom, far in ((5, [0, 1, 2]), (0, [3, 4, 5]), (2, [5]))]
    np.testing.assert_allclose(chain.field(x, atoms=[5, 0, 2]), expected, atol=1e-3)
    with pytest.raises(openmm.OpenMMException, match=r"leave out every charge.*lower excludeBonded"):
        chain.field(x, atoms=[2], sources=range(5))


def test_the_field_in_water_is_near_ewalds_however_the_atoms_are_stored(target):
    system = app.ForceField("tip3p.xml").createSystem(WATER.topology, app.PME, 1.0)
    solver = od.Electrostatics(None, system, analyzer=target.analyzer)
    force = next(force for force in system.getForces() if isinstance(force, openmm.NonbondedForce))
    for atom, charge in enumerate(solver.charges):
        force.setParticleParameters(atom, charge, 0.1, 0)
    context = openmm.Context(system, openmm.VerletIntegrator(1), openmm.Platform.getPlatformByName("CPU"))
    context.setPositions(x := WATER.getPositions(asNumpy=True)._value)
    sites, box = np.arange(0, 60, 3), 3 * np.eye(3)
    ewald = context.getState(forces=True).getForces(asNumpy=True)._value[sites] / solver.charges[sites, None]

    scattered = x + np.random.default_rng(0).integers(-2, 3, x.shape) @ box
    whole, split = solver.field([x, scattered], atoms=sites, box=box)
    assert 0.10364 * np.sqrt(((whole - ewald) ** 2).sum(axis=1).mean()) < 10
    np.testing.assert_allclose(split, whole, atol=1e-6)
    parts = [solver.field(x, atoms=sites, sources=range(first, len(x), 3), box=box) for first in range(3)]
    np.testing.assert_allclose(sum(parts), whole, atol=1e-6)
    unbonded = od.Electrostatics(None, solver.charges)
    np.testing.assert_allclose(unbonded.field(context, atoms=sites, groups=np.arange(len(x)) // 3), whole, atol=1e-6)


def test_a_protein_is_whole_if_it_fits_its_box_and_otherwise_counts_atom_by_atom(target):
    x, charges, *_, system = villin()
    solver, sites = od.Electrostatics(None, system, analyzer=target.analyzer), x[[0, 300, 580]] + 0.03
    box = np.diag(np.ptp(x, axis=0) + 1)
    np.testing.assert_allclose(solver.field(x % box.diagonal(), sites, box=box), coulomb(sites, x, charges)[1], 1e-8)
    nearest = [coulomb([[0, 0, 0]], (x - site + 0.75) % 1.5 - 0.75, charges)[1][0] for site in sites]
    np.testing.assert_allclose(solver.field(x, sites, box=1.5 * np.eye(3)), nearest, rtol=1e-8)


def test_files_record_the_bonds_that_matter():
    def record(dielectric, **options):
        return od.Electrostatics(dielectric, [1, 0, -1], **options)._attributes(np.arange(3), dielectric is None)

    first = record(None, covalentBonds=[[0, 1], [1, 2]])
    assert first != record(None, covalentBonds=[[0, 1], [1, 2]], excludeBonded=2)
    assert first == record(None, covalentBonds=[[2, 1], [0, 1]]) != record(None, covalentBonds=[[0, 1], [0, 2]])
    model = od.Dielectric([0.1] * 3)
    assert record(model, covalentBonds=[[0, 1]], excludeBonded=0) == record(model)
