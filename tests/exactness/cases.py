"""The models that the tests of the sampler run through."""

from exactness.reference.kernels import Categorical, Circular, Count, Diagonal, Full, Shared
from exactness.reference.mixture import Mixture
from exactness.reference.priors import Regime
from exactness.reference.responses import (
    Binomial,
    Gamma,
    Gaussian,
    Multinomial,
    NegativeBinomial,
    Poisson,
    VonMises,
)

FIXED = Regime(is_sampled=False, floor=0.5)
SAMPLED = Regime(is_sampled=True, floor=0.0)
SAMPLED_WITH_FLOOR = Regime(is_sampled=True, floor=0.02)

TWO, THREE = (0.35, 0.65), (0.5, 0.2, 0.3)

# Six units each
CASES = {
    "full_1": lambda r: Mixture(r, [Full(r, 1)], Gaussian(r, held_tiers=1)),
    "full_3": lambda r: Mixture(r, [Full(r, 3)], Gaussian(r, full=True)),
    "diagonal": lambda r: Mixture(r, [Diagonal(r, 2)], Gaussian(r, has_intercept=False)),
    "no_response": lambda r: Mixture(r, [Categorical(r, THREE), Count(r), Circular(r)]),
    "binomial": lambda r: Mixture(r, [Categorical(r, TWO)], Binomial(r, full=True, held_tiers=1)),
    "poisson": lambda r: Mixture(r, [Full(r, 2)], Poisson(r, has_intercept=False)),
    "negative_binomial": lambda r: Mixture(r, [Shared()], NegativeBinomial(r)),
    "gamma": lambda r: Mixture(r, [Shared()], Gamma(r)),
    "multinomial": lambda r: Mixture(r, [Shared()], Multinomial(r)),
    "von_mises": lambda r: Mixture(r, [Shared()], VonMises(r)),
    "gaps_full": lambda r: Mixture(r, [Full(r, 3)], Gaussian(r), has_gaps=True),
    "gaps_discrete": lambda r: Mixture(
        r, [Categorical(r, THREE), Count(r), Shared()], Gaussian(r), has_gaps=True
    ),
    "gaps_glm": lambda r: Mixture(r, [Diagonal(r, 2), Circular(r)], Binomial(r), has_gaps=True),
    "groups": lambda r: Mixture(r, [Full(r, 1)], Gaussian(r), (2, 1, 3, 1, 2, 1), has_gaps=True),
    "long_group": lambda r: Mixture(r, [Categorical(r, TWO)], unit_sizes=(2, 1, 70, 1, 3, 2)),
}

# Too large to enumerate. With many units, split-merge launches from a subsample.
LARGE_CASES = {
    "many_columns": lambda r: Mixture(r, [Full(r, 10)], Gaussian(r), (1,) * 3),
    "many_rows": lambda r: Mixture(r, [Full(r, 1)], Gaussian(r), (1,) * 200),
    "many_rows_glm": lambda r: Mixture(r, [Shared()], Gamma(r), (1,) * 200),
    "many_groups": lambda r: Mixture(r, [Categorical(r, TWO)], unit_sizes=(1, 2) * 100),
}

# Their sweeps take several times as long, so they get fewer.
COSTLY = {"negative_binomial", "multinomial", "von_mises"}


def build(name, regime):
    return (CASES | LARGE_CASES)[name](regime)
