"""The arrays that an engine fits, and the estimates that it returns."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pandas as pd

from mdplm.comparison.design import Design
from mdplm.comparison.problem import Problem, Specification
from mdplm.data.rows import Rows
from mdplm.data.schema import build_schema
from mdplm.data.tables import column_of
from mdplm.data.variables import match_levels, observed_levels
from mdplm.families import Family, choose_family


@dataclass
class Block:
    """One random term: its regressors, and each row's group. Unknown groups are -1."""

    z: np.ndarray
    group: np.ndarray


@dataclass
class Arrays:
    """What an engine fits. ``rows.x`` is the fixed design, with any intercept."""

    rows: Rows
    blocks: list[Block]

    @property
    def offset(self) -> np.ndarray:
        return self.rows.response.offset[:, 0]


@dataclass
class Estimates:
    """``effects`` (groups by regressors) and ``covariances`` have an entry for each block."""

    coefficients: np.ndarray
    precision: float
    aic: float
    converged: bool
    effects: list[np.ndarray] = field(default_factory=list)
    covariances: list[np.ndarray] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class Reader:
    """Turns tables into arrays, as learned from the training table."""

    def __init__(
        self, problem: Problem, specification: Specification, family: str, table: pd.DataFrame
    ) -> None:
        roles = {role: column for role, column in problem.roles.items() if role != "groups"}
        bare = replace(specification.fixed, terms=[])
        self._schema = build_schema(bare, table, partial(choose_family, family), None, {}, roles)[0]
        assert self._schema.coding is not None
        self.family: Family = self._schema.coding
        self._fixed = Design(specification.fixed, table, problem.kinds)
        self._random = [
            (term, Design(term.effects, table, problem.kinds, term.is_correlated))
            for term in specification.random
        ]
        names = {name for term in specification.random for name in term.grouping}
        self._levels = {name: observed_levels(column_of(table, name), name) for name in names}
        for name in names:
            if table[name].isna().any():
                raise ValueError(f"the grouping column {name!r} has missing values")
        self._groups = [self._cells(term.grouping, table).unique() for term, _ in self._random]

    def _cells(self, grouping: list[str], table: pd.DataFrame) -> pd.MultiIndex:
        codes = [match_levels(column_of(table, name), self._levels[name])[0] for name in grouping]
        return pd.MultiIndex.from_arrays(np.nan_to_num(codes, nan=-1).tolist())

    def read(self, table: pd.DataFrame, response: bool) -> Arrays:
        blocks = []
        for (term, design), groups in zip(self._random, self._groups, strict=True):
            z, group = design.matrix(table), groups.get_indexer(self._cells(term.grouping, table))
            columns = [z] if term.is_correlated else np.hsplit(z, z.shape[1])
            blocks += [Block(column, group) for column in columns]
        rows = self._schema.read(table, {}, response)
        return Arrays(replace(rows, x=self._fixed.matrix(table)), blocks)
