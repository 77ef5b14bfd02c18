"""Stand-ins for the residuals of censored rows, for the steps that are not likelihoods."""

import numpy as np


def completed(residuals: np.ndarray, censored: np.ndarray | None) -> np.ndarray:
    """Each censored residual becomes the mean of those beyond it (Buckley and James 1979).

    Working inwards from the far end gives the means under the Kaplan-Meier estimate.
    """
    if censored is None:
        return residuals
    result = residuals.copy()
    for side in (1, -1):
        order = np.argsort(-side * residuals, kind="stable")
        totals, added = np.cumsum(residuals[order]), 0.0
        for rank in np.flatnonzero(censored[order] == side):
            if rank:
                result[order[rank]] = (totals[rank - 1] + added) / rank
                added += result[order[rank]] - residuals[order[rank]]
    return result
