"""Runs the core on a reference model, and reads its draws back."""

import numpy as np

from exactness.reference.mixture import CONCENTRATION_LIMIT, States
from mdplm._native import core


def descriptions(mixture):
    return [block.settings() for block in mixture.blocks]


def core_table(values, missing):
    return core.Table(values, missing.astype(np.uint8) if missing.any() else None)


def new_chain(mixture, table, seed, response_settings=(), **options):
    settings = core.ChainOptions()
    settings.seed, settings.concentration = seed, mixture.concentration
    settings.concentration_limit = CONCENTRATION_LIMIT
    for name, value in options.items():
        setattr(settings, name, value)
    is_grouped = mixture.n_rows > mixture.n_units
    starts = np.cumsum([0, *mixture.unit_sizes]).tolist() if is_grouped else []
    blocks = descriptions(mixture)
    blocks[-1].update(response_settings)
    return core.Chain(blocks, core_table(table, mixture.missing), starts, settings)


def step(chain, sweeps=1):
    """One draw, with the table as the chain has completed it."""
    chain.run(0, 1, sweeps)
    draw = chain.take_draws()
    draw["values"] = chain.values
    return draw


def joined(draws, name):
    return np.concatenate([draw[name] for draw in draws])


def read_clusters(mixture, chain, parameters):
    parts = np.split(parameters.reshape(-1, chain.width), chain.places[1:], axis=1)
    return [block.read(part) for block, part in zip(mixture.blocks, parts, strict=True)]


def read_states(mixture, chain, draws):
    """From the results of ``step`` on any chains of the same model as ``chain``."""
    n, sizes = len(draws), joined(draws, "n_components")
    ends = sizes.cumsum()
    return States(
        joined(draws, "concentration"),
        joined(draws, "hyperparameters").reshape(n, -1),
        read_clusters(mixture, chain, joined(draws, "parameters")),
        joined(draws, "labels").reshape(n, -1) + (ends - sizes)[:, None],
        ends - 1,
        joined(draws, "values").reshape(n, mixture.n_rows, -1),
    )
