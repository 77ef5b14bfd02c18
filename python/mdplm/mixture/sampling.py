"""Runs a layer's chains and gathers their draws."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from mdplm._native import core
from mdplm.errors import whole_number
from mdplm.mixture.draws import Cells, Draws
from mdplm.prior import Prior, as_setting
from mdplm.running import Monitor

if TYPE_CHECKING:
    from mdplm._core import Chain

MEMORY_LIMIT = 4 * 2**30
_MOST_LABELS = 40_000_000
_PILOT_ROWS, _PILOT_UNITS, _PILOT_SWEEPS = 1250, 150, 250
# Each cluster of a wide table is costly, so fewer start: this many over its columns squared
_START_CELLS = 200_000
_LOG_MIXING_PRIOR, _COMPLETE_MIXING = (2.0, 4.0), 1e7
# Cells need not trace the covariates closely, and a sampled alpha would make dozens for a flat one.
_CELL_CONCENTRATION = 0.05


@dataclass(frozen=True)
class Schedule:
    """One that is ``open_ended`` may be lengthened until the chains agree."""

    chains: int
    warmup: int
    draws: int
    thin: int
    start_clusters: int | None = None
    open_ended: bool = False

    @classmethod
    def for_rows(cls, n_rows: int, **given: int | None) -> "Schedule":
        """Several short chains predict better than one long one. Large data need fewer."""
        chains, warmup, draws, thin = (8, 250, 125, 2) if n_rows <= 5000 else (4, 100, 250, 1)
        if given.get("draws") is not None:
            thin = 1
        lowest = {"chains": 1, "warmup": 0, "draws": 1, "thin": 1, "start_clusters": 1}
        highest = {"chains": 10_000, "start_clusters": 10_000}
        checked: dict[str, Any] = {
            name: whole_number(name, value, lowest[name], highest.get(name, 10**12))
            for name, value in given.items()
            if value is not None
        }
        is_open = not {"warmup", "draws", "thin"} & set(checked)
        return replace(cls(chains, warmup, draws, thin, open_ended=is_open), **checked)

    def shortened(self, chains: int, warmup: int, draws: int) -> "Schedule":
        least = min(self.chains, chains), min(self.warmup, warmup), min(self.draws, draws)
        return Schedule(*least, 2, self.start_clusters)

    @property
    def sweeps(self) -> int:
        return self.chains * (self.warmup + self.draws * self.thin)


@dataclass(frozen=True)
class Problem:
    """``group_columns`` are those that a group has one value of, if no others locate cells."""

    blocks: list[dict[str, Any]]
    table: np.ndarray
    missing: np.ndarray | None
    group_starts: list[int]
    prior: Prior
    has_populations: bool = False
    n_components: int | None = None
    group_columns: list[int] = field(default_factory=list)

    @property
    def n_units(self) -> int:
        return len(self.group_starts) - 1 if self.group_starts else len(self.table)

    def of_units(self, units: np.ndarray) -> "Problem":
        """With the levels of random effects numbered afresh."""
        rows, starts = units, []
        if self.group_starts:
            sizes = np.diff(self.group_starts)
            rows = np.flatnonzero(np.repeat(np.isin(np.arange(len(sizes)), units), sizes))
            starts = [0, *sizes[units].cumsum().tolist()]
        table, last = self.table[rows], dict(self.blocks[-1])
        for name in (name for name in last if name.endswith("_level")):
            levels, table[:, last[name]] = np.unique(table[:, last[name]], return_inverse=True)
            last[f"{name}s"] = len(levels)
        missing = None if self.missing is None else self.missing[rows]
        blocks = [*self.blocks[:-1], last]
        return replace(self, blocks=blocks, table=table, missing=missing, group_starts=starts)

    def chain(self, **options: object) -> "Chain":
        settings, prior = core.ChainOptions(), self.prior
        concentration, mixing = prior.concentration, prior.mixing
        count = 1 if concentration == 0 else min(self.n_components or 0, self.n_units)
        if self.has_populations and concentration is None:
            concentration = _CELL_CONCENTRATION
        if self.has_populations and all(block["kind"] == "shared" for block in self.blocks[:-1]):
            # The one cell has the populations' overall shares.
            concentration, mixing = 0.0, _COMPLETE_MIXING
        options |= {
            "concentration": as_setting(concentration),
            "concentration_limit": prior.concentration_limit,
            "has_populations": self.has_populations,
            "population_prior": core.PopulationPrior(
                prior.population_odds, *((np.log(mixing), 0) if mixing else _LOG_MIXING_PRIOR)
            ),
            "fixed_count": count,
            "group_columns": self.group_columns,
        }
        for name, value in options.items():
            setattr(settings, name, value)
        return core.Chain(
            self.blocks, core.Table(self.table, self.missing), self.group_starts, settings
        )


def label_stride(problem: Problem, schedule: Schedule) -> int:
    """Prediction for a known group needs every draw's labels; summaries need only some."""
    total = schedule.chains * schedule.draws * problem.n_units
    return 1 if problem.group_starts else -(-total // _MOST_LABELS)


def check_memory(problem: Problem, schedule: Schedule) -> None:
    one_row = replace(problem, table=problem.table[:1], missing=None, group_starts=[0, 1])
    chain, response = one_row.chain(), problem.blocks[-1]
    effects = sum(
        count * len(response[name.replace("levels", "columns")])
        for name, count in response.items()
        if name.endswith("_levels")
    )
    each = 8 * (3 * max(chain.width, chain.cell_width) + 8) + 4 * effects
    each += 2 * problem.n_units // label_stride(problem, schedule)
    if (needed := schedule.chains * schedule.draws * each) > MEMORY_LIMIT:
        raise ValueError(
            f"the draws would take at least {needed / 2**30:.0f} GB, and the limit is "
            f"{MEMORY_LIMIT // 2**30} GB: lower draws= or chains=, and raise thin= for a longer run"
        )


def _started(
    problem: Problem,
    schedule: Schedule,
    rng: np.random.Generator,
    monitor: Monitor,
    warmup_work: float,
    **options: object,
) -> tuple["Chain", int]:
    """A new chain, and the work that its start took.

    Many small clusters find structure that a few would miss, and chains differ in how many.
    Redundant clusters die slowly when they are large, so a big table starts from a pilot chain on
    some of its rows.
    """
    n, options["seed"] = problem.n_units, int(rng.integers(2**63))
    size = max(n // 10, _PILOT_ROWS * n // len(problem.table), _PILOT_UNITS)
    if n <= 2 * size or schedule.start_clusters:
        spread_out = min(np.sqrt(min(n, 1600)), max(_START_CELLS / problem.table.shape[1] ** 2, 3))
        count = schedule.start_clusters or max(round(spread_out * 2 ** rng.uniform(-1.5, 0.5)), 1)
        return problem.chain(start_clusters=count, warmup_work=warmup_work, **options), 0
    smaller = problem.of_units(np.sort(rng.choice(n, size, replace=False)))
    pilot, work = _started(smaller, schedule, rng, monitor, warmup_work / 2)
    pilot.run(_PILOT_SWEEPS, 1, 1, lambda _: monitor.advance())
    draw = pilot.take_draws()
    count = draw["n_clusters"][0]
    return problem.chain(
        start_parameters=draw["parameters"][: count * pilot.width],
        start_weights=draw["weights"][:count],
        **{f"start_{name}": draw[name] for name in ("cell_parameters", "cell_weights", "shares")},
        warmup_work=warmup_work / 2,
        **options,
    ), work + pilot.work


@dataclass
class Run:
    """One chain, which later stages continue.

    The core's state stays in its process. A copy sent to another retraces the earlier stages, so a
    stage's draws depend on the seed alone.
    """

    problem: Problem
    schedule: Schedule
    number: int
    seed: np.random.SeedSequence
    warmup_work: float = np.inf
    _chain: "Chain | None" = field(default=None, init=False)
    _stages_done: int = field(default=0, init=False)

    def __reduce__(self) -> tuple[type["Run"], tuple[object, ...]]:
        return Run, (self.problem, self.schedule, self.number, self.seed, self.warmup_work)

    def through(self, stages: list[tuple[Schedule, float]], monitor: Monitor) -> dict[str, Any]:
        """The last stage's draws, with its ``warmup`` sweeps, its ``work`` and that of a sweep.

        Each stage comes with its effort at changing the number of populations.
        """
        start_work = 0
        if self._chain is None:
            self._chain, start_work = _started(
                self.problem,
                self.schedule,
                np.random.default_rng(child_seed(self.seed, self.number)),
                monitor,
                self.warmup_work,
                label_stride=label_stride(self.problem, self.schedule),
                memory_limit=MEMORY_LIMIT // self.schedule.chains,
            )
        for stage, effort in stages[self._stages_done :]:
            self._chain.effort = effort
            draws = self._stage(self._chain, stage, monitor)
            self._stages_done += 1
        return draws | {"work": draws["work"] + start_work * (len(stages) == 1)}

    def _stage(self, chain: "Chain", stage: Schedule, monitor: Monitor) -> dict[str, Any]:
        def run(warmup: int, draws: int) -> tuple[int, int]:
            before, reported = chain.work, 0

            def report(done: int) -> None:
                nonlocal reported
                monitor.advance(done - reported)
                reported = done

            report(chain.run(warmup, draws, stage.thin, report))
            return reported, chain.work - before

        try:
            warmup, warmup_work = run(0 if self._stages_done else stage.warmup, 0)
            sweeps, work = run(0, stage.draws)
        finally:
            draws = chain.take_draws() | {
                "block_starts": chain.places,
                "width": chain.width,
                "cell_width": chain.cell_width,
            }
            if monitor.salvage is not None:
                monitor.salvage[self.number] = draws
        return draws | {"warmup": warmup, "work": warmup_work + work, "sweep_work": work / sweeps}


def gather(chains: list[dict[str, Any]], problem: Problem, schedule: Schedule) -> Draws | None:
    """As many draws as can be had from chains of equal length. None if there are none."""
    lengths = np.array([len(chain["n_clusters"]) for chain in chains])
    if not lengths.any():
        return None
    length = int(max(lengths, key=lambda length: length * np.sum(lengths >= length)))
    chains = [chain for chain in chains if len(chain["n_clusters"]) >= length]
    labelled = np.arange(0, length, label_stride(problem, schedule))

    def stacked(name: str) -> np.ndarray:
        return np.stack([chain[name][:length] for chain in chains])

    def joined(name: str, counts: Any, width: int) -> np.ndarray:
        parts = [chain[name][: count * width] for chain, count in zip(chains, counts, strict=True)]
        return np.concatenate(parts).reshape(sum(counts), width)

    def by_draw(name: str) -> np.ndarray | None:
        width = len(chains[0][name]) // len(chains[0]["n_clusters"])
        return joined(name, [length] * len(chains), width) if width else None

    components, cells = stacked("n_components"), None
    if problem.has_populations:
        counts = stacked("n_cells")
        cells = Cells(
            joined("cell_parameters", counts.sum(axis=1), chains[0]["cell_width"]),
            joined("cell_weights", counts.sum(axis=1), 1)[:, 0],
            np.r_[0, counts.cumsum()],
            joined("shares", np.sum(counts * components, axis=1), 1)[:, 0],
            stacked("mixing"),
        )
    labels = joined("labels", [len(labelled)] * len(chains), problem.n_units)
    return Draws(
        joined("parameters", components.sum(axis=1), chains[0]["width"]),
        joined("weights", components.sum(axis=1), 1)[:, 0],
        np.r_[0, components.cumsum()],
        stacked("n_clusters"),
        stacked("concentration"),
        stacked("log_likelihood"),
        labels.astype(np.min_scalar_type(components.max()), copy=False),
        (length * np.arange(len(chains))[:, None] + labelled).ravel(),
        chains[0]["block_starts"],
        cells,
        *map(by_draw, ("hyperparameters", "effects", "effect_covariances")),
    )


def child_seed(seed: np.random.SeedSequence, *path: int) -> np.random.SeedSequence:
    """Depends on the path alone, and not on the order in which jobs ask."""
    return np.random.SeedSequence(seed.entropy, spawn_key=(*seed.spawn_key, *path))
