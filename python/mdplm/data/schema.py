"""Everything needed to turn a table into rows, learned once from the training table."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Generic, TypeVar

import numpy as np
import pandas as pd

from mdplm.data.covariates import Covariates, build_covariates
from mdplm.data.expressions import Expression
from mdplm.data.formula import Bar, Formula
from mdplm.data.labels import Label, match_levels
from mdplm.data.random_effects import (
    Grouping,
    RandomTerm,
    distinct_bars,
    random_term,
    why_unidentified,
)
from mdplm.data.response import Response, ResponseCoding, read_censoring
from mdplm.data.rows import Rows
from mdplm.data.tables import as_table, as_vector, column_of, shared_index
from mdplm.data.terms import Factor
from mdplm.data.variables import (
    Kind,
    check_counts,
    describe,
    read_numbers,
    warn_of_missing_value_codes,
)

ROLES = ("groups", "offset", "exposure", "trials", "censored")
# The name of the grouping factor where groups= is an array
_ARRAY_GROUPS = "(groups)"
Coding = TypeVar("Coding", bound=ResponseCoding)


@dataclass
class Schema(Generic[Coding]):
    """``roles`` maps each of ROLES in use to its column, or to None where it came as an array.

    ``group_levels`` are the groups whose rows share a population: those of the role, or else of the
    first random term.
    """

    covariates: Covariates
    coding: Coding | None
    response: str
    response_expression: Expression | None
    has_intercept: bool
    roles: dict[str, str | None]
    offsets: list[Expression]
    group_levels: list[Label] = field(default_factory=list)
    array_columns: list[str] = field(default_factory=list)
    random_terms: list[RandomTerm] = field(default_factory=list)

    def table(self, data: object, given: Mapping[str, object] | None = None) -> pd.DataFrame:
        """New data as a table, once its rows are known to match those of the roles ``given``."""
        shared_index(**{"data": data, **(given or {})})
        return as_table(data, "data", self.array_columns)

    def read(
        self, table: pd.DataFrame, given: Mapping[str, object], response: bool = False
    ) -> Rows:
        """The rows of a table. ``given`` holds arrays or column names that stand in for roles."""
        for name in sorted(set(given) - set(ROLES)):
            raise TypeError(f"unexpected argument {name!r}")
        n = len(table)
        x = self.covariates.read(table)
        # Predictions are of the uncensored response, so censoring matters only beside a response.
        needed = [role for role in ROLES if response or role != "censored"]
        roles = dict.fromkeys(ROLES) | {r: self._role(table, r, given.get(r)) for r in needed}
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
        y = self.read_response(table, trials) if response else np.broadcast_to(0.0, (n,))
        censored = None
        if roles["censored"] is not None:
            censored = read_censoring(roles["censored"], self.roles["censored"] or "the array")
        # An offset belongs to the first linear predictor, and not to a zero part's.
        offsets = offset[:, None] * np.eye(1, self.coding.n_predictors if self.coding else 0)
        rows = Rows(x, Response(y, trials, offsets, censored))
        return self._with_groups(rows, table, roles["groups"])

    def _with_groups(self, rows: Rows, table: pd.DataFrame, groups: pd.Series | None) -> Rows:
        if groups is not None:
            codes = match_levels(groups, self.group_levels)[0]
            rows = replace(rows, group=np.nan_to_num(codes, nan=-1).astype(np.int64))
        if not self.random_terms:
            return rows
        groupings = [term.grouping for term in self.random_terms]
        values = self.grouping_values([n for g in groupings for n in g.columns], table, groups)
        levels = np.column_stack([grouping.read(values, len(rows)) for grouping in groupings])
        group = rows.group if "groups" in self.roles else levels[:, 0]
        return replace(rows, group=group, levels=levels, z=self._random_regressors(rows.x))

    def grouping_values(
        self, names: Sequence[str], table: pd.DataFrame, groups: pd.Series | None
    ) -> dict[str, pd.Series]:
        """Those of the named columns that are there. ``groups`` stands in for that role's."""
        values = {name: column_of(table, name) for name in names if name in table.columns}
        return (
            values if groups is None else values | {self.roles["groups"] or _ARRAY_GROUPS: groups}
        )

    def _random_regressors(self, x: np.ndarray) -> np.ndarray | None:
        blocks = [term.regressors(self.covariates, x) for term in self.random_terms]
        return np.hstack(blocks) if blocks else None

    def with_variables(self, rows: Rows, x: np.ndarray) -> Rows:
        """The rows with other values of the variables, and all that derives from them anew."""
        return replace(rows, x=self.covariates.derive(x), z=self._random_regressors(x))

    def has_response(self, table: pd.DataFrame) -> bool:
        expression = self.response_expression
        needed = [self.response] if expression is None else expression.columns
        if "censored" in self.roles:
            needed = [*needed, self.roles["censored"] or ""]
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

    def _role(self, table: pd.DataFrame, role: str, given: object) -> pd.Series | None:
        if role not in self.roles:
            if given is not None:
                raise ValueError(f"{role} was given, but the model was fitted without it")
            return None
        source = self.roles[role] if given is None else given
        if role == "groups" and given is None and source not in table.columns:
            return None
        if source is None:
            raise ValueError(f"the model was fitted with an array as {role}=, so new rows need one")
        return _lookup(table, source, role)


