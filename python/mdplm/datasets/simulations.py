"""Simulated tables. The first three are those of Lee (2011), chapter 4, with a response y.

The dissertation gives no noise levels and only the first sample size; the defaults are ours.
"""

import numpy as np
import pandas as pd

Seed = int | np.random.Generator | None


def hidden_effect(n: int = 40, noise: float = 0.02, seed: Seed = None) -> pd.DataFrame:
    """Two planes on the unit square, chosen by a variable that is not observed (his 4.1.1)."""
    rng = np.random.default_rng(seed)
    x1, x2 = rng.random((2, n))
    mean = np.where(x2 > x1, 20 - 2 * x1 - x2, 5 + 2 * x1 + 4 * x2)
    return pd.DataFrame({"x1": x1, "x2": x2, "y": rng.normal(mean, noise)})


def line_and_cubic(n: int = 100, noise: float = 3.0, seed: Seed = None) -> pd.DataFrame:
    """y is 5x where z = 0 and x cubed where z = 1, for x up to 10 (his 4.2.1)."""
    rng = np.random.default_rng(seed)
    x, z = rng.uniform(0, 10, n), rng.integers(2, size=n)
    return pd.DataFrame({"x": x, "z": z, "y": rng.normal(np.where(z, x**3, 5 * x), noise)})


def heteroscedastic(n: int = 100, seed: Seed = None) -> pd.DataFrame:
    """y = log(1 + x + e), where e has standard deviation x / 8 and x is up to 50 (his 4.3.2)."""
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 50, n)
    return pd.DataFrame({"x": x, "y": np.log1p(rng.normal(x, x / 8))})


def dose_response(n: int = 400, seed: Seed = None) -> pd.DataFrame:
    """Relief is 20 + 5 dose in responders, and 30 in the rest. The table does not say who is which.

    The noise has standard deviation 4 and 6. 60% respond, and they are 12 years younger on average.
    """
    rng = np.random.default_rng(seed)
    dose, responds = rng.normal(5, 1.7, n).clip(0).round(2), rng.random(n) < 0.6
    age = rng.normal(np.where(responds, 48, 60), 9).round()
    relief = np.where(responds, rng.normal(20 + 5 * dose, 4), rng.normal(30, 6, n))
    return pd.DataFrame({"dose": dose, "age": age, "relief": relief})
