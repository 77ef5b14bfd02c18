"""R-hat and effective sample size, for arrays whose last two axes are chains and draws.

The statistics are those of Vehtari et al. (2021), as in ArviZ. They are computed here because every
fit needs them, and importing ArviZ takes longer than most fits.
"""

import numpy as np
import pandas as pd
from scipy import special

MOST_R_HAT, LEAST_SAMPLE_SIZE = 1.05, 400


def _halves(draws: np.ndarray) -> np.ndarray:
    half = draws.shape[-1] // 2
    return np.concatenate([draws[..., :half], draws[..., -half:]], axis=-2)


def _normal_scores(draws: np.ndarray) -> np.ndarray:
    size = draws.shape[-1] * draws.shape[-2]
    ranks = pd.DataFrame(draws.reshape(-1, size).T).rank().to_numpy().T.reshape(draws.shape)
    return special.ndtri((ranks - 3 / 8) / (size + 1 / 4))


def _variances(draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Within the chains, and pooled. Both are tiny and equal for a constant."""
    within = draws.var(axis=-1, ddof=1).mean(axis=-1)
    between = draws.mean(axis=-1).var(axis=-1, ddof=1)
    return within + 1e-20, within * (1 - 1 / draws.shape[-1]) + between + 1e-20


def r_hat(draws: np.ndarray) -> np.ndarray:
    """Rank-normalized and split. NaN if there are under four draws a chain."""
    if draws.shape[-1] < 4:
        return np.full(draws.shape[:-2], np.nan)
    halves = _halves(draws)
    folded = np.abs(halves - np.median(halves, axis=(-2, -1), keepdims=True))
    within, pooled = _variances(_normal_scores(np.stack([halves, folded])))
    return np.sqrt(pooled / within).max(axis=0)


def effective_size(draws: np.ndarray) -> np.ndarray:
    """The bulk effective sample size, by Geyer's initial monotone sequence."""
    if draws.shape[-1] < 4:
        return np.full(draws.shape[:-2], np.nan)
    scores = _normal_scores(_halves(draws))
    length, size = scores.shape[-1], scores.shape[-1] * scores.shape[-2]
    spectrum = np.abs(np.fft.rfft(scores - scores.mean(axis=-1, keepdims=True), 2 * length)) ** 2
    covariance = np.fft.irfft(spectrum.mean(axis=-2))[..., : length // 2 * 2] / length
    within, pooled = _variances(scores)
    correlation = 1 - (within[..., None] - covariance) / pooled[..., None]
    correlation[..., 0] = 1
    pairs = correlation[..., ::2] + correlation[..., 1::2]
    time = 2 * np.maximum(np.minimum.accumulate(pairs, axis=-1), 0).sum(axis=-1) - 1
    return np.where(pooled < 1e-19, size, size / np.maximum(time, 1 / np.log10(size)))


def fewest_draws(traces: np.ndarray) -> float:
    """The least effective sample size. Chains that disagree never have enough."""
    fewest = float(effective_size(traces).min())
    is_apart = fewest > LEAST_SAMPLE_SIZE and r_hat(traces).max() >= MOST_R_HAT
    return LEAST_SAMPLE_SIZE if is_apart else fewest
