"""Linear, generalized linear and mixed models.

An engine estimates the parameters, in statsmodels or in R. The data before it and the predictive
distribution after it are built in the same way for all of them.
"""
