"""Response families, and the choice of one for a response."""

from collections.abc import Collection

import pandas as pd

from mdplm.data.variables import Kind, Variable, describe, is_zero_or_one
from mdplm.errors import one_of
from mdplm.families.base import Family, Terms
from mdplm.families.beta import Beta
from mdplm.families.binomial import Binomial
from mdplm.families.gamma import Gamma
from mdplm.families.gaussian import Gaussian, Normal
from mdplm.families.lognormal import LogNormal
from mdplm.families.multinomial import Multinomial
from mdplm.families.negative_binomial import NegativeBinomial
from mdplm.families.ordinal import Ordinal
from mdplm.families.poisson import Poisson
from mdplm.families.student import Student
from mdplm.families.von_mises import VonMises
from mdplm.families.with_zeros import WITH_ZEROS

__all__ = [
    "FAMILIES",
    "Family",
    "Gaussian",
    "Multinomial",
    "Normal",
    "Terms",
    "VonMises",
    "choose_family",
]

_CLASSES: list[type[Family]] = [
    *(Gaussian, Student, Gamma, LogNormal, Beta, VonMises),
    *(Binomial, Multinomial, Ordinal, Poisson, NegativeBinomial, *WITH_ZEROS),
]
FAMILIES = {family.name: family for family in _CLASSES}


def _usual_family(response: Variable, values: pd.Series, uses: Collection[str]) -> str:
    if response.kind == "categorical":
        is_ordered = getattr(values.dtype, "ordered", False)
        return (
            "binomial" if len(response.levels) <= 2 else "ordinal" if is_ordered else "multinomial"
        )
    if response.kind == "circular":
        return "von_mises"
    if response.kind == "count" or "exposure" in uses:
        return "poisson"
    return "binomial" if is_zero_or_one(values) or "trials" in uses else "gaussian"


def choose_family(
    name: str | None, values: pd.Series, column: str, kind: Kind | None, uses: Collection[str]
) -> Family:
    """``kind`` is the response's entry in kinds=, and ``uses`` holds the roles that were given."""
    one_of("family", name, (None, *FAMILIES))
    response = describe(
        values, column, "categorical" if name and FAMILIES[name].has_classes else kind
    )
    if name is None:
        name = "gaussian" if kind == "continuous" else _usual_family(response, values, uses)
    family = FAMILIES[name]
    for role in sorted(set(uses) - {"groups", *family.accepts}):
        raise ValueError(f"{role} does not apply to the {name} family")
    return family.for_response(response, values, "censored" in uses)
