\name{python_results}
\alias{python_results}
\title{The Python Object Behind a Fit}
\description{
Gives the rest of the Python package's methods, through \pkg{reticulate}.
}
\usage{python_results(object)}
\arguments{\item{object}{A fit.}}
\value{A reference to the Python results.}
\examples{
\dontshow{if (interactive() || mdplm_available()) withAutoprint(\{}
fit <- dplm(eruptions ~ waiting, faithful, chains = 2, seed = 1)
python_results(fit)$variable_importance()
\dontshow{\})}
}
