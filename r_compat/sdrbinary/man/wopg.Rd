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
wopg(formula, data, subset, weights, na.action, d = NULL, ..., offset, cluster, strata,
  design = NULL, adjust = NULL, keep = NULL, missing = "drop", tests = NULL, rows = TRUE)
sir(formula, data, subset, weights, na.action, d = NULL, ..., offset, cluster, strata,
  design = NULL, adjust = NULL, keep = NULL, missing = "drop", tests = NULL, rows = TRUE)
save(formula, data, subset, weights, na.action, d = NULL, ..., offset, cluster, strata,
  design = NULL, adjust = NULL, keep = NULL, missing = "drop", tests = NULL, rows = TRUE)
phd(formula, data, subset, weights, na.action, d = NULL, ..., offset, cluster, strata,
  design = NULL, adjust = NULL, keep = NULL, missing = "drop", tests = NULL, rows = TRUE)
dr(formula, data, subset, weights, na.action, d = NULL, ..., offset, cluster, strata,
  design = NULL, adjust = NULL, keep = NULL, missing = "drop", tests = NULL, rows = TRUE)
pre(formula, data, subset, weights, na.action, d = NULL, ..., offset, cluster, strata,
  design = NULL, adjust = NULL, keep = NULL, missing = "drop", tests = NULL, rows = TRUE)
