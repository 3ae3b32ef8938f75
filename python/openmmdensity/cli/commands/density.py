"""Measure how crowded each atom is in each frame."""

import argparse

from .. import measures, options, runs


def configure(parser: argparse.ArgumentParser) -> None:
    """Adds the command's arguments."""
    options.add_input(parser)
    group = measures.add_measure(parser)
    runs.add_sources(group)
    runs.add_follow(group)
    output = runs.add_run(parser, ".h5, .csv, .npy (frames by atoms), or .pdb (time averages as B-factors)")
    output.add_argument("--per-residue", action="store_true", help="average over the selected atoms of each residue")
    output.add_argument("--summary", metavar="FILE", help="write each residue's mean and standard deviation (.csv)")
    output.add_argument("--plot", metavar="FILE", help="draw the residues' profile and a map over time (.png, .pdf)")


def run(args: argparse.Namespace) -> None:
    """Runs the command."""
    measure = measures.make_measure(args)
    with runs.running(args, args.output, args.summary, args.plot) as (analyzer, trajectory):
        analyzer.density(
            trajectory,
            args.output,
            measure,
            select=args.select,
            sources=args.sources,
            exclude=args.exclude,
            follow=args.follow,
            radii=dict(args.radius) or None,
            weights=args.weights,
            perResidue=args.per_residue,
            summary=args.summary,
            plot=args.plot,
            overwrite=args.overwrite,
            resume=args.resume,
        )
