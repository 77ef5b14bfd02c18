"""Prediction, against NumPy on the same stored parameters."""

from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

from exactness.cases import CASES, FIXED, build
from exactness.chains import core_table, descriptions, new_chain, read_clusters
from exactness.monte_carlo import BATCHES, FALSE_ALARM, assert_same_means, batch_means
from exactness.reference.mixture import take_each
from mdplm._native import core

DRAWS = 4
WITH_RESPONSE = [name for name in CASES if build(name, FIXED).response]
WITH_GAPS = [name for name in CASES if build(name, FIXED).missing.any()]


class Stored:
    """A few draws, and more than two tiles of new rows."""

    def __init__(self, mixture):
        self.mixture = mixture
        chain = new_chain(mixture, mixture.example(seed=1), seed=1)
        chain.run(20, DRAWS, 10)
        draws = chain.take_draws()
        self.parameters = draws["parameters"].reshape(-1, chain.width)
        self.weights, self.labels = draws["weights"], draws["labels"].reshape(DRAWS, -1)
        self.starts = np.r_[0, draws["n_components"].cumsum()]
        self.clusters = read_clusters(mixture, chain, self.parameters)
        self.rng = np.random.default_rng(2)
        sources = self.rng.integers(len(self.weights), size=140)
        self.table = mixture.simulate(self.rng, self.clusters, sources)
        self.missing = np.resize(mixture.missing, self.table.shape)

    def predictor(self, has_gaps=False, groups=None, rows=slice(None), copies=1):
        missing = self.missing[rows] & has_gaps
        return core.Predictor(
            descriptions(self.mixture),
            core_table(np.where(missing, 0, self.table[rows]), missing),
            {
                "parameters": np.tile(self.parameters, (copies, 1)),
                "weights": np.tile(self.weights, copies),
                "starts": np.r_[0, np.tile(np.diff(self.starts), copies).cumsum()],
                "margins": np.zeros(copies * len(self.weights)),
            },
            groups,
            self.labels,
        )

    def pairs(self, n_rows=140):
        """The clusters and the table, with an entry for each row and component."""
        rows, components = np.indices((n_rows, len(self.weights))).reshape(2, -1)
        return take_each(self.clusters, components), self.table[rows]

    def log_densities(self, clusters, has_gaps=False):
        """Rows by clusters, for the observed covariates."""
        n = len(next(iter(clusters[-1].values())))
        pairs = zip(self.table, self.missing & has_gaps, strict=True)
        return np.array([self.mixture.complete(self.rng, clusters, n, *pair)[1] for pair in pairs])

    @cache  # noqa: B019
    def masses(self, has_gaps=False):
        return self.weights * np.exp(self.log_densities(self.clusters, has_gaps))

    def by_draw(self, values):
        return np.add.reduceat(values, self.starts[:-1], axis=1)

    def shares(self, masses):
        return masses / np.repeat(self.by_draw(masses), np.diff(self.starts), axis=1)

    def predictions(self):
        """Linear predictors and means, each by row and component."""
        response, (clusters, table) = self.mixture.response, self.pairs()
        eta = response.eta(clusters[-1], table, is_bounded=True)
        shape = (len(self.table), len(self.weights), -1)
        return eta.reshape(shape), response.means(clusters[-1], eta).reshape(shape)


@cache
def stored_draws(name):
    return Stored(build(name, FIXED))


@pytest.mark.parametrize(
    ("name", "has_gaps"), [(name, False) for name in CASES] + [(name, True) for name in WITH_GAPS]
)
def test_log_density(name, has_gaps):
    stored = stored_draws(name)
    expected = stored.by_draw(stored.masses(has_gaps)) / stored.by_draw(stored.weights[None])
    predictor = stored.predictor(has_gaps)
    assert_allclose(predictor.log_density(True), np.log(expected).ravel(), atol=1e-9)
    assert_allclose(predictor.log_density(False), np.log(expected.mean(axis=1)), atol=1e-9)


@pytest.mark.parametrize("name", WITH_RESPONSE)
def test_means(name):
    stored = stored_draws(name)
    expected = stored.by_draw(stored.shares(stored.masses())[..., None] * stored.predictions()[1])
    assert_allclose(stored.predictor().means(True), expected.ravel(), atol=1e-9)
    assert_allclose(stored.predictor().means(False), expected.mean(axis=1).ravel(), atol=1e-9)


