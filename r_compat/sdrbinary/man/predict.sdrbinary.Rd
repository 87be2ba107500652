\name{predict.sdrbinary}
\alias{predict.sdrbinary}
\alias{fitted.sdrbinary}
\title{Scores and Probabilities}
\description{The reduced predictors, or the probability of the event, computed in plain R.}
\usage{
\method{predict}{sdrbinary}(object, newdata = NULL, type = c("scores", "response"), ...)
\method{fitted}{sdrbinary}(object, type = c("response", "scores"), ...)
}
\arguments{
\item{object}{A fit, made in R or in Python.}
\item{newdata}{A data frame, whose columns are matched by name, or a numeric model matrix with the columns
\code{rownames(coef(object))}. By default, the rows of the fit.}
\item{type}{\code{"scores"} is the centred model matrix times \code{coef(object)}. \code{"response"} is the
probability of the second class.}
\item{...}{Not used.}
}
\details{
A row with a missing cell gives \code{NA}. An absent column, an infinity and a level that the fit has not seen
are errors.

For a fit made from a Python formula, R rebuilds dummies, interactions, arithmetic, \code{C}, \code{center},
\code{scale} and the elementary functions. For any other term, such as a spline, the error names the columns to
add to \code{newdata}.
}
\value{
Scores are a matrix with a row for each row of the data and \code{d} columns. Probabilities are a vector. Both
keep the row names.
}
\examples{
# A fit that Python saved
fit <- readRDS(system.file("extdata", "version-1.rds", package = "sdrbinary"))
patients <- data.frame(age = c(40, 65), dose = c(1, 2.5), site = c("north", "south"), weight = 70)
predict(fit, patients)
predict(fit, patients, type = "response")
head(fitted(fit))
}
