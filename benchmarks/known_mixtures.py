"""Default fits of three mixtures from the literature. Needs R with flexmix and fpc, and rpy2.

python benchmarks/known_mixtures.py
"""

from rpy2 import robjects

import mdplm

CENTRES = {"family": "binomial", "trials": "Total", "groups": "Center"}
# In the published model a centre belongs to one population, and has no effect of its own.
NO_EFFECTS = mdplm.Prior(random_effects=mdplm.NormalPrior(spread=1e-6))
STUDIES = [
    ("flexmix", "NPreg", "yn ~ x + I(x**2)", {}),
    ("flexmix", "NPreg", "yp ~ x", {"family": "poisson"}),
    ("flexmix", "betablocker", "Deaths ~ Treatment", CENTRES),
    ("flexmix", "betablocker", "Deaths ~ Treatment", CENTRES | {"prior": NO_EFFECTS}),
    ("fpc", "tonedata", "tuned ~ stretchratio", {}),
    ("fpc", "tonedata", "tuned ~ stretchratio", {"n_components": 2}),
    ("fpc", "tonedata", "tuned ~ stretchratio", {"n_components": 3}),
]
TONE_BY_FLEXMIX = """
set.seed(1)
fits <- flexmix::stepFlexmix(tuned ~ stretchratio, tonedata, k = 1:6, nrep = 10, verbose = FALSE)
print(fits)
for (fit in fits@models[2:3]) print(rbind(flexmix::parameters(fit), fit@prior))
"""


def main() -> None:
    for package, name, formula, options in STUDIES:
        table = robjects.r(f"get(data({name}, package = '{package}'))")
        print(name, mdplm.DPGLM.from_formula(formula, table, **options).fit(seed=1).summary())
    robjects.r(TONE_BY_FLEXMIX)


if __name__ == "__main__":
    main()
