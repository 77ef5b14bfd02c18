"""Where observed responses fall in their predictive distributions."""

from collections.abc import Iterable

import numpy as np

from mdplm.arguments import Seed
from mdplm.layers.stack import Prediction


def ranks(pieces: Iterable[Prediction], seed: Seed) -> tuple[np.ndarray, np.ndarray]:
    """Each row's prediction, and the probability below its response, which should be uniform.

    That is drawn from within the response's own step, if it has one, or from the tail of a censored
    one. Classes count in their order.
    """
    means, steps = [], []
    for piece in pieces:
        y, trials = piece.given.response.y, piece.given.response.trials
        means.append(mean := piece.family.report(piece.mean(), trials))
        if mean.ndim == 2:
            classes = np.arange(mean.shape[1])
            steps.append([np.sum(mean * (classes < y[:, None] + k), axis=1) for k in (0, 1)])
        else:
            mixture = piece.mixture()
            has_steps, through = (
                piece.family.is_discrete or piece.family.has_zero_part,
                mixture.cdf(y),
            )
            steps.append([mixture.cdf(np.nextafter(y, -np.inf)) if has_steps else through, through])
        if (sides := piece.given.response.censored) is not None:
            steps[-1] = [steps[-1][0] * (sides >= 0), np.maximum(steps[-1][1], sides > 0)]
    # Simulated data may well have come from the seed's own stream.
    (low, high), [rng] = np.hstack(steps), np.random.default_rng(seed).spawn(1)
    return np.concatenate(means), np.clip(
        low + (high - low) * rng.random(len(low)), 1e-15, 1 - 1e-15
    )
