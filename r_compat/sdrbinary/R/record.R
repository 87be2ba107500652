# The one constructor behind both bridges. Its fields come from record.py.

format_version <- 4L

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
  for (step in utils::tail(list(from_version_1, from_version_2, from_version_3), format_version - version)) record <- step(record)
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
      n_boot = as.integer(fields$n_boot), table = table),
    class = "sdrbinary_ladle"
  )
}

new_inference <- function(fields, fit) {
  fields$se <- `dimnames<-`(fields$se, dimnames(fit$loadings))
  fields$tests <- `dimnames<-`(fields$tests, list(fields$terms, c("statistic", "df", "p.value")))
  fields[names(fields) != "terms"]
}

new_adjusting <- function(fields, classes) {
  labels <- if (length(classes) == 2) fields$columns else c(outer(fields$columns, classes[-1], function(a, b) paste(b, a, sep = ":")))
  list(
    center = stats::setNames(fields$center, fields$columns), scale = fields$scale, coefficients = fields$coefficients,
    covariance = `dimnames<-`(fields$covariance, list(labels, labels)), df = c(fields$df)
  )
}

# What a fit holds about each row.
new_rows_held <- function(fields, fit) {
  labelled <- function(values, columns) if (!is.null(values)) `dimnames<-`(values, list(fields$names, columns))
  list(
    scores = labelled(fields$scores, colnames(fit$loadings)), risks = labelled(fields$risks, fit$classes),
    logit_errors = labelled(fields$logit_errors, fit$classes), row_weights = fields$weights, row_views = fields$views,
    y = structure(as.integer(fields$class), levels = fit$classes, class = "factor")
  )
}

new_fit <- function(fields) {
  by_name <- function(values) stats::setNames(values, fields$columns)
  fit <- fields[setdiff(names(fields), c("kind", "columns", "rows"))]
  fit[c("format_version", "d", "nobs")] <- lapply(fit[c("format_version", "d", "nobs")], as.integer)
  fit[c("center", "scale", "column_terms")] <- lapply(fit[c("center", "scale", "column_terms")], by_name)
  dimnames(fit$loadings) <- list(fields$columns, sprintf("dir%d", seq_len(fit$d)))
  fit$coefficients <- fit$loadings / fit$scale
  fit$adjusting <- new_adjusting(fields$adjusting, fit$classes)
  if (!is.null(fit$inference)) fit$inference <- new_inference(fit$inference, fit)
  if (!is.null(fit$evidence)) fit$evidence <- as.data.frame(fit$evidence)
  if (!is.null(fit$ladle)) fit$ladle <- new_ladle(fit$ladle)
  structure(c(fit, if (!is.null(fields$rows)) new_rows_held(fields$rows, fit)), class = "sdrbinary")
}

new_sdrbinary <- function(packed) {
  fields <- unpack(packed)
  if (fields$kind == "ladle") new_ladle(fields) else new_fit(fields)
}
