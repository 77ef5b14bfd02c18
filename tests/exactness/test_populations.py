"""Enumeration and Geweke's test, where cells share populations and groups have random effects."""

from functools import cache

import numpy as np
import pytest

from exactness.cases import FIXED, SAMPLED, THREE, TWO
from exactness.chains import joined, new_chain, step
from exactness.features import by_column
from exactness.monte_carlo import BATCHES, assert_same_means, squared_error
from exactness.reference.block import take
from exactness.reference.kernels import Categorical, Full, Shared
from exactness.reference.partitions import (
    all_partitions,
    jackknifed,
    partition_masses,
    partition_numbers,
    together,
)
from exactness.reference.populations import (
    LOG_MIXING_MEAN,
    LOG_MIXING_SD,
    ODDS,
    Factor,
    PopulationStates,
    SharedMixture,
)
from exactness.reference.responses import (
    Binomial,
    Gaussian,
    Multinomial,
    NegativeBinomial,
    Normal,
    Poisson,
)
from exactness.test_enumeration import MOVES
from exactness.test_geweke import assert_same_distribution
from mdplm._native import core

ROWS, GROUPS = (1,) * 5, (2, 1, 3, 2, 1)


def slopes(units):
    return Factor(units, (0, 1))


def uncorrelated(units):
    return Factor(units, (0, 1), blocks=(0, 1, 2))


def by_class(units):
    return Factor(units, (0, 0, 0), (0, 1, 2), (0, 1, 2, 3))


def crossed(units):
    return Factor(np.arange(len(units)) % 3, (0, 1))


def nested(units):
    return Factor(np.unique(2 * units + np.arange(len(units)) % 2, return_inverse=True)[1])


def mixed(regime, kernel, response, *factors, sizes=GROUPS, **options):
    return SharedMixture(regime, [kernel], response, sizes, factors=factors, **options)


ENUMERATED = {
    "gaussian": lambda r: SharedMixture(r, [Full(r, 1)], Gaussian(r, held_mean=True), ROWS),
    "poisson": lambda r: SharedMixture(r, [Categorical(r, TWO)], Poisson(r), ROWS),
    "slopes": lambda r: mixed(r, Shared(), Normal(r), slopes),
    "binomial_effects": lambda r: mixed(r, Full(r, 1), Binomial(r), Factor, is_by_group=True),
}
CASES = ENUMERATED | {
    "gaps": lambda r: SharedMixture(r, [Full(r, 2)], Gaussian(r, full=True), ROWS, has_gaps=True),
    "group_gaps": lambda r: mixed(
        r, Categorical(r, THREE), Normal(r), Factor, is_by_group=True, has_gaps=True
    ),
    "crossed_and_nested": lambda r: mixed(r, Full(r, 1), Normal(r), Factor, crossed, nested),
    "crossed_counts": lambda r: mixed(r, Shared(), NegativeBinomial(r), uncorrelated, crossed),
    "class_effects": lambda r: mixed(r, Shared(), Multinomial(r), by_class),
    # More than a tile of units, and a group longer than one
    "many_rows": lambda r: SharedMixture(r, [Full(r, 1)], Gaussian(r), (1,) * 140),
    "long_group": lambda r: mixed(r, Shared(), Binomial(r), slopes, sizes=(2, 66, 1, 3)),
}
ENUMERATED["two_populations"] = lambda r: SharedMixture(r, [Full(r, 1)], Gaussian(r), ROWS, count=2)


def population_chain(mixture, table, seed, **options):
    return new_chain(
        mixture,
        table,
        seed,
        mixture.effect_settings(),
        has_populations=True,
        population_prior=core.PopulationPrior(ODDS, LOG_MIXING_MEAN, LOG_MIXING_SD),
        fixed_count=mixture.fixed_count,
        group_columns=mixture.group_columns,
        keeps_cell_labels=True,
        **options,
    )


@cache
def enumerated(name):
    """The model, a table, and batches of the posterior by cells' and populations' partitions."""
    mixture = ENUMERATED[name](FIXED)
    table, prior = mixture.example(seed=1), mixture.partition_prior()
    logs = mixture.unit_log_likelihoods(table, np.random.default_rng(2), BATCHES * 3000)

    def posterior(kernels, responses):
        cells = partition_masses(kernels, 5, mixture.concentration)
        masses = cells[:, :, None] * prior * partition_masses(responses, 5)[:, None]
        return masses / masses.sum(axis=(1, 2), keepdims=True)

    return mixture, table, jackknifed(posterior, np.exp(logs), BATCHES)


