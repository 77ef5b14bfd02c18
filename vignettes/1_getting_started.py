# %% [markdown]
# # 1. Getting started
#
# We fit a model, read its summary, and predict with intervals. The data are simulated, so that we
# can check the answers: rents from two markets, flats and houses, in a table that does not say
# which is which. Flats are smaller and cost more for each square metre, and the rents of houses
# vary more.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from common import panels, say, start

import mdplm

start()
rng, n = np.random.default_rng(1), 1400
is_house = rng.random(n) < 0.4
area = np.where(is_house, rng.normal(120, 22, n), rng.normal(65, 15, n))
age = rng.normal(35, 10, n)
mean = np.where(is_house, 700 + 5 * area - 1 * age, 300 + 18 * area - 4 * age)
homes = pd.DataFrame({"area": area, "age": age, "rent": rng.normal(mean, 60 + 50 * is_house)})
train, test = homes[:400], homes[400:]
train.head()

# %% [markdown]
# ## Fit
#
# A model holds data and settings, and `fit` returns the results. `MDPLM` first fits a
# mixture of linear models, which finds the number of populations for itself. It then adds
# layers that correct what is left over, but only while cross-validation shows a gain.

# %%
fit = mdplm.MDPLM.from_formula("rent ~ area + age", train).fit(seed=1)
print(fit.summary())

# %% [markdown]
# From the top, the summary gives the layer of prediction (0 is the plain mixture) and the errors
# that chose it; where each population lies; its regression, in the data's own units; and whether
# the chains agree.
#
# ## The populations
#
# `partition()` puts each training row in a population. Here we can set it against the truth, in
# which a square metre adds 18 to the rent of a flat and 5 to that of a house.

# %%
market = pd.Series(np.where(is_house, "house", "flat"), name="market")
pd.crosstab(fit.partition(), market).join(fit.params)

# %%
left, right = panels(2)
fit.plot_clusters("area", "rent", ax=left)
fit.plot_fit("area", ax=right)
plt.show()

# %% [markdown]
# ## Predict
#
# `predict` gives the mean. `predict_distribution` gives the whole distribution of each new row,
# with its intervals, quantiles and density.

# %%
new = pd.DataFrame({"area": [55, 92, 140], "age": 20}, index=["small", "middling", "large"])
lower, upper = fit.predict_distribution(new).interval(0.9)
new.assign(rent=fit.predict(new), lower=lower, upper=upper).round()

# %% [markdown]
# A middling home could be a large flat or a small house. Its mean is then a compromise between two
# markets, and its density says more.

# %%
fit.plot_density(new)
plt.show()

# %% [markdown]
# ## Check it on rows it has not seen

# %%
line = smf.ols("rent ~ area + age", train).fit().get_prediction(test)
forecasts = {
    "MDPLM": (fit.predict(test), *fit.predict_distribution(test).interval(0.9)),
    "least squares": (line.predicted_mean, *line.conf_int(obs=True, alpha=0.1).T),
}
scores = pd.DataFrame(
    {
        name: {
            "RMSE": np.sqrt(np.mean((test.rent - centre) ** 2)),
            "coverage": test.rent.between(low, high).mean(),
            "width": np.mean(high - low),
        }
        for name, (centre, low, high) in forecasts.items()
    }
).T
ratio = scores.loc["MDPLM"] / scores.loc["least squares"]
say(
    f"On {len(test)} new homes, MDPLM's RMSE is {ratio.RMSE:.0%} of that of least squares.",
    f"Its 90% intervals hold {scores.coverage['MDPLM']:.0%} of the rents,",
    f"at {ratio.width:.0%} of the width.",
)
scores

# %%
left, right = panels(2)
fit.plot_observed(test, ax=left)
fit.plot_calibration(test, ax=right)
plt.show()

# %% [markdown]
# ## Keep it
#
# A fit is saved as one file, and predicts the same when it is loaded.

# %%
import tempfile
from pathlib import Path

with tempfile.TemporaryDirectory() as folder:
    fit.save(Path(folder, "rents.mdplm"))
    loaded = mdplm.load(Path(folder, "rents.mdplm"))
loaded.predict(new).equals(fit.predict(new))
