"""Layers joined by extensions, and the way of rows up through them."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Generic, Self, TypeVar

import numpy as np

from mdplm.data.rows import Column, Rows
from mdplm.data.variables import Variable
from mdplm.families import Family
from mdplm.mixture.fitted import Layer
from mdplm.mixture.layout import Recipe
from mdplm.mixture.mixture import Mixture
from mdplm.mixture.sampling import Schedule
from mdplm.running import Monitor, Runner

FULL_RATE = 0.1
# Of the mean under a later layer, which needs few of layer 0's own
_FEWEST_DRAWS = 500
# The overfit direction on some rows, in whatever form an extension needs it
D = TypeVar("D")


@dataclass(frozen=True)
class Step:
    """What the search chooses about an extension.

    Only a file of format 1 has a layer that ``sharpens``: the covariates locate its clusters too.
    """

    noise_rate: float = FULL_RATE
    tree_share: float = 0.0  # of the default's direction
    sharpens: bool = False

    @property
    def taken(self) -> float:
        """The share of the direction that the default's overfit model takes."""
        return min(self.noise_rate / FULL_RATE, 1)


@dataclass(frozen=True, kw_only=True)
class Extension(ABC, Generic[D]):
    """What leads from one layer to the next: that layer's offset and covariates."""

    step: Step = Step()

    @property
    def replaced(self) -> float:
        """The share of the mean below that the next layer's offset does without."""
        return 0.0

    @abstractmethod
    def direction_at(self, below: "Prediction") -> D: ...

    @abstractmethod
    def rows_for(self, below: "Prediction", direction: D) -> Rows:
        """The rows as the next layer sees them."""

    @abstractmethod
    def recipe(self, first: Recipe) -> Recipe:
        """The next layer's, from layer 0's."""

    def errors(self, above: "Prediction") -> np.ndarray:
        """The next layer takes its offset as known, so its errors add to those below it."""
        assert above.below is not None
        errors = above.below.errors()
        return errors + np.sqrt(above.stage.share) * above.errors_of(above.stage.layer, len(errors))

    def finished(self, training: "Prediction", direction: D, _: Monitor) -> tuple[Self, Rows]:
        """This extension once it knows its step, and the next layer's training rows."""
        return self, self.rows_for(training, direction)

    def schedule(self, first: Schedule) -> Schedule:
        """The next layer's in the final fit, from layer 0's."""
        return replace(first, open_ended=False)

    def fold_schedule(self, first: Schedule) -> Schedule:
        """Likewise in a fold."""
        return first

    def predicting(self, layer: Layer) -> Layer:
        """The next layer, with the draws that its predictions use."""
        return layer


