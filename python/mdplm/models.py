"""The models. Each holds data and settings; ``fit`` returns a separate results object."""

import inspect
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Generic, Literal, Self, TypeVar, cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mdplm.arguments import ColumnLike, Kinds, Seed, TableLike
from mdplm.data.formula import Formula, read_formula
from mdplm.data.schema import ROLES, build_schema
from mdplm.data.tables import as_table, as_vector, shared_index
from mdplm.errors import (
    ConvergenceWarning,
    Interrupted,
    PopulationWarning,
    one_of,
    warn,
    whole_number,
)
from mdplm.families import choose_family
from mdplm.layers.default import DefaultProcedure, PlainProcedure
from mdplm.layers.fit import Fit
from mdplm.layers.folds import CrossValidation, user_splits
from mdplm.layers.procedure import Procedure
from mdplm.layers.published import PublishedProcedure
from mdplm.layers.search import Search
from mdplm.mixture.layout import Recipe
from mdplm.mixture.sampling import Schedule
from mdplm.prior import Prior
from mdplm.results.base import Results
from mdplm.results.density import DPMixtureResults
from mdplm.results.diagnostics import trouble, unsettled_populations
from mdplm.results.loading import results_of
from mdplm.results.multilevel import MDPLMResults
from mdplm.results.regression import RegressionResults
from mdplm.running import Monitor, Runner, computing

R = TypeVar("R", bound=Results)
_MOST_COMPONENTS = 100
# A constructor's arguments by name, as locals() gives them on its first line
Arguments = dict[str, Any]


def _seed_sequence(seed: Seed) -> np.random.SeedSequence:
    if isinstance(seed, np.random.Generator):
        seed = int(seed.integers(2**63))
    return np.random.SeedSequence(None if seed is None else whole_number("seed", seed, 0))


def _roles(given: Arguments) -> dict[str, ColumnLike | None]:
    return {role: given.get(role) for role in ROLES}


def _role_columns(given: Arguments) -> list[str]:
    return [source for source in _roles(given).values() if isinstance(source, str)]


