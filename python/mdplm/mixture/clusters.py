"""Clusters despite label switching: one best partition, matched to the clusters of each draw."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pandas as pd

from mdplm._native import core
from mdplm.data.rows import Rows, spaced
from mdplm.mixture.features import Feature
from mdplm.mixture.fitted import Layer

_SEARCH_CELLS = 4_000_000
_MOST_CO_CLUSTERED = 10_000
_MOST_MEMBERS = 20_000


def best_partition(labels: np.ndarray, is_binder: bool) -> np.ndarray:
    """Each unit's cluster, numbered by falling size. ``labels`` is draws by units.

    There are no more clusters than in a typical draw: a loss would give uncertain units their own.
    """
    n = labels.shape[1]
    some = labels[spaced(len(labels), int(np.clip(_SEARCH_CELLS // n, 24, 200)))]
    counts = some.max(axis=1).astype(int) + 1
    most = int(np.quantile(counts, 0.5, method="higher"))
    starts = np.flatnonzero(counts <= most)
    starts = starts[spaced(len(starts), int(np.clip(_SEARCH_CELLS // (4 * some.size), 1, 8)))]
    by_unit = np.ascontiguousarray(some.T, dtype=np.uint16)
    searches = [core.search_partition(by_unit, is_binder, start, most) for start in starts]
    partition = min(searches, key=lambda search: search[0])[1]
    return np.argsort(np.argsort(-np.bincount(partition), kind="stable"))[partition]


def co_clustering(labels: np.ndarray) -> np.ndarray:
    n = labels.shape[1]
    if n > _MOST_CO_CLUSTERED:
        raise ValueError(
            f"a matrix of {n} rows is too large: choose at most {_MOST_CO_CLUSTERED} with rows="
        )
    together = np.zeros((n, n), dtype=np.int32)
    for draw in labels:
        together += draw[:, None] == draw
    return together / len(labels)


class Clusters:
    """The clusters of a joint mixture. ``rows`` are its training rows, as it sees them."""

    def __init__(self, layer: Layer, rows: Rows) -> None:
        self.layer, self.rows = layer, rows
        self.units = layer.unit_of_rows(rows)

    @cached_property
    def of_units(self) -> np.ndarray:
        """Variation of information joins overlapping clusters, even where the count is fixed."""
        draws = self.layer.draws
        return best_partition(draws.labels, is_binder=bool(np.ptp(draws.n_clusters) == 0))

    @cached_property
    def of_rows(self) -> np.ndarray:
        return self.of_units[self.units]

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.of_rows)

    def partition(self, is_binder: bool) -> np.ndarray:
        """Each row's cluster in the partition of least expected loss."""
        return best_partition(self.layer.draws.labels, is_binder)[self.units]

    @cached_property
    def _overlaps(self) -> list[np.ndarray]:
        """For each labelled draw, how many units each of its clusters shares with each of ours."""
        draws, count = self.layer.draws, len(self.sizes)
        return [
            np.bincount(
                labels.astype(np.int64) * count + self.of_units, minlength=size * count
            ).reshape(size, count)
            for labels, size in zip(
                draws.labels, draws.n_clusters.ravel()[draws.labelled], strict=True
            )
        ]

    @cached_property
    def matches(self) -> np.ndarray:
        """Labelled draws by clusters: the component that holds most of the cluster's units."""
        firsts = self.layer.draws.starts[self.layer.draws.labelled]
        return firsts[:, None] + [overlap.argmax(axis=0) for overlap in self._overlaps]

    @cached_property
    def _shares(self) -> list[np.ndarray]:
        """A component stands for the clusters matched to it, or else for those it overlaps."""
        shares = []
        for overlap in self._overlaps:
            matched = overlap * (overlap.argmax(axis=0) == np.arange(len(overlap))[:, None])
            counts = np.where(matched.any(axis=1, keepdims=True), matched, overlap)
            shares.append(counts / counts.sum(axis=1, keepdims=True))
        return shares

    def unit_labels(self) -> np.ndarray:
        """Labelled draws by units: the cluster of ours that each unit's stands for."""
        pairs = zip(self._shares, self.layer.draws.labels, strict=True)
        return np.array([shares.argmax(axis=1).astype(own.dtype)[own] for shares, own in pairs])

    def relabelled(self) -> dict[str, dict[str, np.ndarray]]:
        """Only populations are matched in every draw."""
        return {}

    def traces(self) -> dict[str, np.ndarray]:
        return {
            f"{quantity}[{k}{'' if term == quantity else f', {term}'}]": values[..., k]
            for quantity, terms in self.relabelled().items()
            for k in range(len(self.sizes))
            for term, values in terms.items()
        }

    def training_membership(self) -> np.ndarray:
        pairs = zip(self._shares, self.layer.draws.labels, strict=True)
        return np.asarray(sum(shares[labels] for shares, labels in pairs) / len(self._shares))[
            self.units
        ]

    @cached_property
    def _component_shares(self) -> np.ndarray:
        """Zero for unlabelled draws.

        A new cluster is shared out by size, for want of a better way.
        """
        draws = self.layer.draws
        table = np.zeros((len(draws.weights), len(self.sizes)))
        for draw, shares in zip(draws.labelled, self._shares, strict=True):
            table[draws.starts[draw] : draws.starts[draw + 1]] = self.sizes / self.sizes.sum()
            table[draws.starts[draw] :][: len(shares)] = shares
        return table

    def membership(self, rows: Rows, use_response: bool) -> np.ndarray:
        from scipy.sparse import csr_array

        starts, components, weights, *_ = self.layer.predictor(rows).mixture(use_response)
        shape = (len(rows), len(self._component_shares))
        shares = csr_array((weights, components, starts), shape) @ self._component_shares
        return shares / shares.sum(axis=1, keepdims=True)

    def _member_means(
        self, values: np.ndarray, labels: np.ndarray, fallback: np.ndarray | float
    ) -> np.ndarray:
        """Clusters by columns, over the values that are present."""
        values = np.broadcast_to(values, (len(labels), values.shape[1]))
        is_present, members = ~np.isnan(values), labels == np.arange(len(self.sizes))[:, None]
        counts = members @ is_present.astype(float)
        sums = members @ np.where(is_present, values, 0)
        return np.where(counts > 0, sums / np.maximum(counts, 1), fallback)

    @cached_property
    def _sample(self) -> np.ndarray:
        """Enough rows of every cluster to average over."""
        rank = pd.Series(self.of_rows).groupby(self.of_rows).cumcount().to_numpy()
        return np.flatnonzero(rank % -(-self.sizes // _MOST_MEMBERS)[self.of_rows] == 0)

    @cached_property
    def coefficients(self) -> dict[str, np.ndarray]:
        return self.coefficients_of(self.matches)

    def coefficients_of(self, matches: np.ndarray) -> dict[str, np.ndarray]:
        """Draws by clusters for each term, in the user's units.

        The slope of a transformed column is its average over the cluster's rows, and the intercept
        puts that line through the cluster's mean. Classes are compared with the first.
        """
        layer, outcome = self.layer, self.layer.outcome
        x, labels = self.rows.x[self._sample], self.of_rows[self._sample]
        beta = layer.coefficients(matches) * outcome.spread
        intercept = outcome.baseline + beta[..., 0]
        place = int(layer.layout.has_intercept)
        for feature in (feature for feature in layer.layout.features if feature.names):
            values, usual = x[:, feature.source], feature.points[len(feature.points) // 2, None]
            slope, inner, raw = (
                self._member_means(view(values), labels, view(usual))[:, None, :]
                for view in (feature.slopes, feature.regressors, feature.raw_regressors)
            )
            part = beta[..., place : (place := place + len(feature.names))]
            intercept = intercept + np.sum(part * (inner - slope * raw), axis=-1)
            part *= slope
        if layer.layout.has_intercept:
            beta[..., 0] = intercept
        return outcome.family.named_coefficients(
            beta, layer.layout.term_names, layer.precision(matches)
        )

    def _weights(self) -> np.ndarray:
        """Given the sizes of a draw's clusters, their weights are Dirichlet."""
        draws, rng = self.layer.draws, np.random.default_rng(0)
        weights = []
        for shares, start in zip(self._shares, draws.starts[draws.labelled], strict=True):
            weights.append(rng.dirichlet(draws.weights[start : start + len(shares)]) @ shares)
        return np.array(weights)

    def _kernel_parameters(self, feature: Feature, columns: slice) -> np.ndarray:
        return self.layer.draws.parameters[self.matches, columns]

    def _quantities(self) -> Iterator[tuple[str, dict[str, np.ndarray]]]:
        layer, draws = self.layer, self.layer.draws
        yield "weight", {"weight": self._weights()}
        for j, start in layer.layout.kernel_parameters(draws.block_starts).items():
            feature = layer.layout.features[j]
            columns = slice(start, start + max(len(feature.column.variable.levels), 1))
            yield "location", feature.locations(self._kernel_parameters(feature, columns))
        if layer.layout.outcome is not None:
            yield "coefficient", self.coefficients
            yield "noise", layer.outcome.family.named_shapes(layer.precision(self.matches))

    def table(self, tails: list[float]) -> pd.DataFrame:
        names = [
            (quantity, term, draws)
            for quantity, terms in self._quantities()
            for term, draws in terms.items()
        ]
        estimate, lower, upper = np.quantile(
            np.stack([draws for *_, draws in names], axis=-1), [0.5, *tails], axis=0
        )
        count = len(self.sizes)
        return pd.DataFrame(
            {
                "cluster": np.repeat(np.arange(count), len(names)),
                "size": np.repeat(self.sizes, len(names)),
                "quantity": [quantity for quantity, *_ in names] * count,
                "term": [term for _, term, _ in names] * count,
                "estimate": estimate.ravel(),
                "lower": lower.ravel(),
                "upper": upper.ravel(),
            }
        )
