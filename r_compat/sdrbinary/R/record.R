# The one constructor behind both bridges. Its fields are the record's, which sdrbinary/record/fields.py writes.

format_version <- 5L

# The object in today's format. Every method starts here.
current <- function(record) {
  version <- if (is.list(record)) record[["format_version"]]
  if (!is.numeric(version) || length(version) != 1 || is.na(version)) {
    refuse("This object has no format version, so sdrbinary did not make it.")
  }
  if (version > format_version) {
    refuse(
      "This object has format version ", version, ", from a newer sdrbinary; this R package reads up to ",
      "version ", format_version, ". Upgrade the R package: R CMD INSTALL \"$(python -m sdrbinary.r_compat)\"",
      class = "sdrbinary_version_error"
    )
  }
  if (version == format_version || inherits(record, "sdrbinary_ladle")) return(record)
  steps <- list(from_version_1, from_version_2, from_version_3, from_version_4)
  for (step in utils::tail(steps, format_version - version)) record <- step(record)
  record
}

pack <- function(values) writeBin(as.double(values), raw())

# Undoes `packed` of packing.py.
unpack <- function(value) {
  if (is.character(value)) return(as_utf8(value))
  if (!is.list(value)) return(value)
  if (identical(names(value), "strings")) return(as_utf8(unlist(value$strings)))
  if (!identical(names(value), c("doubles", "shape"))) return(lapply(value, unpack))
  doubles <- function(bytes) readBin(bytes, "double", length(bytes) / 8)
  shape <- doubles(value$shape)
  values <- doubles(value$doubles)
  if (anyNA(values)) values[is.na(values)] <- NA
  if (length(shape) > 1) dim(values) <- shape
  values
}

new_ladle <- function(fields) {
  table <- data.frame(k = seq_along(fields$f) - 1L, f = fields$f, phi = fields$phi, ladle = fields$f + fields$phi)
  structure(
    list(format_version = format_version, estimator = fields$estimator, d = as.integer(fields$d),
      n_boot = as.integer(fields$n_boot), rule = fields$rule, table = table),
    class = "sdrbinary_ladle"
  )
}

# `fields` is the record's `inference`, and `summarised` that of its summary.
new_inference <- function(fields, summarised, fit) {
  labelled <- function(values) `dimnames<-`(values, dimnames(fit$loadings))
  tests <- summarised$tests
  c(fields, list(
    se = labelled(fields$slopes_se / fit$scale), loadings_se = labelled(summarised$loadings_se), sufficiency = summarised$sufficiency,
    tests = `dimnames<-`(tests$entries, list(tests$keys, c("statistic", "df", "p.value")))
  ))
}

new_adjusting <- function(fields, adjusted, classes) {
  columns <- as.character(adjusted$columns)
  labels <- if (length(classes) == 2) columns else c(outer(columns, classes[-1], function(a, b) paste(b, a, sep = ":")))
  coefficients <- adjusted$estimates$centre %||% matrix(0, 0, 0)
  list(
    center = stats::setNames(fields$center, columns), scale = fields$scale, coefficients = coefficients,
    covariance = matrix(as.double(adjusted$covariance), length(labels), length(labels), dimnames = list(labels, labels)),
    df = rep_len(as.double(adjusted$estimates$df), length(labels))
  )
}

# What a fit holds about each row.
new_rows_held <- function(fields, fit) {
  labelled <- function(values, columns) if (!is.null(values)) `dimnames<-`(values, list(fields$names, columns))
  list(
    scores = labelled(fields$scores, colnames(fit$loadings)), held_out_scores = labelled(fields[["held_out_scores"]], colnames(fit$loadings)),
    risks = labelled(fields$risks, fit$classes), logit_errors = labelled(fields$logit_errors, fit$classes),
    row_weights = fields$weights, row_views = fields$views,
    y = structure(as.integer(fields$class), levels = fit$classes, class = "factor")
  )
}

# The fields of the record that an object holds under their own names. write_fit gives them back.
record_fields <- c(
  "format", "format_version", "summary", "label_kinds", "center", "scale", "slope_bounds", "adjusting", "recipe", "risk", "df",
  "likelihood", "eigenvectors", "ladle", "tunings", "model_views", "inference", "reveals_rows", "model_line", "page", "notes",
  "python_formula", "offset"
)

# The parts of the summary that R's users and methods read, under short names.
summary_parts <- function(summary) {
  data <- summary$data
  likelihood <- summary$likelihood
  labelled <- function(values) `dimnames<-`(values, list(data$columns, sprintf("dir%d", seq_len(ncol(summary$loadings)))))
  is_additive <- vapply(likelihood$parts, function(part) isTRUE(part$is_additive), NA)
  list(
    estimator = summary$name, d = ncol(summary$loadings), d_rule = summary$d_rule, nobs = as.integer(data$n_used),
    converged = summary$converged, optimality = summary$optimality, standardize = data$standardize, response = data$response,
    classes = data$classes, event = if (length(data$classes) == 2) data$classes[2], max_terms = summary$max_terms,
    column_terms = stats::setNames(data$terms, data$columns), loadings = labelled(summary$loadings),
    correlations = if (!is.null(summary$correlations)) labelled(summary$correlations), selected = unique(data$terms[rowSums(summary$loadings != 0) > 0]),
    smooths = data$columns[unlist(lapply(likelihood$parts, `[[`, "column")) + 1], additive = as.character(likelihood$additive),
    additive_places = which(is_additive), eigenvalues = summary$working$eigenvalues, shares = likelihood$shares,
    evidence = if (!is.null(likelihood)) data.frame(d = likelihood$evidence$keys, evidence = likelihood$evidence$entries)
  )
}

new_fit <- function(fields) {
  fit <- c(summary_parts(fields$summary), fields[intersect(record_fields, names(fields))], fields[names(fields) == "scored"])
  fit$format_version <- as.integer(fit$format_version)
  names(fit$center) <- names(fit$scale) <- rownames(fit$loadings)
  fit$coefficients <- 0 * fit$loadings
  fit$coefficients[fit$risk$columns, ] <- fit$risk$basis / fit$scale[fit$risk$columns]
  fit$adjusting <- new_adjusting(fields$adjusting, fields$summary$likelihood$adjusted, fit$classes)
  curves <- fields$model_views$transforms[["curves"]]
  fit$transforms <- lapply(seq_along(curves$keys), function(k) {
    list(name = curves$keys[k], knots = curves$entries[[k]][[1]], values = curves$entries[[k]][[2]])
  })
  if (!is.null(fit$inference)) fit$inference <- new_inference(fit$inference, fields$summary$inference, fit)
  if (!is.null(fit$ladle)) fit$ladle <- new_ladle(fit$ladle)
  structure(c(fit, if (!is.null(fields[["rows"]])) new_rows_held(fields$rows, fit)), class = "sdrbinary")
}

new_sdrbinary <- function(packed) {
  fields <- unpack(packed)
  if (fields$kind == "ladle") new_ladle(fields) else new_fit(fields)
}
