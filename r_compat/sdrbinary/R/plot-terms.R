# Plots of the model, part by part, after reports/plots/terms.py.

# A class has the colour that it has in the plots of the rows.
term_series <- function(terms, alone) {
  if (length(terms$series) > 1) series(shortened(terms$series, 20), seq_along(terms$series) + 1) else series(alone)
}

plot_panel <- function(panel, terms, rug, ...) {
  classes <- term_series(terms, "fitted, with 95% band")
  slices <- if (length(panel$slices$keys)) entry(panel$slices$keys, series_colours[1], lty = 3:2)
  key <- without(rbind(classes, slices), "pch")
  open_axes(panel$axis, terms$limits, key, list(ylab = panel$meaning, main = shortened(panel$title, 45), font.main = 1), ...)
  x <- placed(panel$axis, panel$grid)
  inside <- function(values) pmin(pmax(values, terms$limits[1]), terms$limits[2])
  graphics::abline(h = 0, col = grey, lwd = 0.5)
  for (k in seq_len(nrow(classes))) {
    graphics::polygon(c(x, rev(x)), inside(c(panel$lower[, k], rev(panel$upper[, k]))), col = pale(classes$col[k], 0.18), border = NA)
    draw_series(x, panel$log_odds[, k], classes[k, ], "l", lwd = 1.5)
  }
  for (k in seq_along(panel$slices$keys)) draw_series(x, panel$slices$entries[[k]], slices[k, ], "l")
  if (length(rug)) graphics::rug(placed(panel$axis, rug), 0.015, col = grey, quiet = TRUE)
}

plot_levels <- function(table, terms, ...) {
  key <- without(term_series(terms, "with 95% interval"), "lty")
  rows <- rev(seq_along(table$levels))
  names <- shortened(table$levels, 40)
  old <- room_for(names)
  on.exit(graphics::par(old))
  remarks <- c(if (table$is_in_index) "part of the index", if (table$n_omitted) paste(counted(table$n_omitted), "more not shown"))
  title <- if (nzchar(table$name)) shortened(table$name, 32) else "numeric terms"
  labels <- list(xlab = "Added log odds", ylab = "", main = title, font.main = 1, sub = remark("", remarks), cex.sub = 0.7)
  open_plot(table$limits, c(0.5, length(rows) + 0.5), key, labels, ...)
  class <- col(table$log_odds)
  height <- rows - 0.6 * (class - mean(class)) / max(class)
  graphics::segments(0, 0.5, 0, length(rows) + 0.5, grey, lwd = 0.5)
  graphics::segments(table$lower, height, table$upper, height, key$col[class])
  graphics::points(c(table$log_odds), c(height), col = key$col[class], pch = key$pch[class])
  graphics::axis(2, rows, names, las = 1, gap.axis = -1, cex.axis = 0.8)
}

# As in termplot, a layout that the user has set is kept.
plot_terms <- function(fit, ...) {
  terms <- model_view(fit, "terms", "plot(fit, \"terms\")")
  if (!is.null(terms[["text"]])) return(plot_message(terms$text))
  count <- length(terms$panels) + length(terms$factors)
  if (count > 1 && all(graphics::par("mfrow") == 1)) {
    across <- if (count == 4) 2 else min(count, 3)
    old <- graphics::par(mfrow = c(min(ceiling(count / across), 3), across))
    on.exit(graphics::par(old))
  }
  lines <- max(2, vapply(terms$panels, function(panel) length(strsplit(panel$axis$label, "\n", fixed = TRUE)[[1]]), 0))
  margins <- graphics::par(mar = c(3.5 + 0.8 * lines, 4, 2.5, 1))
  on.exit(graphics::par(margins), add = TRUE, after = FALSE)
  for (k in seq_along(terms$panels)) plot_panel(terms$panels[[k]], terms, fit[["row_views"]]$rugs[k][[1]], ...)
  for (table in terms$factors) plot_levels(table, terms, ...)
}

