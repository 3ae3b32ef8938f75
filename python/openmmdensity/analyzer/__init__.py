"""The Forces' kernels on plain arrays."""

from .arrays import Analyzer

__all__ = ["Analyzer"]
