\name{tidy.dp_fit}
\alias{tidy.dp_fit}
\alias{glance.dp_fit}
\alias{augment.dp_fit}
\title{A Fit as Tidy Tables}
\description{Methods for the generics that \pkg{broom} and \pkg{generics} provide.}
\usage{
\method{tidy}{dp_fit}(x, effects = c("fixed", "components", "ran_pars", "ran_vals"),
     conf.level = 0.95, ...)
\method{glance}{dp_fit}(x, ...)
\method{augment}{dp_fit}(x, data = NULL, newdata = NULL, interval = "none",
        conf.level = 0.95, ...)
}
\arguments{
\item{x}{A fit.}
\item{effects}{The rows of \code{coef}, \code{\link{components}}, \code{\link{variance_components}} or
\code{\link{random_effects}}.}
\item{conf.level}{The probability of the intervals.}
\item{data}{The table of the fit, to keep the columns that it did not use.}
\item{newdata}{Other rows.}
\item{interval}{As for \code{\link{predict.dp_regression}}.}
\item{\dots}{Not used.}
}
\value{
\item{tidy}{A data frame of estimates, with \code{conf.low} and \code{conf.high}.}
\item{glance}{One row: the likeliest number of populations and its probability, the layer of
prediction, \code{\link[=logLik.dp_fit]{logLik}}, WAIC, and the worst R-hat and effective sample size.}
\item{augment}{The rows with their most probable \code{.cluster} and its \code{.probability}. A
regression adds \code{.fitted}, any \code{.lower} and \code{.upper}, and for the training rows
\code{.resid}.}
}
\examples{
\dontshow{if ((interactive() || mdplm_available()) && requireNamespace("generics", quietly = TRUE)) withAutoprint(\{}
fit <- dplm(eruptions ~ waiting, faithful, chains = 2, seed = 1)
generics::tidy(fit)
generics::glance(fit)
head(generics::augment(fit))
\dontshow{\})}
}
