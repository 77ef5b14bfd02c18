"""Everything needed to turn a table into rows, learned once from the training table."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeVar

import numpy as np
import pandas as pd

from mdplm.data.covariates import Covariates, build_covariates
from mdplm.data.expressions import Expression
from mdplm.data.formula import Factor, Formula
from mdplm.data.response import Response, ResponseCoding
from mdplm.data.rows import Rows
from mdplm.data.tables import as_table, column_of, vector_for
from mdplm.data.variables import (
    check_counts,
    describe,
    match_levels,
    observed_levels,
    read_numbers,
)

ROLES = ("groups", "offset", "exposure", "trials")
Coding = TypeVar("Coding", bound=ResponseCoding)


@dataclass
class Schema(Generic[Coding]):
    """``roles`` maps each of ROLES in use to its column, or to None where it came as an array."""

    covariates: Covariates
    coding: Coding | None
    response: str
    response_expression: Expression | None
    has_intercept: bool
    roles: dict[str, str | None]
    offsets: list[Expression]
    group_levels: list[Any] = field(default_factory=list)
    array_columns: list[str] = field(default_factory=list)

    def table(self, data: Any) -> pd.DataFrame:
        return as_table(data, "data", self.array_columns)

    def read(self, table: pd.DataFrame, given: Mapping[str, Any], response: bool = False) -> Rows:
        """The rows of a table. ``given`` holds arrays or column names that stand in for roles."""
        for name in sorted(set(given) - set(ROLES)):
            raise TypeError(f"unexpected argument {name!r}")
        n = len(table)
        x = self.covariates.read(table)
        roles = {role: self._role(table, role, given.get(role)) for role in ROLES}
        offset = np.broadcast_to(0.0, (n,))
        for expression in self.offsets:
            offset = offset + _complete(_evaluate(expression, table), expression.text)
        if roles["offset"] is not None:
            offset = offset + _complete(roles["offset"], "offset")
        if roles["exposure"] is not None:
            exposure = _complete(roles["exposure"], "exposure")
            if (exposure <= 0).any():
                raise ValueError(f"exposure must be positive, but has {exposure.min():g}")
            offset = offset + np.log(exposure)
        trials = np.broadcast_to(1.0, (n,))
        if roles["trials"] is not None:
            trials = _complete(roles["trials"], "trials")
            check_counts(trials, "trials")
        group = None
        if roles["groups"] is not None:
            codes = match_levels(roles["groups"], self.group_levels)[0]
            group = np.nan_to_num(codes, nan=-1).astype(np.int64)
        y = self.read_response(table, trials) if response else np.broadcast_to(0.0, (n,))
        width = self.coding.n_predictors if self.coding else 0
        return Rows(x, Response(y, trials, np.broadcast_to(offset[:, None], (n, width))), group)

    def has_response(self, table: pd.DataFrame) -> bool:
        expression = self.response_expression
        needed = [self.response] if expression is None else expression.columns
        return self.coding is not None and all(
            name in table and table[name].notna().all() for name in needed
        )

    def response_values(self, table: pd.DataFrame) -> pd.Series:
        if self.response_expression is None:
            return column_of(table, self.response)
        return _evaluate(self.response_expression, table)

    def read_response(self, table: pd.DataFrame, trials: np.ndarray) -> np.ndarray:
        assert self.coding is not None
        y = self.coding.encode(self.response_values(table))
        if np.isnan(y).any():
            raise ValueError(f"the response {self.response!r} has missing values")
        self.coding.check(y, trials)
        return y

    def _role(self, table: pd.DataFrame, role: str, given: Any) -> pd.Series | None:
        if role not in self.roles:
            if given is not None:
                raise ValueError(f"{role} was given, but the model was fitted without it")
            return None
        source = self.roles[role] if given is None else given
        if source is None and role != "groups":
            raise ValueError(f"the model was fitted with an array as {role}=, so new rows need one")
        return None if source is None else _lookup(table, source, role)


def _lookup(table: pd.DataFrame, source: Any, role: str) -> pd.Series:
    return column_of(table, source) if isinstance(source, str) else vector_for(table, source, role)


def _complete(values: pd.Series, role: str) -> np.ndarray:
    name = role if values.name is None else str(values.name)
    numbers = read_numbers(values, name)
    if np.isnan(numbers).any():
        raise ValueError(f"{role} ({name!r}) has missing values")
    return numbers


def _evaluate(expression: Expression, table: pd.DataFrame) -> pd.Series:
    values = {}
    for name in expression.columns:
        column = column_of(table, name)
        variable = describe(column, name)
        values[name] = variable.decode(variable.read(column))
    result = expression.evaluate(values, len(table))
    if result.shape[1] != 1:
        raise ValueError(f"{expression.text!r} must give one column")
    return pd.Series(result[:, 0], name=expression.text)


@dataclass
class Training:
    """The rows of a fit, with their labels in the user's table."""

    rows: Rows
    index: pd.Index