plot_nomogram <- function(fit, ...) {
  chart <- model_view(fit, "nomogram", "plot(fit, \"nomogram\")")
  if (!is.null(chart[["text"]])) return(plot_message(chart$text))
  labels <- vapply(chart$rulers, `[[`, "", "label")
  terms <- labels[nzchar(labels)][cumsum(nzchar(labels))]
  names <- shortened(labels, 30)
  old <- room_for(names, c(3, NA, 1, 0.5))
  on.exit(graphics::par(old))
  # Stacked marks have a line each, `step` apart, where rulers are 1 apart.
  step <- 0.36
  tops <- -cumsum(c(0, vapply(chart$rulers, function(ruler) 1 + isTRUE(ruler$is_stacked) * step * (length(ruler$labels) - 1), 0)))
  settings <- list(x = chart[["limits"]] %||% c(-0.03, 1.02), y = c(min(tops) + 0.7, 0.5), type = "n", axes = FALSE, xlab = "", ylab = "")
  do.call(graphics::plot, utils::modifyList(settings, list(...)), quote = TRUE)
  # The marks were spaced for digits of this width, whatever the size of the device.
  size <- min(0.7, 0.0095 / graphics::strwidth("0"), 0.8 * step / graphics::strheight("0"))
  for (k in seq_along(names)) {
    ruler <- chart$rulers[[k]]
    colour <- if (ruler$is_scale) "black" else series_colours[1]
    top <- tops[k]
    graphics::mtext(names[k], 2, 0.3, at = top, las = 1, font = 1 + ruler$is_scale, cex = 0.8 * graphics::par("cex"))
    if (isTRUE(ruler$is_stacked)) {
      lines <- top - step * (seq_along(ruler$labels) - 1)
      graphics::segments(ruler$ends[1], lines, ruler$ends[2] + 0.008, lines, pale(grey, 0.5), lwd = 0.5)
      graphics::points(ruler$places, lines, col = colour, pch = 19, cex = 0.4)
      if (!is.null(ruler$curve)) graphics::lines(ruler$curve[, 1], top - step * ruler$curve[, 2], col = colour)
      graphics::text(ruler$ends[2] + 0.011, lines, shortened(ruler$labels, 32), adj = 0, cex = size, xpd = TRUE)
      next
    }
    graphics::segments(ruler$ends[1], top, ruler$ends[2], top, colour)
    if (!length(ruler$places)) next
    side <- 1 - 2 * ruler$below
    # Before format 5, Python did not know the name of the level that has no dummy.
    reference <- setdiff(fit$coding$xlevels[[terms[k]]], unlist(lapply(chart$rulers[terms == terms[k]], `[[`, "labels")))
    if (length(reference) == 1) ruler$labels[ruler$labels == "(reference)"] <- reference
    graphics::segments(ruler$places, top, ruler$places, top + 0.11 * side, colour)
    graphics::text(ruler$places, top + 0.1 * side, shortened(ruler$labels, 32), pos = 2 + side, offset = 0.15, cex = size, xpd = TRUE)
  }
  graphics::mtext(chart$advice, 1, 1.7, adj = 1, cex = 0.7 * graphics::par("cex"))
}

# For the nomogram and the tables of levels: each variable that some terms are functions of, with those terms.
# A plain number is its own coded column, and need not travel twice.
term_variables <- function(input, coding) {
  terms <- attr(input$frame, "terms")
  data <- c(as.list(input$frame), input$variables)
  variables <- variables_of(terms)
  is_plain <- vapply(input$frame, function(x) is.numeric(x) && !anyNA(x), NA) & vapply(variables, is.name, NA)
  if (all(is_plain[-1])) return(list())
  read <- lapply(variables, function(variable) intersect(names_in(variable), names(data)))
  uses <- attr(terms, "factors") > 0
  only <- apply(uses, 2, function(used) if (length(own <- unique(unlist(read[used]))) == 1) own else NA_character_)
  coded <- unique(only[!is.na(only) & colSums(uses & !is_plain) > 0])
  labelled <- labelled_variables(input$frame, data)
  tested <- tested_terms(coding)
  lapply(Filter(function(name) NCOL(data[[name]]) == 1 && !is_time(data[[name]]), coded), function(name) {
    x <- data[[name]]
    if (is.character(x) || is.logical(x) || name %in% labelled) x <- factor(x, sort(unique(x), method = "radix"))
    own <- unique(tested[coding$term %in% which(only == name)])
    c(column_fields(x, name), list(terms = text_list(own)))
  })
}
