# A fit in a JSON file, which Python reads too.

check_path <- function(path, caller) {
  if (!is.character(path) || length(path) != 1 || is.na(path) || !nzchar(path)) refuse("path must be the name of a file.")
  if (!requireNamespace("jsonlite", quietly = TRUE)) refuse(caller, "() needs the R package jsonlite: install.packages(\"jsonlite\").")
}

row_fields <- function(fit) {
  weights <- held(fit, "row_weights")
  errors <- if (!is.null(fit$risk$errors)) errors_of(fit, NULL, FALSE)
  list(
    scores = fit$scores, held_out_scores = fit[["held_out_scores"]], risks = fit$risks, logit_errors = errors,
    views = fit$row_views, class = as.integer(fit$y), weights = weights
  )
}

# With few rows for its columns, the covariance of the directions would give them away, as would an unrefined
# fit's working matrix.
without_rows <- function(fields) {
  if (!isTRUE(fields$reveals_rows)) return(fields)
  if (!is.null(fields$inference)) fields$inference[c("root", "slopes_root")] <- list(NULL)
  if (is.null(fields$summary$likelihood)) fields["eigenvectors"] <- list(NULL)
  fields
}

# Undoes new_fit.
fields_of <- function(fit, rows) {
  fields <- unclass(fit)[intersect(record_fields, names(fit))]
  fields$kind <- "fit"
  fields$adjusting <- fit$adjusting[c("center", "scale")]
  fields["inference"] <- list(fit$inference[intersect(c("slopes_se", "root", "slopes_root", "page"), names(fit$inference))])
  if (!is.null(ladle <- fit$ladle)) fields$ladle <- c(list(kind = "ladle"), ladle[c("estimator", "d", "n_boot", "rule")], ladle$table[c("f", "phi")])
  if (!is.null(fit[["terms"]])) fields[c("recipe", "offset")] <- portable_model(fit)
  supplied <- unlist(lapply(c(fields$recipe$columns, Filter(Negate(is.null), fields[["offset"]])), supplied_in))
  if (length(supplied)) refuse_inexpressible(unique(ifelse(supplied %in% names(fit$column_terms), fit$column_terms[supplied], supplied)))
  c(if (rows) fields else without_rows(fields), list(rows = if (rows) row_fields(fit)))
}

write_fit <- function(fit, path, rows = FALSE) {
  saved <- current_fit(fit, "write_fit")
  check_path(path, "write_fit")
  check_flag(rows, "rows")
  if (is.null(saved[["summary"]])) {
    refuse("write_fit() needs more than an earlier release saved in this fit. Fit it again, or keep it with saveRDS().", class = "sdrbinary_version_error")
  }
  write_json(fields_of(saved, isTRUE(rows)), path)
  invisible(fit)
}

check_shape <- function(value, name, ...) {
  shape <- dim(value) %||% length(value)
  if (!is.numeric(value) || length(shape) != ...length() || any(shape != c(...), na.rm = TRUE)) {
    stop(name, " must be of shape (", paste(c(...), collapse = ", "), "), not (", paste(shape, collapse = ", "), ")")
  }
}

check_places <- function(value, name, among) if (!is.numeric(value) || !all(value %in% seq_len(among))) stop(name, " must be from 1 to ", among)

check_tree <- function(tree, factors) {
  if (!isTRUE(tree$op %in% c(names(operations), "number", "column", "among", "coded", "piecewise"))) stop("its recipe has an unknown operation")
  if (tree$op == "coded") check_shape(tree$values, "a factor's values", length(factors[[tree$factor]]$levels))
  if (tree$op == "piecewise") check_shape(tree$values, "a spline's values", length(tree$edges) - 1, NA)
  for (argument in tree[["args"]]) check_tree(argument, factors)
}

