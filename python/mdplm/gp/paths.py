"""Functions drawn from the Gaussian process's prior, by random Fourier features.

A function can be evaluated at any row, whatever other rows come with it. Subtracting its own fit
gives a draw of the posterior's error (pathwise conditioning; Wilson et al. 2020).
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from mdplm.gp.kernel import LEVEL_GAP, Kernel

_FEATURES = 512  # of each part of the kernel


@dataclass(frozen=True)
class PriorPaths:
    """``frequencies`` has a row for each continuous column, and for each level of a factor."""

    frequencies: list[np.ndarray]
    is_factor: np.ndarray
    phases: np.ndarray
    amplitudes: np.ndarray

    @classmethod
    def draw(
        cls, kernel: Kernel, n_levels: dict[int, int], count: int, rng: np.random.Generator
    ) -> "PriorPaths":
        """A Matern kernel's spectrum is Student's t, and a Laplace kernel's is Cauchy's."""
        # Data pin down the low frequencies, so the high ones get more than their share of features.
        grid = (np.arange(_FEATURES) + 0.5) / _FEATURES
        radii = np.sqrt(special.chdtri(2 * kernel.smoothness, 1 - grid**3))
        shares = np.r_[3 * grid**2 * (1 - kernel.laplace_share), [kernel.laplace_share] * _FEATURES]
        frequencies = []
        for j, (matern, laplace) in enumerate(zip(kernel.matern, kernel.laplace, strict=True)):
            shape = n_levels.get(j, 1), _FEATURES
            # Two levels differ in two indicators.
            laplace *= LEVEL_GAP / 2 if j in n_levels else 1
            parts = matern * rng.normal(size=shape) / radii, laplace * rng.standard_cauchy(shape)
            frequencies.append(np.hstack(parts))
        sizes = np.sqrt(2 * shares / _FEATURES)[:, None]
        return cls(
            frequencies,
            np.isfinite(kernel.caps),
            rng.uniform(0, 2 * np.pi, 2 * _FEATURES),
            sizes * rng.normal(size=(2 * _FEATURES, count)),
        )

    def at(self, points: np.ndarray) -> np.ndarray:
        """Rows by paths."""
        continuous = np.array([each[0] for each in self.frequencies])[~self.is_factor]
        values = []
        for piece in np.array_split(points, len(points) // 4096 + 1):
            angles = self.phases + np.clip(piece[:, ~self.is_factor], -1e6, 1e6) @ continuous
            for j in np.flatnonzero(self.is_factor):
                angles += self.frequencies[j][np.rint(piece[:, j] / LEVEL_GAP).astype(int)]
            values.append(np.cos(angles) @ self.amplitudes)
        return np.concatenate(values)
