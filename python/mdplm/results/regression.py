"""The results of a regression: predictions, coefficients and effects."""

import sys
from collections.abc import Iterator
from functools import cached_property, partial
from typing import TYPE_CHECKING, Literal, Unpack

import numpy as np
import pandas as pd
from scipy import special

from mdplm.arguments import ByRow, ColumnLike, Roles, Seed, TableLike, lists_roles
from mdplm.data.labels import Label
from mdplm.data.rows import Rows, spaced
from mdplm.data.tables import as_vector, column_of, index_of, shared_index
from mdplm.errors import interval_tails, one_of, whole_number
from mdplm.layers import checks
from mdplm.layers.distribution import PredictiveDistribution
from mdplm.layers.stack import Prediction, Stack
from mdplm.plots import checks as check_plots
from mdplm.plots import drawn, predictions
from mdplm.results import effects
from mdplm.results.base import Results
from mdplm.results.random_effects import random_effects, variance_components

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class RegressionResults(Results):
    """A fitted DPLM or DPGLM.

    Methods that take ``data`` use the training rows without it. They also take ``groups``,
    ``offset``, ``exposure`` and ``trials``, which are needed where the model got those as arrays.
    """

    @property
    def family(self) -> str:
        """The name of the response's family."""
        return self._fit.stack.family.name

    @property
    def classes(self) -> list[Label]:
        """The labels of a categorical response, in order."""
        return list(self._fit.stack.family.response.levels)

    def _stack(self, layer: int | None) -> Stack:
        stack = self._fit.stack
        return (
            stack
            if layer is None
            else stack.through(whole_number("layer", layer, 0, len(stack.steps)))
        )

    @lists_roles
    def predict(
        self, data: TableLike | None = None, *, layer: int | None = None, **roles: Unpack[Roles]
    ) -> ByRow:
        """E[y | x], as a Series on the data's index.

        For a binary response this is the probability of the second level; with ``trials``, the
        expected number of successes; for classes, a DataFrame with a column for each; for angles,
        the circular mean. ``layer`` stops an MDPLM at an earlier layer.

        Examples
        --------
        >>> fit.predict(new).index.equals(new.index)
        True
        """
        stack = self._stack(layer)
        rows, index = self._read(data, roles)
        return stack.family.label(
            stack.family.report(self._fit.by_pieces(stack.mean, rows), rows.response.trials), index
        )

    @lists_roles
    def predict_distribution(
        self, data: TableLike | None = None, *, layer: int | None = None, **roles: Unpack[Roles]
    ) -> PredictiveDistribution:
        """The whole conditional distribution of the response, row by row.

        Examples
        --------
        >>> lower, upper = fit.predict_distribution(new).interval(0.9)
        >>> bool((lower < upper).all())
        True
        """
        has_labels = data is None or index_of(data) is not None
        return PredictiveDistribution(
            self._stack(layer), *self._read(data, roles), self._fit.n_jobs, has_labels
        )

    @lists_roles
    def mean_draws(
        self, data: TableLike | None = None, *, layer: int | None = None, **roles: Unpack[Roles]
    ) -> np.ndarray:
        """Posterior draws of E[y | x] under the whole model, jointly over the rows.

        Draw k is the same function in every call, so the draws for two tables can be combined.

        Returns
        -------
        numpy.ndarray
            Draws by rows, and by any classes. Their average is ``predict(data)``.

        Examples
        --------
        >>> bool(abs(fit.mean_draws(new).mean(axis=0) - fit.predict(new)).max() < 1e-6)
        True
        """
        stack, rows = self._stack(layer), self._read(data, roles)[0]
        return self._fit.by_pieces(stack.mean_draws, rows, stack.rows_for_draws, axis=1)

    @lists_roles
    def credible_band(
        self,
        data: TableLike | None = None,
        level: float = 0.9,
        *,
        layer: int | None = None,
        **roles: Unpack[Roles],
    ) -> tuple[ByRow, ByRow]:
        """The lower and upper ends of a pointwise credible interval for E[y | x].

        Examples
        --------
        >>> lower, upper = fit.credible_band(new, level=0.95)
        >>> bool(fit.predict(new).between(lower, upper).all())
        True
        """
        stack, tails = self._stack(layer), interval_tails(level)
        rows, index = self._read(data, roles)
        band = partial(stack.mean_band, tails=tails)
        lower, upper = self._fit.by_pieces(band, rows, stack.rows_for_draws, axis=1)
        return stack.family.label(lower, index), stack.family.label(upper, index)

    @cached_property
    def _fitted(self) -> ByRow:
        return self.predict()

    @property
    def fittedvalues(self) -> ByRow:
        """``predict()`` for the training rows."""
        return self._fitted.copy()

    @property
    def resid(self) -> ByRow:
        """The response less ``fittedvalues``.

        Classes count as indicators, and angles are wrapped.
        """
        family, training = self._fit.stack.family, self._fit.kept_training()
        errors = family.difference(family.observed(training.rows.response), self._fitted.to_numpy())
        return family.label(errors, training.index)

    @property
    def params(self) -> pd.DataFrame:
        """The posterior median of each coefficient, with a row for each cluster of
        ``partition()``.
        """
        medians = {
            term: np.median(draws, axis=0) for term, draws in self._clusters.coefficients.items()
        }
        return pd.DataFrame(medians).rename_axis("cluster")

    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """Credible intervals for ``params``, by cluster and term, with their ends in columns 0
        and 1.
        """
        if not 0 < alpha < 1:
            raise ValueError(f"alpha must lie between 0 and 1, not {alpha!r}")
        table = self.components(1 - alpha).query("quantity == 'coefficient'")
        return table.set_index(["cluster", "term"])[["lower", "upper"]].set_axis([0, 1], axis=1)

    def variance_components(self, level: float = 0.9) -> pd.DataFrame:
        """The standard deviations of the random effects, and then their correlations.

        The columns are group, term, estimate (the posterior median), lower and upper. Each
        population's residual noise is in ``components()``.

        Examples
        --------
        >>> visits = train.assign(id=train.index % 20)
        >>> mixed = mdplm.DPLM.from_formula("y ~ x + z + (x | id)", visits).fit(seed=1, draws=20)
        >>> mixed.variance_components().term.tolist()
        ['Intercept', 'x', 'cor(Intercept, x)']
        """
        return variance_components(self._fit, interval_tails(level))

    def random_effects(self, level: float = 0.9) -> pd.DataFrame:
        """Each group's departures from its population's coefficients.

        The columns are group, level, term, estimate (the posterior median), lower and upper.
        """
        return random_effects(self._fit, interval_tails(level))

    def _subgroups(
        self, by: ColumnLike | None, data: TableLike | None, rows: Rows
    ) -> pd.Series | None:
        schema = self._fit.schema
        if by is None:
            return None
        if not isinstance(by, str):
            shared_index(data=self._read(None, {})[1] if data is None else data, by=by)
            return as_vector(by, "by", len(rows))
        if data is not None:
            return column_of(schema.table(data), by)
        columns = {
            v.column: v.decode(rows.x[:, j]) for j, v in enumerate(schema.covariates.variables)
        }
        if rows.group is not None and (name := schema.roles.get("groups")):
            columns[name] = np.array(schema.group_levels, dtype=object)[rows.group]
        if by not in columns:
            raise ValueError(f"the model does not use a column {by!r}; pass the table that has it")
        return pd.Series(columns[by], name=by).infer_objects()

    @lists_roles
    def marginal_effects(
        self,
        data: TableLike | None = None,
        level: float = 0.9,
        *,
        by: ColumnLike | None = None,
        **roles: Unpack[Roles],
    ) -> pd.DataFrame:
        """The average slope of E[y | x] in each variable, or its change from the first level.

        Parameters
        ----------
        data
            The rows to average over, such as the treated ones.
        level
            Of the credible intervals.
        by
            A column, within each of whose values to average.

        Returns
        -------
        pandas.DataFrame
            ``estimate``, ``sd``, ``lower`` and ``upper``, by any subgroup and by term.

        Examples
        --------
        >>> fit.marginal_effects(by=train["x"] > train["x"].median()).shape
        (4, 4)
        """
        rows = self._read(data, roles)[0]
        subgroups = self._subgroups(by, data, rows)
        return effects.marginal_effects(self._fit, rows, subgroups, interval_tails(level))

    @lists_roles
    def contrast(
        self,
        a: TableLike,
        b: TableLike,
        by: ColumnLike | None = None,
        scale: Literal["difference", "ratio"] = "difference",
        level: float = 0.9,
        **roles: Unpack[Roles],
    ) -> pd.DataFrame:
        """The average of E[y | a], less or over that of E[y | b].

        Parameters
        ----------
        a, b
            Two tables of the same rows, such as all of them treated and all untreated.
        by
            A column of ``a``, within each of whose values to average.
        scale
            "difference" or "ratio".
        level
            Of the credible intervals.

        Returns
        -------
        pandas.DataFrame
            ``estimate``, ``sd``, ``lower`` and ``upper``, in one row or one for each subgroup.

        Examples
        --------
        >>> list(fit.contrast(train.assign(x=train["x"] + 1), train).columns)
        ['estimate', 'sd', 'lower', 'upper']
        """
        is_ratio = one_of("scale", scale, ("difference", "ratio")) == "ratio"
        if is_ratio and self.family == "von_mises":
            raise ValueError("angles have no ratio; use scale='difference'")
        first, second = self._read(a, roles)[0], self._read(b, roles)[0]
        if len(first) != len(second):
            raise ValueError(f"a has {len(first)} rows and b {len(second)}; they must be the same")
        shared_index(a=a, b=b)
        subgroups, tails = self._subgroups(by, a, first), interval_tails(level)
        return effects.contrast(self._fit, first, second, subgroups, is_ratio, tails)

    @lists_roles
    def partial_dependence(
        self, name: str, data: TableLike | None = None, level: float = 0.9, **roles: Unpack[Roles]
    ) -> pd.DataFrame:
        """The average of E[y | x] with one variable set to each of a grid of values.

        The average is over ``data``, or over up to 500 of the training rows.

        Examples
        --------
        >>> fit.partial_dependence("x").shape
        (25, 4)
        """
        names = [variable.name for variable in self._fit.schema.covariates.variables]
        j, rows = names.index(one_of("name", name, names)), self._read(data, roles)[0]
        rows = rows.thinned(500) if data is None else rows
        return effects.partial_dependence(self._fit, rows, j, interval_tails(level))

    def _checked(
        self, data: TableLike | None, roles: Roles, most: int
    ) -> tuple[Iterator[Prediction], pd.Index]:
        """Predictions to set beside the responses of up to ``most`` rows, in pieces."""
        rows, index = self._read(data, roles, response=True)
        chosen, stack = spaced(len(rows), most), self._fit.stack
        pieces = np.array_split(chosen, len(chosen) * stack.n_draws // 2**16 + 1)
        return (
            self._fit.left_out(piece) if data is None else stack.predict(rows.take(piece))
            for piece in pieces
        ), index[chosen]

    @lists_roles
    def quantile_residuals(
        self, data: TableLike | None = None, seed: Seed = 0, **roles: Unpack[Roles]
    ) -> pd.Series:
        """Each response's normal score in its predictive distribution (Dunn and Smyth 1996).

        They are standard normal if the model is right. Those of a discrete response are randomized.

        Examples
        --------
        >>> bool(0.5 < fit.quantile_residuals().std() < 1.5)
        True
        """
        pieces, index = self._checked(data, roles, sys.maxsize)
        scores = special.ndtri(checks.ranks(pieces, seed)[1])
        return pd.Series(scores, index, name="residual")

    @lists_roles
    def variable_importance(
        self, data: TableLike | None = None, **roles: Unpack[Roles]
    ) -> pd.DataFrame:
        """How much shuffling each variable changes the predictions, as a share of their
        variance.
        """
        return effects.variable_importance(self._fit, self._read(data, roles)[0])

    def plot_fit(
        self, x: str | None = None, level: float = 0.9, ax: "Axes | None" = None
    ) -> "Axes":
        """The mean along one variable, with credible and predictive bands; others stay typical."""
        return drawn(predictions.fit(self._fit, x, level), ax)

    @lists_roles
    def plot_density(
        self, data: TableLike | None = None, ax: "Axes | None" = None, **roles: Unpack[Roles]
    ) -> "Axes":
        """The conditional density of the response, for up to eight rows."""
        return drawn(
            predictions.density(self._fit, *self._read(data, roles), 4 if data is None else 8), ax
        )

    @lists_roles
    def plot_observed(
        self, data: TableLike | None = None, ax: "Axes | None" = None, **roles: Unpack[Roles]
    ) -> "Axes":
        """Observed against predicted responses."""
        return drawn(predictions.observed(self._fit, self._read(data, roles, True)[0]), ax)

    @lists_roles
    def plot_calibration(
        self, data: TableLike | None = None, ax: "Axes | None" = None, **roles: Unpack[Roles]
    ) -> "Axes":
        """Observed against stated coverage or, for classes, frequency against probability."""
        pieces, label = self._checked(data, roles, 3000)[0], "training" if data is None else "these"
        return drawn(predictions.calibration(list(pieces), f"{label} rows"), ax)

    @lists_roles
    def plot_effect(
        self,
        name: str | None = None,
        data: TableLike | None = None,
        level: float = 0.9,
        ax: "Axes | None" = None,
        **roles: Unpack[Roles],
    ) -> "Axes":
        """``partial_dependence`` on a variable, by default the first, with its credible band."""
        names = [variable.name for variable in self._fit.schema.covariates.variables]
        table = self.partial_dependence(name or "".join(names[:1]), data, level, **roles)
        return drawn(check_plots.effect(table, self._fit.schema.response, level), ax)

    @lists_roles
    def plot_residuals(
        self, data: TableLike | None = None, ax: "Axes | None" = None, **roles: Unpack[Roles]
    ) -> "Axes":
        """Quantile residuals against the predictions."""
        pieces = self._checked(data, roles, 3000)[0]
        return drawn(check_plots.residuals(pieces, self._fit.schema.response), ax)

    @lists_roles
    def plot_predictive_check(
        self, data: TableLike | None = None, ax: "Axes | None" = None, **roles: Unpack[Roles]
    ) -> "Axes":
        """The distribution of the observed responses, beside 20 that the model replicates."""
        pieces = self._checked(data, roles, 3000)[0]
        return drawn(check_plots.replicates(pieces, self._fit.stack.family), ax)