# R would recycle an array of the wrong shape in silence, so each one that a risk depends on is checked.
check_record <- function(fields) {
  data <- fields$summary$data
  risk <- fields$risk
  link <- risk$link
  p <- length(data$columns)
  q <- length(risk$columns)
  a <- length(fields$summary$likelihood$adjusted$columns)
  recoded <- q + length(risk$tails)
  outputs <- length(data$classes) - 1
  check_shape(fields$summary$loadings, "summary.loadings", p, NA)
  for (name in c("center", "scale", "slope_bounds")) check_shape(fields[[name]], name, p)
  for (name in c("center", "scale")) check_shape(fields$adjusting[[name]], paste0("adjusting.", name), a)
  check_places(risk$columns, "risk.columns", p)
  for (name in c("lower", "upper")) check_shape(risk[[name]], paste0("risk.", name), q)
  check_shape(risk$centre, "risk.centre", recoded)
  check_shape(risk$basis, "risk.basis", q, ncol(fields$summary$loadings))
  check_shape(risk$index, "risk.index", recoded, NA)
  check_shape(risk$additive, "risk.additive", recoded, outputs)
  check_shape(risk$adjust, "risk.adjust", outputs, a)
  check_shape(risk$contrasts, "risk.contrasts", outputs + 1, outputs)
  check_shape(risk$mean_offset, "risk.mean_offset", 1)
  check_shape(fields$df, "df", 1)
  free <- ncol(risk$index)
  for (name in c("powers", "centres")) check_shape(link[[name]], paste0("risk.link.", name), NA, free)
  for (name in c("lower", "upper")) check_shape(link[[name]], paste0("risk.link.", name), free)
  for (name in c("radius", "gain", "width")) check_shape(link[[name]], paste0("risk.link.", name), 1)
  check_places(link$powers + 1, "risk.link.powers", nrow(link$powers))
  check_shape(link$coefficients, "risk.link.coefficients", outputs, free + nrow(link$powers) + nrow(link$centres))
  for (curve in c(risk$tails, risk$curves, risk$smooths, risk$errors$smooths, risk$errors$bends)) {
    check_shape(curve$column, "a curve's column", 1)
    check_places(curve$column, "a curve's column", q)
    if (NROW(curve$values) != length(curve$knots)) stop("a curve must have a value for each knot")
  }
  for (curve in c(risk$tails, risk$curves)) check_shape(curve$values, "a curve's values", NA)
  for (curve in risk$smooths) check_shape(curve$values, "a smooth's values", NA, outputs)
  if (!is.null(errors <- risk$errors)) {
    check_places(c(errors$columns, errors$added), "risk.errors.columns", recoded)
    check_shape(errors$omitted, "risk.errors.omitted", 2)
    features <- ncol(link$coefficients) + sum(vapply(errors$smooths, function(smooth) NCOL(smooth$values), 0)) + length(errors$added) + a
    bends <- max(0, unlist(lapply(errors$bends, `[[`, "places")))
    is_summary <- !is.null(errors[["scatter"]])
    if (is_summary) check_shape(errors$scatter, "risk.errors.scatter", recoded, free + outputs)
    check_shape(errors$root, "risk.errors.root", NA, outputs * features + free * (if (is_summary) free else length(errors$columns)) + bends)
  }
  check_shape(fields$recipe$position, "recipe.position", length(fields$recipe$columns))
  check_places(fields$recipe$position, "recipe.position", p + a)
  for (tree in c(fields$recipe$columns, Filter(Negate(is.null), fields[["offset"]]))) check_tree(tree, fields$recipe$factors)
}

read_fit <- function(path) {
  check_path(path, "read_fit")
  if (!file.exists(path) || dir.exists(path)) refuse("There is no file ", quoted(path), ".")
  tryCatch({
    fields <- read_json(normalizePath(path))
    if (!identical(fields[["format"]], "sdrbinary") || !identical(fields[["kind"]], "fit")) stop("it is not a fit that sdrbinary saved")
    if (!isTRUE(fields[["format_version"]] >= 5)) stop("its format version is not one that was written as JSON")
    current(fields)
    check_record(fields)
    new_fit(fields)
  }, error = function(cause) {
    message <- paste0("Cannot read ", quoted(path), ": ", sub("\\.?$", ".", conditionMessage(cause)))
    refuse(message, class = intersect(class(cause), "sdrbinary_version_error"))
  })
}
