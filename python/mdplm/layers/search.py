"""Lee's Procedure 1: add layers greedily while cross-validation approves (docs/model.md)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from mdplm.data.rows import Rows
from mdplm.layers.calibration import coverage
from mdplm.layers.folds import Split
from mdplm.layers.growth import GrowingStack
from mdplm.layers.procedure import Folds, Procedure
from mdplm.layers.scores import average_errors
from mdplm.layers.stack import Stack, Stage, Step
from mdplm.mixture.fitted import Layer
from mdplm.mixture.fitting import LayerFit
from mdplm.mixture.layout import Recipe
from mdplm.mixture.sampling import Schedule, child_seed
from mdplm.running import Runner


@dataclass(frozen=True)
class SearchRecord:
    """``path`` has an entry for each layer fitted, and ``trials`` for each rate tried."""

    procedure: str
    path: list[dict[str, float]] = field(default_factory=list)
    trials: list[dict[str, float]] = field(default_factory=list)
    validation_sizes: list[int] = field(default_factory=list)
    # As in a file of format 1, whose layers above 0 were fitted without them
    skipped_incomplete_rows: bool = False


def _covered(grow: Callable[[], GrowingStack]) -> tuple[GrowingStack, np.ndarray | None]:
    fold = grow()
    layer = fold.validation.stage.predicting
    return fold, coverage(layer, fold.validation.seen) if layer.outcome.is_gaussian else None


def _scored(fold: GrowingStack) -> GrowingStack:
    fold.validation.log_density()
    return fold


class Search:
    def __init__(
        self,
        procedure: Procedure,
        recipe: Recipe,
        rows: Rows,
        schedule: Schedule,
        seed: np.random.SeedSequence,
        runner: Runner,
    ) -> None:
        self.procedure, self.recipe, self.rows = procedure, recipe, rows
        self.schedule, self.seed, self.runner = schedule, seed, runner
        # These chains only have to rank the candidates.
        self.fold_schedule = schedule.shortened(chains=2, warmup=100, draws=12)
        self.plain_fold_schedule = self.fold_schedule
        self.record, self.stack = SearchRecord(procedure.name), Stack([])

    def run(self) -> None:
        """Fits layer 0, chooses the later layers, and refits those on every row.

        ``stack`` can be used at whatever point this is interrupted.
        """
        # A schedule or a count of populations shows that the user wants layer 0 for itself.
        is_usual = self.schedule == Schedule.for_rows(len(self.rows))
        is_quick = self.procedure.may_cover and is_usual and self.recipe.n_components is None
        first = self._plain_layer(is_quick)
        if is_quick and first.draws.count < self.schedule.chains * self.schedule.draws:
            # It stopped early, so its sweeps are costly, and a fold's get no more.
            warmup = min(self.first_schedule.warmup, self.fold_schedule.warmup)
            self.plain_fold_schedule = replace(self.fold_schedule, chains=1, warmup=warmup)
        rng = np.random.default_rng(child_seed(self.seed, 1))
        splits = [s for s in self.procedure.splits(first, self.rows, rng) if all(map(len, s))]
        if self.procedure.layers and not splits:
            raise ValueError(f"layers={self.procedure.layers} needs more distinct rows")
        plain, *chosen = self._choose(splits) if splits else [Stage(first)]
        if is_quick and not (chosen or first.is_settled):
            first = self._plain_layer(False)
        self.stack = Stack([replace(plain, layer=first, is_covered=False)])
        monitor, growing = self.runner.monitor, None
        for depth, stage in enumerate(chosen, start=1):
            assert stage.extension is not None
            schedule = stage.extension.schedule(self.schedule)
            with monitor.stage(f"sampling layer {depth}", schedule.sweeps):
                growing = growing or self._start(first, self.runner, self.rows)
                overfit = self.procedure.overfit(growing, self.runner, stage.extension.step)
                seed = child_seed(self.seed, 3, depth)
                growing = growing.grown(
                    overfit, stage.extension.step, schedule, seed, self.runner
                ).adjusted(share=stage.share, stretch=stage.stretch)
            refitted = replace(growing.training.stage, training=growing.training.seen)
            self.stack = Stack([*self.stack.stages, refitted])

    def _plain_layer(self, is_quick: bool) -> Layer:
        fit, monitor = LayerFit(self.recipe, self.rows, self.schedule), self.runner.monitor
        layer, monitor.salvage = None, {}
        try:
            with monitor.stage("sampling", self.schedule.sweeps):
                layer = fit.run(child_seed(self.seed, 0), self.runner, is_quick)
            return layer
        finally:
            layer, monitor.salvage = layer or fit.salvaged(monitor.salvage), None
            if layer:
                self.stack, self.first_schedule = Stack([Stage(layer)]), fit.schedule

    def _start(
        self, layer: Layer, runner: Runner, training: Rows, *validation: Rows
    ) -> GrowingStack:
        parts = [training.take(self.procedure.carried_up(training)), *validation]
        return GrowingStack.start(self.recipe, layer, parts, runner)

    def _plain_fold(self, number: int, split: Split) -> GrowingStack:
        training, validation = map(self.rows.take, split)
        fit = LayerFit(self.recipe, training, self.plain_fold_schedule)
        layer = fit.run_unchecked(child_seed(self.seed, 2, 0, number), self.runner.inline())
        return self._start(layer, self.runner.inline(), training, validation)

    def _choose(self, splits: list[Split]) -> list[Stage]:
        """One fold's stage for each layer that is kept."""
        procedure = self.procedure
        self.record.validation_sizes.extend(len(validation) for _, validation in splits)
        starts = [partial(self._plain_fold, *numbered) for numbered in enumerate(splits)]
        current = self._validated("validating layer 0", starts)
        self._note(current, is_kept=True)
        stages = [current[0].training.stage]
        for depth in range(procedure.max_layers if procedure.layers is None else procedure.layers):
            candidate = self._best_next_layer(current, depth + 1)
            if candidate is None:
                break
            is_kept = procedure.layers is not None or procedure.is_better(candidate, current)
            self._note(candidate, is_kept)
            if not is_kept:
                break
            current = candidate
            stages.append(current[0].training.stage)
        return stages

    def _best_next_layer(self, folds: Folds, depth: int) -> Folds | None:
        """None if no step is worth fitting."""
        procedure, inline = self.procedure, self.runner.inline()
        overfits = self.runner.map(partial(procedure.overfit, f, inline) for f in folds)
        steps, scores = procedure.steps(folds, overfits)
        best: list[Folds] = []
        costs = []
        for step in steps:
            fits = [
                partial(
                    fold.grown,
                    overfit,
                    step,
                    overfit.extension.fold_schedule(self.fold_schedule),
                    child_seed(self.seed, 2, depth, number),
                    inline,
                )
                for number, (fold, overfit) in enumerate(zip(folds, overfits, strict=True))
            ]
            grown = self._validated(f"validating layer {depth}, rate {step.noise_rate:g}", fits)
            shared = [[f.adjusted(share=share) for f in grown] for share in procedure.shares(grown)]
            costs.append(procedure.cost(grown))
            best = [min(best + shared, key=procedure.cost)]
        self.record.trials.extend(
            {"layer": depth, "noise_rate": rate, "score": score}
            for rate, score in zip(procedure.rates, scores or costs, strict=True)
        )
        return best[0] if best else None

    def _validated(self, description: str, fits: Sequence[Callable[[], GrowingStack]]) -> Folds:
        """The folds' stacks, calibrated and then scored, as users would get them."""
        with self.runner.monitor.stage(description, len(fits) * self.fold_schedule.sweeps):
            results = self.runner.map(partial(_covered, fit) for fit in fits)
            folds = [fold for fold, _ in results]
            coverages = [covered for _, covered in results if covered is not None]
            stretch = self.procedure.stretch(folds, coverages) if coverages else 1.0
            jobs = (partial(_scored, fold.adjusted(stretch=stretch)) for fold in folds)
            return self.runner.map(jobs, in_process=True)

    def _note(self, folds: Folds, is_kept: bool) -> None:
        stage = folds[0].training.stage
        step = stage.extension.step if stage.extension else Step(np.nan)
        settings = {"noise_rate": step.noise_rate, "share": stage.share}
        self.record.path.append(settings | average_errors(folds) | {"kept": is_kept})
