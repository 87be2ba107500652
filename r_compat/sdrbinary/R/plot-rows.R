# The plots of the rows, after reports/plots/points.py and biplot.py. Held-out scores need refits, which Python
# makes when they are first drawn, so that no fit pays for them in advance.

held_out_scores <- function(fit, newdata, type) {
  if (!is.null(newdata)) refuse("held_out = TRUE scores the rows of the fit, so it takes no newdata. New rows are held out already.")
  if (type != "scores") refuse("held_out = TRUE is for type = \"scores\". cross_validate() gives held-out risks.")
  if (!is.null(fit[["held_out_scores"]])) return(fit$held_out_scores)
  found <- ask_about(fit, "held_out_scores", "held_out = TRUE", in_python = "fit.transform(held_out=True)")
  scores <- held(fit, "scores")
  scores[fit_rows(fit$input)[fit$input$used], ] <- found$scores # a row of weight zero was never in the fit
  scores
}

column_fields <- function(values, name) {
  flat <- flatten_column(if (is.logical(values)) factor(values) else values)
  list(name = if (!is.null(name)) as_utf8(name), kind = flat[[1]], values = pack(flat[[2]]), levels = text_list(flat[[3]]))
}

# `value` names a column, as text or a formula, or has a value for each row. It is sent for the rows that Python used.
row_values <- function(value, option, input, newdata) {
  if (inherits(value, "formula")) value <- deparse1(value[[length(value)]])
  name <- if (is.character(value) && length(value) == 1) value
  columns <- c(as.list(input$frame), input$variables)
  if (!is.null(name) && !name %in% names(columns)) {
    refuse(option, " names ", quoted(name), ", which is not among ", quoted(names(columns)), ". Pass its values.")
  }
  values <- with_dropped_rows(if (is.null(name)) value else columns[[name]], input)
  one_per_row(values, option, length(input$used), numeric = FALSE)
  list(name = name, fitted = values[fit_rows(input)], new = if (!is.null(name)) newdata[[name]])
}

# TRUE stands for the names of all rows, and flags or a few of those names for some.
row_labels <- function(labels, input, newdata) {
  own <- row.names(input$frame)[fit_rows(input)]
  new <- row.names(newdata)
  if (isTRUE(labels)) return(list(fitted = own, new = new))
  if (is.character(labels) && length(labels) < length(own) && all(labels %in% c(own, new))) {
    return(lapply(list(fitted = own, new = new), function(names) if (!is.null(names)) replace(names, !names %in% labels, NA)))
  }
  found <- row_values(labels, "labels", input, newdata)
  if (is.logical(found$fitted)) list(fitted = replace(own, !found$fitted %in% TRUE, NA)) else found
}

marks_fields <- function(found, name) {
  if (!is.null(found)) lapply(found[c("fitted", "new")[c(TRUE, !is.null(found$new))]], column_fields, found$name %||% name)
}

new_row_fields <- function(fit, data, kind) {
  needed <- if (kind == "biplot" && fit$d == 1) TRUE else rowSums(fit$loadings != 0) > 0
  has_response <- all(names_in(variables_of(fit$terms)[[1]]) %in% names(data))
  list(
    x = pack(terms_matrix(fit, data, rownames(fit$loadings)[needed])),
    class = pack(if (has_response) new_classes(fit, data) else rep(NA, nrow(data)))
  )
}

# From Python, or else as the fit has stored it. Its axis says which scores it shows.
row_view <- function(fit, kind, newdata = NULL, color = NULL, labels = NULL, held_out = NULL) {
  held(fit, "scores")
  check_flag(held_out, "held_out")
  if (isFALSE(labels)) labels <- NULL
  stored <- fit[["row_views"]][[kind]]
  given <- c("newdata", "color", "labels")[!vapply(list(newdata, color, labels), is.null, NA)]
  if (!is.null(held_out) && held_out == is.null(fit[["held_out_scores"]])) given <- c(given, "held_out")
  if (kind == "biplot" && is.null(stored)) given <- c(given, "The biplot")
  has_python <- !is.null(python$session) || nzchar(Sys.getenv("RETICULATE_PYTHON"))
  is_due <- is.null(held_out) && has_python && !is.null(fit[["input"]]) && !is.null(fit[["summary"]])
  if (!length(given) && !is_due) return(stored %||% switch(kind, scores = earlier_scores(fit), link = earlier_link(fit)))
  what <- c(given, "This plot")[1]
  input <- input_of(fit, what, "fit.plot()")
  data <- if (!is.null(newdata)) as_table(newdata, fit$recipe$positional)
  ask_about(
    fit, "row_view", what, kind, !isFALSE(held_out), if (!is.null(data)) new_row_fields(fit, data, kind),
    marks_fields(if (!is.null(color)) row_values(color, "color", input, data), " "),
    marks_fields(if (!is.null(labels)) row_labels(labels, input, data), "(labels)")
  )
}

