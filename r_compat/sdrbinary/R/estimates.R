# Coefficients and their uncertainty, as matrices and as broom's tables.

coef.sdrbinary <- function(object, standardized = FALSE, ...) {
  check_record(object)
  if (standardized) object$loadings else object$coefficients
}

nobs.sdrbinary <- function(object, ...) {
  check_record(object)
  object$nobs
}

# The inference, with the part that is `needed`. Only then is Python started.
inference_of <- function(fit, needed) {
  if (!is.null(fit$inference[[needed]])) return(fit$inference)
  if (is.null(fit[["input"]])) {
    refuse(
      "This fit was saved without standard errors, which need a bootstrap. ",
      "In Python, read fit.bse before calling to_r or to_rds."
    )
  }
  new_inference(ask_about(fit, "inference"), dimnames(fit$loadings))
}

# A refined fit shows its tests, as in Python, unless that would mean starting Python to get them.
inference_at_hand <- function(fit) {
  if (is.null(fit$inference) || is.null(python$session)) fit$inference else inference_of(fit, "tests")
}

# One row for each column of the model matrix in each direction.
long_table <- function(fit) {
  estimate <- fit$coefficients
  data.frame(
    direction = as.character(colnames(estimate))[c(col(estimate))],
    term = rownames(estimate)[c(row(estimate))],
    estimate = c(estimate)
  )
}

normal_limits <- function(estimate, se, level) {
  if (!is.numeric(level) || length(level) != 1 || !isTRUE(level > 0 && level < 1)) {
    refuse("The confidence level must be a number strictly between 0 and 1.")
  }
  tails <- (1 + c(-level, level)) / 2
  limits <- c(estimate) + outer(c(se), stats::qnorm(tails))
  colnames(limits) <- paste(format(100 * tails, trim = TRUE, scientific = FALSE, digits = 3), "%")
  limits
}

confint.sdrbinary <- function(object, parm, level = 0.95, ...) {
  check_record(object)
  refuse_extra(...)
  table <- long_table(object)
  limits <- normal_limits(table$estimate, inference_of(object, "se")$se, level)
  rownames(limits) <- paste(table$direction, table$term, sep = ":")
  if (missing(parm)) return(limits)
  if (!is.character(parm)) return(limits[parm, , drop = FALSE])
  labels <- list(rownames(limits), table$term, object$column_terms[table$term])
  unknown <- setdiff(parm, unlist(labels))
  if (length(unknown)) refuse("The fit has no coefficient ", quoted(unknown), ".")
  limits[Reduce(`|`, lapply(labels, `%in%`, parm)), , drop = FALSE]
}

tidy.sdrbinary <- function(x, conf.int = FALSE, conf.level = 0.95, ...) {
  check_record(x)
  table <- long_table(x)
  inference <- inference_at_hand(x) %||% if (conf.int) inference_of(x, "se")
  if (is.null(inference)) return(table)
  tests <- inference$tests %||% cbind(statistic = NA_real_, df = NA_real_, p.value = NA_real_)
  term <- match(x$column_terms[table$term], rownames(tests))
  table <- data.frame(table, std.error = c(inference$se), tests[term, , drop = FALSE], row.names = NULL)
  if (conf.int) {
    limits <- normal_limits(table$estimate, table$std.error, conf.level)
    table <- data.frame(table, conf.low = limits[, 1], conf.high = limits[, 2], row.names = NULL)
  }
  table
}

glance.sdrbinary <- function(x, ...) {
  check_record(x)
  data.frame(
    estimator = x$estimator, d = x$d, d.rule = x$d_rule, event = x$classes[2],
    n.predictors = length(unique(x$column_terms)), n.selected = length(x$selected),
    lambda = x$lambda %||% NA_real_, converged = x$converged, nobs = x$nobs
  )
}

tidy.sdrbinary_ladle <- function(x, ...) {
  check_record(x)
  x$table
}
