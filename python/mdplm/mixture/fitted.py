"""A fitted layer, and what it predicts for some rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from mdplm._native import core
from mdplm.data.rows import Rows
from mdplm.families import Terms
from mdplm.mixture.layout import Layout, Recipe, fit_layout
from mdplm.mixture.mixture import Mixture
from mdplm.mixture.outcome import Outcome
from mdplm.mixture.sampling import Draws, Problem, Schedule, gather, sample
from mdplm.running import Runner

_THINNED_DRAWS = 32


@dataclass(frozen=True)
class Layer:
    """``groups`` lists the groups that it was fitted to, in the order of its labels."""

    layout: Layout
    draws: Draws
    groups: np.ndarray | None

    @property
    def outcome(self) -> Outcome:
        assert self.layout.outcome is not None
        return self.layout.outcome

    @cached_property
    def thinned(self) -> "Layer":
        """A quicker copy, for rows without groups."""
        return replace(self, draws=self.draws.thinned(_THINNED_DRAWS))

    def units_of(self, group: np.ndarray) -> np.ndarray:
        """Each row's column in the labels, or -1 for a new group."""
        assert self.groups is not None
        place = np.minimum(np.searchsorted(self.groups, group), len(self.groups) - 1)
        return np.where(self.groups[place] == group, place, -1)

    def unit_of_rows(self, training: Rows) -> np.ndarray:
        return np.arange(len(training)) if training.group is None else self.units_of(training.group)

    def predictor(self, rows: Rows) -> Any:
        table, missing = self.layout.encode(rows)
        draws = self.draws
        units = None if rows.group is None or self.groups is None else self.units_of(rows.group)
        return core.Predictor(
            self.layout.blocks(missing),
            core.Table(table, missing),
            {
                "parameters": draws.parameters,
                "weights": draws.weights,
                "starts": draws.starts,
                "margins": np.zeros(len(draws.weights)),
            },
            units,
            draws.labels[:0] if units is None else draws.labels,
        )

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

    def coefficients(self, components: np.ndarray) -> np.ndarray:
        """On the core's scale, with two more axes: linear predictors, then terms."""
        shape = (self.outcome.family.n_predictors, len(self.layout.term_names))
        start = self.draws.block_starts[-1]
        flat = self.draws.parameters[components, start : start + shape[0] * shape[1]]
        return flat.reshape(*components.shape, *shape)

    def precision(self, components: np.ndarray) -> np.ndarray:
        if self.outcome.family.noise_name is None:
            return np.ones(components.shape)
        return self.draws.parameters[:, -2][components] / self.outcome.spread**2

    @cached_property
    def typical_precision(self) -> float:
        logs = np.log(self.precision(np.arange(len(self.draws.weights))))
        return float(np.exp(np.average(logs, weights=self.draws.weights)))

    def mixture(self, rows: Rows) -> Mixture:
        """Each row's predictive distribution."""
        starts, components, weights, eta, _ = self.predictor(rows).mixture(False)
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
        if self.outcome.is_gaussian and (overshoot := self.layout.overshoot(rows)).any():
            # Far from the data, the response is at least as uncertain as it is overall.
            doubt = 2 * self.outcome.overall_sd * overshoot / (1 + overshoot)
            phi = 1 / (1 / phi + np.repeat(doubt**2, counts))
        return Mixture(
            family,
            starts,
            weights,
            Terms(eta, phi, np.repeat(rows.response.trials, counts)),
            components,
        )


class LayerFit:
    """A layer ready to sample. It outlives an interrupt, to give the draws so far."""

    def __init__(self, recipe: Recipe, rows: Rows, schedule: Schedule) -> None:
        self.layout = fit_layout(recipe, rows)
        self.schedule = schedule
        self.groups, group_starts = None, []
        if rows.group is not None:
            order = np.argsort(rows.group, kind="stable")
            self.groups, firsts = np.unique(rows.group[order], return_index=True)
            rows, group_starts = rows.take(order), [*firsts.tolist(), len(rows)]
        table, missing = self.layout.encode(rows)
        self.problem = Problem(
            self.layout.blocks(missing), table, missing, group_starts, recipe.prior
        )

    def run(self, seed: np.random.SeedSequence, runner: Runner) -> Layer:
        return Layer(self.layout, sample(self.problem, self.schedule, seed, runner), self.groups)

    def salvaged(self, chains: dict[int, Any]) -> Layer | None:
        draws = gather([chains[number] for number in sorted(chains)], self.problem, self.schedule)
        return None if draws is None else Layer(self.layout, draws, self.groups)
