"""The ``models`` argument, as methods."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeAlias

from sklearn.base import BaseEstimator

from mdplm.comparison.classical import in_r, in_statsmodels
from mdplm.comparison.classical.linear import LinearMethod
from mdplm.comparison.estimators import EstimatorMethod
from mdplm.comparison.method import Method
from mdplm.comparison.mixtures import MixtureMethod
from mdplm.comparison.problem import Problem, Sample
from mdplm.errors import one_of
from mdplm.models import DPGLM, DPLM, MDPLM

_MIXTURES = {"mdplm": MDPLM, "dplm": DPLM, "dpglm": DPGLM}
_CLASSICAL = in_statsmodels.MODELS | in_r.MODELS


class Candidate:
    """A model for ``compare``, with a formula or options of its own.

    Parameters
    ----------
    model
        Anything that ``compare`` takes as a model.
    formula
        In place of the shared formula. It must have the same response.
    **options
        For this package's models, any argument of the model or of its ``fit``; an MDPLM with
        ``layers=`` also takes ``each_layer=True``, to score every layer of one fit. For a
        classical model, ``family``. For a scikit-learn estimator, ``encode=False`` hands it the
        formula's columns as they are.
    """

    def __init__(
        self, model: str | type | BaseEstimator, formula: str | None = None, **options: Any
    ) -> None:
        self.model, self.formula, self.options = model, formula, options

    def __repr__(self) -> str:
        return f"Candidate({self.model!r}, {self.formula!r}, **{self.options!r})"


ModelChoice: TypeAlias = str | type | BaseEstimator | Candidate


def _usual_models(problem: Problem) -> list[str]:
    """None needs R, so that the choice does not depend on what is installed."""
    if "censored" in problem.roles:
        return ["mdplm", "dpglm", "glm"]
    if problem.family.name == "gaussian":
        bars = problem.specification.formula.bars
        return ["mdplm", "dplm", "ols", *["mixedlm"] * (len(bars) == 1 and bars[0].is_correlated)]
    classical = [n for n in ("logit", "glm") if problem.family.name in _CLASSICAL[n].families]
    return ["mdplm", "dpglm", *classical[:1]]


def _label(model: ModelChoice) -> str:
    if isinstance(model, Candidate):
        return _label(model.model)
    return model if isinstance(model, str) else getattr(model, "__name__", type(model).__name__)


def _method(candidate: Candidate, problem: Problem, shared: Mapping[str, Any]) -> Method:
    model, options = candidate.model, candidate.options
    specification = problem.specify(candidate.formula)

    def only(name: str) -> dict[str, Any]:
        for other in sorted(set(options) - {name}):
            raise TypeError(f"it has no option {other!r}, only {name!r}")
        return options

    if isinstance(model, str):
        name = one_of("its name", model.lower(), (*_MIXTURES, *_CLASSICAL))
        if name in _CLASSICAL:
            return LinearMethod(_CLASSICAL[name], problem, specification, **only("family"))
        model = _MIXTURES[name]
    if isinstance(model, type) and issubclass(model, DPGLM | MDPLM):
        return MixtureMethod(model, problem, specification, {**shared, **options})
    if isinstance(model, type) or not hasattr(model, "get_params"):
        raise TypeError(f"it must be a model's name or a scikit-learn estimator, not {model!r}")
    return EstimatorMethod(model, problem, specification, **only("encode"))


@contextmanager
def _naming(label: str) -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"cannot compare {label!r}: {error}") from error


def checked_methods(
    models: Any, problem: Problem, test: Sample | None, shared: Mapping[str, Any]
) -> dict[str, Method]:
    """By label. ``shared`` holds options for all of this package's models."""
    models = _usual_models(problem) if models is None else models
    if not isinstance(models, Mapping):
        listed = list(models) if isinstance(models, list | tuple) else [models]
        models = {_label(model): model for model in listed}
        if len(models) < len(listed):
            raise ValueError("two models have the same name; label them in a dict")
    if not models:
        raise ValueError("models is empty")
    methods = {}
    for label, model in models.items():
        with _naming(label):
            candidate = model if isinstance(model, Candidate) else Candidate(model)
            methods[str(label)] = method = _method(candidate, problem, shared)
            method.check(problem.data, test)
    return methods
