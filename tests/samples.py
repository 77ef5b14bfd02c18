"""Small tables, and quick fits of them."""

import warnings

import numpy as np
import pandas as pd

import mdplm

QUICK = {"chains": 2, "warmup": 60, "draws": 25, "seed": 1, "n_jobs": 1}
FAMILIES = [
    "gaussian",
    "binomial",
    "poisson",
    "negative_binomial",
    "gamma",
    "multinomial",
    "von_mises",
]
REGRESSIONS = [mdplm.DPLM, mdplm.MDPLM]


def fit(model, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", mdplm.ConvergenceWarning)
        return model.fit(**QUICK | options)


def quick(formula, data, model=mdplm.DPGLM, **options):
    if model is mdplm.MDPLM and not {"layers", "procedure", "cv"} & set(options):
        options |= {"layers": 1, "cv": 2}
    return fit(model.from_formula(formula, data, **options))


def rmse(predicted, observed):
    return np.sqrt(np.mean((np.asarray(predicted) - np.asarray(observed)) ** 2))


def curved(n=200, seed=0):
    """The noise has standard deviation 0.2, and y about 1.2."""
    rng = np.random.default_rng(seed)
    a, b = rng.uniform(-2, 2, n), rng.normal(size=n)
    return pd.DataFrame({"a": a, "b": b, "y": np.abs(a) + b + rng.normal(0, 0.2, n)})


def mixed(n=200, seed=0):
    table = curved(n, seed)
    table["g"] = np.random.default_rng([seed, 1]).choice(["low", "mid", "top"], n)
    return table.assign(y=table.y + 2 * (table.g == "top"))


def two_lines(n=400, seed=0):
    """Two populations apart in x, with slopes 2 and -1 and noise 0.1 and 0.5."""
    rng = np.random.default_rng(seed)
    second = np.arange(n) % 5 < 2
    x = rng.normal(np.where(second, 20, 10), 1.5)
    y = np.where(second, rng.normal(30 - x, 0.5), rng.normal(1 + 2 * x, 0.1))
    return pd.DataFrame({"x": x, "y": y}), second


def respond(family, eta, rng):
    match family:
        case "gaussian":
            return rng.normal(eta, 0.3)
        case "binomial":
            return rng.binomial(1, 1 / (1 + np.exp(-2 * eta)))
        case "poisson":
            return rng.poisson(np.exp(1 + eta))
        case "negative_binomial":
            return rng.poisson(rng.gamma(4, np.exp(1 + eta) / 4))
        case "gamma":
            return rng.gamma(6, np.exp(eta) / 6)
        case "von_mises":
            return rng.vonmises(eta + 3, 8)
    scores = np.outer(eta, [0, 2, -2]) + rng.gumbel(size=(len(eta), 3))
    return np.array(["p", "q", "r"])[scores.argmax(axis=1)]


def of_family(family, n=250, seed=0, link=lambda a, b: np.sin(2 * a) + b / 3):
    rng = np.random.default_rng(seed)
    a, b = rng.uniform(-2, 2, n), rng.normal(size=n)
    return pd.DataFrame({"a": a, "b": b, "y": respond(family, link(a, b), rng)})
