"""The arrays that an engine fits, and the estimates that it returns."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pandas as pd

from mdplm.comparison.design import Design
from mdplm.comparison.problem import Problem
from mdplm.data.formula import Formula
from mdplm.data.random_effects import Grouping, distinct_bars
from mdplm.data.rows import Rows
from mdplm.data.schema import build_schema
from mdplm.data.tables import column_of
from mdplm.families import Family, Terms, choose_family


@dataclass
class RandomDesign:
    """One random term: its regressors, and each row's group. Unknown groups are -1."""

    z: np.ndarray
    group: np.ndarray


@dataclass
class Arrays:
    """What an engine fits. ``rows.x`` is the fixed design, with any intercept."""

    rows: Rows
    blocks: list[RandomDesign]

    @property
    def offset(self) -> np.ndarray:
        return self.rows.response.offset[:, 0]


@dataclass
class Estimates:
    """``effects`` (groups by regressors) and ``covariances`` have an entry for each block.

    ``coefficients`` has a column for each linear predictor if there are several, and ``precision``
    an element for each of the family's shapes.
    """

    coefficients: np.ndarray
    precision: float | np.ndarray
    aic: float
    converged: bool
    effects: list[np.ndarray] = field(default_factory=list)
    covariances: list[np.ndarray] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def predictors(self, rows: Rows) -> np.ndarray:
        """Without random effects"""
        return (rows.x @ self.coefficients).reshape(len(rows), -1) + rows.response.offset

    def terms(self, eta: np.ndarray, trials: np.ndarray) -> Terms:
        return Terms(eta, np.repeat(np.array([self.precision]), len(eta), axis=0), trials)


class ArrayReader:
    """Turns tables into arrays, as learned from the training table."""

    def __init__(
        self, problem: Problem, formula: Formula, family: str, table: pd.DataFrame
    ) -> None:
        roles = {role: column for role, column in problem.roles.items() if role != "groups"}
        bare = replace(formula, terms=[], bars=[])
        self._schema = build_schema(bare, table, partial(choose_family, family), None, {}, roles)[0]
        assert self._schema.coding is not None
        self.family: Family = self._schema.coding
        self._fixed = Design(replace(formula, bars=[]), table, problem.kinds)
        self._random = [
            (
                bar.is_correlated,
                Design(bar.effects, table, problem.kinds, centre=bar.is_correlated),
                Grouping.observed({name: column_of(table, name) for name in bar.grouping}),
            )
            for bar in distinct_bars(formula.bars)
        ]

    def read(self, table: pd.DataFrame, response: bool) -> Arrays:
        blocks = []
        for is_correlated, design, grouping in self._random:
            values = {name: column_of(table, name) for name in grouping.columns}
            z, group = design.matrix(table), grouping.read(values, len(table))
            columns = [z] if is_correlated else np.hsplit(z, z.shape[1])
            blocks += [RandomDesign(column, group) for column in columns]
        rows = self._schema.read(table, {}, response)
        return Arrays(replace(rows, x=self._fixed.matrix(table)), blocks)
