"""scikit-learn estimators. Each keeps the package's own results object as ``results_``.

They are dataclasses, so each argument is stated once and still shows in every signature.
"""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, DensityMixin, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from mdplm import models
from mdplm.data.labels import match_levels, observed_levels
from mdplm.data.schema import ROLES
from mdplm.data.tables import as_table, as_vector, has_names, shared_index
from mdplm.data.variables import Kind
from mdplm.errors import PopulationWarning, one_of
from mdplm.families import FAMILIES
from mdplm.prior import Prior

__all__ = ["DPGLMClassifier", "DPGLMRegressor", "DPMixture", "MDPLMClassifier", "MDPLMRegressor"]
# A column's name, or a value for each row
Role = str | ArrayLike | None


def _roles(arguments: Mapping[str, Any]) -> dict[str, Role]:
    """Those among a method's locals. Metadata routing needs them spelt out in its signature."""
    return {role: arguments[role] for role in ROLES if role in arguments}


@dataclass(kw_only=True, eq=False, repr=False)
class _Estimator(BaseEstimator):  # type: ignore[misc]
    kinds: Mapping[str, Kind] | None = None
    prior: Prior | None = None
    n_components: int | None = None
    chains: int | None = None
    warmup: int | None = None
    draws: int | None = None
    thin: int | None = None
    n_jobs: int | None = None
    start_clusters: int | None = None
    random_state: int | np.random.RandomState | None = None

    _model: ClassVar[type]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _table(self, X: ArrayLike, reset: bool, **paired: Role) -> pd.DataFrame:
        """A table keeps its dtypes, so that its categorical columns stay so."""
        if not reset:
            check_is_fitted(self)
        index, is_table = shared_index(X=X, **paired), has_names(X)
        checks = {"skip_check_array": True} if is_table else {"ensure_all_finite": "allow-nan"}
        table = as_table(validate_data(self, X, reset=reset, **checks), "X")
        if reset:
            self._columns = list(table.columns)
        if index is not None and len(index) == len(table):
            table = table.set_axis(index)
        return table.set_axis(self._columns, axis=1)

    def _run(self, *data: ArrayLike, **extra: Role) -> Self:
        options = self.get_params(deep=False)
        sampling = {name: options.pop(name) for name in models.FIT_OPTIONS & set(options)}
        state = options.pop("random_state")
        seed = state if isinstance(state, Integral) else check_random_state(state).randint(2**31)
        if "transforms" in options:
            options["transform"] = options.pop("transforms")
        model = self._model(*data, **options | extra)
        # An estimator is asked only for predictions.
        with warnings.catch_warnings(action="ignore", category=PopulationWarning):
            self.results_ = model.fit(seed=seed, progress=False, **sampling)
        return self


@dataclass(kw_only=True, eq=False, repr=False)
class _Supervised(_Estimator):
    cluster_on: Sequence[str] | None = None
    transforms: str | None = "auto"
    procedure: str = "default"

    _model: ClassVar[type] = models.DPGLM

    def _response(self, y: ArrayLike | None) -> np.ndarray:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        checked = check_array(y, ensure_2d=False, dtype=None, input_name="y")
        return np.asarray(column_or_1d(checked, warn=True))


@dataclass(kw_only=True, eq=False, repr=False)
class _Multilevel(_Supervised):
    layers: int | None = None
    max_layers: int | None = None
    noise_rates: Sequence[float] | None = None
    cv: Any = None

    _model: ClassVar[type] = models.MDPLM


@dataclass(kw_only=True, eq=False, repr=False)
class _Regressor(RegressorMixin, _Supervised):  # type: ignore[misc]
    family: str = "gaussian"

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        groups: Role = None,
        offset: Role = None,
        exposure: Role = None,
        trials: Role = None,
        censored: Role = None,
    ) -> Self:
        """Sample the posterior. The keyword arguments are those of ``mdplm.DPGLM``."""
        roles = _roles(locals())
        if self.family in FAMILIES and FAMILIES[self.family].has_classes:
            raise ValueError(f"the {self.family} family needs a classifier")
        table = self._table(X, True, y=y, **roles)
        return self._run(self._response(y).astype(float), table, **roles)

    def predict(
        self,
        X: ArrayLike,
        return_std: bool = False,
        *,
        groups: Role = None,
        offset: Role = None,
        exposure: Role = None,
        trials: Role = None,
    ) -> np.ndarray | tuple[np.ndarray, np.ndarray]:
        """The predictive mean of each row, and with ``return_std`` its standard deviation."""
        roles = _roles(locals())
        table = self._table(X, False, **roles)
        distribution = self.results_.predict_distribution(table, **roles)
        mean = np.array(distribution.mean())
        return (mean, np.array(distribution.std())) if return_std else mean

    def score(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        groups: Role = None,
        offset: Role = None,
        exposure: Role = None,
        trials: Role = None,
    ) -> float:
        """The R-squared of ``predict``."""
        shared_index(X=X, y=y)
        mean = self.predict(X, False, **_roles(locals()))
        return float(r2_score(y, mean, sample_weight=sample_weight))


