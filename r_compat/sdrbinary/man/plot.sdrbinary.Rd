\name{plot.sdrbinary}
\alias{plot.sdrbinary}
\title{Plots of a Fit}
\description{Draws one view of a fit with base graphics. A dashed line marks the chosen dimension or penalty.}
\usage{
\method{plot}{sdrbinary}(x,
  kind = c("scores", "link", "terms", "nomogram", "loadings", "effect",
    "transforms", "scree", "cv", "dimension", "ladle"),
  ..., term = NULL)
}
\arguments{
\item{x}{A fit, made in R or in Python.}
\item{kind}{\describe{
\item{\code{"scores"}}{The first two scores by class, or their histograms if \code{d} is 1. At most 4,000 rows are
drawn, and those far out are drawn at the edge.}
\item{\code{"link"}}{The fitted probability: a curve with its 95\% band and the observed rates, or contours over
the first two scores. Where those do not fix the risk, the shading is the mean risk of the rows nearby.}
\item{\code{"terms"}}{A panel for each index and each curve of a refined fit, in log odds, with 95\% bands. A layout
that was set with \code{par(mfrow)} is kept.}
\item{\code{"nomogram"}}{A points chart, for two classes and at most one index.}
\item{\code{"loadings"}}{The loadings, with 95\% intervals if the fit holds standard errors.}
\item{\code{"effect"}}{The \code{\link{average_risk}} against the variable \code{term}. It needs Python.}
\item{\code{"transforms"}}{The transforms that \code{marginals = "monotone"} learned.}
\item{\code{"scree"}}{The eigenvalues of the working matrix.}
\item{\code{"cv"}}{The cross-validated cost of each penalty, with its standard error.}
\item{\code{"dimension"}}{The evidence for each \code{d}, or the ladle if the fit is not refined.}
\item{\code{"ladle"}}{The \code{\link{ladle}}, which needs Python unless it chose this fit's \code{d}.}
}}
\item{term}{For \code{"effect"}, the name of a variable.}
\item{...}{Arguments of \code{\link[graphics]{plot.default}}, such as \code{main} or \code{xlab}.}
}
\value{\code{x}, invisibly.}
\examples{
fit <- readRDS(system.file("extdata", "version-2.rds", package = "sdrbinary"))
plot(fit, "link", main = "Probability of relapse")
plot(fit, "loadings")
}
