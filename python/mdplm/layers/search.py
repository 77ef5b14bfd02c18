"""Lee's Procedure 1: add layers greedily while cross-validation approves (docs/model.md)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from mdplm.data.rows import Rows
from mdplm.families import Gaussian
from mdplm.layers.calibration import least_stretch
from mdplm.layers.climb import Climb, Overfit
from mdplm.layers.copies import without_leaks
from mdplm.layers.extensions import Step
from mdplm.layers.folds import Split
from mdplm.layers.validation import Fold, Judge, average_errors
from mdplm.mixture.layout import Recipe
from mdplm.mixture.sampling import Schedule, child_seed
from mdplm.running import Runner

RATES = [round(0.01 * step, 2) for step in range(1, 11)]
_SHARES = (1.0, 0.97, 0.9, 0.75, 0.5, 0.25)
_FEW_ROWS = 300


@dataclass(frozen=True)
class Plan:
    is_published: bool
    layers: int | None
    max_layers: int
    rates: list[float]


@dataclass
class Findings:
    """``path`` has a record for each layer fitted, and ``trials`` for each rate tried."""

    steps: list[Step] = field(default_factory=list)
    stretches: list[float] = field(default_factory=list)
    shares: list[float] = field(default_factory=list)
    path: list[dict[str, Any]] = field(default_factory=list)
    trials: list[dict[str, Any]] = field(default_factory=list)
    validation_sizes: list[int] = field(default_factory=list)
    is_published: bool = False


@dataclass
class Candidate:
    step: Step
    share: float
    folds: list[Fold]


class Search:
    def __init__(
        self,
        recipe: Recipe,
        rows: Rows,
        splits: list[Split],
        plan: Plan,
        schedule: Schedule,
        seed: np.random.SeedSequence,
        runner: Runner,
    ) -> None:
        self.recipe, self.rows, self.plan = recipe, rows, plan
        complete = rows.is_complete
        splits = without_leaks(rows, splits) if recipe.finds_copies else splits
        splits = [(training, validation[complete[validation]]) for training, validation in splits]
        self.splits = splits = [
            split for split in splits if all(complete[part].any() for part in split)
        ]
        if plan.layers and not splits:
            raise ValueError(f"layers={plan.layers} needs complete rows on both sides of a split")
        self.seed, self.runner = seed, runner
        # Chains only have to rank the candidates, but small tables can afford to settle fully.
        self.schedule = replace(
            schedule,
            chains=min(schedule.chains, 4),
            warmup=min(schedule.warmup, 250 if len(rows) <= _FEW_ROWS else 100),
            draws=min(schedule.draws, 12),
            thin=2,
        )
        self.is_gaussian = isinstance(recipe.family, Gaussian)
        self.findings = Findings(validation_sizes=[len(validation) for _, validation in splits])

    def run(self) -> Findings:
        if not self.splits:
            return Findings(stretches=[1.0], shares=[1.0])
        self.judge = Judge(self.rows, self.splits, self.is_gaussian)
        starts = [
            partial(
                Climb.start,
                self.recipe,
                [self.rows.take(part) for part in split],
                self.schedule,
                child_seed(self.seed, 0, number),
                self.runner.inline(),
            )
            for number, split in enumerate(self.splits)
        ]
        current = Candidate(Step(np.nan), 1.0, self._fit("validating layer 0", starts))
        self._record(current, is_kept=True)
        while len(self.findings.steps) < (
            self.plan.max_layers if self.plan.layers is None else self.plan.layers
        ):
            candidate = self._best_next_layer(current.folds)
            if candidate is None:
                break
            is_kept = self.plan.layers is not None or self._is_better(candidate, current)
            self._record(candidate, is_kept)
            if not is_kept:
                break
            self.findings.steps.append(candidate.step)
            current = candidate
        return self.findings

    def _fit(self, description: str, fits: Sequence[Callable[[], Climb]]) -> list[Fold]:
        with self.runner.monitor.stage(description, len(fits) * self.schedule.sweeps):
            return self.runner.map(partial(Fold.score, fit) for fit in fits)

    def _record(self, candidate: Candidate, is_kept: bool) -> None:
        settings = {"noise_rate": candidate.step.noise_rate, "share": candidate.share}
        self.findings.path.append(settings | average_errors(candidate.folds) | {"kept": is_kept})
        if is_kept:
            covered = [fold.coverage for fold in candidate.folds if fold.coverage is not None]
            is_left_out = self._pools and bool(self.findings.stretches)
            self.findings.stretches.append(least_stretch(covered, is_left_out) if covered else 1.0)
            self.findings.shares.append(candidate.share)

    def _note_trial(self, rate: float, score: float) -> None:
        self.findings.trials.append(
            {"layer": len(self.findings.path), "noise_rate": rate, "score": score}
        )

    @property
    def _pools(self) -> bool:
        """Folds hold whole groups, so they cannot tell what share would suit a known one."""
        return not self.plan.is_published and self.rows.group is None

    @property
    def _adds_scale(self) -> bool:
        """Whether the next layer is the first with a noise scale."""
        return self.is_gaussian and self._pools and not self.findings.steps

    def _promising_steps(self, folds: list[Fold], overfits: list[Overfit]) -> list[Step]:
        """The steps worth a layer's fit, judged by default by their overfit models alone."""
        if self.plan.is_published:
            return [Step(rate) for rate in self.plan.rates]
        rates, pairs = self.plan.rates, list(zip(folds, overfits, strict=True))
        plain, *losses = (
            np.concatenate(
                [fold.overfit_losses(overfit.values[1], rate) for fold, overfit in pairs]
            )
            for rate in [0, *rates]
        )
        scores = [self.judge.mean(each) for each in losses]
        for rate, score in zip(rates, scores, strict=True):
            self._note_trial(rate, score)
        best = int(np.argmin(scores))
        # These losses show neither what a first noise scale gains, nor a sharper fit to few rows.
        is_promising = (
            self.plan.layers is not None
            or self._adds_scale
            or self.judge.gains(losses[best], plain, self.is_gaussian)
        )
        steps = [Step(rates[0], sharpens=True)] if len(self.rows) <= _FEW_ROWS else []
        if is_promising:
            steps.append(Step(rates[best]))
        return steps

    def _best_next_layer(self, folds: list[Fold]) -> Candidate | None:
        """None if no step is worth fitting."""
        depth, plan, inline = len(self.findings.path), self.plan, self.runner.inline()
        overfits = self.runner.map(
            partial(fold.climb.overfit, plan.is_published, inline.monitor) for fold in folds
        )
        chosen: list[Candidate] = []
        for step in self._promising_steps(folds, overfits):
            rate = step.noise_rate
            fits = [
                partial(
                    fold.climb.next_layer,
                    overfit,
                    step,
                    self.schedule,
                    child_seed(self.seed, depth, number),
                    inline,
                )
                for number, (fold, overfit) in enumerate(zip(folds, overfits, strict=True))
            ]
            fitted = self._fit(f"validating layer {depth}, noise rate {rate:g}", fits)
            for share in _SHARES if self._pools else _SHARES[:1]:
                pooled = [new.pooled(old, share) for new, old in zip(fitted, folds, strict=True)]
                chosen.append(Candidate(step, share, pooled))
            if plan.is_published:
                self._note_trial(rate, self._cost(chosen[-1]))
            chosen = [min(chosen, key=self._cost)]
        return chosen[0] if chosen else None

    def _cost(self, candidate: Candidate) -> float:
        if self.plan.is_published:
            return average_errors(candidate.folds)["cMSE"]
        return self.judge.cost(candidate.folds)

    def _is_better(self, candidate: Candidate, current: Candidate) -> bool:
        if self.plan.is_published:
            return self._cost(candidate) < self._cost(current)
        return self.judge.is_better(candidate.folds, current.folds, self._adds_scale)
