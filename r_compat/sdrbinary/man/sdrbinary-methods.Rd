\name{sdrbinary-methods}
\alias{sdrbinary-methods}
\alias{print.sdrbinary}
\alias{summary.sdrbinary}
\alias{print.summary.sdrbinary}
\alias{coef.sdrbinary}
\alias{confint.sdrbinary}
\alias{vcov.sdrbinary}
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
\method{print}{summary.sdrbinary}(x, digits = 3, max_rows = 60, ...)
\method{coef}{sdrbinary}(object, standardized = FALSE,
  component = c("directions", "adjusted"), complete = TRUE, ...)
\method{confint}{sdrbinary}(object, parm, level = 0.95,
  component = c("directions", "adjusted"), ...)
\method{vcov}{sdrbinary}(object, component = c("directions", "adjusted"),
  standardized = FALSE, complete = TRUE, ...)
\method{nobs}{sdrbinary}(object, use.fallback = FALSE, ...)
\method{tidy}{sdrbinary}(x, conf.int = FALSE, conf.level = 0.95, exponentiate = FALSE,
  component = if (exponentiate || parametric) "adjusted" else "directions", ...,
  effects = "fixed", parametric = FALSE)
\method{glance}{sdrbinary}(x, ...)
}
\arguments{
\item{x, object}{A fit, or its summary.}
\item{digits}{Decimal places of the loadings.}
\item{max_rows}{Past this many columns, those with the largest loadings are shown.}
\item{tests}{Whether to show standard errors and tests. \code{NULL} shows them if the fit holds them.}
\item{standardized}{\code{TRUE} gives the orthonormal loadings, \code{FALSE} the directions per unit. For the
adjusting terms, \code{TRUE} gives log odds per standard deviation.}
\item{complete}{\code{FALSE} leaves out of \code{vcov} the coefficients that have no error.}
\item{use.fallback}{Not needed, since a fit knows its size.}
\item{parm}{Rows to keep: numbers, or names such as \code{"dir1:age"}, or the names of columns or terms.}
\item{level, conf.level}{The confidence level.}
\item{component}{The coefficients of the \code{"directions"}, or those of the \code{"adjusted"} terms. \code{tidy}
also takes \code{"tests"}, for a row for each term.}
\item{conf.int}{Whether to add \code{conf.low} and \code{conf.high}.}
\item{exponentiate}{Whether to give the odds ratios of the adjusting terms. A loading is no log odds ratio, so this
is an error for the directions.}
\item{effects, parametric}{As \code{mice::pool} passes them. The parametric effects are the adjusting terms.}
\item{...}{Any other argument is an error.}
}
\details{
Intervals are conditional on \code{d} and on the selected predictors. A dropped predictor has \code{NA} for its
error. Each test asks whether a term is needed, given the rest.

A refined fit holds its errors and tests, unless it was made with \code{tests = FALSE}. Any other fit needs a
bootstrap for both. For a fit made in R, \code{tests = TRUE}, \code{confint} and \code{vcov} run it through Python.
A fit made in Python brings it along if \code{fit.bse} was read before it was saved.

A factor's loadings are for its columns whitened among themselves, so they are not its coefficients times the
columns' standard deviations.
}
\value{
\code{coef} gives a matrix with a column for each direction. \code{confint}, \code{vcov} and \code{tidy} give a row
for each of its entries. In \code{tidy}, \code{statistic}, \code{df} and \code{p.value} test a predictor in all
directions at once, and are \code{NA} for a column that is only part of its term, such as a level of a factor;
\code{variable} names the term, and \code{joint.p.value} tests it whole. \code{glance} gives one row. A summary has
the tables \code{dimensions}, \code{tests} and \code{adjusted}.

Of the fit itself, \code{selected}, \code{smooths} and \code{additive} name the terms in use, the columns with a curve
and the terms that only add to the log odds. It also has \code{correlations}, \code{shares}, \code{event} and
\code{max_terms}.
}
\examples{
fit <- readRDS(system.file("extdata", "version-2.rds", package = "sdrbinary"))
summary(fit)
coef(fit)
confint(fit, "site", level = 0.9)
if (requireNamespace("generics", quietly = TRUE)) generics::tidy(fit, conf.int = TRUE)
}