# The colour of each point, and its key. A number gets a few of its values as the key.
point_colours <- function(colour) {
  prefix <- if (nzchar(trimws(colour$name))) paste0(shortened(colour$name, 14), ": ")
  if (length(colour$levels)) {
    shade <- function(values) series_colours[values + 1]
    key <- entry(paste0(prefix, shortened(colour$levels, 16)), series_colours[seq_along(colour$levels)], 15)
  } else {
    ends <- stats::quantile(colour$values, c(0.01, 0.99), na.rm = TRUE, names = FALSE)
    shade <- function(values) grDevices::hcl.colors(101)[1 + round(100 * pmin(pmax((values - ends[1]) / max(diff(ends), 1e-300), 0), 1))]
    shown <- signif(seq(ends[1], ends[2], length.out = 4), 3)
    key <- entry(paste0(prefix, shown), shade(shown), 15)
  }
  list(each = replace(shade(colour$values), is.na(colour$values), "#BBBBBB"), key = key)
}

# Where the points are drawn, how they look, and their key.
point_marks <- function(fit, points) {
  key <- without(class_series(fit), "lty")
  class <- replace(points$label + 1, points$label < 0, NA)
  is_new <- seq_along(class) > length(class) - (points$n_new %||% 0)
  counts <- tabulate(class[!is_new], nrow(key))
  thinned <- counts < points$class_rows
  key$legend[thinned] <- paste0(key$legend, " (", counted(counts), " of ", counted(points$class_rows), " shown)")[thinned]
  many <- length(class) > 1000
  size <- (if (many) 0.45 else 0.7) * sqrt(pmin(pmax(points$weight / stats::median(points$weight), 0.25), 9))
  colours <- if (!is.null(points[["colour"]])) point_colours(points$colour)
  colour <- colours$each %||% replace(key$col[class], is.na(class), "black")
  symbol <- key$pch[class]
  if (!is.null(colours)) key$col <- grey
  absent <- if (isTRUE(points$n_incomplete > 0)) paste(counted(points$n_incomplete), "with gaps not shown")
  places <- Map(function(axis, k) placed(axis, pmin(pmax(points$scores[, k], axis$lower), axis$upper)), points$axes, 1:2)
  list(
    x = places[[1]], y = places[[2]], is_new = is_new, names = points[["names"]], fill = colour,
    col = ifelse(is_new, "black", pale(colour, if (many || any(is_new)) 0.55 else 0.9)),
    pch = replace(symbol, is_new, 23), cex = replace(size, is_new, 1.1),
    key = rbind(key[counts > 0, ], colours$key, if (any(is_new) || length(absent)) entry(remark("new rows", absent), "black", 18))
  )
}

# Each name goes where it covers no other, nor a box of `taken`: those of new rows first, and then the outermost rows'.
name_points <- function(marks, taken = NULL) {
  named <- which(nzchar(marks$names))
  usr <- graphics::par("usr")
  distance <- ((marks$x - mean(marks$x)) / diff(usr[1:2]))^2 + ((marks$y - mean(marks$y)) / diff(usr[3:4]))^2
  height <- 1.5 * graphics::strheight("M", cex = 0.6)
  shown <- 0
  for (row in utils::head(named[order(!marks$is_new[named], -distance[named])], 300)) {
    text <- shortened(marks$names[row], 20)
    width <- graphics::strwidth(paste0(" ", text, " "), cex = 0.6)
    for (corner in list(c(0, 0), c(1, 0), c(0, 1), c(1, 1))) {
      box <- c(marks$x[row] + (0:1 - corner[1]) * width, marks$y[row] + (0:1 - corner[2]) * height)
      covers <- !is.null(taken) && any(taken[, 1] < box[2] & taken[, 2] > box[1] & taken[, 3] < box[4] & taken[, 4] > box[3])
      is_crowded <- length(named) > 40 && !marks$is_new[row] && any(marks$x > box[1] & marks$x < box[2] & marks$y > box[3] & marks$y < box[4] & seq_along(marks$x) != row)
      if (covers || is_crowded || any(box * c(-1, 1) > usr * c(-1, 1))) next
      graphics::text(mean(box[1:2]), mean(box[3:4]), text, cex = 0.6)
      taken <- rbind(taken, box)
      shown <- shown + 1
      break
    }
  }
  if (shown < length(named)) graphics::mtext(paste(counted(shown), "of", counted(length(named)), "names have room"), 3, adj = 1, cex = 0.7)
}

