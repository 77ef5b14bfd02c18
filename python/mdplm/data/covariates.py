"""The covariates of a model: the table's variables, then the columns derived from them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from mdplm.data.expressions import Expression
from mdplm.data.formula import Factor, Formula
from mdplm.data.rows import Column
from mdplm.data.tables import column_of
from mdplm.data.variables import Variable, describe

MOST_COLUMNS = 2000


def regressor_names(variable: Variable, has_reference: bool) -> list[str]:
    if variable.kind == "categorical":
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
        blocks = []
        for term in self.derived_terms:
            block = np.ones((len(values), 1))
            for part in term:
                factor = np.broadcast_to(self._evaluate(part, values), (len(values), part.width))
                block = factor[:, :, None] * block[:, None, :]
                block = block.reshape(len(values), block.shape[1] * block.shape[2])
            blocks.append(block)
        return np.hstack([values, *blocks]) if blocks else values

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

    def add_term(self, parts: list[Part], values: np.ndarray) -> None:
        names = []
        for part in parts:
            part.width = self._evaluate(part, values).shape[1]
            if isinstance(part.source, int):
                names.append(regressor_names(self.variables[part.source], part.has_reference))
            else:
                suffixes = [f"[{j + 1}]" for j in range(part.width)] if part.width > 1 else [""]
                names.append([part.source.text + suffix for suffix in suffixes])
        _check_width(len(self.columns) + np.prod([float(part.width) for part in parts]))
        self.derived_terms.append(parts)
        for combination in product(*reversed(names)):
            name = ":".join(reversed(combination))
            self.columns.append(Column(Variable(name, name, "continuous"), False, True))


def _check_width(width: float) -> None:
    if width > MOST_COLUMNS:
        raise ValueError(
            f"the model has {width:.0f} columns, counting each level, and the limit is "
            f"{MOST_COLUMNS}: use fewer covariates, levels or interactions"
        )


def _describe_factor(factor: Factor, table: pd.DataFrame, kinds: Mapping[str, Any]) -> Variable:
    assert factor.column is not None
    kind = "categorical" if factor.is_categorical else kinds.get(factor.column)
    values = column_of(table, factor.column)
    if not values.notna().any():
        raise ValueError(f"column {factor.column!r} has no values in the rows with a response")
    variable = describe(values, factor.column, kind)
    if factor.leading_levels and not set(factor.leading_levels) & set(variable.levels):
        raise ValueError(f"{factor.label!r} names no level that column {factor.column!r} has")
    leading = [level for level in factor.leading_levels if level in variable.levels]
    return replace(variable, name=factor.label, levels=[*dict.fromkeys(leading + variable.levels)])


def _has_reference(factor: Factor, term: list[Factor], spanned: set[frozenset[str]]) -> bool:
    """R's rule: a factor loses its first level where the rest of its term is in the model."""
    return frozenset(other.label for other in term if other != factor) in spanned


def build_covariates(
    formula: Formula,
    table: pd.DataFrame,
    kinds: Mapping[str, Any],
    cluster_on: Sequence[str] | None,
) -> Covariates:
    factors = [factor for term in formula.terms for factor in term]
    sources = {factor.label: factor for factor in factors if factor.column is not None}
    for name in (n for factor in factors if factor.column is None for n in factor.columns):
        sources.setdefault(name, Factor(name, name))
    for name in cluster_on or ():
        if all(factor.column != name for factor in sources.values()):
            sources[name] = Factor(name, name)
    position = {label: j for j, label in enumerate(sources)}
    columns: list[Column] = []
    for factor in sources.values():
        locates = cluster_on is None or factor.column in cluster_on
        locates &= all(column.variable.column != factor.column for column in columns)
        columns.append(Column(_describe_factor(factor, table, kinds), locates, regresses=False))
    _check_width(sum(max(len(column.variable.levels), 1) for column in columns))

    covariates = Covariates(columns, len(columns), [])
    values = covariates.read(table)
    spanned: set[frozenset[str]] = {frozenset()} if formula.has_intercept else set()
    for term in formula.terms:
        references = [_has_reference(factor, term, spanned) for factor in term]
        if len(term) == 1 and term[0].column is not None:
            j = position[term[0].label]
            # A transform would undo the shape that the formula's other terms give this variable.
            is_alone = sum(term[0].column in factor.columns for factor in factors) == 1
            columns[j] = replace(
                columns[j], regresses=True, may_bend=is_alone, has_reference=references[0]
            )
            if columns[j].variable.kind == "categorical":
                spanned.add(frozenset())
        else:
            parts = [
                Part(
                    Expression(factor.label) if factor.column is None else position[factor.label],
                    reference,
                )
                for factor, reference in zip(term, references, strict=True)
            ]
            covariates.add_term(parts, values)
        spanned.add(frozenset(factor.label for factor in term))
    return covariates
