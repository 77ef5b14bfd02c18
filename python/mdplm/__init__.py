"""Bayesian regression for data that mix several unknown populations."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from mdplm.data.tables import CONVERTERS as _CONVERTERS
from mdplm.errors import ConvergenceWarning, Interrupted, UnknownLevelWarning
from mdplm.models import DPGLM, DPLM, MDPLM, DPMixture
from mdplm.prior import NormalPrior, Prior, VariancePrior
from mdplm.results.density import DPMixtureResults
from mdplm.results.distribution import PredictiveDistribution
from mdplm.results.multilevel import MDPLMResults
from mdplm.results.regression import RegressionResults

if TYPE_CHECKING:
    from mdplm.comparison import compare
    from mdplm.io.archive import load

__version__ = "0.1.0"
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
    "PredictiveDistribution",
    "Prior",
    "RegressionResults",
    "UnknownLevelWarning",
    "VariancePrior",
    "compare",
    "load",
]
_LATE_FUNCTIONS = {"compare": "comparison", "load": "io.archive"}
_CONVERTERS["rpy2"] = lambda value: import_module("mdplm.r").from_r(value)


def __getattr__(name: str) -> Any:
    """Imports the heavier parts on first use."""
    if name in _LATE_FUNCTIONS:
        return getattr(import_module(f"mdplm.{_LATE_FUNCTIONS[name]}"), name)
    if name in ("datasets", "r", "sklearn"):
        return import_module(f"mdplm.{name}")
    raise AttributeError(f"module 'mdplm' has no attribute {name!r}")
