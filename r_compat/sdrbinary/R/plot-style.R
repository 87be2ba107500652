# What the plots share, after reports/plots/style.py. Labels are strings, never plotmath, so names stay text.

# Okabe and Ito's colours, and then five of Paul Tol's. Symbols and lines repeat every distinction of colour.
series_colours <- c("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000",
                    "#882255", "#999933", "#332288", "#44AA99", "#AA4499")
grey <- "#555555"

# A row for each series, with the columns of a legend.
series <- function(labels, k = seq_along(labels)) {
  cycled <- function(values) values[(k - 1) %% length(values) + 1]
  data.frame(legend = labels, col = cycled(series_colours), pch = cycled(c(1, 0, 2, 5, 6, 4, 8)), lty = cycled(c(1, 2, 4, 3)))
}

entry <- function(label, col, pch = NA, lty = NA) data.frame(legend = label, col = col, pch = pch, lty = lty)

shortened <- function(text, most = 40) ifelse(nchar(text) > most, paste0(substr(text, 1, most - 3), "..."), text)

class_series <- function(fit) {
  if (length(fit$classes) > 2) return(series(shortened(fit$classes, 20)))
  entry(paste(shortened(fit$response), "=", shortened(fit$classes)), series_colours[2:1], c(1, 3), 2:1)
}

# The classes whose risks are drawn: the event alone, or all of more than two.
classes_shown <- function(fit) if (length(fit$classes) == 2) 2 else seq_along(fit$classes)

risk_label <- function(fit) {
  paste0("P(", if (length(fit$classes) > 2) shortened(fit$response) else class_series(fit)$legend[2], ")")
}

pale <- function(colour, alpha) grDevices::adjustcolor(colour, alpha)

without <- function(key, column) `[[<-`(key, column, value = NA)

# Empty axes with the legend `key` in room made above the data. The user's `...` override the `settings`.
# It gives the legend's box: left, right, bottom and top.
open_plot <- function(x, y, key, settings, ...) {
  width <- max(graphics::strwidth(key$legend, "inches", cex = 0.8)) + 0.55
  columns <- max(1, min(4, nrow(key), floor(graphics::par("pin")[1] / width)))
  height <- (ceiling(nrow(key) / columns) + 0.8) * 0.8 * graphics::par("csi")
  y <- range(y, finite = TRUE)
  top <- y[1] + diff(y) / max(0.5, 1 - height / graphics::par("pin")[2])
  own_ticks <- settings[["y_ticks"]]
  settings$y_ticks <- NULL
  defaults <- list(x = range(x, finite = TRUE), y = c(y[1], top), type = "n", bty = "l", yaxt = "n")
  do.call(graphics::plot, utils::modifyList(c(defaults, settings), list(...)), quote = TRUE)
  if (!is.null(own_ticks)) {
    graphics::axis(2, own_ticks$at, own_ticks$labels)
  } else if (nzchar(settings$ylab)) {
    ticks <- graphics::axTicks(2)
    graphics::axis(2, if ("ylim" %in% ...names()) ticks else ticks[ticks <= y[2] + 0.04 * diff(y)])
  }
  drawn <- Filter(function(column) !all(is.na(column)), as.list(key))
  box <- do.call(graphics::legend, c("top", drawn, ncol = columns, cex = 0.8, bty = "n"))$rect
  invisible(cbind(box$left, box$left + box$w, box$top - box$h, box$top))
}

# Where an axis of reports/plots/axis.py draws these values.
placed <- function(axis, values) if (is.finite(axis$width)) asinh((values - axis$centre) / axis$width) else values

unplaced <- function(axis, places) if (is.finite(axis$width)) axis$centre + axis$width * sinh(places) else places

# As open_plot, on such an axis `x`. `y` is another, or plain numbers. Further lines of a label are set smaller.
open_axes <- function(x, y, key, settings, ...) {
  axes <- Filter(is.list, list(x = x, y = y))
  lines <- lapply(axes, function(axis) shortened(strsplit(axis$label, "\n", fixed = TRUE)[[1]], 70))
  settings$xlab <- lines$x[1]
  if (is.list(y)) settings$ylab <- lines$y[1]
  ticks <- lapply(axes, function(axis) if (is.finite(axis$width)) list(at = placed(axis, axis$ticks), labels = axis$tick_labels))
  if (!is.null(ticks$x)) settings$xaxt <- "n"
  settings$y_ticks <- settings[["y_ticks"]] %||% ticks$y
  box <- open_plot(placed(x, x$limits), if (is.list(y)) placed(y, y$limits) else y, key, settings, ...)
  if (length(lines$y) > 1 && !"ylab" %in% ...names()) graphics::mtext(paste(lines$y[-1], collapse = " "), 2, 2.1, cex = 0.7 * graphics::par("cex"))
  if (!is.null(ticks$x)) graphics::axis(1, ticks$x$at, ticks$x$labels)
  further <- lines$x[-1]
  if (graphics::par("mar")[1] < 4 + 0.8 * length(further)) further <- paste(further, collapse = " ")
  if (length(further) && !"xlab" %in% ...names()) {
    graphics::mtext(further, 1, 3 + 0.8 * seq_along(further), cex = 0.7 * graphics::par("cex"))
  }
  invisible(box)
}

# Widens the left margin for these names, and returns the old settings. `lines` sets the other margins.
room_for <- function(names, lines = graphics::par("mar")) {
  room <- min(max(graphics::strwidth(names, "inches")) + 0.4, graphics::par("fin")[1] / 2)
  graphics::par(mar = replace(lines, 2, room / graphics::par("csi")))
}

# From the foot of the plot up to the legend.
mark_choice <- function(position, top) graphics::segments(position, graphics::par("usr")[3], position, top, grey, 2)

choice_entry <- function(label) entry(label, grey, lty = 2)

draw_series <- function(x, y, style, type = "o", ...) {
  graphics::lines(x, y, type = type, col = style$col, pch = style$pch, lty = if (type == "p") 1 else style$lty, ...)
}

plot_message <- function(text) {
  graphics::plot.new()
  graphics::text(0.5, 0.5, paste(strwrap(text, 45), collapse = "\n"))
}

remark <- function(label, remarks) if (length(remarks)) paste0(label, " (", paste(remarks, collapse = "; "), ")") else label
