\name{predict.dp_regression}
\alias{predict.dp_regression}
\alias{fitted.dp_regression}
\alias{residuals.dp_regression}
\alias{simulate.dp_regression}
\title{Predictions, Fitted Values and Residuals}
\description{The mean response, with an interval for that mean or for a new observation.}
\usage{
\method{predict}{dp_regression}(object, newdata = NULL,
        interval = c("none", "confidence", "prediction"), level = 0.95,
        type = "response", layer = NULL, groups = NULL, offset = NULL,
        exposure = NULL, trials = NULL, censored = NULL, at = NULL, ...)
\method{fitted}{dp_regression}(object, ...)
\method{residuals}{dp_regression}(object, type = c("response", "quantile"), ...)
\method{simulate}{dp_regression}(object, nsim = 1, seed = NULL, newdata = NULL, ...)
}
\arguments{
\item{object}{A fit from \code{\link{mdplm}}, \code{dplm} or \code{dpglm}.}
\item{newdata}{A data frame. By default, the rows that the fit used.}
\item{interval}{\code{"confidence"} is a credible interval for the mean, and \code{"prediction"} a
central interval for a new observation.}
\item{level}{The interval's probability.}
\item{type}{For \code{predict}: the mean \code{"response"}; the predictive \code{"quantile"},
\code{"cdf"} or \code{"survival"} function at \code{at}; or the \code{"log_density"} of each row's own
response, which for a censored row is the log probability of its tail. A mixture has no single linear
predictor. For \code{residuals}, \code{"quantile"} gives normal scores in the predictive distribution.}
\item{at}{Probabilities, or values of the response. Several give a column each.}
\item{nsim, seed}{How many responses to draw for each row, and the seed as for \code{\link{mdplm}}.}
\item{layer}{Stops an \code{mdplm} at an earlier layer.}
\item{groups, offset, exposure, trials, censored}{For \code{newdata}, where the fit got these as vectors or
to override its columns. \code{groups = NA} predicts for a new group.}
\item{\dots}{Not used.}
}
\details{
For a binary response the mean is the probability of the second level. With \code{trials} it is the
expected number of successes.

With \code{cbind(successes, failures)} it is a probability, as for \code{\link{glm}}. A prediction
interval, a quantile and \code{at} are then for the share of successes in the row's trials, which are \code{trials}, or else the
sum of the two counts if \code{newdata} has them, or else one.
}
\value{
A vector named by row. With an interval, a matrix with the columns \code{fit}, \code{lwr} and
\code{upr}. For a multinomial or ordinal response, a matrix with a column for each class.
\code{simulate} returns a data frame with a column for each draw; its rows are independent.
}
\examples{
\dontshow{if (interactive() || mdplm_available()) withAutoprint(\{}
fit <- dplm(eruptions ~ waiting, faithful, chains = 2, seed = 1)
predict(fit, data.frame(waiting = c(50, 68, 85)), interval = "prediction")
\dontshow{\})}
}
