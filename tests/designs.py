"""Generated formulas, and the design matrix that a model holds."""

import numpy as np
import pandas as pd

from mdplm.data.covariates import regressors

_RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "y": _RNG.uniform(1, 9, 120),
        "x": _RNG.uniform(1, 4, 120),
        "z": _RNG.normal(size=120),
        "t": _RNG.integers(2, size=120),
        "k": _RNG.choice([2, 5], 120),
        "g": _RNG.choice(["a", "b", "c"], 120),
        "h": _RNG.choice(["u", "v"], 120),
        "flag": _RNG.random(120) < 0.5,
    }
)


def random_formulas(atoms, count):
    """Right sides, the same on every run."""
    rng = np.random.default_rng(1)
    shapes = ["{}", "{}", "{}:{}", "{} * {}", "{} / {}", "{}:{}:{}", "({} + {} + {})**2"]
    for _ in range(count):
        terms = [
            rng.choice(shapes).format(*rng.choice(atoms, 3, replace=False))
            for _ in range(rng.integers(1, 4))
        ]
        yield " + ".join(terms) + rng.choice(["", "", " - 1"])


def design(model):
    schema, x = model._schema, model._training.rows.x
    blocks = [
        regressors(column.variable, column.has_reference, x[:, j])
        for j, column in enumerate(schema.covariates.columns)
        if column.regresses
    ]
    return np.hstack([np.ones((len(x), int(schema.has_intercept))), *blocks])


def assert_same_span(ours, theirs, formula):
    ranks = [np.linalg.matrix_rank(m, 1e-8) for m in (ours, theirs, np.hstack([ours, theirs]))]
    assert len(set(ranks)) == 1, (formula, ranks)
