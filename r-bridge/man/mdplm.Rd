\name{mdplm}
\alias{mdplm}
\alias{dplm}
\alias{dpglm}
\title{Dirichlet Process Mixtures of Regressions}
\description{
\code{dplm} fits a mixture of Gaussian linear models that finds how many populations there are, and
\code{dpglm} one of generalized linear models.
\code{mdplm} stacks layers of them, and chooses the depth by
cross-validation.
}
\usage{
mdplm(formula, data = list(), family = NULL, ..., groups = NULL,
      offset = NULL, exposure = NULL, trials = NULL, censored = NULL,
      seed = NULL)
dplm(formula, data = list(), family = NULL, ..., groups = NULL,
     offset = NULL, exposure = NULL, trials = NULL, censored = NULL,
      seed = NULL)
dpglm(formula, data = list(), family = NULL, ..., groups = NULL,
      offset = NULL, exposure = NULL, trials = NULL, censored = NULL,
      seed = NULL)
}
\arguments{
\item{formula}{As for \code{\link{glm}}, with \pkg{lme4}'s random effects such as
\code{(x | subject)}. The left side may be \code{cbind(successes, failures)}, or
\code{Surv(time, event)} with right or left censoring. A dot leaves out the columns that have another
role.}
\item{data}{A data frame, a tibble or a list.}
\item{family}{\code{gaussian}, \code{binomial}, \code{poisson} or \code{Gamma("log")}, as an object,
a function or a name; or \code{"student"}, \code{"lognormal"}, \code{"beta"}, \code{"ordinal"},
\code{"multinomial"}, \code{"von_mises"}, \code{"negative_binomial"}, \code{"hurdle_gamma"},
\code{"hurdle_lognormal"}, \code{"zero_inflated_poisson"} or
\code{"zero_inflated_negative_binomial"}. The names and objects that \pkg{glmmTMB} and \pkg{brms}
have for these work too. By default the response decides: an ordered factor is ordinal, and numbers,
censored or not, are Gaussian, so give \code{"lognormal"} or \code{"gamma"} for times. \code{dplm} is
always Gaussian.}
\item{\dots}{Options of the model and of the sampler, listed below.}
\item{groups}{Rows of one group share a population, and the group has a random intercept unless the
formula gives its effects. A column's name, an expression of columns, or a
vector.}
\item{offset, exposure, trials}{As in any generalized linear model, given in the same ways as
\code{groups}.}
\item{censored}{Likewise: \code{TRUE} or \code{"right"} where the true response is at least the one
given, \code{"left"} where it is at most that, and \code{FALSE} or \code{"none"} where it is exact.
Predictions are of the uncensored response.}
\item{seed}{A whole number. By default it is drawn from R's generator, so \code{\link{set.seed}}
makes the fit reproducible.}
}
\details{
Rows with a missing response are left out. Missing covariates are integrated out, in fitting and in
prediction.

A fit can be kept with \code{\link{saveRDS}}. It holds the columns of \code{data} that it uses.
}
\section{Options}{
\describe{
\item{\code{chains}, \code{warmup}, \code{draws}, \code{thin}}{Each chain runs
\code{warmup + draws * thin} sweeps.}
\item{\code{n_jobs}, \code{progress}, \code{start_clusters}}{The number of threads, whether to show
progress bars, and how many clusters each chain starts from.}
\item{\code{n_components}}{Fixes the number of populations.}
\item{\code{procedure}}{\code{"published"} gives the papers' joint mixture, with a regression for each
cluster of the covariates, and for \code{mdplm} the dissertation's steps.}
\item{\code{cluster_on}}{The names of the columns on which the populations' shares may depend.
\code{character()} gives a plain mixture of regressions.}
\item{\code{kinds}}{A list by column, where the column's type does not tell, as in
\code{list(visits = "count", hour = list("circular", 24))}.}
\item{\code{prior}}{A nested list with the fields of Python's \code{mdplm.Prior}, as in
\code{list(concentration = 1, noise = list(scale = 2))}.}
\item{\code{transform}}{\code{NULL} turns off the automatic transforms of skewed covariates.}
\item{\code{layers}, \code{max_layers}, \code{noise_rates}}{For \code{mdplm}: fix or cap the depth, or
give the grid of rates.}
\item{\code{cv}}{For \code{mdplm}: a number of folds, or a list of
\code{list(training rows, validation rows)}.}
}
}
\value{
A fit whose classes are the function's name, \code{"dp_regression"} and \code{"dp_fit"}.
}
\references{
Lee, J. (2011) \emph{Multilevel Dirichlet Process Linear Model (MDPLM) for Heterogeneous Data}.
Dissertation, North Carolina State University.
}
\seealso{\code{\link{predict.dp_regression}}, \code{\link{components}}, \code{\link{contrast}},
\code{\link{random_effects}}, \code{\link{plot.dp_fit}}, \code{\link{tidy.dp_fit}},
\code{\link{loo.dp_fit}}}
\examples{
\dontshow{if (interactive() || mdplm_available()) withAutoprint(\{}
set.seed(1)
fit <- dplm(eruptions ~ waiting, faithful, chains = 2)
summary(fit)

dpglm(cbind(ncases, ncontrols) ~ agegp + alcgp, esoph, binomial, chains = 2)
\dontshow{\})}
}
