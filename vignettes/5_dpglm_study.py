# %% [markdown]
# # 5. The DP-GLM study
#
# Hannah, Blei and Powell (AISTATS 2010) test DP-GLM on three data sets, at several training sizes,
# and call it generally competitive with the best regression methods. We repeat the study with the
# default `DPGLM`, their own joint mixture (`procedure="published"`) and the competitors on their
# slides. Models are scored on all the rows they were not trained on.
#
# The published errors are read from Figures 2 to 4 of the paper, to about 0.01, and are means of 10
# splits. As printed, its MAE and MSE panels have their labels swapped (the square of an MAE cannot
# exceed the MSE), so we swap them back.

# %%
import pandas as pd
from common import QUICK, SAMPLER, panels, say, start
from sklearn.dummy import DummyRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, WhiteKernel
from sklearn.linear_model import PoissonRegressor
from sklearn.model_selection import GridSearchCV, ShuffleSplit
from sklearn.tree import DecisionTreeRegressor
from treed import Treed, has_tgp

import mdplm
from mdplm import datasets
from mdplm.comparison import Candidate

start()
SPLITS, SIZES, SWEEPS = (1, 2, 200) if QUICK else (5, 5, 1000)
MOST_ROWS_FOR_TREED_GP = 30 if QUICK else 100
PUBLISHED = {
    "cmb": pd.DataFrame(
        {"MAE": [0.58, 0.51, 0.49, 0.48, 0.45], "MSE": [1.00, 0.94, 0.91, 0.94, 0.83]},
        index=[30, 50, 100, 250, 500],
    ),
    "concrete": pd.DataFrame(
        {"MAE": [0.54, 0.50, 0.45, 0.42, 0.40], "MSE": [0.47, 0.41, 0.33, 0.29, 0.27]},
        index=[30, 50, 100, 250, 500],
    ),
    "solar": pd.DataFrame(
        {"MAE": [0.52, 0.49, 0.48, 0.45, 0.44], "MSE": [0.84, 0.76, 0.71, 0.69, 0.63]},
        index=[50, 100, 200, 500, 800],
    ),
}
# The published MSE of a competitor that we run too. It shows how hard their splits were.
BASELINES = {
    "cmb": ("Gaussian process", [1.06, 0.97, 0.93, 0.96, 0.85]),
    "concrete": ("Gaussian process", [0.49, 0.45, 0.26, 0.18, 0.14]),
    "solar": ("Poisson regression", [0.87, 0.84, 0.80, 0.73, 0.64]),
}

# %% [markdown]
# ## The competitors
#
# DP regression without a GLM is the joint mixture with a constant in each cluster. The Gaussian
# process has a length scale for each covariate. Cross-validation on the training rows chooses the
# size of CART's leaves and the penalty of the Poisson regression, which needs one because a rare
# level with no flares has no finite coefficient. The treed models are those of Robert Gramacy's R
# package tgp, with its hierarchical prior on the slopes.
#
# `DPGLM` transforms a skewed covariate where that helps, as with the age of concrete. The other
# packages' models get the covariates as they are, so some of any lead may be due to that.

# %%
HAS_TGP = has_tgp()
CART = GridSearchCV(
    DecisionTreeRegressor(), {"min_samples_leaf": [2, 5, 10, 25]}, scoring="neg_mean_squared_error"
)


def gaussian_models(covariates, size):
    kernel = 1.0 * RBF([1.0] * len(covariates), (0.05, 1000)) + WhiteKernel(0.3)
    models = {
        "DP-GLM": "dpglm",
        "DP-GLM as published": Candidate("dpglm", procedure="published"),
        "DP without GLM": Candidate("dpglm", "y ~ 1", cluster_on=covariates, procedure="published"),
        "least squares": "ols",
        "CART": CART,
        "Gaussian process": GaussianProcessRegressor(kernel),
    }
    if HAS_TGP:
        models["treed linear"] = Treed("btlm", 7 * SWEEPS)
    if HAS_TGP and size <= MOST_ROWS_FOR_TREED_GP:
        models["treed GP"] = Treed("btgp", SWEEPS)
    return models


def count_models(covariates, size):
    penalties = {"alpha": [0.01, 0.1, 1]}
    return {
        "DP-GLM": "dpglm",
        "DP-GLM as published": Candidate("dpglm", procedure="published"),
        "training mean": DummyRegressor(),
        "Poisson regression": GridSearchCV(
            PoissonRegressor(), penalties, scoring="neg_mean_squared_error"
        ),
        "CART": CART,
    }


