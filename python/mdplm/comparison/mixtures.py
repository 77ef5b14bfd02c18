"""This package's models as methods."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from mdplm.comparison.method import Fitted, Method, Prediction
from mdplm.comparison.problem import Problem, Sample, Specification
from mdplm.data.response import censoring_labels
from mdplm.families import FAMILIES
from mdplm.mixture.sampling import Schedule
from mdplm.models import DPGLM, DPLM, FIT_OPTIONS, MDPLM
from mdplm.results.regression import RegressionResults
from mdplm.running import Runner

SHARED_OPTIONS = {*FIT_OPTIONS, "cluster_on", "prior", "transform", "procedure", "n_components"}


@dataclass
class FittedMixture(Fitted):
    results: RegressionResults
    problem: Problem
    layers: list[int | None]

    def predictions(self, test: Sample, level: float) -> list[Prediction]:
        return [self._prediction(test, level, layer) for layer in self.layers]

    def _prediction(self, test: Sample, level: float, layer: int | None) -> Prediction:
        family, problem = self.results.family, self.problem
        distribution = self.results.predict_distribution(test.table, layer=layer)
        mean = distribution.mean()
        if FAMILIES[family].has_classes:  # a fold may lack a class
            mean = mean.reindex(columns=np.arange(len(problem.classes)), fill_value=0.0)
        if problem.has_classes:
            return Prediction(mean.to_numpy())
        lower, upper = distribution.interval(level)
        response = test.rows.response
        sides = None if response.censored is None else censoring_labels(response.censored)
        logpdf = distribution.logpdf(problem.family.decode(response.y), sides).to_numpy()
        is_comparable = problem.has_scores_like(family)
        return Prediction(
            mean.to_numpy(), logpdf if is_comparable else None, (lower.to_numpy(), upper.to_numpy())
        )


class MixtureMethod(Method):
    def __init__(
        self,
        model: type[DPGLM | MDPLM],
        problem: Problem,
        specification: Specification,
        options: Mapping[str, Any],
    ) -> None:
        self._model, self._problem, self._specification = model, problem, specification
        self._fit_options = {key: options[key] for key in FIT_OPTIONS & set(options)}
        self._options: dict[str, Any] = {**problem.roles, "groups": specification.groups}
        is_published = issubclass(model, MDPLM) and options.get("procedure") == "published"
        is_gaussian = issubclass(model, DPLM) or is_published
        self._options["family"] = "gaussian" if is_gaussian else problem.family.name
        self._options |= {key: options[key] for key in set(options) - FIT_OPTIONS}
        known = {"each_layer", *inspect.signature(model.from_formula).parameters}
        for name in sorted(set(self._options) - known):
            raise TypeError(f"it has no argument {name!r}")
        problem.check_family(self._options["family"])
        self._layers: list[int | None] = [None]
        if self._options.pop("each_layer", False):
            if model is not MDPLM or options.get("layers") is None:
                raise ValueError("each_layer needs an MDPLM with layers=, so that all folds agree")
            self._layers = list(range(int(options["layers"]) + 1))
            self.suffixes = tuple(f" layer {layer}" for layer in self._layers)

    def _build(self, sample: Sample) -> DPGLM | MDPLM:
        options = dict(self._options)
        cluster_on = options.get("cluster_on")
        needed = {
            *self._specification.columns,
            *(options.get(role) for role in ("groups", *self._problem.roles)),
            *([cluster_on] if isinstance(cluster_on, str | None) else cluster_on),
        }
        # With no other columns, the formula's dot means what it does for the other models.
        table = sample.table.loc[:, sample.table.columns.isin(needed)]
        kinds = {name: kind for name, kind in self._problem.kinds.items() if name in needed}
        options["kinds"] = kinds | dict(options.get("kinds") or {})
        return self._model.from_formula(self._specification.text, table, **options)

    def check(self, data: Sample, test: Sample | None) -> None:
        model = self._build(data)
        sizes = {k: v for k, v in self._fit_options.items() if k not in ("n_jobs", "progress")}
        Schedule.for_rows(len(data), **sizes)
        Runner(self._fit_options.get("n_jobs"))
        if test is not None:
            model._schema.read(test.table, {})

    def fit(self, train: Sample, seed: int) -> Fitted:
        results = self._build(train).fit(seed=seed, **self._fit_options)
        return FittedMixture(results, self._problem, self._layers)
