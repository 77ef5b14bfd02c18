"""A layer's chains, continued in stages until they agree, or plainly will not within a budget.

Budgets are in the core's units of work, which unlike seconds are the same in every run.
"""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from mdplm.mixture.convergence import LEAST_SAMPLE_SIZE, effective_size, fewest_draws, r_hat
from mdplm.mixture.draws import Draws
from mdplm.mixture.sampling import (
    Problem,
    Run,
    Schedule,
    check_memory,
    child_seed,
    gather,
    label_stride,
)
from mdplm.running import Runner

# About a second of one core's work
_SECOND = 3.5e8
# For all stages, where most draws have one count of populations, and where they do not
_NEAR_BUDGET, _FAR_BUDGET = 10 * _SECOND, 2 * _SECOND
_MOST_THIN, _FIRST_WARMUP = 40, 150
# Fewer effective draws than the first mean that some chain was still on its way. Fewer than the
# second, in each half of the chains, mean that they are not merely waiting for a straggler.
STRAY_SAMPLE_SIZE, _STUCK_SAMPLE_SIZE = 100, 15
_SCOUT_DRAWS, _MOST_RESTARTS = 25, 3
# Chains that differ in their counts, and average more populations than this, are tracing a curve.
_MANY = 7


def quick_budget(n_rows: int, n_variables: int) -> float:
    """Well under the time that boosting takes on such a table, as either grows."""
    size = max(n_rows * (n_variables + 1) / 1e4, 1)
    return float(0.6 * _SECOND * np.sqrt(size) * (1 + n_variables / 40))


