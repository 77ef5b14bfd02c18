"""The results of a regression: predictions, coefficients and effects."""

from functools import cached_property
from typing import TYPE_CHECKING, Unpack

import numpy as np
import pandas as pd

from mdplm.arguments import ByRow, Roles, TableLike, lists_roles
from mdplm.data.labels import Label
from mdplm.data.tables import index_of
from mdplm.errors import interval_tails, whole_number
from mdplm.layers.distribution import PredictiveDistribution
from mdplm.layers.stack import Stack
from mdplm.results import effects
from mdplm.results.base import Results, plots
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
        """The whole conditional distribution of the response, row by row."""
        has_labels = data is None or index_of(data) is not None
        return PredictiveDistribution(
            self._stack(layer), *self._read(data, roles), self._fit.n_jobs, has_labels
        )

    @lists_roles
    def credible_band(
        self,
        data: TableLike | None = None,
        level: float = 0.9,
        *,
        layer: int | None = None,
        **roles: Unpack[Roles],
    ) -> tuple[ByRow, ByRow]:
        """The lower and upper ends of a pointwise credible interval for E[y | x]."""
        stack, tails = self._stack(layer), interval_tails(level)
        rows, index = self._read(data, roles)
        lower, upper = self._fit.by_pieces(
            lambda piece: stack.mean_band(piece, tails), rows, 1024, axis=1
        )
        return stack.family.label(lower, index), stack.family.label(upper, index)

    @cached_property
    def _fitted(self) -> ByRow:
        return self.predict()

    @property
    def fittedvalues(self) -> ByRow:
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

    @lists_roles
    def marginal_effects(
        self, data: TableLike | None = None, level: float = 0.9, **roles: Unpack[Roles]
    ) -> pd.DataFrame:
        """The average slope of E[y | x] in each variable, or its change from the first level.

        Up to 500 rows are averaged over.
        """
        return effects.marginal_effects(
            self._fit, self._read(data, roles)[0], interval_tails(level)
        )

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
        return plots("predictions").fit(self._fit, x, level, ax)

    @lists_roles
    def plot_density(
        self, data: TableLike | None = None, ax: "Axes | None" = None, **roles: Unpack[Roles]
    ) -> "Axes":
        """The conditional density of the response, for up to eight rows."""
        return plots("predictions").density(
            self._fit, *self._read(data, roles), 4 if data is None else 8, ax
        )

    @lists_roles
    def plot_observed(
        self, data: TableLike | None = None, ax: "Axes | None" = None, **roles: Unpack[Roles]
    ) -> "Axes":
        """Observed against predicted responses."""
        return plots("predictions").observed(self._fit, self._read(data, roles, True)[0], ax)

    @lists_roles
    def plot_calibration(
        self, data: TableLike | None = None, ax: "Axes | None" = None, **roles: Unpack[Roles]
    ) -> "Axes":
        """Observed against stated coverage or, for classes, frequency against probability."""
        rows, label = self._read(data, roles, True)[0], "training" if data is None else "these"
        return plots("predictions").calibration(self._fit, rows, f"{label} rows", ax)
