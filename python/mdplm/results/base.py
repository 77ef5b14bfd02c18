"""What every fit offers: its clusters, its diagnostics, and a way to keep it."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Unpack

import numpy as np
import pandas as pd

from mdplm.arguments import Roles, TableLike, lists_roles
from mdplm.data.rows import Rows
from mdplm.errors import interval_tails, one_of
from mdplm.io import archive
from mdplm.io.sharing import without_rows
from mdplm.layers.fit import Fit
from mdplm.mixture.clusters import Clusters, co_clustering
from mdplm.mixture.hyperparameters import hyperparameters
from mdplm.mixture.populations import clusters_of
from mdplm.plots import clusters as cluster_plots
from mdplm.plots import drawn, sampler, stacked
from mdplm.results import diagnostics, export
from mdplm.results.membership import membership_effects
from mdplm.results.random_effects import variance_draws
from mdplm.results.summary import Summary, summarize

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Results:
    """The posterior of a Dirichlet process mixture."""

    def __init__(self, fit: Fit) -> None:
        if not fit.probes and fit.training is not None:
            probes, error = diagnostics.probe(fit)
            fit = replace(fit, probes=probes, relative_error=error)
        self._fit = fit

    def __reduce__(self) -> tuple[type, tuple[Fit]]:
        return type(self), (self._fit,)

    def __repr__(self) -> str:
        count = np.bincount(self.n_clusters.ravel()).argmax()
        noun = "population" if self._fit.layer.layout.has_populations else "cluster"
        found = f"{count} {noun}{'s' if count > 1 else ''}"
        return f"<{self._fit.model} results: {self.nobs} rows, most likely {found}>"

    @property
    def nobs(self) -> int:
        """How many rows were used."""
        return self._fit.n_rows

    @property
    def n_clusters(self) -> np.ndarray:
        """The number of populations, or of a joint mixture's clusters: chains by draws."""
        return self._fit.layer.draws.n_clusters.copy()

    @property
    def traces(self) -> dict[str, np.ndarray]:
        """Each is chains by draws.

        A regression's log likelihood is that of y given x. Each population's weight, coefficients
        and noise are relabelled to match ``components()``.
        """
        fit, draws = self._fit, self._fit.layer.draws
        found = {
            "log_likelihood": draws.log_likelihood,
            "n_clusters": draws.n_clusters,
            "alpha": draws.concentration,
            **fit.probes,
        }
        if fit.training is not None and draws.cells is not None:
            found |= self._clusters.traces()
        for (group, term), values in (
            variance_draws(fit).items() if fit.layer.layout.factors else ()
        ):
            name = f"{term[:-1]} | {group})" if term.startswith("cor(") else f"sd({term} | {group})"
            found[name] = values.reshape(draws.n_clusters.shape)
        return {name: values.copy() for name, values in found.items()}

    @property
    def hyperparameters(self) -> dict[str, np.ndarray]:
        """The draws of the prior's parameters, on the standardized scale: each chains by draws."""
        cells = self._fit.layer.draws.cells
        return ({"mixing": cells.mixing.copy()} if cells else {}) | hyperparameters(self._fit.layer)

    @property
    def diagnostics(self) -> pd.DataFrame:
        """The mean, standard deviation, R-hat and effective sample size of each trace."""
        return self._diagnostics.copy()

    @cached_property
    def _diagnostics(self) -> pd.DataFrame:
        return diagnostics.table(self.traces)

    def _read(
        self, data: TableLike | None, given: Mapping[str, object], response: bool = False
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
        return self._fit.stack.through(self._fit.focus).predict(rows).seen

    @cached_property
    def _clusters(self) -> Clusters:
        return clusters_of(self._fit.layer, self._focus_rows)

    def partition(self, loss: Literal["vi", "binder"] | None = None) -> pd.Series:
        """Each training row's most probable population, numbered from 0 by falling size.

        With a ``loss``, this is instead the partition that minimizes its posterior expectation:
        "vi" (variation of information) or "binder". A joint mixture's clusters are those of "vi",
        or of "binder" if their number never varies.

        Examples
        --------
        >>> fit.partition().index.equals(train.index)
        True
        """
        labels = self._clusters.of_rows
        if one_of("loss", loss, (None, "vi", "binder")):
            labels = self._clusters.partition(is_binder=loss == "binder")
        return pd.Series(labels, self._fit.kept_training().index, name="cluster", copy=True)

    def components(self, level: float = 0.9) -> pd.DataFrame:
        """Each population's share, location, coefficients and noise, in the data's own units.

        These are given the likeliest number of populations.

        The columns are cluster, size, quantity ("weight", "location", "coefficient" or "noise"),
        term, estimate (the posterior median), and the lower and upper ends of a credible interval.

        Examples
        --------
        >>> list(fit.components().columns)
        ['cluster', 'size', 'quantity', 'term', 'estimate', 'lower', 'upper']
        """
        return self._clusters.table(interval_tails(level))

    @lists_roles
    def membership(
        self,
        data: TableLike | None = None,
        *,
        use_response: bool | None = None,
        **roles: Unpack[Roles],
    ) -> pd.DataFrame:
        """The probability that each row belongs to each cluster of ``partition()``.

        A new row's response counts too if the table has it, unless ``use_response`` is False.

        Examples
        --------
        >>> fit.membership(new).sum(axis=1).round(6).tolist()
        [1.0, 1.0, 1.0]
        """
        clusters, fit = self._clusters, self._fit
        if data is None and use_response is not False:
            shares, index = clusters.training_membership(), fit.kept_training().index
        else:
            if use_response is None:
                use_response = fit.schema.has_response(fit.schema.table(data))
            rows, index = self._read(data, roles, use_response)
            stack = fit.stack.through(fit.focus)
            shares = fit.by_pieces(
                lambda piece: clusters.membership(stack.predict(piece).seen, use_response),
                rows,
                512,
            )
        return pd.DataFrame(shares, index, pd.RangeIndex(shares.shape[1], name="cluster"))

    def membership_effects(self, level: float = 0.9) -> pd.DataFrame:
        """How one more unit of each covariate shifts the probability of each population.

        These are the slopes of the best linear approximation to that probability, so each holds the
        other covariates fixed. The columns are cluster, term, estimate, sd, lower and upper.

        Examples
        --------
        >>> fit.membership_effects().term.unique().tolist()
        ['x', 'z']
        """
        return membership_effects(self._clusters, interval_tails(level))

    def co_clustering(self, rows: Sequence[int] | np.ndarray | slice | None = None) -> pd.DataFrame:
        """The probability that two training rows share a cluster. ``rows`` selects by position."""
        training, layer = self._fit.kept_training(), self._fit.layer
        chosen = slice(None) if rows is None else rows
        index = training.index[chosen]
        matrix = co_clustering(layer.draws.labels[:, layer.unit_of_rows(training.rows)[chosen]])
        return pd.DataFrame(matrix, index, index)

    def summary(self, level: float = 0.9) -> Summary:
        """A short report, which prints as text and has ``as_html()`` and ``as_latex()``.

        Parameters
        ----------
        level
            Of its credible intervals.

        Examples
        --------
        >>> "Coefficients [95%]" in str(fit.summary(level=0.95))
        True
        """
        interval_tails(level)
        components = self.components(level) if self._fit.training else None
        return summarize(self._fit, components, self.diagnostics, level)

    def to_arviz(self) -> Any:
        """The traces, hyperparameters and pointwise log likelihood, as ArviZ's kind of object."""
        return export.to_arviz(self._fit, self.traces | self.hyperparameters)

    def save(self, path: str | os.PathLike[str], keep_data: bool = True) -> None:
        """Write one file, for ``mdplm.load``.

        Parameters
        ----------
        path
            A failed save leaves an earlier file there intact.
        keep_data
            False leaves out every row's values, and keeps what prediction needs. An MDPLM with a
            layer above 0 needs its rows, so share its ``layers[0]``.

        Examples
        --------
        >>> fit.layers[0].save("shared.mdplm", keep_data=False)
        """
        archive.save(self._fit if keep_data else without_rows(self._fit), path)

    def _slopes(self, term: str) -> np.ndarray:
        return np.median(self._clusters.coefficients[term], axis=0)

    def plot_trace(self, axes: "Sequence[Axes] | None" = None) -> np.ndarray:
        """Each chain's log likelihood, cluster count, alpha and one prediction."""
        return stacked(sampler.trace(self.traces), axes)

    def plot_n_clusters(self, ax: "Axes | None" = None) -> "Axes":
        """The posterior of the number of clusters."""
        return drawn(sampler.n_clusters(self.n_clusters), ax)

    def plot_clusters(
        self, x: str | None = None, y: str | None = None, ax: "Axes | None" = None
    ) -> "Axes":
        """The rows by cluster, with ellipses. If ``y`` is the response, with local lines too."""
        return drawn(
            cluster_plots.clusters(self._fit, self._clusters.of_rows, self._slopes, x, y), ax
        )
