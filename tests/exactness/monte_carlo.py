"""Comparisons whose tolerance is their own Monte Carlo error."""

import numpy as np
from scipy import stats

# The chance that one comparison, over all its quantities, fails for a correct sampler
FALSE_ALARM = 5e-5
BATCHES = 32


def batch_means(values):
    size = len(values) // BATCHES
    return values[: size * BATCHES].reshape(BATCHES, size, *values.shape[1:]).mean(axis=1)


def squared_error(batches):
    return batches.var(axis=0, ddof=1) / len(batches)


def assert_same_means(sampled, expected, names, least_squared_error=0.0):
    """Welch's test with Bonferroni's correction. Both arrays are independent batches by names."""
    first = np.maximum(squared_error(sampled), least_squared_error)
    second = np.maximum(squared_error(expected), 1e-24)
    degrees = (first + second) ** 2 / (first**2 + second**2) * (BATCHES - 1)
    found, wanted = sampled.mean(axis=0), expected.mean(axis=0)
    t = (found - wanted) / np.sqrt(first + second)
    chance = 2 * stats.t.sf(np.abs(t), degrees) * len(t)
    assert np.all(chance > FALSE_ALARM), "; ".join(
        f"{names[j]}: {found[j]:.4g}, not {wanted[j]:.4g} (t = {t[j]:.1f})"
        for j in np.argsort(chance)[:4]
    )


def assert_uniform(values):
    """Kolmogorov's test, and a chi-squared test whose bins narrow towards both tails."""
    assert stats.kstest(values, "uniform", method="asymp").pvalue > FALSE_ALARM / 2
    tail = np.geomspace(25 / len(values), 0.02, 6)[:-1] if len(values) > 20_000 else np.array([])
    edges = np.r_[0, tail, np.linspace(0.02, 0.98, 49), 1 - tail[::-1], 1]
    counts = np.histogram(values, edges)[0]
    assert stats.chisquare(counts, len(values) * np.diff(edges)).pvalue > FALSE_ALARM / 2
