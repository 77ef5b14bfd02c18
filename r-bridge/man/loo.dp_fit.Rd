\name{loo.dp_fit}
\alias{loo.dp_fit}
\alias{waic.dp_fit}
\alias{logLik.dp_fit}
\alias{as_draws.dp_fit}
\alias{as.mcmc.list.dp_fit}
\title{Draws and the Log Likelihood}
\description{
The sampler's draws for \pkg{posterior} and \pkg{coda}, and the pointwise log likelihood for \pkg{loo}.
}
\usage{
\method{loo}{dp_fit}(x, ...)
\method{waic}{dp_fit}(x, ...)
\method{logLik}{dp_fit}(object, ...)
\method{as_draws}{dp_fit}(x, ...)
\method{as.mcmc.list}{dp_fit}(x, ...)
}
\arguments{
\item{x, object}{A fit.}
\item{\dots}{Passed to \pkg{loo}'s functions. The others do not use it.}
}
\details{
A regression's likelihood is that of each response given its covariates, and given its group's
population and effects. So \code{loo} leaves out rows, and not groups.

\code{logLik} is the log pointwise predictive density. Its \code{df} is WAIC's effective number of
parameters, so \code{\link{AIC}} gives WAIC.
}
\value{
An object of the generic's usual class. Draws hold each population's relabelled parameters, the
variance components and the hyperparameters.
}
\examples{
\dontshow{if ((interactive() || mdplm_available()) && requireNamespace("loo", quietly = TRUE)) withAutoprint(\{}
fit <- dplm(eruptions ~ waiting, faithful, chains = 2, seed = 1)
AIC(fit, lm(eruptions ~ waiting, faithful))
loo::loo(fit)
\dontshow{\})}
}
