# The one constructor behind both bridges. Its fields come from record.py.

format_version <- 1L

check_record <- function(record) {
  version <- record$format_version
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
}

pack <- function(values) writeBin(as.double(values), raw())

unpack <- function(bytes) readBin(bytes, "double", length(bytes) / 8)

unpack_matrix <- function(bytes, rows, columns) {
  matrix(unpack(bytes), length(rows), length(columns), dimnames = list(rows, columns))
}

# An empty vector of text arrives as list().
strings <- function(values) as_utf8(unlist(values))

new_ladle <- function(fields) {
  f <- unpack(fields$f)
  phi <- unpack(fields$phi)
  structure(
    list(
      format_version = format_version,
      estimator = strings(fields$estimator),
      d = as.integer(fields$d),
      n_boot = as.integer(fields$n_boot),
      table = data.frame(k = seq_along(f) - 1L, f = f, phi = phi, ladle = f + phi)
    ),
    class = "sdrbinary_ladle"
  )
}

new_link <- function(fields, d) {
  coefficients <- unpack(fields$coefficients)
  r <- fields$dimension
  list(
    centre = unpack(fields$centre),
    whitening = matrix(unpack(fields$whitening), d, r),
    clip_radius = fields$clip_radius,
    gain = fields$gain,
    powers = matrix(unpack(fields$powers), length(coefficients) - r, r),
    coefficients = coefficients,
    doubt = matrix(unpack(fields$doubt), length(coefficients))
  )
}

new_inference <- function(fields, labels) {
  tests <- if (!is.null(fields$tests)) {
    unpack_matrix(fields$tests, strings(fields$terms), c("statistic", "df", "p.value"))
  }
  list(se = unpack_matrix(fields$se, labels[[1]], labels[[2]]), tests = tests, note = strings(fields$note))
}

unpack_rows <- function(bytes, names) {
  if (is.null(bytes)) return(NULL)
  as.data.frame(matrix(unpack(bytes), ncol = length(names), byrow = TRUE, dimnames = list(NULL, names)))
}

# The parts of a fit that belong to whichever language read the table.
python_table <- function(table, fit) {
  list(
    scores = unpack_matrix(table$scores, strings(table$row_names), colnames(fit$loadings)),
    y = factor(unpack(table$event), c(0, 1), fit$classes),
    row_weights = unpack(table$weight),
    recipe = table$recipe,
    python_formula = table$formula
  )
}

new_sdrbinary <- function(fields, read_table = function(fit) python_table(fields$table, fit)) {
  check_record(fields)
  if (fields$kind == "ladle") return(new_ladle(fields))
  d <- as.integer(fields[["d"]])
  columns <- strings(fields$columns)
  by_column <- function(values) stats::setNames(values, columns)
  loadings <- unpack_matrix(fields$loadings, columns, sprintf("dir%d", seq_len(d)))
  scale <- by_column(unpack(fields$scale))
  fit <- list(
    format_version = format_version,
    estimator = strings(fields$estimator),
    d = d,
    d_rule = fields$d_rule,
    nobs = as.integer(fields$nobs),
    converged = fields$converged,
    optimality = fields$optimality,
    standardize = fields$standardize,
    response = strings(fields$response),
    classes = strings(fields$classes),
    coefficients = loadings / scale,
    loadings = loadings,
    center = by_column(unpack(fields$center)),
    scale = scale,
    column_terms = by_column(strings(fields$column_terms)),
    selected = strings(fields$selected),
    eigenvalues = unpack(fields$eigenvalues),
    link = new_link(fields$link, d),
    inference = if (!is.null(fields$inference)) new_inference(fields$inference, dimnames(loadings)),
    evidence = unpack_rows(fields$evidence, c("d", "evidence")),
    tuning = unpack_rows(fields$tuning, c("lambda", "cost", "se")),
    lambda = fields$lambda,
    ladle = if (!is.null(fields$ladle)) new_ladle(fields$ladle),
    facts = stats::setNames(strings(fields$fact_values), strings(fields$fact_labels)),
    notes = strings(fields$notes)
  )
  structure(c(fit, read_table(fit)), class = "sdrbinary")
}
