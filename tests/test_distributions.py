"""Each family's predictive distribution is a distribution, and the one that it claims to be."""

import numpy as np
import pandas as pd
import pytest

import mdplm
from mdplm import datasets
from samples import FAMILIES, of_family, quick

ORDERED = [family for family in FAMILIES if family != "multinomial"]
DISCRETE = ("binomial", "poisson", "negative_binomial")


@pytest.fixture(scope="module", params=[mdplm.DPGLM, mdplm.MDPLM])
def fits(request):
    return {
        family: quick("y ~ .", of_family(family, 400), request.param, family=family)
        for family in FAMILIES
    }


def new_rows(family, n=4):
    return of_family(family, n, seed=5).set_axis(range(10, 10 + n))


@pytest.mark.parametrize("family", ORDERED)
def test_the_density_integrates_to_the_cdf_and_the_moments(fits, family):
    rows = new_rows(family)
    distribution = fits[family].predict_distribution(rows)
    pd.testing.assert_series_equal(distribution.mean(), fits[family].predict(rows))
    if family in DISCRETE:
        grid, step = np.arange(1500.0), 1
    else:
        low, high = {"gaussian": (-12, 12), "gamma": (0, 60), "von_mises": (-np.pi, np.pi)}[family]
        step = (high - low) / 3000
        grid = np.linspace(low + step / 2, high - step / 2, 3000)
    mass = np.exp(distribution.logpdf(grid[:, None])) * step
    np.testing.assert_allclose(mass.sum(axis=0), 1, atol=1e-3)
    if family == "von_mises":
        resultant = np.exp(1j * grid) @ mass
        np.testing.assert_allclose(np.angle(resultant), distribution.mean(), atol=1e-3)
        np.testing.assert_allclose(
            np.sqrt(-2 * np.log(abs(resultant))), distribution.std(), rtol=1e-3
        )
        return
    np.testing.assert_allclose(grid @ mass, distribution.mean(), rtol=5e-3, atol=1e-3)
    np.testing.assert_allclose(
        np.sqrt(grid**2 @ mass - (grid @ mass) ** 2), distribution.std(), rtol=0.05
    )
    places = np.array([0, 1, 5, 50, 1499])
    edges = grid[places] + step / 2
    np.testing.assert_allclose(
        distribution.cdf(edges[:, None]), mass.cumsum(axis=0)[places], atol=2e-3
    )


@pytest.mark.parametrize("family", ORDERED)
@pytest.mark.parametrize("q", [1e-4, 0.3, 0.95])
def test_quantiles_invert_the_cdf(fits, family, q):
    distribution = fits[family].predict_distribution(new_rows(family, 30))
    quantile = distribution.quantile(q)
    if family in DISCRETE:
        assert (distribution.cdf(quantile - 1) < q).all()
        assert (distribution.cdf(quantile) >= q).all()
    else:
        np.testing.assert_allclose(distribution.cdf(quantile), q, rtol=1e-5)


@pytest.mark.parametrize("family", ORDERED)
def test_samples_follow_the_cdf(fits, family):
    distribution = fits[family].predict_distribution(new_rows(family))
    samples, middle = distribution.sample(4000, seed=1), distribution.quantile(0.6).to_numpy()
    np.testing.assert_array_equal(samples, distribution.sample(4000, seed=1))
    if family == "von_mises":
        centre = distribution.mean().to_numpy()
        samples = centre + (samples - centre + np.pi) % (2 * np.pi) - np.pi
    below = samples <= middle
    np.testing.assert_allclose(
        below.mean(axis=0), distribution.cdf(middle), atol=4 * 0.5 / np.sqrt(4000)
    )


@pytest.mark.parametrize("family", FAMILIES)
def test_each_family_beats_its_own_glm_on_a_curve(fits, family):
    test = of_family(family, 600, seed=2)
    straight = quick(
        "y ~ .", of_family(family, 400), family=family, prior=mdplm.Prior(concentration=0)
    )
    scores = [
        result.predict_distribution(test).logpdf(test.y).mean()
        for result in (fits[family], straight)
    ]
    assert scores[0] > scores[1] + 0.08


def test_classes(fits):
    rows, result = new_rows("multinomial"), fits["multinomial"]
    shares, distribution = result.predict(rows), result.predict_distribution(rows)
    assert list(shares.columns) == result.classes == ["p", "q", "r"]
    np.testing.assert_allclose(shares.sum(axis=1), 1)
    np.testing.assert_allclose(np.exp(distribution.logpdf("q")), shares["q"], atol=1e-5)
    np.testing.assert_allclose(
        (distribution.sample(4000, seed=1) == "r").mean(axis=0), shares["r"], atol=0.032
    )
    with pytest.raises(TypeError, match="unordered"):
        distribution.quantile(0.5)


@pytest.mark.parametrize(
    ("labels", "family"),
    [
        ([False, True], "binomial"),
        (["no", "yes"], "binomial"),
        ([0, 1], "binomial"),
        ([10, 20], "gaussian"),
    ],
)
def test_a_two_valued_response(labels, family):
    """Coded 10 and 20 and cut at 15, it is Lee's own classifier."""
    train, test = of_family("binomial", 400), of_family("binomial", 400, seed=1)
    result = quick("y ~ .", train.assign(y=np.array(labels)[train.y]), mdplm.MDPLM)
    assert result.family == family
    assert np.mean((result.predict(test) > (15 if family == "gaussian" else 0.5)) == test.y) > 0.68


def test_angles_in_degrees_wrap_round():
    rng = np.random.default_rng(0)
    wind = rng.uniform(0, 360, 400)
    table = pd.DataFrame({"wind": wind, "y": rng.normal(30 * np.sin(np.radians(wind)), 5) % 360})
    result = quick("y ~ wind", table, kinds={"wind": ("circular", 360), "y": ("circular", 360)})
    assert result.family == "von_mises"
    np.testing.assert_allclose(result.predict({"wind": [90, 270, 450]}), [30, 330, 30], atol=3)
    assert result.resid.std() == pytest.approx(5, rel=0.2)
    assert result.predict_distribution({"wind": [90]}).std().item() == pytest.approx(5, rel=0.3)


def test_the_spread_follows_the_data():
    result = quick("y ~ x", datasets.heteroscedastic(600, seed=0).assign(y=lambda t: np.expm1(t.y)))
    np.testing.assert_allclose(
        result.predict_distribution({"x": [8, 45]}).std(), [1, 45 / 8], rtol=0.35
    )


def test_two_hidden_lines_give_two_modes():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 2, 400)
    table = pd.DataFrame({"x": x, "y": rng.normal(rng.choice([-2, 2], 400) * x, 0.2)})
    for model in (mdplm.DPLM, mdplm.MDPLM):
        result = model.from_formula("y ~ x", table).fit(seed=1, chains=4)
        low, middle, high = result.predict_distribution({"x": [1.5]}).logpdf([-3, 0, 3])
        assert min(low, high) > middle + 3
