# %% [markdown]
# # 4. Bridge costs, on simulated data
#
# Section 5.1 of Jiyong Lee's dissertation (2011) predicts the cost of preliminary engineering, as a
# percentage of the cost of construction, for 505 bridge projects in North Carolina.
#
# **His data are not available, and the table here is simulated.** It has the columns of his Table
# 5.1.2, but every distribution and effect is made up. It can show his workflow. It can neither
# confirm nor refute his results, and it says nothing about real bridges. It does let us do one
# thing that he could not: test on as many new projects as we like.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from common import QUICK, SAMPLER, errors, panels, say, start, versus
from sklearn.ensemble import HistGradientBoostingRegressor

import mdplm
from mdplm import datasets
from mdplm.comparison import Candidate

start()
SEARCH = {"max_layers": 1, "noise_rates": [0.02, 0.1], "cv": 2} if QUICK else {"max_layers": 4}
projects = datasets.bridge_costs(seed=1)
future = datasets.bridge_costs(200 if QUICK else 3000, seed=2)
projects.head()

# %% [markdown]
# ## Step 1: one layer
#
# The simulation mixes three types of project, and does not record the type.

# %%
plain = mdplm.DPLM.from_formula("PE_RATIO ~ .", projects).fit(seed=1, **SAMPLER)
left, right = panels(2)
plain.plot_n_clusters(ax=left)
plain.plot_clusters("RW", "PE_RATIO", ax=right)
plt.show()

# %% [markdown]
# Each population is linear with constant noise, so a type whose costs follow a curve may take
# several. Here the chains differ on them, as the warning says: read the plot as pieces of a
# prediction, and not as types.
#
# ## Step 2: noise rates and depth
#
# The published procedure sets aside up to ten validation sets of n / (2 E[K]) rows, where E[K] is
# the mean number of clusters. At each layer it tries each noise rate, and keeps the one with the
# least cMSE, a blend of training and validation error. It stops when cMSE no longer falls, or here
# at layer 4, the depth that Lee chose. Then it refits on all the rows.

# %%
model = mdplm.MDPLM.from_formula("PE_RATIO ~ .", projects, procedure="published", **SEARCH)
fit = model.fit(seed=1, **SAMPLER)
fit.path

# %%
left, right = panels(2)
fit.plot_noise_rates(ax=left)
fit.plot_path(ax=right)
plt.show()

# %% [markdown]
# ## Step 3: the final model
#
# Lee's Table 5.1.5 and Figure 5.1.2 show the final model on its own training rows. We add the new
# projects.

# %%
tables = {"training": projects, "new projects": future}
by_layer = pd.DataFrame(
    {
        (rows, layer): errors(table.PE_RATIO, fit.predict(table, layer=layer))
        for rows, table in tables.items()
        for layer in range(fit.layer + 1)
    }
).T.rename_axis(["rows", "layer"])
ratio = by_layer.MSE[:, fit.layer] / by_layer.MSE[:, 0]
say(
    f"The search chose layer {fit.layer}. Going there from layer 0 multiplies the MSE by",
    f"{ratio['training']:.2f} on the training rows, and by {ratio['new projects']:.2f} on new",
    "projects, where the layers",
    "**help**." if ratio["new projects"] < 0.98 else "**do not help**.",
    f"On his real data, Lee's Table 5.1.4 has {30.679 / 139.090:.2f} for training and",
    f"{42.521 / 152.757:.2f} for validation.",
)
by_layer

# %%
for ax, (rows, table) in zip(panels(2, sharex=True, sharey=True), tables.items(), strict=True):
    fit.plot_observed(table, ax=ax).set_title(f"{rows}, layer {fit.layer}")

# %% [markdown]
# ## Other choices
#
# The default procedure keeps a layer only if it predicts better. And since a cost ratio is positive
# and its effects multiply, a gamma family with its log link may suit it better than any number of
# Gaussian layers. The last model also takes the logarithm of the project's cost, as the simulation
# does, so it has an advantage that a real analysis would have to earn.

# %%
models = {
    "least squares": "ols",
    "gradient boosting": HistGradientBoostingRegressor(max_depth=3, learning_rate=0.05),
    "DPLM": "dplm",
    "default MDPLM": "mdplm",
    "gamma DPGLM": Candidate("dpglm", family="gamma"),
    "gamma DPGLM, log cost": Candidate(
        "dpglm", "PE_RATIO ~ . - TIP_COST + np.log(TIP_COST)", family="gamma"
    ),
}
comparison = mdplm.compare("PE_RATIO ~ .", projects, models, test=future, seed=1, **SAMPLER)
scores = comparison.table[["MSE", "MAE", "MARE", "log_score", "coverage"]].copy()
scores.loc["published MDPLM"] = by_layer.loc["new projects", fit.layer]
distribution = fit.predict_distribution(future)
scores.loc["published MDPLM", "log_score"] = np.mean(distribution.logpdf(future.PE_RATIO))
scores.loc["published MDPLM", "coverage"] = future.PE_RATIO.between(
    *distribution.interval(0.9)
).mean()
say(
    f"On the new projects, *{scores.MSE.idxmin()}* has the least MSE, and",
    f"*{scores.log_score.idxmax()}* the best log score. Beside gradient boosting, the default",
    f"MDPLM's MSE is {versus(comparison, 'default MDPLM', 'gradient boosting', 'MSE')}.",
    "Coverage is that of 90% intervals. The published procedure sizes its own on residuals that it",
    f"has fitted, so they cover {scores.coverage['published MDPLM']:.0%}.",
)
scores

# %% [markdown]
# ## What drives the cost?
#
# In the simulation, `TIP_COST`, `ROW_RATIO` and `PLAN_RESP` act directly. Other columns matter only
# as clues to the type of project, which a predictive model is right to use.

# %%
plain.variable_importance().round(3)
