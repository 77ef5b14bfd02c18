"""A simulated stand-in for the bridge projects of Lee (2011), section 5.1."""

import numpy as np
import pandas as pd

from mdplm.datasets.simulations import Seed


def bridge_costs(n: int = 505, seed: Seed = None) -> pd.DataFrame:
    """Simulated engineering costs of bridge projects. These are not real data.

    Lee's projects are not available. Only the column names and the categories come from his Table
    5.1.2. Every distribution and effect is made up, and says nothing about real bridges.

    Parameters
    ----------
    n
        The number of projects.
    seed
        The same seed gives the same table.

    Returns
    -------
    pandas.DataFrame
        13 covariates and the response ``PE_RATIO``, the cost of preliminary engineering as a
        percentage of the cost of construction.

    Notes
    -----
    A project is one of three unrecorded types: routine, large or sensitive. The type shifts the
    covariates, and decides ``a``, ``b`` and ``s`` in ::

        log PE_RATIO = log a - b log(TIP_COST / 1e6) + ROW_RATIO + 0.2 private + N(0, s^2)

    where ``private`` is 1 if a private firm is responsible for the plans. ``(a, b, s)`` is
    (20, 0.5, 0.15), (16, 0.2, 0.15) and (45, 0.4, 0.25) for the three types.
    """
    rng = np.random.default_rng(seed)
    kind = rng.choice(3, n, p=[0.55, 0.25, 0.2])

    def by_type(routine: float, large: float, sensitive: float) -> np.ndarray:
        return np.array([routine, large, sensitive])[kind]

    def category(codes: np.ndarray, *labels: str) -> pd.Categorical:
        return pd.Categorical.from_codes(codes.astype(int), pd.Index(labels))

    millions = rng.lognormal(np.log(by_type(0.7, 3.5, 0.9)), 0.4)
    roadway = rng.beta(by_type(12, 9, 20), by_type(18, 21, 12))
    right_of_way = rng.lognormal(np.log(by_type(0.04, 0.06, 0.12)), 0.5)
    is_private = rng.random(n) < by_type(0.25, 0.6, 0.5)
    is_culvert = rng.random(n) < by_type(0.2, 0.02, 0.1)
    log_ratio = (
        np.log(by_type(20, 16, 45))
        - by_type(0.5, 0.2, 0.4) * np.log(millions)
        + right_of_way
        + 0.2 * is_private
    )
    return pd.DataFrame(
        {
            "S147_ST_B_C": category(is_culvert, "bridge", "culvert"),
            "RW": roadway,
            "ST": (1 - roadway) * rng.uniform(0.75, 0.95, n),
            "S102_ROAD_SYSTEM": category(
                rng.binomial(2, by_type(0.85, 0.3, 0.7)), "arterial", "collector", "local"
            ),
            "NEPA_DOC": category(
                rng.random(n) < by_type(0.7, 0.2, 0.15), "categorical", "programmatic"
            ),
            "LEN": rng.lognormal(np.log(0.2 * np.sqrt(millions)), 0.3),
            "PLAN_RESP": category(is_private, "department", "private"),
            "GEO_AREA": category(
                rng.choice(4, n, p=[0.3, 0.2, 0.4, 0.1]),
                "coast",
                "mountain",
                "piedmont",
                "v_mountain",
            ),
            "N26_R_U": category(rng.random(n) < by_type(0.1, 0.5, 0.2), "rural", "urban"),
            "TIP_COST": 1e6 * millions,
            "ROW_COST": 1e6 * millions * right_of_way,
            "ROW_RATIO": right_of_way,
            "N45_NUM_MAIN_SPAN": 1 + rng.poisson(1.2 * np.sqrt(millions)),
            "PE_RATIO": rng.lognormal(log_ratio, by_type(0.15, 0.15, 0.25)),
        }
    )
