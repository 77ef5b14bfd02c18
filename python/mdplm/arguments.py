"""The types of the public arguments."""

import inspect
from collections.abc import Callable, Mapping
from typing import TypeAlias, TypedDict, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

# polars, Arrow and R tables are accepted too.
TableLike: TypeAlias = pd.DataFrame | Mapping[str, ArrayLike] | ArrayLike
ColumnLike: TypeAlias = str | ArrayLike
Kinds: TypeAlias = Mapping[str, str | tuple[str, float]]
Seed: TypeAlias = int | np.random.Generator | None
# A Series, or for several classes a DataFrame with a column for each
ByRow: TypeAlias = pd.Series | pd.DataFrame
F = TypeVar("F", bound=Callable[..., object])


class Roles(TypedDict, total=False):
    """For new rows, whatever the model got as an array and not as a column's name."""

    groups: ColumnLike | None
    offset: ColumnLike | None
    exposure: ColumnLike | None
    trials: ColumnLike | None
    censored: ColumnLike | None


def lists_roles(method: F) -> F:
    """Makes help() spell out ``**roles``, as editors do."""
    signature = inspect.signature(method)
    *named, _ = signature.parameters.values()
    named += [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None)
        for name in Roles.__annotations__
    ]
    method.__signature__ = signature.replace(parameters=named)  # type: ignore[attr-defined]
    return method
