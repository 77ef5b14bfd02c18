"""How large the overfit model's error is likely to be in each row, relative to a typical row.

Its logarithm is linear in three signs: the prediction, the row's isolation, and the size of the
errors in rows like it, as trees find them. On a training row, all three leave that row out. The
variance that a row's gaps leave open is added.
"""

from dataclasses import dataclass, replace

import numpy as np

from mdplm.gp.process import GaussianProcess
from mdplm.layers.direction import DirectionAt
from mdplm.running import Monitor
from mdplm.trees import Trees, fit_trees

_TREE_RATE = 0.1
_TAIL_DEGREES, _PENALTY = 5.0, 10.0
_MOST_LOG = 5.0


def _slopes(signs: np.ndarray, squares: np.ndarray, doubt: np.ndarray) -> np.ndarray:
    """By penalized likelihood, under Student's t."""
    from scipy.optimize import minimize

    def objective(b: np.ndarray) -> tuple[float, np.ndarray]:
        own = b[0] + signs @ b[1:]
        logs = own + np.log1p(doubt * np.exp(-2 * own)) / 2
        ratios = squares * np.exp(-2 * logs) / _TAIL_DEGREES
        misfit = np.sum(logs + (_TAIL_DEGREES + 1) / 2 * np.log1p(ratios))
        scores = (1 - (_TAIL_DEGREES + 1) * ratios / (1 + ratios)) * np.exp(2 * (own - logs))
        gradient = np.r_[scores.sum(), scores @ signs + _PENALTY * b[1:]]
        return (misfit + _PENALTY * b[1:] @ b[1:] / 2) / len(signs), gradient / len(signs)

    # A negative slope on the errors around a row could only be reading its own error's absence.
    bounds = [(-20, 20), (-3, 3), (0, 3), (0, 3)]
    return minimize(objective, np.zeros(4), jac=True, method="L-BFGS-B", bounds=bounds).x[1:]


@dataclass(frozen=True)
class NoiseScale:
    """The slopes hold within the signs' training range, ``low`` to ``high``.

    Further from the data than any training row, the scale grows as the direction's own doubt does.
    """

    low: np.ndarray
    high: np.ndarray
    centre: np.ndarray
    slopes: np.ndarray
    unit: float  # the standard deviation of an error at a scale of one
    trees: Trees | None = None
    process: GaussianProcess | None = None  # in their place, in a file of format 1

    @classmethod
    def fit(
        cls, at: DirectionAt, prediction: np.ndarray, errors: np.ndarray, monitor: Monitor
    ) -> tuple["NoiseScale", np.ndarray]:
        """The model, and its values on the training rows."""
        sizes = np.abs(errors)
        typical = np.median(sizes) or sizes.mean() or 1.0
        # The constant keeps an error that is tiny by chance from counting for much.
        squares = (np.minimum(sizes, 1e6 * typical) / typical) ** 2
        logs = np.log(squares + 0.1)[:, None] / 2
        inputs = np.column_stack([at.points.coded, prediction, at.isolation]), at.points.n_levels
        trees, around = fit_trees(*inputs, logs, np.ones(len(logs)), _TREE_RATE, monitor)
        signs = np.column_stack([prediction, at.isolation, around])
        low, high = signs.min(axis=0), signs.max(axis=0)
        width = np.where(high > low, high - low, 1)
        spread = width * np.maximum(((signs - low) / width).std(axis=0), 1e-3)
        centre = signs.mean(axis=0)
        slopes = _slopes((signs - centre) / spread, squares + 1e-6, at.doubt / typical**2) / spread
        model = cls(low, high, centre, slopes, float(typical), trees)
        for _ in range(5):
            relative = np.mean((errors / model.unit / model._from_signs(signs, at.doubt)) ** 2)
            model = replace(model, unit=float(model.unit * (np.sqrt(relative) or 1)))
        return model, model._from_signs(signs, at.doubt)

    def at(self, at: DirectionAt, prediction: np.ndarray) -> np.ndarray:
        if self.process:
            around = self.process.at(at.points.values).mean
        else:
            assert self.trees is not None
            around = self.trees.at(np.column_stack([at.points.coded, prediction, at.isolation]))
        return self._from_signs(np.column_stack([prediction, at.isolation, around]), at.doubt)

    def _from_signs(self, signs: np.ndarray, doubt: np.ndarray) -> np.ndarray:
        logs = np.sum((np.clip(signs, self.low, self.high) - self.centre) * self.slopes, axis=1)
        logs += np.maximum(signs[:, 1] - self.high[1], 0)
        return np.hypot(np.exp(np.clip(logs, -_MOST_LOG, _MOST_LOG)), np.sqrt(doubt) / self.unit)
