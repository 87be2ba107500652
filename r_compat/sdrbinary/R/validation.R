# Validation. Python scores the held-out risks; R prints and draws what it finds.

new_validation <- function(fields, fit, row_names) {
  tables <- c("table", "by_class", "calibration_curve", "roc_curve", "net_benefit", "decision_curve")
  fields[tables] <- lapply(fields[tables], function(columns) if (!is.null(columns)) list2DF(columns))
  risks <- matrix(fields$predictions, length(row_names), dimnames = list(row_names, fit$classes[classes_shown(fit)]))
  fields$predictions <- simplified(risks)
  structure(c(fields, fit[c("response", "classes")]), class = "sdrbinary_validation")
}

# `by` is the name of one of the `columns`, as text or a formula, or else `n_rows` values.
subgroup_fields <- function(by, columns, n_rows) {
  if (is.null(by)) return(NULL)
  if (inherits(by, "formula")) by <- deparse1(by[[length(by)]])
  is_name <- is.character(by) && length(by) == 1
  if (is_name && !by %in% names(columns)) refuse("by names ", quoted(by), ", which is not among ", quoted(names(columns)), ". Pass its values.")
  values <- if (is_name) columns[[by]] else by
  one_per_row(values, "by", n_rows, numeric = FALSE)
  values <- factor(readable(values))
  list(name = if (is_name) as_utf8(by) else "by", kind = "factor", values = pack(values), levels = text_list(levels(values)))
}

cross_validate <- function(fit, folds = 5, ..., by = NULL, compare = TRUE) {
  fit <- current_fit(fit, "cross_validate")
  options <- python_options(with_seed(list(folds = folds, compare = compare, ...)))
  if (any(c("data", "newdata") %in% names(options))) refuse("To score the fit on other rows, use validate_on().")
  input <- input_of(fit, "cross_validate()", "fit.validate()")
  groups <- subgroup_fields(by, c(as.list(input$frame), input$variables), nrow(input$frame))
  new_validation(ask_about(fit, "validation", "cross_validate()", options, groups), fit, row.names(input$frame)[fit_rows(input)])
}

# The rows that Python used.
fit_rows <- function(input) input$used & (input$design$weights %||% 1) > 0

# `values` for only the rows that were kept get NA for the others. Any other length is left as it is.
with_dropped_rows <- function(values, input) {
  if (length(values) == sum(input$used)) values[replace(cumsum(input$used), !input$used, NA)] else values
}

# The fit's own `option`, if it names columns that the new rows have too.
as_fitted <- function(fit, option, data) {
  expression <- fit[["call"]][[option]]
  read <- if (is.character(expression)) expression else names_in(expression)
  if (!is.null(expression) && !(length(read) && all(read %in% names(data)))) {
    refuse("The fit was given ", option, ", which newdata lacks. Pass ", option, " for the new rows, or ", option, " = NULL for none.")
  }
  expression
}

new_classes <- function(fit, data) {
  response <- if (is.null(fit[["terms"]])) as.name(fit$response) else attr(fit$terms, "predvars")[[2]] %||% variables_of(fit$terms)[[1]]
  if (!any(names_in(response) %in% names(data))) refuse("newdata lacks the response, ", quoted(fit$response), ".")
  classes_of <- function(rows) drop(readable(eval(response, rows, environment(fit[["terms"]]) %||% baseenv())))
  y <- classes_of(data)
  # A rule that looks at one row at a time gives the rows of a class the same label when they are alone.
  for (rows in if (is.call(response)) utils::head(split(seq_along(y), y, drop = TRUE), 2)) {
    alone <- tryCatch(classes_of(data[rows, , drop = FALSE]), error = function(cause) NULL)
    if (!identical(as.character(alone), as.character(y[rows]))) {
      refuse(
        "The response ", quoted(fit$response), " depends on the other rows of the table, so newdata would be cut ",
        "afresh. Write the cut into the formula, or compute the response as a column."
      )
    }
  }
  known <- if (is.logical(y)) toupper(fit$classes) else fit$classes
  codes <- if (is.numeric(y)) match(unclass(y), suppressWarnings(as.double(known)), incomparables = NA) else label_codes(y, known)
  check_seen(y, is.na(codes) & !is.na(y), fit$classes, fit$response)
  codes
}

