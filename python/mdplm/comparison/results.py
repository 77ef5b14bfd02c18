"""The results of a comparison, as tidy tables."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mdplm.comparison.paired import batches, mean_difference
from mdplm.comparison.problem import Problem
from mdplm.comparison.scores import CLASS_METRICS, NUMBER_METRICS
from mdplm.comparison.trial import Trial
from mdplm.errors import one_of, optional_import

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from mdplm.results.summary import Summary


@dataclass
class Fold:
    n_train: int
    n_test: int
    test_groups: np.ndarray | None
    trials: dict[str, Trial]


class Comparison:
    """Held-out scores of several models on the same folds.

    Attributes
    ----------
    models : list of str
        The labels.
    metrics : list of str
        For numbers MSE, MAE, MARE, log_score and coverage; for classes error_rate, Brier and
        log_score. The log score is the mean log predictive density or mass, so higher is better.
    classes : list
        The response's labels, if it is a class.
    """

    def __init__(self, problem: Problem, folds: list[Fold], level: float) -> None:
        self.formula, self.family, self.level = problem.formula, problem.family.name, level
        self.nobs, self._n_dropped = len(problem.data), int(np.sum(~problem.used))
        self.classes = list(problem.classes)
        self.models = list(folds[0].trials)
        self.metrics = list(CLASS_METRICS if self.classes else NUMBER_METRICS)
        self._folds = folds

    def __repr__(self) -> str:
        return f"<comparison of {', '.join(self.models)} on {len(self._folds)} folds>"

    def _trials(self) -> list[tuple[str, int, Trial]]:
        return [(m, k, fold.trials[m]) for m in self.models for k, fold in enumerate(self._folds)]

    @property
    def scores(self) -> pd.DataFrame:
        """A row for each model and fold: the metrics, AIC, fit_time, status and message.

        AIC is on the fold's training rows. The status is "ok", "not converged" or "failed".
        """
        records = [
            {"model": model, "fold": fold}
            | (trial.scored.scores() if trial.scored else dict.fromkeys(self.metrics, np.nan))
            | {"AIC": trial.aic, "fit_time": trial.fit_time}
            | {"status": trial.status, "message": trial.message}
            for model, fold, trial in self._trials()
        ]
        return pd.DataFrame(records)

    @property
    def table(self) -> pd.DataFrame:
        """A row for each model: its means over the folds that it did not fail, and how many folds
        did not converge or failed.
        """
        scores = self.scores
        scores["not_converged"] = scores["status"] == "not converged"
        scores["failed"] = scores["status"] == "failed"
        by_model = scores.groupby("model", sort=False)
        means = by_model[[*self.metrics, "AIC", "fit_time"]].mean()
        return means.join(by_model[["not_converged", "failed"]].sum())

    @property
    def predictions(self) -> pd.DataFrame:
        """A row for each model, fold and test row. ``row`` is its label in the data."""
        tables = {(m, k): trial.scored.table for m, k, trial in self._trials() if trial.scored}
        if not tables:
            return pd.DataFrame(columns=["model", "fold", "row", "observed", "predicted"])
        stacked = pd.concat(tables, names=["model", "fold", None])
        return stacked.reset_index(["model", "fold"]).reset_index(drop=True)

    def confusion(self, model: str | None = None) -> pd.DataFrame:
        """Counts of observed classes (rows) by predicted ones, summed over the folds.

        Without ``model``, the models' matrices are stacked.
        """
        if not self.classes:
            raise ValueError(f"a {self.family} response has no confusion matrix")
        if model is None:
            return pd.concat({m: self.confusion(m) for m in self.models}, names=["model"])
        one_of("model", model, self.models)
        counts = np.zeros((len(self.classes),) * 2, dtype=int)
        for fold in self._folds:
            if scored := fold.trials[model].scored:
                cells = tuple(scored.table[name].cat.codes for name in ("observed", "predicted"))
                np.add.at(counts, cells, 1)
        labels = pd.Index(self.classes)
        return pd.DataFrame(counts, labels.rename("observed"), labels.rename("predicted"))

    def _usual_baseline(self) -> str:
        return str(self.table["failed"].idxmin())

    def differences(self, baseline: str | None = None) -> pd.DataFrame:
        """Each model's scores less the baseline's, on the folds that both completed.

        Parameters
        ----------
        baseline
            By default the first model, passing over any that failed more often than another.

        Returns
        -------
        pandas.DataFrame
            The columns are model, baseline, metric, difference, std_error and p_value. Standard
            errors allow for overlapping folds. With one test set they come from its rows or groups,
            and so ignore the luck of the training set.
        """
        baseline = one_of("baseline", baseline or self._usual_baseline(), self.models)
        folds = self._folds
        parts: list[tuple[Fold, Any]] = [(fold, slice(None)) for fold in folds]
        weights = np.ones(len(folds))
        overlap = sum(fold.n_test for fold in folds) / sum(fold.n_train for fold in folds)
        if len(folds) == 1:
            parts = [(folds[0], rows) for rows in batches(folds[0].n_test, folds[0].test_groups)]
            weights, overlap = np.array([len(rows) for _, rows in parts]), 0.0

        def by_part(model: str) -> pd.DataFrame:
            pairs = [(fold.trials[model].scored, rows) for fold, rows in parts]
            records = [scored.scores(rows) if scored else {} for scored, rows in pairs]
            return pd.DataFrame(records, columns=self.metrics, dtype=float)

        reference = by_part(baseline)
        records = [
            (model, baseline, metric, *mean_difference(values.to_numpy(), weights, overlap))
            for model in self.models
            if model != baseline
            for metric, values in (by_part(model) - reference).items()
        ]
        names = ["model", "baseline", "metric", "difference", "std_error", "p_value"]
        return pd.DataFrame(records, columns=names)

    def summary(self, baseline: str | None = None) -> "Summary":
        """A short report, which prints as text and has ``as_html()`` and ``as_latex()``."""
        from mdplm.comparison.report import summarize

        return summarize(self, baseline)

    def plot(self, metric: str | None = None, ax: "Axes | None" = None) -> "Axes":
        """Each model's score on each fold, and its mean. By default, the first of ``metrics``."""
        metric = one_of("metric", metric or self.metrics[0], [*self.metrics, "AIC", "fit_time"])
        plots = optional_import("mdplm.comparison.plot", "Plots need", "matplotlib")
        return plots.scores_by_fold(self.scores, metric, ax)
