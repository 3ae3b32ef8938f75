"""Prints our times beside those of the peers that are installed, and checks that the answers agree."""

import argparse
import os
import sys
from pathlib import Path

import batches
import binding
import corners
import electrostatics
import formulas
import growth
import lists
import measures
import pairs
import pairstatistics
import product
import reporters
import shapes
import simulation
import trajectory
from harness import Bench
from report import HEADER, format_row, format_verdict, plot_growth
from structures import Structures

_SUITES = (trajectory, reporters, product, lists, batches, simulation, measures, pairs, pairstatistics, electrostatics)
SUITES = {suite.__name__: suite.run for suite in (*_SUITES, binding, formulas, corners, growth, shapes)}


def main() -> None:
    """Runs the suites."""
    prefix = Path(os.environ.get("OPENMM_DIR", sys.prefix))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--platform", help="default: the fastest")
    parser.add_argument("--only", nargs="+", choices=SUITES, default=list(SUITES), help="the suites to run")
    parser.add_argument("--no-peers", action="store_true", help="time only this package")
    parser.add_argument("--targets", action="store_true", help="then say which rows meet the speeds that we aim for")
    parser.add_argument("--plot", type=Path, help="draw the growth suite into this file")
    parser.add_argument(
        "--structures",
        type=Path,
        default=prefix / "share/openmm/examples/benchmarks",
        help="the folder of OpenMM's benchmark structures (default: %(default)s)",
    )
    parser.add_argument("--cache", type=Path, default=Path(__file__).parents[1] / "build-benchmarks")
    args = parser.parse_args()
    if args.plot and "growth" not in args.only:
        parser.error("--plot needs the growth suite")

    bench = Bench(args.platform, Structures(args.structures, args.cache), not args.no_peers)
    print(bench.describe(), "", HEADER, sep="\n")
    rows = []
    for name in args.only:
        for row in SUITES[name](bench):
            rows.append(row)
            print(format_row(row), flush=True)
    if args.targets:
        print("", *(format_verdict(row, row.target) for row in rows if row.target is not None), sep="\n")
    if args.plot:
        plot_growth(rows, bench.analyzer.properties.get("DeviceName", bench.platform), args.plot)


if __name__ == "__main__":
    main()
