# The whole fit again on subsamples, which runs in Python.

stability <- function(fit, n_draws = 50, ...) {
  fit <- current_fit(fit, "stability")
  options <- python_options(with_seed(list(n_draws = n_draws, ...)))
  found <- ask_about(fit, "stability", "stability()", options, in_python = "fit.stability()")
  structure(list(
    dimension = stats::setNames(found$dimension$share, found$dimension$d),
    selected = stats::setNames(found$selected, found$terms), smooths = stats::setNames(found$smoothed, found$terms),
    distance = stats::median(found$distances), distances = found$distances, formats = found$formats,
    view = found[c("shown", "in_fit", "headline")]
  ), class = "sdrbinary_stability")
}

print.sdrbinary_stability <- function(x, ...) {
  refuse_extra(...)
  writeLines(x$formats$text)
  invisible(x)
}

summary.sdrbinary_stability <- function(object, ...) {
  refuse_extra(...)
  object
}

plot.sdrbinary_stability <- function(x, ...) {
  shown <- rev(x$view$shown)
  rows <- seq_along(shown)
  names <- shortened(names(x$selected)[shown])
  old <- room_for(names)
  on.exit(graphics::par(old))
  key <- entry(c("in the fit", "not in the fit", "with a curve"), c(pale(c(series_colours[1], grey), 0.6), series_colours[2]), c(15, 15, 18))
  labels <- list(xlab = paste("Share of", length(x$distances), "refits that use the predictor"), ylab = "", sub = x$view$headline, cex.sub = 0.8)
  open_plot(c(0, 1), c(0.5, length(shown) + 0.5), key, labels, ...)
  graphics::rect(0, rows - 0.35, x$selected[shown], rows + 0.35, col = key$col[2 - x$view$in_fit[shown]], border = NA)
  curved <- x$smooths[shown] > 0
  graphics::points(x$smooths[shown][curved], rows[curved], pch = 18, col = key$col[3])
  graphics::axis(2, rows, names, las = 1, gap.axis = -1)
  invisible(x)
}
