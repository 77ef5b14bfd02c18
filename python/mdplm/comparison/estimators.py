"""scikit-learn estimators as methods."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.base import BaseEstimator, clone, is_classifier

from mdplm.comparison.design import Encoding
from mdplm.comparison.method import Fitted, Method, Prediction
from mdplm.comparison.problem import Problem, Sample, Specification
from mdplm.data.tables import column_of
from mdplm.errors import interval_tails

Features: TypeAlias = np.ndarray | pd.DataFrame


@dataclass
class FittedEstimator(Fitted):
    estimator: BaseEstimator
    problem: Problem
    features: Callable[[Sample], Features]

    def _class_shares(self, x: Features) -> np.ndarray:
        estimator, count = self.estimator, len(self.problem.classes)
        if hasattr(estimator, "predict_proba"):
            shares = np.zeros((len(x), count))
            shares[:, estimator.classes_] = estimator.predict_proba(x)
        else:
            shares = np.eye(count)[estimator.predict(x)]
        return shares[:, 1] if self.problem.family.name == "binomial" else shares

    def predictions(self, test: Sample, level: float) -> list[Prediction]:
        estimator, x = self.estimator, self.features(test)
        if is_classifier(estimator):
            return [Prediction(self._class_shares(x))]
        if "return_std" not in inspect.signature(estimator.predict).parameters:
            return [Prediction(np.ravel(estimator.predict(x)))]
        mean, sd = estimator.predict(x, return_std=True)
        law, family = stats.norm(mean, sd), self.problem.family
        lower, upper = map(law.ppf, interval_tails(level))
        logpdf = law.logpdf(family.decode(test.rows.response.y))
        is_comparable = self.problem.has_scores_like("gaussian")
        return [Prediction(mean, logpdf if is_comparable else None, (lower, upper))]


class EstimatorMethod(Method):
    def __init__(
        self,
        estimator: BaseEstimator,
        problem: Problem,
        specification: Specification,
        encode: bool = True,
    ) -> None:
        self._estimator, self._problem, self._encodes = clone(estimator), problem, encode
        self._formula = replace(specification.formula, bars=[])
        if "censored" in problem.roles:
            raise ValueError("an estimator would take censored responses as exact")
        if is_classifier(estimator) and not problem.has_classes:
            raise ValueError(f"a classifier cannot predict {problem.family.subject}")
        if not is_classifier(estimator) and problem.family.has_classes:
            raise ValueError(f"{problem.family.subject} needs a classifier")

    def _features(self, train: Sample) -> Callable[[Sample], Features]:
        if not self._encodes:
            names = [column_of(train.table, name).name for name in self._formula.columns]
            return lambda sample: sample.table[names]
        encoding = Encoding(self._formula, train.table, self._problem.kinds)
        # An estimator has no offset or trials, so it gets them as covariates.
        has_offset, has_trials = train.rows.response.offset.any(), "trials" in self._problem.roles
        return lambda sample: np.column_stack(
            [
                encoding.matrix(sample.table),
                *([sample.rows.response.offset[:, 0]] if has_offset else []),
                *([sample.rows.response.trials] if has_trials else []),
            ]
        )

    def check(self, data: Sample, test: Sample | None) -> None:
        self._features(data)(test or data)

    def fit(self, train: Sample, seed: int) -> Fitted:
        estimator, features = clone(self._estimator), self._features(train)
        for name, value in estimator.get_params().items():
            if name.endswith("random_state") and value is None:
                estimator.set_params(**{name: seed})
        y = self._problem.family.decode(train.rows.response.y)
        estimator.fit(
            features(train), train.rows.response.y.astype(int) if is_classifier(estimator) else y
        )
        return FittedEstimator(estimator, self._problem, features)
