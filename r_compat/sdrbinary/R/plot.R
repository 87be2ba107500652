# Base graphics. Labels are character strings, never plotmath, so users' names stay text.

# Blue and vermilion of Okabe and Ito, which stay apart under colour blindness.
class_colours <- c("#0072B2", "#D55E00")
class_symbols <- c(1, 17)
most_points <- 20000

# The user's arguments override ours.
draw <- function(defaults, ...) do.call(graphics::plot, utils::modifyList(defaults, list(...)), quote = TRUE)

class_legend <- function(fit, ...) {
  graphics::legend("topright", fit$classes, title = fit$response, col = class_colours, bg = "#FFFFFFCC", ...)
}

legend_above <- function(...) graphics::legend("bottom", ..., horiz = TRUE, inset = 1, xpd = TRUE, bty = "n")

# Evenly spaced rows of each class, the rarer class last so that it is drawn on top.
rows_drawn <- function(fit) {
  rows <- split(which(fit$row_weights > 0), fit$y[fit$row_weights > 0])
  thinned <- lapply(rows, function(r) r[round(seq(1, length(r), length.out = min(length(r), most_points / 2)))])
  unlist(thinned[order(-lengths(rows))], use.names = FALSE)
}

draw_rows <- function(fit, x, y, defaults, ...) {
  rows <- rows_drawn(fit)
  class <- as.integer(fit$y[rows])
  colours <- grDevices::adjustcolor(class_colours, if (length(rows) > 2000) 0.4 else 0.8)
  points <- list(x = x[rows], y = y[rows], col = colours[class], pch = class_symbols[class], cex = 0.7)
  draw(c(points, defaults), ...)
  class_legend(fit, pch = class_symbols)
}

plot_nothing <- function(text) {
  graphics::plot.new()
  graphics::text(0.5, 0.5, text)
}

plot_scores <- function(fit, ...) {
  scores <- fit$scores
  if (fit$d > 1) return(draw_rows(fit, scores[, 1], scores[, 2], list(xlab = "Direction 1", ylab = "Direction 2"), ...))
  curves <- lapply(fit$classes, function(class) {
    rows <- which(fit$y == class & fit$row_weights > 0)
    weights <- fit$row_weights[rows]
    width <- stats::bw.nrd0(rep_len(scores[rows, 1], max(2, length(rows))))
    stats::density(scores[rows, 1], bw = width, weights = weights / sum(weights))
  })
  span <- function(axis) range(unlist(lapply(curves, `[[`, axis)))
  draw(list(x = span("x"), y = span("y"), type = "n", xlab = "Direction 1", ylab = "Density"), ...)
  for (k in 1:2) graphics::lines(curves[[k]], col = class_colours[k], lty = k, lwd = 2)
  class_legend(fit, lty = 1:2, lwd = 2)
}

# Directions past the second are held at their mean, zero.
plot_link <- function(fit, ...) {
  axis <- function(k) seq(min(fit$scores[, k]), max(fit$scores[, k]), length.out = 100)
  if (fit$d == 1) {
    labels <- list(xlab = "Direction 1", ylab = paste("Probability of", fit$classes[2]), ylim = c(0, 1.25), yaxp = c(0, 1, 5))
    draw_rows(fit, fit$scores[, 1], as.integer(fit$y) - 1, labels, ...)
    return(graphics::lines(axis(1), link_probability(fit$link, cbind(axis(1))), lwd = 2))
  }
  plot_scores(fit, ...)
  grid <- cbind(as.matrix(expand.grid(axis(1), axis(2))), matrix(0, 100^2, fit$d - 2))
  surface <- matrix(link_probability(fit$link, grid), 100)
  graphics::contour(axis(1), axis(2), surface, levels = c(0.1, 0.5, 0.9), lty = c(2, 1, 2), labcex = 0.8, add = TRUE)
}

