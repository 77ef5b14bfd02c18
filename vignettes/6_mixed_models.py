# %% [markdown]
# # 6. Mixed models against DP mixtures
#
# When rows come in groups, both kinds of model let each group have its own line, and both borrow
# strength from the other groups. They assume different things. A linear mixed model draws each
# group's line from one normal distribution. Our mixture takes the same formula, but may sort
# the groups into populations, and draws each group's line around its population's.
#
# We simulate one world in which the mixed model is true, and one with three types of group.

# %%
import numpy as np
import pandas as pd
from common import QUICK, SAMPLER, panels, say, start, versus

import mdplm

start()
GROUPS, ROWS = (30 if QUICK else 90), 5
FOLDS = {"cv": 2, "repeats": 1} if QUICK else {"cv": 5, "repeats": 2}
rng = np.random.default_rng(1)
# Each row is an intercept and a slope. Both worlds have the same mean and covariance of lines.
TYPES = np.array([[-3.0, 2.0], [0.0, -2.0], [3.0, 1.0]])
group_type = rng.integers(3, size=GROUPS)
lines = {
    "normal effects": rng.multivariate_normal(
        TYPES.mean(axis=0), np.cov(TYPES.T, bias=True), GROUPS
    ),
    "three types": TYPES[group_type],
}


def simulate(lines):
    group = np.repeat(np.arange(GROUPS), ROWS)
    x, (intercept, slope) = rng.uniform(-1, 1, len(group)), lines[group].T
    return pd.DataFrame({"group": group, "x": x, "y": rng.normal(intercept + slope * x, 1)})


worlds = {name: simulate(lines[name]) for name in lines}
for ax, (name, table) in zip(panels(2, sharey=True), worlds.items(), strict=True):
    ax.plot([-1, 1], [[1, -1], [1, 1]] @ lines[name].T, color="C0", alpha=0.3, linewidth=0.8)
    table.plot.scatter("x", "y", s=6, color="grey", title=f"{name}: each group's line", ax=ax)

# %% [markdown]
# ## New rows from known groups
#
# `compare` reads lme4's notation. statsmodels' `MixedLM` and the mixture both get a random
# intercept and slope. Least squares ignores the groups.

# %%
FORMULA = "y ~ x + (x | group)"
METRICS = ["MSE", "log_score", "coverage"]
models = {
    "mixed model": "mixedlm",
    "DPLM": "dplm",
    "least squares": "ols",
}


def contest(**options):
    """Compares the models in both worlds."""
    results = {
        name: mdplm.compare(FORMULA, table, models, seed=1, **FOLDS, **SAMPLER, **options)
        for name, table in worlds.items()
    }
    for name, result in results.items():
        say(
            f"- With *{name}*, beside the mixed model's, the DPLM's",
            f"MSE is {versus(result, 'DPLM', 'mixed model', 'MSE')}, and its",
            f"log score is {versus(result, 'DPLM', 'mixed model', 'log_score')}.",
        )
    return results


known = contest()
pd.concat({name: result.table[METRICS] for name, result in known.items()})

# %% [markdown]
# A lower MSE is better, and so is a higher log score. Coverage is that of 90% intervals. The noise
# has variance 1, so no model can expect an MSE below that.

# %%
for ax, (name, result) in zip(panels(2), known.items(), strict=True):
    result.plot("log_score", ax=ax).set_title(name)

# %% [markdown]
# ## New groups
#
# With `by_group=True`, whole groups are left out. Nothing is known about such a group, so the best
# point prediction is the average line, and there is little to gain over least squares in MSE. What
# the models can differ in is the shape of the distribution.

# %%
unknown = contest(by_group=True)
pd.concat({name: result.table[METRICS] for name, result in unknown.items()})

# %% [markdown]
# ## What the mixture finds
#
# A mixed model's density for a new group is always one bell. The mixture's can take any shape.

# %%
fits = {
    name: mdplm.DPLM.from_formula(FORMULA, table).fit(seed=1, **SAMPLER)
    for name, table in worlds.items()
}
new = pd.DataFrame({"x": 0.0, "group": [0, GROUPS]}, index=["of group 0", "of a new group"])
for ax, (name, fit) in zip(panels(2, sharey=True), fits.items(), strict=True):
    fit.plot_density(new, ax=ax).set_title(f"{name}, at x = 0")

# %% [markdown]
# Where there are types, its populations can be set against them. Here are the groups by
# population and true type, with each population's line.

# %%
fit = fits["three types"]
cluster = fit.partition().groupby(worlds["three types"].group).first()
truth = pd.Series([f"type {a:g} {b:+g}x" for a, b in TYPES[group_type]])
pd.crosstab(cluster, truth).join(fit.params)

# %%
counts = {name: fit.n_clusters.mean() for name, fit in fits.items()}
say(
    f"On average it finds {counts['three types']:.1f} populations where there are three types, and",
    f"{counts['normal effects']:.1f} where the effects are normal.",
)
