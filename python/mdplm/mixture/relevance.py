"""Choices that a layer makes from its own training rows before sampling.

Every column that locates cells dilutes the response's say in them (Wade et al. 2014), so columns
that show no sign of mattering are kept out of the kernels. They stay in the regression.
"""

from dataclasses import replace

import numpy as np
from scipy import special

from mdplm.data.rows import Rows
from mdplm.mixture.features import Continuous, Feature
from mdplm.mixture.outcome import Outcome

MOST_ROWS = 3000
_LEVEL = 0.01
_LEAST_ROWS = 30
_LEAST_EVIDENCE_TO_BEND = 2.5  # standard errors


def _unit_columns(matrix: np.ndarray) -> np.ndarray:
    centred = matrix - matrix.mean(axis=0)
    return centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-12)


def _ranks(values: np.ndarray) -> np.ndarray:
    """Midranks in (-1, 1), with zero for a missing value."""
    present = np.sort(values[~np.isnan(values)])
    doubled = np.searchsorted(present, values) + np.searchsorted(present, values, side="right")
    return np.where(np.isnan(values), 0, doubled / max(len(present), 1) - 1)


def _orthonormal(matrix: np.ndarray) -> np.ndarray:
    matrix = _unit_columns(matrix)
    sizes, directions = np.linalg.eigh(matrix.T @ matrix)
    kept = sizes > 1e-8
    return matrix @ (directions[:, kept] / np.sqrt(sizes[kept]))