validate_on <- function(fit, newdata, weights, cluster, strata, design = NULL, weight_type = NULL, offset = NULL, by = NULL) {
  fit <- current_fit(fit, "validate_on")
  home <- parent.frame()
  given <- as.list(match.call())[-1]
  if (!missing(newdata) && inherits(newdata, c("survey.design", "svyrep.design"))) refuse("Pass a survey's design by name: design = .")
  if (!is.null(design)) {
    check_beside_design(names(given), weight_type)
    design <- read_design(design)
    newdata <- design$data
    given <- design$columns
    weight_type <- "sampling"
  } else if (!is.null(fit[["call"]][["design"]]) && !"weights" %in% names(given)) {
    refuse("The fit was given a design. Pass design or weights for the new rows, or weights = NULL for none.")
  }
  if (!is.data.frame(newdata)) refuse("newdata must be a data frame.")
  chosen <- function(option) if (option %in% names(given)) given[[option]] else as_fitted(fit, option, newdata)
  grouping <- function(option) group_codes(grouping_parts(chosen(option), option, newdata, home), option, nrow(newdata))
  weights <- readable(eval(option_expression(chosen("weights"), "weights", newdata, home), newdata, home))
  columns <- list(weights = one_per_row(weights, "weights", nrow(newdata)), cluster = grouping("cluster"), strata = grouping("strata"))
  risks <- for_rows(new_rows(fit, newdata, offset, TRUE), function(part) risks_of(fit$risk, part), fit$classes)
  request <- c(design_fields(Filter(Negate(is.null), columns), design$survey), list(
    y = pack(new_classes(fit, newdata)), levels = text_list(fit$classes), response = fit$response, index = pack(row_numbers(newdata)),
    x = pack(risks), estimator = fit$input$estimator %||% "fit", d = fit$d, adjust = NULL, keep = NULL,
    options = list(weight_type = weight_type %||% fit$input$options$weight_type)
  ))
  new_validation(ask_python("new_rows_validation", request, subgroup_fields(by, newdata, nrow(newdata))), fit, row.names(newdata))
}

print.sdrbinary_validation <- function(x, digits = 3, ...) {
  refuse_extra(...)
  is_score <- vapply(x$table, is.numeric, NA)
  scores <- grep("_se$", names(x$table)[is_score], value = TRUE, invert = TRUE)
  cells <- do.call(cbind, sapply(scores, simplify = FALSE, function(score) {
    paste0(fixed(x$table[[score]], digits), " (", fixed(x$table[[paste0(score, "_se")]], digits), ")")
  }))
  where <- if (length(x$dimensions) > 1) paste("over", length(x$dimensions), "folds, in which") else "on new rows, with"
  cat("Held-out scores (s.e.) ", where, " d = ", toString(x$dimensions), "\n", sep = "")
  print(`rownames<-`(cells, do.call(paste, c(unname(x$table[!is_score]), sep = ": "))), quote = FALSE, right = TRUE)
  invisible(x)
}

tidy.sdrbinary_validation <- function(x, ...) {
  refuse_extra(...)
  x$table
}

plot_calibration <- function(x, ...) {
  groups <- x$calibration
  curve <- x[["calibration_curve"]]
  key <- series(vapply(groups, `[[`, "", "name"))
  smoothed <- NROW(curve) > 0
  span <- range(0, unlist(lapply(groups, `[`, c("centres", "rates"))), unlist(curve))
  labels <- list(xlab = paste0("Held-out ", risk_label(x), if (length(x$classes) > 2) ", all classes pooled"), ylab = "Observed rate")
  if (smoothed) key$lty[1] <- NA
  more <- rbind(if (smoothed) entry("observed, with 95% band", key$col[1], lty = 1), entry("calibrated", grey, lty = 1))
  open_plot(span, span, rbind(key, more), labels, ...)
  graphics::lines(span, span, col = grey)
  if (smoothed) {
    graphics::polygon(c(curve$predicted, rev(curve$predicted)), c(curve$lower, rev(curve$upper)), col = pale(key$col[1], 0.18), border = NA)
    graphics::lines(curve$predicted, curve$observed, col = key$col[1], lwd = 1.5)
  }
  for (k in seq_along(groups)) draw_series(groups[[k]]$centres, groups[[k]]$rates, key[k, ], if (is.na(key$lty[k])) "p" else "o", cex = 0.8)
}

plot_decision <- function(x, ...) {
  if (length(x$classes) > 2) refuse("A decision curve needs two classes. Fit the class that is to be treated against the rest.")
  benefit <- x[["decision_curve"]] %||% x[["net_benefit"]] %||% refuse("This validation was saved without a decision curve. Run it again.")
  key <- rbind(without(series(setdiff(names(benefit), c("threshold", "treat all"))), "pch"), entry("treat all", grey, lty = 3))
  labels <- list(xlab = paste("Threshold of", risk_label(x)), ylab = "Net benefit")
  open_plot(benefit$threshold, x$benefit_limits, rbind(key, entry("treat none", grey, lty = 1)), labels, ...)
  graphics::abline(h = 0, col = grey)
  for (k in seq_len(nrow(key))) draw_series(benefit$threshold, benefit[[key$legend[k]]], key[k, ], "l")
}

plot_roc <- function(x, ...) {
  curves <- x[["roc_curve"]] %||% refuse("This validation was saved without an ROC curve. Run it again.")
  key <- without(series(shortened(names(curves)[-1], 20)), "pch")
  open_plot(0:1, 0:1, rbind(key, without(entry("chance", grey, lty = 1), "pch")), list(xlab = "False positive rate", ylab = "True positive rate"), ...)
  graphics::lines(0:1, 0:1, col = grey)
  for (k in seq_len(nrow(key))) draw_series(c(0, curves[[1]]), c(0, curves[[k + 1]]), key[k, ], "l")
}

plot.sdrbinary_validation <- function(x, kind = c("calibration", "decision", "roc"), ...) {
  switch(match.arg(kind), calibration = plot_calibration, decision = plot_decision, roc = plot_roc)(x, ...)
  invisible(x)
}