class Stages:
    """``schedule`` describes ``draws``: all the sweeps before those count as warm-up."""

    def __init__(
        self, problem: Problem, full: Schedule, seed: np.random.SeedSequence, runner: Runner
    ) -> None:
        check_memory(problem, full)
        self._problem, self._full, self._runner = problem, full, runner
        self._runs = [Run(problem, full, number, seed) for number in range(full.chains)]
        self._first_stages = [0] * full.chains  # of each run
        self._stages: list[Schedule] = []
        self._efforts: list[float] = []
        self._latest: list[dict[str, Any]] = []
        self._spent, self._sweeps, self._budget = 0.0, 0, _NEAR_BUDGET
        self.schedule = full

    def run(self, stage: Schedule, joins: bool = False) -> Draws:
        """If the stage ``joins`` the one before, its draws are spread over both."""
        if self._stages:
            self._runner.monitor.extend(stage.chains * stage.draws * stage.thin)
        self._efforts.append(self._effort() if self._stages else 1.0)
        self._stages.append(stage)
        plan = list(zip(self._stages, self._efforts, strict=True))
        jobs = (
            partial(
                run.through,
                [step for step in plan[first:] if run.number < step[0].chains],
                self._runner.monitor,
            )
            for run, first in zip(self._runs[: stage.chains], self._first_stages, strict=False)
        )
        earlier, self._latest = self._latest, self._runner.map(jobs)
        self._spent += sum(chain["work"] for chain in self._latest)
        self._sweeps = min(chain["warmup"] or self._sweeps for chain in self._latest)
        self._sweeps += stage.draws * stage.thin
        chains, thin = self._latest, stage.thin
        if joins:
            chains = [part for pair in zip(earlier, chains, strict=True) for part in pair]
        draws = gather(chains, self._problem, self._full)
        assert draws is not None
        if joins:
            steps, before = np.arange(1, stage.draws + 1), self._stages[-2].thin
            times = np.r_[steps * before, stage.draws * before + steps * thin]
            firsts, thin = 2 * stage.draws * np.arange(stage.chains)[:, None], thin + before
            draws = draws.take(firsts + np.searchsorted(times, steps * thin))
        self.schedule = replace(stage, warmup=self._sweeps - stage.draws * thin, thin=thin)
        self._counts = draws.n_clusters
        return draws

    def first(self, budget: float | None) -> Draws:
        """With a ``budget``, two chains scout first, and the rest follow only if it allows."""
        full = self._full
        stage = replace(full, warmup=min(full.warmup, _FIRST_WARMUP), thin=1)
        if budget is None:
            return self.run(stage)
        scouts = replace(stage, chains=min(full.chains, 2), draws=_SCOUT_DRAWS)
        for run in self._runs:
            run.warmup_work = 0.7 * budget / scouts.chains
        draws = self.run(scouts)
        if self._counts.mean() > _MANY or self._spent > budget:
            self._budget = 0
            return draws
        self._budget = 2 * budget + _SECOND
        # As many chains as there is work for, which have as many draws as the full schedule's
        warmup = max(self._spent / scouts.chains - _SCOUT_DRAWS * self._sweep_work, 0)
        for chains in range(full.chains, scouts.chains - 1, -2):
            stage = replace(stage, chains=chains, draws=full.chains * full.draws // chains)
            cost = (chains - scouts.chains) * warmup + chains * stage.draws * self._sweep_work
            if self._spent + cost < self._budget:
                return self.run(stage)
        self._budget = 0
        return draws

    def _effort(self) -> float:
        """Splits, merges, births and deaths get more of the work while they are what is lacking."""
        if self._counts.size < self._full.chains * self._full.draws / 2:
            return 1.0
        return 0.3 if effective_size(self._counts) > 1.5 * LEAST_SAMPLE_SIZE else 2.0

    @property
    def count(self) -> int:
        return len(self._stages)

    @property
    def _sweep_work(self) -> float:
        return float(np.mean([chain["sweep_work"] for chain in self._latest]))

    @property
    def _is_near(self) -> bool:
        return bool(np.bincount(self._counts.ravel()).max() > self._counts.size / 2)

    @property
    def is_hopeless(self) -> bool:
        """Whether it is plain, without relabelling, that the draws fall short for good."""
        is_curve = not self._is_near and self._counts.mean() > _MANY and r_hat(self._counts) > 1.2
        return bool(is_curve or self._budget == 0)

    def _room(self) -> int:
        """The most thinning that a further stage may have."""
        last = self._stages[-1]
        budget = self._budget * (1 if self._is_near else _FAR_BUDGET / _NEAR_BUDGET)
        sweep_work = self._sweep_work * (1.5 + self._effort()) / (1.5 + self._efforts[-1])
        affordable = (budget - self._spent) / (last.chains * last.draws * sweep_work)
        most = int(min(affordable, _MOST_THIN - last.thin))
        return most if most + last.thin >= 1.3 * self.schedule.thin and most >= last.thin / 2 else 0

    def restarted(self, chains: np.ndarray) -> Draws | None:
        """Repeats the last stage, with those chains started afresh, if there is room."""
        if not len(chains) or self.count > _MOST_RESTARTS or self._room() < self._stages[-1].thin:
            return None
        for number in chains:
            run = self._runs[number]
            self._runs[number] = replace(run, seed=child_seed(run.seed, number, self.count))
            self._first_stages[number] = self.count
        return self.run(self._stages[-1])

    def longer(self, traces: np.ndarray, fewest: float) -> Draws | None:
        """Runs another stage if that could help the traces, whose least effective size is given."""
        last, thin, room = self._stages[-1], self.schedule.thin, self._room()
        wanted = int(np.ceil(thin * max(1.3 * LEAST_SAMPLE_SIZE / fewest, 1.5)))
        # A few chains have too few draws to be enough, however far apart those are.
        if room == 0 or 0.8 * self._counts.size < fewest < LEAST_SAMPLE_SIZE:
            return None
        if self.count > 1 and fewest < STRAY_SAMPLE_SIZE:
            halves = np.array_split(traces, min(last.chains, 2), axis=1)
            is_stuck = max(map(fewest_draws, halves)) < _STUCK_SAMPLE_SIZE
            if is_stuck or (self.count > 2 and wanted > 8 * (room + last.thin)):
                return None
        if fewest < STRAY_SAMPLE_SIZE and room >= thin:  # the last stage then counts as warm-up
            return self.run(replace(last, thin=min(2 * thin + 1, room)))
        joins = label_stride(self._problem, self._full) == 1
        return self.run(replace(last, thin=min(wanted - joins * last.thin, room)), joins)
