# Which variables matter: their correlations with the scores, and the path of the first few terms.

correlations <- function(fit) {
  fit <- current_fit(fit, "correlations")
  fit[["correlations"]] %||% refuse(
    "correlations() needs more than an earlier release saved in this fit. Fit it again.",
    class = "sdrbinary_version_error"
  )
}

term_path <- function(fit, max_terms = 20) {
  fit <- current_fit(fit, "term_path")
  found <- ask_about(fit, "term_path", "term_path()", python_options(list(max_terms = max_terms)), in_python = "fit.term_path()")
  data.frame(term = as.character(found$terms), kept = found$kept, row.names = found$terms)
}

plot_path <- function(fit, ...) {
  path <- term_path(fit)
  if (!nrow(path)) return(plot_message("No term gains anything over the base rate."))
  rows <- rev(seq_len(nrow(path)))
  names <- paste0(seq_along(rows), ". ", shortened(path$term, 36))
  old <- room_for(names)
  on.exit(graphics::par(old))
  key <- entry(c("the terms above", "added by this term"), c(pale(series_colours[1], 0.25), series_colours[1]), 15)
  top <- max(1, path$kept)
  labels <- list(xlab = "Share kept of the full fit's gain over the base rate", ylab = "", xaxt = "n")
  open_plot(c(0, path$kept, 1.12 * top), c(0.5, length(rows) + 0.5), key, labels, ...)
  before <- c(0, utils::head(path$kept, -1))
  graphics::rect(0, rows - 0.32, pmin(before, path$kept), rows + 0.32, col = key$col[1], border = NA)
  graphics::rect(before, rows - 0.32, path$kept, rows + 0.32, col = key$col[2], border = NA)
  graphics::segments(1, 0.5, 1, length(rows) + 0.5, grey, 3)
  graphics::text(top, rows, paste0(round(100 * path$kept), "%"), pos = 4, cex = 0.8)
  graphics::axis(1, 0:4 / 4, paste0(0:4 * 25, "%"))
  graphics::axis(2, rows, names, las = 1, gap.axis = -1, cex.axis = 0.8)
}
