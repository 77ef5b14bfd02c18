"""Layers of mixtures, and the search that adds them (Lee's Procedure 1)."""
