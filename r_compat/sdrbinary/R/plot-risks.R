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

# Observed rates in groups of about equal weight along the only score. Rows at one score stay together.
observed_groups <- function(fit) {
  weight <- counted_weights(fit)
  scores <- fit$scores[, 1]
  place <- match(scores, sort(unique(scores)))
  mass <- c(rowsum(weight, place))
  group <- floor(floor(min(max(sum(mass) / 20, 4), 20)) * (cumsum(mass) - mass / 2) / sum(mass))[place]
  sums <- unname(rowsum(weight * cbind(1, scores, class_indicators(fit)), group))
  sums <- sums[sums[, 1] > 0, , drop = FALSE]
  list(centres = sums[, 2] / sums[, 1], rates = sums[, -(1:2), drop = FALSE] / sums[, 1])
}

plot_link_curve <- function(fit, remarks, ...) {
  span <- range(fit$scores[fit$row_weights > 0, 1])
  grid <- seq(span[1], span[2], length.out = 200)
  band <- link_band(fit, cbind(grid))
  # Rows that differ in what is held fixed do not share the curve's risk.
  groups <- if (is.null(remarks)) observed_groups(fit)
  shown <- classes_shown(fit)
  dots <- class_series(fit)[shown, ]
  if (length(shown) == 1) dots <- entry(paste("observed, in", length(groups$centres), "groups"), series_colours[2], 19)
  key <- rbind(band_key(fit, band), if (length(shown) == 1 && !is.null(groups)) dots)
  labels <- list(xlab = "Direction 1", ylab = risk_label(fit), sub = paste(remarks, collapse = ""), cex.sub = 0.8)
  open_plot(grid, c(band_span(fit, band), groups$rates[, shown]), key, labels, ...)
  draw_band(fit, grid, band)
  if (!is.null(groups)) graphics::matpoints(groups$centres, groups$rates[, shown], col = dots$col, pch = dots$pch, cex = 0.7)
}

plot_link_surface <- function(fit, remarks, ...) {
  axes <- apply(fit$scores[unlist(rows_drawn(fit)), 1:2], 2, function(scores) {
    span <- grDevices::extendrange(scores, f = 0.04)
    seq(span[1], span[2], length.out = 60)
  })
  places <- matrix(colSums(fit$scores * fit$row_weights) / sum(fit$row_weights), 60^2, fit$d, byrow = TRUE)
  places[, 1:2] <- as.matrix(expand.grid(axes[, 1], axes[, 2]))
  band <- link_band(fit, places)
  fill <- function(values, levels, colours) graphics::.filled.contour(axes[, 1], axes[, 2], matrix(values, 60), levels, colours)
  outline <- function(values, levels, ...) {
    crossed <- levels[levels > min(values) & levels < max(values)]
    if (length(crossed)) graphics::contour(axes[, 1], axes[, 2], matrix(values, 60), levels = crossed, add = TRUE, col = grey, ...)
  }
  if (length(fit$classes) > 2) {
    behind <- function() {
      for (k in classes_shown(fit)) {
        fill(band$risk[, k] - apply(band$risk[, -k], 1, max), c(0, 2), pale(class_series(fit)$col[k], 0.14))
      }
    }
    return(plot_scatter(fit, ..., limits = axes, remarks = c("shaded by the likeliest class", remarks), behind = behind))
  }
  levels <- pretty(c(0, band$risk[, 2]), 10)
  middle <- levels[length(levels) %/% 2 + 1]
  behind <- function() {
    fill(band$risk[, 2], levels, grDevices::colorRampPalette(c("#F0BD96", "#FFFFFF", "#96C5E0"))(length(levels) - 1))
    outline(band$risk[, 2], c(levels[c(2, length(levels) - 1)], middle), labcex = 0.8)
    for (limit in band[-1]) outline(limit[, 2], middle, lty = 3, drawlabels = FALSE)
  }
  more <- rbind(entry(risk_label(fit), grey, lty = 1), if (!is.null(band$lower)) entry(paste("95% band of", middle), grey, lty = 3))
  plot_scatter(fit, ..., limits = axes, more = more, remarks = remarks, behind = behind)
}

plot_link <- function(fit, ...) {
  held(fit, "scores")
  fixed <- c("other directions", "adjusting terms", "offset")[c(fit$d > 2, length(fit$adjusting$center) > 0, !is.null(fit$offset))]
  remarks <- if (length(fixed)) paste(paste(fixed, collapse = " and "), "at the mean")
  if (fit$d == 1) plot_link_curve(fit, remarks, ...) else plot_link_surface(fit, remarks, ...)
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
