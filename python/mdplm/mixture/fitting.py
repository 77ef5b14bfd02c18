"""Fits one layer, and samples for longer until its chains agree on the populations."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from mdplm.data.rows import Rows
from mdplm.mixture.convergence import LEAST_SAMPLE_SIZE, MOST_R_HAT, effective_size, r_hat
from mdplm.mixture.draws import Draws
from mdplm.mixture.fitted import Layer
from mdplm.mixture.layout import Recipe, fit_layout, is_by_group
from mdplm.mixture.populations import Populations
from mdplm.mixture.sampling import Problem, Schedule, child_seed, gather, sample
from mdplm.running import Runner

# The longest run has this many times the first's thinning. A fresh start often cures one stray
# chain, so no run is more than _MOST_GROWTH times the last.
_MOST_THINNING, _MOST_GROWTH = 16, 4
# The most sweeps x rows x (columns + 4) x populations in one run, where the chains' likelihoods
# are within _NEAR_R_HAT and where they are not
_NEAR_BUDGET, _FAR_BUDGET, _NEAR_R_HAT = 1.2e9, 3e8, 1.25


def _lengthening(populations: Populations, schedule: Schedule, most: int) -> int:
    """How many times longer the next run should be: 1 if there is no need, or no budget."""
    layer = populations.layer
    is_near = populations.is_modal.mean() > 0.5 and r_hat(layer.draws.log_likelihood) < _NEAR_R_HAT
    columns = layer.layout.places.n_regressors + 4
    cost = schedule.sweeps * len(populations.rows) * columns * populations.count
    most = min(most, _MOST_GROWTH, int((_NEAR_BUDGET if is_near else _FAR_BUDGET) // cost))
    if most < 2:
        return 1  # without the cost of relabelling
    traces = np.stack(list(populations.checked_traces().values()))
    fewest = effective_size(traces).min()
    if r_hat(traces).max() < MOST_R_HAT and fewest > LEAST_SAMPLE_SIZE:
        return 1
    return int(min(max(2, np.ceil(1.3 * LEAST_SAMPLE_SIZE / fewest)), most))


class LayerFit:
    """A layer ready to sample. It outlives an interrupt, to give the draws so far."""

    def __init__(self, recipe: Recipe, rows: Rows, schedule: Schedule) -> None:
        self.layout = layout = fit_layout(recipe, rows)
        self.schedule = schedule
        self.groups, group_starts = None, []
        group_columns: list[int] = []
        if rows.group is not None:
            order = np.argsort(rows.group, kind="stable")
            self.groups, firsts = np.unique(rows.group[order], return_index=True)
            rows, group_starts = rows.take(order), [*firsts.tolist(), len(rows)]
            if recipe.has_populations:
                rows, group_columns = self._read_by_group(rows)
        self.rows = rows
        table, missing = layout.encode(rows)
        self.problem = Problem(
            layout.blocks(missing),
            table,
            missing,
            group_starts,
            recipe.prior,
            recipe.has_populations,
            recipe.n_components,
            group_columns,
        )
        self._earlier: Layer | None = None

    def _read_by_group(self, rows: Rows) -> tuple[Rows, list[int]]:
        """The rows with each group's own values filled in, and the table's columns for those."""
        assert rows.group is not None
        own, features, places = (
            is_by_group(rows.x, rows.group),
            self.layout.features,
            self.layout.places,
        )
        if any(feature.locates and not own[feature.source] for feature in features):
            return rows, []
        known = pd.DataFrame(rows.x).groupby(rows.group).transform("first").to_numpy()
        columns = [
            place
            for j, feature in enumerate(features)
            if own[feature.source]
            for place in places.regressors[j] + places.extra[j]
        ]
        return replace(rows, x=np.where(own, known, rows.x)), columns

    def run(self, seed: np.random.SeedSequence, runner: Runner) -> Layer:
        """Each run starts afresh, which keeps every job a pure function of its seed."""
        first, attempt = self.schedule, 0
        while True:
            layer = self._layer(sample(self.problem, self.schedule, seed, runner), runner)
            if not (self.layout.has_populations and first.open_ended):
                return layer
            self._earlier = layer
            most = _MOST_THINNING * first.thin // self.schedule.thin
            factor = _lengthening(Populations(layer, self.rows), self.schedule, most)
            if factor == 1:
                return layer
            self.schedule = replace(
                self.schedule,
                warmup=int(self.schedule.warmup * np.sqrt(factor)),
                thin=self.schedule.thin * factor,
            )
            seed = child_seed(seed, first.chains, attempt := attempt + 1)
            runner.monitor.extend(self.schedule.sweeps)

    def run_unchecked(self, seed: np.random.SeedSequence, runner: Runner) -> Layer:
        """For a layer that only predicts, and needs no traces."""
        return Layer(self.layout, sample(self.problem, self.schedule, seed, runner), self.groups)

    def _layer(self, draws: Draws, runner: Runner) -> Layer:
        """With a regression's log likelihood: that of y given x."""
        layer = Layer(self.layout, draws, self.groups)
        if self.layout.outcome is None:
            return layer
        first = replace(layer, draws=draws.take(np.zeros(1, dtype=int)))

        def log_likelihoods(rows: Rows) -> np.ndarray:
            runner.monitor.advance()
            totals = layer.predictor(rows).log_likelihoods()
            # The core leaves out terms in the response alone, which any one draw reveals.
            whole = first.mixture(rows).logpdf(rows.response.y, rows.response.censored)
            return totals - totals[0] + whole.sum()

        size = int(np.clip(len(self.rows) // 128 * 64, 256, 2048))
        jobs = (partial(log_likelihoods, piece) for piece in self.rows.pieces(size))
        totals = np.sum(runner.map(jobs, in_process=True), axis=0)
        totals -= len(self.rows) * np.log(self.layout.outcome.family.unit)
        draws = replace(draws, log_likelihood=totals.reshape(draws.n_clusters.shape))
        return replace(layer, draws=draws)

    def salvaged(self, chains: dict[int, Any]) -> Layer | None:
        if self._earlier is not None:
            return self._earlier
        draws = gather([chains[number] for number in sorted(chains)], self.problem, self.schedule)
        if draws is None:
            return None
        # Ctrl-C must not wait for a pass over every row.
        unknown = replace(draws, log_likelihood=np.full(draws.n_clusters.shape, np.nan))
        return Layer(self.layout, draws if self.layout.outcome is None else unknown, self.groups)
