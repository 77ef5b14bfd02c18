"""Simulated mixtures of regressions whose populations are known."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

TRIALS = 10


@dataclass
class Truth:
    """``coefficients`` has a row for each population: the intercept, then the slopes."""

    table: pd.DataFrame
    family: str
    coefficients: np.ndarray
    shares: np.ndarray
    noise: np.ndarray | None

    @property
    def columns(self) -> list[str]:
        return [name for name in self.table if name.startswith("x")]

    @property
    def options(self) -> dict[str, str]:
        return {"family": self.family} | ({"trials": "trials"} if "trials" in self.table else {})


def mix(
    rng: np.random.Generator,
    draw_x: Callable[[int], np.ndarray],
    n: int,
    coefficients: list[list[float]],
    shares: list[float] | Callable[[np.ndarray], np.ndarray],
    noise: list[float] | None = None,
    family: str = "gaussian",
) -> Truth:
    """Short rows of coefficients go on with zeros. ``shares`` may give log odds from x."""

    def probabilities(x: np.ndarray) -> np.ndarray:
        return special.softmax(shares(x), axis=1) if callable(shares) else np.array([shares])

    x = draw_x(n)
    beta = np.array([np.pad(row, (0, 1 + x.shape[1] - len(row))) for row in coefficients], float)
    label = np.sum(rng.random((n, 1)) > probabilities(x).cumsum(axis=1)[:, :-1], axis=1)
    eta = beta[label, 0] + np.sum(x * beta[label, 1:], axis=1)
    scale = None if noise is None else np.array(noise)
    table = pd.DataFrame(x, columns=[f"x{j + 1}" for j in range(x.shape[1])])
    if family == "gaussian":
        table["y"] = rng.normal(eta, scale[label])
    elif family == "binomial":
        table = table.assign(y=rng.binomial(TRIALS, special.expit(eta)), trials=TRIALS)
    else:
        spread = 1 if scale is None else rng.gamma(scale[label], 1 / scale[label])
        table["y"] = rng.poisson(np.exp(eta) * spread)
    return Truth(table, family, beta, probabilities(draw_x(200_000)).mean(axis=0), scale)


def simulate(name: str, seed: int) -> Truth:
    rng = np.random.default_rng([seed, *name.encode()])

    def flat(d: int, low: float = 0, high: float = 10) -> Callable[[int], np.ndarray]:
        return lambda n: rng.uniform(low, high, (n, d))

    def normal(d: int) -> Callable[[int], np.ndarray]:
        return lambda n: rng.normal(size=(n, d))

    def awkward(n: int) -> np.ndarray:
        return np.column_stack([rng.uniform(0, 10, n), rng.lognormal(size=n), rng.random(n) < 0.4])

    def by_x(x: np.ndarray) -> np.ndarray:
        return np.column_stack([0 * x[:, 0], 1.5 * x[:, 0], 1.5 * x[:, 1]])

    three = [[0, 1, -1], [3, -1, 0.5], [-3, 0.5, 2]]
    wide = [[0, *np.linspace(-0.5, 0.5, 20)], [3, 1, -1, *np.linspace(-0.5, 0.5, 18)]]
    designs = {
        "one_line": (awkward, 500, [[1, 0.5, 0.8, -1]], [1], [1]),
        "one_line_small": (flat(2), 200, [[1, 0.3, -0.2]], [1], [1]),
        "one_logit": (awkward, 600, [[-1, 0.2, -0.3, 0.5]], [1], None, "binomial"),
        "crossing": (flat(1), 400, [[0, 1], [10, -1]], [0.6, 0.4], [0.7, 0.7]),
        "crossing_small": (flat(1), 200, [[0, 1], [8, -0.5]], [0.5, 0.5], [1, 1]),
        "shares_follow_x": (normal(2), 900, three, by_x, [0.5, 0.6, 0.7]),
        "irrelevant": (normal(12), 600, three[:2], [0.65, 0.35], [0.6, 0.6]),
        "five_percent": (flat(2), 1000, [[0, 1, 0.5], [12, 0.5, 0.5]], [0.95, 0.05], [1, 1]),
        "unequal_noise": (flat(1), 600, [[0, 1], [2, 1.5]], [0.5, 0.5], [0.3, 2]),
        "poisson": (flat(1, 0, 2), 500, [[0.5, 0.3], [2, 0.6]], [0.5, 0.5], None, "poisson"),
        "binomial": (normal(2), 600, [[-1.5, 1], [1.5, -0.5, 1]], [0.6, 0.4], None, "binomial"),
        "negative_binomial": (
            flat(1, 0, 2),
            1000,
            [[0.5, 0.5], [3, 0.3]],
            [0.6, 0.4],
            [5, 10],
            "negative_binomial",
        ),
        "thirty_columns": (normal(30), 3000, wide, [0.7, 0.3], [0.8, 1.2]),
        "large": (
            awkward,
            20_000,
            [[0, 1, 1], [8, -0.5, 0.5], [3, 1, -1, 3]],
            [0.5, 0.3, 0.2],
            [1] * 3,
        ),
    }
    return mix(rng, *designs[name])


NAMES = (
    "one_line",
    "one_line_small",
    "one_logit",
    "crossing",
    "crossing_small",
    "shares_follow_x",
    "irrelevant",
    "five_percent",
    "unequal_noise",
    "poisson",
    "binomial",
    "negative_binomial",
    "thirty_columns",
    "large",
)
