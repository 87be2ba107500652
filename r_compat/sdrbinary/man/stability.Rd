\name{stability}
\alias{stability}
\alias{print.sdrbinary_stability}
\alias{summary.sdrbinary_stability}
\alias{plot.sdrbinary_stability}
\title{How Much a Fit Depends on Its Rows}
\description{
Repeats the whole of a refined fit, with its choice of the dimension, the predictors and the curves, on subsamples of
three quarters of the rows or clusters.
}
\usage{
stability(fit, n_draws = 50, ...)
\method{print}{sdrbinary_stability}(x, ...)
\method{summary}{sdrbinary_stability}(object, ...)
\method{plot}{sdrbinary_stability}(x, ...)
}
\arguments{
\item{fit}{A refined fit that \code{\link{wopg}} made in R.}
\item{n_draws}{The number of refits.}
\item{x, object}{The result.}
\item{...}{For \code{stability}: \code{random_state}, \code{n_jobs} and \code{progress}, as in \code{\link{wopg}}.
For \code{plot}: arguments of \code{\link[graphics]{plot.default}}.}
}
\details{The refits run in Python, and \code{\link{set.seed}} governs them. A \code{d} that was given stays as it is.}
\value{
A list of class \code{sdrbinary_stability}. \code{dimension}, \code{selected} and \code{smooths} are the shares of the
refits with each \code{d}, with each term, and with a curve in each term. \code{distances} are those of the refits'
subspaces from the fit's, widened to the error of a fit to all the rows, and \code{distance} is their median.
}
\examples{
if (nzchar(Sys.getenv("RETICULATE_PYTHON"))) {
  set.seed(1)
  result <- stability(wopg(type ~ ., MASS::Pima.tr), n_draws = 10)
  print(result)
  plot(result)
}
}
