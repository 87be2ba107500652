\name{predict.sdrbinary}
\alias{predict.sdrbinary}
\alias{fitted.sdrbinary}
\alias{augment.sdrbinary}
\title{Scores, Probabilities and Their Intervals}
\description{The reduced predictors, or the probabilities of the classes, computed in plain R.}
\usage{
\method{predict}{sdrbinary}(object, newdata = NULL,
  type = c("scores", "response", "link", "class"), se.fit = FALSE,
  interval = c("none", "confidence"), level = 0.95, offset = NULL,
  held_out = FALSE, ...)
\method{fitted}{sdrbinary}(object, type = c("response", "scores", "link"),
  held_out = FALSE, ...)
\method{augment}{sdrbinary}(x, data = NULL, newdata = NULL,
  type.predict = c("response", "link"), se_fit = FALSE,
  interval = c("none", "confidence"), conf.level = 0.95, ...)
}
\arguments{
\item{object, x}{A fit, made in R or in Python.}
\item{newdata}{A data frame, whose columns are matched by name, or a numeric model matrix with the columns
\code{rownames(coef(object))}. By default, the rows of the fit.}
\item{type, type.predict}{\code{"scores"} is the centred model matrix times \code{coef(object)}, after any monotone
transforms. \code{"response"} is the probability of the event, or of each of more than two classes. \code{"link"}
is the log odds against the first class, and \code{"class"} the likeliest class.}
\item{se.fit, se_fit, interval}{Whether to add standard errors, and confidence limits. Both allow for the
directions and the link, and need a refined fit.}
\item{level, conf.level}{The confidence level.}
\item{held_out}{Whether to score each fitted row, or cluster, as if it had been left out. Such scores do not flatter the
fit. For a fit made in R they need Python, which refits it five times.}
\item{offset}{That of the new rows, in place of the fit's argument \code{offset}, or else of its formula's.}
\item{data}{The table of the fit, to which the columns are added. By default, the variables that the fit holds.}
\item{...}{Must be empty.}
}
\details{
Only the predictors that the fit uses are needed. A row with a gap in one gives \code{NA}, unless the fit imputes.
A level that was declared but had no rows gets the average effect of the others. An absent column, an infinity and
any other new level are errors.

A risk for a cell far outside its column's range in the fit comes with a warning that names the column.

For a fit made from a Python formula, R rebuilds dummies and contrasts, interactions, arithmetic, comparisons,
\code{center}, \code{scale}, the elementary functions, polynomials and splines. For any other term, the error names
the columns to add to \code{newdata}.
}
\value{
Scores are a matrix with \code{d} columns. Probabilities and log odds are a vector, or past two classes a matrix.
\code{interval} adds a last dimension with \code{fit}, \code{lwr} and \code{upr}, and \code{se.fit} gives a list, as
for \code{glm}. All keep the row names.

\code{augment} gives the table with \code{.fitted}, the scores \code{.dir1}, \dots, for the fit's own rows the
deviance residual \code{.resid}, and on request \code{.se.fit}, \code{.lower} and \code{.upper}.
}
\examples{
# A fit that Python saved
fit <- readRDS(system.file("extdata", "version-2.rds", package = "sdrbinary"))
patients <- data.frame(
  age = c(40, 65), dose = c(1, NA), site = c("north", "south"), weight = 70, treated = 1
)
predict(fit, patients)
predict(fit, patients, type = "response", interval = "confidence")
head(fitted(fit))
}
