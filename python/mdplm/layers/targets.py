"""Any family's response, as the targets of weighted least squares on the link scale."""

from dataclasses import dataclass

import numpy as np

from mdplm.data.response import Response
from mdplm.families import Family, Multinomial, VonMises
from mdplm.layers.stack import Prediction


def plain_predictor(below: Prediction) -> np.ndarray:
    """The plain model's linear predictor, less the user's offset. Angles have no straight line."""
    plain = below.family.link(below.population_mean()) - below.given.response.offset
    if isinstance(below.family, Multinomial):
        return plain - plain.mean(axis=1, keepdims=True)
    return plain * (not isinstance(below.family, VonMises))


def _link_line(family: Family, response: Response, values: np.ndarray) -> tuple[float, np.ndarray]:
    """The slope and intercepts that turn least-squares predictions of labels into log odds."""
    centre = values.mean(axis=0)
    slope, level = 1.0, centre
    for _ in range(100):
        eta = response.offset + level + slope * (values - centre)
        residuals, weights = family.working(response, family.inverse_link(eta))
        pulls, totals = residuals * weights, weights.sum(axis=0)
        moved = np.sum(weights * (values - centre), axis=0) / totals
        apart = values - centre - moved
        # The prior on the slope keeps classes that separate from sending it to infinity.
        step = (np.sum(pulls * apart) + (1 - slope) / 10) / (np.sum(weights * apart**2) + 1 / 10)
        rise = pulls.sum(axis=0) / totals - step * moved
        # Shortened like this, a Newton step cannot lower a logistic likelihood (Bach 2010).
        if (most := np.abs(rise + step * (values - centre)).max()) < 1e-3:
            break
        slope, level = slope + step * np.log1p(most) / most, level + rise * np.log1p(most) / most
    return slope, level - slope * centre


@dataclass(frozen=True)
class Targets:
    """They hold the whole response if ``is_whole``, and otherwise only its residuals.

    Those are from the mean that knows each row's group, so as not to smooth the differences between
    groups. ``labels`` is set where a fit to the targets still needs a scale.
    """

    values: np.ndarray
    weights: np.ndarray
    is_whole: bool
    labels: tuple[Family, Response] | None

    @classmethod
    def of(cls, below: Prediction) -> "Targets":
        family, response = below.family, below.given.response
        is_whole = below.given.group is None and below.below is None
        around, mean, labels = is_whole * plain_predictor(below), below.mean(), None
        if is_whole and family.has_labels(response):
            # Around a confident model, one surprising label would have a huge residual.
            around, labels = family.baseline(response), (family, response)
            mean = family.inverse_link(response.offset + around)
        residuals, by_class = family.working(response, mean)
        weights = by_class.mean(axis=1)  # several classes share one for each row
        values = around + residuals * by_class / weights[:, None]
        return cls(values, np.clip(weights / weights.mean(), 1e-6, 1e3), is_whole, labels)

    def restored(self, left_out: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """The slope and shift that make a fit a linear predictor, and its left-out values then."""
        slope, shift = _link_line(*self.labels, left_out) if self.labels else (1.0, 0 * left_out[0])
        return slope, shift, slope * left_out + shift
