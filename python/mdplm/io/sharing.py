"""A fit that holds no row's values, for ``save(keep_data=False)``."""

from dataclasses import replace

import numpy as np

from mdplm._native import core
from mdplm.data.expressions import Expression
from mdplm.data.rows import Rows
from mdplm.data.scales import Scale
from mdplm.io.records import Tree
from mdplm.layers.fit import Fit
from mdplm.layers.stack import Stack
from mdplm.mixture.draws import Cells, Draws
from mdplm.mixture.features import Categorical, Continuous, Feature
from mdplm.mixture.fitted import Layer

# No number in the file may rest on fewer rows.
_FEWEST = 5


def _refusal(reason: str, advice: str = "") -> ValueError:
    return ValueError(
        f"keep_data=False cannot leave the rows out, since {reason}. {advice}".strip()
    )


def without_rows(fit: Fit) -> Fit:
    first, *later = fit.stack.stages
    if later:
        raise _refusal(
            "the layers above 0 predict from them",
            "To share a model, use fit.layers[0].save(path, keep_data=False)",
        )
    rows, layer = fit.kept_training().rows if fit.training else None, first.layer
    if rows is None:
        return fit
    if len(rows) < _FEWEST:
        raise _refusal(f"a model of {len(rows)} rows is little else")
    _check_expressions(fit, rows)
    # Unseeded, or the extremes could be worked back.
    rng = np.random.default_rng()
    features = [_blurred(f, rows.x[:, f.source], rng) for f in layer.layout.features]
    if outcome := layer.layout.outcome:
        low, high = outcome.bounds + np.array([-0.1, 0.1]) * rng.uniform(0.1, 1, 2)
        outcome = replace(outcome, bounds=(low, high))
    layout = replace(layer.layout, features=features, outcome=outcome)
    layer = _without_small_levels(
        replace(layer, layout=layout, draws=_without_loners(layer, rows)), rows
    )
    return replace(fit, training=None, probes={}, stack=Stack([replace(first, layer=layer)]))


def _numbers(tree: Tree) -> list[float]:
    if isinstance(tree, dict | list | tuple):
        return [
            x
            for item in (tree.values() if isinstance(tree, dict) else tree)
            for x in _numbers(item)
        ]
    return list(np.ravel(tree)) if isinstance(tree, float | int | np.ndarray | np.number) else []


def _check_expressions(fit: Fit, rows: Rows) -> None:
    schema = fit.schema
    products = [
        *schema.covariates.derived_terms,
        *(p for t in schema.random_terms for p in t.products),
    ]
    sources = [part.source for parts in products for part in parts]
    for expression in [*sources, *schema.offsets, schema.response_expression]:
        if isinstance(expression, Expression):
            knots = [state.get("knots") for state in expression.states.values()]
            if _numbers(knots):
                raise _refusal(
                    f"the knots of {expression.text} are values of rows",
                    "Use poly(), or add the basis to the table as columns",
                )


