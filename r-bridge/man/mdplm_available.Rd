\name{mdplm_available}
\alias{mdplm_available}
\title{The Python Behind the Package}
\description{
Tells whether the Python package mdplm is at hand, without starting Python or installing anything.
}
\usage{mdplm_available()}
\details{
Nothing needs setting up by hand. The first fit of a session uses the first of these:
\enumerate{
\item the Python that \pkg{reticulate} was told to use, as by \env{RETICULATE_PYTHON};
\item a Python on the \env{PATH} that has mdplm;
\item an environment that \pkg{reticulate} makes and keeps, through
\code{\link[reticulate]{py_require}}. The first time, this downloads what it needs.
}
That environment gets this package's version of mdplm from the Python Package Index. To install
another source, set \env{MDPLM_PYTHON_PACKAGE} to a wheel, a checkout or a URL before this package
loads.
}
\value{
\code{TRUE} if the running Python, or else that of \env{RETICULATE_PYTHON} or the \env{PATH}, has the
package. An environment that \pkg{reticulate} made counts once Python has started.
}
\examples{
mdplm_available()
}
