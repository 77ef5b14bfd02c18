"""The posterior over all partitions of a few units, under fixed hyperparameters."""

from functools import cache

import numpy as np
from scipy import special


@cache
def all_partitions(n_units):
    """Partitions by units, labelled in order of first appearance, in lexicographic order."""
    partitions = [[0]]
    for _ in range(n_units - 1):
        partitions = [[*head, label] for head in partitions for label in range(max(head) + 2)]
    return np.array(partitions)


def together(labels):
    """Whether each pair of units shares a cluster."""
    first, second = np.triu_indices(labels.shape[1], 1)
    return labels[:, first] == labels[:, second]


def partition_numbers(labels):
    """Each labelling's row in ``all_partitions``."""
    known = together(all_partitions(labels.shape[1]))
    bits = 2 ** np.arange(known.shape[1])
    number = np.zeros(2 * bits[-1], int)
    number[known @ bits] = np.arange(len(known))
    return number[together(labels) @ bits]


def _unit_likelihoods(mixture, table, rng, n):
    """Units by draws from the base measure. Gaps are integrated out, without bias."""
    _, clusters = mixture.draw_clusters(rng, 1, np.zeros(n, int))
    logs = np.outer(mixture.unit_sizes, mixture.log_floor_factor(clusters, n))
    for unit, row, missing in zip(mixture.unit_of_row, table, mixture.missing, strict=True):
        filled, log_density = mixture.complete(rng, clusters, n, row, missing)
        logs[unit] += log_density
        if mixture.response:
            logs[unit] += mixture.response.log_likelihood(clusters[-1], filled)
    return np.exp(logs - logs.max(axis=1, keepdims=True))


def partition_masses(marginals, n_units, concentration=None):
    """``marginals`` has a column for each subset of the units, numbered by its bits. With a
    concentration, the masses include the Chinese restaurant process.
    """
    members = all_partitions(n_units)[:, None] == np.arange(n_units)[:, None]
    sizes, prior = members.sum(axis=2), 1.0
    if concentration is not None:
        prior = np.where(sizes > 0, concentration * special.factorial(sizes - 1), 1).prod(axis=1)
    return prior * marginals[:, members @ 2 ** np.arange(n_units)].prod(axis=2)


def _subset_means(likelihoods):
    products = np.ones((1, likelihoods.shape[1]))
    for unit in likelihoods:
        products = np.vstack([products, products * unit])
    return products.mean(axis=1)


def jackknifed(posterior, likelihoods, batches):
    """``posterior`` of the marginal likelihoods of all subsets, for each array of ``likelihoods``.

    Marginal likelihoods are averages over the base measure. The batches are jackknife
    pseudo-values, so their spread gives the Monte Carlo error of their mean.
    """
    marginals = np.array(
        [[_subset_means(part) for part in np.split(each, batches, axis=1)] for each in likelihoods]
    )
    overall = marginals.mean(axis=1, keepdims=True)
    without = (batches * overall - marginals) / (batches - 1)
    return batches * posterior(*overall) - (batches - 1) * posterior(*without)


def enumerate_posterior(mixture, table, rng, batches, batch_size):
    """Batches by partitions."""

    def posterior(marginals):
        masses = partition_masses(marginals, mixture.n_units, mixture.concentration)
        return masses / masses.sum(axis=1, keepdims=True)

    likelihoods = _unit_likelihoods(mixture, table, rng, batches * batch_size)
    return jackknifed(posterior, [likelihoods], batches)
