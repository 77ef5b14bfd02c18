"""Simulation-based calibration (Talts et al. 2018) of whole runs, start and warm-up included.

With data from the prior, the true value's rank among posterior draws is uniform.
"""

import numpy as np
import pytest
from scipy import stats

from exactness.cases import CASES, COSTLY, SAMPLED, SAMPLED_WITH_FLOOR, build
from exactness.chains import new_chain, read_states, step
from exactness.features import features
from exactness.monte_carlo import FALSE_ALARM

# A spread that several coefficients share is slow to mix near zero, and ranks need independence.
DRAWS, THIN, WARMUP = 4, 300, 700


def posterior_draws(mixture, tables):
    draws = []
    for seed, table in enumerate(tables):
        chain = new_chain(mixture, np.where(mixture.missing, 0, table), seed, start_clusters=3)
        chain.run(WARMUP, 0)
        draws += [step(chain, THIN) for _ in range(DRAWS)]
    return read_states(mixture, chain, draws)


@pytest.mark.slow
@pytest.mark.parametrize("name", [*CASES, "many_rows"])
def test_ranks_are_uniform(name):
    mixture, rng = (
        build(name, SAMPLED_WITH_FLOOR if name in CASES else SAMPLED),
        np.random.default_rng(1),
    )
    n = 200 if name in COSTLY or name not in CASES else 500
    truth = mixture.draw_states(rng, 20 * n)
    assert len(truth.tables) >= n
    sampled = features(mixture, posterior_draws(mixture, truth.tables[:n]))
    chances = {}
    for feature, values in features(mixture, truth).items():
        differences = sampled[feature].reshape(n, DRAWS) - values[:n, None]
        ranks = np.sum(differences < 0, axis=1) + rng.integers(1 + np.sum(differences == 0, axis=1))
        chances[feature] = stats.chisquare(np.bincount(ranks, minlength=DRAWS + 1)).pvalue
    worst = min(chances, key=chances.get)
    assert chances[worst] * len(chances) > FALSE_ALARM, worst
