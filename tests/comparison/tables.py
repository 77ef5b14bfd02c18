"""Small simulated tables, and a sampler small enough for tests."""

import numpy as np
import pandas as pd
from scipy import special

TINY = {"chains": 2, "warmup": 30, "draws": 20}


def mixed_table(n=120):
    rng = np.random.default_rng(0)
    x, z, g = rng.uniform(1, 5, n), rng.normal(size=n), rng.choice(list("abc"), n)
    time, yes = rng.uniform(1, 3, n), rng.binomial(1, special.expit(2 * z))
    return pd.DataFrame(
        {
            "y": 5 + 2 * x + z + (g == "b") + rng.normal(0, 0.3, n),
            "x": x,
            "z": z,
            "g": g,
            "time": time,
            "unit": np.arange(n) % 12,
            "visits": rng.poisson(time * np.exp(0.3 * x) * rng.gamma(5, 0.2, n)),
            "yes": yes,
            "answer": np.where(yes, "yes", "no"),
        }
    )


def grouped(n_groups, size):
    rng = np.random.default_rng(0)
    unit = np.repeat(np.arange(n_groups), size)
    x, (intercept, slope) = rng.normal(size=len(unit)), rng.normal(size=(2, n_groups))
    y = rng.normal(intercept[unit] + (1 + slope[unit]) * x, 0.5)
    return pd.DataFrame({"y": y, "x": x, "unit": unit})
