"""Layers joined by extensions, and the passage of rows through them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mdplm.data.rows import Rows
from mdplm.families import Family
from mdplm.layers.extensions import DefaultExtension, Extension, Reached
from mdplm.mixture.fitted import Layer
from mdplm.mixture.mixture import Mixture


def pool(earlier: np.ndarray, own: np.ndarray, share: float) -> np.ndarray:
    """Exactly ``own`` at a share of one, and wherever the two agree."""
    return own + (1 - share) * (earlier - own) if share < 1 else own


@dataclass
class Stack:
    """Each layer takes its ``shares`` of the prediction, and leaves the rest to those before it.

    ``stretches`` calibrate each layer's noise, for a Gaussian response.
    """

    layers: list[Layer]
    extensions: list[Extension] = field(default_factory=list)
    stretches: list[float] = field(default_factory=lambda: [1.0])
    shares: list[float] = field(default_factory=lambda: [1.0])

    @property
    def family(self) -> Family:
        return self.layers[0].outcome.family

    def through(self, layer: int) -> "Stack":
        end = layer + 1
        return Stack(
            self.layers[:end], self.extensions[:layer], self.stretches[:end], self.shares[:end]
        )

    def predicting(self, depth: int) -> Layer:
        """The layer, with the draws that its mean and distribution use.

        Clusters on x_e alone overlap, so every one adds a term to every row, and few draws suffice.
        """
        extension, layer = self.extensions[depth - 1] if depth else None, self.layers[depth]
        overlaps = isinstance(extension, DefaultExtension) and not extension.step.sharpens
        return layer.thinned if overlaps else layer

    def routes(self, rows: Rows) -> list[tuple["Stack", np.ndarray]]:
        """Stacks, with the positions of the rows that each predicts.

        A later layer takes its offset as known, which it is not for a row with missing covariates.
        Such a row stops at layer 0, which integrates them out.
        """
        if not self.extensions or (complete := rows.is_complete).all():
            return [(self, np.arange(len(rows)))]
        return [(self, np.flatnonzero(complete)), (self.through(0), np.flatnonzero(~complete))]

    def _routed(self, function: Callable[["Passage"], np.ndarray], rows: Rows) -> np.ndarray:
        """The function's results have the rows on their last axis but one."""
        routes = self.routes(rows)
        if len(routes) == 1:
            return function(self.passage(rows))
        parts = [function(stack.passage(rows.take(own))) for stack, own in routes]
        order = np.argsort(np.concatenate([own for _, own in routes]))
        return np.concatenate(parts, axis=-2)[..., order, :]

    def passage(self, rows: Rows) -> "Passage":
        seen, mean = [rows], np.zeros(0)
        extension: Any
        for depth, extension in enumerate(self.extensions):
            layer = self.predicting(depth)
            mean = pool(mean, layer.mean(seen[-1].ungrouped()), self.shares[depth])
            reached = Reached(rows, seen[-1], mean)
            seen.append(extension.apply(self.family, reached, extension.values(layer, reached)))
        return Passage(self, seen, mean)

    def last_rows(self, rows: Rows) -> Rows:
        """The rows as the last layer sees them."""
        return self.passage(rows).seen[-1]

    def mean(self, rows: Rows) -> np.ndarray:
        return self._routed(Passage.mean, rows)

    def mean_draws(self, rows: Rows) -> np.ndarray:
        return self._routed(Passage.mean_draws, rows)

    def mean_band(self, rows: Rows, tails: list[float]) -> np.ndarray:
        """Posterior quantiles of the mean, in the user's terms: tails by rows."""
        family, means = self.family, self.mean_draws(rows)
        centre = family.report(means.mean(axis=0), rows.response.trials)
        deviations = family.difference(family.report(means, rows.response.trials), centre)
        return centre + np.quantile(deviations, tails, axis=0)


@dataclass
class Passage:
    """Some rows as each layer of a stack sees them, and their mean before the last layer."""

    stack: Stack
    seen: list[Rows]
    earlier_mean: np.ndarray

    def mean(self) -> np.ndarray:
        own = self.stack.predicting(len(self.seen) - 1).mean(self.seen[-1])
        return pool(self.earlier_mean, own, self.stack.shares[-1])

    def mixture(self) -> Mixture:
        return self._mixture_through(len(self.seen) - 1)

    def _mixture_through(self, depth: int) -> Mixture:
        stack, share = self.stack, self.stack.shares[depth]
        own = stack.predicting(depth).mixture(self.seen[depth]).stretched(stack.stretches[depth])
        return own.pooled(self._mixture_through(depth - 1), share) if share < 1 else own

    def mean_draws(self) -> np.ndarray:
        """Layer 0's uncertainty is added to each later layer's own."""
        (first, *later), family = self.stack.layers, self.stack.family
        draws = first.mean_draws(self.seen[0].ungrouped() if later else self.seen[0])
        doubt = family.link(draws) - family.link(draws.mean(axis=0)) if later else 0
        for layer, rows, share in zip(later, self.seen[1:], self.stack.shares[1:], strict=True):
            own = family.inverse_link(family.link(layer.mean_draws(rows)) + doubt)
            draws = pool(draws, own, share)
        return draws
