\name{plot.sdrbinary}
\alias{plot.sdrbinary}
\title{Plots of a Fit}
\description{Draws one view of a fit with base graphics. A dashed line marks the chosen dimension or penalty.}
\usage{
\method{plot}{sdrbinary}(x,
  kind = c("scores", "link", "loadings", "scree", "cv", "dimension", "ladle"), ...)
}
\arguments{
\item{x}{A fit, made in R or in Python.}
\item{kind}{\describe{
\item{\code{"scores"}}{The first two scores by class, or their densities if \code{d} is 1. At most 10,000 evenly
spaced rows of each class are drawn.}
\item{\code{"link"}}{The fitted probability: a curve, or contours with any further scores held at zero.}
\item{\code{"loadings"}}{The loadings, with 95\% intervals if the fit holds standard errors.}
\item{\code{"scree"}}{The eigenvalues of the working matrix.}
\item{\code{"cv"}}{The cross-validated cost of each penalty, with its standard error.}
\item{\code{"dimension"}}{The evidence for each \code{d}, or the ladle if the fit is not refined.}
\item{\code{"ladle"}}{The \code{\link{ladle}}, which needs Python unless it chose this fit's \code{d}.}
}}
\item{...}{Arguments of \code{\link[graphics]{plot.default}}, such as \code{main} or \code{xlab}.}
}
\value{\code{x}, invisibly.}
\examples{
fit <- readRDS(system.file("extdata", "version-1.rds", package = "sdrbinary"))
plot(fit, "link", main = "Probability of relapse")
plot(fit, "loadings")
}
