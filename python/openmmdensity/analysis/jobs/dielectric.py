"""A solute's dielectric constant: at its atoms or at probe sites in each frame, or as a mean map."""

import abc
import copy
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ... import files
from ...core.analyzer import Analyzer
from ...core.grid import Grid
from ...core.inputs import Floats, Indices, InputError, Length, Lengths, as_points
from ...electrostatics.apbs import ApbsInput, source_of
from ...electrostatics.average import MapAverage
from ...electrostatics.dielectric import Dielectric
from ...electrostatics.fitting import superpose
from ...electrostatics.maps import MAP_EXTENSIONS, PICTURE_EXTENSIONS, DielectricMap, PotentialMap
from ...electrostatics.solver import Electrostatics
from ...files.output import PathLike
from ...files.publish import extension_of
from ...trajectory.trajectory import Trajectory
from ..outputs import Output
from ..runner import Runner
from ..selection import AtomChoice, Selection, identities
from ..solute import find_fitted, make_dielectric, read_parameters, read_reference, select_solute
from ..store import summed_mean
from . import Batch, Job
from .density import density_formats

if TYPE_CHECKING:
    import MDAnalysis as mda


class Placement(NamedTuple):
    """Where the solute stands while it is measured: the rows `fit`, if any, are laid on the reference."""

    reference: Floats
    fit: Indices | None

    def apply(self, positions: Floats, frames: range) -> Floats:
        if self.fit is None:
            return positions
        pairs = zip(positions, frames, strict=True)
        return np.array([superpose(frame, self.reference, self.fit, number)[0] for frame, number in pairs])


class _DielectricJob(Job):
    """The model has a radius for each atom of the solute, in the solute's order."""

    def __init__(self, solute: "mda.AtomGroup", model: Dielectric, description: files.Description) -> None:
        super().__init__(Selection(solute.indices))
        self._model = model
        self.description = description
        description.attributes |= {"measure": "dielectric", "inside": model.inside, "outside": model.outside}
        if model.surface != "gaussian":
            description.attributes |= model._attributes()

    def compute(self, analyzer: Analyzer, batch: Batch) -> dict[str, Any]:
        model = copy.copy(self._model)  # The job itself must stay free of an Analyzer, to be sent to workers.
        model.analyzer = analyzer
        return self._evaluate(model, batch.positions[:, batch.arguments["particles"]], batch)

    @abc.abstractmethod
    def _evaluate(self, model: Dielectric, positions: Floats, batch: Batch) -> dict[str, Any]:
        """What `compute` returns, for the solute at these positions."""


class AtomDielectricJob(_DielectricJob):
    """A density file of the value at each atom of the solute, or of its mean over each residue."""

    def __init__(self, trajectory: Trajectory, solute: "mda.AtomGroup", model: Dielectric, per_residue: bool) -> None:
        everything = solute.universe.atoms
        radii = np.zeros(len(everything))
        radii[solute.indices] = model.radii
        description = files.describeDensity(
            model.measure,
            identities(trajectory),
            periodic=bool(trajectory.periodic),
            particles=solute.indices,
            groups=everything.resindices,
            radii=radii,
            perResidue=per_residue,
        )
        super().__init__(solute, model, description)
        self._residues = solute.resindices
        self._per_residue = per_residue

    def _evaluate(self, model: Dielectric, positions: Floats, batch: Batch) -> dict[str, Any]:
        of = model.ofResidues if self._per_residue else model.ofAtoms
        return {"values": of(positions, self._residues, box=batch.boxes)}


class ProbeDielectricJob(_DielectricJob):
    """A density file of the value at sites, which take the place of atoms in it."""

    def __init__(
        self, trajectory: Trajectory, solute: "mda.AtomGroup", model: Dielectric, sites: Floats, placement: Placement
    ) -> None:
        numbers = np.arange(len(sites))
        names, blank = [" ".join(map(str, site)) for site in sites], [""] * len(sites)
        probes = files.Atoms(names, blank, numbers, ["probe"] * len(sites), numbers.astype(str), blank)
        description = files.describeDensity(model.measure, probes, periodic=bool(trajectory.periodic))
        description.constants["points"] = sites
        super().__init__(solute, model, description)
        self._sites, self._placement = sites, placement

    def _evaluate(self, model: Dielectric, positions: Floats, batch: Batch) -> dict[str, Any]:
        return {"values": model.at(self._placement.apply(positions, batch.frames), self._sites, box=batch.boxes)}


