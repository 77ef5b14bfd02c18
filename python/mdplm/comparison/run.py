"""Fitting every model to every fold."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mdplm.comparison.candidates import ModelChoice, checked_methods
from mdplm.comparison.evaluation import Evaluation, evaluate
from mdplm.comparison.folds import make_splits
from mdplm.comparison.mixtures import SHARED_OPTIONS
from mdplm.comparison.problem import Problem
from mdplm.comparison.results import Comparison, Fold
from mdplm.data.schema import ROLES
from mdplm.data.tables import Table
from mdplm.data.variables import Kind
from mdplm.errors import Interrupted, interval_tails, whole_number


def compare(
    formula: str,
    data: Table,
    models: ModelChoice | Sequence[ModelChoice] | Mapping[str, ModelChoice] | None = None,
    *,
    test: Table | None = None,
    cv: Any = None,
    repeats: int | None = None,
    by_group: bool = False,
    family: str | None = None,
    kinds: Mapping[str, Kind] | None = None,
    level: float = 0.9,
    seed: int | np.random.Generator | None = None,
    **options: Any,
) -> Comparison:
    """Fit several models to the same folds, and score them on the rows left out.

    Parameters
    ----------
    formula
        As for ``from_formula``. Models without random effects ignore its terms with a bar.
    data
        Any table.
    models
        A list, or a dict from labels to models. Each is a ``Candidate``, a scikit-learn estimator,
        or a name: "mdplm", "dplm", "dpglm"; statsmodels' "ols", "logit", "glm", "mixedlm"; R's
        "r_glm", "lmer", "glmer", "survreg". By default, those that suit the response and need no R.
    test
        A table to score on, in place of cross-validation.
    cv, repeats
        The number of folds (5) and of repeats (2); folds share out each class and each group. Or
        ``cv`` is a scikit-learn splitter, or pairs of training and test positions.
    by_group
        Leave out whole groups, to score predictions for new groups.
    family, kinds
        As for ``DPGLM``. They apply to every model.
    level
        Of the central intervals whose coverage is reported.
    seed
        Decides the folds and every fit.
    **options
        ``groups``, ``offset``, ``exposure``, ``trials`` and ``censored`` apply to every model.
        ``cluster_on``, ``prior``, ``transform``, ``procedure``, ``n_components`` and the arguments
        of ``fit`` apply to this package's models.

    Returns
    -------
    Comparison

    Raises
    ------
    mdplm.Interrupted
        On Ctrl-C. Its ``results`` hold the comparison on the finished folds, if there are any.

    Examples
    --------
    >>> import mdplm
    >>> data = mdplm.datasets.line_and_cubic(200, seed=1)
    >>> table = mdplm.compare("y ~ x + z", data, ["dplm", "ols"], cv=2, repeats=1, seed=1).table
    >>> table["log_score"].idxmax()
    'dplm'
    """
    roles = {role: options.pop(role, None) for role in ROLES}
    for name in sorted(set(options) - SHARED_OPTIONS):
        raise TypeError(f"compare has no argument {name!r}; one model's options go in a Candidate")
    interval_tails(level)
    if not isinstance(seed, np.random.Generator | None):
        seed = whole_number("seed", seed, 0)
    rng, problem = np.random.default_rng(seed), Problem(formula, data, family, kinds, roles)
    test_rows = None
    if test is None:
        splits = make_splits(problem, cv, repeats, by_group, rng)
        samples = ((problem.data.take(train), problem.data.take(rest)) for train, rest in splits)
    elif cv is not None or repeats is not None or by_group:
        raise ValueError("test takes the place of cv, repeats and by_group")
    else:
        test_rows = problem.read_test(test)
        samples = (pair for pair in [(problem.data, test_rows)])
    methods = checked_methods(models, problem, test_rows, options)

    folds: list[Fold] = []
    try:
        for train, held_out in samples:
            fit_seed = int(rng.integers(2**31))
            evaluations: dict[str, Evaluation] = {}
            for label, method in methods.items():
                outcomes = evaluate(method, problem, train, held_out, level, fit_seed)
                evaluations |= {
                    label + s: t for s, t in zip(method.suffixes, outcomes, strict=True)
                }
            folds.append(Fold(len(train), len(held_out), held_out.rows.group, evaluations))
    except KeyboardInterrupt:
        stop = Interrupted(Comparison(problem, folds, level) if folds else None)
        stop.args = (f"stopped after {len(folds)} folds, which are in this exception's .results",)
        raise stop from None
    return Comparison(problem, folds, level)
