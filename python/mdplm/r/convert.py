"""R objects as pandas, and tables and draws as R objects."""

from typing import Any

import numpy as np
import pandas as pd

from mdplm.data.tables import as_table
from mdplm.r import parts, session
from mdplm.results.base import Results


def from_r(value: object) -> pd.DataFrame | pd.Series | np.ndarray:
    """An R data frame or vector as pandas.

    Parameters
    ----------
    value
        An rpy2 object. Factors keep their levels and order, and every NA stays missing.

    Returns
    -------
    pandas.DataFrame, pandas.Series or numpy.ndarray
        A DataFrame for a data frame, a list or a matrix with column names; an array for another
        matrix; a Series for a vector.
    """
    r = session.interface()
    if not isinstance(value, r.SexpVector):
        raise TypeError(f"expected an R data frame or vector, not {type(value).__name__}")
    is_matrix = r.baseenv["is.matrix"](value)[0]
    if not is_matrix and (value.typeof != r.RTYPES.VECSXP or "POSIXlt" in value.rclass):
        return parts.column_from(session.to_python(session.call("column_parts", value)))
    table = parts.table_from(session.to_python(session.call("table_parts", value)))
    return table.to_numpy() if is_matrix and r.baseenv["colnames"](value) is r.NULL else table


def to_r(table: Any) -> Any:
    """A table or a result as an R data frame.

    Parameters
    ----------
    table
        Any table or Series, such as ``fit.predict()`` or ``fit.params``. A fit stands for its
        ``components()``, and a comparison for its ``table``. An index that has a name becomes a
        column; another gives the row names, if it has no repeats.

    Returns
    -------
    rpy2.robjects.DataFrame
    """
    if isinstance(table, Results):
        table = table.components()
    elif isinstance(getattr(type(table), "table", None), property):  # a comparison
        table = table.table
    return session.wrapped(session.call("table_from", parts.table_parts(as_table(table, "table"))))


def to_mcmc_list(results: Results) -> Any:
    """A fit's ``traces`` as coda's ``mcmc.list``, with an element for each chain."""
    session.require_package("coda")
    return session.wrapped(session.call("mcmc_list_from", parts.draws_parts(results)))
