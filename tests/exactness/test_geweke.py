"""Geweke's (2004) test: alternating sweeps with fresh data must keep the joint distribution."""

import numpy as np
import pytest

from exactness.cases import CASES, COSTLY, LARGE_CASES, SAMPLED, SAMPLED_WITH_FLOOR, build
from exactness.chains import new_chain, read_states, step
from exactness.features import features
from exactness.monte_carlo import BATCHES, assert_same_means, batch_means


def alternate(mixture, rng, burn_in, rounds, kept_every, rate):
    """States from independent chains, chain after chain."""
    tables = mixture.draw_states(rng, 20 * BATCHES).tables[:BATCHES]
    chains = [
        new_chain(mixture, table, int(rng.integers(2**63)), split_merge_rate=rate)
        for table in tables
    ]
    kept = []
    for turn in range(-burn_in, rounds):
        draws = [step(chain) for chain in chains]
        if turn >= 0 and turn % kept_every == 0:
            kept.append(draws)
        states = read_states(mixture, chains[0], draws)
        tables = mixture.simulate(rng, states.clusters, states.labels[:, mixture.unit_of_row])
        # Keeping the old table is the Metropolis-Hastings step for the selected distribution.
        for chain, table, is_admitted in zip(chains, tables, mixture.admits(tables), strict=True):
            if is_admitted:
                chain.values = table
    return read_states(mixture, chains[0], [draws[c] for c in range(BATCHES) for draws in kept])


def quantile_scores(values, ordered):
    """Mid-ranks in a sorted sample, from -1 to 1. Being bounded, they have every moment."""
    ranks = np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right")
    return ranks / len(ordered) - 1


def mean_products(scores):
    size = len(scores) // BATCHES
    batches = scores[: size * BATCHES].reshape(BATCHES, size, -1)
    first, second = np.triu_indices(scores.shape[1])
    return (batches.swapaxes(1, 2) @ batches)[:, first, second] / size


def assert_same_distribution(sampled, expected):
    ordered = {name: np.sort(values[:500]) for name, values in expected.items()}
    names = [name for name, values in ordered.items() if values[0] < values[-1]]
    found, wanted = (
        np.column_stack([quantile_scores(side[name], ordered[name]) for name in names])
        for side in (sampled, expected)
    )
    assert_same_means(batch_means(found), batch_means(wanted), names)
    pairs = [f"{a} times {b}" for j, a in enumerate(names) for b in names[j:]]
    assert_same_means(mean_products(found), mean_products(wanted), pairs)


def check(mixture, burn_in=150, rounds=600, kept_every=2, direct=16_000, rate=0.5):
    rng = np.random.default_rng(1)
    sampled = features(mixture, alternate(mixture, rng, burn_in, rounds, kept_every, rate))
    assert_same_distribution(sampled, features(mixture, mixture.draw_states(rng, direct)))


@pytest.mark.parametrize("name", CASES)
def test_joint_distribution(name):
    check(build(name, SAMPLED), rounds=350 if name in COSTLY else 600)


def test_joint_distribution_with_the_floor():
    check(build("diagonal", SAMPLED_WITH_FLOOR))


@pytest.mark.parametrize("name", LARGE_CASES)
def test_joint_distribution_of_a_large_model(name):
    mixture = build(name, SAMPLED)
    # Gibbs moves hide errors in split-merge, so the cheapest model gives it most of the work.
    rate = 0.5 if mixture.response else 4
    check(mixture, burn_in=250, rounds=400, kept_every=10, direct=3000, rate=rate)