def _check_names(table: pd.DataFrame, names: Sequence[str], argument: str) -> None:
    for name in names:
        if name not in table.columns:
            raise ValueError(f"{argument} names {name!r}, which is not a column of the data")


def build_schema(
    formula: Formula,
    table: pd.DataFrame,
    choose_coding: Callable[[pd.Series, str, Any, Collection[str]], Coding],
    cluster_on: Sequence[str] | None,
    kinds: Mapping[str, Any],
    roles: Mapping[str, Any],
) -> tuple[Schema[Coding], Training, np.ndarray]:
    """The schema, the training rows, and which of the table's rows those are.

    ``choose_coding`` gets the response's values, its name, its declared kind and the roles in use.
    """
    if len(table) == 0:
        raise ValueError("the data have no rows")
    _check_names(table, list(kinds), "kinds")
    _check_names(table, cluster_on or (), "cluster_on")
    roles = {role: source for role, source in roles.items() if source is not None}
    response = formula.response or Factor("", "")
    if response.column in (cluster_on or ()):
        raise ValueError(f"cluster_on names the response {response.column!r}")
    schema: Schema[Coding] = Schema(
        Covariates([], 0, []),
        None,
        response.label if response.column is None else response.column,
        Expression(response.label) if response.column is None else None,
        formula.has_intercept,
        {role: source if isinstance(source, str) else None for role, source in roles.items()},
        [Expression(text) for text in formula.offsets],
    )
    if formula.response is None:
        used = table[formula.columns].notna().any(axis=1).to_numpy()
    else:
        used = schema.response_values(table).notna().to_numpy()
    if not used.any():
        raise ValueError(f"no row has a value of {schema.response or 'any column'!r}")
    given = {
        role: _lookup(table, source, role)[used].reset_index(drop=True)
        for role, source in roles.items()
    }
    index = table.index[used]
    table = (table if used.all() else table[used]).set_axis(pd.RangeIndex(len(index)))

    if formula.response is not None:
        kind = "categorical" if response.is_categorical else kinds.get(schema.response)
        uses = {*roles, *(["offset"] if formula.offsets else [])}
        schema.coding = choose_coding(schema.response_values(table), schema.response, kind, uses)
    if "groups" in given:
        if given["groups"].isna().any():
            raise ValueError(f"groups ({schema.roles['groups'] or 'the array'}) has missing values")
        schema.group_levels = observed_levels(given["groups"], "groups")
    schema.covariates = build_covariates(formula, table, kinds, cluster_on)
    needed = [variable.column for variable in schema.covariates.variables]
    schema.array_columns = [name for name in table.columns if name in needed]
    rows = schema.read(table, given, response=formula.response is not None)
    # The caller may change the table before the fit.
    y, trials = rows.response.y.copy(), rows.response.trials.copy()
    rows = replace(rows, response=replace(rows.response, y=y, trials=trials))
    return schema, Training(rows, index), used
