"""scikit-learn estimators. Each keeps the package's own results object as ``results_``."""

from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, DensityMixin, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from mdplm import models
from mdplm.data.tables import as_table, has_names
from mdplm.prior import Prior

__all__ = ["DPGLMClassifier", "DPGLMRegressor", "DPMixture", "MDPLMClassifier", "MDPLMRegressor"]
_SAMPLING = ("chains", "warmup", "draws", "thin", "n_jobs")


class _Estimator(BaseEstimator):  # type: ignore[misc]
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _table(self, X: Any, reset: bool) -> pd.DataFrame:
        """A table keeps its dtypes, so that its categorical columns stay so."""
        if not reset:
            check_is_fitted(self)
        is_table = has_names(X)
        checked = validate_data(
            self,
            X,
            reset=reset,
            skip_check_array=is_table,
            **({} if is_table else {"ensure_all_finite": "allow-nan"}),
        )
        table = as_table(checked, "X")
        if reset:
            self._columns = list(table.columns)
        return table.set_axis(self._columns, axis=1)

    def _run(self, model: Any, *data: Any, **extra: Any) -> Self:
        options = self.get_params(deep=False)
        sampling = {name: options.pop(name) for name in _SAMPLING}
        state = options.pop("random_state")
        seed = state if isinstance(state, int) else check_random_state(state).randint(2**31)
        options["transform"] = options.pop("transforms", None)
        if model is models.DPMixture:
            del options["transform"]
        self.results_ = model(*data, **options, **extra).fit(seed=seed, progress=False, **sampling)
        return self


class _Supervised(_Estimator):
    _model: ClassVar[type]

    def _response(self, y: Any) -> np.ndarray:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        return np.asarray(
            column_or_1d(check_array(y, ensure_2d=False, dtype=None, input_name="y"), warn=True)
        )


class _Regressor(RegressorMixin, _Supervised):  # type: ignore[misc]
    def fit(self, X: Any, y: Any, **roles: Any) -> Self:
        """``roles`` are groups, offset, exposure and trials, as for ``mdplm.DPGLM``."""
        table = self._table(X, reset=True)
        return self._run(self._model, self._response(y).astype(float), table, **roles)

    def predict(self, X: Any, return_std: bool = False, **roles: Any) -> Any:
        table = self._table(X, reset=False)
        distribution = self.results_.predict_distribution(table, **roles)
        mean = distribution.mean().to_numpy()
        return (mean, distribution.std().to_numpy()) if return_std else mean


class _Classifier(ClassifierMixin, _Supervised):  # type: ignore[misc]
    def fit(self, X: Any, y: Any, **roles: Any) -> Self:
        table, y = self._table(X, reset=True), self._response(y)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("y has only one class, and a classifier needs two")
        family = "binomial" if len(self.classes_) == 2 else "multinomial"
        return self._run(self._model, codes, table, family=family, **roles)

    def predict_proba(self, X: Any, **roles: Any) -> np.ndarray:
        table = self._table(X, reset=False)
        shares = self.results_.predict(table, **roles).to_numpy()
        return np.asarray(shares if shares.ndim == 2 else np.column_stack([1 - shares, shares]))

    def predict(self, X: Any, **roles: Any) -> np.ndarray:
        chosen = self.predict_proba(X, **roles).argmax(axis=1)
        return np.asarray(self.classes_[chosen])


def _keep(estimator: _Estimator, arguments: dict[str, Any]) -> None:
    """scikit-learn reads each class's own signature, and wants its arguments stored unchanged."""
    estimator.__dict__.update({name: value for name, value in arguments.items() if name != "self"})


class DPGLMRegressor(_Regressor):
    """``mdplm.DPGLM`` for a numeric response. ``transforms`` is its ``transform``."""

    _model = models.DPGLM

    def __init__(
        self,
        *,
        family: str = "gaussian",
        cluster_on: Any = None,
        kinds: Any = None,
        prior: Prior | None = None,
        transforms: str | None = "auto",
        chains: int | None = None,
        warmup: int | None = None,
        draws: int | None = None,
        thin: int | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        _keep(self, locals())


class DPGLMClassifier(_Classifier):
    """``mdplm.DPGLM`` with the binomial or multinomial family."""

    _model = models.DPGLM

    def __init__(
        self,
        *,
        cluster_on: Any = None,
        kinds: Any = None,
        prior: Prior | None = None,
        transforms: str | None = "auto",
        chains: int | None = None,
        warmup: int | None = None,
        draws: int | None = None,
        thin: int | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        _keep(self, locals())


class MDPLMRegressor(_Regressor):
    """``mdplm.MDPLM`` for a numeric response."""

    _model = models.MDPLM

    def __init__(
        self,
        *,
        family: str = "gaussian",
        procedure: str = "default",
        layers: int | None = None,
        max_layers: int | None = None,
        noise_rates: Any = None,
        cv: Any = None,
        cluster_on: Any = None,
        kinds: Any = None,
        prior: Prior | None = None,
        transforms: str | None = "auto",
        chains: int | None = None,
        warmup: int | None = None,
        draws: int | None = None,
        thin: int | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        _keep(self, locals())


class MDPLMClassifier(_Classifier):
    """``mdplm.MDPLM`` with the binomial or multinomial family."""

    _model = models.MDPLM

    def __init__(
        self,
        *,
        layers: int | None = None,
        max_layers: int | None = None,
        noise_rates: Any = None,
        cv: Any = None,
        cluster_on: Any = None,
        kinds: Any = None,
        prior: Prior | None = None,
        transforms: str | None = "auto",
        chains: int | None = None,
        warmup: int | None = None,
        draws: int | None = None,
        thin: int | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        _keep(self, locals())


class DPMixture(DensityMixin, _Estimator):  # type: ignore[misc]
    """``mdplm.DPMixture``, with the methods of scikit-learn's Gaussian mixtures."""

    def __init__(
        self,
        *,
        kinds: Any = None,
        prior: Prior | None = None,
        chains: int | None = None,
        warmup: int | None = None,
        draws: int | None = None,
        thin: int | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        _keep(self, locals())

    def fit(self, X: Any, y: Any = None) -> Self:
        return self._run(models.DPMixture, self._table(X, reset=True))

    def fit_predict(self, X: Any, y: Any = None) -> np.ndarray:
        return self.fit(X).predict(X)

    def predict_proba(self, X: Any) -> np.ndarray:
        table = self._table(X, reset=False)
        return np.asarray(self.results_.membership(table))

    def predict(self, X: Any) -> np.ndarray:
        return np.asarray(self.predict_proba(X).argmax(axis=1))

    def score_samples(self, X: Any) -> np.ndarray:
        table = self._table(X, reset=False)
        return np.asarray(self.results_.logpdf(table))

    def score(self, X: Any, y: Any = None) -> float:
        return float(self.score_samples(X).mean())
