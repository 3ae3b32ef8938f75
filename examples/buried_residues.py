"""Simulates the villin headpiece in water, and prints which residues are most buried and most exposed.

Three observers follow each heavy atom as it runs. The solvent-accessible area says whether it is buried, the water
molecules next to it confirm that, and the distance product says how deep in the molecule it lies.
"""

import argparse
import itertools
import sys
from pathlib import Path

import numpy as np
import openmm
from openmm import app, unit

import openmmdensity as od

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--platform", help="CUDA, OpenCL, CPU or Reference (default: the fastest)")
parser.add_argument("--steps", type=int, default=1000, help="steps of 2 fs (default: %(default)s)")
parser.add_argument("--interval", type=int, default=100, help="steps between reports (default: %(default)s)")
parser.add_argument("--output", type=Path, default=Path("output"), help="each run gets a new folder in this one")
args = parser.parse_args()
if not 0 < args.interval <= args.steps:
    parser.error("--interval must be between 1 and --steps")

pdb = app.PDBFile(str(Path(app.__file__).parent / "data" / "test.pdb"))
forcefield = app.ForceField("amber14-all.xml", "amber14/tip3p.xml")
system = forcefield.createSystem(pdb.topology, app.PME, nonbondedCutoff=0.9, constraints=app.HBonds)
residues = list(pdb.topology.residues())
heavy = [atom for atom in pdb.topology.atoms() if atom.element != app.element.hydrogen]
protein = [atom.index for atom in heavy if atom.residue.name not in ("HOH", "Cl")]
oxygens = [atom.index for atom in heavy if atom.residue.name == "HOH"]

surface = od.DensityForce(od.Measure.surfaceArea())
surface.setParticles(protein)
surface.setRadii(od.getRadii(pdb.topology))
surface.setAveragingInterval(args.interval)
system.addForce(surface)

density = od.DensityForce(od.Measure.distanceProduct())
density.setParticles(protein)
system.addForce(density)

contacts = od.NeighborListForce(0.4 * unit.nanometer)
contacts.setParticles(protein)
contacts.setSources(oxygens)
system.addForce(contacts)

platform = openmm.Platform.getPlatformByName(args.platform or od.Analyzer().platform)
simulation = app.Simulation(pdb.topology, system, openmm.LangevinMiddleIntegrator(300, 1, 0.002), platform)
simulation.context.setPositions(pdb.positions)
simulation.context.setVelocitiesToTemperature(300)

folder = next(path for number in itertools.count(1) if not (path := args.output / f"villin-{number}").exists())
folder.mkdir(parents=True)
simulation.reporters = [
    od.DensityReporter(folder / "density.h5", args.interval, density),
    od.NeighborListReporter(folder / "waters.h5", args.interval, contacts),
    app.StateDataReporter(sys.stdout, args.interval, step=True, temperature=True, speed=True, separator="\t"),
]
print(f"Simulating {system.getNumParticles():,} atoms for {args.steps:,} steps on the {platform.getName()} platform")
simulation.step(args.steps)

# A value is the logarithm of the product of an atom's distances to all the others. The smaller it is, the more
# central the atom. Dividing by the number of distances gives the logarithm of their geometric mean.
values = od.load(folder / "density.h5")
distances = np.exp(values.values[:].mean(axis=0) / (len(protein) - 1))
residue_of = values.atoms["residueIndex"]
depth = np.bincount(residue_of, distances) / np.bincount(residue_of)

# The areas were averaged as the simulation ran, with no file.
areas = np.bincount(residue_of, surface.getAverages(simulation.context).mean) / np.bincount(residue_of)

# A water molecule next to several atoms of a residue counts once.
lists = od.load(folder / "waters.h5")
waters = np.zeros(len(areas))
for neighbors in lists:
    touching = np.unique([np.repeat(residue_of, neighbors.counts()), neighbors.indices], axis=1)
    waters += np.bincount(touching[0], minlength=len(areas)) / len(lists)

order = np.argsort(areas)
for title, chosen in (("Most buried", order[:5]), ("Most exposed", order[::-1][:5])):
    print(f"\n{title:14}area per atom (nm²)   waters within 0.4 nm   geometric mean distance (nm)")
    for index in chosen:
        name = f"{residues[index].name} {residues[index].id}"
        print(f"  {name:12}{areas[index]:19.3f}{waters[index]:23.1f}{depth[index]:31.3f}")
print("\nThe area measures burial. The distance measures depth: it is smallest at the centre, wet or dry.")
print(f"\n{len(values)} frames are in {folder / 'density.h5'} and {folder / 'waters.h5'}")
