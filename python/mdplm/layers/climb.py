"""One training set's way up the layers: a fold's, or the final fit's. Each step is a pure job."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mdplm.data.rows import Rows
from mdplm.families import Family
from mdplm.gp.patches import PATCH_ROWS, Profile
from mdplm.layers.centred import CentredClusters
from mdplm.layers.copies import is_carried_up
from mdplm.layers.extensions import (
    DefaultExtension,
    Extension,
    GroupedExtension,
    PublishedExtension,
    Reached,
    Step,
)
from mdplm.layers.ridge import RidgeClusters
from mdplm.layers.stack import pool
from mdplm.mixture.features import Feature
from mdplm.mixture.fitted import Layer, LayerFit
from mdplm.mixture.layout import Recipe
from mdplm.mixture.sampling import Schedule
from mdplm.running import Monitor, Runner

_FOLD_PROFILE_ROWS, _FINAL_PROFILE_ROWS = 500, 1000


def _reach(layer: Layer, given: Rows, seen: Rows, runner: Runner) -> Reached:
    means = []
    for piece in seen.ungrouped().pieces(4096):
        runner.monitor.advance()
        means.append(layer.mean(piece))
    return Reached(given, seen, np.concatenate(means))


@dataclass
class Overfit:
    """An extension that still lacks its step, and its values on each part of the rows."""

    extension: Extension
    values: list[Any]


@dataclass
class Climb:
    """``parts`` are the training rows, then any validation rows, which no fit ever reads.

    Layer 0 is fitted to all the training rows, but only complete originals go further.
    ``extension`` led to ``layer``.
    """

    recipe: Recipe
    features: list[Feature]
    layer: Layer
    parts: list[Reached]
    extension: Extension | None = None

    @classmethod
    def from_layer(cls, recipe: Recipe, layer: Layer, parts: list[Rows], runner: Runner) -> "Climb":
        layout = layer.layout
        features = [
            f for f, is_quiet in zip(layout.features, layout.quiet, strict=True) if not is_quiet
        ]
        parts = [parts[0].take(is_carried_up(parts[0], recipe.finds_copies)), *parts[1:]]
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

    @property
    def _profile(self) -> Profile | int:
        """The last direction's, or how many rows learn the first, at a cost that is their cube."""
        if isinstance(self.extension, DefaultExtension | GroupedExtension):
            return self.extension.direction.smoother.profile
        least = _FOLD_PROFILE_ROWS if len(self.parts) > 1 else _FINAL_PROFILE_ROWS
        return int(np.clip(len(self.parts[0].given) // 8, least, PATCH_ROWS))

    def overfit(self, is_published: bool, monitor: Monitor) -> Overfit:
        training, *others = self.parts
        extension: Extension
        values: Any
        if is_published:
            centred, values = CentredClusters.fit(self.layer, training.seen, training.mean)
            size = np.maximum(np.abs(values).max(axis=0), 1e-300)
            spread = size * np.maximum((values / size).std(axis=0), 1e-3)
            extension = PublishedExtension(centred, spread)
        else:
            is_grouped = training.seen.group is not None
            own = self.layer.mean(training.seen) if is_grouped else training.mean
            ridge, values = RidgeClusters.fit(
                self.features,
                self.layer,
                training.given,
                training.mean,
                own,
                self._profile,
                monitor,
            )
            extension = GroupedExtension(ridge) if is_grouped else DefaultExtension(ridge)
        return Overfit(extension, [values, *(extension.values(self.layer, p) for p in others)])

    def next_layer(
        self,
        overfit: Overfit,
        step: Step,
        schedule: Schedule,
        seed: np.random.SeedSequence,
        runner: Runner,
    ) -> "Climb":
        """Its means are the new layer's own, until they are pooled."""
        (training, values), *others = zip(self.parts, overfit.values, strict=True)
        extension, rows = replace(overfit.extension, step=step).fit(
            self.family, training, values, runner.monitor
        )
        seen = [rows, *(extension.apply(self.family, *other) for other in others)]
        layer = LayerFit(extension.recipe(self.recipe), rows, schedule).run(seed, runner)
        parts = [
            _reach(layer, part.given, rows, runner)
            for part, rows in zip(self.parts, seen, strict=True)
        ]
        return replace(self, layer=layer, parts=parts, extension=extension)

    def pooled(self, earlier: "Climb", share: float) -> "Climb":
        parts = [
            replace(part, mean=pool(before.mean, part.mean, share))
            for part, before in zip(self.parts, earlier.parts, strict=True)
        ]
        return replace(self, parts=parts)