def _blurred(feature: Feature, x: np.ndarray, rng: np.random.Generator) -> Feature:
    if isinstance(feature, Categorical):
        return feature
    count = int(np.sum(~np.isnan(x)))
    if count < _FEWEST:
        raise _refusal(f"column {feature.column.variable.name!r} has only {count} values")
    shares = np.array_split(feature.points, min(len(feature.points), count // _FEWEST))
    sizes = np.array([len(share) for share in shares])
    points = np.array([share.mean() for share in shares])
    feature = replace(feature, points=points, frequencies=sizes / sizes.sum())
    if not isinstance(feature, Continuous):
        return feature
    margins = rng.uniform(0.001, 0.01, 2)
    scale, kernel_scale = (_widened(s, *margins) for s in (feature.scale, feature.kernel_scale))
    return replace(feature, scale=scale, kernel_scale=kernel_scale)


def _widened(scale: Scale, before: float, after: float) -> Scale:
    """The same map, stated on a wider range than that from the least value to the greatest."""
    if scale.is_constant:
        return scale
    bend = abs(scale.bend)
    before /= 1 + bend  # stays clear of the logarithm's pole
    width, start = 1 + before + after, after if scale.bend < 0 else before
    wider = Scale(
        scale.origin - start * scale.unit,
        width * scale.unit,
        scale.bend * width / (1 - bend * before),
        linear=scale.linear,
    )
    ends = scale.origin + scale.unit * np.array([0.0, 1.0])
    old, new = scale.forward(ends), wider.forward(ends)
    sd = float((new[1] - new[0]) / (old[1] - old[0]))
    return replace(wider, mean=float(new[0] - sd * old[0]), sd=sd)


def _without_loners(layer: Layer, rows: Rows) -> Draws:
    """A row that usually has a cluster nearly to itself could be averaged out of the draws.

    Its small clusters take the parameters of another: a new cluster's, which come last in each
    draw, or else the largest population's.
    """
    draws = layer.draws
    n_rows, firsts = np.bincount(layer.unit_of_rows(rows)), draws.starts[draws.labelled]
    is_alone = np.array([np.bincount(labels, n_rows)[labels] <= 2 for labels in draws.labels])
    is_alone &= is_alone.mean(axis=0) > 0.5
    exposed = draws.shares * len(n_rows) <= 2
    for draw in draws.labelled:  # only there can loners be told from rows that pass through
        exposed[draws.starts[draw] : draws.starts[draw + 1]] = False
    exposed[(firsts[:, None] + draws.labels)[is_alone]] = True
    labels = np.zeros((0, 0), np.uint16) if layer.groups is None else draws.labels
    stand_ins, cells = draws.starts[1:] - 1, draws.cells
    if cells is not None:
        stand_ins = np.lexsort([draws.weights, draws.draw_of_components])[stand_ins]
        parameters = _replaced(cells, _cells_of_loners(layer, cells, rows), cells.starts[1:] - 1)
        cells = replace(cells, parameters=parameters)
    parameters = _replaced(draws, exposed, stand_ins)
    return replace(draws, parameters=parameters, labels=labels, cells=cells)


def _replaced(draws: Draws | Cells, exposed: np.ndarray, stand_ins: np.ndarray) -> np.ndarray:
    others = np.repeat(stand_ins, np.diff(draws.starts))
    return draws.parameters[np.where(exposed, others, np.arange(len(others)))]


def _cells_of_loners(layer: Layer, cells: Cells, rows: Rows) -> np.ndarray:
    """Cells keep no labels, so the covariates tell which rows they hold."""
    exposed = np.zeros(len(cells.weights), dtype=bool)
    arrays = {name: getattr(cells, name) for name in ("parameters", "weights", "starts")}
    arrays["margins"] = cells.weights
    for piece in rows.pieces(256) if cells.parameters.size else ():
        table, missing = layer.layout.encode(piece)
        kernels = layer.layout.blocks(missing)[:-1]
        predictor = core.Predictor(kernels, core.Table(table, missing), arrays, None, np.zeros(0))
        starts, cell, weights, *_ = predictor.mixture(False)
        weights *= cells.weights[cell] < _FEWEST
        is_loner = np.repeat(np.add.reduceat(weights, starts[:-1]) > 0.5, np.diff(starts))
        exposed[cell[is_loner & (weights * layer.draws.count > 0.5)]] = True
    return exposed


def _without_small_levels(layer: Layer, rows: Rows) -> Layer:
    """The effects of a level with one or two rows are nearly its responses, so it becomes new."""
    factors, kept = [], []
    for factor in layer.layout.factors:
        is_kept = np.bincount(factor.cells(rows)[:, 0].astype(int)) > 2
        # The core needs a level, so one that no row can have stands in for none.
        levels = factor.levels[is_kept] if is_kept.any() else np.array([-2])
        factors.append(replace(factor, levels=levels))
        kept.append(np.repeat(is_kept, factor.size * layer.layout.n_mixed_predictors))
    if (effects := layer.draws.effects) is None:
        return layer
    parts = np.split(effects, np.cumsum(list(map(len, kept)))[:-1], axis=1)
    parts = [
        part[:, own] if own.any() else 0 * part[:, : len(own) // len(factor.levels)]
        for part, own, factor in zip(parts, kept, layer.layout.factors, strict=True)
    ]
    layout = replace(layer.layout, factors=factors)
    return replace(layer, layout=layout, draws=replace(layer.draws, effects=np.hstack(parts)))
