"""This package's models beside classical ones, on the same folds."""

from mdplm.comparison.candidates import Candidate
from mdplm.comparison.results import Comparison
from mdplm.comparison.run import compare

__all__ = ["Candidate", "Comparison", "compare"]
