"""Cells that share populations, with any random effects."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from exactness.reference.block import take
from exactness.reference.kernels import choose
from exactness.reference.mixture import CONCENTRATION_LIMIT, Mixture, chinese_restaurant, take_each
from exactness.reference.partitions import all_partitions, together
from exactness.reference.priors import (
    TAIL_DEGREES,
    diagonal_matrices,
    gamma,
    truncated_inverse_chi_squared,
    wishart,
)

ODDS, LOG_MIXING_MEAN, LOG_MIXING_SD = 0.25, 0.3, 1.2
EFFECT_SPREAD = 0.7
_MOST_POPULATIONS = 40
_COUNTS = np.arange(1, _MOST_POPULATIONS + 1)
_COUNT_PRIOR = np.cumprod([1, *np.minimum(ODDS * 3.0 ** (_COUNTS[:-1] - 1), 0.5)])
_COUNT_PRIOR /= _COUNT_PRIOR.sum()


@dataclass
class Factor:
    """Each row's level, and for each effect its column of the table and its linear predictor."""

    levels: np.ndarray
    columns: tuple[int, ...] = (0,)
    predictors: tuple[int, ...] | None = None
    blocks: tuple[int, ...] | None = None

    def __post_init__(self):
        self.size, self.count = len(self.columns), max(self.levels) + 1
        self.predictors = self.predictors or (0,) * self.size
        self.blocks = self.blocks or (0, self.size)

    def draw(self, rng, n, is_sampled):
        """Covariances, and effects by level."""
        covariance = diagonal_matrices(np.full((n, self.size), EFFECT_SPREAD**2))
        for start, end in zip(self.blocks, self.blocks[1:] * is_sampled, strict=False):
            rates = 2 * TAIL_DEGREES * gamma(rng, 0.5, EFFECT_SPREAD**-2, (n, end - start))
            precision = wishart(rng, TAIL_DEGREES + end - start - 1, diagonal_matrices(rates))
            covariance[:, start:end, start:end] = np.linalg.inv(precision)
        noise = rng.normal(size=(n, self.count, self.size))
        return covariance, noise @ np.linalg.cholesky(covariance).swapaxes(1, 2)


@dataclass
class PopulationStates:
    """``cells`` and ``populations`` are states by units, and index the pooled ``clusters``."""

    concentration: np.ndarray
    mixing: np.ndarray
    hyperparameters: np.ndarray
    clusters: list[dict]  # by block
    cells: np.ndarray
    populations: np.ndarray
    first_share: np.ndarray  # of the first unit's population in its cell
    covariances: list[np.ndarray]
    effects: list[np.ndarray]
    tables: np.ndarray | None = None