def _link_difference(family: Family, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return family.difference(first * family.unit, second * family.unit) / family.unit


def added_columns(count: int, regresses: bool) -> list[Column]:
    names = [f"x_e[{j + 1}]" for j in range(count)] if count > 1 else ["x_e"]
    return [Column(Variable(name, name, "continuous"), True, regresses) for name in names]


@dataclass(frozen=True)
class Stage:
    """A layer in its place. It takes ``share`` of the prediction from those below it.

    ``stretch`` multiplies the noise of a Gaussian response, to calibrate it. ``training`` has the
    rows that a layer above 0 was fitted to, as it saw them. Layer 0 ``is_covered`` when a
    later layer refits it, and a few of its draws then give its part of the prediction.
    """

    layer: Layer
    extension: Extension[Any] | None = None
    share: float = 1.0
    stretch: float = 1.0
    training: Rows | None = None
    is_covered: bool = False

    @property
    def n_draws(self) -> int:
        count = self.layer.draws.count
        return count * -(-_FEWEST_DRAWS // count) if self.is_covered else count

    @property
    def predicting(self) -> Layer:
        if self.extension:
            return self.extension.predicting(self.layer)
        is_thinned = self.is_covered and self.layer.layout.has_populations
        return self.layer.thinned if is_thinned else self.layer

    def mixture(self, seen: Rows) -> Mixture:
        return self.predicting.for_distributions.mixture(seen).stretched(self.stretch)


@dataclass
class Prediction:
    """What a stage and those below it predict for some rows, as ``given`` and as ``seen`` by it.

    Validation, the final fit and users' predictions all go through here.
    """

    stage: Stage
    given: Rows
    seen: Rows
    below: "Prediction | None" = None
    # The stage's own, kept since they serve every share
    _mean: np.ndarray | None = None
    _log_density: np.ndarray | None = None

    @property
    def family(self) -> Family:
        return self.stage.layer.outcome.family

    @property
    def n_draws(self) -> int:
        return self.below.n_draws if self.below else self.stage.n_draws

    def above(self, stage: Stage, seen: Rows | None = None) -> "Prediction":
        assert stage.extension is not None
        if seen is None:
            seen = stage.extension.rows_for(self, stage.extension.direction_at(self))
        return Prediction(stage, self.given, seen, self)

    def adjusted(self, **settings: Any) -> "Prediction":
        """With another share or stretch."""
        stage = replace(self.stage, **settings)
        log_density = self._log_density if stage.stretch == self.stage.stretch else None
        return replace(self, stage=stage, _log_density=log_density)

    def population_mean(self, runner: Runner | None = None) -> np.ndarray:
        """The mean for a new group."""
        if self._mean is None:
            runner, layer = runner or Runner(), self.stage.predicting

            def mean(piece: Rows) -> np.ndarray:
                runner.monitor.advance()
                return layer.mean(piece)

            jobs = (partial(mean, piece) for piece in self.seen.ungrouped().pieces(4096))
            self._mean = np.concatenate(runner.map(jobs, in_process=True))
        if self.below is None or self.stage.share == 1:
            return self._mean
        return self._mean + (1 - self.stage.share) * (self.below.population_mean() - self._mean)

    def mean(self) -> np.ndarray:
        """With groups, the last layer has the whole share."""
        if self.seen.group is None:
            return self.population_mean()
        return self.stage.predicting.mean(self.seen)

    def mixture(self) -> Mixture:
        own, share = self.stage.mixture(self.seen), self.stage.share
        return own.pooled(self.below.mixture(), share) if self.below and share < 1 else own

    def log_density(self) -> np.ndarray:
        """Of the rows' own responses, under ``mixture()``."""
        if self._log_density is None:
            self._log_density = np.concatenate(
                [
                    self.stage.mixture(part).logpdf(part.response.y, part.response.censored)
                    for part in self.seen.pieces(1024)
                ]
            )
        return self.pooled_logs(self._log_density, Prediction.log_density)

    def pooled_logs(self, own: np.ndarray, of: Callable[["Prediction"], np.ndarray]) -> np.ndarray:
        """The stage's own log densities, mixed with those ``of`` the prediction below."""
        if self.below is None or (share := self.stage.share) == 1:
            return own
        return np.logaddexp(np.log(share) + own, np.log1p(-share) + of(self.below))

    def mean_draws(self) -> np.ndarray:
        """Draws by rows by means. Their average is ``mean()``."""
        if self.below is None:
            return self.stage.layer.mean_draws(self.seen)
        family, errors = self.family, self.errors()
        eta = target = family.full_link(self.mean())
        for _ in range(100):  # under a curved link, errors that average zero would move the mean
            draws = family.inverse_full_link(eta + errors)
            miss = _link_difference(family, target, family.full_link(draws.mean(axis=0)))
            if not np.abs(miss).max(initial=0) > 1e-11 * (1 + np.abs(target).max(initial=0)):
                break
            eta = eta + miss
        return draws

    def errors(self, is_minor: bool = False) -> np.ndarray:
        """Draws of the error of the mean, on the link scale.

        Where they are a minor part of a larger error, layer 0 repeats a few of its draws.
        """
        layer = self.stage.layer
        if self.stage.extension is None:
            return self.errors_of(layer.for_distributions if is_minor else layer, self.n_draws)
        return self.stage.extension.errors(self)

    def errors_of(self, layer: Layer, n_draws: int) -> np.ndarray:
        """Those of this stage's layer alone, given its offset."""
        family, draws = self.family, layer.mean_draws(self.seen)
        draws = draws[np.arange(n_draws) * len(draws) // n_draws]
        return _link_difference(family, *map(family.full_link, (draws, draws.mean(axis=0))))


@dataclass(frozen=True)
class Stack:
    stages: list[Stage]

    @property
    def layers(self) -> list[Layer]:
        return [stage.layer for stage in self.stages]

    @property
    def steps(self) -> list[Step]:
        return [stage.extension.step for stage in self.stages if stage.extension]

    @property
    def family(self) -> Family:
        return self.stages[0].layer.outcome.family

    def part_of(self, layer: int) -> float:
        """Roughly, how much of that layer's mean is left in the prediction."""
        later = [(s.share, s.extension) for s in self.stages[layer + 1 :] if s.extension]
        return float(np.prod([1 - share * extension.replaced for share, extension in later]))

    def through(self, layer: int) -> "Stack":
        return Stack(self.stages[: layer + 1])

    @property
    def _first(self) -> Stage:
        return replace(self.stages[0], is_covered=len(self.stages) > 1)

    def start(self, rows: Rows) -> Prediction:
        return Prediction(self._first, rows, rows)

    def predict(self, rows: Rows) -> Prediction:
        prediction = self.start(rows)
        for stage in self.stages[1:]:
            prediction = prediction.above(stage)
        return prediction

    def mean(self, rows: Rows) -> np.ndarray:
        return self.predict(rows).mean()

    @property
    def n_draws(self) -> int:
        return self._first.n_draws

    @property
    def rows_for_draws(self) -> int:
        """How many rows' draws to hold at once."""
        return max(2**20 // self.n_draws // self.family.n_predictors, 16)

    def mean_draws(self, rows: Rows) -> np.ndarray:
        """In the user's terms: draws by rows, and by any classes."""
        return self.family.report(self.predict(rows).mean_draws(), rows.response.trials)

    def mean_band(self, rows: Rows, tails: list[float]) -> np.ndarray:
        """Posterior quantiles of the mean, in the user's terms: tails by rows."""
        family, means, trials = self.family, self.predict(rows).mean_draws(), rows.response.trials
        centre = family.report(means.mean(axis=0), trials)
        deviations = family.difference(family.report(means, trials), centre)
        return centre + np.quantile(deviations, tails, axis=0)
