\encoding{UTF-8}
\name{wopg}
\alias{wopg}
\alias{sir}
\alias{save}
\alias{phd}
\alias{dr}
\alias{pre}
\alias{pwsvm}
\title{Sufficient Dimension Reduction for a Binary Response}
\description{
\code{wopg} finds the few linear combinations of the predictors on which a binary response depends. It is the
weighted outer product of gradients of Kang and Shin (2022), by default refined by penalised likelihood.

The others are its competitors: sliced inverse regression, sliced average variance estimation, principal
Hessian directions, directional regression, probability-enhanced SIR, and principal weighted support vector
machines. Write \code{sdrbinary::save} in full: it is not attached, so that it does not mask
\code{\link[base]{save}}.
}
\usage{
wopg(formula, data, subset, weights, na.action, d = NULL, ..., tests = FALSE)
sir(formula, data, subset, weights, na.action, d = NULL, ..., tests = FALSE)
save(formula, data, subset, weights, na.action, d = NULL, ..., tests = FALSE)
phd(formula, data, subset, weights, na.action, d = NULL, ..., tests = FALSE)
dr(formula, data, subset, weights, na.action, d = NULL, ..., tests = FALSE)
pre(formula, data, subset, weights, na.action, d = NULL, ..., tests = FALSE)
pwsvm(formula, data, subset, weights, na.action, d = NULL, ..., tests = FALSE)
}
\arguments{
\item{formula}{A model formula. The response has two classes, and the second is the event: the second factor
level in use, \code{TRUE}, or the larger number.}
\item{data, subset, na.action}{As in \code{\link[stats]{glm}}. With \code{na.exclude}, scores and fitted values
are padded to the length of the data.}
\item{weights}{Frequency weights: 2 means the row twice. A column named here is not part of \code{.} in the
formula.}
\item{d}{The number of directions, a whole number. \code{NULL} chooses it from the data, and may choose 0.}
\item{...}{Options of the Python function of the same name. See \sQuote{Options}.}
\item{tests}{Whether to compute the tests of the predictors now, and keep them in the fit, so that they can be
read where there is no Python. For a fit that is not refined, this runs a bootstrap.}
}
\details{
R builds the model matrix, and the Python package \code{sdrbinary} fits it, through \pkg{reticulate}. Set the
environment variable \env{RETICULATE_PYTHON} to an interpreter that has that package, before the first fit.

A factor is tested and dropped as a whole term. It is coded by dummies, even if it is ordered, unless it
carries \code{\link[stats]{contrasts}} of its own. Text is ordered by code point, whatever the locale.

Python's warnings arrive with the class \code{sdrbinary_warning}, and with \code{sdrbinary_data_warning} or
\code{sdrbinary_convergence_warning}. Errors have the class \code{sdrbinary_error}.
}
\section{Options}{
For every estimator:
\describe{
\item{\code{standardize}}{\code{FALSE} keeps the predictors' own units.}
\item{\code{random_state}}{The seed of folds and resamples. By default it is drawn from R's generator, so
\code{\link{set.seed}} governs. \code{0} is Python's default.}
\item{\code{n_jobs}, \code{progress}}{Workers and a progress bar for resampling.}
}
For \code{wopg}:
\describe{
\item{\code{refine}}{\code{FALSE} gives the estimator as published.}
\item{\code{select}}{\code{FALSE} stops the refinement from dropping predictors.}
\item{\code{loss}}{\code{"logistic"}, \code{"hinge"}, \code{"exponential"}, \code{"lum"} or \code{"psi"}.}
\item{\code{gradient}}{\code{"learned"} or \code{"naive"}.}
\item{\code{lam}}{The penalty, or a grid to cross-validate. \code{pwsvm} takes one value, its cost.}
\item{\code{pi}}{The number of class weights, or the weights. Also for \code{pre} and \code{pwsvm}.}
}
A misspelt option is an error that lists all of them.
}
\value{
A plain list of class \code{sdrbinary}, which \code{\link{saveRDS}} can store, and whose
\link[=sdrbinary-methods]{methods} need no Python. Python's \code{fit.to_rds(path)} writes the same object.
\item{d, nobs, converged}{The dimension, the rows used, and whether every solve met its tolerance.}
\item{coefficients, center}{The directions per unit of the predictors, and the predictors' means.}
\item{loadings}{The same directions, orthonormal on the standardised scale.}
\item{eigenvalues}{Those of the working matrix, descending.}
\item{selected}{The terms that the directions use.}
\item{classes}{The two labels, with the event second.}
\item{input}{The model matrix, the response and the options, from which \code{\link{ladle}} resamples.}
\item{format_version}{The layout of the list. A newer one than this package knows is refused.}
}
\references{
Kang and Shin (2022). A forward approach for sufficient dimension reduction in binary classification.
\emph{Journal of Machine Learning Research} 23(199), 1--31.
}
\seealso{\code{\link{predict.sdrbinary}}, \code{\link{plot.sdrbinary}}, \code{\link{ladle}}}
\examples{
if (nzchar(Sys.getenv("RETICULATE_PYTHON"))) {
  set.seed(1)
  fit <- wopg(type ~ ., MASS::Pima.tr)
  print(summary(fit))

  # The estimator as published, and a competitor
  print(wopg(type ~ ., MASS::Pima.tr, d = 2, refine = FALSE))
  print(sdrbinary::save(type ~ glu + log(bmi) + age, MASS::Pima.tr, subset = age < 60, d = 1))
}
}
