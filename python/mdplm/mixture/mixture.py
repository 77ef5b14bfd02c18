"""The predictive distributions of some rows, each a finite mixture, in the family's inner units."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from mdplm.families import Family, Terms, VonMises
from mdplm.families.von_mises import wrap


@dataclass(frozen=True)
class Mixture:
    """Row i has the terms from ``starts[i]`` up to ``starts[i + 1]``, whose weights sum to one."""

    family: Family
    starts: np.ndarray
    weights: np.ndarray
    terms: Terms
    components: np.ndarray

    def __len__(self) -> int:
        return len(self.starts) - 1

    def spread_out(self, values: np.ndarray) -> np.ndarray:
        """One value for each row, repeated for each of its terms."""
        return np.repeat(values, np.diff(self.starts), axis=0)

    def average(self, values: np.ndarray) -> np.ndarray:
        weights = self.weights if values.ndim == 1 else self.weights[:, None]
        return np.add.reduceat(weights * values, self.starts[:-1], axis=0)

    def take(self, kept: np.ndarray) -> "Mixture":
        index = np.flatnonzero(self.spread_out(kept))
        starts = np.r_[0, np.diff(self.starts)[kept].cumsum()]
        return Mixture(
            self.family, starts, self.weights[index], self.terms.take(index), self.components[index]
        )

    def stretched(self, factor: float) -> "Mixture":
        """A Gaussian mixture with each term's standard deviation multiplied by ``factor``."""
        if factor == 1:
            return self
        return replace(self, terms=replace(self.terms, phi=self.terms.phi / factor**2))

    def pooled(self, other: "Mixture", share: float) -> "Mixture":
        """``share`` of this mixture and the rest of the other, for the same rows."""
        rows = np.arange(len(self))
        order = np.argsort(np.r_[self.spread_out(rows), other.spread_out(rows)], kind="stable")

        def merged(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
            return np.concatenate([ours, theirs])[order]

        return Mixture(
            self.family,
            self.starts + other.starts,
            merged(share * self.weights, (1 - share) * other.weights),
            Terms(*map(merged, vars(self.terms).values(), vars(other.terms).values())),
            merged(self.components, other.components),
        )

    @cached_property
    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        """The means and standard deviations; for angles, the circular ones."""
        means = self.family.mean(self.terms)
        if isinstance(self.family, VonMises):
            resultant = self.average(means * self.family.resultant(self.terms)[:, None])
            length = np.clip(np.linalg.norm(resultant, axis=1), 1e-300, 1)
            return self.family.link(resultant)[:, 0], np.sqrt(-2 * np.log(length))
        means = self.family.report(means, self.terms.trials)
        mean = self.average(means)
        between = (means - self.spread_out(mean)) ** 2
        return mean, np.sqrt(self.average(self.family.variance(self.terms) + between))

    def _is_possible(self, y: np.ndarray) -> np.ndarray:
        possible = np.isfinite(y) & (y >= self.family.lowest)
        return possible & (y == np.floor(y)) if self.family.is_discrete else possible

    def term_logpdf(self, y: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            return self.family.logpdf(self.spread_out(y), self.terms)

    def logpdf(self, y: np.ndarray, censored: np.ndarray | None = None) -> np.ndarray:
        """A censored row gets the log probability of its tail, which includes y."""
        if censored is not None:
            logs, right, left = self.logpdf(y), censored > 0, censored < 0
            with np.errstate(divide="ignore"):
                logs[right] = np.log(self.take(right).sf(np.nextafter(y[right], -np.inf)))
                logs[left] = np.log(self.take(left).cdf(y[left]))
            return logs
        possible = self._is_possible(y)
        logs = self.term_logpdf(np.where(possible, y, 0))
        peak = np.maximum(np.maximum.reduceat(logs, self.starts[:-1]), -1e300)
        with np.errstate(divide="ignore"):
            total = peak + np.log(self.average(np.exp(logs - self.spread_out(peak))))
        return np.where(possible, total, np.where(np.isnan(y), np.nan, -np.inf))

    def _cumulative(self, y: np.ndarray) -> np.ndarray:
        return self.average(self.family.cdf(self.spread_out(y), self.terms))

    def cdf(self, y: np.ndarray) -> np.ndarray:
        """An angle's is measured from the point opposite its circular mean."""
        if isinstance(self.family, VonMises):
            centre = self.moments[0]
            below = self._cumulative(centre + wrap(y - centre)) - self._cumulative(centre - np.pi)
            return np.clip(below, 0, 1)
        y = np.floor(y) if self.family.is_discrete else y
        possible = self._is_possible(y)
        below = np.minimum(self._cumulative(np.where(possible, y, 0)), 1)
        return np.where(possible, below, np.where(np.isnan(y), np.nan, y > 0))

    def sf(self, y: np.ndarray) -> np.ndarray:
        if isinstance(self.family, VonMises):
            return 1 - self.cdf(y)
        y = np.floor(y) if self.family.is_discrete else y
        possible = self._is_possible(y)
        above = self.average(self.family.sf(self.spread_out(np.where(possible, y, 0)), self.terms))
        return np.where(possible, np.minimum(above, 1), np.where(np.isnan(y), np.nan, y < 0))

    def quantile(self, q: float | np.ndarray) -> np.ndarray:
        """At one level, or one for each row."""
        return self.quantiles(np.reshape(q, (-1, 1)))[:, 0]

    def quantiles(self, levels: np.ndarray) -> np.ndarray:
        """Rows by levels, which must rise along that axis."""
        self.family.cdf(np.zeros(0), self.terms.take(np.zeros(0, dtype=int)))  # fails if unordered
        levels = np.broadcast_to(levels, (len(self), levels.shape[-1]))
        if self.family.has_classes:
            through = np.cumsum(self.average(self.family.mean(self.terms)), axis=1)
            return np.sum(through[:, None, :-1] < levels[..., None], axis=2)
        values = self._by_law(levels)
        for found, q in zip(values.T, levels.T, strict=True):
            if (is_left := np.isnan(found)).any():
                found[is_left] = self.take(is_left)._by_cdf(q[is_left])
        return values

    def _by_law(self, levels: np.ndarray) -> np.ndarray:
        """NaN where the core's solver does not serve."""
        law, weights = self.family.law(self.terms), self.weights
        if law is None:
            return np.full(levels.shape, np.nan)
        if law.zero is not None:
            weights, levels = weights * (1 - law.zero), levels - self.average(law.zero)[:, None]
        return law.restore(law.solver(law.parameters, self.starts, weights, levels))

    def _by_cdf(self, q: np.ndarray) -> np.ndarray:
        mean, sd = self.moments
        target = q.copy()
        if isinstance(self.family, VonMises):
            low, high = mean - np.pi, mean + np.pi
            target += self._cumulative(low)
        else:  # Cantelli's inequality
            low = np.maximum(mean - sd * np.sqrt((1 - q) / q), self.family.lowest)
            high = mean + sd * np.sqrt(q / (1 - q))
        if self.family.has_zero_part:
            low, high = np.array([low, high]) * (self._cumulative(np.zeros(len(self))) < q)
        guess = np.clip(mean + sd * special.ndtri(q), low, high)
        if self.family.is_discrete:
            low, high, guess = np.floor(low) - 1, np.ceil(high), np.floor(guess)
        return self._solve(target, low, high, guess, 1e-7 * np.min(np.minimum(q, 1 - q)))

    def _solve(
        self, target: np.ndarray, low: np.ndarray, high: np.ndarray, y: np.ndarray, tolerance: float
    ) -> np.ndarray:
        """Newton's method, kept inside a shrinking bracket. Rows leave as they converge."""
        result, active, mixture = np.empty(len(self)), np.arange(len(self)), self
        for iteration in range(400):
            error = mixture._cumulative(y) - target
            low, high = np.where(error < 0, y, low), np.where(error < 0, high, y)
            with np.errstate(all="ignore"):
                newton = y - error / mixture.average(np.exp(mixture.term_logpdf(y)))
            middle = low / 2 + high / 2
            if self.family.is_discrete:
                newton, middle = np.clip(np.round(newton), low + 1, high - 1), np.floor(middle)
            is_inside = (low < newton) & (newton < high) & (iteration < 6 or iteration % 2 == 0)
            done = (middle <= low) | (middle >= high)
            if self.family.is_discrete:
                result[active] = high
            else:
                result[active] = np.where(is_inside, newton, y)
                # Newton's step squares the error, so it need not be checked.
                done |= np.abs(error) < np.where(is_inside, 300 * tolerance, tolerance)
            y = np.where(is_inside, newton, middle)
            if done.all():
                break
            if done.any():
                mixture = mixture.take(~done)
                active, target, low, high, y = (a[~done] for a in (active, target, low, high, y))
        return result

    def sample(self, size: int, rng: np.random.Generator) -> np.ndarray:
        """Samples by rows."""
        places = np.arange(len(self)) + rng.random((size, len(self)))
        chosen = np.searchsorted(np.cumsum(self.weights), places)
        chosen = np.clip(chosen, self.starts[:-1], self.starts[1:] - 1)
        return self.family.draw(self.terms.take(chosen.ravel()), rng).reshape(size, len(self))
