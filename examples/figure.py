"""Draws the README's figure: python examples/figure.py docs/figure.png"""

import sys

import numpy as np
import pandas as pd
from matplotlib import pyplot as plt

import mdplm

rng = np.random.default_rng(1)
x = rng.uniform(0, 10, 400)
y = np.where(x < 4, rng.normal(x, 0.15), rng.normal(4 + 2 * np.sin(1.3 * (x - 4)), 0.012 * x**2))
fit = mdplm.MDPLM.from_formula("y ~ x", pd.DataFrame({"x": x, "y": y})).fit(seed=1)

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 3.4), layout="constrained", sharey=True)
fit.plot_clusters(ax=left).set_title("The clusters it finds")
fit.plot_fit(ax=right).set_title("Its predictive distribution")
figure.savefig(sys.argv[1], dpi=90)
