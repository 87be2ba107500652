\name{cross_validate}
\alias{cross_validate}
\alias{validate_on}
\alias{sufficiency_test}
\alias{print.sdrbinary_validation}
\alias{plot.sdrbinary_validation}
\alias{tidy.sdrbinary_validation}
\title{Does the Reduction Lose Anything?}
\description{
\code{sufficiency_test} tests that the \code{d} directions carry all that the predictors say. \code{cross_validate}
repeats the whole fit in each fold, the choice of \code{d} and of predictors included, beside ridge logistic
regression and gradient boosting. \code{validate_on} scores the fit as it stands on other rows.
}
\usage{
sufficiency_test(fit)
cross_validate(fit, folds = 5, ..., by = NULL, compare = TRUE)
validate_on(fit, newdata, weights, cluster, strata, design = NULL,
  weight_type = NULL, offset = NULL, by = NULL)
\method{print}{sdrbinary_validation}(x, digits = 3, ...)
\method{plot}{sdrbinary_validation}(x, kind = c("calibration", "decision", "roc"), ...)
\method{tidy}{sdrbinary_validation}(x, ...)
}
\arguments{
\item{fit}{For the test, a refined fit. For \code{cross_validate}, any fit that was made in R. For
\code{validate_on}, any fit.}
\item{folds}{The number of folds. They take whole clusters.}
\item{by}{The name of a variable, or a value for each row. The table gets rows for each of its levels.}
\item{compare}{\code{FALSE} leaves out the two other models.}
\item{newdata}{A data frame with the response and the predictors.}
\item{weights, cluster, strata, design, weight_type}{Those of the new rows, as in \code{\link{wopg}}. By default, the columns
that the fit's call named. \code{NULL} is none.}
\item{offset}{As in \code{\link{predict.sdrbinary}}.}
\item{x}{A validation.}
\item{kind}{The calibration curve with its band, for two classes the decision curve, or the ROC curves.}
\item{digits}{Decimal places.}
\item{...}{For \code{cross_validate}: \code{random_state}, \code{n_jobs} and \code{progress}, as in
\code{\link{wopg}}. For \code{plot}: arguments of \code{\link[graphics]{plot.default}}.}
}
\details{
The folds are cut from the model matrix, so transforms such as \code{poly} keep what they learned from the
predictors of all rows. Imputation is learned again in each fold.

A response such as \code{I(stay > median(stay))} is cut in \code{newdata} where it was in the fitted rows.
}
\value{
The test is an \code{"htest"}. The validation has \code{dimensions}, the \code{d} of each fold, and \code{table}: for
each model the held-out log loss, AUC, Brier score, and calibration slope and intercept, each with its standard error.
\code{calibration_intercept} holds the slope at 1; \code{joint_intercept}, on new rows, does not. It also has the
held-out \code{predictions}, the \code{calibration_curve} and the \code{roc_curve}, and \code{net_benefit} for two classes or \code{by_class} for more.
}
\examples{
sufficiency_test(readRDS(system.file("extdata", "version-2.rds", package = "sdrbinary")))

if (nzchar(Sys.getenv("RETICULATE_PYTHON"))) {
  set.seed(1)
  print(cross_validate(wopg(type ~ glu + bmi + age, MASS::Pima.tr), folds = 2, compare = FALSE))
}
}
