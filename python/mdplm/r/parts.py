"""Tables as plain parts, which rpy2 and reticulate both carry unchanged. parts.R is R's end.

A column is a ``kind``, its ``values`` as doubles with NaN for every sort of NA, and ``labels``,
which the values of a factor or of text number from 1. A table is ``names``, ``columns`` and
``rows``, a column of row labels.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from mdplm.results.base import Results

Parts = dict[str, Any]
_LARGEST_R_INTEGER = 2**31 - 1


def strings(value: Any) -> list[str]:
    """R does not tell one string from a vector of one."""
    return [value] if isinstance(value, str) else list(value)


def column_from(parts: Mapping[str, Any]) -> pd.Series:
    kind, labels = strings(parts["kind"])[0], strings(parts["labels"])
    values = np.array(parts["values"], dtype=float)
    is_missing = np.isnan(values)
    values[is_missing] = np.nan  # R's NA is a signalling NaN, which NumPy warns of
    if kind in ("factor", "ordered", "character"):
        codes = np.where(is_missing, 0, values).astype(int) - 1
        column = pd.Series(pd.Categorical.from_codes(codes, pd.Index(labels), kind == "ordered"))
        return column.astype(object) if kind == "character" else column
    if kind in ("time", "duration"):
        convert = pd.to_datetime if kind == "time" else pd.to_timedelta
        return pd.Series(convert(values, unit="s", errors="coerce"))
    if kind == "other":
        return pd.Series([[f"R {labels[0]}"]] * len(values), dtype=object)
    plain, nullable = {"logical": ("bool", "boolean"), "integer": ("int64", "Int64")}.get(
        kind, ("float64", "float64")
    )
    return pd.Series(values).astype(nullable if is_missing.any() else plain)


def table_from(parts: Mapping[str, Any]) -> pd.DataFrame:
    rows = column_from(parts["rows"])
    columns = dict(enumerate(map(column_from, parts["columns"])))
    table = pd.DataFrame(columns, rows.index).set_axis(strings(parts["names"]), axis=1)
    return table if rows.tolist() == list(rows.index) else table.set_axis(pd.Index(rows))


def column_parts(column: pd.Series) -> Parts:
    def parts(kind: str, values: pd.Series, labels: Any = ()) -> Parts:
        numbers = values.astype("Float64").to_numpy(dtype=float, na_value=np.nan)
        return {"kind": kind, "values": numbers, "labels": list(map(str, labels))}

    def coded(kind: str, codes: Any, labels: Any) -> Parts:
        return parts(kind, pd.Series(np.where(codes < 0, np.nan, codes + 1.0)), labels)

    if isinstance(column.dtype, pd.CategoricalDtype):
        kind = "ordered" if column.cat.ordered else "factor"
        return coded(kind, column.cat.codes, column.cat.categories)
    content = pd.api.types.infer_dtype(column.dropna())
    if content in ("datetime64", "datetime", "date"):
        since = pd.to_datetime(column, utc=True) - pd.Timestamp(0, unit="s", tz="UTC")
        return parts("time", since.dt.total_seconds())
    if content in ("timedelta64", "timedelta"):
        return parts("duration", pd.to_timedelta(column).dt.total_seconds())
    if content == "boolean":
        return parts("logical", column.astype("boolean"))
    if content in ("integer", "floating", "mixed-integer-float", "decimal"):
        numbers = pd.to_numeric(column)
        is_integer = content == "integer" and not (numbers.abs() > _LARGEST_R_INTEGER).any()
        return parts("integer" if is_integer else "double", numbers)
    return coded("character", *pd.factorize(column.astype(str).where(column.notna())))


def table_parts(table: pd.DataFrame) -> Parts:
    """An index with a name, or with several levels, becomes columns."""
    if table.index.nlevels > 1 or table.index.name is not None:
        table = table.reset_index(allow_duplicates=True)
    return {
        "names": list(map(str, table.columns)),
        "columns": [column_parts(column) for _, column in table.items()],
        "rows": column_parts(table.index.to_series()),
    }


def draws_parts(results: Results) -> Parts:
    """The traces, with a row for each draw, after a column that numbers the chains."""
    chains, draws = results.n_clusters.shape
    traces = {
        name: values.ravel() for name, values in (results.traces | results.hyperparameters).items()
    }
    return table_parts(pd.DataFrame({"chain": np.repeat(np.arange(chains), draws), **traces}))
