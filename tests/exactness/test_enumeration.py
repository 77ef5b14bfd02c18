"""The sampled frequencies of all 203 partitions of six units, with the variance floor on."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

import mdplm
from exactness.cases import CASES, COSTLY, FIXED, build
from exactness.chains import new_chain
from exactness.monte_carlo import BATCHES, assert_same_means, squared_error
from exactness.reference.kernels import Full
from exactness.reference.mixture import Mixture
from exactness.reference.partitions import (
    all_partitions,
    enumerate_posterior,
    partition_numbers,
    together,
)
from exactness.reference.priors import Regime

MOVES = {
    "gibbs": {"gibbs": True, "split_merge_rate": 0},
    "split_merge": {"gibbs": False, "split_merge_rate": 2},
    "both": {"gibbs": True, "split_merge_rate": 0.5},
}


def posterior(mixture, table, batch_size=3000):
    return enumerate_posterior(mixture, table, np.random.default_rng(2), BATCHES, batch_size)


@cache
def problem(name):
    mixture = build(name, FIXED)
    table = mixture.example(seed=1)
    return mixture, table, posterior(mixture, table)


def sample(mixture, table, moves, batch_size):
    chain = new_chain(mixture, table, seed=3, **MOVES[moves])
    chain.run(0, 1, 200)
    chain.take_draws()
    chain.run(0, BATCHES * batch_size)
    return chain.take_draws()["labels"].reshape(-1, 6)


def assert_matches(labels, expected):
    partitions = all_partitions(6)
    batches = partition_numbers(labels).reshape(BATCHES, -1)
    sampled = np.array([np.bincount(batch, minlength=203) / len(batch) for batch in batches])

    # Sums over partitions have more power than any one, and show whether the chain mixed at all.
    sums = np.column_stack([partitions.max(axis=1) + 1, together(partitions)])
    assert np.sqrt(squared_error(sampled @ sums - expected @ sums)[0]) < 0.05
    assert_same_means(
        sampled @ sums, expected @ sums, ["clusters", *map("pair {}".format, range(15))]
    )

    # A rare partition's own batches can understate its error, so the pooled error is a minimum.
    pooled = squared_error(sampled).sum() * expected.mean(axis=0)
    assert_same_means(sampled, expected, partitions, least_squared_error=pooled)


@pytest.mark.parametrize("moves", MOVES)
@pytest.mark.parametrize("name", CASES)
def test_partition_frequencies(name, moves):
    mixture, table, expected = problem(name)
    assert_matches(sample(mixture, table, moves, 200 if name in COSTLY else 600), expected)


@pytest.mark.parametrize("moves", ["gibbs", "split_merge"])
def test_partition_frequencies_closely(moves):
    """A cheap model with narrow clusters and a long chain, for slight errors in the moves."""
    kernel = Full(Regime(is_sampled=False, floor=0.05), 1)
    kernel.location.spread, kernel.covariance.variance = 1.5, 0.05
    mixture = Mixture(FIXED, [kernel])
    table = np.zeros((6, 4))
    table[:, 0], table[:, 1] = 1, [-0.6, 0.5, -0.4, 0.1, 0.7, 0.3]
    assert_matches(sample(mixture, table, moves, 8000), posterior(mixture, table, 15_000))


def test_partition_frequencies_of_a_fitted_dplm():
    data = pd.DataFrame({"x": [-1.3, -0.9, -0.2, 0.4, 1.1, 1.6], "y": [3, 4.1, 6.5, 5.2, 2.4, 0.7]})
    vector = mdplm.NormalPrior(mean=0.2, spread=0.5)
    variance = mdplm.VariancePrior(variance=0.8, degrees=5.0)
    mixture = build("full_1", FIXED)
    prior = mdplm.Prior(
        concentration=mixture.concentration,
        location=vector,
        coefficient=vector,
        covariance=variance,
        noise=variance,
        covariate_floor=FIXED.floor,
        response_floor=FIXED.floor,
    )
    model = mdplm.DPLM(data["y"], data[["x"]], prior=prior, procedure="published")
    fit = model.fit(chains=BATCHES, warmup=100, draws=1500, seed=1, n_jobs=1)

    standardized = (data - data.mean()) / data.std(ddof=0)
    table = np.column_stack([np.ones(6), standardized, np.zeros(6)])
    assert_matches(fit._fit.layer.draws.labels, posterior(mixture, table))
