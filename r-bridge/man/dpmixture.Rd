\name{dpmixture}
\alias{dpmixture}
\alias{predict.dpmixture}
\alias{fitted.dpmixture}
\alias{simulate.dpmixture}
\title{Density Estimation and Clustering}
\description{Fits a Dirichlet process mixture with no response.}
\usage{
dpmixture(formula = ~., data = list(), ..., groups = NULL, seed = NULL)
\method{predict}{dpmixture}(object, newdata = NULL,
        type = c("cluster", "membership", "log_density"), ...)
\method{fitted}{dpmixture}(object, ...)
\method{simulate}{dpmixture}(object, nsim = 1, seed = NULL, ...)
}
\arguments{
\item{formula}{A one-sided formula, or a data frame to use all of.}
\item{data, groups, seed}{As for \code{\link{mdplm}}.}
\item{\dots}{For \code{dpmixture}: \code{n_components}, \code{kinds}, \code{prior} and the sampler's
options, as for \code{\link{mdplm}}.}
\item{object}{A fit.}
\item{nsim}{How many new rows to draw.}
\item{newdata}{A data frame. By default, the training rows.}
\item{type}{Each row's most probable cluster, its probability of each cluster, or its log predictive
density.}
}
\value{
\code{dpmixture} returns a fit of the classes \code{"dpmixture"} and \code{"dp_fit"}.
\code{predict} returns a vector, or a matrix for memberships. \code{fitted} returns the
\code{\link{partition}}, and \code{simulate} a data frame.
}
\examples{
\dontshow{if (interactive() || mdplm_available()) withAutoprint(\{}
set.seed(1)
mixture <- dpmixture(faithful, chains = 2)
coef(mixture)
predict(mixture, data.frame(eruptions = 3, waiting = 65), "membership")
\dontshow{\})}
}
