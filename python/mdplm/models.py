"""The models. Each holds data and settings; ``fit`` returns a separate results object."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Generic, Self, TypeVar

import numpy as np
import pandas as pd

from mdplm.data.formula import Formula, read_formula
from mdplm.data.schema import ROLES, build_schema
from mdplm.data.tables import as_table, as_vector, shared_index
from mdplm.errors import ConvergenceWarning, Interrupted, one_of, warn, whole_number
from mdplm.families import choose_family
from mdplm.layers.calibration import calibration_splits
from mdplm.layers.climb import Climb
from mdplm.layers.folds import FEWEST_UNITS, published_splits, stratified_splits, user_splits
from mdplm.layers.search import RATES, Findings, Plan, Search
from mdplm.layers.stack import Stack
from mdplm.mixture.fitted import LayerFit
from mdplm.mixture.layout import Recipe
from mdplm.mixture.sampling import Schedule, child_seed
from mdplm.prior import Prior
from mdplm.results.base import Fit, Results
from mdplm.results.density import DPMixtureResults
from mdplm.results.diagnostics import trouble
from mdplm.results.multilevel import MDPLMResults
from mdplm.results.regression import RegressionResults
from mdplm.running import Monitor, Runner, single_threaded_algebra

R = TypeVar("R", bound=Results)


def _seed_sequence(seed: Any) -> np.random.SeedSequence:
    if isinstance(seed, np.random.Generator):
        seed = int(seed.integers(2**63))
    return np.random.SeedSequence(None if seed is None else whole_number("seed", seed, 0))


class Model(Generic[R]):
    """What all the models share: reading the data, and sampling the first layer."""

    def _prepare(
        self,
        formula: Formula,
        table: pd.DataFrame,
        *,
        family: str | None = None,
        cluster_on: Iterable[str] | None = None,
        kinds: Mapping[str, Any] | None = None,
        prior: Prior | None = None,
        transform: str | None = "auto",
        _random_effects: bool = True,
        **roles: Any,
    ) -> None:
        for name in sorted(set(roles) - set(ROLES)):
            raise TypeError(f"{type(self).__name__} has no argument {name!r}")
        if not isinstance(prior, Prior | None):
            raise TypeError(f"prior must be an mdplm.Prior, not {type(prior).__name__}")
        if not isinstance(kinds, Mapping | None):
            raise TypeError("kinds must map column names to kinds, such as {'visits': 'count'}")
        if cluster_on is not None:
            cluster_on = [cluster_on] if isinstance(cluster_on, str) else list(map(str, cluster_on))
        kinds = {str(name): kind for name, kind in (kinds or {}).items()}
        self._schema, self._training, self._used = build_schema(
            formula,
            table,
            partial(choose_family, family),
            cluster_on,
            kinds,
            roles,
            _random_effects,
        )
        self._recipe = Recipe(
            self._schema.covariates.columns,
            self._schema.coding,
            prior or Prior(),
            formula.has_intercept,
            transforms=one_of("transform", transform, ("auto", None)) == "auto",
            screens=cluster_on is None,
        )
        #: After Ctrl-C, the results from the draws so far
        self.partial_results: R | None = None

    def fit(
        self,
        *,
        chains: int | None = None,
        warmup: int | None = None,
        draws: int | None = None,
        thin: int | None = None,
        seed: int | np.random.Generator | None = None,
        n_jobs: int | None = None,
        progress: bool | None = None,
        start_clusters: int | None = None,
    ) -> R:
        """Sample the posterior.

        Parameters
        ----------
        chains, warmup, draws, thin
            Each chain runs ``warmup + draws * thin`` sweeps. The defaults are 8, 400, 25 and 8, or
            4, 200, 50 and 2 above 5,000 rows. If you give ``draws``, ``thin`` defaults to 1.
        seed
            The same seed gives the same draws for any ``n_jobs``.
        n_jobs
            How many threads or joblib workers to use. The default is all cores.
        progress
            Whether to show progress bars. By default, only in a terminal or a notebook.
        start_clusters
            How many clusters each chain starts from. By default the chains differ.

        Raises
        ------
        mdplm.Interrupted
            On Ctrl-C. Its ``results``, like ``self.partial_results``, hold the draws so far.
        """
        rows = self._training.rows
        schedule = Schedule.for_rows(
            len(rows),
            chains=chains,
            warmup=warmup,
            draws=draws,
            thin=thin,
            start_clusters=start_clusters,
        )
        sequence, monitor = _seed_sequence(seed), Monitor(progress)
        runner = Runner(n_jobs, monitor)
        fit = Fit(
            type(self).__name__,
            self._schema,
            Stack([]),
            schedule,
            len(rows),
            len(self._used) - len(rows),
            self._training,
        )
        with single_threaded_algebra:
            first = LayerFit(self._recipe, rows, schedule)
            chains_so_far: dict[int, Any] = {}
            monitor.salvage = chains_so_far
            try:
                with monitor.stage("sampling", schedule.sweeps):
                    fit.stack.layers.append(first.run(child_seed(sequence, 0), runner))
                monitor.salvage = None
                chains_so_far.clear()
                del first.problem
                self._validate(fit, sequence, runner)
            except KeyboardInterrupt:
                if not fit.stack.layers and (layer := first.salvaged(chains_so_far)):
                    fit.stack.layers.append(layer)
                fit.stack = fit.stack.through(len(fit.stack.layers) - 1)
                self.partial_results = self._results(fit) if fit.stack.layers else None
                raise Interrupted(self.partial_results) from None
            results = self._results(fit)
        if message := trouble(results._fit):
            warn(message, ConvergenceWarning)
        return results

    def _validate(self, fit: Fit, seed: np.random.SeedSequence, runner: Runner) -> None:
        """Whatever follows the first layer: calibration, or the search for more layers."""

    def _results(self, fit: Fit) -> R:
        raise NotImplementedError


class _Regression(Model[R]):
    def __init__(self, endog: Any, exog: Any, **options: Any) -> None:
        table = as_table(exog, "exog")
        response = as_vector(endog, "endog", len(table))
        index = shared_index(exog=exog, endog=endog, **{role: options.get(role) for role in ROLES})
        if index is not None and len(index) == len(table):
            table = table.set_axis(index)
        name = "y" if response.name is None else str(response.name)
        while name in table.columns:
            name += "_"
        covariates = [column for column in table.columns if column not in _role_columns(options)]
        names = list(table.columns)
        table = table.copy(deep=False)
        table[name] = response.array
        self._prepare(Formula.additive(name, covariates), table, **options)
        self._schema.array_columns = names

    @classmethod
    def from_formula(cls, formula: str, data: Any, **options: Any) -> Self:
        """Build the model from a formula, such as ``"y ~ ."``, and a table."""
        shared_index(data=data, **{role: options.get(role) for role in ROLES})
        model, table = cls.__new__(cls), as_table(data, "data")
        model._prepare(
            read_formula(formula, list(table.columns), _role_columns(options)), table, **options
        )
        return model


def _role_columns(options: Mapping[str, Any]) -> list[str]:
    return [options[role] for role in ROLES if isinstance(options.get(role), str)]


class DPGLM(_Regression[RegressionResults]):
    """A Dirichlet process mixture of generalized linear models (Hannah, Blei and Powell 2011).

    Parameters
    ----------
    endog, exog
        The response and the covariates. Each cluster has an intercept: do not add a constant.
    family
        "gaussian", "binomial", "poisson", "negative_binomial", "gamma", "multinomial" or
        "von_mises". By default, Gaussian for numbers, binomial for booleans, 0/1 or two labels,
        and multinomial for more labels.
    cluster_on
        The columns that locate the clusters. By default, every covariate but those that show no
        relation to the response or to a covariate that has one.
    kinds
        Maps a column to "continuous", "categorical", "count" or ("circular", period), where its
        dtype does not tell.
    groups, offset, exposure, trials
        Each a column's name or an array. All rows of a group share a cluster.
    prior
        An ``mdplm.Prior``.
    transform
        "auto" allows a monotone transform of each skewed covariate; None turns that off.
    """

    def _validate(self, fit: Fit, seed: np.random.SeedSequence, runner: Runner) -> None:
        rows, layer = self._training.rows, fit.stack.layers[0]
        if splits := calibration_splits(layer, rows, np.random.default_rng(child_seed(seed, 1))):
            plan = Plan(is_published=False, layers=0, max_layers=0, rates=[])
            search = Search(
                self._recipe, rows, splits, plan, fit.schedule, child_seed(seed, 2), runner
            )
            fit.stack.stretches = search.run().stretches

    def _results(self, fit: Fit) -> RegressionResults:
        return RegressionResults(fit)


class DPLM(DPGLM):
    """A Dirichlet process mixture of Gaussian linear models: ``DPGLM`` with the Gaussian family."""

    def _prepare(self, formula: Formula, table: pd.DataFrame, **options: Any) -> None:
        one_of(
            "family of a DPLM (DPGLM has the others)",
            options.pop("family", None),
            (None, "gaussian"),
        )
        super()._prepare(formula, table, family="gaussian", **options)


class MDPLM(_Regression[MDPLMResults]):
    """Layers of DP-GLMs, with depth and noise rates chosen by cross-validation (Lee 2011).

    Takes the arguments of ``DPGLM``, and these.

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
    """

    def _prepare(
        self,
        formula: Formula,
        table: pd.DataFrame,
        *,
        procedure: str = "default",
        layers: int | None = None,
        max_layers: int | None = None,
        noise_rates: Sequence[float] | None = None,
        cv: Any = None,
        **options: Any,
    ) -> None:
        is_published = one_of("procedure", procedure, ("default", "published")) == "published"
        if is_published:
            one_of("family under procedure='published'", options.get("family"), (None, "gaussian"))
            options |= {"family": "gaussian", "transform": None, "_random_effects": False}
            options["prior"] = options.get("prior") or Prior(correlated_coefficients=True)
        super()._prepare(formula, table, **options)
        if is_published:
            self._recipe = replace(self._recipe, screens=False, finds_copies=False)
        rates = np.unique(np.asarray(RATES if noise_rates is None else noise_rates, dtype=float))
        if not (rates.size and (rates > 0).all() and (rates <= 1).all()):
            raise ValueError(f"noise_rates must be numbers in (0, 1], not {noise_rates!r}")
        cap = (
            (9 if is_published else 4)
            if max_layers is None
            else whole_number("max_layers", max_layers, 0, 100)
        )
        if layers is not None:
            layers = whole_number("layers", layers, 0, 100 if max_layers is None else cap)
        self._plan = Plan(is_published, layers, cap, rates.tolist())
        self._cv = user_splits(cv, self._training.rows, self._used)
        rows = self._training.rows
        units = len(rows) if rows.group is None else len(self._schema.group_levels)
        if isinstance(self._cv, int) and self._cv > units:
            raise ValueError(
                f"cv asks for {self._cv} folds, but there are only {units} rows or groups"
            )
        complete = rows.complete()
        units = len(complete) if complete.group is None else len(np.unique(complete.group))
        if layers and units < FEWEST_UNITS:
            raise ValueError(
                f"layers={layers} needs at least {FEWEST_UNITS} complete rows or groups"
            )

    def _validate(self, fit: Fit, seed: np.random.SeedSequence, runner: Runner) -> None:
        rows, first, plan = self._training.rows, fit.stack.layers[0], self._plan
        rng = np.random.default_rng(child_seed(seed, 1))
        if isinstance(self._cv, list):
            splits = self._cv
        elif plan.is_published and self._cv is None:
            splits = published_splits(first, rows, rng)
        else:
            splits = stratified_splits(first, rows, rng, self._cv)
        fit.findings = Search(
            self._recipe, rows, splits, plan, fit.schedule, child_seed(seed, 2), runner
        ).run()
        fit.stack.stretches, fit.stack.shares = fit.findings.stretches, fit.findings.shares
        if not fit.findings.steps:
            return
        climb = Climb.from_layer(self._recipe, first, [rows], runner)
        for depth, step in enumerate(fit.findings.steps, start=1):
            with runner.monitor.stage(f"sampling layer {depth}", fit.schedule.sweeps):
                overfit = climb.overfit(plan.is_published, runner.monitor)
                climb = climb.next_layer(
                    overfit, step, fit.schedule, child_seed(seed, 3, depth), runner
                ).pooled(climb, fit.stack.shares[depth])
            assert climb.extension is not None
            fit.stack.extensions.append(climb.extension)
            fit.stack.layers.append(climb.layer)

    def _results(self, fit: Fit) -> MDPLMResults:
        findings = replace(fit.findings or Findings(), is_published=self._plan.is_published)
        return MDPLMResults(replace(fit, findings=findings))


class DPMixture(Model[DPMixtureResults]):
    """A Dirichlet process mixture with no response, for density estimation and clustering.

    With continuous columns this is the infinite Gaussian mixture (Lee 2011, Example 2.5.2).
    ``kinds``, ``groups`` and ``prior`` are as for ``DPGLM``.
    """

    def __init__(
        self,
        data: Any,
        *,
        kinds: Mapping[str, Any] | None = None,
        groups: Any = None,
        prior: Prior | None = None,
    ) -> None:
        shared_index(data=data, groups=groups)
        table = as_table(data, "data")
        columns = [name for name in table.columns if name not in _role_columns({"groups": groups})]
        if not columns:
            raise ValueError("the data have no columns")
        formula = Formula.additive(None, columns)
        self._prepare(formula, table, kinds=kinds, groups=groups, prior=prior, transform=None)
        located = [replace(column, regresses=False) for column in self._recipe.columns]
        self._recipe = replace(self._recipe, columns=located)

    def _results(self, fit: Fit) -> DPMixtureResults:
        return DPMixtureResults(fit)
