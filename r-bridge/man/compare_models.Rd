\name{compare_models}
\alias{compare_models}
\alias{summary.mdplm_comparison}
\alias{plot.mdplm_comparison}
\title{Compare Models on the Same Folds}
\description{
Fits this package's models and classical ones to the same folds, and scores them on the rows left
out.
}
\usage{
compare_models(formula, data, models = NULL, family = NULL, ..., test = NULL,
               groups = NULL, offset = NULL, exposure = NULL, trials = NULL,
               censored = NULL, seed = NULL)
\method{summary}{mdplm_comparison}(object, ...)
\method{plot}{mdplm_comparison}(x, metric = NULL, ...)
}
\arguments{
\item{formula}{As for \code{\link{mdplm}}. Models without random effects ignore its terms with a
bar.}
\item{data, family, groups, offset, exposure, trials, censored, seed}{As for \code{\link{mdplm}}.}
\item{models}{A vector or list, whose names become labels. Each is \code{"mdplm"}, \code{"dplm"},
\code{"dpglm"}, \code{"ols"}, \code{"logit"}, \code{"glm"}, \code{"mixedlm"}, \code{"r_glm"},
\code{"lmer"}, \code{"glmer"} or \code{"survreg"}; or a list of one of these, a formula and options.
The last four need the Python package rpy2. By default, models that suit the response.}
\item{\dots}{For \code{compare_models}: \code{cv}, the number of folds (5) or a list of
\code{list(training rows, test rows)}; \code{repeats} (2); \code{by_group = TRUE} to leave out whole
groups; \code{level} for the intervals (0.9); and \code{kinds}, \code{cluster_on}, \code{prior},
\code{transform}, \code{procedure}, \code{n_components} and the
sampler's options of \code{\link{mdplm}}. For \code{plot}, passed to
\code{\link{plot.default}}.}
\item{test}{A data frame to score on, in place of cross-validation.}
\item{object, x}{A comparison.}
\item{metric}{A column of the scores. By default, the first.}
}
\value{
A list of data frames, of the class \code{"mdplm_comparison"}.
\item{table}{Each model's mean scores, and how many fits failed or did not converge.}
\item{scores}{The scores by model and fold. A higher log score is better. It is the only score of
a censored response.}
\item{predictions}{A row for each model, fold and test row.}
\item{differences}{Paired differences from the first model, with standard errors that allow for
overlapping folds.}
\item{confusion}{For classes, counts of observed by predicted class.}
}
\examples{
\dontshow{if (interactive() || mdplm_available()) withAutoprint(\{}
result <- compare_models(
  eruptions ~ waiting, faithful,
  list(mixture = "dplm", line = "ols", cubic = list("ols", eruptions ~ poly(waiting, 3))),
  cv = 3, repeats = 1, chains = 2, seed = 1
)
summary(result)
plot(result)
\dontshow{\})}
}
