"""What Python needs of a response family. Its likelihood for sampling is in cpp/responses."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import pandas as pd

from mdplm.data.labels import match_levels
from mdplm.data.response import Response
from mdplm.data.variables import Variable, read_numbers
from mdplm.families.censoring import completed

LOGISTIC_SD = np.pi / np.sqrt(3)


@dataclass
class Terms:
    """Components of mixtures: the linear predictors, shapes and trials of each.

    ``phi`` is a vector, such as the precisions, unless the family has several shapes.
    """

    eta: np.ndarray
    phi: np.ndarray
    trials: np.ndarray

    def take(self, index: np.ndarray) -> "Terms":
        return Terms(self.eta[index], self.phi[index], self.trials[index])


@dataclass(frozen=True)
class Law:
    """Terms as one of the core's solvers for quantiles takes them; see cpp/predict/quantiles.hpp.

    ``restore`` turns its results into responses, and ``zero`` is the probability of a zero part.
    """

    solver: Callable[[list[np.ndarray], np.ndarray, np.ndarray, np.ndarray], np.ndarray]
    parameters: list[np.ndarray]
    restore: Callable[[np.ndarray], np.ndarray] = np.asarray
    zero: np.ndarray | None = None


@dataclass(frozen=True)
class Family(ABC):
    """A mean is a matrix with a row for each row, and is per trial. So is a linear predictor."""

    response: Variable

    name: ClassVar[str]
    # The arguments, besides groups, that make sense for it
    accepts: ClassVar[tuple[str, ...]] = ("offset", "censored")
    # What its precision parameter is called in tables, if it has one
    noise_name: ClassVar[str | None] = None
    is_discrete: ClassVar[bool] = False
    has_classes: ClassVar[bool] = False  # its mean is a probability for each label
    has_zero_part: ClassVar[bool] = False
    lowest: ClassVar[float] = -np.inf
    # The size of a strong effect on the linear predictor, which scales the slopes' prior
    link_unit: ClassVar[float] = 1.0

    @classmethod
    def for_response(cls, response: Variable, values: pd.Series, is_censored: bool) -> "Family":
        """The family of a training column."""
        return cls(replace(response, kind="continuous", levels=[]))

    @property
    def core_name(self) -> str:
        return self.name

    def core_settings(self) -> dict[str, float]:
        return {}

    @property
    def is_count(self) -> bool:
        return self.is_discrete and "exposure" in self.accepts

    def has_labels(self, response: Response) -> bool:
        """Whether each row is one draw of a class, or of yes or no."""
        return self.has_classes or ("trials" in self.accepts and response.trials.max() <= 1)

    @property
    def n_shapes(self) -> int:
        return int(self.noise_name is not None)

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

    def named_coefficients(
        self, beta: np.ndarray, terms: list[str], phi: np.ndarray
    ) -> dict[str, np.ndarray]:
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
        errors = self.difference(self.observed(response), self.report(mean, response.trials))
        return errors if self.has_classes else completed(errors, response.censored)

    def noise(self, phi: np.ndarray) -> np.ndarray:
        return phi

    def named_shapes(self, phi: np.ndarray) -> dict[str, np.ndarray]:
        """The noise parameters, as tables show them."""
        return {} if self.noise_name is None else {self.noise_name: self.noise(phi)}

    def outcome_extra(self, response: Response) -> np.ndarray:
        """The core's second outcome column."""
        return response.trials

    def dispersion_floor(self, response: Response) -> float:
        return 1e-6

    def predictor_bounds(self, response: Response, baseline: np.ndarray) -> tuple[float, float]:
        """Limits on a cluster's x'beta in prediction."""
        return -15.0, 15.0

    def full_link(self, mean: np.ndarray) -> np.ndarray:
        """The link, but with more columns where the mean has more freedom than the predictors."""
        return self.link(mean)

    def inverse_full_link(self, eta: np.ndarray) -> np.ndarray:
        return self.inverse_link(eta)

    def mean(self, terms: Terms) -> np.ndarray:
        return self.inverse_link(terms.eta)

    def working(self, response: Response, mean: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Residuals on the link scale, and their weights."""
        residuals, weights = self._working(response, mean)
        first = completed(residuals[:, 0], response.censored)
        return np.column_stack([first, residuals[:, 1:]]), weights

    def sf(self, y: np.ndarray, terms: Terms) -> np.ndarray:
        """P(Y > y). A family overrides this to keep the digits of a far tail."""
        return 1 - self.cdf(y, terms)

    def law(self, terms: Terms) -> Law | None:
        """Without one, quantiles come from the cdf, more slowly."""
        return None

    def log_likelihood(self, response: Response, terms: Terms) -> np.ndarray:
        """Of one term for each row."""
        logs, y = self.logpdf(response.y, terms), response.y
        if response.censored is None:
            return logs
        before = np.maximum(y - self.is_discrete, self.lowest)
        at_least = np.where(y > self.lowest, self.sf(before, terms), 1)
        tails = np.where(response.censored > 0, at_least, self.cdf(y, terms))
        return np.where(response.censored == 0, logs, np.log(np.maximum(tails, 1e-300)))

    @abstractmethod
    def link(self, mean: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def inverse_link(self, eta: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def baseline(self, response: Response) -> np.ndarray:
        """A constant that, with the offsets, fits the rows on average."""

    @abstractmethod
    def _working(self, response: Response, mean: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """As ``working``, taking every row as exact."""

    @abstractmethod
    def variance(self, terms: Terms) -> np.ndarray: ...

    @abstractmethod
    def logpdf(self, y: np.ndarray, terms: Terms) -> np.ndarray: ...

    @abstractmethod
    def cdf(self, y: np.ndarray, terms: Terms) -> np.ndarray: ...

    @abstractmethod
    def draw(self, terms: Terms, rng: np.random.Generator) -> np.ndarray: ...