@dataclass(kw_only=True, eq=False, repr=False)
class _Classifier(ClassifierMixin, _Supervised):  # type: ignore[misc]
    family: str | None = None

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        groups: Role = None,
        offset: Role = None,
        censored: Role = None,
    ) -> Self:
        """Sample the posterior. The keyword arguments are those of ``mdplm.DPGLM``."""
        roles = _roles(locals())
        table, labels = self._table(X, True, y=y, **roles), self._response(y)
        check_classification_targets(labels)
        spellings, codes = np.unique(labels, return_inverse=True)
        dtype = as_vector(y, "y").dtype if hasattr(y, "dtype") else None
        is_declared = isinstance(dtype, pd.CategoricalDtype)
        distinct = pd.Series(spellings, dtype="category" if is_declared else object)
        classes = match_levels(distinct, observed_levels(distinct, "y"))[0].astype(int)
        # Of spellings that differ only in the spaces around them, the commonest names the class.
        self.classes_ = spellings[pd.Series(np.bincount(codes)).groupby(classes).idxmax()]
        if len(self.classes_) < 2:
            raise ValueError("y has only one class, and a classifier needs two")
        family = self._family(dtype)
        # classes_ is sorted, as scikit-learn expects, whatever the order of an ordinal response.
        self._places = np.arange(len(self.classes_))
        if family == "ordinal" and isinstance(dtype, pd.CategoricalDtype):
            self._places = dtype.categories.get_indexer(self.classes_).argsort().argsort()
        return self._run(self._places[classes[codes]], table, family=family, **roles)

    def _family(self, dtype: object) -> str:
        family = one_of("family", self.family, (None, "binomial", "multinomial", "ordinal"))
        is_text = isinstance(self.classes_[0], str) and not isinstance(dtype, pd.CategoricalDtype)
        if family == "ordinal" and is_text:
            raise ValueError("y is text, which has no order; give an ordered pandas.Categorical")
        if family is None and len(self.classes_) == 2:
            return "binomial"
        return family or ("ordinal" if getattr(dtype, "ordered", False) else "multinomial")

    def predict_proba(
        self, X: ArrayLike, *, groups: Role = None, offset: Role = None
    ) -> np.ndarray:
        """Each row's probability of each of ``classes_``."""
        table = self._table(X, False, groups=groups, offset=offset)
        shares = np.array(self.results_.predict(table, groups=groups, offset=offset))
        return (
            shares[:, self._places] if shares.ndim == 2 else np.column_stack([1 - shares, shares])
        )

    def predict(self, X: ArrayLike, *, groups: Role = None, offset: Role = None) -> np.ndarray:
        """Each row's most probable class."""
        chosen = self.predict_proba(X, groups=groups, offset=offset).argmax(axis=1)
        return np.asarray(self.classes_[chosen])


class DPGLMRegressor(_Regressor):
    """``mdplm.DPGLM`` for a numeric response.

    It takes the arguments of the model and of its ``fit``, with ``random_state`` for ``seed`` and
    ``transforms`` for ``transform``.

    Attributes
    ----------
    results_ : mdplm.RegressionResults

    Examples
    --------
    >>> from mdplm.datasets import line_and_cubic
    >>> data = line_and_cubic(200, seed=1)
    >>> regressor = DPGLMRegressor(random_state=1).fit(data[["x", "z"]], data["y"])
    >>> regressor.predict(data[["x", "z"]]).shape
    (200,)
    """


class DPGLMClassifier(_Classifier):
    """``mdplm.DPGLM`` for classes. See ``DPGLMRegressor``.

    ``family`` is "binomial", "multinomial" or "ordinal". By default an ordered categorical of three
    or more classes is ordinal.
    """


@dataclass(kw_only=True, eq=False, repr=False)
class MDPLMRegressor(_Regressor, _Multilevel):
    """``mdplm.MDPLM`` for a numeric response. See ``DPGLMRegressor``."""


@dataclass(kw_only=True, eq=False, repr=False)
class MDPLMClassifier(_Classifier, _Multilevel):
    """``mdplm.MDPLM`` for classes. See ``DPGLMClassifier``."""


class DPMixture(DensityMixin, _Estimator):  # type: ignore[misc]
    """``mdplm.DPMixture``, with the methods of scikit-learn's Gaussian mixtures."""

    _model = models.DPMixture

    def fit(self, X: ArrayLike, y: None = None, *, groups: Role = None) -> Self:
        """Sample the posterior. The rows of one of the ``groups`` share a cluster."""
        return self._run(self._table(X, True, groups=groups), groups=groups)

    def fit_predict(self, X: ArrayLike, y: None = None) -> np.ndarray:
        """``fit``, and then ``predict`` for the same rows."""
        return self.fit(X).predict(X)

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Each row's probability of each cluster."""
        table = self._table(X, False)
        return np.array(self.results_.membership(table))

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Each row's most probable cluster."""
        return np.asarray(self.predict_proba(X).argmax(axis=1))

    def score_samples(self, X: ArrayLike) -> np.ndarray:
        """Each row's log density."""
        table = self._table(X, False)
        return np.array(self.results_.logpdf(table))

    def score(self, X: ArrayLike, y: None = None) -> float:
        """The mean log density of the rows."""
        return float(self.score_samples(X).mean())
