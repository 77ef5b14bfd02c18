"""The names of a layer's hyperparameters, in the order that the core's blocks record them."""

from collections.abc import Iterator

import numpy as np

from mdplm.mixture.fitted import Layer
from mdplm.mixture.layout import Layout

_OF_KERNELS = {"count": "rate", "circular": "concentration"}


def _normal(name: str, elements: list[str]) -> Iterator[str]:
    return (f"{name}_{part}[{each}]" for part in ("mean", "precision") for each in elements)


def _names(layout: Layout) -> Iterator[str]:
    continuous = [feature.column.variable.name for feature in layout.gaussian.values()]
    yield from _normal("location", continuous)
    if continuous and layout.is_full:
        yield from ["covariance_degrees", *map("covariance_variance[{}]".format, continuous)]
    else:
        yield from (f"covariance_{p}[{x}]" for x in continuous for p in ("degrees", "variance"))
    for j, feature in enumerate(layout.features):
        variable = feature.column.variable
        if feature.locates and j not in layout.gaussian:
            if name := _OF_KERNELS.get(variable.kind):
                yield from (f"{name}_{part}[{variable.name}]" for part in ("degrees", "variance"))
            else:
                yield f"smoothing[{variable.name}]"
    if layout.outcome is None:
        return
    count = layout.outcome.family.n_predictors
    for c in range(count):
        yield from _normal("coefficient", [f"{c}, " * (count > 1) + t for t in layout.term_names])
    if "noise_scale" in layout.blocks(None)[-1]:
        yield from ("noise_degrees", "noise_variance")
    else:
        yield from _normal("dispersion", list(map(str, range(layout.outcome.family.n_shapes))))


def hyperparameters(layer: Layer) -> dict[str, np.ndarray]:
    """Each is chains by draws."""
    draws = layer.draws
    if draws.hyperparameters is None:
        return {}
    values = draws.hyperparameters.T.reshape(-1, *draws.n_clusters.shape)
    return dict(zip(_names(layer.layout), values.copy(), strict=True))