class Model(Generic[R]):
    """What all the models share: reading the data, and fitting."""

    _procedure: Procedure = PlainProcedure(layers=0)
    #: After Ctrl-C, the results from the draws so far
    partial_results: R | None = None

    def _prepare(self, formula: Formula, table: pd.DataFrame, given: Arguments) -> None:
        prior, kinds, cluster_on = given["prior"], given["kinds"], given.get("cluster_on")
        if not isinstance(prior, Prior | None):
            raise TypeError(f"prior must be an mdplm.Prior, not {type(prior).__name__}")
        if not isinstance(kinds, Mapping | None):
            raise TypeError("kinds must map column names to kinds, such as {'visits': 'count'}")
        if cluster_on is not None:
            cluster_on = [cluster_on] if isinstance(cluster_on, str) else list(map(str, cluster_on))
        procedure = one_of("procedure", given.get("procedure", "default"), ("default", "published"))
        is_published = procedure == "published"
        if is_published and given.get("censored") is not None:
            raise ValueError("procedure='published' takes no censored responses")
        self._schema, self._training, self._used = build_schema(
            formula,
            table,
            partial(choose_family, given.get("family")),
            cluster_on,
            {str(name): kind for name, kind in (kinds or {}).items()},
            _roles(given),
            random_effects=not is_published,
        )
        transforms = one_of("transform", given.get("transform"), ("auto", None)) == "auto"
        if (count := given["n_components"]) is not None:
            units = len(self._schema.group_levels) or len(self._training.rows)
            count = whole_number("n_components", count, 1, min(units, _MOST_COMPONENTS))
        self._recipe = Recipe(
            self._schema.covariates.columns,
            self._schema.coding,
            prior or Prior(correlated_coefficients=is_published),
            formula.has_intercept,
            transforms=transforms and not is_published,
            screens=cluster_on is None and not is_published,
            has_populations=formula.response is not None and not is_published,
            n_components=count,
            random_terms=self._schema.random_terms,
        )

    def fit(
        self,
        *,
        chains: int | None = None,
        warmup: int | None = None,
        draws: int | None = None,
        thin: int | None = None,
        seed: Seed = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
        start_clusters: int | None = None,
    ) -> R:
        """Sample the posterior.

        Parameters
        ----------
        chains, warmup, draws, thin
            Each chain runs ``warmup + draws * thin`` sweeps. The defaults are 8, 250, 125 and 2, or
            4, 100, 250 and 1 above 5,000 rows. Unless you give one of the last three, warm-up
            and thinning are as long as the chains need to agree. If you give ``draws``, ``thin``
            defaults to 1.
        seed
            The same seed gives the same draws for any ``n_jobs``.
        n_jobs
            How many threads or joblib workers the fit and its predictions use. The default is that
            of ``joblib.parallel_config``, or else all cores.
        progress
            Whether to show progress bars. By default, only in a terminal or a notebook.
        start_clusters
            How many clusters each chain starts from. By default the chains differ.

        Raises
        ------
        mdplm.Interrupted
            On Ctrl-C. Its ``results``, like ``self.partial_results``, hold the draws so far.

        Examples
        --------
        >>> model = mdplm.DPLM.from_formula("y ~ x + z", train)
        >>> model.fit(chains=2, draws=50, seed=1).n_clusters.shape
        (2, 50)
        """
        rows, runner = self._training.rows, Runner(n_jobs, Monitor(progress))
        schedule = Schedule.for_rows(
            len(rows),
            chains=chains,
            warmup=warmup,
            draws=draws,
            thin=thin,
            start_clusters=start_clusters,
        )
        search = Search(self._procedure, self._recipe, rows, schedule, _seed_sequence(seed), runner)
        with computing:
            try:
                search.run()
            except KeyboardInterrupt:
                self.partial_results = self._results(search) if search.stack.stages else None
                raise Interrupted(self.partial_results) from None
            results = self._results(search)
        # Above layer 0, an MDPLM does not rest on its populations. Its summary still tells.
        fit = results._fit
        if message := trouble(fit):
            warn(message, ConvergenceWarning)
        elif (
            schedule.open_ended
            and not (fit.stack.steps or fit.layer.is_settled)
            and (message := unsettled_populations(fit, results.diagnostics))
        ):
            warn(message, PopulationWarning)
        return results

    def _results(self, search: Search) -> R:
        fit = Fit(
            type(self).__name__,
            self._schema,
            search.stack,
            search.first_schedule,
            len(search.rows),
            len(self._used) - len(search.rows),
            self._training,
            search.record if isinstance(self, MDPLM) else None,
            n_jobs=search.runner.n_jobs,
        )
        return cast(R, results_of(fit))


# The arguments of fit, besides the seed, for the interfaces that pass them on
FIT_OPTIONS = set(inspect.signature(Model.fit).parameters) - {"self", "seed"}


class _Regression(Model[R]):
    def _from_arrays(self, given: Arguments) -> None:
        table = as_table(given["exog"], "exog")
        response = as_vector(given["endog"], "endog", len(table))
        index = shared_index(exog=given["exog"], endog=given["endog"], **_roles(given))
        if index is not None and len(index) == len(table):
            table = table.set_axis(index)
        name = "y" if response.name is None else str(response.name)
        while name in table.columns:
            name += "_"
        names, table = list(table.columns), table.copy(deep=False)
        table[name] = response.array
        covariates = [column for column in names if column not in _role_columns(given)]
        self._prepare(Formula.additive(name, covariates), table, given)
        self._schema.array_columns = names

    @classmethod
    def _from_formula(cls, given: Arguments) -> Self:
        shared_index(data=given["data"], **_roles(given))
        model, table = cls.__new__(cls), as_table(given["data"], "data")
        formula = read_formula(given["formula"], list(table.columns), _role_columns(given))
        model._prepare(formula, table, given)
        return model


