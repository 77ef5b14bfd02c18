"""What every fit offers: its clusters, its diagnostics, and a way to keep it."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mdplm.data.rows import Rows
from mdplm.data.schema import Schema, Training
from mdplm.errors import interval_tails, one_of, optional_import
from mdplm.families import Family
from mdplm.layers.search import Findings
from mdplm.layers.stack import Stack
from mdplm.mixture.fitted import Layer
from mdplm.mixture.sampling import Schedule
from mdplm.results import diagnostics
from mdplm.results.clusters import Clusters, best_partition, co_clustering
from mdplm.running import in_threads

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from mdplm.results.summary import Summary

PIECE_ROWS = 8192


@dataclass
class Fit:
    """Everything that a results object knows, and so everything that a saved file holds."""

    model: str
    schema: Schema[Family]
    stack: Stack
    schedule: Schedule
    n_rows: int
    n_dropped: int
    training: Training | None
    findings: Findings | None = None
    # The layer whose clusters are described
    focus: int = 0
    # Each is chains by draws: a prediction or log density at one of a few training rows
    probes: dict[str, np.ndarray] = field(default_factory=dict)
    # The Monte Carlo error of those, relative to the predictive standard deviation
    relative_error: float = np.nan

    @property
    def layer(self) -> Layer:
        return self.stack.layers[self.focus]

    def kept_training(self) -> Training:
        if self.training is None:
            raise ValueError(
                "this needs the training rows, but the model was saved with keep_data=False"
            )
        return self.training


def by_pieces(
    function: Callable[[Rows], np.ndarray], rows: Rows, size: int = PIECE_ROWS, axis: int = 0
) -> np.ndarray:
    """Bounds the memory that a prediction takes, and spreads it over the cores."""
    size = min(size, max(256, -(-len(rows) // (os.cpu_count() or 1))))
    return np.concatenate(
        in_threads([partial(function, piece) for piece in rows.pieces(size)]), axis=axis
    )


class Results:
    """The posterior of a Dirichlet process mixture."""

    def __init__(self, fit: Fit) -> None:
        self._fit = fit
        if not fit.probes and fit.training is not None:
            fit.probes, fit.relative_error = diagnostics.probe(fit.stack, fit.training.rows)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._fit,)

    def __repr__(self) -> str:
        clusters = self.n_clusters.mean()
        return f"<{self._fit.model} results: {self.nobs} rows, {clusters:.1f} clusters on average>"

    @property
    def nobs(self) -> int:
        """How many rows were used."""
        return self._fit.n_rows

    @property
    def n_clusters(self) -> np.ndarray:
        """The number of clusters: chains by draws."""
        return self._fit.layer.draws.n_clusters.copy()

    @property
    def traces(self) -> dict[str, np.ndarray]:
        """The draws of quantities that do not depend on cluster labels, each chains by draws."""
        draws = self._fit.layer.draws
        shared = {
            "log_likelihood": draws.log_likelihood,
            "n_clusters": draws.n_clusters,
            "alpha": draws.concentration,
        }
        return {name: values.copy() for name, values in (shared | self._fit.probes).items()}

    @property
    def diagnostics(self) -> pd.DataFrame:
        """The mean, standard deviation, R-hat and effective sample size of each trace."""
        return diagnostics.table(self.traces)

    def _read(
        self, data: Any, given: Mapping[str, Any], response: bool = False
    ) -> tuple[Rows, pd.Index]:
        """The rows of a table, or with none the training rows."""
        schema = self._fit.schema
        if data is None:
            if any(value is not None for value in given.values()):
                raise ValueError("groups, offset, exposure and trials go with new data")
            training = self._fit.kept_training()
            return training.rows, training.index
        table = schema.table(data, given)
        return schema.read(table, given, response), table.index

    @cached_property
    def _focus_rows(self) -> Rows:
        rows = self._fit.kept_training().rows
        return self._fit.stack.through(self._fit.focus).last_rows(rows)

    @cached_property
    def _clusters(self) -> Clusters:
        return Clusters(self._fit.layer, self._focus_rows)

    def partition(self, loss: str = "vi") -> pd.Series:
        """Each training row's cluster, numbered from 0 by falling size.

        The partition minimizes the posterior expected ``loss``: "vi" (variation of information) or
        "binder". The other methods describe the clusters of the "vi" partition.
        """
        if one_of("loss", loss, ("vi", "binder")) == "vi":
            labels = self._clusters.of_rows
        else:
            units = self._fit.layer.unit_of_rows(self._fit.kept_training().rows)
            labels = best_partition(self._fit.layer.draws.labels, is_binder=True)[units]
        return pd.Series(labels, self._fit.kept_training().index, name="cluster", copy=True)

    def components(self, level: float = 0.9) -> pd.DataFrame:
        """Each cluster's location, coefficients and noise, in the data's own units.

        The columns are cluster, size, quantity ("weight", "location", "coefficient" or "noise"),
        term, estimate (the posterior median), and the lower and upper ends of a credible interval.
        """
        return self._clusters.table(interval_tails(level))

    def membership(
        self, data: Any = None, *, use_response: bool | None = None, **roles: Any
    ) -> pd.DataFrame:
        """The probability that each row belongs to each cluster of ``partition()``.

        A new row's response counts too if the table has it, unless ``use_response`` is False.
        """
        clusters, fit = self._clusters, self._fit
        if data is None and use_response is not False:
            shares, index = clusters.training_membership(), fit.kept_training().index
        else:
            if use_response is None:
                use_response = fit.schema.has_response(fit.schema.table(data))
            rows, index = self._read(data, roles, use_response)
            stack = fit.stack.through(fit.focus)
            shares = by_pieces(
                lambda piece: clusters.membership(stack.last_rows(piece), use_response), rows, 512
            )
        return pd.DataFrame(shares, index, pd.RangeIndex(shares.shape[1], name="cluster"))

    def co_clustering(self, rows: Any = None) -> pd.DataFrame:
        """The probability that two training rows share a cluster. ``rows`` selects by position."""
        training, layer = self._fit.kept_training(), self._fit.layer
        chosen = slice(None) if rows is None else rows
        index = training.index[chosen]
        matrix = co_clustering(layer.draws.labels[:, layer.unit_of_rows(training.rows)[chosen]])
        return pd.DataFrame(matrix, index, index)

    def summary(self) -> "Summary":
        """A short report, which prints as text and has ``as_html()`` and ``as_latex()``."""
        from mdplm.results.summary import summarize

        return summarize(self)

    def to_arviz(self) -> Any:
        """The traces and the pointwise log likelihood, as ArviZ's own kind of object."""
        from mdplm.results.export import to_arviz

        return to_arviz(self)

    def save(self, path: str | os.PathLike[str], keep_data: bool = True) -> None:
        """Write one file, for ``mdplm.load``.

        ``keep_data=False`` keeps only what prediction needs.
        """
        from mdplm.io.archive import save

        save(self._fit, path, keep_data)

    def plot_trace(self, axes: Any = None) -> np.ndarray:
        """Each chain's log likelihood, cluster count, alpha and one prediction."""
        return plots("sampler").trace(self, axes)

    def plot_n_clusters(self, ax: "Axes | None" = None) -> "Axes":
        """The posterior of the number of clusters."""
        return plots("sampler").n_clusters(self, ax)

    def plot_clusters(
        self, x: str | None = None, y: str | None = None, ax: "Axes | None" = None
    ) -> "Axes":
        """The rows by cluster, with ellipses. If ``y`` is the response, with local lines too."""
        return plots("clusters").clusters(self, x, y, ax)


def plots(name: str) -> Any:
    """matplotlib is slow to import, and optional."""
    return optional_import(f"mdplm.plots.{name}", "Plots need", "matplotlib")
