"""Checked numeric rows, and the role of each of their columns. Layers see nothing else."""

from dataclasses import dataclass, replace

import numpy as np

from mdplm.data.response import Response
from mdplm.data.variables import Variable


@dataclass(frozen=True)
class Column:
    variable: Variable
    locates: bool  # has a kernel, and so helps to locate the clusters
    regresses: bool
    may_bend: bool = False  # the regression may take it through a monotone transform
    has_reference: bool = True  # a categorical's first level has no coefficient


@dataclass(frozen=True)
class Rows:
    """``x`` has a column for each Column, with NaN for what is missing.

    ``group`` numbers the groups, with -1 for an unknown one. So does ``levels``, in a column for
    each random term; ``z`` has the regressors of all those terms' effects, in their own units.
    A later Gaussian layer models each row's distance from its offset in units of ``noise_scale``.
    """

    x: np.ndarray
    response: Response
    group: np.ndarray | None = None
    noise_scale: np.ndarray | None = None
    levels: np.ndarray | None = None
    z: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.x)

    @property
    def is_complete(self) -> np.ndarray:
        return np.asarray(~np.isnan(self.x).any(axis=1))

    @property
    def error_unit(self) -> np.ndarray:
        """``noise_scale`` or ones, as a column."""
        return np.ones((len(self), 1)) if self.noise_scale is None else self.noise_scale[:, None]

    def complete(self) -> "Rows":
        complete = self.is_complete
        return self if complete.all() else self.take(complete)

    def take(self, index: np.ndarray | slice) -> "Rows":
        arrays = {k: v[index] for k, v in vars(self).items() if isinstance(v, np.ndarray)}
        return Rows(response=self.response.take(index), **arrays)

    def thinned(self, most: int) -> "Rows":
        return self if len(self) <= most else self.take(spaced(len(self), most))

    def pieces(self, size: int) -> list["Rows"]:
        """At least one, even of no rows."""
        return [self.take(slice(start, start + size)) for start in range(0, len(self) or 1, size)]

    def without_response(self) -> "Rows":
        return replace(self, response=Response.blank(*self.response.offset.shape))

    def with_offset(self, offset: np.ndarray) -> "Rows":
        return replace(self, response=replace(self.response, offset=offset))

    def ungrouped(self) -> "Rows":
        levels = None if self.levels is None else np.full_like(self.levels, -1)
        return replace(self, group=None, levels=levels)


def spaced(count: int, most: int) -> np.ndarray:
    """At most ``most`` of ``count`` positions, evenly spread but at no fixed stride."""
    if count <= most:
        return np.arange(count)
    edges = np.arange(most + 1) * count // most
    return edges[:-1] + (np.random.default_rng(0).random(most) * np.diff(edges)).astype(int)
