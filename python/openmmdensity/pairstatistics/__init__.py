"""What the Analyzer, the reporters and the commands share of RDFs, contacts and hydrogen bonds."""

from .donors import getDonorsAndAcceptors
from .results import HydrogenBonds, RadialDistribution

__all__ = ["HydrogenBonds", "RadialDistribution", "getDonorsAndAcceptors"]
