\name{contrast}
\alias{contrast}
\alias{marginal_effects}
\alias{partial_dependence}
\alias{mean_draws}
\title{Effects on the Mean}
\description{Posterior draws of the mean response, and effects that are averages of them over rows.}
\usage{
contrast(object, a, b, by = NULL, scale = c("difference", "ratio"),
         level = 0.9, groups = NULL, offset = NULL, exposure = NULL,
         trials = NULL)
marginal_effects(object, newdata = NULL, level = 0.9, by = NULL,
                 groups = NULL, offset = NULL, exposure = NULL, trials = NULL)
partial_dependence(object, name, newdata = NULL, level = 0.9)
mean_draws(object, newdata = NULL, layer = NULL, groups = NULL,
           offset = NULL, exposure = NULL, trials = NULL)
}
\arguments{
\item{object}{A regression.}
\item{a, b}{Two data frames of the same rows, such as all of them treated and all untreated.}
\item{by}{A column's name, or a vector, within each of whose values to average.}
\item{scale}{Whether the average for \code{a} is less that for \code{b}, or over it.}
\item{level}{The probability of the credible intervals.}
\item{newdata}{The rows. By default, the training rows.}
\item{name}{The covariate to set to each of a grid of values.}
\item{layer, groups, offset, exposure, trials}{As for \code{\link{predict.dp_regression}}.}
}
\details{
With \code{cbind(successes, failures)} the mean is a probability.

\code{marginal_effects} takes each column of a term that R evaluates, such as \code{ns(x, 4)}, as a
variable. The \pkg{marginaleffects} package gives the slope in \code{x} itself: its functions take
these fits, and with \pkg{collapse} installed they work from \code{mean_draws}.
}
\value{
\code{mean_draws} returns an array of draws by rows, and by any classes. The others return a data
frame with the columns \code{estimate}, \code{sd}, \code{lower} and \code{upper}:
\code{marginal_effects} for the average slope in each variable, or its change from the first level.
}
\examples{
\dontshow{if (interactive() || mdplm_available()) withAutoprint(\{}
fit <- dplm(len ~ supp * dose, ToothGrowth, chains = 2, seed = 1)
juice <- transform(ToothGrowth, supp = "OJ")
contrast(fit, juice, transform(juice, supp = "VC"), by = "dose")
marginal_effects(fit)
\dontshow{\})}
}
