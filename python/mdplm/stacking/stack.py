"""Layers joined by covariate extensions, and the passage of rows through them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from mdplm.families import Family
from mdplm.inputs.rows import Column, Rows
from mdplm.inputs.variables import Variable
from mdplm.layer.fitted import Layer
from mdplm.layer.mixture import Mixture
from mdplm.stacking.centred import CentredClusters
from mdplm.stacking.ridge import RidgeClusters

REFERENCE_RATE = 0.02
FULL_RATE = 0.1
_ARCTANGENT_OFFSET = 2.0  # Lee's c1


def double_arctangent(d: np.ndarray) -> np.ndarray:
    """Lee's 3.3.2 with c2 = 1: near -1, 0 or 1 for an over-, well- or under-estimated row."""
    return (np.arctan(d - _ARCTANGENT_OFFSET) + np.arctan(d + _ARCTANGENT_OFFSET)) / np.pi


@dataclass
class Reached:
    """Some rows at one layer: as given, as that layer sees them, and its population mean."""

    given: Rows
    seen: Rows
    mean: np.ndarray


@dataclass
class Extension:
    """What leads from one layer to the next: its offset, and its added covariate x_e.

    As published, the next layer corrects the plain model, and x_e is the double arctangent of d. By
    default it corrects the overfit model, and x_e is that model's prediction. This x_e only locates
    clusters, since a regression on it could recover a row's own response from the way that d leaves
    the row out. ``spread`` is the standard deviation of d on the training rows.
    """

    direction: CentredClusters | RidgeClusters
    spread: np.ndarray
    noise_rate: float = FULL_RATE

    @property
    def is_published(self) -> bool:
        return isinstance(self.direction, CentredClusters)

    @property
    def refits(self) -> bool:
        """With groups, the next layer starts afresh around a curve that all groups share. It takes
        neither the plain model's population mean nor x_e, which would differ within a group.
        """
        return isinstance(self.direction, RidgeClusters) and self.direction.released == 0

    def columns(self, columns: list[Column]) -> list[Column]:
        count = len(self.spread)
        names = [f"x_e[{j + 1}]" for j in range(count)] if count > 1 else ["x_e"]
        added = [Variable(name, name, "continuous") for name in names]
        return columns + [
            Column(variable, not self.refits, self.is_published) for variable in added
        ]

    def values(self, layer: Layer, reached: Reached) -> np.ndarray:
        """d, at a noise rate of one if published, and else at FULL_RATE."""
        rows = reached.seen if self.is_published else reached.given
        return self.direction.at(layer, rows, reached.mean)

    def offset(self, family: Family, reached: Reached, d: np.ndarray) -> np.ndarray:
        step = 0 if self.is_published else min(self.noise_rate / FULL_RATE, 1)
        return family.link(reached.mean) + step * d

    def apply(self, family: Family, reached: Reached, d: np.ndarray) -> Rows:
        offset = self.offset(family, reached, d)
        if self.refits:
            offset += reached.seen.offset - family.link(reached.mean)
        if self.is_published:
            added = double_arctangent(d / self.spread * (self.noise_rate / REFERENCE_RATE))
        else:
            added = offset - reached.given.offset
        return replace(reached.given, x=np.hstack([reached.given.x, added]), offset=offset)


@dataclass
class Stack:
    """``stretches`` calibrate each layer's noise, for a Gaussian response."""

    layers: list[Layer]
    extensions: list[Extension] = field(default_factory=list)
    stretches: list[float] = field(default_factory=lambda: [1.0])

    @property
    def family(self) -> Family:
        return self.layers[0].outcome.family

    def through(self, layer: int) -> "Stack":
        return Stack(self.layers[: layer + 1], self.extensions[:layer], self.stretches[: layer + 1])

    def routes(self, rows: Rows) -> list[tuple["Stack", np.ndarray]]:
        """Stacks, with the positions of the rows that each predicts.

        A later layer takes its offset as known, which it is not for a row with missing covariates.
        Such a row stops at layer 0, which integrates them out.
        """
        if not self.extensions or (complete := rows.is_complete).all():
            return [(self, np.arange(len(rows)))]
        return [(self, np.flatnonzero(complete)), (self.through(0), np.flatnonzero(~complete))]

    def _routed(self, function: Callable[["Stack", Rows], np.ndarray], rows: Rows) -> np.ndarray:
        """The function's results have the rows on their last axis but one."""
        routes = self.routes(rows)
        if len(routes) == 1:
            return function(self, rows)
        parts = np.concatenate([function(stack, rows.take(own)) for stack, own in routes], axis=-2)
        return parts[..., np.argsort(np.concatenate([own for _, own in routes])), :]

    def last_rows(self, rows: Rows) -> Rows:
        """The rows as the last layer sees them."""
        seen = rows
        for layer, extension in zip(self.layers, self.extensions, strict=False):
            reached = Reached(rows, seen, layer.mean(seen.ungrouped()))
            seen = extension.apply(self.family, reached, extension.values(layer, reached))
        return seen

    def last_mixture(self, last_rows: Rows) -> Mixture:
        return self.layers[-1].mixture(last_rows).stretched(self.stretches[-1])

    def mean(self, rows: Rows) -> np.ndarray:
        return self._routed(lambda stack, own: stack.layers[-1].mean(stack.last_rows(own)), rows)

    def mean_draws(self, rows: Rows) -> np.ndarray:
        return self._routed(Stack._mean_draws, rows)

    def _mean_draws(self, rows: Rows) -> np.ndarray:
        """Layer 0's uncertainty is added to the last layer's own."""
        draws = self.layers[-1].mean_draws(self.last_rows(rows))
        if not self.extensions:
            return draws
        first, link = self.layers[0].mean_draws(rows.ungrouped()), self.family.link
        return self.family.inverse_link(link(draws) + link(first) - link(first.mean(axis=0)))

    def mean_band(self, rows: Rows, tails: list[float]) -> np.ndarray:
        """Posterior quantiles of the mean, in the user's terms: tails by rows."""
        family, means = self.family, self.mean_draws(rows)
        centre = family.report(means.mean(axis=0), rows.trials)
        deviations = family.difference(family.report(means, rows.trials), centre)
        return centre + np.quantile(deviations, tails, axis=0)
