"""The C++ core's interface. Each build of it is a module of its own, and _native.py picks one."""

from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

_Block = Mapping[str, ArrayLike]

class Table:
    def __init__(self, values: np.ndarray, missing: np.ndarray | None) -> None: ...

class PopulationPrior:
    def __init__(self, odds: float, log_mixing_mean: float, log_mixing_sd: float) -> None: ...

class ChainOptions:
    seed: int
    start_clusters: int
    start_parameters: ArrayLike
    start_weights: ArrayLike
    start_cell_parameters: ArrayLike
    start_cell_weights: ArrayLike
    start_shares: ArrayLike
    concentration: float
    concentration_limit: float
    has_populations: bool
    population_prior: PopulationPrior
    fixed_count: int
    group_columns: Sequence[int]
    gibbs: bool
    split_merge_rate: float
    warmup_work: float
    label_stride: int
    keeps_cell_labels: bool
    memory_limit: int

class Chain:
    effort: float
    values: np.ndarray
    def __init__(
        self, blocks: Sequence[_Block], table: Table, starts: Sequence[int], options: ChainOptions
    ) -> None: ...
    @property
    def places(self) -> list[int]: ...
    @property
    def width(self) -> int: ...
    @property
    def cell_width(self) -> int: ...
    @property
    def work(self) -> int: ...
    def run(
        self, warmup: int, draws: int, thin: int = 1, poll: Callable[[int], None] | None = None
    ) -> int: ...
    def take_draws(self) -> dict[str, np.ndarray]: ...

class Predictor:
    def __init__(
        self,
        blocks: Sequence[_Block],
        table: Table,
        posterior: Mapping[str, np.ndarray],
        groups: np.ndarray | None,
        labels: np.ndarray,
    ) -> None: ...
    @property
    def n_means(self) -> int: ...
    def means(self, by_draw: bool) -> np.ndarray: ...
    def log_density(self, by_draw: bool) -> np.ndarray: ...
    def mixture(
        self, given_response: bool
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]: ...
    def log_likelihoods(self, is_rough: bool = False, by_row: bool = False) -> np.ndarray: ...
    def simulate(self, components: np.ndarray, seed: int) -> np.ndarray: ...
    def centred_smoother(self, centres: Table, residuals: np.ndarray) -> np.ndarray: ...

def search_partition(
    labels: np.ndarray, is_binder: bool, start: int, most: int
) -> tuple[float, np.ndarray]: ...
def fit_ridge(
    kernel: object, points: np.ndarray, targets: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]: ...
def ridge_evidence(
    kernel: object, points: np.ndarray, targets: np.ndarray, weights: np.ndarray, probes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]: ...
def grow_trees(
    bins: np.ndarray,
    weights: np.ndarray,
    residuals: np.ndarray,
    n_fitted: int,
    count: int,
    depth: int,
    rate: float,
    seed: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]: ...
def sum_trees(
    values: np.ndarray, columns: np.ndarray, thresholds: np.ndarray, leaves: np.ndarray
) -> np.ndarray: ...
def predict_ridge(
    kernel: object, points: np.ndarray, heights: np.ndarray, queries: np.ndarray
) -> tuple[np.ndarray, np.ndarray]: ...
def kernel_matrix(kernel: object, points: np.ndarray, queries: np.ndarray) -> np.ndarray: ...

class _Quantiles(Protocol):
    def __call__(
        self,
        parameters: list[np.ndarray],
        starts: np.ndarray,
        weights: np.ndarray,
        levels: np.ndarray,
        /,
    ) -> np.ndarray: ...

normal_quantiles: _Quantiles
student_quantiles: _Quantiles
log_gamma_quantiles: _Quantiles
logit_beta_quantiles: _Quantiles
count_quantiles: _Quantiles
