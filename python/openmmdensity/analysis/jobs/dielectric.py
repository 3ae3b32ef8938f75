"""The jobs that give a solute's dielectric constant in each frame, at its atoms or at probe sites."""

import copy
from typing import Any

import MDAnalysis as mda
import numpy as np

from ... import files
from ..._inputs import Floats, Indices
from ...analyzer import Analyzer
from ...dielectric import Dielectric
from ...dielectric.fitting import superpose
from ...reading.structure import identify
from ..selection import Selection
from . import Batch, Job


class _DielectricJob(Job):
    """Its file is a density file of the measure "dielectric". The model has a radius for each atom of the solute."""

    def __init__(self, solute: mda.AtomGroup, model: Dielectric, description: files.Description) -> None:
        super().__init__(Selection(solute.indices))
        self._model = model
        self.description = description
        description.attributes |= {"measure": "dielectric", "inside": model.inside, "outside": model.outside}

    def _model_on(self, analyzer: Analyzer) -> Dielectric:
        model = copy.copy(self._model)  # The job itself must stay free of an Analyzer, to be sent to workers.
        model.analyzer = analyzer
        return model


class AtomDielectricJob(_DielectricJob):
    """The value at each atom of the solute, or its mean over each residue."""

    def __init__(self, solute: mda.AtomGroup, model: Dielectric, periodic: bool, per_residue: bool) -> None:
        everything = solute.universe.atoms
        radii = np.zeros(len(everything))
        radii[solute.indices] = model.radii
        description = files.describeDensity(
            model.measure,
            identify(everything),
            periodic=periodic,
            particles=solute.indices,
            groups=everything.resindices,
            radii=radii,
            perResidue=per_residue,
        )
        super().__init__(solute, model, description)
        self._residues = solute.resindices
        self._per_residue = per_residue

    def compute(self, analyzer: Analyzer, batch: Batch) -> dict[str, Any]:
        """The values."""
        model = self._model_on(analyzer)
        of = model.ofResidues if self._per_residue else model.ofAtoms
        return {"values": of(batch.positions, self._residues, box=batch.boxes)}


class ProbeDielectricJob(_DielectricJob):
    """The value at sites, which take the place of atoms in the file. The rows `fit` are first laid on the reference."""

    def __init__(
        self,
        solute: mda.AtomGroup,
        model: Dielectric,
        periodic: bool,
        sites: Floats,
        reference: Floats,
        fit: Indices | None,
    ) -> None:
        numbers = np.arange(len(sites))
        names, blank = [" ".join(map(str, site)) for site in sites], [""] * len(sites)
        probes = files.Atoms(names, blank, numbers, ["probe"] * len(sites), numbers.astype(str), blank)
        description = files.describeDensity(model.measure, probes, periodic=periodic)
        description.constants["points"] = sites
        super().__init__(solute, model, description)
        self._sites, self._reference, self._fit = sites, reference, fit

    def compute(self, analyzer: Analyzer, batch: Batch) -> dict[str, Any]:
        """The values."""
        if self._fit is not None:
            for frame, number in zip(batch.positions, batch.frames, strict=True):
                frame[:] = superpose(frame, self._reference, self._fit, number)[0]
        return {"values": self._model_on(analyzer).at(batch.positions, self._sites, box=batch.boxes)}
