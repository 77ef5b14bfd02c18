"""What a default fit says of populations whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from scipy import special

import mdplm
from samples import fit, quick

pytestmark = pytest.mark.filterwarnings("error::mdplm.ConvergenceWarning")


def crossing(n=400, seed=0):
    """The second line's share rises with z, and averages 0.4."""
    rng = np.random.default_rng(seed)
    x, z = rng.uniform(0, 10, n), rng.choice([0, 1], n)
    second = rng.random(n) < 0.2 + 0.4 * z
    table = pd.DataFrame({"x": x, "z": z, "y": rng.normal(np.where(second, 10 - x, x), 0.5)})
    return table, second


TABLE, SECOND = crossing()


@pytest.fixture(scope="module")
def result():
    return mdplm.DPLM.from_formula("y ~ x + z", TABLE).fit(seed=1)


def test_awkward_covariates_do_not_multiply_one_population():
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.uniform(0, 10, 400), rng.lognormal(size=400), rng.random(400) < 0.4])
    result = mdplm.DPLM(rng.normal(1 + x @ [0.5, 0.8, -1]), x).fit(seed=1)
    assert np.mean(result.n_clusters == 1) > 0.95
    np.testing.assert_allclose(result.params.loc[0], [1, 0.5, 0.8, -1], atol=0.25)


def test_crossing_lines_are_found_and_the_chains_agree(result):
    np.testing.assert_allclose(result.params, [[0, 1, 0], [10, -1, 0]], atol=0.25)
    assert np.mean(result.partition() == SECOND) > 0.9
    assert result.n_clusters.size >= 1000
    assert result.diagnostics.r_hat.filter(regex="^(?!prediction)").max() < 1.05
    assert "Populations (probability):  2 (100%)" in str(result.summary())


def test_a_share_has_at_least_its_binomial_error(result):
    share = result.traces["weight[1]"]
    assert share.mean() == pytest.approx(SECOND.mean(), abs=0.02)
    assert 0.9 < share.std() / np.sqrt(0.4 * 0.6 / len(TABLE)) < 1.25


def test_membership_effects_find_what_shifts_the_shares(result):
    effects = result.membership_effects(0.99).set_index(["cluster", "term"])
    for key, truth in {(1, "z"): 0.4, (0, "z"): -0.4, (1, "x"): 0}.items():
        assert effects.lower[key] < truth < effects.upper[key]
    assert effects.sd[1, "z"] == pytest.approx(np.sqrt((0.16 + 0.24) / 200), rel=0.3)


def test_the_relabelled_draws_and_hyperparameters_are_exported(result):
    posterior = result.to_arviz().posterior
    assert posterior["coefficient[0, x]"].min() > 0.8 > -0.8 > posterior["coefficient[1, x]"].max()
    assert {"weight[1]", "noise[1, sd]", "mixing", *result.hyperparameters} <= set(posterior)


@pytest.mark.parametrize("count", [1, 2, 3])
@pytest.mark.parametrize("procedure", ["default", "published"])
def test_n_components_fixes_the_count(count, procedure):
    result = quick("y ~ x", TABLE, n_components=count, procedure=procedure)
    assert (result.n_clusters == count).all()
    assert len(result.params) == count


def test_the_published_procedure_gives_each_patch_of_x_a_regression():
    rng = np.random.default_rng(0)
    x = rng.normal(rng.choice([-10, 0, 10], 300))
    table = pd.DataFrame({"x": x, "y": rng.normal(x)})
    counts = [len(quick("y ~ x", table, procedure=p).params) for p in ("default", "published")]
    assert counts[0] == 1 and counts[1] >= 3


def test_a_partition_has_no_more_clusters_than_the_draws():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(600, 3)), columns=list("abc"))
    y = rng.random(600) < special.expit(table.a)
    for model in (mdplm.DPMixture(table), mdplm.DPGLM(y, table, procedure="published")):
        result = fit(model)
        for loss in ("vi", "binder"):
            assert result.partition(loss).nunique() <= result.n_clusters.max()


def test_a_large_table_starts_from_a_pilot_and_finds_a_small_population():
    rng = np.random.default_rng(0)
    x, rare = rng.normal(size=4000), rng.random(4000) < 0.03
    result = fit(mdplm.DPLM(rng.normal(x + 7 * rare), x[:, None]))
    np.testing.assert_allclose(result.params, [[0, 1], [7, 1]], atol=0.3)