pwsvm(formula, data, subset, weights, na.action, d = NULL, ..., offset, cluster, strata,
  design = NULL, adjust = NULL, keep = NULL, missing = "drop", tests = NULL, rows = TRUE)
}
\arguments{
\item{formula}{A model formula, which may hold \code{offset()}. Of two classes the second is the event, unless \code{event} names it: the second
factor level in use, \code{TRUE}, or the larger number. \code{wopg}, \code{sir}, \code{save} and \code{dr} take
more classes too.}
\item{data, subset, na.action}{As in \code{\link[stats]{glm}}. With \code{na.exclude}, scores, fitted values and
residuals are padded to the length of the data.}
\item{weights}{Counts of rows, or sampling weights; see \code{weight_type} under \sQuote{Options}.}
\item{d}{The number of directions, a whole number. \code{NULL} chooses it from the data, and may choose 0.}
\item{...}{Options of the Python function of the same name. See \sQuote{Options}.}
\item{offset}{A known part of the log odds, for two classes. It adds to any in the formula.}
\item{cluster}{Rows that share a value are not independent. \code{~ a:b}, \code{~ a/b} and \code{c("a", "b")} give a
cluster for each combination.}
\item{strata}{A survey's sampling strata, written as \code{cluster} is. Clusters are nested in them, and each stratum
needs two. They are not for matched sets, which need conditional logistic regression.}
\item{design}{A \code{survey::svydesign}, in place of \code{data}, \code{weights}, \code{cluster} and \code{strata}. A subset
keeps the whole design, and the \code{fpc} of a single stage scales the variances. Designs with replicate weights, calibration,
two phases, PPS sampling, or an \code{fpc} that has several stages or varies within a stratum are refused.}
\item{adjust}{Names of columns, or a one-sided formula: terms that add to the log odds outside the directions, and
are never dropped. See \code{\link{adjusted_effects}}.}
\item{keep}{Names, or a one-sided formula: predictors that stay in the directions, whatever selection says.}
\item{missing}{\code{"impute"} uses every row that has a response: a gap gets the training mean of its column, and
its term an indicator. \code{"drop"} leaves incomplete rows to \code{na.action}, and \code{"raise"} refuses them.}
\item{tests}{Whether to compute standard errors and tests now, and keep them in the fit. \code{NULL} does so unless
that needs a bootstrap, as it does for a fit that is not refined.}
\item{rows}{\code{FALSE} leaves out all that belongs to single rows, for a fit that will be shared. It still
summarises and predicts, but has no fitted values, effects or ladle. A term that needs the table to score new rows,
such as \code{ecdf(d$x)(x)}, is then an error.}
}
\details{
R builds the model matrix, and the Python package \code{sdrbinary} fits it, through \pkg{reticulate}. Set the
environment variable \env{RETICULATE_PYTHON} to an interpreter that has that package, before the first fit.

\code{weights}, \code{cluster}, \code{strata} and \code{offset} are looked up among the columns, and may be written
\code{id}, \code{"id"} or \code{~ id}. The columns that they, \code{design} or \code{adjust} read are not part of \code{.} in the formula.
\code{offset}, \code{adjust} and \code{keep} belong to the refined fit; the other estimators refuse them.

Each column of a matrix, as in \code{y ~ x}, is a term of its own, unless the matrix is a basis such as
\code{poly(age, 3)}. A factor is tested and dropped as a whole term. It is coded by its own \code{\link[stats]{contrasts}}, or by
\code{options(contrasts)}; while that option is as R ships it, an ordered factor gets dummies too. Text is ordered
by code point, whatever the locale.

Python's warnings arrive with the class \code{sdrbinary_warning}, and with \code{sdrbinary_data_warning} or
\code{sdrbinary_convergence_warning}. Errors have the class \code{sdrbinary_error}. One of class
\code{sdrbinary_data_error} lists all its \code{problems}, each with its \code{kind} and \code{column}.
}
\section{Options}{
For every estimator:
\describe{
\item{\code{event}}{The label of the event, of two classes.}
\item{\code{weight_type}}{\code{"frequency"}, or \code{"sampling"}, whose scale does not matter. Whole-number weights need it, and others
are sampling weights by default.}
\item{\code{standardize}}{\code{FALSE} keeps the predictors' own units.}
\item{\code{random_state}}{The seed of folds and resamples. By default it is drawn from R's generator, so
\code{\link{set.seed}} governs. \code{0} is Python's default.}
\item{\code{n_jobs}, \code{progress}}{Workers for resampling, and whether to show a progress bar.}
}
For \code{wopg}:
\describe{
\item{\code{refine}}{\code{FALSE} gives the paper's estimator, without the refinement. So does naming one of its options,
such as \code{loss}, \code{gradient}, \code{lam} or \code{pi}, unless \code{refine = TRUE}: then they set only the start.}
\item{\code{max_terms}}{The most terms that the refined fit may use, beside those of \code{adjust} and \code{keep}.}
\item{\code{marginals}}{\code{"monotone"} learns an increasing transform of each numeric predictor.}
\item{\code{select}}{\code{FALSE} stops the refinement from dropping predictors, or giving one a curve of its own.}
\item{\code{loss}}{\code{"logistic"}, \code{"hinge"}, \code{"exponential"}, \code{"lum"} or \code{"psi"}.}
\item{\code{gradient}}{\code{"learned"} or \code{"naive"}.}
\item{\code{lam}}{The penalty, or a grid to cross-validate. \code{pwsvm} takes one value, its cost.}
\item{\code{pi}}{The number of class weights, or the weights. Also for \code{pre} and \code{pwsvm}.}
}
A misspelt option is an error that lists all of them.
}
\section{Censored outcomes}{
A \code{Surv} response is refused. Fix a horizon, and weight each row whose outcome is known by then by one over its
chance of staying uncensored so long. This assumes that censoring is unrelated to the predictors and the outcome.
\preformatted{cohort$y <- cohort$status & cohort$time <= horizon
censoring <- survival::survfit(survival::Surv(time, !status) ~ 1, cohort)
uncensored <- stepfun(censoring$time, c(1, censoring$surv), right = TRUE)
known <- cohort$y | cohort$time >= horizon
cohort$w <- known / uncensored(pmin(cohort$time, horizon))
wopg(y ~ x, cohort, weights = w, weight_type = "sampling")}
}
\value{
A plain list of class \code{sdrbinary}, which \code{\link{saveRDS}} can store, and whose
\link[=sdrbinary-methods]{methods} need no Python. Python's \code{fit.to_rds(path)} writes the same object.
\item{d, nobs, converged}{The dimension, the rows used, and whether every solve met its tolerance.}
\item{coefficients, center}{The directions per unit of the predictors, and the predictors' means.}
\item{loadings}{The same directions, orthonormal on the standardised scale.}
\item{eigenvalues}{Those of the working matrix, descending.}
\item{selected}{The terms that the directions use.}
\item{classes}{The labels. Of two, the event is the second.}
\item{input}{The variables that the formula reads, and the options, for effects, validation and the ladle.}
\item{format_version}{The layout of the list. A newer one than this package knows is refused.}
}
\references{
Kang and Shin (2022). A forward approach for sufficient dimension reduction in binary classification.
\emph{Journal of Machine Learning Research} 23(199), 1--31.
}
\seealso{\code{\link{predict.sdrbinary}}, \code{\link{plot.sdrbinary}}, \code{\link{marginal_effects}},
\code{\link{ladle}}}
\examples{
if (nzchar(Sys.getenv("RETICULATE_PYTHON"))) {
  set.seed(1)
  fit <- wopg(type ~ ., MASS::Pima.tr)
  print(summary(fit))

  # Every row, and an odds ratio for one predictor
  print(adjusted_effects(wopg(type ~ ., MASS::Pima.tr2, adjust = "npreg", missing = "impute")))

  # Without the refinement, and a competitor
  print(wopg(type ~ ., MASS::Pima.tr, d = 2, refine = FALSE))
  print(sdrbinary::save(type ~ glu + log(bmi) + age, MASS::Pima.tr, subset = age < 60, d = 1))
}
}
