# What a fit and a ladle print. encodeString keeps control characters in a name from reaching the terminal.

fixed <- function(values, digits) formatC(round(values, digits) + 0, digits = digits, format = "f")

counted <- function(number) formatC(number, format = "d", big.mark = ",")

print_heading <- function(x) {
  cat(x$estimator, "\n", sep = "")
  call <- x[["call"]]
  if (!is.null(call)) cat("Call: ", paste(deparse(call, nlines = 3), collapse = "\n"), "\n", sep = "")
  if (!is.null(x[["python_formula"]])) cat("Python formula: ", encodeString(x$python_formula), "\n", sep = "")
}

# Past max_rows columns, those of the largest `size` that is not zero.
rows_shown <- function(loadings, max_rows, size = rowSums(loadings^2)) {
  if (length(size) <= max_rows) return(seq_along(size))
  sort(utils::head(order(-size), min(max_rows, sum(size > 0))))
}

# A term's test stands beside its first column.
test_cells <- function(tests, terms) {
  tests <- tests[match(terms, rownames(tests)), , drop = FALSE]
  cells <- cbind(
    statistic = fixed(tests[, 1], 2), df = formatC(tests[, 2], digits = 3, format = "g", width = 1),
    "p-value" = ifelse(tests[, 3] < 0.001, "<0.001", fixed(tests[, 3], 3))
  )
  cells[duplicated(terms) | tests[, 2] == 0 | is.na(tests[, 3]), ] <- ""
  cells
}

# A column with a curve is a direction by itself, and has no loadings to print. Nor has a term that only adds
# beside the link, which takes one line: the summary has a table of its levels.
print_loadings <- function(x, digits, max_rows, most_directions = Inf, inference = NULL) {
  curved <- rownames(x$loadings) %in% x[["smooths"]]
  adds <- rowSums(x$loadings[, x[["additive_places"]], drop = FALSE] != 0) > 0
  merged <- x$column_terms %in% x$column_terms[adds & duplicated(x$column_terms)]
  used <- rowSums(x$loadings != 0) > 0
  word <- ifelse(curved, "curve", ifelse(adds, "adds", ifelse(used, "", "dropped")))
  directions <- which(colSums(x$loadings[curved | adds, , drop = FALSE] != 0) == 0)
  cells <- cbind("enters as" = word)[, x$d > 0 && !length(directions), drop = FALSE]
  rownames(cells) <- ifelse(merged, x$column_terms, rownames(x$loadings))
  for (k in utils::head(directions, most_directions)) {
    loadings <- ifelse(nzchar(word), if (k == directions[1]) word else "", fixed(x$loadings[, k], digits))
    se <- inference$loadings_se[, k]
    errors <- if (length(se)) ifelse(is.na(se) | nzchar(word), "", paste0("(", fixed(se, digits), ")"))
    r <- if (inherits(x, "summary.sdrbinary")) x[["correlations"]][, k]
    r <- if (length(r)) ifelse(is.na(r) | merged, "", fixed(r, 2))
    cells <- cbind(cells, matrix(loadings, dimnames = list(NULL, colnames(x$loadings)[k])), "(s.e.)" = errors, corr = r)
  }
  tests <- inference$tests
  size <- if (x$d == 0) 2 - tests[match(x$column_terms, rownames(tests)), "p.value"] else rowSums(x$loadings^2)
  listed <- which(!(merged & duplicated(x$column_terms)))
  shown <- listed[rows_shown(x$loadings, max_rows, replace(size, adds, 1)[listed])]
  beside <- if (!is.null(tests)) test_cells(tests, x$column_terms[shown])[, if (length(directions) > 1) 3 else 1:3, drop = FALSE]
  cells <- cbind(cells[shown, , drop = FALSE], beside)
  print(cells, quote = FALSE, right = TRUE, print.gap = 2)
  if (length(shown) < length(listed)) {
    cat("Shown are ", length(shown), " of ", length(used), " columns; max_rows = Inf shows all.\n", sep = "")
  }
}

print_notes <- function(notes) {
  if (length(notes)) cat("", strwrap(paste0("[", seq_along(notes), "] ", encodeString(notes)), 78, exdent = 4), sep = "\n")
}

print.sdrbinary <- function(x, digits = 3, max_rows = 30, ...) {
  fit <- current(x)
  refuse_extra(...)
  print_heading(fit)
  outcome <- if (length(fit$classes) == 2) {
    paste0("the event is ", fit$response, " = ", fit$classes[2])
  } else {
    paste(fit$response, "has", length(fit$classes), "classes")
  }
  cat("d = ", fit$d, " from ", counted(fit$nobs), " rows; ", encodeString(outcome), "\n", sep = "")
  if (!is.null(fit[["model_line"]])) cat(strwrap(encodeString(fit$model_line), 78, exdent = 2), sep = "\n")
  if (fit$d > 0) {
    cat("\nLoadings, for ", if (fit$standardize) "standardised predictors" else "the predictors' own units", ":\n", sep = "")
    print_loadings(fit, digits, max_rows)
  }
  print_notes(fit$notes)
  invisible(x)
}

summary.sdrbinary <- function(object, tests = NULL, ...) {
  fit <- current(object)
  refuse_extra(...)
  check_flag(tests, "tests")
  inference <- if (is.null(tests)) fit$inference else if (tests) inference_of(fit, "tests")
  k <- seq_along(fit$eigenvalues)
  dimensions <- data.frame(k = k, eigenvalue = fit$eigenvalues)
  dimensions$share <- fit$eigenvalues / max(sum(fit$eigenvalues), .Machine$double.xmin)
  dimensions$explained <- fit$shares[k]
  dimensions$evidence <- fit$evidence$evidence[match(k, fit$evidence$d)]
  dimensions$ladle <- fit$ladle$table$ladle[match(k, fit$ladle$table$k)]
  kept <- c(
    "format_version", "estimator", "call", "python_formula", "d", "nobs", "response", "classes", "coefficients",
    "loadings", "scale", "column_terms", "selected", "smooths", "notes", "correlations", "additive", "additive_places"
  )
  structure(
    c(fit[intersect(kept, names(fit))], list(
      dimensions = dimensions, inference = inference, tests = inference$tests, sufficiency = inference$sufficiency,
      adjusted = if (length(fit$adjusting$center)) adjusted_effects(fit), page = inference$page %||% fit$page
    )),
    class = "summary.sdrbinary"
  )
}

# Python words and lays out every block but the loadings, which are drawn here to honour digits and max_rows.
print.summary.sdrbinary <- function(x, digits = 3, max_rows = 60, ...) {
  shown <- current(x)
  refuse_extra(...)
  print_heading(shown)
  for (block in shown$page$blocks) {
    cat("\n")
    if (length(block)) writeLines(block) else print_loadings(shown, digits, max_rows, 4, shown$inference)
  }
  print_notes(shown$page$notes)
  invisible(x)
}

print.sdrbinary_ladle <- function(x, digits = 3, ...) {
  table <- current(x)$table
  refuse_extra(...)
  cat("Ladle of ", x$estimator, ", ", x$n_boot, " resamples: d = ", x$d, "\n", sep = "")
  print(round(utils::head(table, max(11, x$d + 2)), digits), row.names = FALSE)
  invisible(x)
}
