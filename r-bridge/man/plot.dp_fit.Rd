\name{plot.dp_fit}
\alias{plot.dp_fit}
\title{Plot a Fit}
\description{Draws a fit in base graphics.}
\usage{
\method{plot}{dp_fit}(x, which = NULL, along = NULL, level = 0.9, ...)
}
\arguments{
\item{x}{A fit.}
\item{which}{\code{"fit"}, the mean along one covariate with the others typical, inside its credible
and predictive bands; \code{"observed"}, observed against fitted values; \code{"clusters"}, the rows
by cluster; or \code{"trace"}, the chains. By default, the first of these that suits the fit.}
\item{along}{The numeric covariate on the horizontal axis. For \code{"clusters"}, one or two.}
\item{level}{The probability of the bands.}
\item{\dots}{Passed to \code{\link{plot.default}}.}
}
\value{\code{x}, invisibly.}
\examples{
fit <- dplm(eruptions ~ waiting, faithful, chains = 2, seed = 1)
plot(fit)
plot(fit, "clusters")
}
