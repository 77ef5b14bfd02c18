"""What the models of a comparison share: the table, the response and the roles of columns."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from mdplm.data.expressions import Expression
from mdplm.data.formula import Bar, Formula, read_formula
from mdplm.data.labels import Label
from mdplm.data.rows import Rows
from mdplm.data.schema import build_schema
from mdplm.data.tables import as_table, as_vector, column_of, shared_index
from mdplm.data.variables import Kind, is_zero_or_one
from mdplm.families import FAMILIES, Family, choose_family


@dataclass(frozen=True)
class Sample:
    """Rows that have a response. In ``table`` a class is its number; ``rows`` has no covariates."""

    table: pd.DataFrame
    rows: Rows

    def __len__(self) -> int:
        return len(self.table)

    def take(self, positions: np.ndarray) -> "Sample":
        return Sample(self.table.iloc[positions], self.rows.take(positions))


@dataclass(frozen=True)
class Specification:
    """One model's formula, as written and as read, and its ``groups=``.

    A formula with no bar has an intercept for the comparison's groups, if there are any.
    """

    text: str
    formula: Formula
    groups: str | None

    @property
    def columns(self) -> list[str]:
        """All that it reads."""
        formula = self.formula
        assert formula.response is not None
        offsets = [name for text in formula.offsets for name in Expression(text).columns]
        random = [name for bar in formula.bars for name in bar.effects.columns + bar.grouping]
        return [*formula.response.columns, *formula.columns, *offsets, *random]


def without_covariates(formula: Formula) -> Formula:
    """What is left gives the response, the offsets and each row's groups."""
    bars = [replace(bar, effects=Formula(None, [])) for bar in formula.bars]
    return replace(formula, terms=[], bars=bars)


class Problem:
    """Reads and checks the data. ``roles`` maps groups, offset and so on to columns."""

    def __init__(
        self,
        formula: str,
        data: object,
        family: str | None,
        kinds: Mapping[str, Kind] | None,
        roles: Mapping[str, object],
    ) -> None:
        if not isinstance(kinds, Mapping | None):
            raise TypeError("kinds must map column names to kinds, such as {'visits': 'count'}")
        self.kinds = {str(name): kind for name, kind in (kinds or {}).items()}
        shared_index(**{"data": data, **roles})
        self._table = table = as_table(data, "data").copy(deep=False)
        self.roles = {role: source for role, source in roles.items() if isinstance(source, str)}
        self._array_roles = [r for r in roles if roles[r] is not None and r not in self.roles]
        for role in self._array_roles:
            self.roles[role] = f"({role})"
            table[self.roles[role]] = as_vector(roles[role], role, len(table)).array
        self.formula = formula
        shared = read_formula(formula, list(table.columns), list(self.roles.values()))
        self._schema, training, self.used = build_schema(
            without_covariates(shared),
            table,
            partial(choose_family, family),
            None,
            self.kinds,
            self.roles,
        )
        self.specification = self._read(formula)
        assert self._schema.coding is not None
        self.family: Family = self._schema.coding
        self.data = self._sample(table[self.used], training.rows)
        self.has_classes = self.family.has_classes or (
            self.family.name == "binomial" and "trials" not in self.roles
        )
        if self.family.response.levels:
            self.kinds.pop(self._schema.response, None)

    @property
    def classes(self) -> list[Label]:
        """Empty unless the response is a class."""
        return (self.family.response.levels or [0, 1]) if self.has_classes else []

    def check_family(self, name: str) -> None:
        """That a model of this family predicts what is to be scored."""
        if self.family.has_classes and name in FAMILIES and not FAMILIES[name].has_classes:
            raise ValueError(
                f"the {name} family cannot predict the classes of {self.family.subject}"
            )

    def has_scores_like(self, name: str) -> bool:
        """Whether a family has probabilities and densities at the same responses as ours."""
        ours, theirs = (
            (family.is_discrete, family.is_discrete or family.has_zero_part)
            for family in (self.family, FAMILIES[name])
        )
        return ours == theirs

    def _read(self, text: str) -> Specification:
        groups = self._schema.roles.get("groups")
        reserved = [*self.roles.values(), *filter(None, [groups])]
        formula = read_formula(text, list(self._table.columns), reserved)
        # A count must not pass for a yes/no variable in a fold where it is only 0 or 1.
        for name in formula.columns:
            values = column_of(self._table, name)
            if values.dtype.kind in "iuf" and not is_zero_or_one(values):
                self.kinds.setdefault(name, "continuous")
        if formula.bars or groups is None:
            return Specification(text, formula, self.roles.get("groups"))
        return Specification(text, replace(formula, bars=[Bar.intercept(groups)]), groups)

    def specify(self, formula: str | None) -> Specification:
        """A model's own formula, or with None the shared one."""
        if formula is None:
            return self.specification
        specification = self._read(formula)
        if specification.formula.response != self.specification.formula.response:
            raise ValueError(f"{formula!r} must have the same response as {self.formula!r}")
        return specification

    def _sample(self, table: pd.DataFrame, rows: Rows) -> Sample:
        if self.family.response.levels:
            # A linear model can then take two labels, and every fold numbers the classes alike.
            table = table.copy(deep=False)
            table[self._schema.response] = rows.response.y
        return Sample(table, rows)

    def read_test(self, data: object) -> Sample:
        for role in self._array_roles:
            raise ValueError(f"with test=, {role} must name a column of both tables")
        table = as_table(data, "test")
        table = table[self._schema.response_values(table).notna().to_numpy()]
        if len(table) == 0:
            raise ValueError("test has no rows with a response")
        rows = self._schema.read(table, {}, response=True)
        if self.data.rows.group is not None:  # new groups are distinct from one another here
            bars = self.specification.formula.bars
            names = [self.roles["groups"]] if "groups" in self.roles else bars[0].grouping
            cells = pd.DataFrame({name: column_of(table, name) for name in names})
            groups = cells.groupby(names, dropna=False, observed=True, sort=False).ngroup()
            rows = replace(rows, group=groups.to_numpy())
        return self._sample(table, rows)
