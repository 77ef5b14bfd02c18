"""y ~ von Mises(eta, phi). Inside, angles are radians and a mean is (E sin y, E cos y)."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import special

from mdplm.data.response import Response
from mdplm.data.scales import resolution
from mdplm.data.variables import Variable, read_numbers
from mdplm.families.base import Family, Terms


def wrap(angle: np.ndarray, period: float = 2 * np.pi) -> np.ndarray:
    return (angle + period / 2) % period - period / 2


@dataclass(frozen=True)
class VonMises(Family):
    is_signed: bool = False  # angles are reported around zero, as the training data were

    name = "von_mises"
    accepts = ()
    noise_name = "concentration"

    @classmethod
    def for_response(cls, response: Variable, values: pd.Series, is_censored: bool) -> "VonMises":
        is_signed = bool(read_numbers(values, response.name).min() < 0)
        return cls(replace(response, kind="continuous", levels=[]), is_signed)

    @property
    def unit(self) -> float:
        return self.response.period / (2 * np.pi)

    def encode(self, values: pd.Series) -> np.ndarray:
        return super().encode(values) / self.unit

    def decode(self, y: np.ndarray) -> np.ndarray:
        return (wrap(y) if self.is_signed else y % (2 * np.pi)) * self.unit

    def decode_near(self, y: np.ndarray, centre: np.ndarray) -> np.ndarray:
        """Like decode, but keeping the order of values around a centre."""
        return self.decode(centre) + (y - centre) * self.unit

    def check(self, y: np.ndarray, trials: np.ndarray) -> None:
        if self.unit == 1 and np.abs(y).max(initial=0) > 4 * np.pi:
            raise ValueError(
                f"{self.subject} is taken to be in radians, but reaches {np.abs(y).max():g}. Give "
                f"its period, as in kinds={{{self.response.name!r}: ('circular', 360)}}"
            )

    def report(self, mean: np.ndarray, trials: np.ndarray) -> np.ndarray:
        return self.decode(self.link(mean)[..., 0])

    def difference(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return wrap(first - second, self.response.period)

    def dispersion_floor(self, response: Response) -> float:
        return max(resolution(response.y) ** 2 / (2 * np.pi), 1e-6)

    def link(self, mean: np.ndarray) -> np.ndarray:
        return np.arctan2(mean[..., :1], mean[..., 1:])

    def inverse_link(self, eta: np.ndarray) -> np.ndarray:
        return np.concatenate([np.sin(eta), np.cos(eta)], axis=-1)

    def baseline(self, response: Response) -> np.ndarray:
        return self.link(self.inverse_link(response.y[:, None] - response.offset).mean(axis=0))

    def _working(self, response: Response, mean: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.sin(response.y[:, None] - self.link(mean)), np.ones((len(response), 1))

    def resultant(self, terms: Terms) -> np.ndarray:
        return special.i1e(terms.phi) / special.i0e(terms.phi)

    def variance(self, terms: Terms) -> np.ndarray:
        return -2 * np.log(self.resultant(terms))

    def logpdf(self, y: np.ndarray, terms: Terms) -> np.ndarray:
        normalizer = np.log(2 * np.pi * special.i0e(terms.phi))
        return terms.phi * (np.cos(y - terms.eta[:, 0]) - 1) - normalizer

    def cdf(self, y: np.ndarray, terms: Terms) -> np.ndarray:
        """Rises by one with each turn, so differences give the probability of any arc."""
        from scipy.stats import vonmises

        return vonmises.cdf(y - terms.eta[:, 0], terms.phi)

    def draw(self, terms: Terms, rng: np.random.Generator) -> np.ndarray:
        return rng.vonmises(terms.eta[:, 0], terms.phi)
