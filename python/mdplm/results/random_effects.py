"""A fit's random effects and variance components, as tidy tables."""

from itertools import combinations

import numpy as np
import pandas as pd

from mdplm.layers.fit import Fit
from mdplm.mixture.variances import FactorDraws, factor_draws

_ENDS = ["estimate", "lower", "upper"]
_PIECE_LEVELS = 512


def _named_factors(fit: Fit) -> list[tuple[str, list[str], FactorDraws]]:
    """Each grouping's name, and the names of its effects."""
    if not fit.layer.layout.factors:
        raise ValueError(
            "the model has no random effects: give groups=, or a term such as (1 | group)"
        )
    classes = fit.stack.family.response.levels[1:] * (fit.layer.layout.n_mixed_predictors > 1)
    named = []
    for each in sorted(factor_draws(fit.layer), key=lambda each: each.factor.terms):
        terms = [fit.schema.random_terms[t] for t in each.factor.terms]
        effects = [name for term in terms for name in term.effects]
        named.append(
            (terms[0].name, [f"{c}: {e}" for c in classes for e in effects] or effects, each)
        )
    return named


def variance_draws(fit: Fit) -> dict[tuple[str, str], np.ndarray]:
    """By group and term: standard deviations, and then correlations."""
    deviations: dict[tuple[str, str], np.ndarray] = {}
    correlations = {}
    for group, effects, each in _named_factors(fit):
        sds, cors = each.standard_deviations, each.correlations
        deviations |= {(group, name): sds[:, k] for k, name in enumerate(effects)}
        for k, j in combinations(range(len(effects)), 2):
            if each.covariances[:, k, j].any():
                term = f"cor({effects[k]}, {effects[j]})"
                correlations[group, term] = cors[:, k, j]
    return deviations | correlations


def variance_components(fit: Fit, tails: list[float]) -> pd.DataFrame:
    rows = [[*key, *np.quantile(x, [0.5, *tails])] for key, x in variance_draws(fit).items()]
    return pd.DataFrame(rows, columns=["group", "term", *_ENDS])


def random_effects(fit: Fit, tails: list[float]) -> pd.DataFrame:
    tables = []
    for group, effects, each in _named_factors(fit):
        pieces = np.split(
            each.standardized, range(_PIECE_LEVELS, len(each.factor.levels), _PIECE_LEVELS), axis=1
        )
        ends = np.hstack([np.quantile(x @ each.to_user.T, [0.5, *tails], axis=0) for x in pieces])
        labels = fit.schema.random_terms[each.factor.terms[0]].levels
        levels = [labels[level] for level in each.factor.levels for _ in effects]
        table = {"group": group, "level": levels, "term": effects * len(each.factor.levels)}
        tables.append(pd.DataFrame(table | dict(zip(_ENDS, ends.reshape(3, -1), strict=True))))
    return pd.concat(tables, ignore_index=True)
