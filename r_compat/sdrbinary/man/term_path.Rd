\name{term_path}
\alias{term_path}
\alias{correlations}
\title{Which Variables Matter}
\description{
\code{correlations} shows which columns move with each score. Among correlated predictors a loading can be small, or of
either sign, because the others say the same. \code{term_path} shows how much of a refined fit its first few terms
keep, and so what the option \code{max_terms} of \code{\link{wopg}} would cost. It needs Python, and the fit's rows.
}
\usage{
correlations(fit)
term_path(fit, max_terms = 20)
}
\arguments{
\item{fit}{A fit from \code{\link{wopg}}, or for \code{correlations} from any estimator.}
\item{max_terms}{The most terms to list.}
}
\value{
\code{correlations} gives a matrix with each coded column's weighted correlation with each score, for the dropped columns
too. \code{term_path} gives a data frame of each \code{term} in its order of entry, and the share \code{kept} of the full
fit's gain over the base rate by the terms so far. \code{plot(fit, "path")} draws it.
}
\examples{
if (nzchar(Sys.getenv("RETICULATE_PYTHON"))) {
  fit <- wopg(type ~ ., MASS::Pima.tr)
  print(correlations(fit))
  term_path(fit)
}
}
