"""A fitted layer, and what it predicts for some rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from mdplm._native import core
from mdplm.data.rows import Rows
from mdplm.families import Terms
from mdplm.mixture.draws import Draws
from mdplm.mixture.factors import places_in
from mdplm.mixture.layout import Layout
from mdplm.mixture.mixture import Mixture
from mdplm.mixture.outcome import Outcome

if TYPE_CHECKING:
    from mdplm._core import Predictor

_THINNED_DRAWS, _DISTRIBUTION_DRAWS = 48, 200


@dataclass(frozen=True)
class Layer:
    """``groups`` lists the groups that it was fitted to, in the order of its labels.

    It ``is_settled`` if its chains are already known to agree on the populations.
    """

    layout: Layout
    draws: Draws
    groups: np.ndarray | None
    is_settled: bool = False

    @property
    def outcome(self) -> Outcome:
        assert self.layout.outcome is not None
        return self.layout.outcome

    @cached_property
    def thinned(self) -> "Layer":
        """A much quicker copy."""
        return replace(self, draws=self.draws.thinned(_THINNED_DRAWS))

    @cached_property
    def for_distributions(self) -> "Layer":
        """Each draw adds terms to each row, and noise hides the Monte Carlo error of fewer."""
        return replace(self, draws=self.draws.thinned(_DISTRIBUTION_DRAWS))

    def units_of(self, group: np.ndarray) -> np.ndarray:
        """Each row's column in the labels, or -1 for a new group."""
        assert self.groups is not None
        return places_in(self.groups, group)

    def unit_of_rows(self, training: Rows) -> np.ndarray:
        return np.arange(len(training)) if training.group is None else self.units_of(training.group)

    @cached_property
    def _posterior(self) -> dict[str, np.ndarray]:
        shares, outcome = self.draws.shares, self.layout.outcome
        return self.draws.arrays() | {"margins": outcome.margins(shares) if outcome else shares}

    @cached_property
    def _wide_labels(self) -> np.ndarray:
        return self.draws.labels.astype(np.uint16)

    def predictor(self, rows: Rows) -> "Predictor":
        table, missing = self.layout.encode(rows)
        units = None if rows.group is None or self.groups is None else self.units_of(rows.group)
        labels = self.draws.labels[:0] if units is None else self._wide_labels
        blocks = self.layout.blocks(missing)
        return core.Predictor(blocks, core.Table(table, missing), self._posterior, units, labels)

    def mean(self, rows: Rows) -> np.ndarray:
        predictor = self.predictor(rows)
        means = predictor.means(False).reshape(len(rows), predictor.n_means)
        return self.outcome.restore(means, rows.response.offset, rows.error_unit)

    def mean_draws(self, rows: Rows) -> np.ndarray:
        """Draws by rows by means."""
        predictor = self.predictor(rows)
        means = predictor.means(True).reshape(len(rows), self.draws.count, predictor.n_means)
        return self.outcome.restore(means.swapaxes(0, 1), rows.response.offset, rows.error_unit)

    def log_density(self, rows: Rows, by_draw: bool = False) -> np.ndarray:
        """In the data's own units: rows by one, or rows by draws."""
        logs = self.predictor(rows.ungrouped()).log_density(by_draw)
        logs = logs.reshape(len(rows), self.draws.count if by_draw else 1)
        for feature in self.layout.features:
            values = rows.x[:, feature.source]
            logs += np.where(np.isnan(values), 0, feature.log_jacobian(values))[:, None]
        return logs

    def log_likelihoods(self, rows: Rows, by_row: bool = False) -> np.ndarray:
        """log p(y | x) in the data's own units: rows by draws, or one sum by draws."""
        logs = self.predictor(rows).log_likelihoods(True, by_row).reshape(-1, self.draws.count)
        # The core leaves out terms in the response alone, which any one draw reveals.
        whole = self._first_draw.mixture(rows).logpdf(rows.response.y, rows.response.censored)
        whole -= np.log(self.outcome.family.unit)
        logs += (whole if by_row else whole.sum(keepdims=True))[:, None] - logs[:, :1]
        return logs

    @cached_property
    def _first_draw(self) -> "Layer":
        return replace(self, draws=self.draws.take(np.zeros(1, dtype=int)))

    def coefficients(self, components: np.ndarray) -> np.ndarray:
        """On the core's scale, with two more axes: linear predictors, then terms."""
        shape = (self.outcome.family.n_predictors, len(self.layout.term_names))
        start = 0 if self.draws.cells else self.draws.block_starts[-1]
        flat = self.draws.parameters[components, start : start + shape[0] * shape[1]]
        return flat.reshape(*components.shape, *shape)

    def precision(self, components: np.ndarray) -> np.ndarray:
        """The family's shapes, as ``Terms.phi``. Only the first can have the response's units."""
        count = self.outcome.family.n_shapes
        if count == 0:
            return np.ones(components.shape)
        shapes = self.draws.parameters[:, -2 * count : -count][components]
        shapes[..., 0] /= self.outcome.spread**2
        return shapes if count > 1 else shapes[..., 0]

    @cached_property
    def typical_precision(self) -> np.ndarray:
        logs = np.log(self.precision(np.arange(len(self.draws.weights))))
        return np.asarray(np.exp(np.average(logs, axis=0, weights=self.draws.weights)))

    @cached_property
    def _new_effects(self) -> np.ndarray:
        """For each component and predictor, a standard normal: one stratum of it for each draw."""
        rng, count = np.random.default_rng(0), self.draws.count
        strata = np.tile(np.arange(count)[:, None], self.outcome.family.n_predictors)
        scores = special.ndtri((rng.permuted(strata, axis=0) + 0.5) / count)
        return scores[self.draws.draw_of_components]

    def mixture(self, rows: Rows) -> Mixture:
        """Each row's predictive distribution."""
        starts, components, weights, eta, variances = self.predictor(rows).mixture(False)
        counts = np.diff(starts)
        family = self.outcome.family
        offset, unit = (
            np.repeat(part, counts, axis=0) for part in (rows.response.offset, rows.error_unit)
        )
        eta = self.outcome.restore(eta.reshape(-1, family.n_predictors), offset, unit)
        phi = self.precision(components)
        if rows.noise_scale is not None:
            # The floor holds in every row, however small its scale.
            phi = 1 / np.maximum(unit[:, 0] ** 2 / phi, self.outcome.floor * self.outcome.spread**2)
        if variances.any():
            variances = variances.reshape(eta.shape).clip(0) * self.outcome.spread**2
            if self.outcome.is_gaussian:
                phi = 1 / (1 / phi + variances[:, 0])
            else:
                eta += np.sqrt(variances) * self._new_effects[components]
        return Mixture(
            family,
            starts,
            weights,
            Terms(eta, phi, np.repeat(rows.response.trials, counts)),
            components,
        )