if HAS_TGP:
    say(
        "The time that a treed Gaussian process takes grows as the cube of the rows. It runs here",
        f"only up to {MOST_ROWS_FOR_TREED_GP} rows, and for {SWEEPS} sweeps rather than tgp's",
        "usual 7,000, which may count against it.",
    )
else:
    say("**R or its tgp package is not installed, so the two treed models are left out.**")


# %%
def study(name, table, models, **options):
    """Scores by training size, model and split."""
    scores = {}
    for size in PUBLISHED[name].index[:SIZES]:
        splits = ShuffleSplit(SPLITS, train_size=size, random_state=size)
        entrants = models(list(table.columns.drop("y")), size)
        scores[size] = mdplm.compare(
            "y ~ .", table, entrants, cv=splits, seed=1, **SAMPLER, **options
        ).scores
    return pd.concat(scores, names=["training rows", None])


def means(scores, metric):
    return scores.pivot_table(metric, "training rows", "model", sort=False)


def report(name, scores):
    """Plots both errors, says where DP-GLM loses, and returns the table of MSE."""
    for ax, metric in zip(panels(2), ("MAE", "MSE"), strict=True):
        table = means(scores, metric)
        table.plot(ax=ax, marker="o", ylabel=metric, logx=True, legend=False)
        ax.lines[0].set(linewidth=3, zorder=3)
        ax.plot(PUBLISHED[name][metric][table.index], "k--", label="DP-GLM, published")
        # One wild competitor would flatten the other curves.
        ax.set_ylim(top=min(ax.get_ylim()[1], 2 * table.median(axis=1).max()))
        ax.set_xticks(table.index, table.index)
        ax.minorticks_off()
    ax.legend(frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))

    mse = means(scores, "MSE")
    ours, rivals = mse["DP-GLM"], mse.drop(columns="DP-GLM")
    published = PUBLISHED[name].MSE[mse.index]
    is_ahead = rivals.lt(ours, axis=0)
    losses = [
        f"{model} at {', '.join(map(str, mse.index[ahead]))} rows"
        for model, ahead in is_ahead.items()
        if ahead.any()
    ]
    say(
        f"Over {SPLITS} splits, our DP-GLM's MSE is at or below the published one at",
        f"{(ours <= published).sum()} of {len(mse)} sizes.",
        f"**Its mean MSE is beaten by** {'; '.join(losses)}."
        if losses
        else "No competitor has a lower MSE.",
    )
    baseline, theirs = BASELINES[name]
    say(
        f"The splits matter: on ours, the {baseline} has",
        f"{(mse[baseline] / theirs[:SIZES]).mean():.2f} times its published MSE, and DP-GLM has",
        f"{(ours / published).mean():.2f} times its own, on average over the sizes.",
    )
    for (model, status), count in (
        scores.query("status != 'ok'").value_counts(["model", "status"]).items()
    ):
        say(f"{model}: *{status}* in {count} of its {mse[model].count() * SPLITS} fits.")
    noise = scores.query("model == 'DP-GLM'").groupby("training rows").MSE.sem()
    return mse.assign(**{"published DP-GLM": published, "s.e. of our DP-GLM": noise})


def z_scored(table):
    return (table - table.mean()) / table.std()


# %% [markdown]
# ## Cosmic microwave background
#
# The power spectrum of Bennett et al. (2003) has one covariate, and noise that grows along it. As
# in the paper, the response is standardized.

# %%
cmb = z_scored(datasets.load_cmb()[["ell", "cl"]]).rename(columns={"cl": "y"})
cmb_scores = study("cmb", cmb, gaussian_models)
report("cmb", cmb_scores)

# %% [markdown]
# Most of that error is noise, which no model can remove. But a model can say where the noise is,
# and the log score (higher is better) rewards one that does.

# %%
fit = mdplm.DPGLM.from_formula("y ~ ell", cmb).fit(seed=1, **SAMPLER)
left, right = panels(2)
fit.plot_clusters(ax=left)
fit.plot_fit(ax=right)
means(cmb_scores, "log_score")

# %% [markdown]
# ## Concrete
#
# Yeh's (1998) compressive strengths have eight continuous covariates and little noise. The response
# is again standardized.

# %%
concrete = z_scored(datasets.load_concrete()).rename(columns={"strength": "y"})
report("concrete", study("concrete", concrete, gaussian_models))

# %% [markdown]
# ## Solar flares
#
# Bradshaw's (1989) data have eleven categorical covariates and a count, which is usually zero. Each
# cluster is now a Poisson regression.

# %%
flares = datasets.load_solar_flare()
solar = flares.iloc[:, :11].astype("category").assign(y=flares.total_flares)
report("solar", study("solar", solar, count_models, family="poisson"))
