"""One training set's way up the layers: a fold's, or the final fit's. Each step is a pure job."""

from dataclasses import dataclass, replace

import numpy as np

from mdplm.families import Family, Gaussian, Terms
from mdplm.inputs.rows import Rows
from mdplm.layer.features import Feature
from mdplm.layer.fitted import Layer, LayerFit
from mdplm.layer.layout import Recipe
from mdplm.layer.sampling import Schedule
from mdplm.running import Monitor, Runner
from mdplm.stacking.centred import CentredClusters
from mdplm.stacking.ridge import RidgeClusters
from mdplm.stacking.stack import Extension, Reached


def _reach(layer: Layer, given: Rows, seen: Rows, runner: Runner) -> Reached:
    means = []
    for piece in seen.ungrouped().pieces(4096):
        runner.monitor.advance()
        means.append(layer.mean(piece))
    return Reached(given, seen, np.concatenate(means))


@dataclass
class Overfit:
    """An extension, with d on the training rows and on any validation rows."""

    extension: Extension
    d: list[np.ndarray]

    def at_rate(self, rate: float) -> Extension:
        return replace(self.extension, noise_rate=rate)


@dataclass
class Climb:
    """``parts`` are the training rows, then any validation rows, which no fit ever reads.

    Layer 0 is fitted to all the training rows, but only complete rows go further.
    """

    recipe: Recipe
    features: list[Feature]
    layer: Layer
    parts: list[Reached]

    @classmethod
    def from_layer(cls, recipe: Recipe, layer: Layer, parts: list[Rows], runner: Runner) -> "Climb":
        layout = layer.layout
        features = [
            f for f, is_quiet in zip(layout.features, layout.quiet, strict=True) if not is_quiet
        ]
        parts = [rows.complete() for rows in parts]
        return cls(recipe, features, layer, [_reach(layer, rows, rows, runner) for rows in parts])

    @classmethod
    def start(
        cls,
        recipe: Recipe,
        parts: list[Rows],
        schedule: Schedule,
        seed: np.random.SeedSequence,
        runner: Runner,
    ) -> "Climb":
        return cls.from_layer(
            recipe, LayerFit(recipe, parts[0], schedule).run(seed, runner), parts, runner
        )

    @property
    def family(self) -> Family:
        return self.layer.outcome.family

    def overfit(self, is_published: bool, monitor: Monitor) -> Overfit:
        training = self.parts[0]
        direction: CentredClusters | RidgeClusters
        if is_published:
            direction, d = CentredClusters.fit(self.layer, training.seen, training.mean)
        else:
            own = training.mean if training.seen.group is None else self.layer.mean(training.seen)
            direction, d = RidgeClusters.fit(
                self.features, self.layer, training.given, training.mean, own, monitor
            )
        size = np.maximum(np.abs(d).max(axis=0), 1e-300)
        extension = Extension(direction, size * np.maximum((d / size).std(axis=0), 1e-3))
        return Overfit(
            extension, [d, *(extension.values(self.layer, part) for part in self.parts[1:])]
        )

    def next_layer(
        self,
        overfit: Overfit,
        rate: float,
        schedule: Schedule,
        seed: np.random.SeedSequence,
        runner: Runner,
    ) -> "Climb":
        extension = overfit.at_rate(rate)
        seen = [
            extension.apply(self.family, part, d)
            for part, d in zip(self.parts, overfit.d, strict=True)
        ]
        recipe = replace(
            self.recipe,
            columns=extension.columns(self.recipe.columns),
            has_intercept=True,
        )
        layer = LayerFit(recipe, seen[0], schedule).run(seed, runner)
        parts = [
            _reach(layer, part.given, rows, runner)
            for part, rows in zip(self.parts, seen, strict=True)
        ]
        return replace(self, layer=layer, parts=parts)

    def losses(self) -> np.ndarray:
        """Each validation row's squared error, or for another family its negative log score."""
        validation = self.parts[1]
        if isinstance(self.family, Gaussian):
            return self._squared_errors(validation.mean)
        rows = validation.seen.ungrouped()
        return -np.concatenate(
            [self.layer.mixture(piece).logpdf(piece.y) for piece in rows.pieces(1024)]
        )

    def _squared_errors(self, mean: np.ndarray) -> np.ndarray:
        return (self.parts[1].given.y - mean[:, 0]) ** 2

    def overfit_losses(self, overfit: Overfit, rate: float) -> np.ndarray:
        """A quick stand-in for the next layer's losses: those of its offset alone."""
        validation = self.parts[1]
        eta = overfit.at_rate(rate).offset(self.family, validation, overfit.d[1])
        if isinstance(self.family, Gaussian):
            return self._squared_errors(eta)
        return -self.family.logpdf(
            validation.given.y,
            Terms(eta, np.full(len(eta), self.layer.typical_precision), validation.given.trials),
        )
