"""The labels of categories and groups: which there are, and which of them a value is."""

import re
from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

Label = str | int | float
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def plain(level: object) -> Label:
    """A level that JSON can hold."""
    level = level.item() if isinstance(level, np.number | np.bool_ | np.str_) else level
    return level if isinstance(level, str | int | float) else str(level)


def plain_label(level: object) -> Label:
    """Likewise, and without the spaces around text."""
    label = plain(level)
    return label.strip() if isinstance(label, str) else label


def _distinct(values: pd.Series, name: str) -> tuple[np.ndarray, list[Label]]:
    try:
        codes, distinct = pd.factorize(values)
    except TypeError:
        raise TypeError(f"column {name!r} must hold numbers or strings, not containers") from None
    return codes, [plain(level) for level in distinct]


def observed_levels(values: pd.Series, name: str) -> list[Label]:
    """In the categories' own order, or else sorted. Unused categories are left out."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        used = values.cat.remove_unused_categories().cat.categories
        return list(dict.fromkeys(map(plain_label, used)))
    labels = set(map(plain_label, _distinct(values, name)[1]))
    levels = sorted(labels, key=lambda level: (isinstance(level, str), level))
    spellings: dict[Hashable, Label] = {}
    for level in levels:
        # Text that spells a number is a level of its own, unless the number is there too.
        key = _meaning(level) if _meaning(level) in labels else level
        first = spellings.setdefault(key.casefold() if isinstance(key, str) else key, level)
        if first != level:
            raise ValueError(
                f"column {name!r} has the labels {first!r} and {level!r}, which differ only in "
                "letter case or type. Write them alike; or if they are different levels, a "
                "categorical dtype (in R, a factor) keeps them apart"
            )
    return levels


def _meaning(label: Label) -> Label:
    """What is left of a label when a table has been through a text file."""
    if not isinstance(label, str):
        return label
    text = label.strip().removesuffix(" 00:00:00")
    if _NUMBER.fullmatch(text):
        return int(text) if text.lstrip("+-").isdigit() else float(text)
    return {"true": True, "false": False}.get(text.casefold(), text)


def match_levels(values: pd.Series, levels: Sequence[Label]) -> tuple[np.ndarray, list[Label]]:
    """Each value's place among ``levels`` (NaN if it has none), and the values that have none.

    A value matches a level that differs only in the spaces around it, or in type, as 3 and "3" do.
    """
    codes, distinct = _distinct(values, str(values.name))
    place = {level: number for number, level in enumerate(levels)}
    if strangers := [label for label in distinct if label not in place]:
        by_meaning: dict[Label, list[Label]] = {}
        for level in levels:
            by_meaning.setdefault(_meaning(level), []).append(level)
        for label in strangers:
            alike = by_meaning.get(_meaning(label), [])
            if isinstance(label, str) and not isinstance(_meaning(label), str):
                # "007" and "7" are different text.
                alike = [x for x in alike if not isinstance(x, str) or x.strip() == label.strip()]
            elif not isinstance(label, str) and len(alike) > 1:
                raise ValueError(
                    f"column {values.name!r} has {label!r}, which may be the training label "
                    f"{alike[0]!r} or {alike[1]!r}; give it as text"
                )
            if alike:
                place[label] = place[alike[0]]
    numbers = np.array([*(place.get(label, np.nan) for label in distinct), np.nan])
    return numbers[codes], [label for label in distinct if label not in place]
