# The plots of a fit, which show what Python's do. Here are those of the loadings and of the choices.

plot_loadings <- function(fit, ...) {
  shown <- rev(rows_shown(fit$loadings, 30))
  directions <- seq_len(min(fit$d, 4))
  cut <- function(values) matrix(values, ncol = fit$d)[shown, directions, drop = FALSE]
  used <- rowSums(fit$loadings != 0)[shown] > 0
  loadings <- cut(fit$loadings)
  loadings[!used, ] <- NA
  # Python would run a bootstrap here, which a saved fit cannot.
  inference <- fit$inference %||% if (!is.null(fit[["input"]]) && !is.null(python$session)) inference_of(fit)
  limits <- loading_limits(fit, inference$loadings_se %||% NA, 0.95)
  height <- row(loadings) - 0.6 * (col(loadings) - mean(directions)) / length(directions)
  key <- without(series(paste("Direction", directions)), "lty")
  names <- shortened(rownames(fit$loadings)[shown])
  old <- room_for(names)
  on.exit(graphics::par(old))
  xlab <- remark(if (is.null(inference)) "Loading" else "Loading, with 95% interval", c(
    if (length(shown) < nrow(fit$loadings)) paste("the", length(shown), "largest of", counted(nrow(fit$loadings))),
    if (fit$d > 4) paste("4 of", fit$d, "directions")
  ))
  span <- range(0, loadings, cut(limits[, 1]), cut(limits[, 2]), finite = TRUE)
  open_plot(span, c(0.5, length(shown) + 0.5), key, list(xlab = xlab, ylab = ""), ...)
  graphics::segments(0, 0.5, 0, length(shown) + 0.5, grey)
  graphics::segments(cut(limits[, 1]), height, cut(limits[, 2]), height, col = key$col[col(loadings)])
  graphics::points(c(loadings), c(height), col = key$col[col(loadings)], pch = key$pch[col(loadings)])
  if (!all(used)) graphics::text(0, which(!used), "dropped", pos = if (sum(span) > 0) 4 else 2, col = grey, cex = 0.8, font = 3)
  graphics::axis(2, seq_along(shown), names, las = 1, gap.axis = -1)
}

plot_transforms <- function(fit, ...) {
  curves <- fit$transforms
  if (!length(curves)) return(plot_message("This fit is linear in its predictors: see marginals = \"monotone\"."))
  key <- series(shortened(vapply(curves, `[[`, "", "name"), 20))
  most_bent <- if (length(curves) < length(fit$risk$curves)) paste("the", length(curves), "most bent of", length(fit$risk$curves))
  labels <- list(xlab = "Predictor, in standard deviations from its mean", ylab = "Its transform", sub = remark("", most_bent))
  open_plot(unlist(lapply(curves, `[[`, "knots")), unlist(lapply(curves, `[[`, "values")), key, labels, ...)
  for (k in seq_along(curves)) draw_series(curves[[k]]$knots, curves[[k]]$values, key[k, ], cex = 0.6)
}

# Curves over the whole numbers `k`, one for each column of `values`, with the choice marked.
plot_choice <- function(k, values, key, choice, labels, ...) {
  values <- as.matrix(values)
  entries <- rbind(key[nzchar(key$legend), ], choice_entry(names(choice)))
  open_plot(c(k, choice), c(0, values), entries, c(labels, xaxt = "n"), ...)
  graphics::axis(1, k)
  mark_choice(choice, max(values))
  for (j in seq_len(ncol(values))) draw_series(k, values[, j], key[j, ])
}

one_curve <- entry("", series_colours[1], 19, 1)

plot_scree <- function(fit, ...) {
  values <- utils::head(fit$eigenvalues, max(20, fit$d + 2))
  first <- if (length(values) < length(fit$eigenvalues)) paste("first", length(values), "of", counted(length(fit$eigenvalues)))
  labels <- list(xlab = remark("Direction", first), ylab = "Eigenvalue of the working matrix")
  plot_choice(seq_along(values), values, one_curve, stats::setNames(fit$d + 0.5, paste("cut at d =", fit$d)), labels, ...)
}