plot_loadings <- function(fit, ...) {
  shown <- rev(rows_shown(fit$loadings, 30))
  directions <- seq_len(min(fit$d, 4))
  loadings <- fit$loadings[shown, directions, drop = FALSE]
  margin <- if (is.null(fit$inference)) 0 else stats::qnorm(0.975) * (fit$inference$se * fit$scale)[shown, directions]
  height <- row(loadings) - 0.6 * (col(loadings) - mean(directions)) / length(directions)
  colours <- c(class_colours, "#009E73", "#CC79A7")[directions]
  names_width <- max(graphics::strwidth(rownames(loadings), "inches"))
  old <- graphics::par(mai = replace(graphics::par("mai"), 2, min(names_width + 0.4, graphics::par("fin")[1] / 2)))
  on.exit(graphics::par(old))
  draw(list(
    x = c(loadings), y = c(height), col = colours[col(loadings)], pch = 14 + c(col(loadings)), yaxt = "n", ylab = "",
    xlim = range(0, loadings - margin, loadings + margin, finite = TRUE),
    xlab = if (is.null(fit$inference)) "Loading" else "Loading, with its 95% interval"
  ), ...)
  graphics::abline(v = 0, col = "grey")
  graphics::segments(loadings - margin, height, loadings + margin, height, col = colours[col(loadings)])
  graphics::axis(2, seq_along(shown), rownames(loadings), las = 1)
  legend_above(colnames(loadings), col = colours, pch = 14 + directions)
}

# A curve over whole numbers, with the chosen one marked.
plot_choice <- function(k, values, chosen, labels, ...) {
  draw(c(list(x = k, y = values, type = "b", pch = 19, xaxt = "n"), labels), ...)
  graphics::axis(1, k)
  graphics::abline(v = chosen, lty = 2, col = class_colours[2])
}

plot_scree <- function(fit, ...) {
  values <- utils::head(fit$eigenvalues, max(20, fit$d + 1))
  plot_choice(seq_along(values), values, fit$d, list(xlab = "k", ylab = "Eigenvalue"), ...)
}

plot_cv <- function(fit, ...) {
  curve <- fit$tuning %||% refuse("This fit has no cross-validation curve.")
  low <- curve$cost - curve$se
  high <- curve$cost + curve$se
  draw(list(
    x = curve$lambda, y = curve$cost, type = "b", pch = 19, log = "x", ylim = range(low, high, curve$cost, finite = TRUE),
    xlab = "Penalty lambda", ylab = "Cross-validated cost"
  ), ...)
  graphics::segments(curve$lambda, low, curve$lambda, high)
  graphics::abline(v = fit$lambda, lty = 2, col = class_colours[2])
}

plot_dimension <- function(fit, ...) {
  if (is.null(fit$evidence)) return(plot_ladle(fit, ...))
  labels <- list(xlab = "Dimension d", ylab = "Log evidence, relative to d = 0")
  plot_choice(fit$evidence$d, fit$evidence$evidence, fit$d, labels, ...)
}

plot_ladle <- function(fit, ...) plot.sdrbinary_ladle(fit$ladle %||% ladle(fit), ...)

plot.sdrbinary <- function(x, kind = c("scores", "link", "loadings", "scree", "cv", "dimension", "ladle"), ...) {
  check_record(x)
  kind <- match.arg(kind)
  if (x$d == 0 && kind %in% c("scores", "link", "loadings")) {
    plot_nothing("d = 0: there is no direction to draw")
  } else {
    switch(kind,
      scores = plot_scores, link = plot_link, loadings = plot_loadings, scree = plot_scree, cv = plot_cv,
      dimension = plot_dimension, ladle = plot_ladle
    )(x, ...)
  }
  invisible(x)
}

plot.sdrbinary_ladle <- function(x, ...) {
  check_record(x)
  table <- x$table
  labels <- list(xlab = "Dimension k", ylab = "Ladle", ylim = c(0, max(table$ladle)))
  plot_choice(table$k, table$ladle, x$d, labels, ...)
  colours <- c("black", class_colours[1], "#009E73")
  graphics::matlines(table$k, table[c("f", "phi")], col = colours[-1], lty = 3:4)
  legend_above(c("f + phi", "f", "phi"), col = colours, lty = c(1, 3, 4))
  invisible(x)
}
