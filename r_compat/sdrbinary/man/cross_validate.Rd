\name{cross_validate}
\alias{cross_validate}
\alias{sufficiency_test}
\alias{print.sdrbinary_validation}
\alias{plot.sdrbinary_validation}
\alias{tidy.sdrbinary_validation}
\title{Does the Reduction Lose Anything?}
\description{
\code{sufficiency_test} tests that the \code{d} directions carry all that the predictors say. \code{cross_validate}
repeats the whole fit in each fold, the choice of \code{d} and of predictors included, beside ridge logistic
regression and gradient boosting.
}
\usage{
sufficiency_test(fit)
cross_validate(fit, folds = 5, ...)
\method{print}{sdrbinary_validation}(x, digits = 3, ...)
\method{plot}{sdrbinary_validation}(x, ...)
\method{tidy}{sdrbinary_validation}(x, ...)
}
\arguments{
\item{fit}{For the test, a refined fit. For \code{cross_validate}, any fit that was made in R.}
\item{folds}{The number of folds. They take whole clusters.}
\item{x}{The result of \code{cross_validate}.}
\item{digits}{Decimal places.}
\item{...}{For \code{cross_validate}: \code{random_state}, \code{n_jobs} and \code{progress}, as in
\code{\link{wopg}}. For \code{plot}: arguments of \code{\link[graphics]{plot.default}}.}
}
\details{
The folds are cut from the model matrix, so transforms such as \code{poly} keep what they learned from the
predictors of all rows. Imputation is learned again in each fold.
}
\value{
The test is an \code{"htest"}. The validation has \code{dimensions}, the \code{d} of each fold, and \code{table}: for
each model the held-out log loss, AUC, Brier score and calibration slope, and the change in log loss from the
fit's, each with its standard error. Its plot shows the calibration.
}
\examples{
sufficiency_test(readRDS(system.file("extdata", "version-2.rds", package = "sdrbinary")))

if (nzchar(Sys.getenv("RETICULATE_PYTHON"))) {
  set.seed(1)
  print(cross_validate(wopg(type ~ glu + bmi + age, MASS::Pima.tr), folds = 2))
}
}
