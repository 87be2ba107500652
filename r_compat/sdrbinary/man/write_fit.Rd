\name{write_fit}
\alias{write_fit}
\alias{read_fit}
\title{A Fit in a File That Python Reads Too}
\description{
\code{write_fit} writes a fit as JSON, and \code{read_fit} reads one that R or Python's \code{fit.save} wrote. Python
reads the file with \code{sdrbinary.load}. Neither function needs Python; both need \pkg{jsonlite}.
}
\usage{
write_fit(fit, path, rows = FALSE)
read_fit(path)
}
\arguments{
\item{fit}{A fit, made in R or in Python by version 0.4.0 or later.}
\item{path}{The name of the file. An older file is replaced only once the new one is whole.}
\item{rows}{Whether to keep each row's scores, risks, class and weight, which the score plots need. Row names and
predictors are never written. With fewer than two rows for each column in use, only \code{TRUE} keeps the covariance of the
directions, which \code{vcov} needs and which then reveals the rows.}
}
\details{
The file holds no code, and reading it evaluates nothing. It can express factors with any contrasts, interactions,
arithmetic, comparisons, the elementary functions, \code{ifelse}, \code{pmin}, \code{pmax}, \code{scale}, \code{poly},
and the splines \code{bs}, \code{ns} and \code{rcs}. Any other term that the fit uses is an error that names it:
compute it as a column before fitting.

A damaged file, or one from a newer release, is an error that names the file and the cause.
}
\value{
\code{read_fit} gives a fit that prints, summarises and predicts as the original did. It has neither the call nor the
table, so it cannot give effects or be validated by folds. \code{write_fit} returns \code{fit}, invisibly.
}
\examples{
if (requireNamespace("jsonlite", quietly = TRUE)) {
  fit <- read_fit(system.file("extdata", "version-5.json", package = "sdrbinary"))
  patients <- data.frame(
    a = c(-1, 1), b = 0.5, wavy = 1, dose = c(2, NA), site = "north", treated = 1, years = 1
  )
  print(predict(fit, patients, type = "response", interval = "confidence"))
  write_fit(fit, file.path(tempdir(), "fit.json"))
}
}
