# Effects and the sufficiency test. Python computes them; R encodes the rows that it asks about.

effect_fields <- function(fit, newdata, by, home, what, in_python) {
  if (is.null(fit$risk$errors)) refuse_without_likelihood(fit, what)
  input <- input_of(fit, what, in_python)
  own <- own_variables(fit, input, what)
  check_rowwise(fit, input, own$data, what)
  rows <- c(
    list(variables = python_variables(fit, own$each, own$data), target = python_target(fit, input, own$each, newdata)),
    python_groups(fit, input, own$each, by, home)
  )
  list(saved = saved_fields(fit, what), rows = rows)
}

ask_with_variables <- function(fit, action, what, ..., by = NULL, newdata = NULL, home = globalenv(),
                               in_python = paste0("fit.", action, "()")) {
  fits <- if (is_pool(fit)) fit$fits else list(fit)
  tables <- if (is_pool(fit)) rows_for_each(fit, newdata) else list(newdata)
  ask_python(action, Map(function(one, rows) effect_fields(one, rows, by, home, what, in_python), fits, tables), ...)
}

check_variable <- function(term) {
  if (!is.character(term) || length(term) != 1 || is.na(term)) refuse("term must be the name of one variable.")
  as_utf8(term)
}

# Both as numbers and as text, since Python knows which the variable takes.
python_values <- function(values, name) {
  if (!is.atomic(values) || !length(values) || anyNA(values)) refuse(name, " must hold numbers or levels, without NA.")
  values <- readable(values)
  list(text = text_list(values), numbers = if (!is_label(values)) pack(unclass(values)))
}

as_findings <- function(fields) structure(list2DF(fields$table), notes = fields$notes, class = c("sdrbinary_findings", "data.frame"))

print.sdrbinary_findings <- function(x, digits = 3, ...) {
  print.data.frame(x, digits = digits, row.names = FALSE, ...)
  print_notes(attr(x, "notes"))
  invisible(x)
}

adjusted_effects <- function(fit, exponentiate = FALSE, conf.level = 0.95) {
  fit <- fit_or_pool(fit, "adjusted_effects")
  check_flag(exponentiate, "exponentiate")
  adjusting <- adjusting_of(fit)
  table <- data.frame(
    class = rep(fit$classes[-1], each = length(adjusting$center)), term = names(adjusting$center),
    estimate = c(adjusting$coefficients), std.error = sqrt(diag(adjusting$covariance, names = FALSE))
  )
  table$statistic <- table$estimate / table$std.error
  table$p.value <- 2 * stats::pt(-abs(table$statistic), adjusting$df)
  margin <- critical_value(conf.level, adjusting$df) * table$std.error
  table[c("conf.low", "conf.high")] <- list(table$estimate - margin, table$estimate + margin)
  ratios <- if (isTRUE(exponentiate)) c("estimate", "conf.low", "conf.high") else character()
  table[ratios] <- lapply(table[ratios], exp)
  if (any(is.finite(adjusting$df))) table$df <- c(adjusting$df)
  table$fmi <- adjusting[["fmi"]]
  if (length(fit$classes) == 2) table[-1] else table
}

marginal_effects <- function(fit, conf.level = 0.95, dummy = TRUE, by = NULL, newdata = NULL) {
  fit <- fit_or_pool(fit, "marginal_effects")
  check_flag(dummy, "dummy")
  alpha <- 1 - check_level(conf.level)
  as_findings(ask_with_variables(
    fit, "marginal_effects", "marginal_effects()", alpha, dummy, by = by, newdata = newdata, home = parent.frame(),
    in_python = "fit.get_margeff()"
  ))
}

risk_contrast <- function(fit, term, from, to, conf.level = 0.95, by = NULL, newdata = NULL) {
  fit <- fit_or_pool(fit, "risk_contrast")
  if (length(from) != 1 || length(to) != 1) refuse("from and to must each be one value.")
  values <- list(python_values(from, "from"), python_values(to, "to"))
  alpha <- 1 - check_level(conf.level)
  as_findings(ask_with_variables(
    fit, "contrast", "risk_contrast()", check_variable(term), values, alpha, by = by, newdata = newdata, home = parent.frame()
  ))
}

average_risk <- function(fit, term, values = NULL, conf.level = 0.95, by = NULL, newdata = NULL) {
  fit <- fit_or_pool(fit, "average_risk")
  values <- if (!is.null(values)) python_values(values, "values")
  alpha <- 1 - check_level(conf.level)
  as_findings(ask_with_variables(
    fit, "average_risk", "average_risk()", check_variable(term), values, alpha, by = by, newdata = newdata, home = parent.frame()
  ))
}

sufficiency_test <- function(fit) {
  name <- deparse1(substitute(fit))
  fit <- current_fit(fit, "sufficiency_test")
  if (is.null(fit$risk$errors)) refuse_without_likelihood(fit, "sufficiency_test()")
  test <- inference_of(fit, "tests")$sufficiency
  structure(class = "htest", list(
    statistic = c("X-squared" = test[1]), parameter = c(df = test[2]), p.value = test[3], data.name = shortened(name),
    method = paste0("Sufficiency test of d = ", fit$d), alternative = "the predictors say more than the directions carry"
  ))
}
