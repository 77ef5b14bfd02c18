"""The core's solvers for quantiles, against SciPy's distribution functions on awkward mixtures."""

import numpy as np
import pytest

from mdplm.data.variables import Variable
from mdplm.families import FAMILIES, Terms
from mdplm.mixture.mixture import Mixture

LEVELS = np.array([1e-4, 0.05, 0.5, 0.95, 0.9999])
KINDS = [name for name in FAMILIES if name not in ("multinomial", "ordinal", "von_mises")]


def mixture_of(name, spread, centre=0.0, n=60):
    """Rows have 1 to 150 terms, whose predictors and log shapes differ by about ``spread``."""
    rng, family = np.random.default_rng(0), FAMILIES[name](Variable("y", "y", "continuous"))
    counts = rng.integers(1, 150, n)
    counts[:3] = 1, 2, 64
    starts = np.r_[0, counts.cumsum()]

    def varied(width, middle):
        by_row = np.repeat(rng.normal(middle, 1, (n, width)), counts, axis=0)
        return by_row + spread * rng.normal(size=by_row.shape)

    eta, phi = varied(family.n_predictors, 0), np.exp(varied(max(family.n_shapes, 1), 2))
    eta[:, 0] += centre
    weights = rng.gamma(0.5, size=starts[-1])
    weights /= np.repeat(np.add.reduceat(weights, starts[:-1]), counts)
    trials = np.repeat(rng.choice([0.0, 1, 20, 300], n), counts)
    terms = Terms(eta, phi if family.n_shapes > 1 else phi[:, 0], trials)
    return Mixture(family, starts, weights, terms, np.arange(starts[-1]))


@pytest.mark.parametrize("name", KINDS)
@pytest.mark.parametrize(("spread", "centre"), [(0.05, 0), (0.7, 0), (0.3, 7)])
def test_quantiles_invert_the_cdf(name, spread, centre):
    mixture = mixture_of(name, spread, centre / (1 + 6 * (name == "beta")))
    for q, y in zip(LEVELS, mixture.quantiles(LEVELS).T, strict=True):
        if mixture.family.is_discrete:
            assert (mixture.cdf(y - 1) < q).all()
            assert (mixture.cdf(y) >= q).all()
        else:  # a response may be too near the end of its range to have many digits
            slack = 1e-5 * min(q, 1 - q)
            assert (mixture.cdf(y - 2 * np.abs(np.spacing(y)) - 1e-250) < q + slack).all()
            assert (mixture.cdf(y + 2 * np.abs(np.spacing(y)) + 1e-250) > q - slack).all()


@pytest.mark.parametrize("name", KINDS)
def test_usual_rows_do_not_need_the_slow_solver(name):
    found = mixture_of(name, 0.1)._by_law(np.tile(LEVELS, (60, 1)))
    assert np.isnan(found).any(axis=1).mean() < 0.1
