"""The default procedure: log scores on the validation rows make every choice."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import special

from mdplm.data.rows import Rows
from mdplm.families import Gaussian, Terms
from mdplm.gp.patches import PATCH_ROWS
from mdplm.layers.calibration import calibration_splits, least_stretch
from mdplm.layers.copies import originals, without_leaks
from mdplm.layers.direction import Direction, Effort
from mdplm.layers.extensions import GroupedExtension, ProcessExtension, UngroupedExtension
from mdplm.layers.folds import Split, stratified_splits
from mdplm.layers.growth import GrowingStack, Overfit
from mdplm.layers.inputs import Inputs
from mdplm.layers.procedure import Folds, Procedure
from mdplm.layers.stack import Step
from mdplm.mixture.fitted import Layer
from mdplm.running import Runner

_SHARES = (1.0, 0.97, 0.9, 0.75, 0.5, 0.25)
_TREE_SHARES = (0.0, 0.2, 0.4, 0.6, 0.8, 1.0)
_IN_A_FOLD, _IN_THE_END = Effort(375, 750, 0.2), Effort(750, PATCH_ROWS, 0.08)
# A layer must lower the score by one standard error, by this much for each row, and by this much
# in all, which is about what a useless parameter can gain by chance.
_LEAST_FOR_A_ROW, _LEAST_IN_ALL = 0.002, 2.0
# Above layer 1, a smaller gain only repairs the folds' quick fits.
_LEAST_HIGHER_UP = 0.015
# The whole distribution's part in the score. It is small because sharp modes can move a log density
# by far more than any error of the mean.
_DISTRIBUTION_WEIGHT = 0.2


def _is_grouped(folds: Folds) -> bool:
    return folds[0].training.given.group is not None


def _mean_losses(folds: Folds, predictors: Sequence[np.ndarray]) -> np.ndarray:
    """The validation rows' negative log likelihoods under one regression with these predictors."""
    responses, family = [f.validation.given.response for f in folds], folds[0].training.family
    if isinstance(family, Gaussian):
        errors = np.concatenate([r.y for r in responses]) - np.concatenate(predictors)[:, 0]
        variance = np.mean(errors**2) + 1e-300
        return (errors**2 / variance + np.log(2 * np.pi * variance)) / 2
    losses = []
    for fold, response, eta in zip(folds, responses, predictors, strict=True):
        precision = np.repeat(fold.first_layer.typical_precision[None], len(eta), axis=0)
        losses.append(-family.log_likelihood(response, Terms(eta, precision, response.trials)))
    return np.concatenate(losses)


def _scores(folds: Folds) -> np.ndarray:
    """Two for each validation row: the mean's loss, and that blended with the distribution's."""
    parts = [fold.validation for fold in folds]
    of_mean = _mean_losses(folds, [part.family.link(part.population_mean()) for part in parts])
    of_distribution = -np.concatenate([part.log_density() for part in parts])
    return np.array([of_mean, of_mean + _DISTRIBUTION_WEIGHT * (of_distribution - of_mean)])


def _is_clear(gains: np.ndarray, folds: Folds) -> bool:
    for_a_row = _LEAST_HIGHER_UP if folds[0].training.below else _LEAST_FOR_A_ROW
    least = max(for_a_row * len(gains), _LEAST_IN_ALL)
    groups = [g for fold in folds if (g := fold.validation.given.group) is not None]
    if groups:
        gains = np.bincount(np.unique(np.concatenate(groups), return_inverse=True)[1], gains)
    return bool(gains.sum() > max(gains.std() * np.sqrt(len(gains)), least))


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

    @property
    def may_cover(self) -> bool:
        return self.max_layers > 0 and self.layers != 0

    def overfit(self, stack: GrowingStack, runner: Runner, step: Step | None = None) -> Overfit:
        training, last = stack.training, stack.training.stage.extension
        if isinstance(last, ProcessExtension):
            inputs, kernel = last.direction.inputs, last.direction.process.kernel
        else:
            inputs, kernel = Inputs.fit(stack.first_layer.layout, training.given), None
        effort = _IN_THE_END if step else _IN_A_FOLD
        if step and not step.tree_share:
            effort = replace(effort, tree_rate=0.0)
        direction, left_out = Direction.fit(inputs, training, kernel, effort, runner)
        extension = GroupedExtension if _is_grouped([stack]) else UngroupedExtension
        return stack.overfit(extension(direction), left_out)

    def steps(self, folds: Folds, overfits: list[Overfit]) -> tuple[list[Step], list[float]]:
        """Steps are judged by their overfit models alone."""
        pairs = [(o.directions[1], f.validation) for f, o in zip(folds, overfits, strict=True)]

        def losses(step: Step) -> np.ndarray:
            return _mean_losses(folds, [at.overfit_predictor(below, step) for at, below in pairs])

        totals = np.array([[losses(Step(r, c)).sum() for r in self.rates] for c in _TREE_SHARES])
        # Few rows cannot tell the steps apart, and the posterior mean then beats the mode.
        odds = special.softmax(-np.nan_to_num(totals, nan=1e300))
        row = np.abs(np.subtract(_TREE_SHARES, odds.sum(axis=1) @ _TREE_SHARES)).argmin()
        column = np.abs(np.subtract(self.rates, odds.sum(axis=0) @ self.rates)).argmin()
        best, below = Step(self.rates[column], _TREE_SHARES[row]), folds[0].training
        plain = losses(Step(0))
        # These losses do not show what a first noise scale gains.
        adds_scale = isinstance(below.family, Gaussian) and not (below.below or _is_grouped(folds))
        is_worth_fitting = (
            self.layers is not None or adds_scale or _is_clear(plain - losses(best), folds)
        )
        return [best] * is_worth_fitting, (totals[row] / len(plain)).tolist()

    def shares(self, folds: Folds) -> Sequence[float]:
        """Folds hold whole groups, so they cannot tell what share would suit a known one."""
        return (1.0,) if _is_grouped(folds) else _SHARES

    def stretch(self, folds: Folds, coverages: list[np.ndarray]) -> float:
        is_left_out = isinstance(folds[0].training.stage.extension, UngroupedExtension)
        return least_stretch(coverages, is_left_out)

    def cost(self, folds: Folds) -> float:
        return float(_scores(folds)[1].mean())

    def is_better(self, candidate: Folds, current: Folds) -> bool:
        return any(_is_clear(gains, current) for gains in _scores(current) - _scores(candidate))


class PlainProcedure(DefaultProcedure):
    """A plain model's: no further layer, and folds only if its noise needs calibrating."""

    def splits(self, layer: Layer, rows: Rows, rng: np.random.Generator) -> list[Split]:
        splits = calibration_splits(layer, rows, rng)
        return splits and without_leaks(rows, splits)
