"""The analyses of the command line, for Python."""

from ..files.kinds.contacts import ContactMap
from .jobs import burial, contacts, density, dielectric, distances, field, hbonds, neighbors, rdf, similar, solvation
from .runner import Runner

__all__ = ["ContactMap", "TrajectoryAnalyzer"]


class TrajectoryAnalyzer(Runner):
    """Analyses Trajectories of any length into files, in constant memory.

    Its methods share these arguments:

    - ``select`` and ``sources`` choose atoms, as a selection in MDAnalysis's language, an AtomGroup, or indices into
      the structure. A selection is evaluated in the first chosen frame. ``exclude`` leaves out the pairs within one
      "residue" or "segment".
    - An existing output raises FileExistsError unless ``overwrite`` is set, to replace it once the new one is complete,
      or ``resume``, to finish an interrupted run. A file that another writer holds raises BlockingIOError.

    Bad atoms, settings or frames raise InputError. The frames before a bad one are kept for ``resume``.

    Parameters
    ----------
    platform, properties
        As for an Analyzer: by default the fastest platform that works.
    client
        A Dask client, whose workers then read the files and do the work, each with one Analyzer.
    progress
        Whether to show a progress bar, if standard error is a terminal.
    wait
        Whether to wait for the platform to open. Otherwise a GPU opens while the caller goes on, and the first analysis
        raises any error.

    Raises
    ------
    openmm.OpenMMException
        If the platform cannot be opened.
    """

    contacts = contacts.analyze
    density = density.analyze
    dielectric = dielectric.analyze
    distances = distances.analyze
    field = field.analyze
    hydrogenBonds = hbonds.analyze
    neighbors = neighbors.analyze
    rdf = rdf.analyze
    burial = burial.analyze
    similar = similar.analyze
    solvation = solvation.analyze
