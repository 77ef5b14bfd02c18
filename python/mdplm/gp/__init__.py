"""The Gaussian process that gives the default overfit direction."""
