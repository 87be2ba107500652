\name{marginal_effects}
\alias{marginal_effects}
\alias{risk_contrast}
\alias{average_risk}
\alias{adjusted_effects}
\alias{print.sdrbinary_findings}
\title{Effects on the Risk, and Adjusted Odds Ratios}
\description{
\code{marginal_effects} gives the mean change in risk per unit of each variable, or from a factor's first level.
\code{risk_contrast} gives the risk difference, risk ratio and odds ratio of setting a variable to \code{to} and not
\code{from} in every row. \code{average_risk} gives the mean risk at each value. \code{adjusted_effects} gives the log
odds ratios of the terms in \code{adjust}.
}
\usage{
marginal_effects(fit, conf.level = 0.95, dummy = TRUE)
risk_contrast(fit, term, from, to, conf.level = 0.95)
average_risk(fit, term, values = NULL, conf.level = 0.95)
adjusted_effects(fit, exponentiate = FALSE, conf.level = 0.95)
\method{print}{sdrbinary_findings}(x, digits = 3, ...)
}
\arguments{
\item{fit}{A refined fit from \code{\link{wopg}}.}
\item{term}{The name of a variable of the table.}
\item{from, to, values}{Numbers, or levels. By default \code{values} are the levels, or a grid.}
\item{conf.level}{The confidence level.}
\item{dummy}{Whether a number with two values gets the change between them, or else a slope.}
\item{exponentiate}{Whether to give odds ratios. \code{std.error} stays that of the logarithm.}
\item{x, digits, ...}{A table of effects, and how to print it.}
}
\details{
A variable acts through all its terms: dummies, transforms and interactions. Intervals allow for the directions,
the link, and the selection of predictors.

\code{adjusted_effects} needs no Python. The others do, and a fit that was made in R; in Python they are
\code{get_margeff}, \code{contrast} and \code{average_risk}.
}
\value{
A data frame with \code{estimate}, \code{std.error}, \code{conf.low} and \code{conf.high}, and for an effect its
\code{p.value}. Past two classes there is a column \code{class}, and a block of rows for each.
}
\examples{
adjusted_effects(readRDS(system.file("extdata", "version-2.rds", package = "sdrbinary")), TRUE)

if (nzchar(Sys.getenv("RETICULATE_PYTHON"))) {
  set.seed(1)
  fit <- wopg(type ~ glu + log(bmi) + age, MASS::Pima.tr)
  print(marginal_effects(fit))
  print(risk_contrast(fit, "bmi", 25, 35))
  plot(fit, "effect", term = "glu")
}
}
