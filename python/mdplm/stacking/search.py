"""Lee's Procedure 1: add layers greedily while cross-validation approves (docs/model.md)."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from mdplm.families import Gaussian
from mdplm.inputs.rows import Rows
from mdplm.layer.layout import Recipe
from mdplm.layer.outcome import stray_responses
from mdplm.layer.sampling import Schedule, child_seed
from mdplm.running import Runner
from mdplm.stacking.calibration import coverage, least_stretch
from mdplm.stacking.climb import Climb, Overfit
from mdplm.stacking.folds import Split
from mdplm.stacking.scores import combined_mse, errors_of

RATES = [round(0.01 * step, 2) for step in range(1, 11)]
# A layer must lower the validation loss by one standard error, by this share, and by this many
# rows' worth, which is about what a useless parameter can gain by chance.
_LEAST_SHARE, _LEAST_ROWS = 0.005, 4.0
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

    rates: list[float] = field(default_factory=list)
    stretches: list[float] = field(default_factory=list)
    path: list[dict[str, Any]] = field(default_factory=list)
    trials: list[dict[str, Any]] = field(default_factory=list)
    validation_sizes: list[int] = field(default_factory=list)
    is_published: bool = False


@dataclass
class Scored:
    climb: Climb
    errors: dict[str, float]
    losses: np.ndarray
    coverage: list[np.ndarray]  # one, for a Gaussian response


def _score(fit: Callable[[], Climb]) -> Scored:
    climb = fit()
    training, validation = (errors_of(climb.family, part.given, part.mean) for part in climb.parts)
    errors = {f"train_{name}": value for name, value in training.items()}
    errors |= {f"valid_{name}": value for name, value in validation.items()}
    errors["cMSE"] = combined_mse(training["MSE"], validation["MSE"])
    losses, is_gaussian = climb.losses(), isinstance(climb.family, Gaussian)
    if not is_gaussian:
        errors["valid_log_loss"] = float(losses.mean())
    return Scored(
        climb, errors, losses, [coverage(climb.layer, climb.parts[1].seen)] if is_gaussian else []
    )


def _overfit(climb: Climb, plan: Plan, runner: Runner) -> tuple[Overfit, np.ndarray]:
    """Also the quick losses at a rate of zero, and then at each rate."""
    overfit = climb.overfit(plan.is_published, runner.monitor)
    return overfit, np.array([climb.overfit_losses(overfit, rate) for rate in [0, *plan.rates]])


def _average(folds: list[Scored]) -> dict[str, float]:
    return {name: float(np.mean([fold.errors[name] for fold in folds])) for name in folds[0].errors}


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
        validated = np.concatenate([validation for _, validation in splits] or [np.zeros(0, int)])
        # A gross outlier's error would drown every comparison.
        self.is_judged = ~stray_responses(rows.y, rows.x)[validated]
        self.units = (np.arange(len(rows)) if rows.group is None else rows.group)[validated][
            self.is_judged
        ]
        self.findings = Findings(validation_sizes=[len(validation) for _, validation in splits])

    def run(self) -> Findings:
        if not self.splits:
            return Findings(stretches=[1.0])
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
        folds = self._fit("validating layer 0", starts)
        self._record(folds, np.nan, is_kept=True)
        while len(self.findings.rates) < (
            self.plan.max_layers if self.plan.layers is None else self.plan.layers
        ):
            rate, candidate = self._best_next_layer(folds)
            if not candidate:
                break
            is_kept = self.plan.layers is not None or self._is_better(candidate, folds)
            self._record(candidate, rate, is_kept)
            if not is_kept:
                break
            self.findings.rates.append(rate)
            folds = candidate
        return self.findings

    def _fit(self, description: str, fits: list[Any]) -> list[Scored]:
        with self.runner.monitor.stage(description, len(fits) * self.schedule.sweeps):
            return self.runner.map(partial(_score, fit) for fit in fits)

    def _record(self, folds: list[Scored], rate: float, is_kept: bool) -> None:
        self.findings.path.append({"noise_rate": rate, **_average(folds), "kept": is_kept})
        if is_kept:
            covered = [part for fold in folds for part in fold.coverage]
            self.findings.stretches.append(least_stretch(covered) if covered else 1.0)

    def _note_trial(self, rate: float, score: float) -> None:
        self.findings.trials.append(
            {"layer": len(self.findings.path), "noise_rate": rate, "score": score}
        )

    def _promising_rates(self, quick_losses: np.ndarray) -> list[float]:
        """The rates worth a layer's fit, judged by their overfit models alone."""
        rates, (plain, *losses) = self.plan.rates, quick_losses
        scores = [float(row[self.is_judged].mean()) for row in losses]
        for rate, score in zip(rates, scores, strict=True):
            self._note_trial(rate, score)
        best = int(np.argmin(scores))
        is_promising = self.plan.layers is not None or self._gains(losses[best], plain)
        # A layer can also gain by sharpening the last one, which these losses do not show.
        is_cheap = len(self.rows) <= _FEW_ROWS
        return sorted({*[rates[0]] * is_cheap, *[rates[best]] * is_promising})

    def _best_next_layer(self, folds: list[Scored]) -> tuple[float, list[Scored]]:
        """No folds come back if no rate is worth fitting."""
        depth, rates, inline = len(self.findings.path), self.plan.rates, self.runner.inline()
        overfits = self.runner.map(
            partial(_overfit, fold.climb, self.plan, inline) for fold in folds
        )
        if not self.plan.is_published:
            rates = self._promising_rates(np.hstack([losses for _, losses in overfits]))
        chosen: tuple[float, list[Scored]] = (np.nan, [])
        for rate in rates:
            fits = [
                partial(
                    fold.climb.next_layer,
                    overfit,
                    rate,
                    self.schedule,
                    child_seed(self.seed, depth, number),
                    inline,
                )
                for number, (fold, (overfit, _)) in enumerate(zip(folds, overfits, strict=True))
            ]
            candidate = self._fit(f"validating layer {depth}, noise rate {rate:g}", fits)
            if self.plan.is_published:
                self._note_trial(rate, self._criterion(candidate))
            if not chosen[1] or self._criterion(candidate) < self._criterion(chosen[1]):
                chosen = (rate, candidate)
        return chosen

    def _criterion(self, folds: list[Scored]) -> float:
        if self.plan.is_published:
            return _average(folds)["cMSE"]
        return float(np.concatenate([fold.losses for fold in folds])[self.is_judged].mean())

    def _is_better(self, candidate: list[Scored], current: list[Scored]) -> bool:
        lowers_cmse = _average(candidate)["cMSE"] < _average(current)["cMSE"]
        if self.plan.is_published:
            return lowers_cmse
        new, old = (
            np.concatenate([fold.losses for fold in folds]) for folds in (candidate, current)
        )
        return self._gains(new, old) and (
            lowers_cmse or not self.is_gaussian or not self.is_judged.all()
        )

    def _gains(self, new: np.ndarray, old: np.ndarray) -> bool:
        """Gains are shares of the squared error, or their like: twice the change in log score."""
        new, old = new[self.is_judged], old[self.is_judged]
        unit = old.mean() if self.is_gaussian else 0.5
        if not unit > 0:
            return False
        place = np.unique(self.units, return_inverse=True)[1]
        gains = np.bincount(place, (old - new) / unit)
        noise = gains.std() * np.sqrt(len(gains))
        return bool(gains.sum() > max(noise, _LEAST_SHARE * len(old), _LEAST_ROWS))
