\name{pool_fits}
\alias{pool_fits}
\alias{print.sdrbinary_pool}
\alias{summary.sdrbinary_pool}
\alias{tidy.sdrbinary_pool}
\alias{predict.sdrbinary_pool}
\title{Pool Fits to Imputed Tables}
\description{
Combines refined fits by Rubin's rules, with Barnard and Rubin's degrees of freedom. Each fit may have chosen its own
\code{d} and terms. \code{\link{adjusted_effects}}, \code{\link{risk_contrast}}, \code{\link{average_risk}} and
\code{\link{marginal_effects}} take the result in place of a fit. \code{mice::pool} also works on such fits, and pools their adjusting terms.
}
\usage{
pool_fits(fits)
\method{print}{sdrbinary_pool}(x, ...)
\method{summary}{sdrbinary_pool}(object, ...)
\method{tidy}{sdrbinary_pool}(x, exponentiate = FALSE, conf.level = 0.95, ...)
\method{predict}{sdrbinary_pool}(object, newdata = NULL, type = "response", offset = NULL, ...)
}
\arguments{
\item{fits}{A list of fits that were made in R with one formula, or the result of \pkg{mice}'s \code{with}.}
\item{x, object}{The result of \code{pool_fits}.}
\item{exponentiate, conf.level}{As in \code{\link{adjusted_effects}}.}
\item{newdata}{A data frame, or a list with one for each fit. By default, each fit's own rows.}
\item{type, offset}{As in \code{\link{predict.sdrbinary}}. Only risks are pooled.}
\item{...}{Not used.}
}
\value{
A list with the \code{fits}, and in \code{dimension} and \code{selected} the share of them that chose each \code{d} and
each term. \code{tidy} gives the adjusted effects, with their degrees of freedom \code{df} and the share of missing
information \code{fmi}. \code{predict} gives the mean of the fits' risks.
}
\examples{
if (nzchar(Sys.getenv("RETICULATE_PYTHON")) && requireNamespace("mice", quietly = TRUE)) {
  imputed <- mice::mice(MASS::Pima.tr2, m = 3, printFlag = FALSE, seed = 1)
  print(pool_fits(with(imputed, wopg(type ~ glu + bmi + skin, adjust = "npreg"))))
}
}
