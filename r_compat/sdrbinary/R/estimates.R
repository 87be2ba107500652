# Coefficients and their uncertainty, as matrices and as broom's tables.

# No coefficient is ever aliased, so `complete` changes nothing.
coef.sdrbinary <- function(object, standardized = FALSE, component = c("directions", "adjusted"), complete = TRUE, ...) {
  fit <- current(object)
  refuse_extra(...)
  check_flag(standardized, "standardized")
  if (match.arg(component) == "directions") return(if (isTRUE(standardized)) fit$loadings else fit$coefficients)
  adjusting <- adjusting_of(fit)
  stats::setNames(c(adjusting$coefficients) * if (isTRUE(standardized)) adjusting$scale else 1, rownames(adjusting$covariance))
}

# A fit knows its size, so it has no use for the fallback that some of R's own functions allow.
nobs.sdrbinary <- function(object, use.fallback = FALSE, ...) {
  fit <- current(object)
  refuse_extra(...)
  fit$nobs
}

# The errors and the tests. Python is started only if the fit lacks the part that is `needed`.
inference_of <- function(fit, needed = "se") {
  what <- if (needed == "se") "A standard error" else "A test"
  if (!is.null(fit$inference[[needed]])) return(fit$inference)
  if (!is.null(fit$migrated_from)) refuse_version_1(fit, what)
  if (is.null(fit[["call"]])) {
    refuse(
      "This fit was saved without standard errors, which need a bootstrap. ",
      "In Python, read fit.bse before saving it; in R, fit it with tests = TRUE."
    )
  }
  found <- ask_about(fit, "inference", what)
  new_inference(found$inference, found$summary, fit)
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

coefficient_names <- function(fit) paste(long_table(fit)$direction, long_table(fit)$term, sep = ":")

check_level <- function(level) {
  if (!is.numeric(level) || length(level) != 1 || !isTRUE(level > 0 && level < 1)) {
    refuse("The confidence level must be a number strictly between 0 and 1.")
  }
  level
}

critical_value <- function(level, df) stats::qt((1 + check_level(level)) / 2, df)

# Two columns. A direction's loadings have unit length, so the limits stop at what that allows.
limits_within <- function(values, se, bound, level, df) {
  margin <- c(se) * critical_value(level, df)
  matrix(c(pmax(c(values) - margin, -bound), pmin(c(values) + margin, bound)), ncol = 2)
}

coefficient_limits <- function(fit, se, level) limits_within(fit$coefficients, se, rep(fit$slope_bounds / unname(fit$scale), fit$d), level, fit$df)

loading_limits <- function(fit, se, level) limits_within(fit$loadings, se, 1, level, fit$df)

limit_names <- function(level) paste(format(50 * (1 + c(-level, level)), trim = TRUE, scientific = FALSE, digits = 3), "%")

confint.sdrbinary <- function(object, parm, level = 0.95, component = c("directions", "adjusted"), ...) {
  fit <- current(object)
  refuse_extra(...)
  if (match.arg(component) == "adjusted") return(coefci.sdrbinary(fit, if (!missing(parm)) parm, level, component = "adjusted"))
  limits <- coefficient_limits(fit, inference_of(fit)$se, level)
  dimnames(limits) <- list(coefficient_names(fit), limit_names(level))
  if (missing(parm)) return(limits)
  if (!is.character(parm)) return(limits[parm, , drop = FALSE])
  columns <- long_table(fit)$term
  labels <- list(rownames(limits), columns, fit$column_terms[columns])
  unknown <- setdiff(parm, unlist(labels))
  if (length(unknown)) {
    hint <- if (any(unknown %in% names(fit$adjusting$center))) " For an adjusting term, see adjusted_effects()."
    refuse("The directions have no coefficient ", quoted(unknown), ".", hint)
  }
  limits[Reduce(`|`, lapply(labels, `%in%`, parm)), , drop = FALSE]
}

# Of the loadings, or of the slopes on the standardised columns, with NA for those that were dropped. A root has a
# column for each of the others.
loading_covariance <- function(fit, of_slopes) {
  if (!is.null(fit$migrated_from)) refuse_version_1(fit, "vcov()")
  inference <- inference_of(fit)
  known <- !is.na(c(inference$se))
  covariance <- matrix(NA_real_, length(known), length(known), dimnames = rep(list(coefficient_names(fit)), 2))
  if (!any(known)) return(covariance)
  if (is.null(inference$root) && isTRUE(fit$reveals_rows)) {
    refuse(
      "vcov() of the directions was left out with the rows: this fit has so few for its columns that the covariances would reveal them. ",
      "See confint(), or keep the fit with rows = TRUE."
    )
  }
  if (is.null(inference$root)) {
    refuse(
      "vcov() of the directions needs more than version 0.2.0 saved in this fit, which has only their errors; see confint(). ",
      "For the covariances, fit it again.", class = "sdrbinary_version_error"
    )
  }
  covariance[known, known] <- crossprod((if (of_slopes) inference[["slopes_root"]]) %||% inference$root)
  covariance
}

vcov.sdrbinary <- function(object, component = c("directions", "adjusted"), standardized = FALSE, complete = TRUE, ...) {
  fit <- current(object)
  refuse_extra(...)
  check_flag(standardized, "standardized")
  check_flag(complete, "complete")
  adjusted <- match.arg(component) == "adjusted"
  covariance <- if (adjusted) adjusting_of(fit)$covariance else loading_covariance(fit, !isTRUE(standardized))
  # The record has the adjusting terms per unit, and the loadings standardised.
  factor <- 1
  if (adjusted && isTRUE(standardized)) factor <- fit$adjusting$scale
  if (!adjusted && !isTRUE(standardized)) factor <- 1 / fit$scale
  covariance <- covariance * tcrossprod(rep_len(unname(factor), nrow(covariance)))
  kept <- !isFALSE(complete) | !is.na(diag(covariance))
  covariance[kept, kept, drop = FALSE]
}

adjusting_of <- function(fit) {
  if (!length(fit$adjusting$center)) refuse("This fit has no adjusting terms. See the argument adjust.")
  fit$adjusting
}

direction_table <- function(fit, conf.int, conf.level) {
  table <- long_table(fit)
  inference <- fit$inference %||% if (conf.int) inference_of(fit)
  if (is.null(inference)) return(table)
  tests <- inference$tests %||% cbind(statistic = NA_real_, df = NA_real_, p.value = NA_real_)
  terms <- fit$column_terms[table$term]
  # The test of a term of several columns belongs to none of them.
  alone <- replace(terms, terms %in% fit$column_terms[duplicated(fit$column_terms)], NA)
  table <- data.frame(table, std.error = c(inference$se), tests[match(alone, rownames(tests)), , drop = FALSE], row.names = NULL)
  if (conf.int) table[c("conf.low", "conf.high")] <- as.data.frame(coefficient_limits(fit, inference$se, conf.level))
  data.frame(table, variable = terms, joint.p.value = tests[match(terms, rownames(tests)), "p.value"], row.names = NULL)
}

# mice::pool asks every model for its fixed, parametric effects. Here those are the adjusting terms: a loading means
# something else in each fit.
tidy.sdrbinary <- function(x, conf.int = FALSE, conf.level = 0.95, exponentiate = FALSE,
                           component = if (exponentiate || parametric) "adjusted" else "directions", ...,
                           effects = "fixed", parametric = FALSE) {
  fit <- current(x)
  refuse_extra(...)
  check_flag(parametric, "parametric")
  if (!identical(effects, "fixed")) refuse("A fit has only effects = \"fixed\".")
  if (parametric && !length(fit$adjusting$center)) {
    refuse("Only adjusting terms are parametric effects that mice can pool, and this fit has none. See adjust, or pool_fits().")
  }
  if (parametric) check_shared_df(fit)
  check_flag(exponentiate, "exponentiate")
  component <- match.arg(component, c("directions", "tests", "adjusted"))
  if (exponentiate && (component != "adjusted" || !length(fit$adjusting$center))) {
    refuse(
      "exponentiate gives the odds ratios of adjusting terms. A loading is no log odds ratio: ",
      "for a predictor's, see risk_contrast()."
    )
  }
  if (component == "directions") return(direction_table(fit, conf.int, conf.level))
  if (component == "tests") {
    if (conf.int) refuse("A test has no interval.")
    tests <- inference_of(fit, "tests")$tests
    return(data.frame(term = rownames(tests), tests, row.names = NULL))
  }
  table <- adjusted_effects(fit, exponentiate, conf.level)
  if (parametric) names(table)[names(table) == "class"] <- "y.level"
  if (conf.int) table else table[setdiff(names(table), c("conf.low", "conf.high"))]
}

glance.sdrbinary <- function(x, ...) {
  fit <- current(x)
  refuse_extra(...)
  likelihood <- fit$likelihood
  deviance <- -2 * likelihood$value
  data.frame(
    estimator = fit$estimator, d = fit$d, d.rule = fit$d_rule,
    event = if (length(fit$classes) == 2) fit$classes[2] else NA_character_, n.classes = length(fit$classes),
    n.predictors = length(unique(fit$column_terms)), n.selected = length(fit$selected),
    lambda = if (length(fit$tunings) == 1) fit$tunings[[1]]$chosen else NA_real_, converged = fit$converged,
    logLik = likelihood$value, df = likelihood$freedom, AIC = deviance + 2 * likelihood$freedom,
    BIC = deviance + log(likelihood$size) * likelihood$freedom, deviance = deviance,
    df.residual = if (is.finite(fit$df)) fit$df else likelihood$size - likelihood$freedom, nobs = fit$nobs
  )
}

tidy.sdrbinary_ladle <- function(x, ...) {
  refuse_extra(...)
  current(x)$table
}
