# %% [markdown]
# # 2. Lee's three simulations
#
# Chapter 4 of Jiyong Lee's dissertation (2011) compares one layer (DPLM) with several (MDPLM) on
# three simulations, and reports that layers cut the error sharply in each. His tables appear to
# give errors on the training rows. A layer is built from the residuals of those same rows, so it
# can lower their error without learning anything. We therefore measure errors on new rows too.
#
# He gives no noise levels and only the first sample size. The rest are the defaults of
# `mdplm.datasets`, so compare his ratios with ours rather than the errors themselves. We say that a
# gain reproduces if our ratio of MSEs is at most a quarter above his.

# %%
import numpy as np
import pandas as pd
from common import QUICK, SAMPLER, errors, panels, say, start, verdict

import mdplm
from mdplm import datasets

start()
REPEATS = 2 if QUICK else 8
SEARCH = {"noise_rates": [0.05], "max_layers": 1, "cv": 3} if QUICK else {}
SIMULATIONS = {
    "hidden effect": datasets.hidden_effect,
    "line and cubic": datasets.line_and_cubic,
    "heteroscedastic": datasets.heteroscedastic,
}
# Tables 4.1.1, 4.2.1 and 4.3.1 of the dissertation
LEE = pd.DataFrame(
    [
        [4.113, 1.312, 0.099],
        [1.364, 0.565, 0.046],
        [2948.54, 29.27, 0.44],
        [615.73, 16.00, 0.45],
        [0.151, 0.336, 0.060],
        [0.020, 0.108, 0.022],
    ],
    pd.MultiIndex.from_product([SIMULATIONS, ["DPLM", "MDPLM"]]),
    ["MSE", "MAE", "MARE"],
)

# %% [markdown]
# ## The experiment
#
# `procedure="published"` follows the dissertation: a layer is kept if it lowers cMSE, a blend of
# training and validation error. The default procedure leaves a row's own response out of the
# covariate that a layer adds, and keeps the layer only if a validation score improves by more than
# its noise. Under either, layer 0 is the DPLM with that procedure. On so few rows some fits warn
# that their chains differ; we keep them all.

# %%
records, examples, steps = [], {}, []
for name, simulate in SIMULATIONS.items():
    for seed in range(REPEATS):
        tables = {"training": simulate(seed=seed), "held out": simulate(n=2000, seed=100 + seed)}
        for procedure in ("published", "default"):
            model = mdplm.MDPLM.from_formula(
                "y ~ .", tables["training"], procedure=procedure, **SEARCH
            )
            fit = model.fit(seed=seed, **SAMPLER)
            examples.setdefault((name, procedure), (fit, tables))
            if procedure == "published":
                steps += fit.path.valid_MSE.diff()[1 : fit.layer + 1].tolist()
            records += [
                {"data": name, "procedure": procedure, "model": label, "rows": rows, "seed": seed}
                | {"layer": layer, **errors(table.y, fit.predict(table, layer=layer))}
                for label, layer in {"DPLM": 0, "MDPLM": fit.layer}.items()
                for rows, table in tables.items()
            ]
results = pd.DataFrame(records).set_index(["data", "procedure", "model", "rows", "seed"])
say(f"Every error below is a mean over {REPEATS} simulated training sets. Figures show the first.")


