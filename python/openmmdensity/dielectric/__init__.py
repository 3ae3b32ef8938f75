"""The local dielectric constant from the Gaussian density. See docs/dielectric.md."""

from .apbs import ApbsInput
from .average import MapAverage
from .electrostatics import Electrostatics
from .maps import DielectricMap, PotentialMap
from .model import Dielectric
from .reporter import DielectricReporter

__all__ = [
    "ApbsInput",
    "Dielectric",
    "DielectricMap",
    "DielectricReporter",
    "Electrostatics",
    "MapAverage",
    "PotentialMap",
]
