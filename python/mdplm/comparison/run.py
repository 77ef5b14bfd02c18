"""Fitting every model to every fold."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mdplm.comparison.candidates import checked_entrants
from mdplm.comparison.folds import make_splits
from mdplm.comparison.mixtures import SHARED_OPTIONS
from mdplm.comparison.problem import Problem
from mdplm.comparison.results import Comparison, Fold
from mdplm.comparison.trial import Trial, run_trials
from mdplm.data.schema import ROLES
from mdplm.errors import Interrupted, interval_tails, whole_number


def compare(
    formula: str,
    data: Any,
    models: Any = None,
    *,
    test: Any = None,
    cv: Any = None,
    repeats: int | None = None,
    by_group: bool = False,
    family: str | None = None,
    kinds: Mapping[str, Any] | None = None,
    level: float = 0.9,
    seed: int | np.random.Generator | None = None,
    **options: Any,
) -> Comparison:
    """Fit several models to the same folds, and score them on the rows left out.

    Parameters
    ----------
    formula
        As for ``from_formula``, and it may have lme4's random effects, such as ``(x | group)``.
        This package's models take the first grouping column as ``groups``.
    data
        Any table.
    models
        A list, or a dict from labels to models. Each is a ``Candidate``, a scikit-learn estimator,
        or a name: "mdplm", "dplm", "dpglm"; statsmodels' "ols", "logit", "glm", "mixedlm"; R's
        "r_glm", "lmer", "glmer". By default, those that suit the response and need no R.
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
        ``groups``, ``offset``, ``exposure`` and ``trials`` apply to every model. ``cluster_on``,
        ``prior``, ``transform`` and the arguments of ``fit`` apply to this package's models.

    Returns
    -------
    Comparison

    Raises
    ------
    mdplm.Interrupted
        On Ctrl-C. Its ``results`` hold the comparison on the finished folds, if there are any.
    """
    roles = {role: options.pop(role, None) for role in ROLES}
    for name in sorted(set(options) - SHARED_OPTIONS):
        raise TypeError(f"compare has no argument {name!r}; one model's options go in a Candidate")
    interval_tails(level)
    if not isinstance(seed, np.random.Generator | None):
        seed = whole_number("seed", seed, 0)
    rng, problem = np.random.default_rng(seed), Problem(formula, data, family, kinds, roles)
    if test is None:
        splits = make_splits(problem, cv, repeats, by_group, rng)
        samples = ((problem.data.take(train), problem.data.take(rest)) for train, rest in splits)
    elif cv is not None or repeats is not None or by_group:
        raise ValueError("test takes the place of cv, repeats and by_group")
    else:
        test = problem.read_test(test)
        samples = (pair for pair in [(problem.data, test)])
    entrants = checked_entrants(models, problem, test, options)

    folds: list[Fold] = []
    try:
        for train, held_out in samples:
            fit_seed = int(rng.integers(2**31))
            trials: dict[str, Trial] = {}
            for label, entrant in entrants.items():
                outcomes = run_trials(entrant, problem, train, held_out, level, fit_seed)
                trials |= {label + s: t for s, t in zip(entrant.suffixes, outcomes, strict=True)}
            folds.append(Fold(len(train), len(held_out), held_out.rows.group, trials))
    except KeyboardInterrupt:
        stop = Interrupted(Comparison(problem, folds, level) if folds else None)
        stop.args = (f"stopped after {len(folds)} folds, which are in this exception's .results",)
        raise stop from None
    return Comparison(problem, folds, level)
