"""H5MD trajectories, through h5py. MDAnalysis turns their boxes, and overlooks their ids and image flags."""

from typing import Any

import numpy as np

from ..boxes import NO_BOX
from ..structure import Structure
from .frames import OPEN_AXES, Frame, FrameReader, find_shifts
from .opening import PlainFile
from .units import count_per_nm, time_in_ps


def _unit(dataset: Any) -> str:
    return str(np.array(dataset.attrs.get("unit", ""), str).item())


class H5mdFrames(FrameReader):
    """The first group of particles, in order of their ids if they have any."""

    def __init__(self, path: str, structure: Structure) -> None:
        self._plain, self._structure = PlainFile(path), structure
        self._file: Any = None
        position = self._open()["position"]
        self.count, self.num_atoms = position["value"].shape[:2]
        self.per_nm = count_per_nm(_unit(position["value"]))
        self._steps, self._times = self._list(position, "step"), np.full(self.count, np.nan)
        if "time" in position:
            self._times = self._list(position, "time") * time_in_ps(_unit(position["time"]))
        self.has_steps = bool(np.isnan(self._times).any())
        self.clock = self._steps if self.has_steps else self._times

    def _open(self) -> Any:
        import h5py

        self._file = self._file or h5py.File(self._plain.path, "r")
        return next(iter(self._file["particles"].values()))

    def close(self) -> None:
        if self._file is not None:
            self._file.close()
            self._file = None

    @staticmethod
    def _list(element: Any, name: str) -> Any:
        """The steps or times of an element, which may be given by their interval."""
        values = np.array(element[name], np.float64)
        return values if values.ndim else element[name].attrs.get("offset", 0) + values * range(len(element["value"]))

    def read_frame(self, frame: int) -> Frame:
        group = self._open()

        def get(name: str) -> Any:
            """An element in this frame, or None."""
            if not hasattr(element := group.get(name), "keys"):
                return None if element is None else element[()]
            if element["step"] == group["position/step"]:
                return element["value"][frame]
            rows = np.flatnonzero(self._list(element, "step") == self._steps[frame])
            return element["value"][rows[np.abs(rows - frame).argmin()]] if len(rows) else None

        positions, edges, ids, images, species = map(get, ("position", "box/edges", "id", "image", "species"))
        order, box = slice(None) if ids is None else np.argsort(ids), NO_BOX
        if any(kind not in ("periodic", b"periodic") for kind in group["box"].attrs.get("boundary", [])):
            self.no_box = "" if edges is None else OPEN_AXES
        elif edges is not None:
            stored = group.get("box/edges/value") or group["box/edges"]
            scale = count_per_nm(_unit(group["position/value"])) / count_per_nm(_unit(stored))
            box = np.array(edges if edges.ndim == 2 else np.diag(edges), np.float64) * np.nan_to_num(scale, nan=1)
        kinds = np.empty(0) if species is None else species[order]
        shifts = find_shifts(None if images is None else images[order], box, self._structure)
        return Frame(positions[order], box, self._times[frame], kinds, shifts=shifts)
