"""The dissertation's procedure."""

from dataclasses import dataclass, replace

import numpy as np

from mdplm._native import core
from mdplm.data.rows import Rows, spaced
from mdplm.layers.folds import Split, published_splits, stratified_splits
from mdplm.layers.growth import GrowingStack, Overfit
from mdplm.layers.procedure import Folds, Procedure
from mdplm.layers.scores import average_errors
from mdplm.layers.stack import Extension, Prediction, Step, added_columns
from mdplm.mixture.fitted import Layer
from mdplm.mixture.layout import Recipe
from mdplm.running import Runner

REFERENCE_RATE = 0.02
_ARCTANGENT_OFFSET = 2.0  # Lee's c1
_FEWEST_CENTRES, _MOST_CENTRES = 1024, 4096


def double_arctangent(d: np.ndarray) -> np.ndarray:
    """Lee's 3.3.2 with c2 = 1: near -1, 0 or 1 for an over-, well- or under-estimated row."""
    return (np.arctan(d - _ARCTANGENT_OFFSET) + np.arctan(d + _ARCTANGENT_OFFSET)) / np.pi


@dataclass(frozen=True)
class PublishedExtension(Extension[np.ndarray]):
    """The next layer corrects the plain model, and x_e is the double arctangent of d.

    d comes from clusters centred on single training rows (Lee's 3.5.5). Each counts as one row, and
    predicts the plain model's value plus its row's residual. The overfit model then exceeds the
    plain one by the noise rate times a smoother of the residuals, so one computation serves every
    rate. ``spread`` is the standard deviation of d on the training rows.
    """

    centres: np.ndarray
    residuals: np.ndarray
    spread: np.ndarray

    def direction_at(self, below: Prediction) -> np.ndarray:
        predictor = below.stage.layer.predictor(below.seen.ungrouped())
        return predictor.centred_smoother(core.Table(self.centres, None), self.residuals)[:, None]

    def rows_for(self, below: Prediction, direction: np.ndarray) -> Rows:
        added = double_arctangent(direction / self.spread * (self.step.noise_rate / REFERENCE_RATE))
        rows = below.given.with_offset(below.population_mean())
        return replace(rows, x=np.hstack([rows.x, added]))

    def recipe(self, first: Recipe) -> Recipe:
        return replace(
            first,
            n_components=None,
            columns=first.columns + added_columns(1, True),
            has_intercept=True,
        )


class PublishedProcedure(Procedure):
    name = "published"
    usual_max_layers = 9

    def splits(self, layer: Layer, rows: Rows, rng: np.random.Generator) -> list[Split]:
        if self.cv is None:
            return published_splits(layer, rows, rng)
        return (
            self.cv if isinstance(self.cv, list) else stratified_splits(layer, rows, rng, self.cv)
        )

    def overfit(self, stack: GrowingStack, runner: Runner, step: Step | None = None) -> Overfit:
        """A training row sees its own cluster. Only a complete row can be a centre."""
        training = stack.training
        layer, rows = training.stage.layer, training.seen
        complete = np.flatnonzero(
            rows.is_complete if rows.is_complete.any() else np.ones(len(rows))
        )
        chosen = complete[spaced(len(complete), _MOST_CENTRES)]
        chosen = np.repeat(chosen, -(-_FEWEST_CENTRES // len(complete)))
        centres = layer.layout.encode(rows.take(chosen).without_response())[0]
        residuals = training.family.residuals(rows.response, training.population_mean())
        extension = PublishedExtension(centres, residuals[chosen], np.ones(1))
        d = extension.direction_at(training)
        size = np.maximum(np.abs(d).max(axis=0), 1e-300)
        spread = size * np.maximum((d / size).std(axis=0), 1e-3)
        return stack.overfit(replace(extension, spread=spread), d)

    def steps(self, folds: Folds, overfits: list[Overfit]) -> tuple[list[Step], None]:
        return [Step(rate) for rate in self.rates], None

    def cost(self, folds: Folds) -> float:
        return average_errors(folds)["cMSE"]