@pytest.mark.parametrize("given_response", [False, True])
@pytest.mark.parametrize("name", CASES)
def test_mixture(name, given_response):
    stored = stored_draws(name)
    masses, response = stored.masses(), stored.mixture.response
    if given_response and response:
        clusters, table = stored.pairs()
        held = response.eta(clusters[-1], table, True) - response.eta(clusters[-1], table)
        logs = response.log_likelihood(clusters[-1] | {"shift": held}, table)
        logs = logs.reshape(masses.shape)
        peaks = np.maximum.reduceat(logs, stored.starts[:-1], axis=1)  # or all may underflow
        masses = masses * np.exp(logs - np.repeat(peaks, np.diff(stored.starts), axis=1))
    starts, components, weights, eta, _ = stored.predictor().mixture(given_response)
    rows = np.repeat(np.arange(len(masses)), np.diff(starts))
    found = np.zeros_like(masses)
    found[rows, components] = weights
    assert_allclose(found, stored.shares(masses) / DRAWS, atol=1e-6)  # it drops tiny weights
    if response:
        assert_allclose(eta, stored.predictions()[0][rows, components].ravel(), atol=1e-9)


def test_a_known_group_takes_its_own_cluster():
    stored = stored_draws("groups")
    groups = np.arange(len(stored.table)) % 7 - 1
    means = stored.predictions()[1][..., 0]
    own = np.take_along_axis(means, stored.starts[:-1] + stored.labels.T[groups], axis=1)
    population = stored.by_draw(stored.shares(stored.masses()) * means)
    expected = np.where(groups[:, None] < 0, population, own)
    assert_allclose(stored.predictor(groups=groups).means(True), expected.ravel(), atol=1e-9)


@pytest.mark.parametrize("name", WITH_GAPS)
def test_means_with_gaps_are_unbiased(name):
    """Copies of the draws get different random fillings, whose average must be the integral."""
    stored, copies = stored_draws(name), 20 * BATCHES
    mixture, n = stored.mixture, len(stored.weights)
    found = stored.predictor(True, rows=slice(6), copies=copies).means(True)
    found = found.reshape(6, copies, DRAWS).mean(axis=2).T
    clusters = take_each(stored.clusters, np.tile(np.arange(n), copies))
    shares, expected = stored.shares(stored.masses(True)) / DRAWS, []
    for row in range(6):
        cells = stored.table[row], stored.missing[row]
        filled, _ = mixture.complete(stored.rng, clusters, copies * n, *cells)
        eta = mixture.response.eta(clusters[-1], filled, is_bounded=True)
        expected.append(mixture.response.means(clusters[-1], eta).reshape(copies, n) @ shares[row])
    assert_same_means(batch_means(found), batch_means(np.transpose(expected)), range(6))


@pytest.mark.parametrize("name", WITH_GAPS)
def test_simulated_cells(name):
    stored, n = stored_draws(name), 4000
    components = np.arange(n) % 2
    clusters = take_each(stored.clusters, components)
    for row in np.flatnonzero(stored.missing[:6].any(axis=1)):
        missing = stored.missing[row]
        found = stored.predictor(True, rows=np.full(n, row)).simulate(components, 1).reshape(n, -1)
        expected, _ = stored.mixture.complete(stored.rng, clusters, n, stored.table[row], missing)
        assert np.all(found[:, ~missing] == stored.table[row, ~missing])
        # The sum depends on how the cells vary together.
        samples = [np.c_[t[:, missing], t.sum(axis=1)].round(9) for t in (found, expected)]
        assert stats.ks_2samp(*samples, method="asymp").pvalue.min() > FALSE_ALARM / 20


@pytest.mark.parametrize("n_centres", [3, 11])
@pytest.mark.parametrize(
    ("name", "has_gaps"),
    [("full_3", False), ("diagonal", False), ("no_response", False), ("gaps_full", True)],
)
def test_centred_smoother(name, has_gaps, n_centres):
    stored = stored_draws(name)
    centres, residuals = stored.table[-n_centres:], np.linspace(-1, 2, n_centres)
    draw = np.arange(n_centres) % DRAWS
    last = take_each(stored.clusters, stored.starts[1:][draw] - 1)
    centred = [k.centred(c, centres) for k, c in zip(stored.mixture.kernels, last, strict=False)]
    plain = np.log(stored.by_draw(stored.masses(has_gaps)))[:, draw]
    expected = (
        special.expit(stored.log_densities(centred, has_gaps) - plain) @ residuals / n_centres
    )
    found = stored.predictor(has_gaps).centred_smoother(core.Table(centres, None), residuals)
    assert_allclose(found, expected, atol=1e-9)
