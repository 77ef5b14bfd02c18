"""The R package inside an R session that rpy2 runs, as in a notebook's %%R cell."""

import subprocess
import sys

import numpy as np

import mdplm
from comparison.tables import TINY, mixed_table
from mdplm.r import to_r


def test_r_and_python_predict_identically(r_with_package):
    data = mixed_table()
    data.loc[3, "x"], data.loc[4, "g"], data.loc[5, "y"] = np.nan, None, np.nan
    in_r = r_with_package("""function(data) {
        fit <- mdplm::mdplm(y ~ log(x) + z * g, data, layers = 1, cv = 2,
                            chains = 2, warmup = 30, draws = 20, seed = 7)
        c(predict(fit, data, interval = "prediction", level = 0.9))
    }""")(to_r(data))
    model = mdplm.MDPLM.from_formula("y ~ log(x) + z * g", data, layers=1, cv=2)
    fit = model.fit(seed=7, **TINY)
    expected = [fit.predict(data), *fit.predict_distribution(data).interval(0.9)]
    np.testing.assert_array_equal(in_r, np.ravel(expected))


def test_a_comparison_may_call_back_into_r(r_with_package):
    aic = r_with_package("""with(list(data = lme4::sleepstudy), mdplm::compare_models(
        Reaction ~ Days + (Days | Subject), data, "lmer", test = data)$table$AIC)""")
    assert round(aic[0], 1) == 1763.9


def test_python_exits_after_using_the_r_package(r_with_package):
    """The process lingers once Python has gone, as it may after a long session."""
    code = """import ctypes
from rpy2.robjects import r
libc = ctypes.CDLL(None)
libc.__cxa_atexit(libc.sleep, ctypes.c_void_p(1), None)
print(r("nobs(mdplm::dplm(dist ~ speed, cars, chains = 1, warmup = 5, draws = 5))")[0])"""
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=60)
    assert (run.returncode, run.stdout.strip()) == (0, "50")