plot_dimension <- function(fit, ...) {
  shown <- fit$evidence
  if (is.null(shown)) return(plot_ladle(fit, ...))
  choice <- stats::setNames(fit$d, paste0(if (fit$d_rule == "given") "given" else "chosen", ": d = ", fit$d))
  plot_choice(shown$d, shown$evidence, one_curve, choice, list(xlab = "Dimension d", ylab = "Log evidence, relative to d = 0"), ...)
  graphics::text(shown$d, shown$evidence, fixed(shown$evidence, 1), pos = 3, cex = 0.8, xpd = TRUE)
}

plot_cv <- function(fit, ...) {
  curves <- fit$tunings
  if (!length(curves)) return(plot_message("This fit has no cross-validation curve: nothing in it was tuned that way."))
  part <- function(name) unlist(lapply(curves, `[[`, name))
  chosen <- paste("lambda =", signif(part("chosen"), 3))
  alone <- length(curves) == 1
  key <- series(if (alone) "mean +/- 1 s.e." else paste0(shortened(fit$classes, 20), ": ", chosen))
  span <- c(part("cost"), part("cost") - part("se"), part("cost") + part("se"))
  labels <- list(xlab = "Penalty lambda", ylab = "Cross-validated misclassification cost", log = "x")
  open_plot(part("lambda"), span, rbind(key, if (alone) choice_entry(paste("chosen:", chosen))), labels, ...)
  if (alone) mark_choice(part("chosen"), max(span, na.rm = TRUE))
  for (k in seq_along(curves)) {
    curve <- curves[[k]]
    graphics::segments(curve$lambda, curve$cost - curve$se, curve$lambda, curve$cost + curve$se, key$col[k])
    draw_series(curve$lambda, curve$cost, key[k, ])
  }
}

plot_ladle <- function(fit, ...) plot.sdrbinary_ladle(fit$ladle %||% ladle(fit, random_state = fit$input$options$random_state), ...)

plot.sdrbinary <- function(x, kind = c("scores", "link", "biplot", "path", "terms", "nomogram", "loadings", "effect", "transforms",
                                       "scree", "cv", "dimension", "ladle"),
                           ..., term = NULL, newdata = NULL, color = NULL, labels = NULL, held_out = NULL) {
  fit <- current(x)
  kind <- match.arg(kind)
  if ((kind == "effect") == is.null(term)) {
    refuse("plot(fit, \"effect\") needs the name of a variable as term, and no other kind takes one.")
  }
  if ("data" %in% ...names()) refuse("New rows go in newdata, not data.")
  of_rows <- kind %in% c("scores", "link", "biplot")
  given <- names(Filter(Negate(is.null), list(newdata = newdata, color = color, labels = labels, held_out = held_out)))
  if (length(given) && !of_rows) refuse(given[1], " is for the plots of the rows, \"scores\", \"link\" and \"biplot\"; not for \"", kind, "\".")
  if (fit$d == 0 && (of_rows || kind == "loadings")) {
    plot_message("d = 0: there is no direction to show.")
  } else {
    view <- if (of_rows) row_view(fit, kind, newdata, color, labels, held_out)
    switch(kind,
      scores = plot_scores(fit, view, ...), biplot = plot_biplot(fit, view, ...), path = plot_path(fit, ...),
      link = (if (fit$d == 1) plot_link_curve else plot_link_surface)(fit, view, ...), loadings = plot_loadings(fit, ...),
      terms = plot_terms(fit, ...), nomogram = plot_nomogram(fit, ...),
      effect = plot_effect(fit, term, ...), transforms = plot_transforms(fit, ...), scree = plot_scree(fit, ...),
      cv = plot_cv(fit, ...), dimension = plot_dimension(fit, ...), ladle = plot_ladle(fit, ...)
    )
  }
  invisible(x)
}

plot.sdrbinary_ladle <- function(x, ...) {
  table <- utils::head(current(x)$table, max(20, x$d + 2))
  key <- entry(c("f + phi", "f: eigenvector variation", "phi: next eigenvalue"), series_colours[1:3], c(19, 17, 15), c(1, 3, 3))
  choice <- stats::setNames(x$d, paste("minimum at d =", x$d))
  plot_choice(table$k, table[c("ladle", "f", "phi")], key, choice, list(xlab = "Dimension k", ylab = "Ladle"), ...)
  invisible(x)
}
