\name{plot.sdrbinary}
\alias{plot.sdrbinary}
\alias{biplot.sdrbinary}
\title{Plots of a Fit}
\description{Draws one view of a fit with base graphics. A dashed line marks the chosen dimension or penalty.}
\usage{
\method{plot}{sdrbinary}(x,
  kind = c("scores", "link", "biplot", "path", "terms", "nomogram",
    "loadings", "effect", "transforms", "scree", "cv", "dimension", "ladle"),
  ..., term = NULL, newdata = NULL, color = NULL, labels = NULL,
  held_out = NULL)
\method{biplot}{sdrbinary}(x, ...)
}
\arguments{
\item{x}{A fit, made in R or in Python.}
\item{kind}{\describe{
\item{\code{"scores"}}{The first two scores by class, or their histograms if \code{d} is 1. At most 4,000 rows are
drawn, and those far out are drawn at the edge.}
\item{\code{"link"}}{The fitted probability: a curve with its 95\% band and the observed rates, or contours over
the first two scores. Where those do not fix the risk, the shading is the mean risk of the rows nearby.}
\item{\code{"biplot"}}{The scores, with arrows for the columns that correlate most with them. If \code{d} is 1, the
second axis is the first principal component of what the score leaves.}
\item{\code{"path"}}{The \code{\link{term_path}}. It needs Python.}
\item{\code{"terms"}}{A panel for each index, curve and additive factor of a refined fit, in log odds, with 95\% bands. A layout
that was set with \code{par(mfrow)} is kept.}
\item{\code{"nomogram"}}{A points chart with an axis for each variable, for two classes and at most one index.}
\item{\code{"loadings"}}{The loadings, with 95\% intervals if the fit holds standard errors.}
\item{\code{"effect"}}{The \code{\link{average_risk}} against the variable \code{term}. It needs Python.}
\item{\code{"transforms"}}{The transforms that \code{marginals = "monotone"} learned.}
\item{\code{"scree"}}{The eigenvalues of the working matrix.}
\item{\code{"cv"}}{The cross-validated cost of each penalty, with its standard error.}
\item{\code{"dimension"}}{The evidence for each \code{d}, or the ladle if the fit is not refined.}
\item{\code{"ladle"}}{The \code{\link{ladle}}, which needs Python unless it chose this fit's \code{d}.}
}}
\item{term}{For \code{"effect"}, the name of a variable.}
\item{newdata}{New rows to add to \code{"scores"}, \code{"link"} or \code{"biplot"}. This and the next two need Python, and
a fit made in R.}
\item{color}{The name of a variable of the fit, or a value for each row.}
\item{labels}{The same; or \code{TRUE} for the row names, or some of those names, or a flag for each row. A name that would
cover another is left out.}
\item{held_out}{Whether those three plots show held-out scores, which cost five refits when they are first drawn. By default
they do if Python is running or \code{RETICULATE_PYTHON} is set, or if the fit came from Python, which stores them.
Otherwise they show the training scores, which flatter the fit. The axis says which.}
\item{...}{Arguments of \code{\link[graphics]{plot.default}}, such as \code{main} or \code{xlab}.}
}
\value{\code{x}, invisibly.}
\examples{
fit <- readRDS(system.file("extdata", "version-2.rds", package = "sdrbinary"))
plot(fit, "link", main = "Probability of relapse")
plot(fit, "loadings")
}
