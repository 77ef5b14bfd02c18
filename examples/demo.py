"""Fits an MDPLM to data from two populations, and prints its summary and held-out error."""

import numpy as np

import mdplm

train = mdplm.datasets.line_and_cubic(300, seed=1)
test = mdplm.datasets.line_and_cubic(2000, seed=2)

fit = mdplm.MDPLM.from_formula("y ~ x + z", train).fit(seed=1)
print(fit.summary())

print("\nOn 2,000 held-out rows, whose noise has standard deviation 3:")
for layer in range(fit.layer + 1):
    error = np.sqrt(np.mean((fit.predict(test, layer=layer) - test.y) ** 2))
    covered = test.y.between(*fit.predict_distribution(test, layer=layer).interval(0.9)).mean()
    print(f"  layer {layer}: RMSE {error:.2f}, and 90% intervals cover {covered:.0%}")
