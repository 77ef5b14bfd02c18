"""Runs a layer's chains and gathers their draws."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from mdplm._native import core
from mdplm.data.rows import spaced
from mdplm.errors import whole_number
from mdplm.prior import Prior, as_setting
from mdplm.running import Monitor, Runner

MEMORY_LIMIT = 4 * 2**30
_MOST_LABELS = 40_000_000
_MOST_ROWS_WITHOUT_PILOT = 5000


@dataclass(frozen=True)
class Schedule:
    chains: int
    warmup: int
    draws: int
    thin: int
    start_clusters: int | None = None

    @classmethod
    def for_rows(cls, n_rows: int, **given: int | None) -> "Schedule":
        """Several short chains predict better than one long one. Large data need fewer."""
        chains, warmup, draws, thin = (8, 400, 25, 8) if n_rows <= 5000 else (4, 200, 50, 2)
        if given.get("draws") is not None:
            thin = 1
        lowest = {"chains": 1, "warmup": 0, "draws": 1, "thin": 1, "start_clusters": 1}
        highest = {"chains": 10_000, "start_clusters": 10_000}
        checked = {
            name: whole_number(name, value, lowest[name], highest.get(name, 10**12))
            for name, value in given.items()
            if value is not None
        }
        return replace(cls(chains, warmup, draws, thin), **checked)

    @property
    def sweeps(self) -> int:
        return self.chains * (self.warmup + self.draws * self.thin)


@dataclass(frozen=True)
class Draws:
    """A draw's components are its clusters, weighted by size, then draws from the base measure.

    ``parameters`` and ``weights`` have a row for each component, draw after draw and chain after
    chain. ``labels`` has a row for each of ``labelled`` draws, and a column for each unit.
    """

    parameters: np.ndarray
    weights: np.ndarray
    starts: np.ndarray
    n_clusters: np.ndarray
    concentration: np.ndarray
    log_likelihood: np.ndarray
    labels: np.ndarray
    labelled: np.ndarray
    block_starts: list[int]

    @property
    def count(self) -> int:
        return int(self.n_clusters.size)

    def thinned(self, most: int) -> "Draws":
        """Evenly spread draws, as one chain without labels."""
        kept = spaced(self.count, most)
        sizes = np.diff(self.starts)
        is_kept = np.repeat(np.isin(np.arange(self.count), kept), sizes)
        traces = (self.n_clusters, self.concentration, self.log_likelihood)
        n_clusters, concentration, log_likelihood = (x.reshape(1, -1)[:, kept] for x in traces)
        return Draws(
            self.parameters[is_kept],
            self.weights[is_kept],
            np.r_[0, sizes[kept].cumsum()],
            n_clusters,
            concentration,
            log_likelihood,
            self.labels[:0],
            self.labelled[:0],
            self.block_starts,
        )


@dataclass(frozen=True)
class Problem:
    blocks: list[dict[str, Any]]
    table: np.ndarray
    missing: np.ndarray | None
    group_starts: list[int]
    prior: Prior

    @property
    def n_units(self) -> int:
        return len(self.group_starts) - 1 if self.group_starts else len(self.table)

    def chain(self, **options: Any) -> Any:
        settings = core.ChainOptions()
        settings.concentration = as_setting(self.prior.concentration)
        settings.concentration_limit = self.prior.concentration_limit
        for name, value in options.items():
            setattr(settings, name, value)
        return core.Chain(
            self.blocks, core.Table(self.table, self.missing), self.group_starts, settings
        )


def _label_stride(problem: Problem, schedule: Schedule) -> int:
    """Prediction for a known group needs every draw's labels; summaries need only some."""
    total = schedule.chains * schedule.draws * problem.n_units
    return 1 if problem.group_starts else -(-total // _MOST_LABELS)


def _check_memory(problem: Problem, schedule: Schedule) -> None:
    chain = replace(problem, table=problem.table[:1], missing=None, group_starts=[]).chain()
    each = 8 * (3 * chain.width + 8) + 2 * problem.n_units / _label_stride(problem, schedule)
    if (needed := schedule.chains * schedule.draws * each) > MEMORY_LIMIT:
        raise ValueError(
            f"the draws would take at least {needed / 2**30:.0f} GB, and the limit is "
            f"{MEMORY_LIMIT // 2**30} GB: lower draws= or chains=, and raise thin= for a longer run"
        )


def _start(
    problem: Problem, schedule: Schedule, rng: np.random.Generator, monitor: Monitor
) -> dict[str, Any]:
    """Many small clusters find structure that a few would miss, and chains differ in how many.

    Redundant clusters die slowly when they are large, so a big table starts from a pilot chain on
    some of its rows.
    """
    n, seed = problem.n_units, int(rng.integers(2**63))
    if n <= _MOST_ROWS_WITHOUT_PILOT or problem.group_starts or schedule.start_clusters:
        spread_out = round(np.sqrt(min(n, 1600)) * 2 ** rng.uniform(-1.5, 0.5))
        return {"seed": seed, "start_clusters": schedule.start_clusters or max(spread_out, 1)}
    rows = np.sort(rng.choice(n, max(n // 10, _MOST_ROWS_WITHOUT_PILOT // 3), replace=False))
    missing = None if problem.missing is None else problem.missing[rows]
    smaller = replace(problem, table=problem.table[rows], missing=missing)
    pilot = smaller.chain(**_start(smaller, schedule, rng, monitor))
    pilot.run(schedule.warmup, 1, 1, lambda _: monitor.advance())
    draw = pilot.take_draws()
    count = draw["n_clusters"][0]
    return {
        "seed": seed,
        "start_parameters": draw["parameters"][: count * pilot.width],
        "start_weights": draw["weights"][:count],
    }


def _run_chain(
    problem: Problem,
    schedule: Schedule,
    number: int,
    seed: np.random.SeedSequence,
    monitor: Monitor,
) -> dict[str, Any]:
    chain = problem.chain(
        **_start(problem, schedule, np.random.default_rng(seed), monitor),
        label_stride=_label_stride(problem, schedule),
        memory_limit=MEMORY_LIMIT // schedule.chains,
    )
    reported = 0

    def report(done: int) -> None:
        nonlocal reported
        monitor.advance(done - reported)
        reported = done

    try:
        chain.run(schedule.warmup, schedule.draws, schedule.thin, report)
        report(schedule.sweeps // schedule.chains)
    finally:
        draws = chain.take_draws() | {"block_starts": chain.places, "width": chain.width}
        if monitor.salvage is not None:
            monitor.salvage[number] = draws
    return dict(draws)


def gather(chains: list[dict[str, Any]], problem: Problem, schedule: Schedule) -> Draws | None:
    """As many draws as can be had from chains of equal length. None if there are none."""
    lengths = np.array([len(chain["n_clusters"]) for chain in chains])
    if not lengths.any():
        return None
    length = int(max(lengths, key=lambda length: length * np.sum(lengths >= length)))
    chains = [chain for chain in chains if len(chain["n_clusters"]) >= length]
    labelled = np.arange(0, length, _label_stride(problem, schedule))

    def stacked(name: str) -> np.ndarray:
        return np.stack([chain[name][:length] for chain in chains])

    def joined(name: str, counts: Any, width: int) -> np.ndarray:
        parts = [chain[name][: count * width] for chain, count in zip(chains, counts, strict=True)]
        return np.concatenate(parts).reshape(sum(counts), width)

    components = stacked("n_components")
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
    )


def sample(
    problem: Problem, schedule: Schedule, seed: np.random.SeedSequence, runner: Runner
) -> Draws:
    _check_memory(problem, schedule)
    chains = runner.map(
        partial(_run_chain, problem, schedule, number, child_seed(seed, number), runner.monitor)
        for number in range(schedule.chains)
    )
    draws = gather(chains, problem, schedule)
    assert draws is not None
    return draws


def child_seed(seed: np.random.SeedSequence, *path: int) -> np.random.SeedSequence:
    """Depends on the path alone, and not on the order in which jobs ask."""
    return np.random.SeedSequence(seed.entropy, spawn_key=(*seed.spawn_key, *path))
