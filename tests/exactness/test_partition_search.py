"""The search for a representative partition, against every partition of seven units."""

import numpy as np
import pytest
from scipy import special

from exactness.reference.partitions import all_partitions, partition_numbers, together
from mdplm._native import core

UNITS = 7
PARTITIONS = all_partitions(UNITS)


def entropy(labels):
    sizes = np.sum(labels[..., None] == labels[..., None, :], axis=-1)
    return np.mean(special.entr(sizes / UNITS) * UNITS / sizes, axis=-1)


def expected_losses(draws, is_binder):
    """For every partition: ordered pairs in disagreement, or n times variation of information."""
    if is_binder:
        return 2 * np.sum(together(PARTITIONS)[:, None] != together(draws), axis=2).mean(axis=1)
    joint = entropy(PARTITIONS[:, None] * UNITS + draws)
    return UNITS * np.mean(2 * joint - entropy(PARTITIONS)[:, None] - entropy(draws), axis=1)


def search_from_each_draw(draws, is_binder, most=UNITS):
    found = [core.search_partition(draws.T, is_binder, start, most) for start in range(len(draws))]
    losses, partitions = map(np.array, zip(*found, strict=True))
    return losses, partitions


def noisy_draws(seed, noise):
    rng = np.random.default_rng(seed)
    others = rng.integers(4, size=(12, UNITS))
    return np.where(rng.random(others.shape) < noise, others, rng.integers(3, size=UNITS))


@pytest.mark.parametrize("is_binder", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_the_best_start_finds_the_minimum(seed, is_binder):
    draws = noisy_draws(seed, noise=0.35)
    expected = expected_losses(draws, is_binder)
    losses, partitions = search_from_each_draw(draws, is_binder)
    assert expected[partition_numbers(partitions)[losses.argmin()]] == pytest.approx(expected.min())


@pytest.mark.parametrize("is_binder", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_every_start_ends_at_a_local_minimum_with_the_stated_loss(seed, is_binder):
    draws = noisy_draws(seed, noise=0.8)
    expected = expected_losses(draws, is_binder)
    losses, partitions = search_from_each_draw(draws, is_binder)
    reached = expected[partition_numbers(partitions)]
    sizes = np.sum(draws[..., None] == draws[:, None], axis=2)
    left_out = np.sum(sizes if is_binder else np.log(sizes)) / len(draws)
    np.testing.assert_allclose(losses + left_out, reached)
    assert np.all(reached <= expected[partition_numbers(draws)] + 1e-9)
    for partition, loss in zip(partitions, reached, strict=True):
        movers = [*np.eye(UNITS, dtype=bool), *(partition == k for k in set(partition))]
        neighbours = [np.where(moved, k, partition) for moved in movers for k in {-1, *partition}]
        assert expected[partition_numbers(np.array(neighbours))].min() >= loss - 1e-9


def test_the_search_keeps_to_the_number_of_clusters_allowed():
    # Each unit is with each other in under half the draws, so Binder's loss would part them all.
    draws = np.random.default_rng(0).integers(3, size=(60, UNITS))
    for most in (3, UNITS):
        partitions = search_from_each_draw(draws, True, most)[1]
        assert max(len(set(partition)) for partition in partitions) == most
