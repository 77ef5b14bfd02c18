"""The draws that a layer keeps."""

from dataclasses import dataclass, replace

import numpy as np

from mdplm.data.rows import spaced


def _spans(sizes: np.ndarray, kept: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which elements belong to the kept draws, and where each of those draws then starts."""
    return np.repeat(np.isin(np.arange(len(sizes)), kept), sizes), np.r_[0, sizes[kept].cumsum()]


@dataclass(frozen=True)
class Cells:
    """What describes the covariates, with a row for each cell, draw after draw.

    A draw's last cells come from the base measure. ``shares`` has, cell after cell, the share of
    each of its draw's populations. ``mixing`` is gamma, chains by draws.
    """

    parameters: np.ndarray
    weights: np.ndarray
    starts: np.ndarray
    shares: np.ndarray
    mixing: np.ndarray


@dataclass(frozen=True)
class Draws:
    """A draw's components are its populations, weighted by their shares.

    A joint mixture has no ``cells``. Its components are its clusters, weighted by size, and then
    draws from the base measure.

    ``parameters`` and ``weights`` have a row for each component, draw after draw and chain after
    chain. ``labels`` has a row for each of ``labelled`` draws, and a column for each unit.
    ``hyperparameters``, ``effects`` and ``effect_covariances`` have a row for each draw.
    """

    parameters: np.ndarray
    weights: np.ndarray
    starts: np.ndarray
    n_clusters: np.ndarray
    concentration: np.ndarray
    log_likelihood: np.ndarray
    labels: np.ndarray
    labelled: np.ndarray
    block_starts: list[int]
    cells: Cells | None = None
    hyperparameters: np.ndarray | None = None
    effects: np.ndarray | None = None
    effect_covariances: np.ndarray | None = None

    @property
    def count(self) -> int:
        return int(self.n_clusters.size)

    @property
    def draw_of_components(self) -> np.ndarray:
        return np.repeat(np.arange(self.count), np.diff(self.starts))

    @property
    def shares(self) -> np.ndarray:
        """The weights, summing to one in each draw."""
        totals = np.add.reduceat(self.weights, self.starts[:-1])
        return self.weights / totals[self.draw_of_components]

    def arrays(self) -> dict[str, np.ndarray]:
        """As the core's predictor reads them."""
        names = ("parameters", "weights", "starts")
        found = {name: getattr(self, name) for name in (*names, "effects", "effect_covariances")}
        if self.cells is not None:
            found |= {f"cell_{name}": getattr(self.cells, name) for name in names}
            found["shares"] = self.cells.shares
        return {name: values for name, values in found.items() if values is not None}

    def thinned(self, most: int) -> "Draws":
        return self if self.count <= most else self.take(spaced(self.count, most))

    def take(self, kept: np.ndarray) -> "Draws":
        """Some draws, in their order: one chain, or a chain for each row of ``kept``."""
        by_chain, kept = np.atleast_2d(kept), kept.ravel()
        own, starts = _spans(np.diff(self.starts), kept)
        cells, is_labelled = self.cells, np.isin(self.labelled, kept)
        if cells is not None:
            sizes = np.diff(cells.starts)
            own_cells, cell_starts = _spans(sizes, kept)
            cells = Cells(
                cells.parameters[own_cells],
                cells.weights[own_cells],
                cell_starts,
                cells.shares[_spans(sizes * np.diff(self.starts), kept)[0]],
                cells.mixing.ravel()[by_chain],
            )
        traces = ("n_clusters", "concentration", "log_likelihood")
        tables = ("hyperparameters", "effects", "effect_covariances")
        return replace(
            self,
            parameters=self.parameters[own],
            weights=self.weights[own],
            starts=starts,
            labels=self.labels[is_labelled[: len(self.labels)]],
            labelled=np.searchsorted(kept, self.labelled[is_labelled]),
            cells=cells,
            **{name: getattr(self, name).ravel()[by_chain] for name in traces},
            **{name: rows[kept] for name in tables if (rows := getattr(self, name)) is not None},
        )
