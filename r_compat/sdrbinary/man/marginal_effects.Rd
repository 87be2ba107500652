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
marginal_effects(fit, conf.level = 0.95, dummy = TRUE, by = NULL, newdata = NULL)
risk_contrast(fit, term, from, to, conf.level = 0.95, by = NULL, newdata = NULL)
average_risk(fit, term, values = NULL, conf.level = 0.95, by = NULL, newdata = NULL)
adjusted_effects(fit, exponentiate = FALSE, conf.level = 0.95)
\method{print}{sdrbinary_findings}(x, digits = 3, ...)
}
\arguments{
\item{fit}{A refined fit from \code{\link{wopg}}.}
\item{term}{The name of a variable of the table.}
\item{from, to, values}{Numbers, or levels. By default \code{values} are the levels, or a grid.}
\item{conf.level}{The confidence level.}
\item{dummy}{Whether a number with two values gets the change between them, and a count that of one more
unit. Otherwise each gets a slope.}
\item{by}{A variable of the fit with a few values, as a name or as \code{~ name}. Each value gets a block of rows.}
\item{newdata}{The rows to average over, such as the treated: a data frame, or a logical vector for the fit's rows.}
\item{exponentiate}{Whether to give odds ratios. \code{std.error} stays that of the logarithm.}
\item{x, digits, ...}{A table of effects, and how to print it.}
}
\details{
A variable acts through all its terms: dummies, transforms, interactions and the offset. The variable asked about is
free of selection and shrinkage. With at most five levels its effect is doubly robust, and the notes under the table
say how well the levels overlap. With clusters, each effect has its own degrees of freedom.

An effect that the data cannot give is \code{NaN}, and a note says why; for \code{adjusted_effects}, that note is in
the fit's summary. Poor overlap, separation and a withheld contrast also give a warning.

\code{adjusted_effects} needs no Python. The others do, and a fit that was made in R; in Python they are
\code{get_margeff}, \code{contrast} and \code{average_risk}.
}
\value{
A data frame with \code{estimate}, \code{std.error}, \code{conf.low} and \code{conf.high}, and for an effect its
\code{p.value}. Past two classes there is a column \code{class}, and a block of rows for each. With \code{by} the
first column has its values, and in \code{risk_contrast} the column \code{p.value.equal} tests that a measure is the
same for all of them. With clusters or strata, \code{adjusted_effects} has a column \code{df}.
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
