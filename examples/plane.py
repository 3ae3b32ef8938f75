"""A flock in a periodic plane: at every cycle each object finds its neighbors and steers the way they are going.

This is Vicsek's model. Headings start at random, and line up over ever larger patches. The radius of sight is the
unit of length. No OpenMM System is involved: an Analyzer takes plain arrays, and two columns mean a plane.
"""

import argparse
import time

import numpy as np

import openmmdensity as od

NEIGHBORS = 30  # At the start, on average.
SPEED = 0.3  # In radii per cycle.
NOISE = 0.5  # The largest random turn, in radians.

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--platform", help="CUDA, OpenCL, CPU or Reference (default: the fastest)")
parser.add_argument("--objects", type=int, default=100_000, help="(default: %(default)s)")
parser.add_argument("--cycles", type=int, default=100, help="(default: %(default)s)")
args = parser.parse_args()
if min(args.objects, args.cycles) < 1:
    parser.error("--objects and --cycles must be positive")

random = np.random.default_rng(0)
side = np.sqrt(args.objects * np.pi / NEIGHBORS)
positions = random.uniform(0, side, (args.objects, 2))
headings = np.exp(2j * np.pi * random.random(args.objects))

analyzer = od.Analyzer(args.platform)
print(f"{args.objects:,} objects in a square of side {side:.0f}, on the {analyzer.platform} platform")
print("Alignment is the length of the mean heading within sight: 1 if all agree.\n")
print("cycle   neighbors   alignment   search (ms)")
for cycle in range(1, args.cycles + 1):
    start = time.perf_counter()
    neighbors = analyzer.neighbors(positions, 1.0, box=side * np.eye(2))
    elapsed = time.perf_counter() - start

    counts = neighbors.counts()
    mean = (headings + neighbors.toSparse() @ headings) / (counts + 1)
    headings = np.exp(1j * (np.angle(mean) + random.uniform(-NOISE, NOISE, args.objects)))
    positions = (positions + SPEED * np.column_stack([headings.real, headings.imag])) % side
    if cycle in (1, 2, 5, args.cycles) or cycle % 10 == 0:
        print(f"{cycle:5d}{counts.mean():12.1f}{np.abs(mean).mean():12.3f}{1000 * elapsed:14.1f}", flush=True)
