# Scores, risks and their intervals, in plain R.

# The standardised covariates of rows whose model matrix is `x`. The columns that are not used are zero.
covariates_of <- function(fit, x, offset) {
  offset <- rep_len(offset, nrow(x))
  incomplete <- is.na(rowSums(x) + offset)
  infinite <- which(is.infinite(cbind(x, offset)), arr.ind = TRUE)
  if (length(infinite)) {
    refuse("Column ", quoted(c(colnames(x), "offset")[infinite[1, 2]]), " is infinite in row ", infinite[1, 1], ".")
  }
  centre <- c(fit$center, fit$adjusting$center)
  scale <- c(fit$scale, fit$adjusting$scale)
  standard <- matrix(0, nrow(x), length(centre))
  read <- attr(x, "position")
  standard[!incomplete, read] <- t((t(x[!incomplete, , drop = FALSE]) - centre[read]) / scale[read])
  covariates <- list(
    x = standard[, fit$risk$columns, drop = FALSE], adjust = standard[, -seq_along(fit$center), drop = FALSE],
    offset = matrix(replace(offset, incomplete, 0))
  )
  list(covariates = covariates, incomplete = incomplete, names = rownames(x))
}

# `compute` takes covariates, and gives a matrix with a row for each.
for_rows <- function(rows, compute, columns) {
  values <- compute(rows$covariates)
  values[rows$incomplete, ] <- NA
  `dimnames<-`(values, list(rows$names, columns))
}

scores_of <- function(fit, rows) {
  for_rows(rows, function(covariates) along_curves(covariates$x, fit$risk$curves) %*% fit$risk$basis, colnames(fit$loadings))
}

# A part of what the fit holds about its own rows.
held <- function(fit, part) {
  fit[[part]] %||% refuse("This fit was saved without its rows (rows = FALSE), so it can only score newdata.")
}

# The errors of the logit of each class's risk, or of its log odds against the first.
errors_of <- function(fit, rows, against_first) {
  if (is.null(fit$risk$errors)) refuse_without_likelihood(fit, "A standard error of a risk")
  columns <- if (against_first) -1 else TRUE
  if (is.null(rows) && is.null(fit[["input"]])) {
    if (against_first && length(fit$classes) > 2) {
      refuse("This fit does not hold its predictors, so errors of its log odds need newdata.")
    }
    return(held(fit, "logit_errors")[, columns, drop = FALSE])
  }
  compute <- function(covariates) logit_errors(fit$risk, covariates, against_first)
  for_rows(rows %||% own_rows(fit), compute, fit$classes[columns])
}

# A list of matrices: `fit`, and with `uncertain` also `se.fit`, `lwr` and `upr`. Two classes give one column.
predictions <- function(fit, rows, type, uncertain, level) {
  risks <- if (is.null(rows)) held(fit, "risks") else for_rows(rows, function(part) risks_of(fit$risk, part), fit$classes)
  on_link <- type == "link"
  parts <- list(fit = if (on_link) log(risks[, -1, drop = FALSE] / risks[, 1]) else risks)
  if (uncertain) {
    errors <- errors_of(fit, rows, on_link)
    centre <- if (on_link) parts$fit else log(risks / (1 - risks))
    back <- if (on_link) identity else function(logit) 1 / (1 + exp(-logit))
    margin <- critical_value(level, fit$df) * errors
    parts$se.fit <- if (on_link) errors else errors * risks * (1 - risks)
    parts$lwr <- back(centre - margin)
    parts$upr <- back(centre + margin)
  }
  if (length(fit$classes) == 2) lapply(parts, function(part) part[, ncol(part), drop = FALSE]) else parts
}

# One column as a vector with names, whatever its length.
simplified <- function(values) if (ncol(values) == 1) stats::setNames(c(values), rownames(values)) else values

predict.sdrbinary <- function(object, newdata = NULL, type = c("scores", "response", "link", "class"),
                              se.fit = FALSE, interval = c("none", "confidence"), level = 0.95, offset = NULL,
                              held_out = FALSE, ...) {
  fit <- current(object)
  refuse_extra(...)
  check_flag(se.fit, "se.fit")
  type <- match.arg(type)
  limits <- match.arg(interval) == "confidence"
  if ((isTRUE(se.fit) || limits) && type %in% c("scores", "class")) {
    refuse("se.fit and interval need type = \"response\" or type = \"link\".")
  }
  if (is.null(newdata) && !is.null(offset)) refuse("offset is that of the rows of newdata, which is not given.")
  rows <- if (!is.null(newdata)) new_rows(fit, newdata, offset, type != "scores")
  padded <- function(values) if (is.null(newdata)) stats::napredict(fit[["na.action"]], values) else values
  check_flag(held_out, "held_out")
  if (isTRUE(held_out)) return(padded(held_out_scores(fit, newdata, type)))
  if (type == "scores") return(padded(if (is.null(rows)) held(fit, "scores") else scores_of(fit, rows)))
  parts <- lapply(predictions(fit, rows, type, isTRUE(se.fit) || limits, level), padded)
  if (type == "class") {
    likeliest <- if (ncol(parts$fit) == 1) 1 + (parts$fit > 0.5) else max.col(parts$fit, "first")
    return(structure(as.integer(likeliest), levels = fit$classes, names = rownames(parts$fit), class = "factor"))
  }
  value <- simplified(parts$fit)
  if (limits) {
    columns <- c("fit", "lwr", "upr")
    axes <- if (is.matrix(value)) 1:2 else 1
    value <- array(unlist(parts[columns], use.names = FALSE), c(dim(parts$fit)[axes], 3), c(dimnames(parts$fit)[axes], list(columns)))
  }
  if (isTRUE(se.fit)) list(fit = value, se.fit = simplified(parts$se.fit), df = fit$df, residual.scale = 1) else value
}

fitted.sdrbinary <- function(object, type = c("response", "scores", "link"), held_out = FALSE, ...) {
  refuse_extra(...)
  predict.sdrbinary(object, type = match.arg(type), held_out = held_out)
}
