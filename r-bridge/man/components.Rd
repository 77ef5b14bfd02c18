\name{components}
\alias{components}
\alias{partition}
\alias{marginal_effects}
\alias{coef.dp_regression}
\alias{coef.dpmixture}
\alias{summary.dp_fit}
\alias{as.mcmc.list.dp_fit}
\title{Reading a Fit}
\description{
The clusters of a fit, their parameters, and the sampler's draws. Clusters are numbered from 0 by
falling size. For an \code{mdplm} they are those of layer 0.
}
\usage{
components(object, level = 0.9)
partition(object, loss = "vi")
marginal_effects(object, newdata = NULL, level = 0.9)
\method{coef}{dp_regression}(object, ...)
\method{coef}{dpmixture}(object, ...)
\method{summary}{dp_fit}(object, ...)
\method{as.mcmc.list}{dp_fit}(x, ...)
}
\arguments{
\item{object, x}{A fit.}
\item{level}{The probability of the credible intervals.}
\item{loss}{What the partition minimizes: \code{"vi"} (variation of information) or
\code{"binder"}.}
\item{newdata}{The rows to average over. By default, the training rows.}
\item{\dots}{Not used.}
}
\value{
\item{components}{A data frame of each cluster's weight, location, coefficients and noise.}
\item{partition}{Each training row's cluster.}
\item{marginal_effects}{A data frame of the average slope of the mean in each variable.}
\item{coef}{A matrix of posterior medians with a row for each cluster: coefficients, or for a
\code{dpmixture} locations.}
\item{summary}{A report that prints, with the elements \code{text}, \code{html} and \code{latex}.}
\item{as.mcmc.list}{For \pkg{coda}, the draws of quantities that do not depend on cluster labels.}
}
\examples{
fit <- dplm(eruptions ~ waiting, faithful, chains = 2, seed = 1)
coef(fit)
table(partition(fit))
marginal_effects(fit)
}