class MapJob(_DielectricJob):
    """The sum of the frames' maps: "map" on the grid of a MapAverage with these `extent` keywords, and any `others`.

    The others are those of APBS. With an Electrostatics as the model, "map" is the potential.
    """

    summed = True

    def __init__(
        self,
        trajectory: Trajectory,
        solute: "mda.AtomGroup",
        model: Dielectric | Electrostatics,
        placement: Placement,
        extent: dict[str, Length],
        others: dict[str, Grid],
    ) -> None:
        self._solver = None
        if isinstance(model, Electrostatics):
            assert model.dielectric is not None
            self._solver, model = model, model.dielectric
        self._settings: dict[str, Any] = extent | {"fit": False if placement.fit is None else placement.fit}
        self._reference, self._others = placement.reference, others
        self._grids = {"map": MapAverage(model, self._reference, **self._settings).grid} | others
        description = files.Description(
            "maps",
            {name: files.Field("float64", (int(np.prod(grid.shape)),)) for name, grid in self._grids.items()},
            {"periodic": bool(trajectory.periodic), "model": repr(model.measure), "grid": repr(self._grids["map"])},
            {"particles": solute.indices, "radii": model.radii, "reference": self._reference}
            | ({} if placement.fit is None else {"fit": placement.fit}),
        )
        if self._solver is not None:
            description.attributes |= self._solver._settings(solute.indices).attributes
            description.constants["charges"] = self._solver.charges
        super().__init__(solute, model, description)

    def read_map(self, file: files.FrameFile, name: str) -> DielectricMap:
        """The mean on one of the grids, from the finished file."""
        kind = DielectricMap if self._solver is None else PotentialMap
        return kind(summed_mean(file, name).reshape(self._grids[name].shape), self._grids[name])

    def _evaluate(self, model: Dielectric, positions: Floats, batch: Batch) -> dict[str, Any]:
        sums, solver = {}, copy.copy(self._solver)
        if solver is not None:
            solver.analyzer = model.analyzer
        for name in self._grids:
            source = solver or model if name == "map" else source_of(model, name)
            average = MapAverage(source, self._reference, self._others.get(name), **self._settings)
            for row, frame in enumerate(batch.frames):
                average.add(positions[row], box=None if batch.boxes is None else batch.boxes[row], firstFrame=frame)
            sums[name] = average.getMap().values.ravel() * average.count
        return sums


