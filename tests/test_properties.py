"""Properties that hold for any table."""

import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mdplm
from samples import FAMILIES, curved, fit, respond, rmse

SEEDED = {"derandomize": True, "deadline": None, "database": None}
TRAIN, TEST = curved(), curved(100, seed=1)
units = st.tuples(st.sampled_from([-1e8, -1, 1e-9, 3, 1e20]), st.floats(-1e4, 1e4))


@pytest.fixture(scope="module")
def reference():
    """A prediction, and how far another seed's lies from it."""
    model = mdplm.DPLM.from_formula("y ~ .", TRAIN)
    first, *others = (fit(model, chains=6, seed=seed).predict(TEST) for seed in range(5))
    return first, max(rmse(first, other) for other in others)


@settings(max_examples=12, **SEEDED)
@given(changes=st.tuples(units, units, units), order=st.permutations("aby"))
def test_units_and_column_order_matter_no_more_than_the_seed(reference, changes, order):
    scale, shift = np.transpose(changes)
    train, test = (((table + shift) * scale)[list(order)] for table in (TRAIN, TEST))
    predicted = fit(mdplm.DPLM.from_formula("y ~ .", train), chains=6).predict(test)
    assert rmse(predicted / scale[2] - shift[2], reference[0]) < 2 * reference[1]


COLUMNS = [
    lambda rng, n: rng.normal(size=n),
    lambda rng, n: rng.standard_cauchy(n) ** 3,
    lambda rng, n: rng.lognormal(0, 8, n),
    lambda rng, n: rng.choice([0, 0, 0, 1e-200, 1e200], n),
    lambda rng, n: np.full(n, 3.0),
    lambda rng, n: 1e15 + rng.integers(3, size=n),
    lambda rng, n: rng.random(n) < 0.05,
    lambda rng, n: rng.choice(["a", "b", "c", "rare"], n, p=[0.5, 0.3, 0.19, 0.01]),
    lambda rng, n: rng.poisson(0.3, n),
]


@settings(max_examples=120, **SEEDED)
@given(
    seed=st.integers(0, 1000),
    n=st.sampled_from([1, 2, 6, 20, 70]),
    columns=st.lists(st.sampled_from(COLUMNS), min_size=1, max_size=5),
    gaps=st.sampled_from([0, 0.1, 0.7]),
    family=st.sampled_from(FAMILIES),
    spread=st.sampled_from([0, 1, 6]),
    grouped=st.booleans(),
    layered=st.booleans(),
)
def test_an_awkward_table_gives_finite_results_or_a_clear_error(
    seed, n, columns, gaps, family, spread, grouped, layered
):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({f"x{j}": make(rng, 2 * n) for j, make in enumerate(columns)})
    table = table.mask(rng.random(table.shape) < gaps)
    table = table.assign(
        y=respond(family, spread * rng.normal(size=2 * n), rng), id=rng.integers(6, size=2 * n)
    )
    options = {"family": family, "groups": "id" if grouped else None} | (
        {"layers": 1, "cv": 2} if layered else {}
    )
    try:
        model = (mdplm.MDPLM if layered else mdplm.DPGLM).from_formula(
            "y ~ .", table[:n], **options
        )
    except ValueError as error:
        assert any(name in str(error) for name in ("'x", "'y'", "cv", "layers"))  # noqa: PT017
        return
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        warnings.simplefilter("ignore", mdplm.UnknownLevelWarning)
        result = fit(model, warmup=15, draws=6)
        distribution = result.predict_distribution(table[n:])
        assert np.isfinite(distribution.mean()).all(axis=None)
        assert np.isfinite(distribution.std()).all(axis=None)
        if family != "multinomial":
            assert np.isfinite(distribution.quantile(0.9)).all()
        assert "nan" not in str(result.summary())
