# Plots of risks: along the directions, and against one variable.
# A band has `risk`, and perhaps `lower` and `upper`, each with a column for each class.

band_key <- function(fit, band) {
  key <- without(class_series(fit), "pch")[classes_shown(fit), ]
  if (nrow(key) == 1) key$legend <- if (is.null(band$lower)) "fitted" else "fitted, with 95% band"
  key
}

band_span <- function(fit, band) c(0, unlist(lapply(band, function(part) part[, classes_shown(fit)])))

draw_band <- function(fit, grid, band) {
  for (k in classes_shown(fit)) {
    style <- class_series(fit)[k, ]
    if (!is.null(band$lower)) {
      graphics::polygon(c(grid, rev(grid)), c(band$lower[, k], rev(band$upper[, k])), col = pale(style$col, 0.18), border = NA)
    }
    draw_series(grid, band$risk[, k], style, "l", lwd = 1.5)
  }
}

plot_link_curve <- function(fit, link, ...) {
  groups <- link$observed
  shown <- classes_shown(fit)
  dots <- class_series(fit)[shown, ]
  if (length(shown) == 1) dots <- entry(paste("observed, in", length(groups$centres), "groups"), series_colours[2], 19)
  marks <- if (!is.null(link[["points"]])) point_marks(fit, link$points)
  key <- rbind(band_key(fit, link$band), if (length(shown) == 1 && !is.null(groups)) dots, marks$key)
  taken <- open_axes(link$axis, c(band_span(fit, link$band), groups$rates[, shown]), key, list(ylab = risk_label(fit)), ...)
  draw_band(fit, placed(link$axis, link$grid), link$band)
  if (!is.null(groups)) {
    graphics::matpoints(placed(link$axis, groups$centres), groups$rates[, shown, drop = FALSE], col = dots$col, pch = dots$pch, cex = 0.7)
  }
  if (is.null(marks)) return()
  draw_points(marks)
  name_points(marks, taken)
}

plot_link_surface <- function(fit, link, ...) {
  band <- link$band
  x <- placed(link$points$axes[[1]], link$first)
  y <- placed(link$points$axes[[2]], link$second)
  fill <- function(values, levels, colours) graphics::.filled.contour(x, y, matrix(values, length(x)), levels, colours)
  outline <- function(values, levels, ...) {
    crossed <- levels[levels > min(values, na.rm = TRUE) & levels < max(values, na.rm = TRUE)]
    if (length(crossed)) graphics::contour(x, y, matrix(values, length(x)), levels = crossed, add = TRUE, col = grey, ...)
  }
  if (length(fit$classes) > 2) {
    behind <- function() {
      for (k in classes_shown(fit)) {
        fill(band$risk[, k] - apply(band$risk[, -k], 1, max), c(0, 2), pale(class_series(fit)$col[k], 0.14))
      }
    }
    return(plot_scatter(fit, link$points, ..., behind = behind))
  }
  levels <- link$levels
  middle <- levels[length(levels) %/% 2 + 1]
  # The shading has a class's colour only where that class is the likelier.
  colours <- if (max(levels) > 0.5) c("#F0BD96", "#FFFFFF", "#96C5E0") else c("#E59A5F", "#FFF8F2")
  behind <- function() {
    fill(band$risk[, 2], levels, grDevices::colorRampPalette(colours)(length(levels) - 1))
    outline(band$risk[, 2], c(levels[c(2, length(levels) - 1)], middle), labcex = 0.8)
    if (!is.null(band$lower)) for (limit in band[-1]) outline(limit[, 2], middle, lty = 3, drawlabels = FALSE)
  }
  more <- rbind(entry(risk_label(fit), grey, lty = 1), if (!is.null(band$lower)) entry(paste("95% band of", middle), grey, lty = 3))
  plot_scatter(fit, link$points, ..., more = more, behind = behind)
}

plot_effect <- function(fit, term, ...) {
  effect <- ask_with_variables(fit, "effect_curve", "plot(fit, \"effect\")", check_variable(term))
  band <- effect$band
  labels <- list(xlab = shortened(effect$name), ylab = paste("Mean", risk_label(fit)))
  if (is.numeric(effect$values)) {
    open_plot(effect$values, band_span(fit, band), band_key(fit, band), labels, ...)
    draw_band(fit, effect$values, band)
    return(graphics::rug(effect$quantiles, 0.015, col = grey, quiet = TRUE))
  }
  shown <- classes_shown(fit)
  key <- without(series(if (length(shown) == 1) "fitted, with 95% interval" else class_series(fit)$legend), "lty")
  places <- seq_along(effect$values)
  open_plot(c(0.5, length(places) + 0.5), band_span(fit, band), key, c(labels, xaxt = "n"), ...)
  graphics::axis(1, places, shortened(effect$values, 20))
  for (j in seq_along(shown)) {
    beside <- places + 0.5 * (j - mean(seq_along(shown))) / length(shown)
    graphics::segments(beside, band$lower[, shown[j]], beside, band$upper[, shown[j]], key$col[j])
    draw_series(beside, band$risk[, shown[j]], key[j, ], "p")
  }
}