def analyze(
    self: Runner,
    trajectory: Trajectory,
    output: PathLike,
    *,
    select: AtomChoice = "solute",
    model: Mapping[str, Any] | None = None,
    radii: PathLike | None = None,
    extraRadii: Mapping[str, Length] | None = None,
    perResidue: bool = False,
    probes: Lengths | None = None,
    spacing: Length = 0.05,
    padding: Length = 1.0,
    reference: PathLike | None = None,
    fit: "AtomChoice | bool" = True,
    picture: PathLike | None = None,
    apbs: bool = False,
    salt: float = 0,
    temperature: float = 298.15,
    overwrite: bool = False,
    resume: bool = False,
) -> None:
    """Writes a solute's local dielectric constant: its mean map, or a table of values in each frame.

    Parameters
    ----------
    trajectory
        The frames. If they are periodic, the solute's images count too, and nothing is fitted.
    output
        The mean map (.dx, .mrc, .ccp4) or a picture of it (.png, .pdf, .svg); or a table of each atom's value, with its
        own residue left out, in one of the formats of ``density``.
    select
        The solute. "solute" is everything, less any water and the single ions that come with it.
    model
        Keywords of ``Dielectric``, such as ``{"inside": 2}``.
    radii
        A PQR file, or an OpenMM System as .xml, with radii and charges for all atoms or for the solute's. By default
        they are a PQR structure's own, or else Bondi's radii.
    extraRadii
        Additions to Bondi's table, in nm, such as ``{"Fe": 0.2}``.
    perResidue
        For a table: whether to write the mean over each residue instead.
    probes
        For a table: sites of the reference, shape (Q, 3) in nm, at which to give the value instead.
    spacing, padding
        For a map: the grid's step, and its margin around the reference's solute, in nm.
    reference
        For a map or probes: the structure file that frames are fitted to. By default it is the trajectory's structure,
        or the first frame if that has no coordinates.
    fit
        For a map or probes: the atoms of the solute to fit on, True for all, or False to leave frames where they are.
    picture
        With a map: a file for a picture of three slices through it.
    apbs
        With a map: whether to write input for APBS beside it, as ``ApbsInput.save`` does. It needs charges. They stay
        at the reference's positions, so a map of other frames is refused.
    salt, temperature
        With ``apbs``: the concentration of a 1:1 salt in mol/L, and the temperature in kelvin.
    overwrite, resume
        What to do about existing files; see the class.
    """
    solute = select_solute(trajectory, select)
    tables = density_formats(trajectory)
    is_table = extension_of(output) in tables
    if not is_table and extension_of(output) not in MAP_EXTENSIONS + PICTURE_EXTENSIONS:
        known = " ".join([*MAP_EXTENSIONS, *PICTURE_EXTENSIONS, *tables])
        raise InputError(f"cannot write {output}: its name must end in one of {known}")
    has_probes, has_reference = probes is not None, reference is not None
    placing = {"fit=...": not isinstance(fit, bool), "reference=...": has_reference}
    refuse(is_table, {"apbs=True": apbs, "picture=...": picture is not None}, "needs a map as output, such as a .dx")
    refuse(not is_table, {"perResidue=True": perResidue}, "needs a table as output, such as a .csv")
    refuse(not is_table or extension_of(output) == ".pdb", {"probes=...": has_probes}, "needs a table, such as a .csv")
    refuse(not apbs, {"salt=...": salt != 0}, "is only for the input of APBS; see apbs=True")
    refuse(has_probes, {"perResidue=True": perResidue}, "has no effect with probes=...")
    refuse(is_table and not has_probes, placing, "is only for maps and probes")
    refuse(bool(trajectory.periodic), placing | {"apbs=True": apbs}, "needs whole molecules; leave out periodic=True")
    refuse(fit is False, {"reference=...": has_reference}, "has no effect with fit=False; leave out one of them")

    found_radii, charges = read_parameters(solute, radii, extraRadii)
    dielectric = make_dielectric(found_radii, None, model or {})
    outputs = [Output(output, tables)]
    job: Job
    if is_table and probes is None:
        dielectric._require_gaussian("a value at each atom")
        job = AtomDielectricJob(trajectory, solute, dielectric, perResidue)
    else:
        fitted = find_fitted(trajectory, solute, False if trajectory.periodic else fit)
        placement = Placement(read_reference(trajectory, solute, select, reference, fitted is not None), fitted)
        extent = {"spacing": spacing, "padding": padding}
        if probes is not None:
            job = ProbeDielectricJob(trajectory, solute, dielectric, as_points(probes), placement)
        elif apbs:
            if charges is None:
                raise InputError(
                    "apbs=True needs charges, and the structure has none; use a PQR file, or see radii=..."
                )
            solver = ApbsInput(
                dielectric,
                placement.reference,
                charges,
                fit=False,
                spacing=spacing,
                padding=padding,
                salt=salt,
                temperature=temperature,
            )
            for number in trajectory.frames:
                one = range(number, number + 1)
                solver.add(placement.apply(trajectory.read(solute, one).positions, one))
            job = MapJob(trajectory, solute, dielectric, placement, extent, solver._shifted_grids())
            outputs = map_outputs(job, output, picture) + _apbs_outputs(job, solver, Path(output).with_suffix(".in"))
        else:
            job = MapJob(trajectory, solute, dielectric, placement, extent, {})
            outputs = map_outputs(job, output, picture)
    self._run(trajectory, job, outputs, overwrite, resume, inputs=[radii, reference])


def refuse(applies: bool, given: dict[str, bool], reason: str) -> None:
    """Refuses the first of the given arguments, which would have no effect."""
    for name, is_given in given.items():
        if applies and is_given:
            raise InputError(f"{name} {reason}")


def _save_map(job: MapJob, name: str, file: files.FrameFile, path: str) -> None:
    job.read_map(file, name).save(path)


def map_outputs(job: MapJob, output: PathLike, picture: PathLike | None) -> list[Output]:
    save = partial(_save_map, job, "map")
    return [
        Output(output, dict.fromkeys(MAP_EXTENSIONS + PICTURE_EXTENSIONS, save)),
        Output(None if picture == output else picture, dict.fromkeys(PICTURE_EXTENSIONS, save)),
    ]


def _apbs_outputs(job: MapJob, solver: ApbsInput, path: Path) -> list[Output]:
    def write(text: str, _: object, temporary: str) -> None:
        Path(temporary).write_text(text)

    names = solver.getFiles(path)
    return [
        *(Output(names[axis], {".dx": partial(_save_map, job, axis)}) for axis in solver._shifted_grids()),
        Output(names["pqr"], {".pqr": partial(write, solver._pqr_text())}),
        Output(names["input"], {".in": partial(write, solver._input_text(names))}),
    ]
