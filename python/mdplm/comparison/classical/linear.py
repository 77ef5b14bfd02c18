"""A classical model as a method."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from mdplm.comparison.classical.arrays import ArrayReader, Arrays, Estimates
from mdplm.comparison.classical.predictive import FittedLinear
from mdplm.comparison.method import Fitted, Method
from mdplm.comparison.problem import Problem, Sample, Specification
from mdplm.families import Family


@dataclass(frozen=True)
class LinearModel:
    """A kind of classical model. ``prepare`` loads its software, and raises if it cannot serve."""

    engine: Callable[[Arrays, Family], Estimates]
    families: tuple[str, ...]
    prepare: Callable[[Arrays], object]
    is_mixed: bool = False
    takes_censored: bool = False


class LinearMethod(Method):
    def __init__(
        self,
        model: LinearModel,
        problem: Problem,
        specification: Specification,
        family: str | None = None,
    ) -> None:
        family = family or (model.families[0] if len(model.families) == 1 else problem.family.name)
        if family not in model.families:
            raise ValueError(f"it takes the families {', '.join(model.families)}, not {family!r}")
        if "censored" in problem.roles and not model.takes_censored:
            raise ValueError("it takes no censored responses; 'glm' and 'survreg' do")
        problem.check_family(family)
        if model.is_mixed and not specification.formula.bars:
            raise ValueError("it needs groups=, or a term such as (1 | group) in the formula")
        self._model, self._problem, self._family = model, problem, family
        formula = specification.formula
        self._formula = formula if model.is_mixed else replace(formula, bars=[])

    def _reader(self, sample: Sample) -> ArrayReader:
        return ArrayReader(self._problem, self._formula, self._family, sample.table)

    def check(self, data: Sample, test: Sample | None) -> None:
        reader = self._reader(data)
        self._model.prepare(reader.read(data.table, response=True))
        if test is not None:
            reader.read(test.table, response=False)

    def fit(self, train: Sample, seed: int) -> Fitted:
        reader = self._reader(train)
        arrays = reader.read(train.table, response=True)
        estimates = self._model.engine(arrays, reader.family)
        return FittedLinear(
            self._problem,
            reader,
            arrays,
            estimates,
            aic=estimates.aic,
            converged=estimates.converged,
            notes=estimates.notes,
        )
