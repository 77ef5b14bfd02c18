"""The prior, on the standardized scale. docs/model.md states the distributions."""

import math
from dataclasses import asdict, dataclass, fields
from typing import Any

from mdplm.errors import one_of


def _check_positive(owner: Any, *names: str, zero: bool = False) -> None:
    for name in names:
        value = getattr(owner, name)
        if value is not None and not (0 < value < math.inf or (zero and value == 0)):
            raise ValueError(f"{name} in the prior must be positive and finite, not {value!r}")


def as_setting(value: Any) -> Any:
    """The core samples a hyperparameter whose setting is NaN."""
    return math.nan if value is None else value


@dataclass(frozen=True)
class NormalPrior:
    """How a vector, such as the coefficients, varies between clusters.

    Parameters
    ----------
    mean, spread
        Fix the common mean of each element, or its standard deviation between clusters. Sampled
        when None.
    mean_scale, spread_scale, tail_degrees
        The scales and degrees of freedom of the half-t priors on the standard deviation of the
        common mean, and on the spread.
    """

    mean: float | None = None
    spread: float | None = None
    mean_scale: float = 1.0
    spread_scale: float = 1.0
    tail_degrees: float = 4.0

    def __post_init__(self) -> None:
        _check_positive(self, "spread", "mean_scale", "spread_scale", "tail_degrees")
        if self.mean is not None and not math.isfinite(self.mean):
            raise ValueError(f"mean in the prior must be finite, not {self.mean!r}")


@dataclass(frozen=True)
class VariancePrior:
    """How a variance or covariance matrix varies between clusters.

    Parameters
    ----------
    variance
        Fix the typical variance (Lee's theta, or each diagonal element of W). Sampled when None.
    degrees
        Fix how alike the clusters are (a, or rho - d + 1). Sampled when None.
    scale
        The prior mean of the typical variance.
    degrees_range
        Where the inverse chi-squared prior on the degrees is truncated.
    """

    variance: float | None = None
    degrees: float | None = None
    scale: float = 1.0
    degrees_range: tuple[float, float] = (0.1, 1e4)

    def __post_init__(self) -> None:
        _check_positive(self, "variance", "degrees", "scale")
        if not 0 < self.degrees_range[0] < self.degrees_range[1] <= 1e6:
            raise ValueError("degrees_range in the prior must be (low, high), within (0, 1e6]")


_PARTS: dict[str, Any] = {
    "coefficient": NormalPrior | None,
    **dict.fromkeys(("location", "dispersion", "random_effects"), NormalPrior),
    **dict.fromkeys(("covariance", "noise", "count", "circular"), VariancePrior),
}


@dataclass(frozen=True)
class Prior:
    """Sets or fixes each hyperparameter. The defaults need no tuning.

    Parameters
    ----------
    concentration, concentration_limit
        Fix alpha, or truncate its prior. Zero holds the model to one cluster. None samples it in a
        joint mixture, and gives 0.05 to cells that share populations.
    population_odds
        The prior odds of a second population. Each further one triples them, up to one half.
    mixing
        Fix gamma. A large one gives all cells the same shares of the populations, and a small one
        gives each cell one population.
    location, covariance
        The means and covariances of the continuous covariates.
    covariance_form
        "full" or "diagonal". None chooses by the number of columns.
    coefficient
        The regression coefficients. None gives the defaults in docs/model.md, which depend on the
        number of slopes.
    noise, dispersion
        The Gaussian noise, and the logarithm of another family's precision. With random effects,
        ``dispersion`` serves the Gaussian too.
    random_effects
        Only its spread, spread_scale and tail_degrees apply.
    correlated_coefficients
        Give the coefficients Lee's full Wishart precision V, in place of a diagonal one.
    smoothing, smoothing_scale
        Fix the Dirichlet concentration of each categorical covariate, or set its prior mean for
        each level.
    count, circular
        The reciprocals of a count covariate's relative rate and of a circular one's concentration.
    covariate_floor, response_floor
        Variance floors. None derives them from each column's resolution.
    """

    concentration: float | None = None
    concentration_limit: float = 100.0
    location: NormalPrior = NormalPrior()
    covariance: VariancePrior = VariancePrior(degrees_range=(0.1, 30.0))
    covariance_form: str | None = None
    coefficient: NormalPrior | None = None
    correlated_coefficients: bool = False
    noise: VariancePrior = VariancePrior(degrees_range=(2.5, 1e4))
    dispersion: NormalPrior = NormalPrior(mean_scale=2.0, spread_scale=0.5)
    smoothing: float | None = None
    smoothing_scale: float = 5.0
    count: VariancePrior = VariancePrior(degrees_range=(1.0, 1e4))
    circular: VariancePrior = VariancePrior(degrees_range=(1.0, 1e4))
    covariate_floor: float | None = None
    response_floor: float | None = None
    population_odds: float = 0.001
    mixing: float | None = None
    random_effects: NormalPrior = NormalPrior(tail_degrees=2.0)

    def __post_init__(self) -> None:
        _check_positive(self, "concentration", "covariate_floor", "response_floor", zero=True)
        _check_positive(self, "smoothing", "smoothing_scale", "mixing")
        if not 0 < self.population_odds <= 0.9:
            raise ValueError("population_odds in the prior must lie in (0, 0.9]")
        if not 0.01 <= self.concentration_limit <= 1e6:
            raise ValueError("concentration_limit in the prior must lie from 0.01 to 1e6")
        one_of("covariance_form", self.covariance_form, (None, "full", "diagonal"))
        for field in fields(self):
            if not isinstance(value := getattr(self, field.name), _PARTS.get(field.name, object)):
                raise TypeError(f"{field.name} in the prior cannot be a {type(value).__name__}")

    def on_coefficients(self, is_count: bool, n_slopes: int, has_populations: bool) -> NormalPrior:
        if self.coefficient is not None:
            return self.coefficient
        spread = 0.4 / max(n_slopes, 1)
        if has_populations:
            size = min(0.5, max(n_slopes, 1) ** -0.5)
            return NormalPrior(None, None, size, max(0.1, spread), tail_degrees=1.0 + is_count)
        least, tails = (0.03, 4.0) if is_count else (0.1, 1.0)
        return NormalPrior(None, None, 0.5, max(least, spread), tails)


def settings(name: str, part: NormalPrior | VariancePrior, **extra: Any) -> dict[str, Any]:
    """One part of the prior, as a block of the core reads it."""
    return {f"{name}_{key}": as_setting(value) for key, value in (asdict(part) | extra).items()}
