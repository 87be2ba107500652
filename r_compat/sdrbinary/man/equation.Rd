\name{equation}
\alias{equation}
\alias{predict.sdrbinary_equation}
\alias{format.sdrbinary_equation}
\alias{print.sdrbinary_equation}
\alias{toLatex.sdrbinary_equation}
\title{The Model as Tables That a Reader Can Use}
\description{
Gives a refined fit as tables of rounded numbers in the original units, from which a reader with a spreadsheet can
work out a row's risk. A fit holds them, so none of these functions needs Python.
}
\usage{
equation(fit)
\method{predict}{sdrbinary_equation}(object, newdata, offset = NULL, ...)
\method{format}{sdrbinary_equation}(x, format = c("text", "latex", "csv"), ...)
\method{print}{sdrbinary_equation}(x, ...)
\method{toLatex}{sdrbinary_equation}(object, ...)
}
\arguments{
\item{fit}{A refined fit from \code{\link{wopg}}, with a straight link or at most two indices.}
\item{x, object}{An equation.}
\item{newdata, offset}{As in \code{\link{predict.sdrbinary}}.}
\item{format}{The format of the lines. The LaTeX needs the package booktabs.}
\item{...}{Any other argument is an error.}
}
\value{
A list of class \code{sdrbinary_equation}, whose \code{tables} are data frames named as they are printed, such as
\code{"index"}, \code{"link"}, \code{"linear"} and \code{"curve(age)"}. Its \code{levels} give each factor of \code{"linear"} by level.
\code{predict} gives the risks from the tables alone, and \code{format} gives lines for \code{\link{writeLines}}.
}
\examples{
if (nzchar(Sys.getenv("RETICULATE_PYTHON"))) {
  tables <- equation(wopg(type ~ ., MASS::Pima.tr))
  print(tables)
  predict(tables, head(MASS::Pima.te))
}
}