class SharedMixture(Mixture):
    """With ``is_by_group``, the kernels' columns are the same in all the rows of a unit."""

    def __init__(self, regime, *arguments, factors=(), is_by_group=False, count=0, **options):
        self.regime, self.is_by_group, self.fixed_count = regime, is_by_group, count
        self.n_factors = len(factors)
        super().__init__(regime, *arguments, **options)
        self.factors = [make(self.unit_of_row) for make in factors]
        self.first_rows = np.searchsorted(self.unit_of_row, self.unit_of_row)
        self.group_columns = [c for k in self.kernels for c in k.columns] * is_by_group
        if is_by_group:
            self.missing = self.missing[self.first_rows]

    def _place_columns(self):
        self.first_level = super()._place_columns()
        return self.first_level + 4 * bool(self.n_factors)

    def effect_settings(self):
        settings = {
            "effect_spread": self.regime.setting(EFFECT_SPREAD),
            "effect_spread_scale": EFFECT_SPREAD,
            "effect_tail_degrees": TAIL_DEGREES,
        }
        for r, factor in enumerate(self.factors):
            own = {"level": self.first_level + r, "levels": factor.count}
            own |= {name: getattr(factor, name) for name in ("columns", "predictors", "blocks")}
            settings |= {f"factor{r}_{name}": value for name, value in own.items()}
        return settings

    def shifts(self, effects, tables):
        """What the effects add: states by rows by linear predictors."""
        total = np.zeros((len(tables), self.n_rows, self.response.n_predictors))
        for factor, values in zip(self.factors, effects, strict=True):
            for k, (column, c) in enumerate(zip(factor.columns, factor.predictors, strict=True)):
                total[..., c] += values[:, factor.levels, k] * tables[..., column]
        return total

    def regressions(self, states, tables):
        """The response's parameters for every row of every state."""
        own = take(states.clusters[-1], states.populations[:, self.unit_of_row].ravel())
        shift = self.shifts(states.effects, tables)
        return own | {"shift": shift.reshape(-1, shift.shape[-1])}

    def simulate_tables(self, rng, states):
        tables = np.zeros((len(states.cells), self.n_rows, self.width))
        tables[..., 0], flat = 1, tables.reshape(-1, self.width)
        cells = take_each(states.clusters[:-1], states.cells[:, self.unit_of_row].ravel())
        for kernel, cell in zip(self.kernels, cells, strict=True):
            kernel.simulate(rng, cell, flat)
        tables[..., self.group_columns] = tables[:, self.first_rows][..., self.group_columns]
        for r, factor in enumerate(self.factors):
            tables[..., self.first_level + r] = factor.levels
        self.response.simulate(rng, self.regressions(states, tables), flat)
        return tables

    def draw_states(self, rng, n):
        """Those of ``n`` draws from the joint distribution that survive selection. No floor."""
        concentration = np.full(n, self.concentration)
        if np.isnan(self.concentration):
            concentration = truncated_inverse_chi_squared(rng, n, 1e-9, CONCENTRATION_LIMIT)
        cells = chinese_restaurant(rng, concentration, self.n_units)
        mixing = rng.lognormal(LOG_MIXING_MEAN, LOG_MIXING_SD, n)
        exists = rng.choice(_COUNTS, (n, 1), p=_COUNT_PRIOR) >= _COUNTS
        base = rng.exponential(size=exists.shape) * exists
        masses = (mixing[:, None] * base / base.sum(axis=1, keepdims=True))[:, None] + 1e-300
        shape = (n, cells.max() + 1, _MOST_POPULATIONS)
        logs = np.log(rng.gamma(masses + 1, size=shape)) - rng.exponential(size=shape) / masses
        shares = special.softmax(logs, axis=2)[np.arange(n)[:, None], cells]
        populations = choose(rng, shares.reshape(-1, shape[2])).reshape(cells.shape)
        is_occupied = np.any(populations[..., None] == np.arange(shape[2]), axis=1)
        first_share = shares[np.arange(n), 0, populations[:, 0]]
        first_share = first_share / np.sum(shares[:, 0] * is_occupied, axis=1)

        draws, pooled = [], []
        for blocks, labels in ((self.kernels, cells), ([self.response], populations)):
            sizes = labels.max(axis=1) + 1
            pooled.append(labels + (sizes.cumsum() - sizes)[:, None])
            draws += [block.draw(rng, n, np.repeat(np.arange(n), sizes)) for block in blocks]
        effects = [factor.draw(rng, n, self.regime.is_sampled) for factor in self.factors]
        states = PopulationStates(
            concentration,
            mixing,
            np.hstack([recorded for recorded, _ in draws]),
            [cluster for _, cluster in draws],
            *pooled,
            first_share,
            [covariance for covariance, _ in effects],
            [values for _, values in effects],
        )
        states.tables = self.simulate_tables(rng, states)
        kept = self.admits(states.tables)
        for name, value in vars(states).items():
            if name != "clusters":
                part = [each[kept] for each in value] if isinstance(value, list) else value[kept]
                setattr(states, name, part)
        return states

    def example(self, seed):
        return np.where(
            self.missing, 0, self.draw_states(np.random.default_rng(seed), 20).tables[0]
        )

    def unit_log_likelihoods(self, table, rng, n):
        """For the kernels and for the response: units by draws from the base measure.

        A unit's own random effects are integrated out, without bias.
        """
        _, clusters = self.draw_clusters(rng, 1, np.zeros(n, int))
        effects = [factor.draw(rng, n, False)[1] for factor in self.factors]
        shifts = self.shifts(effects, np.broadcast_to(table, (n, *table.shape)))
        logs = np.zeros((2, self.n_units, n))
        for i, unit in enumerate(self.unit_of_row):
            row, is_read = table[None, i], i == self.first_rows[i] or not self.is_by_group
            for kernel, cell in zip(self.kernels * bool(is_read), clusters, strict=False):
                logs[0, unit] += kernel.log_likelihood(cell, row) + kernel.log_floor_factor(cell)
            own = clusters[-1] | {"shift": shifts[:, i]}
            logs[1, unit] += self.response.log_likelihood(own, row)
            logs[1, unit] += self.response.log_floor_factor(own)
        return logs

    def partition_prior(self):
        """Partitions into cells by partitions into populations, summed over the tables of the
        Chinese restaurant franchise. The cells' own prior is left out.
        """
        partitions = all_partitions(self.n_units)
        pairs = together(partitions)
        refines = np.all(pairs[:, None] <= pairs, axis=2)
        logs, weights = np.polynomial.hermite_e.hermegauss(60)
        mixing = np.exp(LOG_MIXING_MEAN + LOG_MIXING_SD * logs)
        counts = np.array([self.fixed_count]) if self.fixed_count else _COUNTS

        def seating(tables, cells):
            total = mixing ** (tables.max() + 1) * special.gamma(np.bincount(tables)).prod()
            for size in np.bincount(cells):
                total = total / special.poch(mixing, size)
            return total @ weights

        def serving(tables, populations):
            served = np.bincount(populations[np.unique(tables, return_index=True)[1]])
            if self.fixed_count not in (0, len(served)):
                return 0.0
            ways = special.perm(counts, len(served)) / special.poch(counts, served.sum())
            return _COUNT_PRIOR[counts - 1] @ ways * special.factorial(served).prod()

        seated, served = np.zeros((2, *refines.shape))
        for fine, coarse in np.argwhere(refines):
            seated[fine, coarse] = seating(partitions[fine], partitions[coarse])
            served[fine, coarse] = serving(partitions[fine], partitions[coarse])
        return seated.T @ served
