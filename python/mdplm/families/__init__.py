"""Response families, and the choice of one for a response."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import pandas as pd

from mdplm.data.variables import Variable, describe, read_numbers
from mdplm.errors import one_of
from mdplm.families.base import Family, Terms
from mdplm.families.binomial import Binomial
from mdplm.families.gamma import Gamma
from mdplm.families.gaussian import Gaussian
from mdplm.families.multinomial import Multinomial
from mdplm.families.negative_binomial import NegativeBinomial
from mdplm.families.poisson import Poisson
from mdplm.families.von_mises import VonMises

__all__ = [
    "FAMILIES",
    "Family",
    "Gaussian",
    "Multinomial",
    "Poisson",
    "Terms",
    "VonMises",
    "choose_family",
]

_CLASSES: list[type[Family]] = [
    Gaussian,
    Binomial,
    Poisson,
    NegativeBinomial,
    Gamma,
    Multinomial,
    VonMises,
]
FAMILIES = {family.name: family for family in _CLASSES}
MOST_CLASSES = 100


def _usual_family(response: Variable, values: pd.Series, uses: Collection[str]) -> str:
    if response.kind == "categorical":
        return "binomial" if len(response.levels) <= 2 else "multinomial"
    if response.kind == "circular":
        return "von_mises"
    if response.kind == "count" or "exposure" in uses:
        return "poisson"
    numbers = read_numbers(values, response.name)
    is_binary = ((numbers == 0) | (numbers == 1)).all() and numbers.min() < numbers.max()
    return "binomial" if is_binary or "trials" in uses else "gaussian"


def choose_family(
    name: str | None, values: pd.Series, column: str, kind: Any, uses: Collection[str]
) -> Family:
    """``kind`` is the response's entry in kinds=, and ``uses`` holds the roles that were given."""
    one_of("family", name, (None, *FAMILIES))
    response = describe(values, column, "categorical" if name == "multinomial" else kind)
    if name is None:
        name = "gaussian" if kind == "continuous" else _usual_family(response, values, uses)
    family = FAMILIES[name]
    for role in sorted(set(uses) - {"groups", *family.accepts}):
        raise ValueError(f"{role} does not apply to the {name} family")
    count = len(response.levels)
    is_boolean = count > 0 and all(isinstance(level, bool) for level in response.levels)
    if family is Binomial and is_boolean:
        response = replace(response, levels=[False, True])
    elif family is Binomial and response.kind == "categorical" and count != 2:
        raise ValueError(
            f"the binomial response {column!r} needs two classes, but has {count} class(es)"
        )
    elif family is Multinomial and not 2 <= count <= MOST_CLASSES:
        raise ValueError(
            f"the response {column!r} needs 2 to {MOST_CLASSES} classes, but has {count}"
        )
    elif family not in (Binomial, Multinomial):
        response = Variable(column, column, "continuous", period=response.period)
    if family is VonMises:
        return VonMises(response, bool(read_numbers(values, column).min() < 0))
    return family(response)
