"""What the models of a comparison share: the table, the response and the roles of columns."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pandas as pd

from mdplm.comparison.random_effects import RandomTerm, split_formula
from mdplm.data.expressions import Expression
from mdplm.data.formula import Formula, read_formula
from mdplm.data.rows import Rows
from mdplm.data.schema import build_schema
from mdplm.data.tables import as_table, column_of, vector_for
from mdplm.families import Family, choose_family


@dataclass(frozen=True)
class Sample:
    """Rows that have a response. In ``table`` a class is its number; ``rows`` has no covariates."""

    table: pd.DataFrame
    rows: Rows

    def __len__(self) -> int:
        return len(self.table)

    def take(self, positions: Any) -> "Sample":
        return Sample(self.table.iloc[positions], self.rows.take(positions))


@dataclass(frozen=True)
class Specification:
    """One model's formula. ``text`` and ``fixed`` are its part without random effects."""

    text: str
    fixed: Formula
    random: list[RandomTerm]

    @property
    def has_one_random_term(self) -> bool:
        return len(self.random) == 1 and self.random[0].is_correlated

    @property
    def columns(self) -> list[str]:
        """Those that the fixed part reads."""
        assert self.fixed.response is not None
        offsets = [name for text in self.fixed.offsets for name in Expression(text).columns]
        return [*self.fixed.response.columns, *self.fixed.columns, *offsets]


class Problem:
    """Reads and checks the data. ``roles`` maps groups, offset and so on to columns."""

    def __init__(
        self,
        formula: str,
        data: Any,
        family: str | None,
        kinds: Mapping[str, Any] | None,
        roles: Mapping[str, Any],
    ) -> None:
        if not isinstance(kinds, Mapping | None):
            raise TypeError("kinds must map column names to kinds, such as {'visits': 'count'}")
        self.kinds = {str(name): kind for name, kind in (kinds or {}).items()}
        self._table = table = as_table(data, "data").copy(deep=False)
        self.roles = {role: source for role, source in roles.items() if isinstance(source, str)}
        self._array_roles = [r for r in roles if roles[r] is not None and r not in self.roles]
        for role in self._array_roles:
            self.roles[role] = f"({role})"
            table[self.roles[role]] = vector_for(table, roles[role], role).array
        groupings = [term.grouping for term in split_formula(formula)[1]]
        if groupings and len(groupings[0]) == 1:
            self.roles.setdefault("groups", groupings[0][0])
        self.formula = formula
        self.specification = self._read(formula)
        self._schema, training, self.used = build_schema(
            replace(self.specification.fixed, terms=[]),
            table,
            partial(choose_family, family),
            None,
            self.kinds,
            self.roles,
        )
        assert self._schema.coding is not None
        self.family: Family = self._schema.coding
        self.data = self._sample(table[self.used], training.rows)
        self.has_classes = self.family.name in ("binomial", "multinomial") and (
            "trials" not in self.roles
        )
        if self.family.response.levels:
            self.kinds.pop(self._schema.response, None)

    @property
    def classes(self) -> list[Any]:
        """Empty unless the response is a class."""
        return (self.family.response.levels or [0, 1]) if self.has_classes else []

    def _read(self, formula: str) -> Specification:
        text, random = split_formula(formula)
        reserved = [*self.roles.values(), *(name for term in random for name in term.grouping)]
        fixed = read_formula(text, list(self._table.columns), reserved)
        if not random and "groups" in self.roles:
            random = [RandomTerm.intercept(self.roles["groups"])]
        return Specification(text, fixed, random)

    def specify(self, formula: str | None) -> Specification:
        """A model's own formula, or with None the shared one."""
        if formula is None:
            return self.specification
        specification = self._read(formula)
        if specification.fixed.response != self.specification.fixed.response:
            raise ValueError(f"{formula!r} must have the same response as {self.formula!r}")
        return specification

    def _sample(self, table: pd.DataFrame, rows: Rows) -> Sample:
        if self.family.response.levels:
            # A linear model can then take two labels, and every fold numbers the classes alike.
            table = table.copy(deep=False)
            table[self._schema.response] = rows.response.y
        return Sample(table, rows)

    def read_test(self, data: Any) -> Sample:
        for role in self._array_roles:
            raise ValueError(f"with test=, {role} must name a column of both tables")
        table = as_table(data, "test")
        table = table[self._schema.response_values(table).notna().to_numpy()]
        if len(table) == 0:
            raise ValueError("test has no rows with a response")
        rows = self._schema.read(table, {}, response=True)
        if "groups" in self.roles:
            groups = pd.factorize(column_of(table, self.roles["groups"]), use_na_sentinel=False)[0]
            rows = replace(rows, group=groups)
        return self._sample(table, rows)
