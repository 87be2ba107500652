\name{ladle}
\alias{ladle}
\alias{print.sdrbinary_ladle}
\alias{plot.sdrbinary_ladle}
\alias{tidy.sdrbinary_ladle}
\title{The Ladle Estimate of the Dimension}
\description{
For each dimension k, adds how much the k leading eigenvectors of the working matrix vary under resampling
(\code{f}) to how large the next eigenvalue is (\code{phi}). The estimate is the k with the least sum.
}
\usage{
ladle(fit, n_boot = NULL, ...)
\method{print}{sdrbinary_ladle}(x, digits = 3, ...)
\method{plot}{sdrbinary_ladle}(x, ...)
\method{tidy}{sdrbinary_ladle}(x, ...)
}
\arguments{
\item{fit}{A fit from \code{\link{wopg}} or another estimator.}
\item{n_boot}{The number of resamples: by default 10 whole refits of a refined fit, and 200 resamples of another.}
\item{x}{A ladle.}
\item{digits}{Decimal places.}
\item{...}{For \code{ladle}: \code{rule = "paper"} for the paper's range and scale, and \code{random_state}, \code{n_jobs} and \code{progress}, as in \code{\link{wopg}}.
For \code{plot}: arguments of \code{\link[graphics]{plot.default}}.}
}
\details{
Resampling runs in Python, and \code{\link{set.seed}} governs it. The session remembers its fits, up to about
1 GB of them. Any other fit that was made in R is first repeated from its seed. A fit that was made in Python does not hold its predictors: \code{ladle} returns the ladle that
chose its dimension, if one did. Otherwise call \code{fit.ladle().to_rds(path)} in Python.
}
\value{
A list of class \code{sdrbinary_ladle}, with \code{d}, \code{n_boot} and \code{table}, a data frame with the
columns \code{k}, \code{f}, \code{phi} and \code{ladle}.
}
\examples{
if (nzchar(Sys.getenv("RETICULATE_PYTHON"))) {
  set.seed(1)
  result <- ladle(dr(type ~ ., MASS::Pima.tr, d = 1), n_boot = 50)
  print(result)
  plot(result)
}
}
