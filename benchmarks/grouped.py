"""A DPLM with groups= against lmer, for new rows of known groups and for new groups.

    python benchmarks/grouped.py

Needs R, rpy2 and lme4.
"""

import numpy as np
import pandas as pd
from rpy2 import robjects

import mdplm


def two_populations(n_groups: int = 60, size: int = 6) -> pd.DataFrame:
    """Each group's slope is near -1 or near 1. Groups are small, so pooling matters."""
    rng = np.random.default_rng(0)
    group = np.repeat(np.arange(n_groups), size)
    intercept = rng.normal(0, 0.2, n_groups)
    slope = rng.normal(rng.choice([-1, 1], n_groups), 0.1)
    x = rng.normal(size=len(group))
    y = rng.normal(intercept[group] + slope[group] * x, 0.5)
    return pd.DataFrame({"y": y, "x": x, "group": group})


def main() -> None:
    studies = {
        "sleepstudy": ("Reaction ~ Days + (Days | Subject)", robjects.r("lme4::sleepstudy")),
        "two populations": ("y ~ x + (x | group)", two_populations()),
    }
    for name, (formula, data) in studies.items():
        for by_group in (False, True):
            result = mdplm.compare(
                formula, data, ["lmer", "dplm"], repeats=4, by_group=by_group, seed=1
            )
            print(f"\n{name}, {'new' if by_group else 'known'} groups\n{result.summary()}")


if __name__ == "__main__":
    main()
