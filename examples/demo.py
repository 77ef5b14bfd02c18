"""Finds the two populations in a simulated trial, and then predicts new patients."""

import numpy as np

import mdplm

train = mdplm.datasets.dose_response(400, seed=2)
test = mdplm.datasets.dose_response(2000, seed=3)

fit = mdplm.MDPLM.from_formula("relief ~ dose + age", train).fit(seed=1)
print(fit.layers[0].summary())
print("\nThe truth is 20 + 5 dose with noise 4, and 30 with noise 6.")

print("\nWhat shifts the probability of population 0:")
print(fit.membership_effects().query("cluster == 0").round(3).to_string(index=False))

error = np.sqrt(np.mean((fit.predict(test) - test.relief) ** 2))
covered = test.relief.between(*fit.predict_distribution(test).interval(0.9)).mean()
print(f"\nOn 2,000 held-out rows, RMSE is {error:.1f}, and 90% intervals cover {covered:.0%}.")
