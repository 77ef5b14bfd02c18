"""A Dirichlet process mixture of some blocks, with its table laid out as the core takes it."""

from dataclasses import dataclass
from itertools import count, islice

import numpy as np

from exactness.reference.block import LARGEST_COUNT, take
from exactness.reference.priors import truncated_inverse_chi_squared

CONCENTRATION_LIMIT = 6.0


@dataclass
class States:
    """Several states of the whole model. ``labels`` and ``spare`` index the pooled ``clusters``."""

    concentration: np.ndarray
    hyperparameters: np.ndarray
    clusters: list[dict]  # by block
    labels: np.ndarray  # states by units
    spare: np.ndarray  # a draw from each state's base measure
    tables: np.ndarray


def take_each(clusters, index):
    return [take(cluster, index) for cluster in clusters]


def chinese_restaurant(rng, concentration, n_units):
    """Labels in order of first appearance."""
    n = len(concentration)
    labels, opened = np.zeros((n, n_units), int), np.ones(n, int)
    for unit in range(1, n_units):
        is_new = rng.random(n) < concentration / (concentration + unit)
        neighbour = labels[np.arange(n), rng.integers(unit, size=n)]
        labels[:, unit] = np.where(is_new, opened, neighbour)
        opened += is_new
    return labels


class Mixture:
    def __init__(self, regime, kernels, response=None, unit_sizes=(1,) * 6, has_gaps=False):
        self.kernels, self.response, self.unit_sizes = kernels, response, unit_sizes
        self.blocks = kernels + ([response] if response else [])
        self.concentration = regime.setting(1.3)
        self.unit_of_row = np.repeat(np.arange(len(unit_sizes)), unit_sizes)
        self.n_units, self.n_rows = len(unit_sizes), len(self.unit_of_row)
        self.width = self._place_columns()
        self.missing = self._gaps() if has_gaps else np.zeros((self.n_rows, self.width), bool)

    def _place_columns(self):
        end = 1 + sum(kernel.n_regressors for kernel in self.kernels)
        regressors, extra = count(1), count(end + (self.response.n_cells if self.response else 0))
        for kernel in self.kernels:
            kernel.place(
                list(islice(regressors, kernel.n_regressors)), list(islice(extra, kernel.n_extra))
            )
        if self.response:
            self.response.place(end)
        return -(-next(extra) // 4) * 4

    def _gaps(self):
        """Each kernel has gaps in up to four rows of six, overlapping those of the others."""
        missing = np.zeros((self.n_rows, self.width), bool)
        for shift, kernel in enumerate(self.kernels):
            patterns = kernel.gap_patterns()
            for row in range(self.n_rows):
                if (turn := (row + shift) % 6) < 4:
                    missing[row, patterns[turn % len(patterns)]] = True
        return missing

    def draw_clusters(self, rng, n, owners):
        draws = [block.draw(rng, n, owners) for block in self.blocks]
        return np.hstack([recorded for recorded, _ in draws]), [cluster for _, cluster in draws]

    def simulate(self, rng, clusters, index):
        """A row for each cluster in ``index``, which may have any shape."""
        table = np.zeros((index.size, self.width))
        table[:, 0] = 1
        for block, cluster in zip(self.blocks, take_each(clusters, index.ravel()), strict=True):
            block.simulate(rng, cluster, table)
        return table.reshape(*index.shape, self.width)

    def admits(self, tables):
        """Whether no observed count is large. Selecting on observed data changes no posterior."""
        columns = [column for block in self.blocks for column in block.count_columns()]
        return np.all((tables[..., columns] <= LARGEST_COUNT) | self.missing[:, columns], (1, 2))

    def log_floor_factor(self, clusters, n):
        pairs = zip(self.blocks, clusters, strict=True)
        return sum((block.log_floor_factor(cluster) for block, cluster in pairs), np.zeros(n))

    def log_likelihoods(self, states):
        """States by blocks, without the floor."""
        table = states.tables.reshape(-1, self.width)
        clusters = take_each(states.clusters, states.labels[:, self.unit_of_row].ravel())
        by_row = [b.log_likelihood(c, table) for b, c in zip(self.blocks, clusters, strict=True)]
        return np.reshape(by_row, (len(self.blocks), -1, self.n_rows)).sum(axis=2).T

    def complete(self, rng, clusters, n, row, missing):
        """Copies of a row, filled by each of ``n`` clusters, and the observed covariates'
        density.
        """
        table = np.repeat(row[None], n, axis=0) if missing.any() else row[None]
        pairs = zip(self.kernels, clusters, strict=False)
        return table, sum((k.complete(rng, c, table, missing) for k, c in pairs), np.zeros(n))

    def draw_states(self, rng, n, heeds_floor=True):
        """Those of ``n`` draws from the joint distribution that survive selection and the floor."""
        concentration = np.full(n, self.concentration)
        if np.isnan(self.concentration):
            concentration = truncated_inverse_chi_squared(rng, n, 1e-9, CONCENTRATION_LIMIT)
        labels = chinese_restaurant(rng, concentration, self.n_units)
        sizes = labels.max(axis=1) + 2
        ends = sizes.cumsum()
        labels += (ends - sizes)[:, None]
        hyperparameters, clusters = self.draw_clusters(rng, n, np.repeat(np.arange(n), sizes))
        of_row = labels[:, self.unit_of_row]
        tables = self.simulate(rng, clusters, of_row)
        floor_factor = np.exp(self.log_floor_factor(clusters, ends[-1])[of_row].sum(axis=1))
        kept = self.admits(tables) & ((rng.random(n) < floor_factor) | (not heeds_floor))
        return States(
            concentration[kept],
            hyperparameters[kept],
            clusters,
            labels[kept],
            ends[kept] - 1,
            tables[kept],
        )

    def example(self, seed):
        """One table from the prior, with zeros in its missing cells."""
        tables = self.draw_states(np.random.default_rng(seed), 20, heeds_floor=False).tables
        return np.where(self.missing, 0, tables[0])
