\name{sdrbinary-methods}
\alias{sdrbinary-methods}
\alias{print.sdrbinary}
\alias{summary.sdrbinary}
\alias{print.summary.sdrbinary}
\alias{coef.sdrbinary}
\alias{confint.sdrbinary}
\alias{nobs.sdrbinary}
\alias{tidy.sdrbinary}
\alias{glance.sdrbinary}
\title{Summaries, Coefficients and Intervals}
\description{
Methods for a fit, made in R or in Python. \code{tidy} and \code{glance} are the generics of \pkg{broom} and
\pkg{generics}.
}
\usage{
\method{print}{sdrbinary}(x, digits = 3, max_rows = 30, ...)
\method{summary}{sdrbinary}(object, tests = NULL, ...)
\method{print}{summary.sdrbinary}(x, digits = 3, max_rows = 30, ...)
\method{coef}{sdrbinary}(object, standardized = FALSE, ...)
\method{confint}{sdrbinary}(object, parm, level = 0.95, ...)
\method{nobs}{sdrbinary}(object, ...)
\method{tidy}{sdrbinary}(x, conf.int = FALSE, conf.level = 0.95, ...)
\method{glance}{sdrbinary}(x, ...)
}
\arguments{
\item{x, object}{A fit, or its summary.}
\item{digits}{Decimal places of the loadings.}
\item{max_rows}{Past this many columns, those with the largest loadings are shown.}
\item{tests}{Whether to show standard errors and tests. \code{NULL} shows what is at hand.}
\item{standardized}{\code{TRUE} gives the orthonormal loadings, \code{FALSE} the directions per unit.}
\item{parm}{Rows to keep: numbers, or names such as \code{"dir1:age"}, or the names of columns or terms.}
\item{level, conf.level}{The confidence level.}
\item{conf.int}{Whether to add \code{conf.low} and \code{conf.high}.}
\item{...}{Not used.}
}
\details{
Intervals are conditional on \code{d} and on the selected predictors. Each test asks whether a term is needed,
given the rest.

A refined fit always holds its standard errors. It holds its tests if it came from Python or was made with
\code{tests = TRUE}; otherwise they are computed when Python is already running, or when \code{tests = TRUE} is
passed to \code{summary}.

Any other fit needs a bootstrap for both. For a fit made in R, \code{confint} runs it through Python. A fit made
in Python brings it along if \code{fit.bse} was read before the export.
}
\value{
\code{coef} gives a matrix with a column for each direction. \code{confint} and \code{tidy} give a row for each
of its entries; in \code{tidy}, \code{statistic}, \code{df} and \code{p.value} test the entry's whole term in
all directions at once. \code{glance} gives one row. A summary has the tables \code{dimensions} and \code{tests}.
}
\examples{
fit <- readRDS(system.file("extdata", "version-1.rds", package = "sdrbinary"))
summary(fit)
coef(fit)
confint(fit, "site", level = 0.9)
if (requireNamespace("generics", quietly = TRUE)) generics::tidy(fit, conf.int = TRUE)
}
