"""A classical model's predictive distribution, from its estimates."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse, special, stats
from scipy.sparse.linalg import splu

from mdplm.comparison.classical.arrays import ArrayReader, Arrays, Estimates
from mdplm.comparison.method import Fitted, Prediction
from mdplm.comparison.problem import Problem, Sample
from mdplm.data.response import Response
from mdplm.errors import interval_tails
from mdplm.families import Gaussian, Normal
from mdplm.mixture.mixture import Mixture

_PIECE_ROWS = 512
# Standard normal scores, over which a generalized mixed model's linear predictor is integrated
_GRID = np.linspace(-5, 5, 401)


@dataclass
class FittedLinear(Fitted):
    problem: Problem
    reader: ArrayReader
    train: Arrays
    estimates: Estimates

    def _predictor(self, arrays: Arrays) -> np.ndarray:
        eta = self.estimates.predictors(arrays.rows)
        for block, effects in zip(arrays.blocks, self.estimates.effects, strict=True):
            eta[:, 0] += np.sum(block.z * effects[block.group], axis=1) * (block.group >= 0)
        return eta

    def _loadings(self, arrays: Arrays) -> tuple[sparse.csr_array, np.ndarray]:
        """How rows depend on the coefficients and on known groups' effects, scaled to unit prior
        variance; and the variance that unknown groups add.
        """
        n, estimates = len(arrays.rows), self.estimates
        parts, unknown = [sparse.csr_array(arrays.rows.x)], np.zeros(n)
        for block, effects, covariance in zip(
            arrays.blocks, estimates.effects, estimates.covariances, strict=True
        ):
            values, vectors = np.linalg.eigh(covariance)
            z, width = block.z @ (vectors * np.sqrt(np.maximum(values, 0))), len(values)
            is_known = block.group >= 0
            unknown += np.sum(z**2, axis=1) * ~is_known
            columns = np.maximum(block.group, 0)[:, None] * width + np.arange(width)
            entries = ((z * is_known[:, None]).ravel(), columns.ravel(), np.arange(n + 1) * width)
            parts.append(sparse.csr_array(entries, (n, effects.size)))
        return sparse.hstack(parts, format="csr"), unknown

    def _predictor_variance(self, test: Arrays) -> np.ndarray:
        """From Henderson's mixed-model equations, given the estimated variances."""
        family, rows = self.reader.family, self.train.rows
        eta = self._predictor(self.train)
        terms = self.estimates.terms(eta, rows.response.trials)
        if family.name == "gaussian":
            weights = terms.phi
        elif family.name == "binomial":
            weights = family.variance(terms)
        else:  # a log link
            weights = np.exp(2 * eta[:, 0]) / family.variance(terms)
        loadings = self._loadings(self.train)[0]
        is_random = np.arange(loadings.shape[1]) >= rows.x.shape[1]
        information = loadings.T @ loadings.multiply(weights[:, None]) + sparse.diags(
            1.0 * is_random
        )
        solve = splu(sparse.csc_matrix(information)).solve
        loadings, variance = self._loadings(test)
        for start in range(0, len(variance), _PIECE_ROWS):
            piece = loadings[start : start + _PIECE_ROWS].toarray().T
            variance[start : start + _PIECE_ROWS] += np.sum(piece * solve(piece), axis=0)
        return variance

    def predictions(self, test: Sample, level: float) -> list[Prediction]:
        family, arrays = self.reader.family, self.reader.read(test.table, response=False)
        if family.has_classes:
            shares = np.zeros((len(test), len(self.problem.classes)))
            seen = np.array(family.response.levels, dtype=int)  # a fold may lack a class
            terms = self.estimates.terms(self._predictor(arrays), arrays.rows.response.trials)
            shares[:, seen] = family.mean(terms)
            return [Prediction(shares)]
        make = self._gaussian if isinstance(family, Gaussian) else self._generalized
        prediction = make(arrays, test.rows.response, interval_tails(level))
        if not self.problem.has_scores_like(family.name):
            prediction.logpdf = None
        return [prediction]

    def _gaussian(self, test: Arrays, response: Response, tails: list[float]) -> Prediction:
        """Student's t, which for least squares is exact."""
        mean, (n, width) = self._predictor(test)[:, 0], self.train.rows.x.shape
        if n <= width or not 0 < self.estimates.precision < np.inf:
            return Prediction(mean)  # a perfect fit says nothing of the noise
        variance = self._predictor_variance(test) + 1 / self.estimates.precision
        law = stats.t(n - width, mean, np.sqrt(variance))
        return Prediction(mean, law.logpdf(response.y), (law.ppf(tails[0]), law.ppf(tails[1])))

    def _generalized(self, test: Arrays, response: Response, tails: list[float]) -> Prediction:
        """A GLM at its estimates. A mixed model's linear predictor is integrated over."""
        eta, y, family = self._predictor(test), response.y, self.reader.family
        grid = _GRID if test.blocks else np.zeros(1)
        sds = np.sqrt(self._predictor_variance(test)) if test.blocks else np.zeros(len(y))
        weights, pieces = special.softmax(-(grid**2) / 2), []
        for start in range(0, len(y), _PIECE_ROWS):
            piece = slice(start, start + _PIECE_ROWS)
            etas = eta[piece, None] + (sds[piece, None] * grid)[..., None]
            if not isinstance(family, Normal):
                # Bounded so that a wild extrapolation scores badly, rather than overflowing
                etas = np.clip(etas, -100, 100)
            trials = np.repeat(test.rows.response.trials[piece], len(grid))
            terms = self.estimates.terms(etas.reshape(len(trials), -1), trials)
            starts = np.arange(len(etas) + 1) * len(grid)
            mixture = Mixture(
                family, starts, np.tile(weights, len(etas)), terms, np.arange(len(trials))
            )
            pieces.append([mixture.moments[0]])
            if not self.problem.has_classes:
                logpdf = mixture.logpdf(y[piece], response.take(piece).censored)
                pieces[-1] += [logpdf, *map(mixture.quantile, tails)]
        mean, *rest = np.hstack(pieces)
        return Prediction(mean, rest[0], (rest[1], rest[2])) if rest else Prediction(mean)