@pytest.mark.parametrize(
    ("name", "moves"),
    [(n, m) for n in ENUMERATED for m in MOVES if n != "two_populations" or m == "gibbs"],
)
def test_enumeration_of_cells_and_populations(name, moves):
    mixture, table, expected = enumerated(name)
    size = 400 if mixture.factors else 1500
    chain = population_chain(mixture, table, 3, **MOVES[moves])
    chain.run(200, BATCHES * size)
    draws = chain.take_draws()
    cells, populations = (
        partition_numbers(draws[key].reshape(-1, 5)) for key in ("cell_labels", "labels")
    )
    batches = (52 * cells + populations).reshape(BATCHES, -1)
    sampled = np.array([np.bincount(b, minlength=52**2).reshape(52, 52) / size for b in batches])

    partitions = all_partitions(5)
    sums = np.column_stack([np.ones(52), partitions.max(axis=1) + 1, together(partitions)])
    found, wanted = ((sums.T @ each @ sums).reshape(BATCHES, -1) for each in (sampled, expected))
    assert np.sqrt(squared_error(found - wanted)[1]) < 0.04
    assert_same_means(found, wanted, range(144), least_squared_error=1e-12)
    found, wanted = sampled.sum(axis=1), expected.sum(axis=1)
    pooled = squared_error(found).sum() * wanted.mean(axis=0)
    assert_same_means(found, wanted, partitions, least_squared_error=pooled + 1e-12)


def read_states(mixture, chain, draws):
    n, n_cells, counts = len(draws), joined(draws, "n_cells"), joined(draws, "n_clusters")
    cells, populations = (
        joined(draws, key).reshape(n, -1).astype(int) for key in ("cell_labels", "labels")
    )
    kernels = joined(draws, "cell_parameters").reshape(n_cells.sum(), -1)
    parts = np.split(kernels, chain.places[1:], axis=1)
    parts.append(joined(draws, "parameters").reshape(-1, chain.width))
    share = (n_cells * counts).cumsum() + (cells[:, 0] - n_cells) * counts + populations[:, 0]

    def by_factor(key, rows):
        edges = np.cumsum([rows(factor) * factor.size for factor in mixture.factors], dtype=int)
        pieces = np.split(joined(draws, key).reshape(n, -1), edges, axis=1)
        return [p.reshape(n, -1, f.size) for p, f in zip(pieces, mixture.factors, strict=False)]

    return PopulationStates(
        joined(draws, "concentration"),
        joined(draws, "mixing"),
        joined(draws, "hyperparameters").reshape(n, -1),
        [block.read(part) for block, part in zip(mixture.blocks, parts, strict=True)],
        cells + (n_cells.cumsum() - n_cells)[:, None],
        populations + (counts.cumsum() - counts)[:, None],
        joined(draws, "shares")[share],
        by_factor("effect_covariances", lambda factor: factor.size),
        by_factor("effects", lambda factor: factor.count),
        joined(draws, "values").reshape(n, mixture.n_rows, -1),
    )


def features(mixture, states):
    flat = states.tables.reshape(-1, mixture.width)
    scores = mixture.response.log_likelihood(mixture.regressions(states, states.tables), flat)
    found = {
        "alpha": states.concentration,
        "gamma": states.mixing,
        "hyperparameter": states.hyperparameters,
        "first unit's share": states.first_share,
        "log likelihood": scores.reshape(-1, mixture.n_rows).sum(axis=1),
        "imputed": states.tables[:, :3][:, mixture.missing[:3]],
    }
    for name, labels in {"cell": states.cells, "population": states.populations}.items():
        found[f"{name}s"] = 1 + np.count_nonzero(np.diff(np.sort(labels, axis=1)), axis=1)
        found[f"size of the first unit's {name}"] = np.sum(labels == labels[:, :1], axis=1)
    for number, cluster in enumerate(states.clusters):
        labels = states.cells if number < len(mixture.kernels) else states.populations
        found |= {f"{key} {number}": value for key, value in take(cluster, labels[:, 0]).items()}
    for r, (covariance, effects) in enumerate(zip(states.covariances, states.effects, strict=True)):
        found |= {f"covariance {r}": covariance, f"effects {r}": effects[:, :2]}
    return by_column(found)


@pytest.mark.parametrize("name", CASES)
def test_geweke_with_populations(name):
    mixture, rng = CASES[name](SAMPLED), np.random.default_rng(1)
    is_large = mixture.n_rows > 20
    chains = [
        population_chain(mixture, table, int(rng.integers(2**63)), split_merge_rate=0.5)
        for table in mixture.draw_states(rng, 20 * BATCHES).tables[:BATCHES]
    ]
    kept = []
    for turn in range(-400 if is_large else -150, 400):
        draws = [step(chain) for chain in chains]
        if turn >= 0 and turn % (8 if is_large else 2) == 0:
            kept.append(draws)
        tables = mixture.simulate_tables(rng, read_states(mixture, chains[0], draws))
        for chain, table, is_admitted in zip(chains, tables, mixture.admits(tables), strict=True):
            if is_admitted:
                chain.values = table
    sampled = read_states(mixture, chains[0], [draws[c] for c in range(BATCHES) for draws in kept])
    direct = mixture.draw_states(rng, 2000 if is_large else 12_000)
    assert_same_distribution(features(mixture, sampled), features(mixture, direct))
