\name{anova.sdrbinary}
\alias{anova.sdrbinary}
\alias{Anova.sdrbinary}
\alias{coeftest.sdrbinary}
\alias{coefci.sdrbinary}
\alias{linearHypothesis.sdrbinary}
\title{Tests of Terms and of Coefficients}
\description{\code{anova} tests whether each term of the directions is needed, given the rest. The others are methods
for \pkg{lmtest} and \pkg{car}.}
\usage{
\method{anova}{sdrbinary}(object, ...)
\method{Anova}{sdrbinary}(mod, ...)
\method{coeftest}{sdrbinary}(x, vcov. = NULL, df = NULL, ..., component = NULL)
\method{coefci}{sdrbinary}(x, parm = NULL, level = 0.95, vcov. = NULL, df = NULL, ...,
  component = NULL)
\method{linearHypothesis}{sdrbinary}(model, hypothesis.matrix, rhs = NULL, test = NULL,
  vcov. = NULL, verbose = FALSE, ..., component = NULL)
}
\arguments{
\item{object, mod, x, model}{A fit.}
\item{component}{\code{"directions"} or \code{"adjusted"}. By default the directions, unless the other arguments name
only adjusting terms.}
\item{vcov., df, parm, level, hypothesis.matrix, rhs, verbose}{As in the generics. A coefficient of the directions is
named as in \code{"dir1:age"}.}
\item{test}{\code{"Chisq"} or \code{"F"}. By default \code{"F"} where the design has finite degrees of freedom.}
\item{...}{Any other argument is an error.}
}
\details{
Tests of loadings are conditional on \code{d} and on the selected predictors, so use \code{anova} to ask whether a
predictor matters. A loading that was dropped, or that the model fixes, has no test.

Each fit chooses its own directions, terms and penalty, so two fits are not nested. \code{anova} of several fits,
\code{lrtest} and \code{waldtest} are therefore errors. So is \code{vif}.
}
\value{As for the generics.}
\examples{
anova(readRDS(system.file("extdata", "version-2.rds", package = "sdrbinary")))
}
