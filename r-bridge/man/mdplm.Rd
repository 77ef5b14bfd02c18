\name{mdplm}
\alias{mdplm}
\alias{dplm}
\alias{dpglm}
\title{Dirichlet Process Mixtures of Regressions}
\description{
\code{dplm} fits a Dirichlet process mixture of Gaussian linear models, and \code{dpglm} one of
generalized linear models. \code{mdplm} stacks layers of them, and chooses the depth by
cross-validation.
}
\usage{
mdplm(formula, data = list(), family = NULL, ..., groups = NULL,
      offset = NULL, exposure = NULL, trials = NULL, seed = NULL)
dplm(formula, data = list(), family = NULL, ..., groups = NULL,
     offset = NULL, exposure = NULL, trials = NULL, seed = NULL)
dpglm(formula, data = list(), family = NULL, ..., groups = NULL,
      offset = NULL, exposure = NULL, trials = NULL, seed = NULL)
}
\arguments{
\item{formula}{As for \code{\link{glm}}. A dot leaves out the columns that serve as groups, offset,
exposure or trials.}
\item{data}{A data frame, a tibble or a list.}
\item{family}{\code{gaussian}, \code{binomial}, \code{poisson} or \code{Gamma("log")}, as an object,
a function or a name; or \code{"negative_binomial"}, \code{"multinomial"} or \code{"von_mises"}. By
default the response decides. \code{dplm} is always Gaussian.}
\item{\dots}{Options of the model and of the sampler, listed below.}
\item{groups}{Rows of one group share a cluster. A column's name, an expression of columns, or a
vector.}
\item{offset, exposure, trials}{As in any generalized linear model, given in the same ways as
\code{groups}.}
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
\item{\code{cluster_on}}{The names of the columns that locate the clusters. \code{character()} gives
a plain mixture of regressions.}
\item{\code{kinds}}{A list by column, where the column's type does not tell, as in
\code{list(visits = "count", hour = list("circular", 24))}.}
\item{\code{prior}}{A nested list with the fields of Python's \code{mdplm.Prior}, as in
\code{list(concentration = 1, noise = list(scale = 2))}.}
\item{\code{transform}}{\code{NULL} turns off the automatic transforms of skewed covariates.}
\item{\code{layers}, \code{max_layers}, \code{noise_rates}, \code{procedure}}{For \code{mdplm}: fix
or cap the depth, give the grid of rates, or follow the \code{"published"} steps.}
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
\seealso{\code{\link{predict.dp_regression}}, \code{\link{components}}, \code{\link{plot.dp_fit}}}
\examples{
set.seed(1)
fit <- dplm(eruptions ~ waiting, faithful, chains = 2)
summary(fit)

dpglm(cbind(ncases, ncontrols) ~ agegp + alcgp, esoph, binomial, chains = 2)
}
