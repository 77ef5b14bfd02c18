"""Default MDPLM on the standard splits of the UCI tables, beside TabPFN's published scores."""

import numpy as np
import pandas as pd

import mdplm
from inputs import Inputs, run_studies

# The number of splits, and TabPFN v2's mean RMSE and NLPD over them. The source is the GitHub
# repository ayhamo/Probabilistic_Point_Estimations at 91d24b7. Its NLPD on wine reflects only
# that the response is a whole number.
TABLES = {
    "concrete": (20, 3.864, 2.215),
    "energy": (20, 0.423, 0.150),
    "kin8nm": (20, 0.0704, -1.272),
    "power": (20, 3.005, 2.278),
    "protein": (5, 3.527, 1.732),
    "wine": (20, 0.626, np.nan),
    "yacht": (20, 0.417, -0.731),
}


def standard(inputs: Inputs) -> pd.DataFrame:
    """means over the splits"""
    rows = {}
    for name, (count, their_rmse, their_nlpd) in TABLES.items():
        scores = []
        for split in range(count):
            train, test = inputs.standard_split(name, split)
            fit, y = mdplm.MDPLM.from_formula("y ~ .", train).fit(seed=split), test.y
            forecast = fit.predict_distribution(test)
            error = np.sqrt(np.mean((forecast.mean() - y) ** 2))
            scores.append(
                [error, -forecast.logpdf(y).mean(), y.between(*forecast.interval()).mean()]
            )
        rmse, nlpd, coverage = np.mean(scores, axis=0)
        rows[name] = [count, rmse, rmse / their_rmse, nlpd, nlpd - their_nlpd, coverage]
    return pd.DataFrame(rows, ["splits", "RMSE", "ratio", "NLPD", "gap", "coverage"]).T


if __name__ == "__main__":
    run_studies(__doc__, [standard])
