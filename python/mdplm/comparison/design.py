"""Complete numeric matrices, for the models that cannot take a table."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import linalg

from mdplm.data.covariates import build_covariates, regressors
from mdplm.data.formula import Formula
from mdplm.data.variables import Kind


class Encoding:
    """A formula's regressors, learned from training rows, with no intercept.

    A missing value or an unknown level gets the training mean, so that every model is scored on
    the same rows.
    """

    def __init__(self, formula: Formula, table: pd.DataFrame, kinds: Mapping[str, Kind]) -> None:
        self._covariates = build_covariates(formula, table, kinds, None)
        self._means = pd.DataFrame(self._with_gaps(table)).mean().fillna(0).to_numpy()

    def _with_gaps(self, table: pd.DataFrame) -> np.ndarray:
        values = self._covariates.read(table)
        blocks = [
            regressors(column.variable, column.has_reference, values[:, j])
            for j, column in enumerate(self._covariates.columns)
            if column.regresses
        ]
        return np.hstack([np.zeros((len(table), 0)), *blocks])

    def matrix(self, table: pd.DataFrame) -> np.ndarray:
        matrix = self._with_gaps(table)
        return np.where(np.isnan(matrix), self._means, matrix)


class Design:
    """An encoding with its intercept, rescaled and without redundant columns.

    Neither step changes a linear model's predictions, and both spare its optimizer. Centring does
    change uncorrelated random effects, so those turn it off.
    """

    def __init__(
        self, formula: Formula, table: pd.DataFrame, kinds: Mapping[str, Kind], centre: bool = True
    ) -> None:
        self._encoding = Encoding(formula, table, kinds)
        self._has_intercept = formula.has_intercept
        matrix = self._encoding.matrix(table)
        self._centres = matrix.mean(axis=0) * (centre and formula.has_intercept)
        spreads = np.abs(matrix - self._centres).max(axis=0)
        # What centring leaves of a constant column is rounding error.
        self._scales = np.where(spreads > 1e-14 * np.abs(self._centres), spreads, np.inf)
        triangle, order = linalg.qr(self._scaled(matrix), mode="r", pivoting=True)
        pivots = np.abs(np.diag(triangle))
        self._kept = np.sort(order[: np.count_nonzero(pivots > 1e-9 * pivots.max(initial=0))])

    def _scaled(self, matrix: np.ndarray) -> np.ndarray:
        intercept = np.ones((len(matrix), int(self._has_intercept)))
        return np.hstack([intercept, (matrix - self._centres) / self._scales])

    def matrix(self, table: pd.DataFrame) -> np.ndarray:
        return self._scaled(self._encoding.matrix(table))[:, self._kept]
