"""How large the overfit model's error is likely to be in each row, relative to a typical row.

Its logarithm is linear in three signs: the prediction, the row's isolation, and the size of the
errors around the row. On a training row, all three leave that row out.
"""

from dataclasses import dataclass

import numpy as np

from mdplm.gp.smoother import Smoother, best_profile
from mdplm.layers.ridge import Pull
from mdplm.running import Monitor

_PROFILE_ROWS, _PATCH_ROWS = 250, 600
_TAIL_DEGREES, _PENALTY = 5.0, 10.0
_MOST_LOG = 5.0


def _slopes(signs: np.ndarray, squares: np.ndarray) -> np.ndarray:
    """By penalized likelihood, under Student's t."""
    from scipy.optimize import minimize

    def objective(b: np.ndarray) -> tuple[float, np.ndarray]:
        logs = b[0] + signs @ b[1:]
        ratios = squares * np.exp(-2 * logs) / _TAIL_DEGREES
        misfit = np.sum(logs + (_TAIL_DEGREES + 1) / 2 * np.log1p(ratios))
        scores = 1 - (_TAIL_DEGREES + 1) * ratios / (1 + ratios)
        gradient = np.r_[scores.sum(), scores @ signs + _PENALTY * b[1:]]
        return (misfit + _PENALTY * b[1:] @ b[1:] / 2) / len(signs), gradient / len(signs)

    # A negative slope on the errors around a row could only be reading its own error's absence.
    bounds = [(-20, 20), (-3, 3), (0, 3), (0, 3)]
    return minimize(objective, np.zeros(4), jac=True, method="L-BFGS-B", bounds=bounds).x[1:]


@dataclass
class NoiseScale:
    """The slopes hold within the signs' training range, ``low`` to ``high``.

    Further from the data than any training row, the scale grows as the smoother's own doubt does.
    """

    smoother: Smoother
    low: np.ndarray
    high: np.ndarray
    centre: np.ndarray
    slopes: np.ndarray

    @classmethod
    def fit(
        cls, pull: Pull, prediction: np.ndarray, errors: np.ndarray, monitor: Monitor
    ) -> tuple["NoiseScale", np.ndarray]:
        """The model, and its values on the training rows."""
        sizes = np.abs(errors)
        typical = np.median(sizes) or sizes.mean() or 1.0
        # The constant keeps an error that is tiny by chance from counting for much.
        squares = (np.minimum(sizes, 1e6 * typical) / typical) ** 2
        logs = np.log(squares + 0.1)[:, None] / 2
        data = pull.points, logs - logs.mean(), np.ones(len(logs))
        profile = best_profile(*data, _PROFILE_ROWS, monitor)
        smoother, around = Smoother.fit(*data, profile, monitor, _PATCH_ROWS)
        signs = np.column_stack([prediction, pull.isolation, around.values])
        low, high = signs.min(axis=0), signs.max(axis=0)
        width = np.where(high > low, high - low, 1)
        spread = width * np.maximum(((signs - low) / width).std(axis=0), 1e-3)
        centre = signs.mean(axis=0)
        slopes = _slopes((signs - centre) / spread, squares + 1e-6) / spread
        model = cls(smoother, low, high, centre, slopes)
        return model, model._from_signs(signs)

    def at(self, pull: Pull, prediction: np.ndarray) -> np.ndarray:
        around = self.smoother.at(pull.points).values
        return self._from_signs(np.column_stack([prediction, pull.isolation, around]))

    def _from_signs(self, signs: np.ndarray) -> np.ndarray:
        logs = np.sum((np.clip(signs, self.low, self.high) - self.centre) * self.slopes, axis=1)
        logs += np.maximum(signs[:, 1] - self.high[1], 0)
        return np.exp(np.clip(logs, -_MOST_LOG, _MOST_LOG))
