"""A stack that grows on one training set: a fold's, or the final fit's. Each step is a pure job."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mdplm.data.rows import Rows
from mdplm.layers.stack import Extension, Prediction, Stage, Step
from mdplm.mixture.fitted import Layer
from mdplm.mixture.fitting import LayerFit
from mdplm.mixture.layout import Recipe
from mdplm.mixture.sampling import Schedule
from mdplm.running import Runner


@dataclass(frozen=True)
class Overfit:
    """An extension that still lacks its step, and its direction on each part of the rows."""

    extension: Extension[Any]
    directions: list[Any]


@dataclass(frozen=True)
class GrowingStack:
    """``parts`` are for the training rows, then any validation rows, which no fit ever reads."""

    recipe: Recipe
    first_layer: Layer
    parts: list[Prediction]

    @classmethod
    def start(
        cls, recipe: Recipe, layer: Layer, parts: list[Rows], runner: Runner
    ) -> "GrowingStack":
        predictions = [Prediction(Stage(layer, is_covered=True), rows, rows) for rows in parts]
        return cls(recipe, layer, predictions)._with_means(runner)

    @property
    def training(self) -> Prediction:
        return self.parts[0]

    @property
    def validation(self) -> Prediction:
        return self.parts[1]

    def overfit(self, extension: Extension[Any], on_training: object) -> Overfit:
        return Overfit(extension, [on_training, *map(extension.direction_at, self.parts[1:])])

    def grown(
        self,
        overfit: Overfit,
        step: Step,
        schedule: Schedule,
        seed: np.random.SeedSequence,
        runner: Runner,
    ) -> "GrowingStack":
        """With one more layer, which takes the whole share until it is adjusted."""
        training, *others = zip(self.parts, overfit.directions, strict=True)
        extension, rows = replace(overfit.extension, step=step).finished(*training, runner.monitor)
        fit = LayerFit(extension.recipe(self.recipe), rows, schedule)
        layer = fit.run_unchecked(seed, runner) if others else fit.run(seed, runner)
        stage, seen = Stage(layer, extension), [rows, *(extension.rows_for(*o) for o in others)]
        parts = [part.above(stage, rows) for part, rows in zip(self.parts, seen, strict=True)]
        return replace(self, parts=parts)._with_means(runner)

    def adjusted(self, **settings: float) -> "GrowingStack":
        """With another share or stretch for the last layer."""
        return replace(self, parts=[part.adjusted(**settings) for part in self.parts])

    def _with_means(self, runner: Runner) -> "GrowingStack":
        """Computed inside the job, and so in parallel."""
        for part in self.parts:
            part.population_mean(runner)
        return self
