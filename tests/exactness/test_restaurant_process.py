"""With thousands of units and no likelihood, the partition must follow its prior."""

import numpy as np
from scipy import special

from exactness.cases import FIXED
from exactness.chains import new_chain
from exactness.monte_carlo import BATCHES, assert_same_means, batch_means
from exactness.reference.kernels import Shared
from exactness.reference.mixture import Mixture


def test_the_numbers_of_small_clusters():
    n, draws, sizes = 2100, 250 * BATCHES, np.array([1, 2, 3])
    mixture = Mixture(FIXED, [Shared()], unit_sizes=(1,) * n)
    chain = new_chain(mixture, np.ones((n, 4)), seed=1, split_merge_rate=0, label_stride=draws)
    chain.run(0, 1, 2000)
    chain.take_draws()
    chain.run(0, draws)
    found = chain.take_draws()
    starts = found["n_components"].cumsum() - found["n_components"]
    counts = np.add.reduceat(found["weights"][:, None] == sizes, starts, dtype=float)

    alpha = mixture.concentration  # Ewens's sampling formula
    expected = alpha * special.comb(n, sizes) * special.beta(sizes, alpha + n - sizes)
    assert_same_means(batch_means(counts), np.tile(expected, (BATCHES, 1)), sizes)
