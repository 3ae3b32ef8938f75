"""The analyses of the command line, for Python."""

from typing import TYPE_CHECKING

from ..running.runner import Runner, make_method
from . import (
    NAMES,
    binding,
    burial,
    contacts,
    density,
    dielectric,
    distances,
    field,
    find_call,
    hbonds,
    neighbors,
    rdf,
    similar,
    solvation,
)


class TrajectoryAnalyzer(Runner):
    """Analyses Trajectories of any length into files, in constant memory.

    Its methods share these arguments:

    - ``select`` and ``sources`` choose atoms, as a selection in MDAnalysis's language, an AtomGroup, or indices into
      the structure.
    - An existing output raises FileExistsError unless ``overwrite`` or ``resume`` is set. A file that another writer
      holds raises BlockingIOError. A method returns None if ``resume`` finds its work already finished.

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

    if TYPE_CHECKING:  # The loop below makes the same methods.
        binding = make_method(binding.Call)
        burial = make_method(burial.Call)
        contacts = make_method(contacts.Call)
        density = make_method(density.Call)
        dielectric = make_method(dielectric.Call)
        distances = make_method(distances.Call)
        field = make_method(field.Call)
        hydrogenBonds = make_method(hbonds.Call)
        neighbors = make_method(neighbors.Call)
        rdf = make_method(rdf.Call)
        similar = make_method(similar.Call)
        solvation = make_method(solvation.Call)


for _name in NAMES:
    _method = make_method(_call := find_call(_name))
    _method.__name__ = _call.method_name or _name
    _method.__qualname__, _method.__module__ = f"TrajectoryAnalyzer.{_method.__name__}", __name__
    setattr(TrajectoryAnalyzer, _method.__name__, _method)
