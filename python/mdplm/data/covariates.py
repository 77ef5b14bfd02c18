"""The covariates of a model: the table's variables, then the columns derived from them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pandas as pd

from mdplm.data.expressions import Expression
from mdplm.data.formula import Formula
from mdplm.data.rows import Column
from mdplm.data.tables import column_of
from mdplm.data.terms import Factor
from mdplm.data.variables import Kind, Variable, describe, is_zero_or_one

MOST_COLUMNS = 2000


def regressor_names(variable: Variable, has_reference: bool) -> list[str]:
    if variable.kind == "categorical" and not (variable.is_indicator and has_reference):
        mark = "T." if has_reference else ""
        return [f"{variable.name}[{mark}{level}]" for level in variable.levels[has_reference:]]
    if variable.kind == "circular":
        return [f"sin({variable.name})", f"cos({variable.name})"]
    return [variable.name]


def regressors(variable: Variable, has_reference: bool, values: np.ndarray) -> np.ndarray:
    """A variable's columns in a regression: dummies, sine and cosine, or itself."""
    column = values[:, None]
    if variable.kind == "categorical":
        dummies = column == np.arange(int(has_reference), len(variable.levels))
        return np.where(np.isnan(column), np.nan, dummies)
    if variable.kind == "circular":
        angle = column * (2 * np.pi / variable.period)
        return np.hstack([np.sin(angle), np.cos(angle)])
    return column


@dataclass
class Part:
    """A factor of a derived term: a variable, by its position, or an expression of variables."""

    source: int | Expression
    has_reference: bool = True
    width: int = 1


@dataclass
class Covariates:
    columns: list[Column]
    n_variables: int
    derived_terms: list[list[Part]]

    @property
    def variables(self) -> list[Variable]:
        return [column.variable for column in self.columns[: self.n_variables]]

    def read(self, table: pd.DataFrame) -> np.ndarray:
        values = np.empty((len(table), self.n_variables), order="F")
        for j, variable in enumerate(self.variables):
            values[:, j] = variable.read(column_of(table, variable.column))
        return self.derive(values)

    def derive(self, x: np.ndarray) -> np.ndarray:
        """``x`` with its derived columns computed from its variables."""
        values = x[:, : self.n_variables]
        blocks = [self.product(parts, values) for parts in self.derived_terms]
        return np.hstack([values, *blocks]) if blocks else values

    def product(self, parts: Sequence[Part], x: np.ndarray) -> np.ndarray:
        """A term's columns: every product of one column from each part."""
        block = np.ones((len(x), 1))
        for part in parts:
            factor = np.broadcast_to(self._evaluate(part, x), (len(x), part.width))
            block = factor[:, :, None] * block[:, None, :]
            block = block.reshape(len(x), block.shape[1] * block.shape[2])
        return block

    def _evaluate(self, part: Part, values: np.ndarray) -> np.ndarray:
        if isinstance(part.source, int):
            variable = self.variables[part.source]
            return regressors(variable, part.has_reference, values[:, part.source])
        named = {
            variable.name: variable.decode(values[:, j])
            for j, variable in enumerate(self.variables)
            if variable.name in part.source.columns
        }
        return part.source.evaluate(named, len(values))

    def names(self, parts: Sequence[Part]) -> list[str]:
        """Of the columns of ``product``."""

        def own(part: Part) -> list[str]:
            if isinstance(part.source, int):
                return regressor_names(self.variables[part.source], part.has_reference)
            text = part.source.text
            if text.startswith("both_levels("):
                return [f"{text.partition('(')[2][:-1]}[{truth}]" for truth in (False, True)]
            return [f"{text}[{j + 1}]" for j in range(part.width)] if part.width > 1 else [text]

        _check_width(len(self.columns) + np.prod([float(part.width) for part in parts]))
        combinations = product(*map(own, reversed(parts)))
        return [":".join(reversed(names)) or "Intercept" for names in combinations]

    def parts_of(self, formula: Formula, x: np.ndarray) -> list[list[Part]]:
        """Each term's parts. As in R, a factor loses its first level where the rest of its term is
        in the model.
        """
        position = {variable.name: j for j, variable in enumerate(self.variables)}
        spanned: set[frozenset[str]] = {frozenset()} if formula.has_intercept else set()
        terms = []
        for term in formula.terms:
            labels, parts = frozenset(factor.label for factor in term), []
            for factor in term:
                has_margin = labels - {factor.label} in spanned
                if factor.column is None:
                    is_factor = Expression(factor.label).is_logical
                    in_full = is_factor and not has_margin
                    part = Part(
                        Expression(f"both_levels({factor.label})" if in_full else factor.label)
                    )
                else:
                    variable = self.variables[position[factor.label]]
                    is_factor = variable.kind == "categorical" and not variable.is_indicator
                    part = Part(position[factor.label], has_margin or not is_factor)
                parts.append(replace(part, width=self._evaluate(part, x).shape[1]))
                if is_factor and len(term) == 1:
                    spanned.add(frozenset())
            spanned.add(labels)
            terms.append(parts)
        return terms