def _lookup(table: pd.DataFrame, source: object, role: str) -> pd.Series:
    return (
        column_of(table, source) if isinstance(source, str) else as_vector(source, role, len(table))
    )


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


def _add_groups(
    schema: Schema[Coding],
    bars: list[Bar],
    table: pd.DataFrame,
    groups: pd.Series | None,
    random_effects: bool,
) -> None:
    """The groups that share a population, and the random terms."""
    values = schema.grouping_values([n for bar in bars for n in bar.grouping], table, groups)
    is_gaussian = schema.coding is not None and schema.coding.name in ("gaussian", "lognormal")
    if groups is not None:
        column = schema.roles["groups"] or _ARRAY_GROUPS
        grouping = Grouping.observed({column: groups})
        schema.group_levels = grouping.levels
        is_new = random_effects and all(bar.grouping != [column] for bar in bars)
        if is_new and not why_unidentified(grouping, len(table), is_gaussian):
            bars = [Bar.intercept(column), *bars]
    x = schema.covariates.read(table) if bars else np.empty(0)
    for bar in distinct_bars(bars):
        grouping = Grouping.observed({name: values[name] for name in bar.grouping})
        if reason := why_unidentified(grouping, len(table), is_gaussian):
            raise ValueError(f"the random effects {bar.text} cannot be estimated: {reason}")
        schema.random_terms.append(random_term(bar, grouping, schema.covariates, x))
    if groups is None and bars:
        schema.group_levels = schema.random_terms[0].levels


def build_schema(
    formula: Formula,
    table: pd.DataFrame,
    choose_coding: Callable[[pd.Series, str, Kind | None, Collection[str]], Coding],
    cluster_on: Sequence[str] | None,
    kinds: Mapping[str, Kind],
    roles: Mapping[str, object],
    random_effects: bool = True,
) -> tuple[Schema[Coding], Training, np.ndarray]:
    """The schema, the training rows, and which of the table's rows those are.

    ``choose_coding`` gets the response's values, its name, its declared kind and the roles in use.
    Without ``random_effects``, groups only share a population, and a term with a bar is an error.
    """
    if formula.bars and not random_effects:
        raise ValueError(
            f"procedure='published' has no random effects, such as {formula.bars[0].text}; "
            "groups= puts the rows of a group in one cluster"
        )
    if len(table) == 0:
        raise ValueError("the data have no rows")
    _check_names(table, list(kinds), "kinds")
    _check_names(table, cluster_on or (), "cluster_on")
    roles = {role: source for role, source in roles.items() if source is not None}
    if formula.bars and len(outermost := formula.bars[0].grouping) == 1:
        roles.setdefault("groups", outermost[0])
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
    schema.covariates = build_covariates(formula, table, kinds, cluster_on)
    is_regression = formula.response is not None
    _add_groups(schema, formula.bars, table, given.get("groups"), random_effects and is_regression)
    needed = [variable.column for variable in schema.covariates.variables]
    schema.array_columns = [name for name in table.columns if name in needed]
    rows = schema.read(table, given, response=is_regression)
    for variable, values in zip(schema.covariates.variables, rows.x.T, strict=False):
        if variable.kind != "categorical":
            warn_of_missing_value_codes(values, variable.column)
    if (sides := rows.response.censored) is not None and abs(sides.sum()) == len(sides):
        raise ValueError("censored marks every row on one side, so nothing bounds the response")
    if schema.coding is not None:
        # Many rows may rightly lie at a limit of censoring, or at a zero part's zero.
        y = rows.response.y if sides is None else rows.response.y[sides == 0]
        warn_of_missing_value_codes(
            y[y != 0] if schema.coding.has_zero_part else y, schema.response
        )
    # The caller may change the table before the fit.
    y, trials = rows.response.y.copy(), rows.response.trials.copy()
    rows = replace(rows, response=replace(rows.response, y=y, trials=trials))
    return schema, Training(rows, index), used
