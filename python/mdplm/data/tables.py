"""Any kind of table or vector, as pandas."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

# Tables of polars, Arrow and R count as array-like.
Table: TypeAlias = pd.DataFrame | Mapping[str, object] | ArrayLike
# Maps a library's name to what turns its objects into pandas. The package's top fills it in.
CONVERTERS: dict[str, Callable[[Any], Any]] = {}


def _library(data: Any) -> str:
    return type(data).__module__.partition(".")[0]


def _from_other_library(data: Any) -> Any:
    if _library(data) == "scipy":
        raise TypeError("sparse data are not supported; convert them with .toarray()")
    if _library(data) in CONVERTERS:
        return CONVERTERS[_library(data)](data)
    if _library(data) in ("polars", "pyarrow") and hasattr(data, "to_pandas"):
        return _with_sorted_categories(data.to_pandas())
    return data


def _with_sorted_categories(data: pd.DataFrame | pd.Series) -> pd.DataFrame | pd.Series:
    """polars and Arrow number unordered categories in the order of the rows."""
    if isinstance(data, pd.DataFrame):
        for j in range(data.shape[1]):
            data.isetitem(j, _with_sorted_categories(data.iloc[:, j]).array)
    elif isinstance(data.dtype, pd.CategoricalDtype) and not data.cat.ordered:
        return data.cat.reorder_categories(data.cat.categories.sort_values())
    return data


def index_of(data: object) -> pd.Index | None:
    """The row labels of a pandas object. Other tables and vectors have only positions."""
    if isinstance(data, Mapping) and any(isinstance(item, pd.Series) for item in data.values()):
        return as_table(data, "data").index
    return data.index if isinstance(data, pd.DataFrame | pd.Series) else None


def shared_index(**arguments: object) -> pd.Index | None:
    """The index of those arguments that have one. Rows pair by position, so all must agree."""
    found = {name: x if isinstance(x, pd.Index) else index_of(x) for name, x in arguments.items()}
    labelled = [(name, index) for name, index in found.items() if index is not None]
    for name, index in labelled[1:]:
        first, reference = labelled[0]
        if len(index) == len(reference) and not index.equals(reference):
            raise ValueError(
                f"the indexes of {first} and {name} differ, so their rows may not match. Align "
                f"them, or to pair rows by position pass {name} as an array, with .to_numpy()"
            )
    return labelled[0][1] if labelled else None


def has_names(data: object) -> bool:
    data = _from_other_library(data)
    is_named_series = isinstance(data, pd.Series) and data.name is not None
    return is_named_series or isinstance(data, pd.DataFrame | Mapping)


def as_table(data: Any, argument: str, names: Sequence[str] | None = None) -> pd.DataFrame:
    """A DataFrame with text column names. An array's columns take ``names``, or x1, x2, ..."""
    data = _from_other_library(data)
    if isinstance(data, pd.Series) and names is not None and set(names) <= set(data.index):
        data = data.to_dict()
    if isinstance(data, Mapping):
        is_one_row = all(np.ndim(value) == 0 for value in data.values())
        try:
            columns = {name: _from_other_library(value) for name, value in data.items()}
            data = pd.DataFrame([columns] if is_one_row else columns)
        except ValueError as error:
            raise ValueError(f"the columns of {argument} do not form a table: {error}") from None
    elif not has_names(data):
        data = _from_array(data, argument, names)
    table = pd.DataFrame(data)
    if not all(type(name) is str for name in table.columns):
        table = table.set_axis([str(name) for name in table.columns], axis=1)
    return table


def _from_array(data: Any, argument: str, names: Sequence[str] | None) -> pd.DataFrame:
    if data is None or np.isscalar(data):
        raise TypeError(f"{argument} must be a table or an array, not {data!r}")
    if not isinstance(data, np.ndarray | pd.Series | list | tuple):
        data = np.asarray(data)
    if getattr(data, "ndim", 2) not in (1, 2):
        raise ValueError(f"{argument} must have one or two dimensions, not {data.ndim}")
    table = pd.DataFrame(data)
    if not isinstance(table.columns, pd.RangeIndex):  # records name their own columns
        return table
    if names is None:
        names = [f"x{j + 1}" for j in range(table.shape[1])]
    if len(names) > 1 and table.shape == (len(names), 1) and np.ndim(data) == 1:
        table = table.T
    if table.shape[1] != len(names):
        raise ValueError(f"{argument} has {table.shape[1]} columns, but the model has {len(names)}")
    return table.set_axis(list(names), axis=1)


def as_vector(data: Any, argument: str, length: int | None = None) -> pd.Series:
    data = _from_other_library(data)
    if length is not None and np.ndim(data) == 0:
        data = np.full(length, data)
    if np.ndim(data) == 2 and np.shape(data)[1] == 1:
        data = data.iloc[:, 0] if isinstance(data, pd.DataFrame) else pd.DataFrame(data)[0].rename()
    if np.ndim(data) != 1:
        raise ValueError(f"{argument} must be one column, but has shape {np.shape(data)}")
    if length is not None and len(data) != length:
        raise ValueError(f"{argument} has {len(data)} rows, but the table has {length}")
    return pd.Series(data)


def column_of(table: pd.DataFrame, name: str) -> pd.Series:
    if name not in table.columns:
        raise ValueError(f"the data have no column {name!r}")
    column = table[name]
    if isinstance(column, pd.DataFrame):
        raise ValueError(f"the data have more than one column named {name!r}")
    return column
