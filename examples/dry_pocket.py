"""Dries a pocket of the villin headpiece with a restraint on the water coordination of the atoms that line it.

A neighbor list, which takes no part in the restraint, counts the water molecules that touch the lining.
"""

import argparse
from pathlib import Path

import numpy as np
import openmm
from openmm import app

import openmmdensity as od

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--platform", help="CUDA, OpenCL, CPU or Reference (default: the fastest)")
parser.add_argument("--steps", type=int, default=500, help="steps of 2 fs in each stage (default: %(default)s)")
parser.add_argument("--samples", type=int, default=5, help="lines printed in each stage (default: %(default)s)")
parser.add_argument("--strength", type=float, default=200, help="the restraint's k in kJ/mol (default: %(default)s)")
args = parser.parse_args()
if not 0 < args.samples <= args.steps:
    parser.error("--samples must be between 1 and --steps")
platform = openmm.Platform.getPlatformByName(args.platform or od.Analyzer().platform)

pdb = app.PDBFile(str(Path(app.__file__).parent / "data" / "test.pdb"))
forcefield = app.ForceField("amber14-all.xml", "amber14/tip3p.xml")
system = forcefield.createSystem(pdb.topology, app.PME, nonbondedCutoff=0.9, constraints=app.HBonds)
atoms = list(pdb.topology.atoms())
heavy = [atom for atom in atoms if atom.element != app.element.hydrogen]
protein = [atom.index for atom in heavy if atom.residue.name not in ("HOH", "Cl")]
oxygens = [atom.index for atom in heavy if atom.residue.name == "HOH"]

# The pocket is the place of the water molecule with the most protein around it.
analyzer = od.Analyzer(platform)
enclosure = analyzer.density(pdb.positions, od.Measure.coordination(0.6), particles=oxygens, sources=protein)
lining = analyzer.neighbors(pdb.positions, 0.5, particles=[oxygens[enclosure.argmax()]], sources=protein).indices
residues = dict.fromkeys(f"{atoms[index].residue.name} {atoms[index].residue.id}" for index in lining)
print(f"The pocket is lined by {len(lining)} atoms of {', '.join(residues)}")

restraint = od.DensityForce(od.Measure.coordination(r0=0.35, cutoff=0.6))
restraint.setEnergyFunction("0.5*k*rho^2")
restraint.addGlobalParameter("k", 0)
contacts = od.NeighborListForce(0.4)
for force in (restraint, contacts):
    force.setParticles(lining)
    force.setSources(oxygens)
    system.addForce(force)

integrator = openmm.LangevinMiddleIntegrator(300, 5, 0.002)
context = openmm.Context(system, integrator, platform)
context.setPositions(pdb.positions)
context.setVelocitiesToTemperature(300)

print(f"On the {platform.getName()} platform:\n\nstage      time (ps)   mean coordination   waters within 0.4 nm")
for stage, strength in (("free", 0), ("drying", args.strength), ("released", 0)):
    context.setParameter("k", strength)
    for _ in range(args.samples):
        integrator.step(args.steps // args.samples)
        coordination = restraint.getValues(context).mean()
        waters = np.unique(contacts.getNeighbors(context).indices).size
        print(f"{stage:10}{context.getStepCount() * 0.002:10.2f}{coordination:20.3f}{waters:23d}", flush=True)
