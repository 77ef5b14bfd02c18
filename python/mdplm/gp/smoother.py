"""Smooths values over the rows, with a cluster centred on each whose shape is learned."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from mdplm._native import core
from mdplm.data.rows import spaced
from mdplm.gp.patches import PATCH_ROWS, Cut, Patch, Profile, fit_patches
from mdplm.running import Monitor

# Prior standard deviations: of the log scales about their mean, of that mean, and of the log odds
# of the rough part
_SCALE_SPREAD, _MEAN_SPREAD, _SHARE_SPREAD = 1.5, 2.0, 3.0
_EVALUATIONS = 12


@dataclass
class Points:
    """Columns with the same owner share their scales. No gap in a column exceeds its cap."""

    values: np.ndarray
    owners: np.ndarray
    caps: np.ndarray


@dataclass
class Smoothed:
    """``isolation`` stands in for the log of the smoother's own predictive standard deviation."""

    values: np.ndarray
    isolation: np.ndarray


def best_profile(
    points: Points, targets: np.ndarray, weights: np.ndarray, most_rows: int, monitor: Monitor
) -> Profile:
    """By marginal likelihood, with a prior that pulls the columns' scales together."""
    from scipy.optimize import minimize

    some, count = spaced(len(targets), most_rows), points.owners.max() + 1
    data = points.values[some], targets[some] / (np.abs(targets).max() or 1.0), weights[some]
    usual = np.log([[np.sqrt(3 / count)], [np.sqrt(3 / 4) / count]])
    owners = np.r_[points.owners, count + points.owners, 2 * count, 2 * count + 1]

    def profile(logs: np.ndarray) -> Profile:
        smooth, rough = np.exp(logs[owners[:-2]]).reshape(2, -1)
        share, noise = special.expit(logs[-2]), np.exp(logs[-1])
        return Profile(smooth, rough, points.caps, float(share), float(noise))

    def objective(logs: np.ndarray) -> tuple[float, np.ndarray]:
        monitor.advance()
        misfit, gradient = core.ridge_evidence(profile(logs), *data)
        scales = logs[:-2].reshape(2, count) - usual
        shifts = scales.mean(axis=1, keepdims=True)
        pull = (scales - shifts) / _SCALE_SPREAD**2 + shifts / _MEAN_SPREAD**2 / count
        pull = np.r_[pull.ravel(), logs[-2] / _SHARE_SPREAD**2, 0]
        penalty = pull @ np.r_[scales.ravel(), logs[-2:]] / 2
        # Per row, so that the first step has a sensible length
        unit = 10 / len(some)
        return (misfit + penalty) * unit, (np.bincount(owners, gradient) + pull) * unit

    best = minimize(
        objective,
        np.r_[np.repeat(usual, count), -1.0, -1.0],
        jac=True,
        method="L-BFGS-B",
        bounds=[(-8, 4)] * (2 * count) + [(-10, 10), (-12, 6)],
        options={"maxfun": _EVALUATIONS, "ftol": 2e-4},
    )
    return profile(best.x)


@dataclass
class Smoother:
    profile: Profile
    patches: Cut | Patch

    @classmethod
    def fit(
        cls,
        points: Points,
        targets: np.ndarray,
        weights: np.ndarray,
        profile: Profile,
        monitor: Monitor,
        patch_rows: int = PATCH_ROWS,
    ) -> tuple["Smoother", Smoothed]:
        """The smoother, and its values at each point without that point."""
        patches, left_out = fit_patches(
            profile, points.values, targets, weights, monitor, patch_rows
        )
        smoother = cls(profile, patches)
        return smoother, smoother._smoothed(left_out)

    def at(self, points: Points) -> Smoothed:
        return self._smoothed(self.patches.predict(self.profile, points.values))

    def _smoothed(self, predicted: np.ndarray) -> Smoothed:
        # A soft minimum, over the points, of the variance of a prediction from that point alone
        nearest = np.maximum(predicted[:, -1], 1e-300) ** -0.25
        return Smoothed(predicted[:, :-1], np.log(self.profile.noise + nearest) / 2)
