\name{logLik.sdrbinary}
\alias{logLik.sdrbinary}
\alias{deviance.sdrbinary}
\alias{df.residual.sdrbinary}
\alias{residuals.sdrbinary}
\alias{weights.sdrbinary}
\alias{model.frame.sdrbinary}
\alias{model.matrix.sdrbinary}
\title{Likelihood and Residuals}
\description{How well a fit describes its own rows. \code{AIC} and \code{BIC} work through \code{logLik}.}
\usage{
\method{logLik}{sdrbinary}(object, ...)
\method{deviance}{sdrbinary}(object, ...)
\method{df.residual}{sdrbinary}(object, ...)
\method{residuals}{sdrbinary}(object, type = c("deviance", "pearson", "response"), ...)
\method{weights}{sdrbinary}(object, type = "prior", ...)
\method{model.frame}{sdrbinary}(formula, ...)
\method{model.matrix}{sdrbinary}(object, ...)
}
\arguments{
\item{object, formula}{A fit. \code{model.frame} and \code{model.matrix} need one that was made in R.}
\item{type}{As for \code{\link[stats]{glm}}.}
\item{...}{Any other argument is an error.}
}
\details{
The degrees of freedom are the effective number of parameters. They do not charge for the search that chose
\code{d} and the predictors. Sampling weights count as scaled to the effective sample size. With clusters or
strata, \code{df.residual} gives the degrees of freedom of the design. The model matrix has no intercept.

As for \code{glm}, deviance and Pearson residuals carry the root of the row's weight, so the squares of the first
sum to the deviance. Past two classes, deviance residuals have no sign, and the others a column for each class.
}
\value{As for \code{\link[stats]{glm}}.}
\examples{
fit <- readRDS(system.file("extdata", "version-2.rds", package = "sdrbinary"))
AIC(fit)
summary(residuals(fit))
}
