"""Simulated and real data sets."""

from mdplm.datasets.simulations import heteroscedastic, hidden_effect, line_and_cubic

__all__ = ["heteroscedastic", "hidden_effect", "line_and_cubic"]
