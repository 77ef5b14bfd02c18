"""The default procedure: a Gaussian process gives the direction, and validation error decides."""

from collections.abc import Sequence

import numpy as np

from mdplm.data.rows import Rows
from mdplm.families import Gaussian, Terms
from mdplm.layers.calibration import calibration_splits, least_stretch
from mdplm.layers.copies import originals, without_leaks
from mdplm.layers.direction import Direction, DirectionAt
from mdplm.layers.extensions import GroupedExtension, ProcessExtension, UngroupedExtension
from mdplm.layers.folds import Split, stratified_splits
from mdplm.layers.growth import GrowingStack, Overfit
from mdplm.layers.inputs import Inputs
from mdplm.layers.procedure import Folds, Procedure
from mdplm.layers.scores import average_errors
from mdplm.layers.stack import Prediction, Step
from mdplm.mixture.fitted import Layer
from mdplm.running import Monitor

_SHARES = (1.0, 0.97, 0.9, 0.75, 0.5, 0.25)
_FOLD_BLOCK_ROWS, _FINAL_BLOCK_ROWS = 375, 750
# A layer must lower a validation loss by one standard error, by this share, and by this many
# rows' worth, which is about what a useless parameter can gain by chance. A noise scale has more.
_LEAST_SHARE, _LEAST_ROWS, _LEAST_FOR_SCALE = 0.005, 4.0, 10.0
# The weight of a Gaussian layer's log score beside the logarithm of its squared error. It is low
# because sharp modes can move the score by far more than any error of the mean.
_LOG_SCORE_WEIGHT = 0.2


def _is_gaussian(folds: Folds) -> bool:
    return isinstance(folds[0].training.family, Gaussian)


def _is_grouped(folds: Folds) -> bool:
    return folds[0].training.given.group is not None


def _adds_scale(current: Folds) -> bool:
    """Whether the next layer is the first with a noise scale."""
    return _is_gaussian(current) and not _is_grouped(current) and not current[0].training.below


def _losses(folds: Folds) -> tuple[np.ndarray, np.ndarray]:
    """The squared errors and negative log scores of all the validation rows, end to end."""
    parts = [fold.validation for fold in folds]
    errors = np.concatenate(
        [part.family.residuals(part.given.response, part.population_mean()) for part in parts]
    )
    log_densities = np.concatenate([part.log_density() for part in parts])
    return np.sum(errors.reshape(len(errors), -1) ** 2, axis=1), -log_densities


def _gains(
    folds: Folds, new: np.ndarray, old: np.ndarray, are_squares: bool, least: float = _LEAST_ROWS
) -> bool:
    """Gains are shares of the squared error, or their like: twice the change in log score."""
    unit = old.mean() if are_squares else 0.5
    if not unit > 0:
        return False
    gains = (old - new) / unit
    groups = [g for fold in folds if (g := fold.validation.given.group) is not None]
    if groups:
        gains = np.bincount(np.unique(np.concatenate(groups), return_inverse=True)[1], gains)
    noise = gains.std() * np.sqrt(len(gains))
    return bool(gains.sum() > max(noise, _LEAST_SHARE * len(old), least))


def _overfit_losses(below: Prediction, direction: DirectionAt, rate: float) -> np.ndarray:
    """The overfit model's squared errors, or for another family its negative log scores."""
    eta, response = direction.overfit_predictor(below, Step(rate)), below.given.response
    if isinstance(below.family, Gaussian):
        return (response.y - eta[:, 0]) ** 2
    precision = np.repeat(below.stage.layer.typical_precision[None], len(eta), axis=0)
    return -below.family.log_likelihood(response, Terms(eta, precision, response.trials))


class DefaultProcedure(Procedure):
    name = "default"
    usual_max_layers = 4

    def splits(self, layer: Layer, rows: Rows, rng: np.random.Generator) -> list[Split]:
        cv = self.cv
        return without_leaks(
            rows, cv if isinstance(cv, list) else stratified_splits(layer, rows, rng, cv)
        )

    @staticmethod
    def carried_up(rows: Rows) -> np.ndarray:
        return originals(rows) == np.arange(len(rows))

    def overfit(self, stack: GrowingStack, monitor: Monitor) -> Overfit:
        training, last = stack.training, stack.training.stage.extension
        if isinstance(last, ProcessExtension):
            inputs, kernel = last.direction.inputs, last.direction.process.kernel
        else:
            inputs, kernel = Inputs.fit(stack.first_layer.layout, training.given), None
        size = _FOLD_BLOCK_ROWS if len(stack.parts) > 1 else _FINAL_BLOCK_ROWS
        direction, left_out = Direction.fit(inputs, training, kernel, size, monitor)
        extension = GroupedExtension if _is_grouped([stack]) else UngroupedExtension
        return stack.overfit(extension(direction), left_out)

    def steps(self, folds: Folds, overfits: list[Overfit]) -> tuple[list[Step], list[float]]:
        """Rates are judged by their overfit models alone."""
        pairs = [(f.validation, o.directions[1]) for f, o in zip(folds, overfits, strict=True)]
        plain, *losses = (
            np.concatenate([_overfit_losses(*pair, rate) for pair in pairs])
            for rate in [0, *self.rates]
        )
        scores = [float(each.mean()) for each in losses]
        best = int(np.argmin(scores))
        # These losses do not show what a first noise scale gains.
        is_worth_fitting = (
            self.layers is not None
            or _adds_scale(folds)
            or _gains(folds, losses[best], plain, _is_gaussian(folds))
        )
        return [Step(self.rates[best])] * is_worth_fitting, scores

    def shares(self, folds: Folds) -> Sequence[float]:
        """Folds hold whole groups, so they cannot tell what share would suit a known one."""
        return (1.0,) if _is_grouped(folds) else _SHARES

    def stretch(self, folds: Folds, coverages: list[np.ndarray]) -> float:
        is_left_out = isinstance(folds[0].training.stage.extension, UngroupedExtension)
        return least_stretch(coverages, is_left_out)

    def cost(self, folds: Folds) -> float:
        squared_error, log_loss = (losses.mean() for losses in _losses(folds))
        weight = _LOG_SCORE_WEIGHT if _is_gaussian(folds) else 1
        return float(np.log(max(squared_error, 1e-300)) + weight * log_loss)

    def is_better(self, candidate: Folds, current: Folds) -> bool:
        """The first layer with a noise scale can earn its place by log score, if its squared error
        is no worse beyond noise.
        """
        (new, new_logs), (old, old_logs) = _losses(candidate), _losses(current)
        if not _is_gaussian(current):
            return _gains(current, new_logs, old_logs, are_squares=False)
        is_sharper = _gains(current, new_logs, old_logs, are_squares=False, least=_LEAST_FOR_SCALE)
        if _adds_scale(current) and is_sharper and not _gains(current, old, new, are_squares=True):
            return True
        lowers_cmse = average_errors(candidate)["cMSE"] < average_errors(current)["cMSE"]
        return lowers_cmse and _gains(current, new, old, are_squares=True)


class PlainProcedure(DefaultProcedure):
    """A plain model's: no further layer, and folds only if its noise needs calibrating."""

    def splits(self, layer: Layer, rows: Rows, rng: np.random.Generator) -> list[Split]:
        splits = calibration_splits(layer, rows, rng)
        return splits and without_leaks(rows, splits)