# %%
def report(name):
    """Says whether Lee's gain reproduces, and sets our errors beside his."""
    ours, his = results.xs(name), LEE.loc[name]
    claimed = his.MSE.MDPLM / his.MSE.DPLM
    say(f"In Lee's table, layers multiply the MSE by {claimed:.2f}.")
    for procedure in ("published", "default"):
        mse = ours.MSE.xs(procedure).unstack(["model", "rows"])
        ratio = mse.MDPLM.mean() / mse.DPLM.mean()
        change = (mse.MDPLM - mse.DPLM)["held out"]
        reach = (ratio <= 1.25 * claimed).map({True: "reproduces", False: "does not reproduce"})
        say(
            f"- *The {procedure} procedure* multiplies it by {ratio['training']:.2f} on the",
            f"training rows, and by {ratio['held out']:.2f} on new rows, where the MSE with layers",
            f"is {verdict(change.mean(), change.sem())}. A gain like his",
            f"{reach['training']} on the training rows, and **{reach['held out']}** on new ones.",
        )
    means = ours.groupby(["procedure", "model", "rows"], sort=False).mean()
    parts = {rows: means.xs(rows, level="rows")[his.columns] for rows in ("training", "held out")}
    parts["Lee's table"] = pd.concat({"published": his})
    parts["mean"] = means.xs("training", level="rows")[["layer"]]
    return pd.concat(parts, axis=1).style.format("{:.4g}", na_rep="")


def plot_errors(name):
    """Shows each row's error, without and with layers."""
    axes = panels(2, sharey=True)
    for ax, procedure in zip(axes, ("published", "default"), strict=True):
        fit, tables = examples[name, procedure]
        test = tables["held out"][:600]
        along = test.x if "x" in test else test.x2 - test.x1
        for label, layer in {"DPLM": 0, f"MDPLM, layer {fit.layer}": fit.layer}.items():
            ax.scatter(along, test.y - fit.predict(test, layer=layer), s=8, alpha=0.6, label=label)
        ax.set(title=f"{procedure} procedure", xlabel=along.name or "x2 - x1")
        ax.legend(frameon=False)
    axes[0].set_ylabel("error on new rows")


# %% [markdown]
# ## A hidden effect
#
# The response lies on one plane where x2 > x1, and on a far lower one elsewhere. The planes are
# easy to find. The hard part is the boundary, since a cluster's covariates are modelled as normal
# and these fill a triangle. Forty rows give weak evidence for a layer, so the default procedure
# often stops at layer 0, and the bolder published one does better.

# %%
report("hidden effect")

# %%
plot_errors("hidden effect")

# %% [markdown]
# ## A line and a cubic
#
# The response is 5x where z = 0 and x³ where z = 1, with noise of variance 9. One layer has to
# build the cubic from straight pieces.

# %%
report("line and cubic")

# %%
plot_errors("line and cubic")

# %% [markdown]
# ## Heteroscedastic noise
#
# The response is log(1 + x + e), where e has standard deviation x / 8. No model can predict e, so
# there is a floor under the error on new rows.

# %%
report("heteroscedastic")

# %%
large = datasets.heteroscedastic(n=100_000, seed=0)
floor = errors(large.y, np.log1p(large.x))["MSE"]
mse = results.MSE.xs("heteroscedastic").groupby(["procedure", "model", "rows"]).mean() / floor
say(
    f"The noiseless curve log(1 + x) itself has an MSE of {floor:.4f}. As multiples of that, our",
    f"DPLM has {mse['published', 'DPLM', 'held out']:.2f} on new rows and Lee's has",
    f"{LEE.MSE['heteroscedastic', 'DPLM'] / floor:.1f}. Layers can at best bring",
    "this down to 1.",
    f"The published procedure has {mse['published', 'MDPLM', 'training']:.2f} on its",
    "training rows, where anything well below 1 is fitted noise.",
)

# %%
for ax, procedure in zip(panels(2, sharey=True), ("published", "default"), strict=True):
    fit, _ = examples["heteroscedastic", procedure]
    fit.plot_fit("x", ax=ax).set_title(f"{procedure} procedure, layer {fit.layer}")

# %% [markdown]
# ## What the published search sees
#
# cMSE lies between the training and the validation error, so a large fall in the first can outweigh
# a rise in the second.

# %%
say(
    f"Of the {len(steps)} layers that the published procedure kept in these experiments,",
    f"{np.sum(np.array(steps) > 0)} raised the validation error.",
)
for ax, name in zip(panels(3), SIMULATIONS, strict=True):
    examples[name, "published"][0].plot_path(ax=ax).set_title(name)
