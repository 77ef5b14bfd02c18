"""Layers stacked into a multilevel model, and the search for their depth and noise rates."""
