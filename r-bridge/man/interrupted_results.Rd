\name{interrupted_results}
\alias{interrupted_results}
\title{What an Interrupted Fit Left}
\description{Recovers the draws or folds that were finished before Ctrl-C.}
\usage{interrupted_results()}
\value{
The latest interrupted fit or comparison, or \code{NULL} if there is none or it had nothing to keep.
}
\examples{
interrupted_results()
}
