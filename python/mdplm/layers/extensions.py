"""How the default procedure turns its direction into the next layer."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from mdplm.data.rows import Rows
from mdplm.families import Gaussian
from mdplm.layers.direction import Direction, DirectionAt
from mdplm.layers.noise import NoiseScale
from mdplm.layers.stack import Extension, Prediction, added_columns
from mdplm.layers.uncertainty import ErrorPaths
from mdplm.mixture.fitted import Layer
from mdplm.mixture.layout import Recipe
from mdplm.mixture.sampling import Schedule
from mdplm.running import Monitor

# On x_e alone, clusters that hardly differ would multiply, and only cost time.
_LATER_CONCENTRATION = 3.0


@dataclass(frozen=True)
class ProcessExtension(Extension[DirectionAt]):
    direction: Direction

    counts_line: ClassVar[bool]

    @property
    def replaced(self) -> float:
        return self.step.taken * self.direction.released

    @cached_property
    def _error_paths(self) -> ErrorPaths:
        return ErrorPaths.draw(self.direction, self.counts_line)

    def direction_at(self, below: Prediction) -> DirectionAt:
        return self.direction.at(below)


@dataclass(frozen=True)
class GroupedExtension(ProcessExtension):
    """The next layer starts afresh around a curve that all groups share. It takes neither the plain
    model's population mean nor x_e, which would differ within a group.
    """

    counts_line = False

    def rows_for(self, below: Prediction, direction: DirectionAt) -> Rows:
        curve = below.seen.response.offset + direction.taken(self.step)
        return below.given.with_offset(curve)

    def errors(self, above: Prediction) -> np.ndarray:
        """The layer's own, which hold those of the slopes and groups, plus the curve's."""
        own = above.errors_of(above.stage.layer, above.n_draws)
        return own + self.step.taken * self._error_paths.at(above.given, len(own))

    def recipe(self, first: Recipe) -> Recipe:
        return replace(first, has_intercept=True)


@dataclass(frozen=True)
class UngroupedExtension(ProcessExtension):
    """The next layer corrects the overfit model, and x_e is that model's prediction.

    x_e alone locates the clusters, which leaves them free to follow the shape of the errors. They
    have no slopes: one on x_e could recover a row's own response from the way that d leaves the row
    out. A Gaussian layer 1 has a noise scale, which those above it keep.
    """

    noise_scale: NoiseScale | None = None

    counts_line = True

    def rows_for(self, below: Prediction, direction: DirectionAt) -> Rows:
        given, offset = below.given, direction.overfit_predictor(below, self.step)
        added = offset - given.response.offset
        scales = (
            self.noise_scale.at(direction, added) if self.noise_scale else below.seen.noise_scale
        )
        return replace(given.with_offset(offset), x=np.hstack([given.x, added]), noise_scale=scales)

    def finished(
        self, training: Prediction, direction: DirectionAt, monitor: Monitor
    ) -> tuple[Self, Rows]:
        rows = self.rows_for(training, direction)
        if training.below or not isinstance(training.family, Gaussian):
            return self, rows
        errors = rows.response.y - rows.response.offset[:, 0]
        model, scales = NoiseScale.fit(direction, rows.x[:, -1], errors, monitor)
        return replace(self, noise_scale=model), replace(rows, noise_scale=scales)

    def recipe(self, first: Recipe) -> Recipe:
        added = added_columns(self.direction.trend.shape[1], False)
        first = replace(first, has_populations=False, n_components=None)
        columns = [replace(column, locates=False, regresses=False) for column in first.columns]
        limit = min(first.prior.concentration_limit, _LATER_CONCENTRATION)
        prior = replace(first.prior, concentration_limit=limit)
        return replace(
            first, columns=columns + added, prior=prior, has_intercept=True, screens=False
        )

    def errors(self, above: Prediction) -> np.ndarray:
        """The plain model and the process estimate one function from the same rows, so their errors
        do not cancel: the variances are averaged, by each one's part in the prediction.
        """
        assert above.below is not None
        part = above.stage.share * self.step.taken
        plain = above.below.errors(is_minor=part >= 0.5)
        own = self._error_paths.at(above.given, len(plain))
        return np.sqrt(1 - part) * plain + np.sqrt(part) * own

    def schedule(self, first: Schedule) -> Schedule:
        return first.shortened(chains=2, warmup=60, draws=24) if first.open_ended else first

    def fold_schedule(self, first: Schedule) -> Schedule:
        return first.shortened(chains=1, warmup=60, draws=12)

    def predicting(self, layer: Layer) -> Layer:
        """Clusters on x_e alone overlap, so each adds a term to every row: few draws suffice."""
        return layer if self.step.sharpens else layer.thinned