class DPGLM(_Regression[RegressionResults]):
    """A mixture of generalized linear models that finds how many populations there are.

    Populations own the regressions, and a Dirichlet process describes the covariates, on which
    their shares may depend. A formula may have lme4's random effects, such as ``(x | subject)``.

    Parameters
    ----------
    endog, exog
        The response and the covariates. Each population has an intercept: do not add a constant.
    family
        "gaussian", "student", "gamma", "lognormal", "beta", "von_mises", "binomial",
        "multinomial", "ordinal", "poisson", "negative_binomial", "hurdle_gamma",
        "hurdle_lognormal", "zero_inflated_poisson" or "zero_inflated_negative_binomial". By
        default, Gaussian for numbers, binomial for booleans, 0/1 or two labels, ordinal for an
        ordered categorical of more, and multinomial for other labels.
    cluster_on
        The columns on which the populations' shares may depend. By default, every covariate but
        those that show no relation to the response or to a covariate that has one.
    kinds
        Maps a column to "continuous", "categorical", "count" or ("circular", period), where its
        dtype does not tell.
    groups, offset, exposure, trials
        Each a column's name or an array. All rows of a group share a population, and the group has
        a random intercept unless the formula gives its effects.
    censored
        Likewise: True or "right" where the true response is at least the one given, "left" where
        it is at most that, and False or "none" where it is exact.
    prior
        An ``mdplm.Prior``.
    transform
        "auto" allows a monotone transform of each skewed covariate; None turns that off.
    procedure
        "published" is the joint mixture of Hannah, Blei and Powell (2011), in which each cluster of
        the covariates has a regression of its own.
    n_components
        Fixes the number of populations.

    Examples
    --------
    >>> fit = mdplm.DPGLM(train["y"] > 0, train[["x", "z"]]).fit(seed=1)
    >>> fit.family
    'binomial'
    """

    def __init__(
        self,
        endog: ArrayLike,
        exog: TableLike,
        *,
        family: str | None = None,
        cluster_on: Iterable[str] | None = None,
        kinds: Kinds | None = None,
        groups: ColumnLike | None = None,
        offset: ColumnLike | None = None,
        exposure: ColumnLike | None = None,
        trials: ColumnLike | None = None,
        censored: ColumnLike | None = None,
        prior: Prior | None = None,
        transform: Literal["auto"] | None = "auto",
        procedure: Literal["default", "published"] = "default",
        n_components: int | None = None,
    ) -> None:
        self._from_arrays(locals())

    @classmethod
    def from_formula(
        cls,
        formula: str,
        data: TableLike,
        *,
        family: str | None = None,
        cluster_on: Iterable[str] | None = None,
        kinds: Kinds | None = None,
        groups: ColumnLike | None = None,
        offset: ColumnLike | None = None,
        exposure: ColumnLike | None = None,
        trials: ColumnLike | None = None,
        censored: ColumnLike | None = None,
        prior: Prior | None = None,
        transform: Literal["auto"] | None = "auto",
        procedure: Literal["default", "published"] = "default",
        n_components: int | None = None,
    ) -> Self:
        """Build the model from a formula, such as ``"y ~ ."``, and a table.

        The other parameters are the class's.
        """
        return cls._from_formula(locals())


class DPLM(DPGLM):
    """A Dirichlet process mixture of Gaussian linear models: ``DPGLM`` with the Gaussian family.

    Examples
    --------
    >>> fit = mdplm.DPLM.from_formula("y ~ x + z", train).fit(seed=1)
    >>> list(fit.params.columns)
    ['Intercept', 'x', 'z']
    """

    def _prepare(self, formula: Formula, table: pd.DataFrame, given: Arguments) -> None:
        one_of("family of a DPLM (DPGLM has the others)", given["family"], (None, "gaussian"))
        super()._prepare(formula, table, given | {"family": "gaussian"})


