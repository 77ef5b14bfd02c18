"""What a chain records beside its state must agree with that state."""

import numpy as np
import pytest

from exactness.cases import CASES, LARGE_CASES, SAMPLED_WITH_FLOOR, build
from exactness.chains import joined, new_chain, read_states, step
from exactness.reference.responses import Glm


@pytest.fixture(scope="module", params=[*CASES, *LARGE_CASES])
def run(request):
    mixture = build(request.param, SAMPLED_WITH_FLOOR)
    table = mixture.example(seed=1)
    chain = new_chain(mixture, table, seed=1, start_clusters=3)
    chain.run(40, 0)
    draws = [step(chain, 3) for _ in range(40)]
    return mixture, table, draws, read_states(mixture, chain, draws)


def test_log_likelihood(run):
    mixture, _, draws, states = run
    floors = mixture.log_floor_factor(states.clusters, states.spare[-1] + 1)
    expected = mixture.log_likelihoods(states).sum(axis=1)
    expected += floors[states.labels[:, mixture.unit_of_row]].sum(axis=1)
    error = joined(draws, "log_likelihood") - expected
    if isinstance(mixture.response, Glm):  # it may leave out terms in the outcome alone
        error -= error[0]
    # The sampler may score rows in single precision.
    np.testing.assert_allclose(error, 0, atol=1e-4 * mixture.n_rows)


def test_weights_are_cluster_sizes_and_then_shares_of_alpha(run):
    for draw in run[2]:
        sizes = np.bincount(draw["labels"])
        assert sizes.all() and len(sizes) == draw["n_clusters"][0]
        spare = draw["n_components"][0] - len(sizes)
        shares = np.repeat(draw["concentration"] / spare, spare)
        np.testing.assert_allclose(draw["weights"], np.r_[sizes, shares])


def test_exactly_the_missing_cells_change(run):
    mixture, table, _, states = run
    np.testing.assert_array_equal(np.any(states.tables != table, axis=0), mixture.missing)
