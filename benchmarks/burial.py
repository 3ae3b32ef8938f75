"""Prints how well each measure ranks a protein's residues: by relative area, and by distance from the centre.

The numbers are Spearman's correlations, for the heavy atoms of the first frame of each structure.
"""

import argparse

import numpy as np
from scipy.stats import spearmanr

import openmmdensity as od

#: Each measure, and whether it leaves out an atom's own residue.
_MEASURES = [
    (od.Measure.coordination(0.7, cutoff=1.2), True),
    (od.Measure.inverseSquare(), True),
    (od.Measure.coordination(0.35, cutoff=0.9), True),
    (od.Measure.distanceProduct(), False),
    (od.Measure.distanceSum(), False),
    (od.Measure.gaussian(), True),
]


def compare(path: str) -> None:
    """Prints the correlations for one structure."""
    trajectory = od.Trajectory(path, stop=1)
    table = od.TrajectoryAnalyzer().burial(trajectory)
    assert table is not None
    atoms = trajectory.select("protein and not element H")
    positions, radii = trajectory.read(atoms, trajectory.frames).positions[0], od.getRadii(atoms)
    residues = np.unique(atoms.resindices, return_inverse=True)[1]
    sizes = np.bincount(residues)
    from_centre = np.bincount(residues, np.linalg.norm(positions - positions.mean(0), axis=1)) / sizes
    print(f"{path}: {len(sizes)} residues\n area  centre")
    for measure, excludes in _MEASURES:
        values = od.Analyzer().density(positions, measure, radii=radii, groups=residues if excludes else None)
        means = np.bincount(residues, values) / sizes
        by_area, by_centre = (spearmanr(means, truth)[0] for truth in (table["relativeArea"], from_centre))
        print(f"{by_area:5.2f}  {by_centre:6.2f}  {measure}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("structures", nargs="+")
    for structure in parser.parse_args().structures:
        compare(structure)
