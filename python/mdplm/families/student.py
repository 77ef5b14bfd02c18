"""(y - eta) sqrt(phi_0) ~ Student's t, with 2 + phi_1 degrees of freedom so it has a variance."""

import numpy as np
from scipy import special

from mdplm._native import core
from mdplm.data.response import Response
from mdplm.families.base import Law, Terms
from mdplm.families.gaussian import Normal

_TYPICAL_DEGREES = 4


def _parts(terms: Terms) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The location, the scale and the degrees of freedom."""
    return terms.eta[:, 0], terms.phi[:, 0] ** -0.5, 2 + np.minimum(terms.phi[:, 1], 1e6)


class Student(Normal):
    name = "student"

    @property
    def core_name(self) -> str:
        return self.name

    @property
    def n_shapes(self) -> int:
        return 2

    def named_shapes(self, phi: np.ndarray) -> dict[str, np.ndarray]:
        return {"scale": phi[..., 0] ** -0.5, "df": 2 + phi[..., 1]}

    def _working(self, response: Response, mean: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        errors = response.y[:, None] - mean
        scale = 1.35 * np.median(np.abs(errors)) or 1.0
        # The score over its information, so that a far row pulls little
        pull = (_TYPICAL_DEGREES + 3) / (_TYPICAL_DEGREES + (errors / scale) ** 2)
        return errors * pull, np.ones_like(mean)

    def variance(self, terms: Terms) -> np.ndarray:
        return (1 + 2 / terms.phi[:, 1]) / terms.phi[:, 0]

    def logpdf(self, y: np.ndarray, terms: Terms) -> np.ndarray:
        location, scale, degrees = _parts(terms)
        constant = special.betaln(degrees / 2, 0.5) + np.log(scale * np.sqrt(degrees))
        return -(degrees + 1) / 2 * np.log1p(((y - location) / scale) ** 2 / degrees) - constant

    def cdf(self, y: np.ndarray, terms: Terms) -> np.ndarray:
        location, scale, degrees = _parts(terms)
        return special.stdtr(degrees, (y - location) / scale)

    def sf(self, y: np.ndarray, terms: Terms) -> np.ndarray:
        location, scale, degrees = _parts(terms)
        return special.stdtr(degrees, (location - y) / scale)

    def law(self, terms: Terms) -> Law:
        return Law(core.student_quantiles, list(_parts(terms)))

    def draw(self, terms: Terms, rng: np.random.Generator) -> np.ndarray:
        location, scale, degrees = _parts(terms)
        return location + scale * rng.standard_t(degrees)