def _check_width(width: float) -> None:
    if width > MOST_COLUMNS:
        raise ValueError(
            f"the model has {width:.0f} columns, counting each level, and the limit is "
            f"{MOST_COLUMNS}: use fewer covariates, levels or interactions"
        )


def _describe_factor(factor: Factor, table: pd.DataFrame, kinds: Mapping[str, Kind]) -> Variable:
    assert factor.column is not None
    kind = "categorical" if factor.is_categorical else kinds.get(factor.column)
    values = column_of(table, factor.column)
    if not values.notna().any():
        raise ValueError(f"column {factor.column!r} has no values in the rows with a response")
    if kind is None and is_zero_or_one(values):
        return Variable(factor.label, factor.column, "categorical", [0, 1], is_indicator=True)
    variable = describe(values, factor.column, kind)
    if factor.leading_levels and not set(factor.leading_levels) & set(variable.levels):
        raise ValueError(f"{factor.label!r} names no level that column {factor.column!r} has")
    leading = [level for level in factor.leading_levels if level in variable.levels]
    return replace(variable, name=factor.label, levels=[*dict.fromkeys(leading + variable.levels)])


def build_covariates(
    formula: Formula,
    table: pd.DataFrame,
    kinds: Mapping[str, Kind],
    cluster_on: Sequence[str] | None,
) -> Covariates:
    fixed = [factor for term in formula.terms for factor in term]
    factors = fixed + [
        factor for bar in formula.bars for term in bar.effects.terms for factor in term
    ]
    sources = {factor.label: factor for factor in factors if factor.column is not None}
    for name in (n for factor in factors if factor.column is None for n in factor.columns):
        sources.setdefault(name, Factor(name, name))
    for name in cluster_on or ():
        if all(factor.column != name for factor in sources.values()):
            sources[name] = Factor(name, name)
    columns: list[Column] = []
    for factor in sources.values():
        locates = cluster_on is None or factor.column in cluster_on
        locates &= all(column.variable.column != factor.column for column in columns)
        columns.append(Column(_describe_factor(factor, table, kinds), locates, regresses=False))
    _check_width(sum(max(len(column.variable.levels), 1) for column in columns))

    covariates = Covariates(columns, len(columns), [])
    for parts in covariates.parts_of(formula, covariates.read(table)):
        if len(parts) == 1 and isinstance(j := parts[0].source, int):
            # A transform would undo the shape that the formula's other terms give this variable.
            is_alone = sum(columns[j].variable.column in factor.columns for factor in factors) == 1
            columns[j] = replace(
                columns[j], regresses=True, may_bend=is_alone, has_reference=parts[0].has_reference
            )
        else:
            names = covariates.names(parts)
            covariates.derived_terms.append(parts)
            columns += [Column(Variable(name, name, "continuous"), False, True) for name in names]
    return covariates
