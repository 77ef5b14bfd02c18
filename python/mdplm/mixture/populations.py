"""Populations despite label switching: the likeliest count, and each draw's matched to them."""

from functools import cached_property

import numpy as np

from mdplm.data.rows import Rows, spaced
from mdplm.mixture.clusters import Clusters
from mdplm.mixture.features import Feature
from mdplm.mixture.fitted import Layer
from mdplm.mixture.variances import spreads_and_correlations

_MATCHING_ROUNDS = 4
_PARTITION_CELLS = 10_000_000


def _assigned(costs: np.ndarray) -> np.ndarray:
    """A component for each population, from draws by populations by components.

    Each gets its own where there are enough, and otherwise the nearest.
    """
    chosen = costs.argmin(axis=2)
    has_repeats = (np.diff(np.sort(chosen, axis=1), axis=1) == 0).any(axis=1)
    if has_repeats.any():
        from scipy.optimize import linear_sum_assignment

        for draw in np.flatnonzero(has_repeats):
            populations, components = linear_sum_assignment(costs[draw])
            chosen[draw, populations] = components
    return chosen


class Populations(Clusters):
    """Everything is given the likeliest count, and so from the draws that have it, but the traces.

    Draws are matched by their parameters, as in Fruhwirth-Schnatter (2011), at a cost that does not
    grow with the rows.
    """

    def __init__(self, layer: Layer, rows: Rows) -> None:
        super().__init__(layer, rows)
        draws = layer.draws
        self._counts = draws.n_clusters.ravel()
        self.count = int(np.bincount(self._counts[draws.labelled]).argmax())
        self.is_modal = self._counts == self.count
        self._labelled = np.flatnonzero(self.is_modal[draws.labelled])

    def _match(self) -> np.ndarray:
        layer, draws = self.layer, self.layer.draws
        everything = np.arange(len(draws.weights))
        beta = layer.coefficients(everything)
        if layer.layout.n_mixed_predictors > 1:  # only differences between classes are identified
            beta = beta - beta.mean(axis=1, keepdims=True)
        positive = np.column_stack([layer.precision(everything), draws.weights])
        points = np.hstack([beta.reshape(len(beta), -1), np.log(np.maximum(positive, 1e-300))])

        def nearest(firsts: np.ndarray, count: int) -> np.ndarray:
            own = points[firsts[:, None] + np.arange(count)]
            costs = [
                np.log1p(((own - centre) / spread) ** 2 / 4).sum(axis=2)
                for centre, spread in zip(centres, spreads, strict=True)
            ]
            return firsts[:, None] + _assigned(np.stack(costs, axis=1))

        def spread_of(values: np.ndarray) -> np.ndarray:
            return np.median(np.abs(values - np.median(values, axis=0)), axis=0) + 1e-12

        firsts = draws.starts[:-1]
        some = firsts[self.is_modal][spaced(self.is_modal.sum(), 200)]
        best = firsts[
            np.where(self.is_modal, np.nan_to_num(draws.log_likelihood.ravel()), -np.inf).argmax()
        ]
        centres = points[best : best + self.count]
        spreads = np.tile(
            spread_of(points[(some[:, None] + np.arange(self.count)).ravel()]), (self.count, 1)
        )
        for _ in range(_MATCHING_ROUNDS):
            matched = points[nearest(some, self.count)]
            centres, spreads = np.median(matched, axis=0), spread_of(matched)
        matches = np.empty((draws.count, self.count), dtype=int)
        for count in np.unique(self._counts):
            matches[self._counts == count] = nearest(firsts[self._counts == count], count)
        return matches

    def _unit_probabilities(self, matches: np.ndarray, labelled: np.ndarray) -> np.ndarray:
        """Units by populations, from some rows of the labels."""
        draws = self.layer.draws
        totals = np.zeros((self.count, draws.labels.shape[1]), dtype=np.int32)
        for row in labelled:
            draw = draws.labelled[row]
            own = (matches[draw] - draws.starts[draw]).astype(draws.labels.dtype)
            totals += own[:, None] == draws.labels[row]
        return totals.T / len(labelled)

    @cached_property
    def _numbered(self) -> tuple[np.ndarray, np.ndarray]:
        """Every draw's matches and each unit's probabilities, by falling size."""
        matches, n_units = self._match(), self.layer.draws.labels.shape[1]
        some = spaced(len(self._labelled), max(_PARTITION_CELLS // n_units, 40))
        probabilities = self._unit_probabilities(matches, self._labelled[some])
        sizes = np.bincount(probabilities.argmax(axis=1)[self.units], minlength=self.count)
        order = np.lexsort([-probabilities.sum(axis=0), -sizes])
        return matches[:, order], probabilities[:, order]

    @cached_property
    def matches(self) -> np.ndarray:
        return self._numbered[0][self.is_modal]

    @cached_property
    def of_units(self) -> np.ndarray:
        return self._numbered[1].argmax(axis=1)

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.of_rows, minlength=self.count)

    def partition(self, is_binder: bool) -> np.ndarray:
        """Each of its clusters is numbered as the population that it overlaps most."""
        found = super().partition(is_binder)
        overlaps = np.zeros((1, found.max() + 1, max(self.count, found.max() + 1)))
        np.add.at(overlaps[0], (found, self.of_rows), 1)
        return _assigned(-overlaps)[0][found]

    def training_membership(self) -> np.ndarray:
        return self._numbered[1][self.units]

    def unit_labels(self) -> np.ndarray:
        """Labelled draws by units: each unit's population."""
        draws = self.layer.draws
        populations = np.argsort(self._numbered[0][draws.labelled[self._labelled]], axis=1)
        return np.take_along_axis(
            populations.astype(draws.labels.dtype), draws.labels[self._labelled], 1
        )

    @cached_property
    def _component_shares(self) -> np.ndarray:
        table = np.zeros((len(self.layer.draws.weights), self.count))
        table[self.matches, np.arange(self.count)] = 1
        return table

    def _weights(self) -> np.ndarray:
        return self.layer.draws.weights[self.matches]

    @cached_property
    def _cell_pairs(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each pair of a cell and a component in its draw: those two, and the pair's weight."""
        draws, cells = self.layer.draws, self.layer.draws.cells
        assert cells is not None
        draw = np.repeat(np.arange(draws.count), np.diff(cells.starts))
        counts = self._counts[draw]
        cell = np.repeat(np.arange(len(draw)), counts)
        component = np.arange(len(cell)) + (draws.starts[draw] + counts - counts.cumsum())[cell]
        return cell, component, cells.weights[cell] * cells.shares

    def _kernel_parameters(self, feature: Feature, columns: slice) -> np.ndarray:
        from scipy.sparse import csr_array

        cell, component, weights = self._cell_pairs
        pairs = csr_array((weights / np.bincount(component, weights)[component], (component, cell)))
        assert self.layer.draws.cells is not None
        theta = self.layer.draws.cells.parameters[:, columns]
        return feature.pooled(theta, lambda values: pairs @ values)[self.matches]

    def relabelled(self) -> dict[str, dict[str, np.ndarray]]:
        """By quantity and term: chains by draws by populations.

        A draw with another count gives each population the component nearest to it.
        """
        layer, matches = self.layer, self._numbered[0]
        found = {"weight": {"weight": layer.draws.weights[matches]}}
        found["coefficient"] = self.coefficients_of(matches)
        if shapes := layer.outcome.family.named_shapes(layer.precision(matches)):
            found["noise"] = shapes
        shape = (*layer.draws.n_clusters.shape, self.count)
        return {
            quantity: {term: values.reshape(shape) for term, values in terms.items()}
            for quantity, terms in found.items()
        }

    def checked_traces(self) -> list[np.ndarray]:
        """Those on which the chains must agree, besides the likelihood."""
        counts = self.layer.draws.n_clusters
        spreads = spreads_and_correlations(self.layer).T.reshape(-1, *counts.shape)
        return [counts, *spreads, *self.traces().values()]


def clusters_of(layer: Layer, rows: Rows) -> Clusters:
    return (Populations if layer.layout.has_populations else Clusters)(layer, rows)
