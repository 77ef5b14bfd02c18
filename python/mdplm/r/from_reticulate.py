"""What the R package calls. Nothing here needs rpy2."""

import atexit
import ctypes
import io
import os
import sys
import warnings
from collections.abc import Mapping
from dataclasses import asdict, is_dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

import mdplm
from mdplm import models
from mdplm.data import schema
from mdplm.layers.distribution import PredictiveDistribution
from mdplm.plots import Sheet, predictions
from mdplm.plots.chart import Chart
from mdplm.r import parts
from mdplm.results import export
from mdplm.results.base import Results
from mdplm.results.regression import RegressionResults

PARTS_SCRIPT = str(Path(__file__).with_name("parts.R"))
ROLES, FIT_OPTIONS = list(schema.ROLES), sorted(models.FIT_OPTIONS)
draws_parts = parts.draws_parts


def prepare_for_exit() -> None:
    """For reticulate in an R session that rpy2 runs, which otherwise hangs or crashes at exit.

    rpy2 releases the GIL to run R's finalizers. reticulate's takes the GIL and keeps it, so rpy2
    waits for ever. This first collects R's garbage, which may hold Python objects, and runs the
    finalizers, without releasing the GIL.

    reticulate also has a thread that calls into Python twice a second, even once Python has gone.
    The variable makes its finalizer stop that thread, and it leaves a Python that it did not start.
    """
    if library := sys.modules.get("rpy2.rinterface_lib.openrlib"):
        for name in ("R_RunExitFinalizers", "R_gc"):  # they run in the opposite order
            function = library.ffi.addressof(library.rlib, name)
            atexit.register(ctypes.PYFUNCTYPE(None)(int(library.ffi.cast("uintptr_t", function))))
        atexit.register(os.putenv, "RETICULATE_ENABLE_PYTHON_FINALIZER", "true")


def _prior(settings: Mapping[str, Any]) -> mdplm.Prior:
    """From nested lists with the names of Prior's fields."""
    defaults = mdplm.Prior(coefficient=mdplm.NormalPrior())
    return mdplm.Prior(
        **{
            name: replace(getattr(defaults, name), **value)
            if is_dataclass(getattr(defaults, name, None)) and isinstance(value, Mapping)
            else value
            for name, value in settings.items()
        }
    )


def _argument(value: Any) -> Any:
    """R marks what it cannot send as it is, as a list of one element."""
    match value:
        case {"mdplm_table": table}:
            return parts.table_from(table)
        case {"mdplm_column": column}:
            return parts.column_from(column).array
        case {"mdplm_prior": settings}:
            return _prior(settings or {})
    return value


def _result(value: Any) -> Any:
    """Tables go as parts. The two ends of an interval go as one table."""
    if isinstance(value, tuple):
        value = pd.concat(value, axis=1)
    if isinstance(value, pd.Series | pd.DataFrame):
        return {"mdplm_table": parts.table_parts(pd.DataFrame(value))}
    return value


def attempt(owner: Any, name: str, arguments: list[Any], options: Any) -> dict[str, Any]:
    """Gets an attribute, and calls it if it can be called.

    Warnings, errors and Ctrl-C come back as data, for R to signal in its own way.
    """
    outcome: dict[str, Any] = {}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        try:
            value = getattr(owner, name)
            if callable(value):
                keywords = {key: _argument(item) for key, item in dict(options).items()}
                value = value(*map(_argument, arguments), **keywords)
            outcome["value"] = _result(value)
        except KeyboardInterrupt as stop:
            outcome |= {"interrupted": True, "value": getattr(stop, "results", None)}
        except Exception as error:
            outcome["error"] = str(error) or type(error).__name__
    outcome["warnings"] = {
        str(warning.message): [
            kind.__name__ for kind in warning.category.__mro__ if issubclass(kind, Warning)
        ]
        for warning in caught
    }
    return outcome


def saved_bytes(results: Results) -> bytearray:
    """What ``save`` would write, as the type that reticulate turns into a raw vector."""
    from mdplm.io.archive import write

    write(results._fit, file := io.BytesIO())
    return bytearray(file.getbuffer())


def used_rows(results: Results) -> np.ndarray:
    """Their positions, since the R package sends tables without row names."""
    return results._fit.kept_training().index.to_numpy(dtype=float)


def log_likelihoods(results: Results) -> np.ndarray:
    return export.pointwise_log_likelihood(results._fit)


def log_densities(
    results: RegressionResults, layer: int | None, data: pd.DataFrame | None = None, **roles: object
) -> np.ndarray:
    """Of the rows' own responses, as the model's formula and censoring read them."""
    stack, rows = results._stack(layer), results._read(data, roles, response=True)[0]
    logs = results._fit.by_pieces(lambda piece: stack.predict(piece).log_density(), rows)
    return logs - np.log(stack.family.unit)


def samples(distribution: PredictiveDistribution, size: int, seed: int) -> pd.DataFrame:
    """Rows by samples. A class goes as its number."""
    values, family = distribution.sample(size, seed), distribution._family
    if family.has_classes:
        values = family.encode(pd.Series(values.ravel())).reshape(values.shape)
    return pd.DataFrame(values.T)


def _chart_parts(chart: Chart) -> dict[str, Any]:
    return asdict(chart) | {
        name: {"places": np.array(list(ticks), dtype=float), "labels": list(ticks.values())}
        for name, ticks in (("xticks", chart.xticks), ("yticks", chart.yticks))
    }


def charts(
    owner: object, method: str, *arguments: object, **options: object
) -> list[dict[str, Any]]:
    """What a method would draw."""
    sheet = Sheet()
    getattr(owner, method)(
        *arguments, **options, **{"axes" if method == "plot_trace" else "ax": sheet}
    )
    return list(map(_chart_parts, sheet))


def curve_charts(
    results: Results,
    data: pd.DataFrame,
    name: str,
    grid: ArrayLike,
    x: ArrayLike,
    level: float,
    **roles: object,
) -> list[dict[str, Any]]:
    """As ``plot_fit``, for rows that R has made along the grid."""
    rows, places = results._read(data, roles)[0], pd.Series(grid, name=name)
    return [_chart_parts(predictions.curve(results._fit, rows, places, np.asarray(x), level))]
