\name{plot.dp_fit}
\alias{plot.dp_fit}
\title{Plot a Fit}
\description{Draws in base graphics the plots that the Python package draws with matplotlib.}
\usage{
\method{plot}{dp_fit}(x, which = NULL, along = NULL, level = 0.9, newdata = NULL, ...)
}
\arguments{
\item{x}{A fit.}
\item{which}{One of the plots below. By default, the first that suits the fit.}
\item{along}{The covariate on the horizontal axis. For \code{"clusters"}, one or two.}
\item{newdata}{Rows in place of the training rows, for the plots from \code{"observed"} to
\code{"density"}.}
\item{level}{The probability of the bands.}
\item{\dots}{Passed to \code{\link{plot.default}}.}
}
\details{
\tabular{ll}{
\code{"fit"} \tab the mean along a numeric covariate, others typical, with bands \cr
\code{"observed"} \tab observed against fitted values \cr
\code{"effect"} \tab partial dependence, with its band \cr
\code{"residuals"} \tab quantile residuals against fitted values \cr
\code{"predictive_check"} \tab replicated responses beside the observed \cr
\code{"calibration"} \tab observed against stated coverage \cr
\code{"density"} \tab the predictive density of a few rows \cr
\code{"clusters"} \tab the rows by population \cr
\code{"trace"}, \code{"n_clusters"} \tab the chains; the posterior of the number of populations \cr
\code{"path"}, \code{"noise_rates"} \tab an \code{mdplm}'s errors by layer, and by noise rate
}
}
\value{\code{x}, invisibly.}
\examples{
\dontshow{if (interactive() || mdplm_available()) withAutoprint(\{}
fit <- dplm(eruptions ~ waiting, faithful, chains = 2, seed = 1)
plot(fit)
plot(fit, "clusters")
\dontshow{\})}
}
