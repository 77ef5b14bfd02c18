\name{random_effects}
\alias{random_effects}
\alias{variance_components}
\alias{ranef.dp_regression}
\alias{VarCorr.dp_regression}
\title{Random Effects}
\description{
Each group's departures from its population's coefficients, and their spread. Estimates are posterior
medians. Each population's residual noise is in \code{\link{components}}.
}
\usage{
random_effects(object, level = 0.9)
variance_components(object, level = 0.9)
\method{ranef}{dp_regression}(object, ...)
\method{VarCorr}{dp_regression}(x, sigma = 1, ...)
}
\arguments{
\item{object, x}{A regression with \code{groups}, or with a term such as \code{(1 | group)}.}
\item{level}{The probability of the credible intervals.}
\item{sigma, \dots}{Not used.}
}
\value{
\item{random_effects}{A data frame with a row for each grouping, level and term.}
\item{variance_components}{A data frame of standard deviations, and then correlations.}
\item{ranef, VarCorr}{The same estimates in \pkg{lme4}'s shapes: by grouping, a data frame of levels by
terms, or a covariance matrix. \pkg{lme4} or \pkg{nlme} provides the generics.}
}
\examples{
\dontshow{if ((interactive() || mdplm_available()) && requireNamespace("nlme", quietly = TRUE)) withAutoprint(\{}
fit <- dplm(distance ~ age + (1 | Subject), nlme::Orthodont, chains = 2, seed = 1)
variance_components(fit)
head(nlme::ranef(fit)$Subject)
\dontshow{\})}
}
