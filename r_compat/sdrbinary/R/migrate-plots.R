# Before format 4 a fit held no views of its rows, so they are made here from its scores, on plain axes.

plain_axis <- function(label, values) {
  ends <- range(values)
  list(label = label, lower = ends[1], upper = ends[2], width = Inf, limits = grDevices::extendrange(ends, f = 0.04))
}

earlier_scatter <- function(fit, remarks = NULL) {
  rows <- which(fit$row_weights > 0)
  shown <- rows[round(seq(1, length(rows), length.out = min(length(rows), 4000)))]
  first <- remark("Direction 1", c("training scores", if (fit$d > 2) paste("2 of", fit$d, "directions"), remarks))
  list(
    axes = list(plain_axis(first, fit$scores[shown, 1]), plain_axis("Direction 2", fit$scores[shown, 2])),
    scores = fit$scores[shown, 1:2], label = as.integer(fit$y[shown]) - 1, weight = fit$row_weights[shown],
    class_rows = tabulate(fit$y[rows], length(fit$classes))
  )
}

earlier_scores <- function(fit) {
  if (fit$d > 1) return(earlier_scatter(fit))
  weight <- counted_weights(fit)
  axis <- plain_axis("Direction 1 (training scores)", fit$scores[, 1])
  edges <- seq(axis$lower, axis$upper, length.out = 1 + floor(min(max(sqrt(sum(weight)), 10), 60)))
  bin <- factor(findInterval(fit$scores[, 1], edges, all.inside = TRUE), seq_along(edges[-1]))
  list(axis = axis, edges = edges, shares = unname(proportions(tapply(weight, list(bin, fit$y), sum, default = 0), 2)))
}

earlier_link <- function(fit) {
  fixed <- c("other directions", "adjusting terms", "offset")[c(fit$d > 2, length(fit$adjusting$center) > 0, !is.null(fit$offset))]
  remarks <- if (length(fixed)) paste(paste(fixed, collapse = " and "), "at the mean")
  if (fit$d == 1) {
    axis <- plain_axis(remark("Direction 1", remarks), fit$scores[, 1])
    grid <- seq(axis$lower, axis$upper, length.out = 200)
    return(list(axis = axis, grid = grid, band = link_band(fit, cbind(grid))))
  }
  points <- earlier_scatter(fit, remarks)
  grids <- lapply(points$axes, function(axis) seq(axis$limits[1], axis$limits[2], length.out = 60))
  places <- matrix(colSums(fit$scores * fit$row_weights) / sum(fit$row_weights), 60^2, fit$d, byrow = TRUE)
  places[, 1:2] <- as.matrix(expand.grid(grids))
  band <- link_band(fit, places)
  list(points = points, first = grids[[1]], second = grids[[2]], band = band, levels = pretty(c(0, band$risk[, 2]), 10))
}
