"""What Python needs of a response family. Its likelihood for sampling is in cpp/responses."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from mdplm.data.labels import match_levels
from mdplm.data.response import Response
from mdplm.data.variables import Variable, read_numbers


@dataclass
class Terms:
    """Components of mixtures: the linear predictors, precision and trials of each."""

    eta: np.ndarray
    phi: np.ndarray
    trials: np.ndarray

    def take(self, index: np.ndarray) -> "Terms":
        return Terms(self.eta[index], self.phi[index], self.trials[index])


@dataclass(frozen=True)
class Family(ABC):
    """A mean is a matrix with a row for each row, and is per trial. So is a linear predictor."""

    response: Variable

    name: ClassVar[str]
    # The arguments, besides groups, that make sense for it
    accepts: ClassVar[tuple[str, ...]] = ("offset",)
    # What its precision parameter is called in tables, if it has one
    noise_name: ClassVar[str | None] = None
    is_discrete: ClassVar[bool] = False
    lowest: ClassVar[float] = -np.inf

    @property
    def n_predictors(self) -> int:
        return 1

    @property
    def unit(self) -> float:
        """One inner unit of the response, in the user's units."""
        return 1.0

    @property
    def subject(self) -> str:
        return f"the {self.name} response {self.response.name!r}"

    def encode(self, values: pd.Series) -> np.ndarray:
        if self.response.kind != "categorical":
            return read_numbers(values, self.response.name)
        codes, unknown = match_levels(values, self.response.levels)
        if unknown:
            raise ValueError(f"{self.subject} has no class {unknown[0]!r}")
        return codes

    def decode(self, y: np.ndarray) -> np.ndarray:
        return y

    def decode_near(self, y: np.ndarray, centre: np.ndarray) -> np.ndarray:
        """Like decode, but keeping the order of values around a centre."""
        return y

    def named_coefficients(self, beta: np.ndarray, terms: list[str]) -> dict[str, np.ndarray]:
        """``beta`` has linear predictors and terms as its last two axes."""
        return {term: beta[..., 0, j] * self.unit for j, term in enumerate(terms)}

    def check(self, y: np.ndarray, trials: np.ndarray) -> None:  # noqa: B027
        """Raise if a response lies outside the family's range."""

    def report(self, mean: np.ndarray, trials: np.ndarray) -> np.ndarray:
        """The mean in the user's terms."""
        return mean[..., 0]

    def label(self, values: np.ndarray, index: pd.Index) -> pd.Series | pd.DataFrame:
        return pd.Series(values, index=index, name=self.response.name)

    def observed(self, response: Response) -> np.ndarray:
        """The response, on the scale of report()."""
        return self.decode(response.y)

    def difference(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return first - second

    def residuals(self, response: Response, mean: np.ndarray) -> np.ndarray:
        return self.difference(self.observed(response), self.report(mean, response.trials))

    def noise(self, phi: np.ndarray) -> np.ndarray:
        return phi

    def outcome_extra(self, response: Response) -> np.ndarray:
        """The core's second outcome column."""
        return response.trials

    def dispersion_floor(self, response: Response) -> float:
        return 1e-6

    def predictor_bounds(self, response: Response, baseline: np.ndarray) -> tuple[float, float]:
        """Limits on a cluster's x'beta in prediction."""
        return -15.0, 15.0

    @abstractmethod
    def link(self, mean: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def inverse_link(self, eta: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def baseline(self, response: Response) -> np.ndarray:
        """A constant that, with the offsets, fits the rows on average."""

    @abstractmethod
    def working(self, response: Response, mean: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Residuals on the link scale, and their weights."""

    @abstractmethod
    def variance(self, terms: Terms) -> np.ndarray: ...

    @abstractmethod
    def logpdf(self, y: np.ndarray, terms: Terms) -> np.ndarray: ...

    @abstractmethod
    def cdf(self, y: np.ndarray, terms: Terms) -> np.ndarray: ...

    @abstractmethod
    def draw(self, terms: Terms, rng: np.random.Generator) -> np.ndarray: ...