draw_points <- function(marks) graphics::points(marks$x, marks$y, col = marks$col, bg = marks$fill, pch = marks$pch, cex = marks$cex)

# `behind` draws between the axes and the points. `above` draws over them, and gives the boxes of its text.
plot_scatter <- function(fit, points, ..., more = NULL, behind = function() NULL, above = function() NULL) {
  marks <- point_marks(fit, points)
  lanes <- if (length(points$lanes)) list(y_ticks = list(at = seq_along(points$lanes) - 1, labels = shortened(points$lanes, 20)))
  key <- open_axes(points$axes[[1]], points$axes[[2]], rbind(marks$key, more), as.list(lanes), ...)
  behind()
  draw_points(marks)
  taken <- rbind(key, above())
  name_points(marks, taken)
}

plot_scores <- function(fit, shown, ...) {
  if (!is.null(shown[["axes"]])) return(plot_scatter(fit, shown, ...))
  key <- without(class_series(fit), "pch")
  shown$axis$limits <- range(shown$axis$limits, shown$edges)
  open_axes(shown$axis, c(0, shown$shares), key, list(ylab = "Share of the class"), ...)
  for (k in seq_len(nrow(key))) {
    steps <- list(x = rep(placed(shown$axis, shown$edges), each = 2), y = c(0, rep(shown$shares[, k], each = 2), 0))
    graphics::polygon(steps, col = pale(key$col[k], 0.2), border = key$col[k], lty = key$lty[k], lwd = 1.3)
  }
}

# Near these heights, in the same order, at least `gap` apart, and within the `ends`.
spread_out <- function(heights, gap, ends) {
  steps <- gap * (seq_along(heights) - 1)
  slack <- sort(heights) - steps
  moved <- steps + (cummax(slack) + rev(cummin(rev(slack)))) / 2
  moved <- moved + max(ends[1] + gap / 2 - moved, 0)
  (moved - max(moved + gap / 2 - ends[2], 0))[rank(heights, ties.method = "first")]
}

# The names stand in a column on each side, so that arrows which bunch together can still be read.
plot_biplot <- function(fit, shown, ...) {
  if (is.null(shown[["points"]])) return(plot_scores(fit, shown, ...))
  points <- shown$points
  at <- function(correlations) t(shown$centre + shown$radius * t(correlations))
  angles <- seq(0, 2 * pi, length.out = 200)
  tips <- at(shown$correlations)
  side <- 1 + (shown$correlations[, 1] >= 0)
  names <- shortened(shown$names, 34)
  across <- points$axes[[1]]
  columns <- range(tips[, 1], placed(across, c(across$lower, across$upper))) + c(-0.1, 0.1) * shown$radius[1]
  widths <- graphics::strwidth(names, "inches", cex = 0.7) / graphics::par("pin")[1]
  room <- pmin(c(max(0, widths[side == 1]), max(0, widths[side == 2])), 0.36)
  ends <- lapply(1:2, function(k) range(placed(points$axes[[k]], points$axes[[k]]$limits), shown$centre[k] + c(-1, 1) * shown$radius[k]))
  for (step in 1:20) ends[[1]] <- range(ends[[1]], columns + c(-1, 1) * room * diff(ends[[1]]))
  for (k in 1:2) points$axes[[k]]$limits <- unplaced(points$axes[[k]], ends[[k]])
  arrows <- entry(c("dropped from the fit", "in the fit"), c("#777777", "black"), lty = 2:1)
  style <- arrows[1 + shown$used, ]
  above <- function() {
    graphics::lines(at(cbind(cos(angles), sin(angles))), col = grey, lty = 3)
    graphics::arrows(shown$centre[1], shown$centre[2], tips[, 1], tips[, 2], 0.06, 20, col = style$col, lty = style$lty)
    gap <- 1.7 * graphics::strheight("M", cex = 0.7)
    y <- stats::ave(tips[, 2], side, FUN = function(heights) spread_out(heights, gap, ends[[2]]))
    width <- graphics::strwidth(names, cex = 0.7)
    left <- columns[side] - (side == 1) * width
    graphics::segments(tips[, 1], tips[, 2], columns[side], y, grey, lwd = 0.5)
    graphics::rect(left, y - gap / 2, left + width, y + gap / 2, col = pale("white", 0.8), border = NA)
    graphics::text(left, y, names, adj = 0, cex = 0.7, col = style$col)
    cbind(left, left + width, y - gap / 2, y + gap / 2)
  }
  plot_scatter(fit, points, ..., more = rbind(entry("correlation of 1", grey, lty = 3), arrows[1, ][any(shown$used == 0), ]), above = above)
}

biplot.sdrbinary <- function(x, ...) plot.sdrbinary(x, "biplot", ...)
