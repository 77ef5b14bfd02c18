"""Random effects as users meet them: growth classes, prediction, and saved files."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import mdplm
from samples import fit, quick, rmse


def growth(subjects=80, slopes=(0.5,), seed=0):
    """Intercepts have standard deviation 1, and the noise 0.4. Age belongs to the subject."""
    rng = np.random.default_rng(seed)
    subject, time = np.divmod(np.arange(6 * subjects), 6)
    own = pd.DataFrame(
        {
            "age": rng.uniform(20, 60, subjects),
            "level": rng.normal(size=subjects),
            "slope": rng.choice(slopes, subjects),
        }
    )
    table = own.loc[subject].reset_index(drop=True).assign(subject=subject, time=time)
    table["mean"] = 0.03 * table.age + table.level + table.slope * time
    return table.assign(y=rng.normal(table["mean"], 0.4))


TABLE = growth()


@pytest.fixture(scope="module")
def result():
    return fit(mdplm.DPLM.from_formula("y ~ time + age", TABLE, groups="subject"), draws=200)


@pytest.mark.parametrize("slopes", [(0.5,), (0, 1), (-0.5, 0.3, 1)])
def test_growth_classes_are_counted(slopes):
    model = mdplm.DPLM.from_formula("y ~ time + age + (1 | subject)", growth(100, slopes))
    np.testing.assert_allclose(np.sort(fit(model, warmup=150).params.time), slopes, atol=0.08)


def test_random_slopes_do_not_absorb_the_classes():
    table = growth(100, (0, 1.5))
    table["y"] += np.random.default_rng(1).normal(0, 0.25, 100)[table.subject] * table.time
    model = mdplm.DPLM.from_formula("y ~ time + (time | subject)", table)
    result = fit(model, chains=4, warmup=250)
    assert np.mean(result.n_clusters == 2) > 0.9
    assert result.variance_components().estimate[1] == pytest.approx(0.25, abs=0.06)


def test_groups_imply_a_random_intercept(result):
    [row] = result.variance_components(0.99).itertuples()
    assert (row.group, row.term) == ("subject", "Intercept")
    assert row.lower < 1 < row.upper
    effects = result.random_effects().set_index("level")
    levels = TABLE.groupby("subject")["level"].first()
    assert np.corrcoef(effects.estimate[levels.index], levels)[0, 1] > 0.95


def test_a_subjects_covariate_has_the_error_of_one_row_for_each_subject(result):
    expected = np.sqrt(1 + 0.16 / 6) / TABLE.age.std() / np.sqrt(80)
    assert result.traces["coefficient[0, age]"].std() == pytest.approx(expected, rel=0.25)


def test_a_known_group_has_its_effect_and_a_new_one_the_wider_interval(result):
    assert rmse(result.predict(TABLE), TABLE["mean"]) < 0.2
    assert result.predict_distribution(TABLE).std().mean() == pytest.approx(0.43, rel=0.1)
    for new in (TABLE.assign(subject=-1), TABLE.drop(columns="subject")):
        distribution = result.predict_distribution(new)
        assert rmse(distribution.mean(), TABLE["mean"] - TABLE.level) < 0.25
        assert distribution.std().mean() == pytest.approx(np.sqrt(1.16), rel=0.15)


def test_an_effect_is_for_all_groups_unless_asked_for_by_group():
    slopes = np.random.default_rng(1).normal(0.5, 0.3, 80)
    table = TABLE.assign(y=TABLE.y + (slopes[TABLE.subject] - 0.5) * TABLE.time)
    result = fit(mdplm.DPLM.from_formula("y ~ time + (time | subject)", table), draws=200)
    expected = np.sqrt((slopes.var() + 0.16 / 17.5) / 80)
    assert result.marginal_effects().sd["time"] == pytest.approx(expected, rel=0.2)
    later = table.assign(time=table.time + 1)
    assert result.contrast(later, table).sd[0] == pytest.approx(expected, rel=0.2)
    assert rmse(result.marginal_effects(by="subject").estimate, slopes) < 0.12


def test_a_new_groups_count_is_averaged_over_its_effect():
    rng = np.random.default_rng(0)
    group = np.repeat(np.arange(300), 5)
    table = pd.DataFrame({"g": group, "y": rng.poisson(np.exp(1 + rng.normal(0, 0.8, 300)[group]))})
    model = mdplm.DPGLM.from_formula("y ~ 1 + (1 | g)", table, family="poisson")
    result = fit(model, warmup=250, draws=100)
    centre, sd = result.params.Intercept[0], result.variance_components().estimate[0]
    assert sd == pytest.approx(0.8, abs=0.1)
    new = result.predict_distribution({"g": [-1]})
    assert new.mean().item() == pytest.approx(np.exp(centre + sd**2 / 2), rel=0.04)
    zero = stats.norm(centre, sd).expect(lambda eta: np.exp(-np.exp(min(eta, 50))))
    assert new.cdf([0]).item() == pytest.approx(zero, abs=0.015)


def test_many_groups_start_from_a_pilot():
    table = growth(700, (0, 1)).assign(site=lambda table: table.index % 7)
    result = quick("y ~ time + (1 | subject) + (1 | site)", table)
    np.testing.assert_allclose(np.sort(result.params.time), [0, 1], atol=0.03)


@pytest.mark.parametrize("model", [mdplm.DPLM, mdplm.MDPLM])
def test_random_effects_survive_a_file(model, tmp_path):
    result = quick("y ~ time + (time | subject)", TABLE, model)
    result.save(tmp_path / "model")
    loaded = mdplm.load(tmp_path / "model")
    for read in ("variance_components", "random_effects"):
        pd.testing.assert_frame_equal(getattr(loaded, read)(), getattr(result, read)())
    pd.testing.assert_series_equal(loaded.predict(TABLE), result.predict(TABLE))
