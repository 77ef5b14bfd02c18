"""The results of an MDPLM: a regression's, with its layers and the search that chose them."""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import pandas as pd

from mdplm.data.schema import Training
from mdplm.layers.default import DefaultProcedure
from mdplm.layers.published import PublishedProcedure
from mdplm.layers.search import SearchRecord
from mdplm.plots import drawn, search
from mdplm.results.regression import RegressionResults

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class MDPLMResults(RegressionResults):
    """Predictions come from the whole stack. Clusters and coefficients describe layer 0."""

    @property
    def _search(self) -> SearchRecord:
        assert self._fit.search is not None
        return self._fit.search

    @property
    def layer(self) -> int:
        """The layer of prediction. Layer 0 is the plain model."""
        return len(self._fit.stack.steps)

    @property
    def noise_rates(self) -> list[float]:
        """The chosen rate for each layer above 0."""
        return [step.noise_rate for step in self._fit.stack.steps]

    @property
    def path(self) -> pd.DataFrame:
        """Errors by layer, averaged over the folds.

        A last layer that was rejected has kept=False.
        """
        return pd.DataFrame(self._search.path).rename_axis("layer")

    @property
    def rate_trials(self) -> pd.DataFrame:
        """The score of each noise rate at each layer: E[cMSE] if published, else validation
        loss.
        """
        return pd.DataFrame(self._search.trials, columns=["layer", "noise_rate", "score"])

    @cached_property
    def layers(self) -> list[RegressionResults]:
        """Each layer's own results: its clusters, and the prediction of the stack up to it."""
        fit = replace(self._fit, search=None)
        later = training = fit.training
        if training is not None and self.layer:
            is_published = self._search.procedure == "published"
            kept = (PublishedProcedure if is_published else DefaultProcedure).carried_up(
                training.rows
            )
            if self._search.skipped_incomplete_rows:
                kept &= training.rows.is_complete
            later = Training(training.rows.take(kept), training.index[kept])
        return [
            RegressionResults(
                replace(
                    fit,
                    model=f"{fit.model} layer {k}",
                    stack=fit.stack.through(k),
                    focus=k,
                    probes={},
                    training=later if k else training,
                    n_rows=len(later.rows) if k and later else fit.n_rows,
                )
            )
            for k in range(self.layer + 1)
        ]

    def plot_path(self, ax: "Axes | None" = None) -> "Axes":
        """Training, validation and combined errors by layer."""
        return drawn(search.path(self.path, self.layer), ax)

    def plot_noise_rates(self, ax: "Axes | None" = None) -> "Axes":
        """The score of each noise rate, for each layer tried."""
        score = "E[cMSE]" if self._search.procedure == "published" else "validation loss"
        return drawn(search.noise_rates(self.rate_trials, self.noise_rates, score), ax)
