\name{components}
\alias{components}
\alias{partition}
\alias{membership}
\alias{membership_effects}
\alias{coef.dp_regression}
\alias{coef.dpmixture}
\alias{confint.dp_fit}
\alias{summary.dp_fit}
\title{The Populations of a Fit}
\description{
The populations, their parameters and their members. They are numbered from 0 by falling size. For
an \code{mdplm} they are those of layer 0.
}
\usage{
components(object, level = 0.9)
partition(object, loss = NULL)
membership(object, newdata = NULL)
membership_effects(object, level = 0.9)
\method{coef}{dp_regression}(object, ...)
\method{coef}{dpmixture}(object, ...)
\method{confint}{dp_fit}(object, parm, level = 0.95, ...)
\method{summary}{dp_fit}(object, level = 0.9, ...)
}
\arguments{
\item{object}{A fit.}
\item{level}{The probability of the credible intervals.}
\item{loss}{By default each row gets its most probable population. With \code{"vi"} (variation of
information) or \code{"binder"}, the partition minimizes that loss.}
\item{newdata}{A data frame, whose response counts too if it is there. By default, the training rows.}
\item{parm}{Terms, or the names or numbers of rows of the result. By default, all.}
\item{\dots}{Not used.}
}
\value{
\item{components}{A data frame of each population's weight, location, coefficients and noise.}
\item{partition}{Each training row's population.}
\item{membership}{A matrix of each row's probability of each population.}
\item{membership_effects}{A data frame of how one more unit of each covariate shifts those
probabilities.}
\item{coef}{A matrix of posterior medians with a row for each population: coefficients, or for a
\code{dpmixture} locations.}
\item{confint}{A matrix of credible intervals for those, with rows such as \code{"0: waiting"}.}
\item{summary}{A report that prints, with the elements \code{text}, \code{html} and \code{latex}.}
}
\examples{
\dontshow{if (interactive() || mdplm_available()) withAutoprint(\{}
fit <- dplm(eruptions ~ waiting, faithful, chains = 2, seed = 1)
coef(fit)
confint(fit, "waiting")
table(partition(fit))
membership_effects(fit)
\dontshow{\})}
}
