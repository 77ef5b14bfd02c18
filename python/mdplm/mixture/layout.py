"""One layer's table and blocks, as the core takes them.

The table's columns are: ones, the regressors, the response, whatever else the kernels need, and
then each factor's level and regressors.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from mdplm.data.random_effects import RandomTerm
from mdplm.data.rows import Column, Rows
from mdplm.families import Family, Multinomial
from mdplm.mixture import relevance
from mdplm.mixture.factors import Factor, fit_factors
from mdplm.mixture.features import Categorical, Continuous, Feature, fit_feature, guarded
from mdplm.mixture.outcome import Outcome, fit_outcome
from mdplm.prior import Prior, settings

MOST_FULL_COVARIANCE = 40
_COLUMN_MULTIPLE = 4


@dataclass(frozen=True)
class Recipe:
    """A layer's settings, before it has seen any rows.

    Without ``has_populations`` it is the papers' joint mixture, and takes no ``random_terms``.
    """

    columns: list[Column]
    family: Family | None
    prior: Prior
    has_intercept: bool
    transforms: bool
    screens: bool
    has_populations: bool = False
    n_components: int | None = None
    random_terms: list[RandomTerm] = field(default_factory=list)


@dataclass(frozen=True)
class Places:
    regressors: list[list[int]]
    extra: list[list[int]]
    n_regressors: int  # with the column of ones
    factors: list[int]
    width: int

    def kernel(self, number: int) -> list[int]:
        return self.extra[number] or self.regressors[number]


@dataclass(frozen=True)
class Layout:
    features: list[Feature]
    outcome: Outcome | None
    prior: Prior
    has_intercept: bool
    quiet: list[bool]
    is_full: bool
    has_populations: bool = False
    factors: list[Factor] = field(default_factory=list)

    @cached_property
    def places(self) -> Places:
        regressors, place = [], 1
        for feature in self.features:
            regressors.append(list(range(place, place := place + len(feature.names))))
        n_regressors = place
        place += self.outcome.n_cells if self.outcome else 0
        extra: list[list[int]] = [[] for _ in self.features]
        # The Gaussian columns come first, so that the sums of products cover no others.
        for j in sorted(range(len(extra)), key=lambda j: j not in self.gaussian):
            extra[j] = list(range(place, place := place + self.features[j].n_extra_cells))
        *factors, place = np.cumsum([place, *(1 + f.size for f in self.factors)]).tolist()
        width = -(-place // _COLUMN_MULTIPLE) * _COLUMN_MULTIPLE
        return Places(regressors, extra, n_regressors, factors, width)

    @property
    def n_mixed_predictors(self) -> int:
        """How many linear predictors have random effects."""
        family = self.outcome.family if self.outcome else None
        return family.n_predictors if isinstance(family, Multinomial) else 1

    @cached_property
    def gaussian(self) -> dict[int, Continuous]:
        """The features in the Gaussian kernel, by position."""
        return {
            j: f for j, f in enumerate(self.features) if isinstance(f, Continuous) and f.locates
        }

    @property
    def term_names(self) -> list[str]:
        return ["Intercept"] * self.has_intercept + [
            name for f in self.features for name in f.names
        ]

    def encode(self, rows: Rows) -> tuple[np.ndarray, np.ndarray | None]:
        """The table, with zeros for missing cells, and the mask of those if there are any."""
        places = self.places
        table = np.zeros((len(rows), places.width))
        table[:, 0] = 1
        for start in range(0, len(rows), 8192):  # in pieces that stay in cache
            part, piece = rows.take(slice(start, start + 8192)), table[start : start + 8192]
            for feature, regressors, extra in zip(
                self.features, places.regressors, places.extra, strict=True
            ):
                if regressors:
                    piece[:, regressors[0] : regressors[-1] + 1] = feature.regressors(
                        part.x[:, feature.source]
                    )
                if extra:
                    piece[:, extra[0] : extra[-1] + 1] = feature.extra_cells(
                        part.x[:, feature.source]
                    )
            if self.outcome:
                piece[:, places.n_regressors :][:, : self.outcome.n_cells] = self.outcome.cells(
                    part
                )
            for factor, place in zip(self.factors, places.factors, strict=True):
                piece[:, place : place + 1 + factor.size] = factor.cells(part)
        missing = np.isnan(table)
        if not missing.any():
            return table, None
        table[missing] = 0
        return table, missing.view(np.uint8)

    @cached_property
    def _kernels(self) -> list[dict[str, Any]]:
        blocks = [self._gaussian_block()] if self.gaussian else []
        for j, feature in enumerate(self.features):
            if feature.locates and j not in self.gaussian:
                blocks.append(
                    feature.kernel_block(
                        self.places.regressors[j], self.places.extra[j], self.prior
                    )
                )
        return blocks

    def blocks(self, missing: np.ndarray | None) -> list[dict[str, Any]]:
        """The kernels, a shared model for each other regressor that has gaps, and the response."""
        blocks = list(self._kernels)
        if missing is not None:
            modelled = {place for block in blocks for place in block["columns"]}
            for feature, places in zip(self.features, self.places.regressors, strict=True):
                if places and places[0] not in modelled and missing[:, places[0]].any():
                    blocks.append(feature.shared_block(places))
        return blocks + self._response

    def _gaussian_block(self) -> dict[str, Any]:
        tiers = np.arange(len(self.gaussian))
        return {
            "kind": "full" if self.is_full else "diagonal",
            "columns": [self.places.kernel(j)[0] for j in self.gaussian],
            "floors": [feature.floor for feature in self.gaussian.values()],
            **settings(
                "location",
                self.prior.location,
                tiers=tiers,
                held_tiers=len(tiers),
                full=self.is_full,
            ),
            **settings("covariance", self.prior.covariance),
        }

    @cached_property
    def _response(self) -> list[dict[str, Any]]:
        if self.outcome is None:
            return []
        owners = [-1 if self.quiet[j] else j for j, f in enumerate(self.features) for _ in f.names]
        # A dummy's coefficient spans two standard deviations or more.
        units = [1 + isinstance(f, Categorical) for f in self.features for _ in f.names]
        tiers = np.unique([-2] * self.has_intercept + owners, return_inverse=True)[1]
        block = self.outcome.block(self.places.n_regressors, self.prior)
        block |= {
            "first_regressor": int(not self.has_intercept),
            "last_regressor": self.places.n_regressors - 1,
        }
        block |= settings(
            "coefficient",
            self.prior.on_coefficients(
                self.outcome.family.is_count, len(owners), self.has_populations
            ),
            tiers=tiers,
            held_tiers=self.has_populations or not self.gaussian,
            held_mean=self.has_populations,
            mean_units=self.outcome.family.link_unit * np.array([1] * self.has_intercept + units),
            full=self.prior.correlated_coefficients,
        )
        for r, (factor, place) in enumerate(zip(self.factors, self.places.factors, strict=True)):
            block |= factor.settings(f"factor{r}", place, self.n_mixed_predictors)
        return [block | settings("effect", self.prior.random_effects)]

    def kernel_parameters(self, starts: list[int]) -> dict[int, int]:
        """Where each locating feature's parameters begin, given where each block's do."""
        others = [j for j, f in enumerate(self.features) if f.locates and j not in self.gaussian]
        begins = {j: number for number, j in enumerate(self.gaussian)}
        return dict(
            sorted((begins | dict(zip(others, starts[bool(begins) :], strict=False))).items())
        )


def is_by_group(values: np.ndarray, group: np.ndarray) -> np.ndarray:
    """Marks the columns that never differ within a group, wherever they are not missing."""
    return np.asarray(pd.DataFrame(values).groupby(group).nunique().max() <= 1)


def fit_layout(recipe: Recipe, rows: Rows) -> Layout:
    centre, columns = recipe.has_intercept, recipe.columns
    if recipe.has_populations and recipe.screens and rows.group is not None:
        # A group has one cell, so only what describes the whole group can locate it.
        pairs = zip(columns, is_by_group(rows.x, rows.group), strict=True)
        columns = [replace(column, locates=column.locates and bool(own)) for column, own in pairs]
    features = [
        fit_feature(column, source, rows.x[:, source], recipe.prior, centre, recipe.transforms)
        for source, column in enumerate(columns)
        if recipe.columns[source].locates or column.regresses
    ]
    factors = fit_factors(recipe.random_terms if recipe.has_populations else [], rows)
    quiet = np.zeros(len(features), dtype=bool)
    outcome = None
    if recipe.family is not None:
        outcome = fit_outcome(recipe.family, rows, recipe.prior, centre, bool(factors))
        sample = rows.thinned(relevance.MOST_ROWS)
        if centre:
            features = relevance.bend_regressors(features, sample, outcome)
        if recipe.screens:
            target, weights = outcome.working_target(sample)
            quiet = relevance.quiet_features(features, sample.x, target * np.sqrt(weights))
    for j, feature in enumerate(features):
        has_gaps = np.isnan(rows.x[:, feature.source]).any()
        if isinstance(feature, Continuous) and feature.regresses and centre and has_gaps:
            # A kernel can impute a regressor only on the regressor's own scale.
            feature = replace(feature, kernel_scale=feature.scale)
        features[j] = replace(feature, locates=False) if quiet[j] else feature
    d = sum(isinstance(feature, Continuous) and feature.locates for feature in features)
    form = recipe.prior.covariance_form or ("full" if d <= MOST_FULL_COVARIANCE else "diagonal")
    is_full = form == "full"
    return Layout(
        guarded(features),
        outcome,
        recipe.prior,
        centre,
        quiet.tolist(),
        is_full,
        recipe.has_populations,
        factors,
    )
