"""Fits one layer, and samples for longer until its chains agree on the populations."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from mdplm.data.rows import Rows
from mdplm.mixture.convergence import LEAST_SAMPLE_SIZE, fewest_draws
from mdplm.mixture.draws import Draws
from mdplm.mixture.fitted import Layer
from mdplm.mixture.layout import Recipe, fit_layout, is_by_group
from mdplm.mixture.populations import Populations
from mdplm.mixture.sampling import Problem, Schedule, gather
from mdplm.mixture.stages import STRAY_SAMPLE_SIZE, Stages, quick_budget
from mdplm.running import Runner

_FEW_ROWS, _ENDING_DRAWS = 2500, 10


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

    def run(self, seed: np.random.SeedSequence, runner: Runner, is_quick: bool = False) -> Layer:
        """An open-ended run ``is_quick`` if it may stop at a few dozen draws.

        It does so where the populations are many, or their sweeps costly.
        """
        stages = Stages(self.problem, self.schedule, seed, runner)
        if not (self.layout.has_populations and self.schedule.open_ended):
            return self._layer(stages.run(self.schedule), runner)
        draws = stages.first(quick_budget(*self.rows.x.shape) if is_quick else None)
        while True:
            self.schedule = stages.schedule
            self._earlier = self._unscored(draws)
            if stages.is_hopeless:
                return self._layer(draws, runner)
            # Each check is costlier than the last, and waits until that one has passed.
            layer, traces = Layer(self.layout, draws, self.groups), draws.n_clusters[None]
            if more := stages.restarted(self._idle_chains(layer)):
                draws = more
                continue
            if fewest_draws(traces) > STRAY_SAMPLE_SIZE or stages.count > 1:
                traces = np.stack(Populations(layer, self.rows).checked_traces())
            if is_scored := (fewest := fewest_draws(traces)) > LEAST_SAMPLE_SIZE:
                layer = self._layer(draws, runner)
                fewest = fewest_draws(traces := layer.draws.log_likelihood[None])
                if fewest > LEAST_SAMPLE_SIZE:
                    return replace(layer, is_settled=True)
            if (more := stages.longer(traces, fewest)) is None:
                return layer if is_scored else self._layer(draws, runner)
            draws = more

    def _idle_chains(self, layer: Layer) -> np.ndarray:
        """Those that end with extra populations which explain nothing more.

        These are left over from the start, and on a large table may outlast any budget.
        """
        counts = layer.draws.n_clusters
        last = np.arange(counts.size).reshape(counts.shape)[:, -_ENDING_DRAWS:]
        extra = counts.ravel()[last].min(axis=1)
        extra -= extra.min()
        if len(self.rows) <= _FEW_ROWS or not extra.any():
            return np.zeros(0, dtype=int)
        ends = replace(layer, draws=layer.draws.take(last))
        logs = sum(map(ends.log_likelihoods, self.rows.pieces(8192)), np.zeros(1))
        scores = logs.reshape(last.shape).mean(axis=1)
        gains = scores - scores[extra == 0].max()
        return np.flatnonzero((extra > 0) & (gains < layer.draws.parameters.shape[1]))

    def run_unchecked(self, seed: np.random.SeedSequence, runner: Runner) -> Layer:
        """For a layer that only predicts, and needs no traces."""
        draws = Stages(self.problem, self.schedule, seed, runner).run(self.schedule)
        return Layer(self.layout, draws, self.groups)

    def _layer(self, draws: Draws, runner: Runner) -> Layer:
        """With a regression's log likelihood: that of y given x."""
        layer = Layer(self.layout, draws, self.groups)
        if self.layout.outcome is None:
            return layer

        def log_likelihoods(rows: Rows) -> np.ndarray:
            runner.monitor.advance()
            return layer.log_likelihoods(rows)

        size = int(np.clip(len(self.rows) // 128 * 64, 256, 2048))
        jobs = (partial(log_likelihoods, piece) for piece in self.rows.pieces(size))
        totals = np.sum(runner.map(jobs, in_process=True), axis=0)
        draws = replace(draws, log_likelihood=totals.reshape(draws.n_clusters.shape))
        return replace(layer, draws=draws)

    def salvaged(self, chains: dict[int, Any]) -> Layer | None:
        if self._earlier is not None:
            return self._earlier
        draws = gather([chains[number] for number in sorted(chains)], self.problem, self.schedule)
        return None if draws is None else self._unscored(draws)

    def _unscored(self, draws: Draws) -> Layer:
        """Ctrl-C must not wait for a pass over every row."""
        unknown = replace(draws, log_likelihood=np.full(draws.n_clusters.shape, np.nan))
        return Layer(self.layout, draws if self.layout.outcome is None else unknown, self.groups)
