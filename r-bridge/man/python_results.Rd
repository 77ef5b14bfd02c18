\name{python_results}
\alias{python_results}
\title{The Python Object Behind a Fit}
\description{
Gives the rest of the Python package's methods, through \pkg{reticulate}.
}
\details{
The package uses the Python that \pkg{reticulate} was told to use, as by the environment variable
\env{RETICULATE_PYTHON}, or else the one on the \env{PATH}. That Python needs the package mdplm.
}
\usage{python_results(object)}
\arguments{\item{object}{A fit.}}
\value{A reference to the Python results.}
\examples{
fit <- dplm(eruptions ~ waiting, faithful, chains = 2, seed = 1)
python_results(fit)$variable_importance()
}
