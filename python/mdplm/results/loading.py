"""The results object for a fit, fresh or saved."""

import os

from mdplm.io import archive
from mdplm.layers.fit import Fit
from mdplm.results.density import DPMixtureResults
from mdplm.results.multilevel import MDPLMResults
from mdplm.results.regression import RegressionResults


def results_of(fit: Fit) -> RegressionResults | MDPLMResults | DPMixtureResults:
    if fit.schema.coding is None:
        return DPMixtureResults(fit)
    return RegressionResults(fit) if fit.search is None else MDPLMResults(fit)


def load(path: str | os.PathLike[str]) -> RegressionResults | MDPLMResults | DPMixtureResults:
    """Read a file that ``save`` wrote, in this release or an earlier one.

    No code in the file is ever run.

    Raises
    ------
    ValueError
        If the file is truncated, altered or of a newer format.

    Examples
    --------
    >>> fit.save("model.mdplm")
    >>> mdplm.load("model.mdplm").predict(new).equals(fit.predict(new))
    True
    """
    with open(path, "rb") as file:
        try:
            return results_of(archive.read(file))
        except Exception as error:  # damage can surface as almost any kind of error
            reason = (
                error
                if type(error) is ValueError
                else f"it is truncated, damaged or not a model ({error!r})"
            )
            raise ValueError(f"cannot load {os.fspath(path)!r}: {reason}") from error
