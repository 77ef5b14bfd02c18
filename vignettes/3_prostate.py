# %% [markdown]
# # 3. The prostate study
#
# Has a tumour penetrated the prostatic capsule? Section 5.2 of Jiyong Lee's dissertation (2011)
# predicts this from seven measurements in the data of Hosmer and Lemeshow (2000). He trains on 263
# patients and tests on 113, and finds an error rate of 0.186 both for MDPLM and for the best of
# seven logit models. His split is not published. We follow his steps on a split of our own, and
# then see how much depends on the split.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from common import QUICK, SAMPLER, panels, say, start, versus
from sklearn.model_selection import StratifiedShuffleSplit

import mdplm
from mdplm import datasets
from mdplm.comparison import Candidate

start()
SPLITS, LOGIT_SPLITS = (2, 10) if QUICK else (25, 200)
SEARCH = {"layers": 2, "noise_rates": [0.04]} if QUICK else {"layers": 5}
LEE_ERROR = 21 / 113

patients = datasets.load_prostate().dropna().drop(columns="id")
splitter = StratifiedShuffleSplit(LOGIT_SPLITS, test_size=113, random_state=1)
splits = list(splitter.split(patients, patients.capsule))
train, test = (patients.iloc[rows] for rows in splits[0])
say(f"Of the {len(patients)} complete records, {patients.capsule.sum()} show penetration.")
patients.head()

# %% [markdown]
# ## One split: the layers
#
# Lee codes the response as 10 or 20, fits it as a number, and calls a prediction above 15 a
# penetration. He validates on four sets of 33 patients. We enter the coded categories as numbers,
# as his Table 5.2.1 lists them, and force the extra layers so as to see each one.

# %%
order = np.random.default_rng(1).permutation(len(train))
validation = [(np.setdiff1d(order, rows), rows) for rows in order[: 4 * 33].reshape(4, 33)]
coded = train.assign(capsule=10 + 10 * train.capsule)
fit = mdplm.MDPLM.from_formula(
    "capsule ~ .", coded, procedure="published", cv=validation, **SEARCH
).fit(seed=1, **SAMPLER)
chosen = int((fit.path.cMSE.diff().dropna() < 0).cumprod().sum())
say(
    f"Layer 0 has {fit.n_clusters.mean():.1f} clusters on average, where Lee found 4.",
    f"His rule, to stop when cMSE no longer falls, chooses layer {chosen} here; he chose layer 1.",
)
fit.path[["noise_rate", "train_MSE", "valid_MSE", "cMSE"]]

# %% [markdown]
# Here are the confusion matrices of the test patients, beside the error rates of his Table 5.2.4.

# %%
layers = range(fit.layer + 1)
calls = pd.DataFrame({k: fit.predict(patients, layer=k) > 15 for k in layers}).astype(int)
matrices = {k: pd.crosstab(test.capsule, calls[k].rename("predicted")) for k in layers}
pd.concat({f"layer {k}": matrix for k, matrix in matrices.items()}, axis=1)

# %%
is_wrong = calls.ne(patients.capsule, axis=0)
rates = (
    pd.DataFrame(
        {
            "training": is_wrong.loc[train.index].mean(),
            "test": is_wrong.loc[test.index].mean(),
            "Lee's test": pd.Series([0.204, 0.186, 0.283, 0.186, 0.186, 0.204]),
        }
    )
    .dropna()
    .rename_axis("layer")
)
left, right = panels(2)
fit.plot_path(ax=left)
rates.plot(ax=right, marker="o", ylabel="error rate", xticks=layers).legend(frameon=False)
rates

# %% [markdown]
# ## One split: the seven logit models
#
# These are the models of his Table 5.2.5. Each leaves out some of the covariates.

# %%
LEFT_OUT = ["", "- age", "- race", "- dcaps", "- vol", "- age - vol", "- dcaps - vol"]
logits = {
    f"logit{k}": Candidate("logit", f"capsule ~ . {terms}") for k, terms in enumerate(LEFT_OUT, 1)
}
once = mdplm.compare("capsule ~ .", train, logits, test=test, seed=1)
once.table[["AIC", "error_rate"]].assign(
    **{
        "Lee's AIC": [290.81, 289.88, 288.83, 288.81, 291.62, 291.12, 289.65],
        "Lee's error_rate": [0.204, 0.204, 0.195, 0.195, 0.186, 0.195, 0.186],
        "terms": LEFT_OUT,
    }
)

# %% [markdown]
# ## Many splits
#
# With 113 test patients, each one moves the error rate by almost 0.01. Logit models are quick to
# fit, so they can show how far the luck of the split reaches.

# %%
luck = mdplm.compare("capsule ~ .", patients, {"logit7": logits["logit7"]}, cv=splits, seed=1)
spread = luck.scores.error_rate
say(
    f"Over {len(spread)} splits, logit7's error rate averages {spread.mean():.3f}, with standard",
    f"deviation {spread.std():.3f}. Of these splits, {(spread <= LEE_ERROR).sum()} reach Lee's",
    f"{LEE_ERROR:.3f}.",
    "**His figure does not reproduce as a typical error rate.**"
    if spread.quantile(0.1) > LEE_ERROR
    else "His figure is within the usual range.",
)
ax = spread.plot.hist(bins=np.arange(14.5, 48) / 113, label="logit7", rwidth=0.9)
ax.axvline(LEE_ERROR, color="C1", label="Lee's split")
ax.set(xlabel="error rate on the test patients", ylabel="splits")
ax.legend(frameon=False)
plt.show()

# %% [markdown]
# His real claim is that MDPLM does as well as a logit model, and for that the models must meet on
# the same splits. The published MDPLM gets the layer and the noise rate that he chose. `DPGLM` and
# the default `MDPLM` treat the response as binary: they are mixtures of logit models.

# %%
models = logits | {
    "published": Candidate(
        "mdplm", procedure="published", layers=1, noise_rates=[0.04], cv=2, each_layer=True
    ),
    "DPGLM": "dpglm",
    "MDPLM": "mdplm",
}
many = mdplm.compare("capsule ~ .", patients, models, cv=splits[:SPLITS], seed=1, **SAMPLER)
many.table[["error_rate", "Brier", "not_converged"]]

# %%
for ax, metric in zip(panels(2), ("error_rate", "Brier"), strict=True):
    many.plot(metric, ax=ax)

# %% [markdown]
# The Brier score is the mean squared error of the probabilities. It is less noisy than the error
# rate, and lower is better for both.

# %%
say(f"Over {SPLITS} splits, with standard errors that allow for their overlap:")
for model, baseline in [
    ("published layer 1", "published layer 0"),
    ("published layer 1", "logit7"),
    ("DPGLM", "logit7"),
    ("MDPLM", "logit7"),
]:
    say(
        f"- *{model}* against *{baseline}*:",
        f"the error rate is {versus(many, model, baseline, 'error_rate')},",
        f"and the Brier score is {versus(many, model, baseline, 'Brier')}.",
    )
gaps = many.differences("logit7").set_index(["model", "metric"]).loc["published layer 1"]
is_worse = gaps.difference > 2 * gaps.std_error
if is_worse["error_rate"] or is_worse["Brier"]:
    say(
        "**With the published procedure, the claim does not reproduce"
        + (
            "**."
            if is_worse["error_rate"]
            else " for probabilities**; error rates are too noisy to tell."
        ),
        "Our reading of it differs from his text where formulas are misprinted or priors improper.",
    )
else:
    say("These splits give no reason to doubt the claim.")
