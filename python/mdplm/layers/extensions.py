"""What leads from one layer to the next: that layer's offset and covariates."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mdplm.data.rows import Column, Rows
from mdplm.data.variables import Variable
from mdplm.families import Family, Gaussian
from mdplm.layers.centred import CentredClusters
from mdplm.layers.noise import NoiseScale
from mdplm.layers.ridge import Pull, RidgeClusters
from mdplm.mixture.fitted import Layer
from mdplm.mixture.layout import Recipe
from mdplm.running import Monitor

REFERENCE_RATE = 0.02
FULL_RATE = 0.1
_ARCTANGENT_OFFSET = 2.0  # Lee's c1
# On x_e alone, clusters that hardly differ would multiply, and only cost time.
_LATER_CONCENTRATION = 3.0


@dataclass(frozen=True)
class Step:
    """What the search chooses about an extension.

    A layer that ``sharpens`` lets the covariates locate its clusters too, as layer 0 does. It can
    then restore an edge that the layers before it have blurred.
    """

    noise_rate: float = FULL_RATE
    sharpens: bool = False


@dataclass
class Reached:
    """Some rows at one layer: as given, as that layer sees them, and the population mean so far."""

    given: Rows
    seen: Rows
    mean: np.ndarray


def double_arctangent(d: np.ndarray) -> np.ndarray:
    """Lee's 3.3.2 with c2 = 1: near -1, 0 or 1 for an over-, well- or under-estimated row."""
    return (np.arctan(d - _ARCTANGENT_OFFSET) + np.arctan(d + _ARCTANGENT_OFFSET)) / np.pi


def _shift(noise_rate: float, pull: Pull) -> np.ndarray:
    return min(noise_rate / FULL_RATE, 1) * pull.d


def overfit_predictor(family: Family, reached: Reached, pull: Pull, rate: float) -> np.ndarray:
    """The default overfit model's linear predictor."""
    return family.link(reached.mean) + _shift(rate, pull)


def _added_columns(count: int, regresses: bool) -> list[Column]:
    names = [f"x_e[{j + 1}]" for j in range(count)] if count > 1 else ["x_e"]
    return [Column(Variable(name, name, "continuous"), True, regresses) for name in names]


@dataclass
class PublishedExtension:
    """The next layer corrects the plain model, and x_e is the double arctangent of d.

    ``spread`` is the standard deviation of d on the training rows.
    """

    direction: CentredClusters
    spread: np.ndarray
    step: Step = Step()

    def values(self, layer: Layer, reached: Reached) -> np.ndarray:
        return self.direction.at(layer, reached.seen)

    def fit(self, family: Family, reached: Reached, d: np.ndarray, _: Monitor) -> tuple[Self, Rows]:
        return self, self.apply(family, reached, d)

    def apply(self, family: Family, reached: Reached, d: np.ndarray) -> Rows:
        added = double_arctangent(d / self.spread * (self.step.noise_rate / REFERENCE_RATE))
        return replace(
            reached.given.with_offset(reached.mean), x=np.hstack([reached.given.x, added])
        )

    def recipe(self, first: Recipe) -> Recipe:
        return replace(first, columns=first.columns + _added_columns(1, True), has_intercept=True)


@dataclass
class GroupedExtension:
    """The next layer starts afresh around a curve that all groups share. It takes neither the plain
    model's population mean nor x_e, which would differ within a group.
    """

    direction: RidgeClusters
    step: Step = Step()

    def values(self, layer: Layer, reached: Reached) -> Pull:
        return self.direction.at(layer.outcome.family, reached.given, reached.mean)

    def fit(self, family: Family, reached: Reached, pull: Pull, _: Monitor) -> tuple[Self, Rows]:
        return self, self.apply(family, reached, pull)

    def apply(self, family: Family, reached: Reached, pull: Pull) -> Rows:
        return reached.given.with_offset(
            reached.seen.response.offset + _shift(self.step.noise_rate, pull)
        )

    def recipe(self, first: Recipe) -> Recipe:
        return replace(first, has_intercept=True)


@dataclass
class DefaultExtension:
    """The next layer corrects the overfit model, and x_e is that model's prediction.

    x_e alone locates the clusters, which leaves them free to follow the shape of the errors. It
    stays out of the regression, which could otherwise recover a row's own response from the way
    that d leaves the row out.
    """

    direction: RidgeClusters
    step: Step = Step()
    noise_scale: NoiseScale | None = None

    def values(self, layer: Layer, reached: Reached) -> Pull:
        return self.direction.at(layer.outcome.family, reached.given, reached.mean)

    def fit(
        self, family: Family, reached: Reached, pull: Pull, monitor: Monitor
    ) -> tuple[Self, Rows]:
        """The finished extension, and its training rows as the next layer sees them."""
        rows = self.apply(family, reached, pull)
        if not isinstance(family, Gaussian):
            return self, rows
        model, scales = NoiseScale.fit(
            pull, rows.x[:, -1], rows.response.y - rows.response.offset[:, 0], monitor
        )
        return replace(self, noise_scale=model), replace(rows, noise_scale=scales)

    def apply(self, family: Family, reached: Reached, pull: Pull) -> Rows:
        given = reached.given
        offset = overfit_predictor(family, reached, pull, self.step.noise_rate)
        added = offset - given.response.offset
        scales = self.noise_scale.at(pull, added) if self.noise_scale else None
        return replace(given.with_offset(offset), x=np.hstack([given.x, added]), noise_scale=scales)

    def recipe(self, first: Recipe) -> Recipe:
        added = _added_columns(len(self.direction.line.low), False)
        if self.step.sharpens:
            return replace(first, columns=first.columns + added, has_intercept=True)
        screened = {feature.source for feature in self.direction.features}
        columns = [
            replace(column, locates=False, regresses=column.regresses and source in screened)
            for source, column in enumerate(first.columns)
        ]
        limit = min(first.prior.concentration_limit, _LATER_CONCENTRATION)
        prior = replace(first.prior, concentration_limit=limit)
        return replace(
            first, columns=columns + added, prior=prior, has_intercept=True, screens=False
        )


Extension = PublishedExtension | GroupedExtension | DefaultExtension