def _bases(feature: Feature, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Orthonormal bases for the straight effect of a column, and for a curved one."""
    straight = np.nan_to_num(feature.regressors(x))
    if feature.column.variable.kind == "categorical":
        return (_orthonormal(straight),) * 2
    ranks = _ranks(x)
    curves = np.cos(np.pi / 2 * (ranks[:, None] + 1) * np.arange(1, 6))
    return _orthonormal(straight), _orthonormal(np.hstack([straight, curves]))


def _p_value(basis: np.ndarray, unit_targets: np.ndarray, degrees: int) -> float:
    """Of the F test that a basis explains none of the targets, corrected for their number."""
    width = basis.shape[1]
    if width == 0 or degrees <= width:
        return 1.0
    explained = min(np.max(np.sum((basis.T @ unit_targets) ** 2, axis=0)), 1)
    return (
        float(special.betainc((degrees - width) / 2, width / 2, 1 - explained))
        * unit_targets.shape[1]
    )


def _is_significant(correlations: np.ndarray, n: int, tests: float) -> np.ndarray:
    return np.abs(correlations) * np.sqrt(n) > -special.ndtri(_LEVEL / 2 / max(tests, 1))


def _lines(bases: list[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    """The straight bases side by side, and the feature that owns each column."""
    owners = np.repeat(np.arange(len(bases)), [straight.shape[1] for straight, _ in bases])
    return np.hstack([straight for straight, _ in bases]), owners


def _related_to_target(
    bases: list[tuple[np.ndarray, np.ndarray]], target: np.ndarray
) -> np.ndarray:
    """Forward selection of straight and curved effects on the mean, of effects on the size of the
    residuals, and of products of two columns.
    """
    n, count = len(target), len(bases)
    lines, owners = _lines(bases)
    found = np.zeros(count, dtype=bool)
    fitted = np.empty((n, 0))
    for _ in range(6):
        residuals = target - target.mean(axis=0) - fitted @ (fitted.T @ target)
        residuals = _unit_columns(
            np.clip(residuals, *np.quantile(residuals, [0.005, 0.995], axis=0))
        )
        sizes = _unit_columns(_ranks(np.abs(residuals).sum(axis=1))[:, None])
        degrees = n - 1 - fitted.shape[1]
        additions = []
        for j in np.flatnonzero(~found):
            straight, curved = bases[j]
            on_mean = [_p_value(basis, residuals, degrees) for basis in (straight, curved)]
            on_size = _p_value(curved, sizes, degrees)
            if min(*on_mean, 10 * on_size) < _LEVEL * min(1, 10 / count):
                found[j] = True
                additions.append(curved if 6 * fitted.shape[1] < n else straight)
        squares = lines**2
        for residual in residuals.T:
            # Scaled by their own spread, since the products of rare dummies are far from normal
            spread = np.sqrt((squares * (residual**2 + 1 / n)[:, None]).T @ squares / 2)
            scores = (lines * residual[:, None]).T @ lines / np.maximum(spread, 1e-12)
            pairs = np.triu(_is_significant(scores, 1, len(owners) ** 2 / 2 * target.shape[1]), 1)
            for a, b in np.argwhere(pairs)[:20]:
                found[owners[[a, b]]] = True
                additions.append(lines[:, [a]] * lines[:, [b]])
        if not additions or fitted.shape[1] + sum(a.shape[1] for a in additions) > n / 2:
            break
        fitted = _orthonormal(np.hstack([fitted, *additions]))
    return found


def quiet_features(features: list[Feature], x: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Marks the features related neither to the target nor to a feature that is."""
    if len(features) < 3 or len(x) < _LEAST_ROWS:
        return np.zeros(len(features), dtype=bool)
    bases = [_bases(feature, x[:, feature.source]) for feature in features]
    found = _related_to_target(bases, target)
    lines, owners = _lines(bases)
    related = _is_significant(lines.T @ lines, len(x), len(owners) ** 2 / 2)
    for _ in range(3):
        found[owners[related[found[owners]].any(axis=0)]] = True
    return ~found & found.any()


def _least_squares(design: np.ndarray, target: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The fitted values, with a slight ridge."""
    weighted = design.T * weights
    ridge = 1e-3 * weights.mean() * np.eye(design.shape[1])
    return design @ np.linalg.solve(weighted @ design + ridge, weighted @ target)


def _linearized(outcome: Outcome, rows: Rows, design: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The working response and weights of one generalized linear model, near its estimates."""
    family, (target, weights) = outcome.family, outcome.working_target(rows)
    for _ in range(0 if outcome.is_gaussian else 4):
        eta = np.clip(_least_squares(design, target, weights.mean(axis=1)), *outcome.bounds)
        mean = family.inverse_link(rows.response.offset + outcome.baseline + eta)
        residuals, weights = family.working(rows.response, mean)
        target = eta + residuals * weights / weights.mean(axis=1, keepdims=True)
    return target, weights.mean(axis=1)


def bend_regressors(features: list[Feature], rows: Rows, outcome: Outcome) -> list[Feature]:
    """Gives a regressor its kernel's transform, where that clearly fits better than the raw column.

    The test is Vuong's, which a few rows far out cannot decide.
    """
    bent = {
        j: replace(f, scale=f.kernel_scale)
        for j, f in enumerate(features)
        if isinstance(f, Continuous) and f.column.may_bend and f.kernel_scale.bend
    }
    if not bent:
        return features

    def cells(feature: Feature) -> np.ndarray:
        return np.nan_to_num(feature.regressors(rows.x[:, feature.source]))

    chosen, places = list(features), np.cumsum([1, *(len(f.names) for f in features)])
    design = np.hstack([np.ones((len(rows), 1)), *(cells(f) for f in features if f.regresses)])
    target, weights = _linearized(outcome, rows, design)

    def losses(columns: np.ndarray) -> np.ndarray:
        return weights * np.sum((target - _least_squares(columns, target, weights)) ** 2, axis=1)

    current = losses(design)
    for j, feature in bent.items():
        trial = design.copy()
        trial[:, places[j]] = cells(feature)[:, 0]
        gains = current - (tried := losses(trial))
        if gains.mean() * np.sqrt(len(gains)) > _LEAST_EVIDENCE_TO_BEND * gains.std():
            chosen[j], design, current = feature, trial, tried
    return chosen
