"""Simulated and real data sets (docs/datasets.md)."""

from mdplm.datasets.bridges import bridge_costs
from mdplm.datasets.real import load_cmb, load_concrete, load_prostate, load_solar_flare
from mdplm.datasets.simulations import dose_response, heteroscedastic, hidden_effect, line_and_cubic

__all__ = [
    "bridge_costs",
    "dose_response",
    "heteroscedastic",
    "hidden_effect",
    "line_and_cubic",
    "load_cmb",
    "load_concrete",
    "load_prostate",
    "load_solar_flare",
]
