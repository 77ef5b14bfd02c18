"""One population, and compare's classical models, against R's estimates on real tables."""

from pathlib import Path

import pandas as pd
import pytest

import mdplm
from agreement.real_tables import tables
from samples import fit

REFERENCE = pd.read_csv(Path(__file__).with_name("reference.csv"), comment="#", index_col=[0, 1])
AFFAIRS = "affairs ~ rate_marriage + yrs_married + religious"
# The table, the formula, and any options but a family that the case is named for
CASES = {
    "lognormal": ("engel", "foodexp ~ log_income", {}),
    "student": ("macro", "infl ~ unemp + tbilrate", {}),
    "beta": ("star", "share ~ LOWINC + PERASIAN + PERBLACK", {}),
    "ordinal": ("anes", "PID ~ selfLR + educ + age", {}),
    "hurdle_gamma": ("fair", AFFAIRS, {}),
    "hurdle_lognormal": ("fair", AFFAIRS, {}),
    "zero_inflated_poisson": ("rand", "mdvis ~ lncoins + disea", {}),
    "zero_inflated_negative_binomial": ("fair", "count ~ rate_marriage + religious", {}),
    "right_censored": ("heart", "survival ~ age", {"family": "lognormal", "censored": "alive"}),
    "left_censored": ("fair", AFFAIRS, {"family": "gaussian", "censored": "side"}),
    "mixed_zeros": ("anes", "TVnews ~ age + (1 | income)", {"family": "zero_inflated_poisson"}),
}


@pytest.mark.parametrize("case", CASES)
def test_one_population_has_the_classical_coefficients(case):
    name, formula, options = CASES[case]
    options = {"family": case, "n_components": 1, "transform": None, "cluster_on": []} | options
    result = fit(mdplm.DPGLM.from_formula(formula, tables()[name], **options), draws=300)
    expected = REFERENCE.loc[case].drop("AIC")
    gaps = (result.params.loc[0] - expected.estimate) / expected.error
    widths = result.conf_int(0.3173).loc[0].diff(axis=1)[1] / 2 / expected.error
    # The prior pulls a weakly determined coefficient towards zero.
    assert (gaps.abs() < 0.5).all(), gaps
    assert widths.between(0.75, 1.25).all(), widths


@pytest.mark.parametrize("case", [case for case in CASES if case != "mixed_zeros"])
def test_compare_reaches_the_same_maximum(case):
    name, formula, options = CASES[case]
    table = tables()[name]
    scores = mdplm.compare(formula, table, "glm", test=table, **{"family": case} | options).scores
    assert scores.status.item() == "ok", scores.message.item()
    expected = REFERENCE.estimate[case, "AIC"]
    # R's glm, which compare follows, does not maximize over a gamma's shape.
    assert scores.AIC.item() == pytest.approx(expected, abs=10 if "gamma" in case else 0.02)
    # The scores are of the same model, so on the training rows they give the likelihood back.
    count = (
        len(REFERENCE.loc[case]) - 1 + {"student": 2, "ordinal": 0}.get(case, "poisson" not in case)
    )
    log_score = (count - expected / 2) / len(table)
    assert scores.log_score.item() == pytest.approx(
        log_score, abs=0.05 if "gamma" in case else 1e-4
    )


def test_a_zero_part_is_found_at_once_beside_counts_that_are_not_overdispersed():
    """pscl gives a log likelihood of -2093.8. Without a zero part it is some 70 lower."""
    family = "zero_inflated_negative_binomial"
    model = mdplm.DPGLM.from_formula(
        "TVnews ~ age + educ", tables()["anes"], family=family, n_components=1
    )
    assert fit(model, chains=8).traces["log_likelihood"].mean(axis=1).min() > -2105
