"""The results of a comparison, as tidy tables."""

import textwrap
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from mdplm.comparison.evaluation import Evaluation
from mdplm.comparison.paired import batches, mean_difference
from mdplm.comparison.plot import scores_by_fold
from mdplm.comparison.problem import Problem
from mdplm.comparison.report import summarize
from mdplm.comparison.scores import metrics_of
from mdplm.errors import one_of
from mdplm.plots import drawn
from mdplm.results.summary import Summary

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_SHOWN_CLASSES = 10


@dataclass
class Fold:
    n_train: int
    n_test: int
    test_groups: np.ndarray | None
    evaluations: dict[str, Evaluation]


class Comparison:
    """Held-out scores of several models on the same folds.

    Attributes
    ----------
    models : list of str
        The labels.
    metrics : list of str
        For numbers MSE, MAE, MARE, log_score and coverage; for classes error_rate, Brier and
        log_score. The log score is the mean log predictive density or mass, so higher is better.
        It is the only metric of a censored response.
    classes : list
        The response's labels, if it is a class.
    """

    def __init__(self, problem: Problem, folds: list[Fold], level: float) -> None:
        self.formula, self.family, self.level = problem.formula, problem.family.name, level
        self.nobs, self._n_dropped = len(problem.data), int(np.sum(~problem.used))
        self.classes = list(problem.classes)
        self.models = list(folds[0].evaluations)
        self.metrics = metrics_of(problem)
        self._folds = folds

    def __repr__(self) -> str:
        return f"<comparison of {', '.join(self.models)} on {len(self._folds)} folds>"

    def _evaluations(self) -> list[tuple[str, int, Evaluation]]:
        return [
            (m, k, fold.evaluations[m]) for m in self.models for k, fold in enumerate(self._folds)
        ]

    @property
    def scores(self) -> pd.DataFrame:
        """A row for each model and fold: the metrics, AIC, fit_time, status and message.

        AIC is on the fold's training rows. The status is "ok", "not converged" or "failed".
        """
        records = [
            {"model": model, "fold": fold}
            | (
                evaluation.scored.scores()
                if evaluation.scored
                else dict.fromkeys(self.metrics, np.nan)
            )
            | {"AIC": evaluation.aic, "fit_time": evaluation.fit_time}
            | {"status": evaluation.status, "message": evaluation.message}
            for model, fold, evaluation in self._evaluations()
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
        tables = {
            (m, k): evaluation.scored.table
            for m, k, evaluation in self._evaluations()
            if evaluation.scored
        }
        if not tables:
            return pd.DataFrame(columns=["model", "fold", "row", "observed", "predicted"])
        stacked = pd.concat(tables, names=["model", "fold", None])
        return stacked.reset_index(["model", "fold"]).reset_index(drop=True)

    def confusion(self, model: str | None = None) -> pd.DataFrame:
        """Counts of observed classes (rows) by predicted ones, summed over the folds.

        Without ``model``, the models' matrices are stacked. Censored rows are left out.
        """
        if not self.classes:
            raise ValueError(f"a {self.family} response has no confusion matrix")
        if model is None:
            return pd.concat({m: self.confusion(m) for m in self.models}, names=["model"])
        one_of("model", model, self.models)
        counts = np.zeros((len(self.classes),) * 2, dtype=int)
        for fold in self._folds:
            if scored := fold.evaluations[model].scored:
                exact = scored.table
                if "censored" in exact:
                    exact = exact[exact["censored"] == "none"]
                cells = tuple(exact[name].cat.codes for name in ("observed", "predicted"))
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
        parts: list[tuple[Fold, np.ndarray | slice]] = [(fold, slice(None)) for fold in folds]
        weights = np.ones(len(folds))
        overlap = sum(fold.n_test for fold in folds) / sum(fold.n_train for fold in folds)
        if len(folds) == 1:
            pieces = batches(folds[0].n_test, folds[0].test_groups)
            parts = [(folds[0], rows) for rows in pieces]
            weights, overlap = np.array([len(rows) for rows in pieces]), 0.0

        def by_part(model: str) -> pd.DataFrame:
            pairs = [(fold.evaluations[model].scored, rows) for fold, rows in parts]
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

    def summary(self, baseline: str | None = None) -> Summary:
        """A short report, which prints as text and has ``as_html()`` and ``as_latex()``."""
        folds = self._folds
        facts = {
            "Formula": textwrap.shorten(self.formula, 70),
            "Family": self.family,
            "Rows used": str(self.nobs),
        }
        if self._n_dropped:
            facts["Rows left out"] = f"{self._n_dropped} (missing response)"
        size = f"{np.mean([fold.n_test for fold in folds]):.0f} rows"
        sets = f"{len(folds)} folds" if folds[1:] else "a test set"
        facts["Scored on"] = f"{sets} of {size}"
        confusion = self.confusion() if 0 < len(self.classes) <= _MOST_SHOWN_CLASSES else None
        differences = self.differences(baseline)
        return summarize(facts, self.table, self.scores, differences, confusion, self.level)

    def plot(self, metric: str | None = None, ax: "Axes | None" = None) -> "Axes":
        """Each model's score on each fold, and its mean. By default, the first of ``metrics``."""
        metric = one_of("metric", metric or self.metrics[0], [*self.metrics, "AIC", "fit_time"])
        return drawn(scores_by_fold(self.scores, metric), ax)
