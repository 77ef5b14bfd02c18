"""Judges the folds' models on their validation rows."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mdplm.data.rows import Rows
from mdplm.families import Gaussian, Terms
from mdplm.layers.calibration import coverage
from mdplm.layers.climb import Climb
from mdplm.layers.extensions import overfit_predictor
from mdplm.layers.folds import Split
from mdplm.layers.ridge import Pull
from mdplm.layers.scores import combined_mse, errors_of
from mdplm.mixture.outcome import stray_responses

# A layer must lower a validation loss by one standard error, by this share, and by this many
# rows' worth, which is about what a useless parameter can gain by chance. A noise scale has more.
_LEAST_SHARE, _LEAST_ROWS, _LEAST_FOR_SCALE = 0.005, 4.0, 10.0
# The weight of a Gaussian layer's log score beside the logarithm of its squared error. It is low
# because sharp modes can move the score by far more than any error of the mean.
_LOG_SCORE_WEIGHT = 0.2


@dataclass
class Fold:
    """``coverage`` is that of the last layer alone, and only for a Gaussian response."""

    climb: Climb
    log_losses: np.ndarray
    coverage: np.ndarray | None

    @classmethod
    def score(cls, fit: Callable[[], Climb]) -> "Fold":
        climb = fit()
        layer, rows = climb.layer, climb.parts[1].seen.ungrouped()
        scores = [layer.mixture(piece).logpdf(piece.response.y) for piece in rows.pieces(1024)]
        covered = coverage(layer, rows) if layer.outcome.is_gaussian else None
        return cls(climb, -np.concatenate(scores), covered)

    def pooled(self, earlier: "Fold", share: float) -> "Fold":
        if share == 1:
            return self
        scores = np.logaddexp(
            np.log(share) - self.log_losses, np.log1p(-share) - earlier.log_losses
        )
        return Fold(self.climb.pooled(earlier.climb, share), -scores, self.coverage)

    @property
    def squared_errors(self) -> np.ndarray:
        validation = self.climb.parts[1]
        errors = self.climb.family.residuals(validation.given.response, validation.mean)
        return np.sum(errors.reshape(len(errors), -1) ** 2, axis=1)

    def overfit_losses(self, pull: Pull, rate: float) -> np.ndarray:
        """The overfit model's squared errors, or for another family its negative log scores."""
        family, validation = self.climb.family, self.climb.parts[1]
        eta, rows = overfit_predictor(family, validation, pull, rate), validation.given
        if isinstance(family, Gaussian):
            return (rows.response.y - eta[:, 0]) ** 2
        precision = np.full(len(eta), self.climb.layer.typical_precision)
        return -family.logpdf(rows.response.y, Terms(eta, precision, rows.response.trials))

    def errors(self) -> dict[str, float]:
        family = self.climb.family
        training, validation = (errors_of(family, p.given, p.mean) for p in self.climb.parts)
        errors = {f"train_{name}": value for name, value in training.items()}
        errors |= {f"valid_{name}": value for name, value in validation.items()}
        errors["cMSE"] = combined_mse(training["MSE"], validation["MSE"])
        return errors | {"valid_log_loss": float(self.log_losses.mean())}


def average_errors(folds: list[Fold]) -> dict[str, float]:
    errors = [fold.errors() for fold in folds]
    return {name: float(np.mean([each[name] for each in errors])) for name in errors[0]}


class Judge:
    """Compares the losses of all the folds' validation rows, laid end to end."""

    def __init__(self, rows: Rows, splits: list[Split], is_gaussian: bool) -> None:
        validated = np.concatenate([validation for _, validation in splits])
        # A gross outlier's error would drown every comparison.
        self.is_judged = ~stray_responses(rows.response.y, rows.x)[validated]
        units = (np.arange(len(rows)) if rows.group is None else rows.group)[validated]
        self.units = np.unique(units[self.is_judged], return_inverse=True)[1]
        self.is_gaussian = is_gaussian

    def mean(self, losses: np.ndarray) -> float:
        return float(losses[self.is_judged].mean())

    def gains(
        self, new: np.ndarray, old: np.ndarray, are_squares: bool, least: float = _LEAST_ROWS
    ) -> bool:
        """Gains are shares of the squared error, or their like: twice the change in log score."""
        unit = self.mean(old) if are_squares else 0.5
        if not unit > 0:
            return False
        gains = np.bincount(self.units, (old - new)[self.is_judged] / unit)
        noise = gains.std() * np.sqrt(len(gains))
        return bool(gains.sum() > max(noise, _LEAST_SHARE * len(self.units), least))

    def cost(self, folds: list[Fold]) -> float:
        """What a layer's noise rate and share are chosen to lower."""
        squared_error, log_loss = map(self.mean, _losses(folds))
        weight = _LOG_SCORE_WEIGHT if self.is_gaussian else 1
        return float(np.log(max(squared_error, 1e-300)) + weight * log_loss)

    def is_better(self, candidate: list[Fold], current: list[Fold], adds_scale: bool) -> bool:
        """A layer that ``adds_scale`` to the noise can earn its place by log score, if its squared
        error is no worse beyond noise.
        """
        (new, new_logs), (old, old_logs) = _losses(candidate), _losses(current)
        if not self.is_gaussian:
            return self.gains(new_logs, old_logs, are_squares=False)
        is_sharper = self.gains(new_logs, old_logs, are_squares=False, least=_LEAST_FOR_SCALE)
        if adds_scale and is_sharper and not self.gains(old, new, are_squares=True):
            return True
        lowers_cmse = average_errors(candidate)["cMSE"] < average_errors(current)["cMSE"]
        return self.gains(new, old, are_squares=True) and (lowers_cmse or not self.is_judged.all())


def _losses(folds: list[Fold]) -> tuple[np.ndarray, np.ndarray]:
    return (
        np.concatenate([fold.squared_errors for fold in folds]),
        np.concatenate([fold.log_losses for fold in folds]),
    )
