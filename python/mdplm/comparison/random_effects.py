"""lme4's random-effect terms, such as ``(x | group)``, taken out of a formula."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from mdplm.data.formula import Formula, read_formula

_QUOTED = re.compile(r"""'[^']*'|"[^"]*"|`[^`]*`""")


@dataclass(frozen=True)
class RandomTerm:
    """``effects`` vary between the combinations of the ``grouping`` columns."""

    effects: Formula
    grouping: list[str]
    is_correlated: bool = True

    @classmethod
    def intercept(cls, column: str) -> "RandomTerm":
        return cls(Formula(None, []), [column])


def _terms_with_bars(text: str) -> Iterator[tuple[int, int, int]]:
    """Where each parenthesized term with a bar starts, has its bar, and ends."""
    masked = _QUOTED.sub(lambda match: "_" * len(match[0]), text)
    depth, start, bar = 0, 0, None
    for place, character in enumerate(masked):
        depth += (character == "(") - (character == ")")
        if character == "(" and depth == 1:
            start, bar = place, None
        elif character == "|" and depth == 1 and bar is None:
            bar = place
        elif character == ")" and depth == 0 and bar and masked[:start].rstrip()[-1:] in ("+", "~"):
            yield start, bar, place


def _right_side(text: str) -> Formula:
    return replace(read_formula(f"`(response)` ~ {text}", []), response=None)


def split_formula(text: str) -> tuple[str, list[RandomTerm]]:
    """The fixed part, and the random terms. ``(1 | a/b)`` is two terms, as in lme4."""
    if not isinstance(text, str):
        raise TypeError(f"formula must be a string such as 'y ~ x', not {type(text).__name__}")
    fixed, done, terms = "", 0, []
    for start, bar, end in _terms_with_bars(text):
        is_correlated = text[bar + 1] != "|"
        effects = _right_side(text[start + 1 : bar])
        groupings = _right_side(text[bar:end].lstrip("|")).terms
        if not groupings or any(part.column is None for parts in groupings for part in parts):
            raise ValueError(f"{text[start : end + 1]!r} must name grouping columns after the bar")
        for parts in groupings:
            terms.append(RandomTerm(effects, [str(part.column) for part in parts], is_correlated))
        before = text[done:start].rstrip()
        fixed += before[:-1].rstrip() if before.endswith("+") else f"{before} 1"
        done = end + 1
    return fixed + text[done:], terms
