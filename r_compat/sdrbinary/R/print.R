# What a fit and a ladle print. encodeString keeps control characters in a name from reaching the terminal.

fixed <- function(values, digits) formatC(round(values, digits) + 0, digits = digits, format = "f")

print_heading <- function(x) {
  cat(x$estimator, "\n", sep = "")
  call <- x[["call"]]
  if (!is.null(call)) cat("Call: ", paste(deparse(call, nlines = 3), collapse = "\n"), "\n", sep = "")
  if (!is.null(x[["python_formula"]])) cat("Python formula: ", encodeString(x$python_formula), "\n", sep = "")
}

# Past max_rows columns, those with the largest loadings.
rows_shown <- function(loadings, max_rows) {
  size <- rowSums(loadings^2)
  if (length(size) <= max_rows) return(seq_along(size))
  sort(utils::head(order(-size), min(max_rows, sum(size > 0))))
}

print_loadings <- function(x, digits, max_rows, inference = NULL) {
  if (x$d == 0) return(invisible())
  used <- rowSums(x$loadings != 0) > 0
  cells <- NULL
  for (k in colnames(x$loadings)) {
    cells <- cbind(cells, matrix(ifelse(used, fixed(x$loadings[, k], digits), "."), dimnames = list(NULL, k)))
    if (!is.null(inference)) {
      cells <- cbind(cells, "(s.e.)" = ifelse(used, paste0("(", fixed(inference$se[, k] * x$scale, digits), ")"), ""))
    }
  }
  shown <- rows_shown(x$loadings, max_rows)
  cells <- cells[shown, , drop = FALSE]
  if (!is.null(inference$tests)) {
    terms <- x$column_terms[shown]
    tests <- inference$tests[match(terms, rownames(inference$tests)), , drop = FALSE]
    text <- cbind(
      statistic = fixed(tests[, 1], 2), df = format(signif(tests[, 2], 3), drop0trailing = TRUE),
      "p-value" = ifelse(tests[, 3] < 0.001, "<0.001", fixed(tests[, 3], 3))
    )
    text[duplicated(terms) | tests[, 2] == 0, ] <- ""
    cells <- cbind(cells, text)
  }
  rownames(cells) <- rownames(x$loadings)[shown]
  scale <- if (x$standardize) "standardised predictors" else "the predictors' own units"
  cat("\nLoadings, for ", scale, if (!all(used[shown])) " (a dot marks one that is not used)", ":\n", sep = "")
  print(cells, quote = FALSE, right = TRUE)
  if (length(shown) < length(used)) {
    cat("Shown are ", length(shown), " of ", length(used), " columns; max_rows = Inf shows all.\n", sep = "")
  }
}

print_notes <- function(notes) {
  if (length(notes)) cat("", strwrap(paste0("[", seq_along(notes), "] ", encodeString(notes)), exdent = 4), sep = "\n")
}

print.sdrbinary <- function(x, digits = 3, max_rows = 30, ...) {
  check_record(x)
  print_heading(x)
  cat(
    "d = ", x$d, " from ", format(x$nobs, big.mark = ","), " rows; the event is ",
    encodeString(x$response), " = ", encodeString(x$classes[2]), "\n",
    sep = ""
  )
  print_loadings(x, digits, max_rows)
  print_notes(x$notes)
  invisible(x)
}

summary.sdrbinary <- function(object, tests = NULL, ...) {
  check_record(object)
  refuse_extra(...)
  check_flag(tests, "tests")
  inference <- if (is.null(tests)) inference_at_hand(object) else if (tests) inference_of(object, "tests")
  object["inference"] <- list(inference)
  k <- seq_along(object$eigenvalues)
  dimensions <- data.frame(k = k, eigenvalue = object$eigenvalues)
  dimensions$share <- object$eigenvalues / max(sum(object$eigenvalues), .Machine$double.xmin)
  dimensions$evidence <- object$evidence$evidence[match(k, object$evidence$d)]
  dimensions$ladle <- object$ladle$table$ladle[match(k, object$ladle$table$k)]
  heavy <- c("scores", "y", "row_weights", "input", "recipe", "link")
  structure(
    c(object[setdiff(names(object), heavy)], list(dimensions = dimensions, tests = object$inference$tests)),
    class = "summary.sdrbinary"
  )
}

print.summary.sdrbinary <- function(x, digits = 3, max_rows = 30, ...) {
  check_record(x)
  print_heading(x)
  cat("", paste(format(paste0(names(x$facts), ":")), encodeString(x$facts)), "", sep = "\n")
  leading <- utils::head(x$dimensions, 6)
  blank <- function(values, digits) if (!is.null(values)) ifelse(is.na(values), "", fixed(values, digits))
  table <- rbind(
    Eigenvalue = formatC(leading$eigenvalue, digits = 3, format = "g"),
    Share = paste0(fixed(100 * leading$share, 1), "%"),
    "Log evidence" = blank(leading$evidence, 1),
    Ladle = blank(leading$ladle, 3)
  )
  colnames(table) <- paste("k =", leading$k)
  print(table, quote = FALSE, right = TRUE)
  print_loadings(x, digits, max_rows, x$inference)
  omitted <- if (!is.null(x[["na.action"]])) paste0(stats::naprint(x$na.action), ".")
  more <- if (is.null(x$tests) && !is.null(x[["call"]])) "summary(fit, tests = TRUE) computes tests in Python."
  print_notes(c(omitted, x$notes, if (x$d > 0) c(x$inference$note, more)))
  invisible(x)
}

print.sdrbinary_ladle <- function(x, digits = 3, ...) {
  check_record(x)
  cat("Ladle of ", x$estimator, ", ", x$n_boot, " resamples: d = ", x$d, "\n", sep = "")
  print(round(utils::head(x$table, max(11, x$d + 2)), digits), row.names = FALSE)
  invisible(x)
}
