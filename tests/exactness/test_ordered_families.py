"""Each ordered family's likelihood, tails and moves, with and without zeros and censoring."""

import numpy as np
import pytest

from exactness.cases import FIXED, SAMPLED
from exactness.reference.kernels import Shared
from exactness.reference.mixture import Mixture
from exactness.reference.tails import LAWS, Ordered
from exactness.test_enumeration import assert_matches, posterior, sample
from exactness.test_geweke import check
from exactness.test_predictor import DRAWS, Stored

WITH_ZEROS = [
    "hurdle_gamma",
    "hurdle_lognormal",
    "zero_inflated_poisson",
    "zero_inflated_negative_binomial",
]
# The censored cases have exact rows too. The other plain families are in cases.py.
MOVED = [
    *((kind, False) for kind in ["lognormal", "student", "beta", "ordinal", *WITH_ZEROS]),
    ("normal", True),
    ("zero_inflated_poisson", True),
]


def build(regime, kind, is_censored):
    return Mixture(regime, [Shared()], Ordered(regime, kind, is_censored))


@pytest.mark.parametrize("kind", [*LAWS, *WITH_ZEROS])
def test_likelihood_tails_and_means_are_scipys(kind):
    stored = Stored(build(FIXED, kind, True))
    response, (clusters, table) = stored.mixture.response, stored.pairs()
    held = response.eta(clusters[-1], table, True) - response.eta(clusters[-1], table)
    logs = response.log_likelihood(clusters[-1] | {"shift": held}, table).reshape(140, -1)
    shares = stored.shares(stored.masses())
    expected = np.log(stored.by_draw(shares * np.exp(logs)))
    found = [stored.predictor(rows=[row]).log_likelihoods() for row in range(140)]
    # An exact row's may lack a term that is the same in every draw.
    is_exact = stored.table[:, [response.outcome + response.n_cells - 1]] == 0
    assert 20 < is_exact.sum() < 120
    gaps = np.reshape(found, (140, DRAWS)) - expected
    np.testing.assert_allclose(gaps, is_exact * gaps[:, :1] * np.ones(DRAWS), atol=1e-8)
    means = stored.by_draw(shares[..., None] * stored.predictions()[1])
    np.testing.assert_allclose(stored.predictor().means(True), means.ravel(), atol=1e-9)


@pytest.mark.parametrize(("kind", "is_censored"), MOVED)
def test_enumeration_of_partitions(kind, is_censored):
    mixture = build(FIXED, kind, is_censored)
    table = mixture.example(seed=1)
    assert_matches(sample(mixture, table, "both", 200), posterior(mixture, table, 1000))


@pytest.mark.parametrize(("kind", "is_censored"), MOVED)
def test_geweke_with_each_family(kind, is_censored):
    check(build(SAMPLED, kind, is_censored), burn_in=100, rounds=250, direct=8000)