class MDPLM(_Regression[MDPLMResults]):
    """Layers of DP-GLMs, with depth and noise rates chosen by cross-validation.

    The default extends Lee (2011): a Gaussian process and boosted trees lead from each layer to the
    next. It takes the parameters of ``DPGLM``, and these.

    Parameters
    ----------
    procedure
        "default", or "published" for the dissertation's steps, which need a Gaussian response.
    layers, max_layers
        Fix or cap the layer of prediction. Layer 0 is the plain model.
    noise_rates
        The grid of rates, each in (0, 1]. The default is 0.01, 0.02, ..., 0.1.
    cv
        A number of folds, a scikit-learn splitter, or pairs of training and validation positions.

    Examples
    --------
    >>> fit = mdplm.MDPLM.from_formula("y ~ x + z", train, layers=1, cv=3).fit(seed=1)
    >>> fit.layer
    1
    """

    def __init__(
        self,
        endog: ArrayLike,
        exog: TableLike,
        *,
        family: str | None = None,
        cluster_on: Iterable[str] | None = None,
        kinds: Kinds | None = None,
        groups: ColumnLike | None = None,
        offset: ColumnLike | None = None,
        exposure: ColumnLike | None = None,
        trials: ColumnLike | None = None,
        censored: ColumnLike | None = None,
        prior: Prior | None = None,
        transform: Literal["auto"] | None = "auto",
        procedure: Literal["default", "published"] = "default",
        n_components: int | None = None,
        layers: int | None = None,
        max_layers: int | None = None,
        noise_rates: Sequence[float] | None = None,
        cv: CrossValidation | None = None,
    ) -> None:
        self._from_arrays(locals())

    @classmethod
    def from_formula(
        cls,
        formula: str,
        data: TableLike,
        *,
        family: str | None = None,
        cluster_on: Iterable[str] | None = None,
        kinds: Kinds | None = None,
        groups: ColumnLike | None = None,
        offset: ColumnLike | None = None,
        exposure: ColumnLike | None = None,
        trials: ColumnLike | None = None,
        censored: ColumnLike | None = None,
        prior: Prior | None = None,
        transform: Literal["auto"] | None = "auto",
        procedure: Literal["default", "published"] = "default",
        n_components: int | None = None,
        layers: int | None = None,
        max_layers: int | None = None,
        noise_rates: Sequence[float] | None = None,
        cv: CrossValidation | None = None,
    ) -> Self:
        """Build the model from a formula, such as ``"y ~ ."``, and a table.

        The other parameters are the class's.
        """
        return cls._from_formula(locals())

    def _prepare(self, formula: Formula, table: pd.DataFrame, given: Arguments) -> None:
        procedure: type[DefaultProcedure | PublishedProcedure] = DefaultProcedure
        if given["procedure"] == "published":
            one_of("family under procedure='published'", given["family"], (None, "gaussian"))
            procedure, given = PublishedProcedure, given | {"family": "gaussian"}
        super()._prepare(formula, table, given)
        rows = self._training.rows
        cv = user_splits(given["cv"], rows, self._used)
        self._procedure = procedure.checked(
            rows, given["layers"], given["max_layers"], given["noise_rates"], cv
        )


class DPMixture(Model[DPMixtureResults]):
    """A Dirichlet process mixture with no response, for density estimation and clustering.

    With continuous columns this is the infinite Gaussian mixture (Lee 2011, Example 2.5.2).

    Parameters
    ----------
    data
        A table. Every column but that of the groups is modelled.
    kinds, groups, prior, n_components
        As for ``DPGLM``.

    Examples
    --------
    >>> fit = mdplm.DPMixture(train[["x", "y"]]).fit(seed=1)
    >>> fit.sample(5, seed=1).shape
    (5, 2)
    """

    def __init__(
        self,
        data: TableLike,
        *,
        kinds: Kinds | None = None,
        groups: ColumnLike | None = None,
        prior: Prior | None = None,
        n_components: int | None = None,
    ) -> None:
        given = dict(locals())
        shared_index(data=data, groups=groups)
        table = as_table(data, "data")
        columns = [name for name in table.columns if name not in _role_columns(given)]
        if not columns:
            raise ValueError("the data have no columns")
        self._prepare(Formula.additive(None, columns), table, given)
        located = [replace(column, regresses=False) for column in self._recipe.columns]
        self._recipe = replace(self._recipe, columns=located)
