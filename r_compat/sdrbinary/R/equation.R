# The model as tables of rounded numbers. Python makes them; reports/equation.py says what each holds.

# A view that Python exported with the fit, or its reason for having none.
model_view <- function(fit, kind, what) {
  view <- fit[["model_views"]][[kind]]
  if (is.null(view) && !is.null(fit$evidence)) {
    refuse(what, " needs more than an earlier release saved in this fit. Fit it again.", class = "sdrbinary_version_error")
  }
  if (is.null(view)) refuse_without_likelihood(fit, what)
  if (!is.null(view[["refusal"]])) refuse(view$refusal)
  view
}

equation <- function(fit) {
  fit <- current_fit(fit, "equation")
  view <- model_view(fit, "equation", "equation()")
  as_frame <- function(table) stats::setNames(data.frame(table$rows, table$values), c(table$key, table$columns))
  as_frames <- function(tables) stats::setNames(lapply(tables$entries, as_frame), tables$keys)
  # The fit is kept only to read new rows, so the equation can be shared without the old ones.
  fit[c("scores", "held_out_scores", "risks", "logit_errors", "row_weights", "y", "input", "na.action", "row_views", "model_views")] <- NULL
  structure(list(tables = as_frames(view$tables), levels = as_frames(view[["levels"]]), formats = view$formats, reader = fit), class = "sdrbinary_equation")
}

# Linear between the knots, and level beyond them.
interpolated <- function(knots, heights, values) {
  along <- function(j) stats::approx(knots, heights[, j], values, rule = 2)$y
  matrix(vapply(seq_len(ncol(heights)), along, numeric(length(values))), ncol = ncol(heights))
}

looked_up <- function(table, values) interpolated(table[[1]], as.matrix(table[-1]), values)

# Of the table `lines` and of the tables of `curves`, for the model matrix `x`.
table_sum <- function(tables, lines, curves, x) {
  own <- tables[[lines]]
  total <- if (is.null(own)) 0 else cbind(rep(1, nrow(x)), x[, own[[1]][-1], drop = FALSE]) %*% as.matrix(own[-1])
  for (table in tables[startsWith(names(tables), paste0(curves, "("))]) total <- total + looked_up(table, x[, names(table)[1]])
  total
}

table_link <- function(tables, indices) {
  if (ncol(indices) == 1) return(looked_up(tables[["link"]], indices[, 1]))
  do.call(cbind, lapply(unname(tables[startsWith(names(tables), "link")]), function(grid) {
    across <- interpolated(as.double(names(grid)[-1]), diag(ncol(grid) - 1), indices[, 2])
    rowSums(looked_up(grid, indices[, 1]) * across)
  }))
}

table_log_odds <- function(tables, x) {
  added <- list("far values" = 0, "far values, linear" = 0)
  for (key in names(added)) {
    far <- tables[[key]]
    for (k in seq_len(NROW(far))) {
      name <- far[k, 1]
      share <- pmin(pmax((x[, name] - far[k, 2]) / (far[k, 3] - far[k, 2]), 0), 1)
      added[[key]] <- added[[key]] + outer(share, unlist(far[k, -(1:3)]))
      x[, name] <- (if (far[k, 3] > far[k, 2]) pmin else pmax)(x[, name], far[k, 2])
    }
  }
  total <- added[[2]] + table_sum(tables, "linear", "curve", x)
  total + if (is.null(tables[["index"]])) added[[1]] else table_link(tables, added[[1]] + table_sum(tables, "index", "index", x))
}

predict.sdrbinary_equation <- function(object, newdata, offset = NULL, ...) {
  refuse_extra(...)
  if (missing(newdata)) refuse("An equation holds no rows, so predict needs newdata.")
  fit <- object$reader
  columns <- fit$risk$columns
  centre <- c(fit$center[columns], fit$adjusting$center)
  scale <- c(fit$scale[columns], fit$adjusting$scale)
  risks <- for_rows(new_rows(fit, newdata, offset, TRUE), function(covariates) {
    x <- t(centre + scale * t(cbind(covariates$x, covariates$adjust)))
    log_odds <- cbind(rep(0, nrow(x)), table_log_odds(object$tables, `colnames<-`(x, names(centre))) + c(covariates$offset))
    proportions(exp(log_odds - apply(log_odds, 1, max)), 1)
  }, fit$classes)
  if (length(fit$classes) == 2) simplified(risks[, 2, drop = FALSE]) else risks
}

# The lines of a page that Python wrote.
format.sdrbinary_equation <- function(x, format = c("text", "latex", "csv"), ...) {
  refuse_extra(...)
  strsplit(x$formats[[match.arg(format)]], "\n", fixed = TRUE)[[1]]
}

print.sdrbinary_equation <- function(x, ...) {
  writeLines(format.sdrbinary_equation(x, ...))
  invisible(x)
}

toLatex.sdrbinary_equation <- function(object, ...) structure(format.sdrbinary_equation(object, "latex", ...), class = "Latex")
