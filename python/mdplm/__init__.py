"""Bayesian regression for data that mix several unknown populations.

Examples
--------
The other examples go on from this one.

>>> import mdplm
>>> train = mdplm.datasets.line_and_cubic(100, seed=1)
>>> new = mdplm.datasets.line_and_cubic(3, seed=2)
>>> fit = mdplm.MDPLM.from_formula("y ~ x + z", train, max_layers=1, cv=3).fit(seed=1)
"""

from importlib import import_module
from typing import TYPE_CHECKING

from mdplm._version import __version__ as __version__
from mdplm.data.tables import CONVERTERS as _CONVERTERS
from mdplm.errors import ConvergenceWarning, Interrupted, PopulationWarning, UnknownLevelWarning
from mdplm.layers.distribution import PredictiveDistribution
from mdplm.models import DPGLM, DPLM, MDPLM, DPMixture
from mdplm.prior import NormalPrior, Prior, VariancePrior
from mdplm.results.density import DPMixtureResults
from mdplm.results.loading import load
from mdplm.results.multilevel import MDPLMResults
from mdplm.results.regression import RegressionResults

if TYPE_CHECKING:
    from mdplm.comparison import compare

__all__ = [
    "DPGLM",
    "DPLM",
    "MDPLM",
    "ConvergenceWarning",
    "DPMixture",
    "DPMixtureResults",
    "Interrupted",
    "MDPLMResults",
    "NormalPrior",
    "PopulationWarning",
    "PredictiveDistribution",
    "Prior",
    "RegressionResults",
    "UnknownLevelWarning",
    "VariancePrior",
    "compare",
    "load",
]
_CONVERTERS["rpy2"] = lambda value: import_module("mdplm.r").from_r(value)


def __getattr__(name: str) -> object:
    """Imports the heavier parts on first use."""
    if name == "compare":
        return import_module("mdplm.comparison").compare
    if name in ("datasets", "r", "sklearn"):
        return import_module(f"mdplm.{name}")
    raise AttributeError(f"module 'mdplm' has no attribute {name!r}")
