"""A layer's random effects and their covariances, in the data's own units."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mdplm.mixture.factors import Factor
from mdplm.mixture.fitted import Layer


@dataclass(frozen=True)
class FactorDraws:
    """Classes' effects are differences from the first class's, one class after another.

    ``to_user`` maps the core's effects to those. ``standardized`` is draws by levels by effects.
    """

    factor: Factor
    to_user: np.ndarray
    standardized: np.ndarray
    covariances: np.ndarray

    @property
    def standard_deviations(self) -> np.ndarray:
        return np.sqrt(np.einsum("dkk->dk", self.covariances))

    @property
    def correlations(self) -> np.ndarray:
        sds = self.standard_deviations
        return self.covariances / sds[:, :, None] / sds[:, None, :]


def factor_draws(layer: Layer) -> Iterator[FactorDraws]:
    draws, classes = layer.draws, layer.layout.n_mixed_predictors
    contrasts = np.diff(np.eye(classes), axis=0).cumsum(axis=0) if classes > 1 else np.ones((1, 1))
    effect = covariance = 0
    for factor in layer.layout.factors:
        assert draws.effects is not None and draws.effect_covariances is not None
        size, count = factor.size * classes, len(factor.levels)
        effects = draws.effects[:, effect : (effect := effect + size * count)]
        covariances = draws.effect_covariances[:, covariance : (covariance := covariance + size**2)]
        if factor.terms:
            to_user = np.kron(contrasts, factor.standardizer) * layer.outcome.spread
            to_user *= layer.outcome.family.unit
            covariances = to_user @ covariances.reshape(-1, size, size) @ to_user.T
            yield FactorDraws(factor, to_user, effects.reshape(-1, count, size), covariances)


def spreads_and_correlations(layer: Layer) -> np.ndarray:
    """Draws by the standard deviations and correlations of all factors."""
    parts = [np.empty((layer.draws.count, 0))]
    for each in factor_draws(layer):
        i, j = np.tril_indices(len(each.to_user), -1)
        parts += [each.standard_deviations, each.correlations[:, i, j]]
    return np.hstack(parts)
