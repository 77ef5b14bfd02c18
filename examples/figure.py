"""Draws the README's figure: python examples/figure.py docs/figure.png"""

import sys

from matplotlib import pyplot as plt

import mdplm

trial = mdplm.datasets.dose_response(seed=2)
fit = mdplm.DPLM.from_formula("relief ~ dose + age", trial).fit(seed=1)

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 3.4), layout="constrained")
fit.plot_clusters("dose", "relief", ax=left).set_title("The populations it finds")
new = trial[:2].assign(dose=8, age=[40, 65]).set_axis(["aged 40", "aged 65"])
fit.plot_density(new, ax=right).set_title("Its prediction at a dose of 8")
figure.savefig(sys.argv[1], dpi=90)
