"""Well-tempered metadynamics on the compactness of a pentapeptide in implicit solvent.

The collective variable is the log distance product, summed over the alpha carbons. It is the number of ordered pairs
times the logarithm of their geometric mean distance. A plain run of the same length shows what the bias adds.
"""

import argparse
from pathlib import Path

import numpy as np
import openmm
from openmm import app, unit

import openmmdensity as od

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--platform", help="CUDA, OpenCL, CPU or Reference (default: the fastest)")
parser.add_argument("--steps", type=int, default=25000, help="steps of 4 fs in each run (default: %(default)s)")
parser.add_argument("--interval", type=int, default=50, help="steps between Gaussians (default: %(default)s)")
args = parser.parse_args()
if not 0 < args.interval <= args.steps:
    parser.error("--interval must be between 1 and --steps")
platform = openmm.Platform.getPlatformByName(args.platform or od.Analyzer().platform)

# The peptide is the end of the villin headpiece: Glu-Lys-Gly-Leu-Phe.
pdb = app.PDBFile(str(Path(app.__file__).parent / "data" / "test.pdb"))
peptide = app.Modeller(pdb.topology, pdb.positions)
peptide.delete([residue for residue in peptide.topology.residues() if not 30 <= residue.index < 35])
forcefield = app.ForceField("amber99sbildn.xml", "amber99_obc.xml")
peptide.addHydrogens(forcefield, platform=platform)
carbons = [atom.index for atom in peptide.topology.atoms() if atom.name == "CA"]
pairs = len(carbons) * (len(carbons) - 1)
distances = np.geomspace(0.4, 0.8, 71)  # The geometric mean distances, in nm, of the points of the bias's grid.


def explore(height: float) -> tuple[np.ndarray, np.ndarray]:
    """Runs with Gaussians of this height in kJ/mol. Returns the distances that it reached, and their free energies."""
    # With F(rho) = rho, the Force's energy is the sum of the values, which is what a BiasVariable takes.
    compactness = od.DensityForce(od.Measure.distanceProduct())
    compactness.setParticles(carbons)
    compactness.setEnergyFunction("rho")
    low, high = pairs * np.log(distances[[0, -1]])
    variable = app.BiasVariable(compactness, low, high, biasWidth=0.5, gridWidth=len(distances))

    system = forcefield.createSystem(peptide.topology, constraints=app.HBonds, hydrogenMass=3)
    metadynamics = app.Metadynamics(system, [variable], 300, biasFactor=15, height=height, frequency=args.interval)
    simulation = app.Simulation(peptide.topology, system, openmm.LangevinMiddleIntegrator(300, 1, 0.004), platform)
    simulation.context.setPositions(peptide.positions)
    simulation.minimizeEnergy(maxIterations=100)
    simulation.context.setVelocitiesToTemperature(300)

    visited = []
    for _ in range(args.steps // args.interval):
        metadynamics.step(simulation, args.interval)
        visited.append(np.exp(metadynamics.getCollectiveVariables(simulation)[0] / pairs))
    name = "metadynamics" if height else "plain"
    print(f"{name:14}{min(visited):8.3f}{max(visited):10.3f}{np.std(visited):10.3f}", flush=True)
    reached = slice(max(distances.searchsorted(min(visited)) - 1, 0), distances.searchsorted(max(visited)) + 1, 2)
    return distances[reached], metadynamics.getFreeEnergy().value_in_unit(unit.kilojoule_per_mole)[reached]


print(f"Geometric mean distance of the alpha carbons (nm), {args.steps:,} steps on the {platform.getName()} platform")
print("run           smallest   largest    spread")
explore(height=0)
explored, energies = explore(height=1.5)

print("\ndistance (nm)   free energy (kJ/mol), a first estimate")
for distance, energy in zip(explored, energies - energies.min(), strict=True):
    print(f"{distance:13.3f}{energy:8.1f}  {'#' * round(energy)}")
