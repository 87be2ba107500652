# How well a fit describes its own rows, under the generics of stats and broom.

logLik.sdrbinary <- function(object, ...) {
  fit <- current(object)
  refuse_extra(...)
  if (is.na(fit$likelihood$freedom)) refuse_without_likelihood(fit, "logLik")
  structure(fit$likelihood$value, df = fit$likelihood$freedom, nobs = fit$likelihood$size, class = "logLik")
}

deviance.sdrbinary <- function(object, ...) {
  refuse_extra(...)
  -2 * current(object)$likelihood$value
}

# With clusters or strata, those of the design, as in the survey package.
df.residual.sdrbinary <- function(object, ...) {
  fit <- current(object)
  refuse_extra(...)
  if (is.finite(fit$df)) return(fit$df)
  likelihood <- logLik.sdrbinary(fit)
  attr(likelihood, "nobs") - attr(likelihood, "df")
}

weights.sdrbinary <- function(object, type = "prior", ...) {
  fit <- current(object)
  refuse_extra(...)
  if (!identical(type, "prior")) refuse("A fit has only the weights of type = \"prior\".")
  stats::naresid(fit[["na.action"]], stats::setNames(held(fit, "row_weights"), rownames(fit$scores)))
}

# The weights as the likelihood counts them: sampling weights sum to the effective size.
counted_weights <- function(fit) held(fit, "row_weights") * fit$likelihood$weight_scale

class_indicators <- function(fit) outer(as.integer(held(fit, "y")), seq_along(fit$classes), `==`)

row_residuals <- function(fit, type) {
  risks <- held(fit, "risks")
  happened <- class_indicators(fit)
  two <- length(fit$classes) == 2
  if (type == "deviance") {
    sign <- if (two) 2 * happened[, 2] - 1 else 1
    return(sign * sqrt(-2 * counted_weights(fit) * log(rowSums(risks * happened))))
  }
  residuals <- happened - risks
  if (type == "pearson") residuals <- residuals * sqrt(counted_weights(fit) / (risks * (1 - risks)))
  if (two) residuals[, 2] else residuals
}

residuals.sdrbinary <- function(object, type = c("deviance", "pearson", "response"), ...) {
  fit <- current(object)
  refuse_extra(...)
  stats::naresid(fit[["na.action"]], row_residuals(fit, match.arg(type)))
}

# The rows used, as far as the fit holds them.
model.frame.sdrbinary <- function(formula, ...) {
  fit <- current(formula)
  refuse_extra(...)
  input <- input_of(fit, "model.frame")
  input$frame[input$used, , drop = FALSE]
}

# Of the rows used, without an intercept, and with NA where a cell was imputed.
model.matrix.sdrbinary <- function(object, ...) {
  fit <- current(object)
  refuse_extra(...)
  input <- input_of(fit, "model.matrix")
  frame <- input$frame[input$used, , drop = FALSE]
  structure(encode(frame, fit$coding), dimnames = list(row.names(frame), fit$coding$columns), term = NULL, assign = fit$coding$term)
}

augment.sdrbinary <- function(x, data = NULL, newdata = NULL, type.predict = c("response", "link"), se_fit = FALSE,
                              interval = c("none", "confidence"), conf.level = 0.95, ...) {
  fit <- current(x)
  refuse_extra(...)
  check_flag(se_fit, "se_fit")
  wanted <- c(.fitted = "fit", .se.fit = if (isTRUE(se_fit)) "se.fit")
  if (match.arg(interval) == "confidence") wanted <- c(wanted, .lower = "lwr", .upper = "upr")
  rows <- if (!is.null(newdata)) new_rows(fit, newdata, NULL, TRUE)
  parts <- predictions(fit, rows, match.arg(type.predict), length(wanted) > 1, conf.level)[wanted]
  named <- Map(function(part, name) {
    `colnames<-`(part, if (ncol(part) == 1) name else paste(name, colnames(part), sep = "_"))
  }, parts, names(wanted))
  scores <- if (is.null(rows)) fit$scores else scores_of(fit, rows)
  added <- cbind(do.call(cbind, unname(named)), `colnames<-`(scores, sprintf(".%s", colnames(scores))))
  if (is.null(newdata)) {
    added <- cbind(added, .resid = row_residuals(fit, "deviance"))
    data <- data %||% if (is.null(fit[["input"]])) list2DF(stats::setNames(list(fit$y), fit$response)) else model.frame.sdrbinary(fit)
    if (nrow(data) != nrow(added) && length(fit[["na.action"]])) added <- stats::naresid(`class<-`(fit$na.action, "exclude"), added)
    if (nrow(data) != nrow(added)) refuse("data has ", nrow(data), " rows, but the fit has ", nrow(added), ". Pass it as newdata.")
  }
  table <- as.data.frame(newdata %||% data, optional = TRUE)
  table[colnames(added)] <- as.data.frame(`rownames<-`(added, NULL))
  `attr<-`(table, "terms", NULL)
}
